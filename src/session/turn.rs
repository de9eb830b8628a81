//! When the next command may be typed: the shell is at its prompt, and nothing else is on its way.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::handshake::Purpose;
use super::outlet::last_line;
use super::{Event, Filters, Phase, State, millis};
use crate::Status;
use crate::filter::PASTE_MODE_OFF;
use crate::parser::Integration;
use crate::wrap::{Aftermath, Dialect};

/// The longest wait for a prompt to be drawn. Typing earlier only hides the prompt from the view.
const PROMPT_LIMIT: Duration = millis(300);
/// The pause after which a prompt or an echo is taken to be complete.
const PAUSE: Duration = millis(30);
const FIRST_RETRY: Duration = millis(100);
/// A shell that answers no barrier by then has lost the wrapper.
const LAST_RETRY: Duration = millis(1600);

#[derive(Default)]
pub(super) struct Turn {
    /// Keys or signals were sent that the shell may not have dealt with yet.
    disturbed: bool,
    /// Keys were typed at the prompt since the last Enter.
    half_typed: bool,
    /// Lines entered at the prompt that no new prompt has answered.
    lines_owed: u32,
    /// The shell is running something that a person entered.
    person_busy: bool,
    /// Enter was pressed, perhaps ahead of the prompt, and the shell has not been seen idle since.
    /// That line may start a program, which would read whatever we type.
    pub(super) may_have_line: bool,
    /// For the next barrier to tidy.
    aftermath: Option<Aftermath>,
    /// The line that the shell last said it started was not typed by us.
    is_line_a_persons: bool,
    drawing: Option<Drawing>,
}

/// A prompt that is on its way to a person's screen.
struct Drawing {
    /// The prompt marker has passed, so what follows is the prompt.
    marked: bool,
    until: Instant,
    limit: Instant,
}

/// A harmless line whose answer shows that the shell has read all before it.
pub(super) struct Barrier {
    number: u64,
    retry_at: Instant,
    wait: Duration,
}

impl Barrier {
    pub(super) fn timer(&self) -> Instant {
        self.retry_at
    }

    fn is_overdue(&self) -> bool {
        self.wait > 2 * FIRST_RETRY
    }
}

impl Turn {
    pub(super) fn disturb(&mut self) {
        self.disturbed = true;
    }

    pub(super) fn note(&mut self, aftermath: Aftermath) {
        self.aftermath = Some(aftermath);
    }

    pub(super) fn person_busy(&self) -> bool {
        self.person_busy
    }

    /// Stops waiting for what a person entered.
    pub(super) fn take_back(&mut self) {
        self.person_busy = false;
        self.may_have_line = false;
        self.lines_owed = 0;
        self.disturbed = true;
    }

    /// Waits for the shell's prompt: something else has the terminal.
    pub(super) fn give_way(&mut self) {
        self.person_busy = true;
        self.disturbed = true;
    }

    /// A command has ended. Ctrl-Z left a job to kill only if that is how it ended.
    pub(super) fn on_command_end(&mut self, status: Status) {
        // SIGTSTP is 20 on Linux and 18 on BSD, and zsh gives it without the 128.
        let is_stopped = matches!(status.code(), Some(18 | 20 | 146 | 148));
        self.aftermath
            .take_if(|left| *left == Aftermath::Stopped && !is_stopped);
    }

    pub(super) fn await_prompt(&mut self, now: Instant) {
        self.draw(now, false);
    }

    fn draw(&mut self, now: Instant, marked: bool) {
        let limit = now + PROMPT_LIMIT;
        self.drawing = Some(Drawing {
            marked,
            until: limit,
            limit,
        });
    }

    /// Follows what is typed. Keys for a command reach the prompt too, if it does not read them.
    pub(super) fn on_keys(&mut self, keys: &[u8], is_at_prompt: bool) {
        let mut previous = 0;
        for &key in keys {
            let is_enter = matches!(key, b'\r' | b'\n');
            self.may_have_line |= is_enter;
            if is_at_prompt && is_enter && (previous, key) != (b'\r', b'\n') && !self.person_busy {
                self.lines_owed = self.lines_owed.saturating_add(1);
            }
            self.half_typed = !is_enter && key != 0x03;
            previous = key;
        }
        self.person_busy |= is_at_prompt && self.lines_owed > 0;
    }
}

impl State {
    /// Types the next command, or takes the step that must come first.
    pub(super) fn take_turn(&mut self, filters: &mut Filters) {
        while self.active.is_none() {
            let Some(id) = self
                .queue
                .next_for(self.inside())
                .or_else(|| self.queue_exit())
            else {
                return self.expect_echo(filters, false);
            };
            if self.queries.is_awaited() || !self.prompt_is_free() {
                return self.expect_echo(filters, false);
            }
            if self.turn.disturbed {
                self.expect_echo(filters, true);
                return self.raise_barrier(FIRST_RETRY);
            }
            if let Some(entry) = self.queue.remove(id) {
                self.type_command(filters, entry);
            }
        }
    }

    /// Whether something other than a command keeps the shell from taking the next.
    pub(super) fn is_held_up(&self) -> bool {
        match &self.phase {
            Phase::Working => self.turn.person_busy,
            Phase::Syncing(barrier) => barrier.is_overdue(),
            _ => false,
        }
    }

    fn is_on_screen(&self) -> bool {
        self.options.watched && self.on_terminal() == Some(true)
    }

    fn prompt_is_free(&mut self) -> bool {
        let (now, on_screen) = (self.now, self.is_on_screen());
        let can_look = self.can_look();
        let turn = &mut self.turn;
        if let Some(drawing) = &turn.drawing {
            if on_screen && now < drawing.until {
                return false;
            }
            // Of several pasted lines, the next has been accepted if no prompt is showing.
            if drawing.marked && turn.lines_owed > 0 && on_screen {
                turn.person_busy |= last_line(self.outlet.tail()).is_empty();
            }
            turn.drawing = None;
        }
        if turn.person_busy || (turn.may_have_line && can_look) {
            return false;
        }
        turn.may_have_line = false;
        turn.lines_owed = 0;
        if std::mem::take(&mut turn.half_typed) && on_screen {
            // Erased apart from the wrapper, so that the person sees it go.
            self.keyboard.press(b"\x05\x15");
            turn.drawing = Some(Drawing {
                marked: false,
                until: now + PAUSE,
                limit: now + PAUSE,
            });
            return false;
        }
        true
    }

    pub(super) fn turn_timer(&self) -> Option<Instant> {
        let drawing = self
            .turn
            .drawing
            .as_ref()
            .filter(|_| self.active.is_none())?;
        self.queue.next_for(self.inside()).map(|_| drawing.until)
    }

    pub(super) fn on_prompt_marker(&mut self) {
        if self.active.is_some() {
            return self.on_prompt_while_active();
        }
        if matches!(self.phase, Phase::Working) {
            self.turn.person_busy = false;
            self.turn.lines_owed = self.turn.lines_owed.saturating_sub(1);
            self.turn.draw(self.now, true);
            self.watch.look_at_once(self.now);
            self.outlet.forget_tail();
        }
    }

    /// Passes on what a shell says about the commands that a person types, but not about ours.
    pub(super) fn on_integration(&mut self, report: Integration) {
        let is_free = self.active.is_none() && matches!(self.phase, Phase::Working);
        let is_wanted = match report {
            Integration::CommandStart => {
                self.turn.is_line_a_persons = is_free;
                is_free
            }
            Integration::CommandEnd(_) => std::mem::take(&mut self.turn.is_line_a_persons),
            _ => true,
        };
        if is_wanted {
            let report = match report {
                Integration::Folder(folder) => Integration::Folder(self.outlet.folder(folder)),
                report => report,
            };
            self.outlet.push(Event::Integration(report));
        }
    }

    pub(super) fn on_prompt_text(&mut self, bytes: &[u8]) {
        // Their line editors print this as they accept a line, which needs no look at the kernel.
        if self.turn.may_have_line
            && self.options.watched
            && matches!(self.phase, Phase::Working)
            && self
                .dialect()
                .is_some_and(|dialect| dialect.habits().announces_lines)
        {
            let accepts = |text: &[u8]| memchr::memmem::find(text, PASTE_MODE_OFF).is_some();
            self.turn.person_busy |= accepts(bytes) || accepts(self.outlet.tail());
        }
        let drawing = self.turn.drawing.as_mut().filter(|_| self.options.watched);
        let Some(drawing) = drawing.filter(|drawing| drawing.marked && self.now < drawing.limit)
        else {
            return;
        };
        let line = last_line(self.outlet.tail());
        if line.ends_with(' ') && !self.turn.may_have_line {
            drawing.until = self.now;
        } else if !line.is_empty() {
            drawing.until = drawing.limit.min(self.now + PAUSE);
        }
    }

    /// Types a barrier line, whose answer nobody awaits.
    pub(super) fn type_barrier(&mut self) -> u64 {
        let number = self.next_number();
        if let Some(level) = self.levels.last() {
            let line = level.wrapper.sync(number, self.turn.aftermath);
            self.keyboard.type_lines(self.now, [Bytes::from(line)]);
        }
        // A barrier may be lost, so the next repeats it. But a second kill would hit another job.
        self.turn.aftermath = self.turn.aftermath.and(Some(Aftermath::Killed));
        number
    }

    fn raise_barrier(&mut self, wait: Duration) {
        self.turn.disturbed = false;
        self.phase = Phase::Syncing(Barrier {
            number: self.type_barrier(),
            retry_at: self.now + wait,
            wait,
        });
    }

    /// Only the latest barrier counts: an earlier one leaves a line for the next command to read.
    pub(super) fn on_barrier(&mut self, number: u64) {
        self.keyboard.on_barrier(self.now, number);
        self.turn.aftermath = None;
        if matches!(&self.phase, Phase::Syncing(barrier) if barrier.number == number) {
            self.phase = Phase::Working;
            if self.dialect() == Some(Dialect::Fish) {
                self.queries.await_next(self.now);
            }
        }
    }

    /// A shell that is still handling SIGINT discards the line that it is reading.
    pub(super) fn on_barrier_timer(&mut self) {
        match self.phase {
            Phase::Syncing(Barrier { retry_at, .. }) if self.now < retry_at => {}
            Phase::Syncing(Barrier { wait, .. }) if wait < LAST_RETRY => {
                self.raise_barrier(wait * 2)
            }
            Phase::Syncing(_) => self.greet(Purpose::Recover),
            _ => {}
        }
    }
}
