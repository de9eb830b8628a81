//! Noticing that a command waits for input, or that a shell waits where no marker said so.

use std::time::{Duration, Instant};

use super::handshake::Purpose;
use super::outlet::{last_line, readable};
use super::{Action, Event, Foreground, Phase, Prompt, State, after, millis};
use crate::wrap::Dialect;

/// The kernel has no event for a process blocking on a terminal, so it is asked at this pace, and
/// only while a command runs or waits.
const LOOK: Duration = millis(150);
/// One look proves nothing: input, or an end marker, may be on its way.
const CONFIRM: Duration = millis(40);
/// A shell that is neither at its prompt nor behind a program for this many looks is busy itself.
const LOOKS_FOR_PROMPT: u8 = 25;

#[derive(Default)]
pub(super) struct Watch {
    look_at: Option<Instant>,
    last_activity: Option<Instant>,
    /// How many looks in a row found the terminal being read.
    times_reading: u8,
    looks_for_prompt: u8,
    reported: bool,
    has_looked: bool,
    last_seen: Foreground,
}

impl Watch {
    /// A command was typed, started, or was given input.
    pub(super) fn restart(&mut self, now: Instant) {
        *self = Self {
            look_at: Some(now + LOOK),
            last_activity: Some(now),
            ..Self::default()
        };
    }

    /// The shell should be at its prompt now.
    pub(super) fn look_at_once(&mut self, now: Instant) {
        self.restart(now);
        self.look_at = Some(now);
    }

    #[inline]
    pub(super) fn on_activity(&mut self, now: Instant) {
        self.last_activity = Some(now);
        self.reported = false;
    }

    pub(super) fn shell_is_in_front(&self) -> bool {
        self.last_seen.is_shell
    }
}

impl Prompt {
    /// A prompt known only by its text.
    pub(super) fn guessed(text: String) -> Self {
        let lower = text.trim_end().to_lowercase();
        let names_secret = ["password", "passphrase", "passcode", " pin"];
        Self {
            secret: lower.ends_with(':') && names_secret.iter().any(|word| lower.contains(word)),
            text,
            certain: false,
        }
    }
}

impl State {
    /// Whether the kernel can say who reads the innermost shell's terminal.
    pub(super) fn can_inspect(&self) -> bool {
        let first = self.levels.last().and_then(|level| level.local.as_ref());
        first.is_some_and(|seen| seen.image.is_some())
    }

    /// Whether a secret typed now would be read. One that is not, the shell would run later.
    pub(super) fn may_be_reading(&self) -> bool {
        !self.can_inspect() || self.watch.has_looked && self.watch.last_seen.reading != Some(false)
    }

    /// Whether the wait for input that was last reported goes on.
    #[cfg(feature = "blocking")]
    pub(super) fn is_awaiting_input(&self) -> bool {
        self.watch.reported
    }

    /// Whether an adapter can say who has the innermost shell's terminal.
    pub(super) fn can_look(&self) -> bool {
        self.on_terminal() == Some(true) && self.local_shell().is_some()
    }

    /// Whether a command waits only for the shell to be seen at its prompt.
    fn seeks_prompt(&self) -> bool {
        let is_idle = matches!(self.phase, Phase::Working) && self.active.is_none();
        is_idle && self.turn.may_have_line && !self.turn.person_busy()
    }

    fn look_timer(&self) -> Option<Instant> {
        let is_awaited = match &self.phase {
            Phase::Working if self.active.is_some() => true,
            Phase::Working => {
                (self.is_held_up() || self.seeks_prompt())
                    && self.queue.next_for(self.inside()).is_some()
            }
            _ => self.is_held_up(),
        };
        self.watch.look_at.filter(|_| is_awaited && self.can_look())
    }

    fn silence_timer(&self) -> Option<Instant> {
        self.active.as_ref()?.started?;
        let is_guesswork = matches!(self.phase, Phase::Working)
            && self.on_terminal() == Some(true)
            && (!self.can_inspect() || self.watch.has_looked)
            && self.watch.last_seen.reading.is_none();
        let since = self
            .watch
            .last_activity
            .filter(|_| is_guesswork && !self.watch.reported)?;
        Some(after(since, self.options.silence))
    }

    pub(super) fn watch_timer(&self) -> Option<Instant> {
        [self.look_timer(), self.silence_timer()]
            .into_iter()
            .flatten()
            .min()
    }

    pub(super) fn on_watch_timer(&mut self) {
        if self.look_timer().is_some_and(|at| at <= self.now) {
            self.watch.look_at = Some(self.now + LOOK);
            if self.seeks_prompt() {
                self.on_look_for_prompt();
            }
            let look = self.local_shell().map(|shell| Action::Inspect { shell });
            self.actions
                .extend(look.filter(|look| !self.actions.contains(look)));
        }
        if self.silence_timer().is_some_and(|at| at <= self.now) {
            let mut prompt = Prompt::guessed(last_line(self.outlet.tail()));
            prompt.secret |= self.watch.last_seen.secret;
            self.report_waiting(prompt);
        }
    }

    fn on_look_for_prompt(&mut self) {
        let watch = &mut self.watch;
        watch.look_at = Some(self.now + CONFIRM);
        watch.looks_for_prompt = watch.looks_for_prompt.saturating_add(1);
        match (watch.has_looked, watch.looks_for_prompt) {
            // The adapter does not answer.
            (false, 2..) => self.turn.may_have_line = false,
            (true, LOOKS_FOR_PROMPT..) => self.turn.give_way(),
            _ => {}
        }
    }

    pub(super) fn on_foreground(&mut self, mut seen: Foreground) {
        seen.reading = seen.reading.map(|reading| reading && !self.is_backlogged);
        let Some(level) = self.levels.last_mut() else {
            return;
        };
        let Some(first) = &level.local else {
            level.local = Some(seen);
            return;
        };
        if let Phase::Greeting(_) = self.phase {
            return;
        }
        let is_replaced = seen.image != first.image;
        // Stray input has started a program, which would read any further barrier.
        if matches!(self.phase, Phase::Syncing(_)) && !seen.is_shell && self.look_timer().is_some()
        {
            self.phase = Phase::Working;
            self.turn.give_way();
        }
        if self.seeks_prompt() && !seen.is_shell {
            self.turn.give_way();
        }
        // Where the kernel cannot tell, a shell in front of its own terminal is taken to read it.
        let is_reading = seen
            .reading
            .unwrap_or(seen.is_shell && self.active.is_none());
        let watch = &mut self.watch;
        watch.times_reading = if is_reading {
            watch.times_reading.saturating_add(1)
        } else {
            0
        };
        watch.reported &= seen.reading != Some(false);
        watch.has_looked = true;
        watch.last_seen = seen;
        match watch.times_reading {
            0 => {}
            1 => watch.look_at = Some(self.now + CONFIRM),
            _ => self.on_terminal_read(is_replaced),
        }
    }

    fn on_terminal_read(&mut self, is_replaced: bool) {
        let seen = &self.watch.last_seen;
        let is_shell = seen.is_shell
            && (!is_replaced
                || seen
                    .program
                    .as_deref()
                    .and_then(Dialect::of_program)
                    .is_some());
        let Some(active) = &self.active else {
            if self.seeks_prompt() && is_shell {
                self.turn.may_have_line = false;
            } else if self.seeks_prompt() {
                self.turn.give_way();
            } else if is_shell && self.look_timer().is_some() {
                // An open quote or a lost hook: the prompt that we await will not come by itself.
                self.watch.restart(self.now);
                self.interrupt_person();
                self.turn.take_back();
            }
            return;
        };
        let is_over = active.timed_out || active.stopping.is_some();
        let is_lost = match active.started {
            Some(_) if !is_replaced => {
                is_at_prompt(&active.text, self.outlet.tail(), active.got_ctrl_c)
            }
            _ => is_over,
        };
        let is_started = active.started.is_some();
        if is_shell && !is_replaced && self.nudge() {
            return;
        }
        if is_shell && is_lost && !self.keyboard.is_typing() {
            self.greet(Purpose::Recover);
        } else if is_started && !self.watch.reported {
            self.report_waiting(Prompt {
                text: last_line(self.outlet.tail()),
                secret: self.watch.last_seen.secret,
                certain: true,
            });
        }
    }

    fn report_waiting(&mut self, prompt: Prompt) {
        self.watch.reported = true;
        let id = self.active.as_ref().map(|active| active.id);
        self.outlet.push(Event::AwaitingInput { id, prompt });
    }
}

/// Whether a shell that reads its terminal in mid-command is at its prompt, with our hook gone. In
/// a `read`, a probe would be taken for the answer, so this wants evidence: a shell that drops its
/// line on Ctrl-C first ends the line, and a prompt that the command has just set is its own.
fn is_at_prompt(command: &[u8], tail: &[u8], got_ctrl_c: bool) -> bool {
    let printed = readable(tail).replace('\r', "");
    let ends_line = printed
        .rsplit("^C")
        .next()
        .is_some_and(|after| after.starts_with('\n'));
    let line = last_line(tail);
    let is_line =
        |value: &str| !line.is_empty() && value.trim_start_matches(['\'', '"']).starts_with(&line);
    let text = String::from_utf8_lossy(command);
    let sets_prompt = text.split("PS1=").skip(1).any(is_line);
    (got_ctrl_c && ends_line || sets_prompt) && !names_read(command)
}

/// Whether a command's own text may have the shell read its terminal.
pub(super) fn names_read(command: &[u8]) -> bool {
    let mut words = command.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| matches!(word, b"read" | b"select"))
}
