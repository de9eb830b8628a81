//! Decides when the caller's keys and secrets may be typed.
//!
//! The rule is that keys for a command reach that command or nobody. So they wait until it has started,
//! and a secret waits until something reads. What the command leaves unread is dropped by the shell,
//! which goes on dropping keys until the session tells it to keep them again.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{Machine, Phase};
use crate::session::active_command::ActiveCommand;
use crate::session::escalation::CANCEL;
use crate::session::held_keys::Held;
use crate::session::heuristics::{self, Shape};
use crate::session::terminal_queries::is_terminal_reply;
use crate::session::{CTRL_C, Foreground, Refusal, Secret, millis};
use crate::wrap::quirks::SendsQueries;

/// How long keys wait for a sign that their reader is there, in cases where no sign may ever come.
const HOLD: Duration = millis(2000);
/// After a signal key, a command gets this long to end before it is sent the keys that follow.
const AFTER_SIGNAL_KEY: Duration = millis(300);
/// Ctrl-C, Ctrl-Z and Ctrl-\.
const SIGNAL_KEYS: &[u8] = b"\x03\x1a\x1c";

impl Machine {
    /// Takes keys from the caller. With `is_for_command`, they are for the running command even if a
    /// person watches.
    pub(in crate::session) fn send(
        &mut self,
        keys: &[u8],
        is_for_command: bool,
    ) -> Result<(), Refusal> {
        let is_unstarted = self
            .phase
            .command()
            .is_some_and(|command| command.started().is_none());
        if keys == [CTRL_C] && (is_unstarted || self.on_terminal() == Some(false)) {
            self.interrupt_foreground();
            return Ok(());
        }
        self.check_input(keys.len())?;
        if keys.contains(&CTRL_C) {
            self.held_keys.discard(|held| held.is_secret);
        }
        if is_terminal_reply(keys) {
            self.pass_reply(keys);
        } else if !keys.is_empty() {
            let is_for_command = is_for_command || !self.options.watched;
            self.check_line(keys, is_for_command)?;
            // What follows a signal key waits, to see whether the command outlives that.
            for part in keys.split_inclusive(|key| is_for_command && SIGNAL_KEYS.contains(key)) {
                self.hold(Bytes::copy_from_slice(part), false, is_for_command);
            }
            self.inspect_for_reader();
        }
        Ok(())
    }

    pub(in crate::session) fn send_secret(&mut self, secret: Secret) -> Result<(), Refusal> {
        self.check_input(secret.text.len() + 1)?;
        let may_be_asked = self.phase.handshake().is_some() || matches!(self.phase, Phase::Busy(_));
        if !may_be_asked && self.input_target().is_none() {
            return Err(Refusal::NothingAsks);
        }
        self.events.hide(&secret)?;
        let line = secret.into_keys();
        self.check_line(&line, true)?;
        self.hold(line.into(), true, true);
        // What the kernel saw earlier may no longer hold.
        self.monitor.inspect_at_once(self.now);
        Ok(())
    }

    fn check_input(&self, length: usize) -> Result<(), Refusal> {
        match (self.phase.is_closed(), self.on_terminal()) {
            (true, _) => Err(Refusal::Closed),
            (_, Some(false)) => Err(Refusal::NoTerminal),
            _ => self.held_keys.check_room(self.writes.key_count() + length),
        }
    }

    /// Refuses keys that would not reach the command whole.
    fn check_line(&mut self, keys: &[u8], is_for_command: bool) -> Result<(), Refusal> {
        let command = self.phase.command();
        let is_streamed =
            command.is_some_and(|command| command.hooks.streams_input && !command.has_fed_input);
        if is_streamed && !keys.iter().all(|key| SIGNAL_KEYS.contains(key)) {
            return Err(Refusal::InputIsStreamed);
        }
        // Only a program that takes single keys asks for pastes in brackets.
        let has_no_limit = command.is_some_and(|command| command.takes_single_keys)
            || keys.starts_with(b"\x1b[200~");
        if has_no_limit {
            self.held_keys.start_line();
            return Ok(());
        }
        self.held_keys.count_line(keys, is_for_command)
    }

    fn hold(&mut self, keys: Bytes, is_secret: bool, is_for_command: bool) {
        let target = self.input_target();
        self.held_keys.push(Held {
            keys,
            target,
            is_secret,
            is_for_command,
        });
    }

    /// Asks the kernel at once, if the first of the held keys wait for a program to read.
    fn inspect_for_reader(&mut self) {
        if self
            .held_keys
            .first()
            .is_some_and(|it| self.awaits_reader(it))
        {
            self.monitor.inspect_at_once(self.now);
        }
    }

    /// Whether these keys must wait until the kernel sees a reader, because the shell would run them if
    /// the command left them unread.
    fn awaits_reader(&self, held: &Held) -> bool {
        let is_signal = SIGNAL_KEYS.contains(&held.keys[0]);
        let keeps_keys =
            matches!(&self.phase, Phase::Running(command) if !command.hooks.drops_keys);
        held.is_for_command && keeps_keys && !is_signal && self.shows_readers()
    }

    /// When the first held keys may be typed or dropped. It is `None` if they wait for something other
    /// than time.
    #[inline]
    pub(super) fn keys_due(&self) -> Option<Instant> {
        let held = self.held_keys.first()?;
        let (now, is_watched) = (Some(self.now), self.options.watched);
        match (&self.phase, self.phase.handshake()) {
            (_, Some(handshake)) if handshake.is_asked() => now,
            (_, Some(_)) if held.is_secret => None,
            (Phase::Greeting(_), _) if held.target.is_some() && !is_watched => None,
            (_, Some(handshake)) => handshake.takes_keys_at(),
            _ if self.is_stale(held) => now,
            (phase, _) if phase.command().is_some_and(|command| command.is_quiet) => None,
            (Phase::Running(_) | Phase::Busy(_), _) if held.is_secret => self.secret_due(),
            (Phase::Running(command), _) if self.awaits_reader(held) => {
                let is_read = |seen: &&Foreground| seen.reading != Some(false) || seen.single_keys;
                self.monitor.seen().filter(is_read)?;
                command.signalled_at.map(|at| at + AFTER_SIGNAL_KEY).or(now)
            }
            (Phase::Running(command), _) if held.is_for_command && held.keys[..] != [CTRL_C] => {
                command.signalled_at.map(|at| at + AFTER_SIGNAL_KEY).or(now)
            }
            (Phase::Running(_) | Phase::Busy(_), _) => now,
            (Phase::Idle, _) if self.is_dropping_keys() => None,
            // The shell has not taken our line, and a person may need the keyboard to sort that out.
            (Phase::Typed(_), _) if is_watched && !held.is_secret && !self.writes.is_typing() => {
                self.monitor.quiet_at(HOLD)
            }
            (Phase::Idle, _)
                if held.target.is_none() || held.target != self.next_user_command() =>
            {
                self.prompt_redrawn_at().or(now)
            }
            _ => None,
        }
    }

    /// Whether the shell would run these keys as a command, though they were not meant for that.
    fn is_stale(&self, held: &Held) -> bool {
        let has_no_reader = held.target.is_none() && !matches!(self.phase, Phase::Busy(_));
        let is_orphan = held.is_secret && (has_no_reader || held.target != self.input_target());
        self.on_terminal() == Some(false) || is_orphan && self.phase.handshake().is_none()
    }

    /// When a secret may be typed. It waits until the kernel sees a reader, or else for a question or a
    /// pause.
    fn secret_due(&self) -> Option<Instant> {
        let (printed, has_command) = (self.events.tail().bytes(), self.phase.command().is_some());
        // If the command does not read it, the shell drops it.
        let is_safe = (self.phase.command()).is_some_and(|command| command.hooks.drops_keys);
        if self.shows_readers() {
            let (seen, is_stopping) = (self.monitor.seen()?, self.phase.escalation().is_some());
            // A passphrase box such as pinentry reads from outside the terminal's foreground.
            let is_box = seen.single_keys && heuristics::shape(printed) != Shape::ShellPrompt;
            let takes_it = heuristics::takes_secret(printed, seen, has_command, is_stopping)
                || is_box && is_safe && !is_stopping && seen.reading == Some(false);
            return takes_it.then_some(self.now);
        }
        match heuristics::shape(printed) {
            Shape::Question | Shape::AnyPrompt => Some(self.now),
            Shape::ShellPrompt => None,
            // A command that is only busy falls silent too, so a pause alone is no sign of a reader.
            _ if is_safe || heuristics::speaks_of_a_secret(printed) => self.monitor.quiet_at(HOLD),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn release_keys(&mut self) {
        while self.keys_due().is_some_and(|due| due <= self.now) {
            if let Some(held) = self.held_keys.pop().filter(|held| !self.is_stale(held)) {
                self.pass_keys(held.keys);
                self.inspect_for_reader();
            }
        }
    }

    fn pass_keys(&mut self, keys: Bytes) {
        self.events.quiet = None;
        self.on_keys(&keys);
        if keys.first() == Some(&CTRL_C) {
            self.discard_unread(false);
        }
        if keys.contains(&CTRL_C) {
            self.note_stop_method(CANCEL);
            if let Some(command) = self.phase.command() {
                self.batches.interrupt(self.now, command.id);
            }
        }
        if let Some(command) = self.phase.command_mut()
            && keys.iter().any(|key| SIGNAL_KEYS.contains(key))
        {
            command.signalled_at = Some(self.now);
        }
        if let Some(command) = self.phase.command_mut().filter(|_| keys[..] != [CTRL_C]) {
            command.on_keys(keys.ends_with(&[CTRL_C]));
            command.may_be_suspended = keys.ends_with(b"\x1a");
            // The question has been answered.
            if keys.ends_with(b"\r") {
                self.events.forget_tail();
            }
        }
        self.prompt.require_barrier();
        self.monitor.restart(self.now);
        let layers = self.shell().map_or(0, |shell| shell.escape_layers);
        self.writes.press_escaped(keys, layers);
    }

    fn pass_reply(&mut self, reply: &[u8]) {
        self.queries.on_real_reply();
        self.writes.press(Bytes::copy_from_slice(reply));
        // If neither the shell nor a command reads the reply, it is left on the next line, so a barrier
        // must clear it.
        match (self.sends_queries(), &self.phase) {
            (SendsQueries::Never, _) | (SendsQueries::AtItsPrompt, Phase::Running(_)) => {
                self.prompt.require_barrier()
            }
            _ => {}
        }
    }

    /// Answers the queries at which the running command has paused.
    pub(super) fn answer_command(&mut self) {
        let answers = self.queries.take_offered();
        if !answers.is_empty() {
            self.writes.press(answers);
            self.monitor.restart(self.now);
            self.prompt.require_barrier();
        }
    }

    /// Notes that a command has ended, so that its shell may be dropping keys by now.
    #[inline]
    pub(super) fn note_dropping(&mut self, command: &ActiveCommand) {
        if let Some(shell) = self.shells.innermost_mut() {
            shell.is_dropping_keys |= command.hooks.drops_keys;
        }
    }

    /// Whether the shell must stop dropping keys now, rather than before the next command.
    #[inline]
    pub(super) fn must_stop_dropping(&self) -> bool {
        let is_for_prompt = |held: &Held| held.target.is_none();
        self.events.has_deferred_end()
            || self.held_keys.first().is_some_and(is_for_prompt) && self.is_dropping_keys()
    }

    #[inline]
    fn is_dropping_keys(&self) -> bool {
        self.shell().is_some_and(|shell| shell.is_dropping_keys)
    }

    /// Tells the shell to stop dropping keys. This goes before each of our lines, until one of them is
    /// answered.
    #[inline]
    pub(in crate::session) fn keep_keys(&mut self) {
        if let Some(shell) = self.shells.innermost().filter(|it| it.is_dropping_keys) {
            // Erasing a half-typed line would hide that the command did not read it.
            let erases = !self.events.has_deferred_end();
            self.writes.type_line(shell.wrapper.keep_keys(erases));
        }
    }

    #[inline]
    pub(super) fn on_keys_kept(&mut self) {
        if let Some(shell) = self.shells.innermost_mut() {
            shell.is_dropping_keys = false;
        }
    }
}
