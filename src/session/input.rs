//! Everything that goes to the shell: our own lines, and the caller's keys kept out of their way.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::queries::is_terminal_reply;
use super::{CommandId, Filters, Phase, Refusal, Secret, State, after, millis};
use crate::wrap::Dialect;

const MAX_INPUT: usize = 1 << 20;
/// How long keys wait for the shell to answer a line of ours. A person may have to sort it out.
const HOLD: Duration = millis(2000);
const FIRST_RETRY: Duration = millis(1000);
pub(super) const CTRL_C: u8 = 0x03;

#[derive(Default)]
pub(super) struct Keyboard {
    /// Keys that go out first.
    keys: VecDeque<Bytes>,
    lines: VecDeque<Bytes>,
    gated: Option<Gated>,
    typed_at: Option<Instant>,
    held: VecDeque<Held>,
    /// The size of `keys` and `held`.
    waiting: usize,
}

/// The line that starts a long command, while it waits for a barrier.
struct Gated {
    line: Bytes,
    barrier: u64,
    retry_at: Instant,
    wait: Duration,
}

/// The caller's keys, before they go out.
pub(super) struct Held {
    keys: Bytes,
    /// The command that was running, or about to start, when they came.
    pub(super) target: Option<CommandId>,
    pub(super) is_secret: bool,
}

impl Keyboard {
    pub(super) fn next(&mut self) -> Option<Bytes> {
        let keys = self
            .keys
            .pop_front()
            .inspect(|keys| self.waiting -= keys.len());
        keys.or_else(|| self.lines.pop_front())
    }

    pub(super) fn type_lines(&mut self, now: Instant, lines: impl IntoIterator<Item = Bytes>) {
        self.lines.extend(lines);
        self.typed_at = Some(now);
    }

    pub(super) fn on_barrier(&mut self, now: Instant, number: u64) {
        if let Some(gated) = self.gated.take_if(|gated| gated.barrier == number) {
            self.type_lines(now, [gated.line]);
        }
    }

    pub(super) fn timer(&self) -> Option<Instant> {
        self.gated.as_ref().map(|gated| gated.retry_at)
    }

    pub(super) fn is_typing(&self) -> bool {
        !self.lines.is_empty() || self.gated.is_some()
    }

    pub(super) fn stop_typing(&mut self) {
        self.lines.clear();
        self.gated = None;
    }

    pub(super) fn press(&mut self, keys: &'static [u8]) {
        // Only a shell that asks its terminal without ever reading the answers gets this far.
        if self.waiting <= 2 * MAX_INPUT {
            self.waiting += keys.len();
            self.keys.push_back(Bytes::from_static(keys));
        }
    }

    /// Drops keys that have not gone out, as a terminal does on Ctrl-C.
    pub(super) fn discard_keys(&mut self) {
        self.waiting -= self.keys.drain(..).map(|keys| keys.len()).sum::<usize>();
    }

    /// Drops held keys, which the shell would otherwise run as a command.
    pub(super) fn forget_input(&mut self, is_stale: impl Fn(&Held) -> bool) {
        let stale = self.held.iter().filter(|held| is_stale(held));
        self.waiting -= stale.map(|held| held.keys.len()).sum::<usize>();
        self.held.retain(|held| !is_stale(held));
    }
}

impl State {
    /// Types `line` once the shell has answered all before it. A terminal whose reader lags puts
    /// its echo off, past a begin marker if need be.
    pub(super) fn type_when_caught_up(&mut self, line: Bytes) {
        self.gate(line, FIRST_RETRY);
    }

    fn gate(&mut self, line: Bytes, wait: Duration) {
        self.keyboard.gated = Some(Gated {
            line,
            barrier: self.type_barrier(),
            retry_at: after(self.now, wait),
            wait,
        });
    }

    /// That late echo can also land within the barrier's answer, and spoil it.
    pub(super) fn on_gate_timer(&mut self) {
        let now = self.now;
        if let Some(gated) = self.keyboard.gated.take_if(|gated| gated.retry_at <= now) {
            self.gate(gated.line, gated.wait.saturating_mul(2));
        }
    }

    pub(super) fn send(&mut self, filters: &mut Filters, keys: &[u8]) -> Result<(), Refusal> {
        let is_unstarted = self
            .active
            .as_ref()
            .is_some_and(|active| active.started.is_none());
        if keys == [CTRL_C] && (is_unstarted || self.on_terminal() == Some(false)) {
            self.interrupt_foreground(filters);
            return Ok(());
        }
        self.check_input(keys.len())?;
        if keys.contains(&CTRL_C) {
            self.keyboard.forget_input(|held| held.is_secret);
        }
        self.accept(keys, false);
        Ok(())
    }

    pub(super) fn send_secret(&mut self, Secret(mut secret): Secret) -> Result<(), Refusal> {
        self.check_input(secret.len() + 1)?;
        self.outlet.hide(&secret)?;
        while secret
            .pop_if(|last| matches!(last, b'\r' | b'\n'))
            .is_some()
        {}
        secret.push(b'\r');
        self.accept(&secret, true);
        Ok(())
    }

    fn check_input(&self, length: usize) -> Result<(), Refusal> {
        if self.is_closed() {
            Err(Refusal::Closed)
        } else if self.on_terminal() == Some(false) {
            Err(Refusal::NoTerminal)
        } else if self.keyboard.waiting + length > MAX_INPUT {
            Err(Refusal::TooLarge {
                what: "the input that waits to be read",
                limit: MAX_INPUT,
            })
        } else {
            Ok(())
        }
    }

    fn accept(&mut self, keys: &[u8], is_secret: bool) {
        if keys.is_empty() {
            return;
        }
        self.keyboard.waiting += keys.len();
        let keys = Bytes::copy_from_slice(keys);
        if is_terminal_reply(&keys) {
            self.queries.on_real_reply();
            // In these shells, an answer that no command read is left on the next line.
            if matches!(
                self.dialect(),
                Some(Dialect::Bash | Dialect::Zsh | Dialect::Posix)
            ) {
                self.turn.disturb();
            }
            return self.keyboard.keys.push_back(keys);
        }
        let target = self.input_target();
        self.keyboard.held.push_back(Held {
            keys,
            target,
            is_secret,
        });
    }

    /// The command that keys typed now are meant for.
    pub(super) fn input_target(&self) -> Option<CommandId> {
        match &self.active {
            Some(active) => Some(active.id),
            None if self.turn.person_busy() => None,
            None => self.queue.next_for(self.inside()),
        }
    }

    /// From when held keys may go out, if that is only a matter of time.
    #[inline]
    pub(super) fn input_timer(&self) -> Option<Instant> {
        let Held {
            target, is_secret, ..
        } = self.keyboard.held.front()?;
        let overdue = self.keyboard.typed_at.map(|typed_at| typed_at + HOLD);
        let overdue = overdue.filter(|_| !self.keyboard.is_typing());
        match (&self.phase, &self.active) {
            (Phase::Greeting(handshake), _) if handshake.is_asked() => Some(self.now),
            (Phase::Greeting(_), None) if target.is_some() && !self.options.watched => None,
            (Phase::Greeting(handshake), _) => handshake.takes_input_at(),
            (Phase::Working, Some(active)) if active.started.is_some() => {
                (!is_secret || self.may_be_reading()).then_some(self.now)
            }
            (Phase::Working, Some(_)) => overdue.filter(|_| self.options.watched && !is_secret),
            (Phase::Working, None) => {
                let is_early = target.is_some() && *target == self.queue.next_for(self.inside());
                (!is_early || self.turn.person_busy()).then_some(self.now)
            }
            (Phase::Syncing(_) | Phase::Closed { .. } | Phase::Restarting, _) => None,
        }
    }

    #[inline]
    pub(super) fn release_input(&mut self) {
        while self.input_timer().is_some_and(|due| due <= self.now) {
            let Some(Held { keys, .. }) = self.keyboard.held.pop_front() else {
                return;
            };
            // Sent before the shell said that it has no terminal; it would run them as commands.
            if self.on_terminal() == Some(false) {
                self.keyboard.waiting -= keys.len();
                continue;
            }
            match &mut self.phase {
                Phase::Working => self.turn.on_keys(&keys, self.active.is_none()),
                Phase::Greeting(handshake) => handshake.on_keys(&keys),
                _ => {}
            }
            self.clearing = None;
            if keys.contains(&CTRL_C) {
                self.note_ctrl_c();
            }
            if let Some(active) = self.active.as_mut().filter(|_| !keys.ends_with(&[CTRL_C])) {
                active.ctrl_cs_in_a_row = 0;
            }
            self.turn.disturb();
            self.watch.restart(self.now);
            self.keyboard.keys.push_back(keys);
        }
    }
}
