//! What has happened at the shell's prompt, and so what must come before the next command.

use std::time::{Duration, Instant};

use super::{CTRL_C, millis};
use crate::Status;
use crate::output::tail::Tail;
use crate::wrap::Aftermath;

/// The longest wait for a prompt to be drawn. Typing earlier only hides the prompt from the view.
const PROMPT_LIMIT: Duration = millis(300);
/// The pause after which a prompt or an echo is taken to be complete.
const PAUSE: Duration = millis(30);

#[derive(Default)]
pub(super) struct Turn {
    /// Keys or signals were sent that the shell may not have dealt with yet.
    is_disturbed: bool,
    /// If keys were typed since the last Enter: how many are left, by a count that knows only
    /// Backspace and Ctrl-U.
    half_typed: Option<usize>,
    /// The last of them were typed at the prompt.
    is_at_prompt: bool,
    /// Lines entered at the prompt that no new prompt has answered.
    lines_owed: u32,
    /// Enter was pressed, perhaps ahead of the prompt, and the shell has not been seen idle since.
    /// That line may start a program, which would read whatever we type.
    may_have_line: bool,
    /// For the next barrier to tidy.
    aftermath: Option<Aftermath>,
    drawing: Option<Drawing>,
}

/// A prompt that is on its way to a person's screen.
struct Drawing {
    /// The prompt marker has passed, so what follows is the prompt.
    is_marked: bool,
    until: Instant,
    limit: Instant,
}

/// What to do for a command whose turn it is.
pub(super) enum Step {
    Wait,
    /// Erase a half-typed line apart from the wrapper, so that the person sees it go.
    Erase,
    Sync,
    Type,
}

impl Turn {
    pub(super) fn next(&mut self, now: Instant, is_on_screen: bool, can_look: bool) -> Step {
        if self.drawing.is_some() && is_on_screen || self.may_have_line && can_look {
            return Step::Wait;
        }
        (self.drawing, self.may_have_line, self.lines_owed) = (None, false, 0);
        if self.half_typed.take().is_some() && is_on_screen {
            self.draw(now, PAUSE, false);
            Step::Erase
        } else if std::mem::take(&mut self.is_disturbed) {
            Step::Sync
        } else {
            Step::Type
        }
    }

    pub(super) fn disturb(&mut self) {
        self.is_disturbed = true;
    }

    /// Whether somebody has begun a line at the prompt.
    #[cfg(feature = "blocking")]
    pub(super) fn is_being_typed(&self) -> bool {
        self.is_at_prompt && self.half_typed.is_some_and(|left| left > 0)
    }

    pub(super) fn may_have_line(&self) -> bool {
        self.may_have_line
    }

    /// The shell is known to be at its prompt, with no line waiting.
    pub(super) fn on_shell_idle(&mut self) {
        (self.may_have_line, self.lines_owed) = (false, 0);
    }

    /// Follows what is typed, and says whether the shell has been given a line to run. Keys for a
    /// command reach the prompt too, if it does not read them.
    pub(super) fn on_keys(&mut self, keys: &[u8], is_at_prompt: bool) -> bool {
        self.is_at_prompt = is_at_prompt;
        let mut previous = 0;
        for &key in keys {
            let is_enter = matches!(key, b'\r' | b'\n');
            self.may_have_line |= is_enter;
            if is_at_prompt && is_enter && (previous, key) != (b'\r', b'\n') {
                self.lines_owed = self.lines_owed.saturating_add(1);
            }
            let left = self.half_typed.unwrap_or(0);
            self.half_typed = match key {
                b'\r' | b'\n' | CTRL_C => None,
                0x15 => Some(0),
                0x08 | 0x7f => Some(left.saturating_sub(1)),
                // The rest of a character.
                0x80..0xc0 => Some(left),
                _ => Some(left + 1),
            };
            previous = key;
        }
        is_at_prompt && self.lines_owed > 0
    }

    pub(super) fn leave_behind(&mut self, aftermath: Aftermath) {
        self.aftermath = Some(aftermath);
    }

    /// What a barrier should tidy. One may be lost, so the next repeats that; but a second kill
    /// would hit another job.
    pub(super) fn take_aftermath(&mut self) -> Option<Aftermath> {
        let repeated = self.aftermath.and(Some(Aftermath::Killed));
        std::mem::replace(&mut self.aftermath, repeated)
    }

    pub(super) fn on_barrier(&mut self) {
        self.aftermath = None;
    }

    /// A command has ended. Ctrl-Z left a job to kill only if that is how it ended.
    pub(super) fn on_status(&mut self, status: Status) {
        // SIGTSTP is 20 on Linux and 18 on BSD, and zsh gives it without the 128.
        let is_stopped = matches!(status.code(), Some(18 | 20 | 146 | 148));
        self.aftermath
            .take_if(|left| *left == Aftermath::Stopped && !is_stopped);
    }

    pub(super) fn await_prompt(&mut self, now: Instant) {
        self.draw(now, PROMPT_LIMIT, false);
    }

    pub(super) fn on_prompt_marker(&mut self, now: Instant) {
        self.lines_owed = self.lines_owed.saturating_sub(1);
        self.draw(now, PROMPT_LIMIT, true);
    }

    pub(super) fn on_prompt_text(&mut self, now: Instant, tail: &Tail) {
        let is_drawn = |drawing: &&mut Drawing| drawing.is_marked && now < drawing.limit;
        let Some(drawing) = self.drawing.as_mut().filter(is_drawn) else {
            return;
        };
        let line = tail.line();
        if line.ends_with(' ') && !self.may_have_line {
            drawing.until = now;
        } else if !line.is_empty() {
            drawing.until = drawing.limit.min(now + PAUSE);
        }
    }

    pub(super) fn drawn_at(&self) -> Option<Instant> {
        self.drawing.as_ref().map(|drawing| drawing.until)
    }

    /// Stops waiting for the prompt, and says whether the shell has gone on to another line: of
    /// several pasted lines, the next has been accepted if no prompt is showing.
    pub(super) fn on_drawn(&mut self, tail: &Tail) -> bool {
        let is_marked = self.drawing.take().is_some_and(|drawing| drawing.is_marked);
        is_marked && self.lines_owed > 0 && tail.line().is_empty()
    }

    fn draw(&mut self, now: Instant, limit: Duration, is_marked: bool) {
        self.drawing = Some(Drawing {
            is_marked,
            until: now + limit,
            limit: now + limit,
        });
    }
}
