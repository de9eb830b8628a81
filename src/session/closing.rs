//! Closes an idle shell gently, when processes that it has started may still be at work.
//!
//! Hanging up at once would lose what `tee` has yet to print after `exec > >(tee log)`, and could end a
//! `nohup` job that is only starting. So the session first types a line that has the shell run
//! `wrap/close.sh`. The shell answers with one marker as it begins, and with another when nothing is
//! left to wait for. Output that arrives meanwhile is reported as output between commands.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::echo::EchoSplitter;
use super::event_queue::Label;
use super::machine::{Machine, Phase};
use super::{Session, Stream, millis};
use crate::marker::Marker;

/// A process that has been silent for this long is taken for a server, and is not waited for.
pub(crate) const SILENCE: Duration = millis(1500);
/// A server that keeps printing holds the closing up for no longer than this.
pub(crate) const LONGEST_WAIT: Duration = millis(3000);

pub(super) struct Closing {
    /// The number that the shell's answers carry.
    number: u64,
    /// What a terminal has printed since the line was typed, until the first answer. Its echo is in there.
    held: Option<EchoSplitter>,
    /// The terminal echoes the line as it is, so the echo can be told from other output.
    has_plain_echo: bool,
    /// How many streams have yet to bring the last answer.
    awaited: usize,
    /// Only a barrier was typed, so its first answer is its last.
    is_barrier: bool,
    /// The wait has ended, and the shell is being hung up on.
    pub(super) is_over: bool,
    started_at: Instant,
    last_output_at: Instant,
}

impl Session {
    /// The process id of the innermost shell, if that runs on this machine.
    pub(crate) fn local_shell(&self) -> Option<u32> {
        let shell = self.machine.shell().filter(|_| self.is_local());
        shell.map(|shell| shell.pid)
    }

    /// Whether the innermost shell is at its prompt, as far as is known.
    pub(crate) fn is_idle(&self) -> bool {
        matches!(self.machine.phase(), Phase::Idle)
    }

    /// Begins to close the shell gently, if it is idle and may have left processes running, and says
    /// whether it did. `has_processes` is the kernel's answer to that, where it can be asked.
    pub(crate) fn begin_closing(&mut self, now: Instant, has_processes: Option<bool>) -> bool {
        let is_idle = self.free_shell().is_some();
        let machine = &mut self.machine;
        let is_needed = has_processes.unwrap_or(machine.may_have_processes);
        if !is_idle || !is_needed || machine.options.checked {
            return false;
        }
        let number = machine.next_number();
        let Some(shell) = machine.shell().filter(|shell| shell.unfit.is_none()) else {
            return false;
        };
        let keys = shell.wrapper.close(number);
        machine.closing = Some(Closing {
            number,
            held: shell.wrapper.on_terminal().then(EchoSplitter::default),
            has_plain_echo: shell.wrapper.has_plain_echo(),
            awaited: 1 + usize::from(shell.marks_stderr()),
            is_barrier: false,
            is_over: false,
            started_at: now,
            last_output_at: now,
        });
        machine.keep_keys();
        machine.writes.type_line(keys);
        true
    }

    /// Has a shell that will outlive the session stop dropping keys, and says whether that is awaited.
    pub(crate) fn begin_leaving(&mut self, now: Instant) -> bool {
        let (is_idle, machine) = (self.is_idle(), &mut self.machine);
        let number = machine.next_number();
        let Some(shell) = machine.shell().filter(|it| is_idle && it.is_dropping_keys) else {
            return false;
        };
        let barrier = shell.wrapper.sync(number, None);
        machine.closing = Some(Closing {
            number,
            held: Some(EchoSplitter::default()),
            has_plain_echo: false,
            awaited: 1,
            is_barrier: true,
            is_over: false,
            started_at: now,
            last_output_at: now,
        });
        machine.keep_keys();
        machine.writes.type_line(barrier);
        true
    }

    /// When it is time to hang up, while the shell is being closed gently.
    pub(crate) fn closing_deadline(&self) -> Option<Instant> {
        let closing = self.machine.closing.as_ref().filter(|it| !it.is_over)?;
        let latest = closing.started_at + LONGEST_WAIT;
        Some(match (closing.awaited, self.machine.backlog_since) {
            (0, _) => closing.started_at,
            // Silence tells nothing while the caller is not reading.
            (_, Some(_)) => latest,
            (_, None) => latest.min(closing.last_output_at + SILENCE),
        })
    }

    /// Ends the wait, and releases any output that is still held back.
    pub(crate) fn end_closing(&mut self) {
        self.machine.release_closing_output();
        (self.machine.closing.iter_mut()).for_each(|closing| closing.is_over = true);
    }
}

impl Machine {
    /// Whether the shell has given its last answer on a terminal. Only its prompt can follow that.
    pub(super) fn has_answered_closing(&self) -> bool {
        let has_answered = (self.closing.as_ref()).is_some_and(|closing| closing.awaited == 0);
        has_answered && self.shell().is_some_and(|it| it.wrapper.on_terminal())
    }

    /// Notes output that arrives while the shell is being closed, and says whether it is held back.
    pub(super) fn hold_closing_output(&mut self, bytes: &[u8]) -> bool {
        let Some(closing) = &mut self.closing else {
            return false;
        };
        closing.last_output_at = self.now;
        let Some(held) = &mut closing.held else {
            return false;
        };
        if held.hold(Bytes::copy_from_slice(bytes)) {
            self.release_closing_output();
        }
        true
    }

    /// Notes a line that is written while the first answer is awaited, so that its echo can be found.
    pub(super) fn on_closing_line(&mut self, line: &Bytes) {
        if let Some(held) = self.closing.as_mut().and_then(|it| it.held.as_mut()) {
            held.on_typed(line.clone());
        }
    }

    pub(super) fn on_closing_marker(&mut self, marker: &Marker<'_>) {
        let is_ours = |closing: &&mut Closing| closing.number == marker.number();
        if let Some(closing) = self.closing.as_mut().filter(is_ours) {
            let is_last = marker.status().success() || closing.is_barrier;
            closing.awaited = closing.awaited.saturating_sub(is_last.into());
            closing.last_output_at = self.now;
            self.release_closing_output();
        }
    }

    fn release_closing_output(&mut self) {
        if let Some(closing) = &mut self.closing
            && let Some(mut held) = closing.held.take().filter(|_| closing.has_plain_echo)
        {
            held.release(|is_echo, bytes| {
                if !is_echo {
                    self.events.text(Label::Between, Stream::Stdout, bytes);
                }
            });
        }
    }
}
