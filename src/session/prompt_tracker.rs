//! Tracks what has happened at the shell's prompt since the last command, to decide what must come
//! before the next one.
//!
//! A half-typed line must be erased. After keys or a signal, a barrier must be answered. A line that a
//! person has entered may start a program, which must end first. And if a person watches, the prompt
//! should be drawn before a command is typed at it.

use std::time::{Duration, Instant};

use super::{CTRL_C, millis};
use crate::Status;
use crate::output::tail::Tail;
use crate::wrap::Aftermath;

/// The longest wait for a prompt to be drawn. Typing sooner does no harm, except that the person does
/// not see that prompt.
const PROMPT_LIMIT: Duration = millis(300);
/// The pause after which a prompt or an echo is taken to be complete.
const PAUSE: Duration = millis(30);

#[derive(Default)]
pub(super) struct PromptTracker {
    /// Keys or signals were sent that the shell may not have dealt with yet.
    needs_barrier: bool,
    /// How many characters are on the line, if any key was typed since the last Enter. The count knows
    /// only Backspace and Ctrl-U.
    half_typed: Option<usize>,
    /// The last keys were typed at the prompt, and not into a command.
    is_at_prompt: bool,
    /// How many lines were entered at the prompt, and have not been followed by a new prompt.
    pending_lines: u32,
    /// Enter was pressed, perhaps ahead of the prompt, and the shell has not been seen idle since.
    /// That line may start a program, which would read whatever we type.
    may_have_line: bool,
    /// What the next barrier must tidy up after an interrupt.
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

/// What must happen next, for the first command in the queue to be typed.
pub(super) enum Step {
    Wait,
    /// Erase a half-typed line in a step of its own, so that the person sees it go.
    Erase,
    Sync,
    Type,
}

impl PromptTracker {
    pub(super) fn next(&mut self, now: Instant, is_on_screen: bool, can_inspect: bool) -> Step {
        if self.drawing.is_some() && is_on_screen || self.may_have_line && can_inspect {
            return Step::Wait;
        }
        (self.drawing, self.may_have_line, self.pending_lines) = (None, false, 0);
        if self.half_typed.take().is_some() && is_on_screen {
            self.draw(now, PAUSE, false);
            Step::Erase
        } else if std::mem::take(&mut self.needs_barrier) {
            Step::Sync
        } else {
            Step::Type
        }
    }

    pub(super) fn require_barrier(&mut self) {
        self.needs_barrier = true;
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
        (self.may_have_line, self.pending_lines) = (false, 0);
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
                self.pending_lines = self.pending_lines.saturating_add(1);
            }
            let left = self.half_typed.unwrap_or(0);
            self.half_typed = match key {
                b'\r' | b'\n' | CTRL_C => None,
                0x15 => Some(0),
                0x08 | 0x7f => Some(left.saturating_sub(1)),
                // This byte continues a UTF-8 character.
                0x80..0xc0 => Some(left),
                _ => Some(left + 1),
            };
            previous = key;
        }
        is_at_prompt && self.pending_lines > 0
    }

    pub(super) fn leave_aftermath(&mut self, aftermath: Aftermath) {
        self.aftermath = Some(aftermath);
    }

    /// Returns what a barrier should tidy up. A barrier may be lost, so the next one repeats that,
    /// except for killing a stopped job: a second kill would hit another job.
    pub(super) fn take_aftermath(&mut self) -> Option<Aftermath> {
        let repeated = self.aftermath.and(Some(Aftermath::Killed));
        std::mem::replace(&mut self.aftermath, repeated)
    }

    pub(super) fn on_barrier(&mut self) {
        self.aftermath = None;
    }

    /// Notes a command's status. Ctrl-Z has left a job to kill only if the status says that the job was
    /// stopped.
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
        self.pending_lines = self.pending_lines.saturating_sub(1);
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

    /// Stops waiting for the prompt, and says whether the shell has gone on to another line. If several
    /// lines were pasted and no prompt is showing, the next of them has been accepted.
    pub(super) fn on_drawn(&mut self, tail: &Tail) -> bool {
        let is_marked = self.drawing.take().is_some_and(|drawing| drawing.is_marked);
        is_marked && self.pending_lines > 0 && tail.line().is_empty()
    }

    fn draw(&mut self, now: Instant, limit: Duration, is_marked: bool) {
        self.drawing = Some(Drawing {
            is_marked,
            until: now + limit,
            limit: now + limit,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_typed_line_is_erased_and_a_barrier_follows() {
        let (now, mut prompt) = (Instant::now(), PromptTracker::default());
        assert!(!prompt.on_keys(b"ls", true));
        prompt.require_barrier();
        assert!(matches!(prompt.next(now, true, true), Step::Erase));
        assert!(matches!(prompt.next(now, true, true), Step::Wait));
        prompt.on_drawn(&Tail::default());
        assert!(matches!(prompt.next(now, true, true), Step::Sync));
        assert!(matches!(prompt.next(now, true, true), Step::Type));
    }

    #[test]
    fn after_enter_a_command_waits_until_the_shell_is_seen_idle() {
        let (now, mut prompt) = (Instant::now(), PromptTracker::default());
        prompt.on_keys(b"vi\r", false);
        assert!(matches!(prompt.next(now, false, true), Step::Wait));
        prompt.on_shell_idle();
        assert!(matches!(prompt.next(now, false, true), Step::Type));
    }

    #[test]
    fn a_stopped_job_is_killed_only_once() {
        let mut prompt = PromptTracker::default();
        prompt.leave_aftermath(Aftermath::Stopped);
        assert!(prompt.take_aftermath() == Some(Aftermath::Stopped));
        assert!(prompt.take_aftermath() == Some(Aftermath::Killed));
        prompt.on_barrier();
        assert!(prompt.take_aftermath().is_none());
    }
}
