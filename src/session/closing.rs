//! Closes an idle shell gently, when processes that it has started may still be at work.
//!
//! Hanging up at once would lose what `tee` has yet to print after `exec > >(tee log)`, and could end a
//! `nohup` job that is only starting. So the session first types a line that has the shell run
//! `wrap/close.sh`. The shell answers with one marker as it begins, and with another when nothing is
//! left to wait for. Output that arrives meanwhile is reported as output between commands.

use std::time::{Duration, Instant};

use bytes::Bytes;
use memchr::memmem;

use super::event_queue::Label;
use super::machine::{Machine, Phase};
use super::{Session, Stream, millis};
use crate::marker::Marker;

/// A process that has been silent for this long is taken for a server, and is not waited for.
pub(crate) const SILENCE: Duration = millis(1500);
/// A server that keeps printing holds the closing up for no longer than this.
pub(crate) const LONGEST_WAIT: Duration = millis(3000);
/// The most output that is held back while the line's echo is awaited.
const MAX_HELD: usize = 1 << 20;

pub(super) struct Closing {
    /// The number that the shell's answers carry.
    number: u64,
    /// What a terminal has printed since the line was typed, until the first answer. Its echo is in there.
    held: Option<Vec<u8>>,
    /// The line as a terminal echoes it, or `None` if a line editor draws it in its own way.
    echo: Option<Vec<u8>>,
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
        let (keys, echo) = shell.wrapper.close(number);
        machine.closing = Some(Closing {
            number,
            held: shell.wrapper.on_terminal().then(Vec::new),
            echo,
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
            held: Some(Vec::new()),
            echo: None,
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
        held.extend_from_slice(bytes);
        if held.len() > MAX_HELD {
            self.release_closing_output();
        }
        true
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
            && let (Some(held), Some(echo)) = (closing.held.take(), &closing.echo)
        {
            let output = Bytes::from(without_echo(held, echo));
            self.events.text(Label::Between, Stream::Stdout, output);
        }
    }
}

/// What is left of `printed` without the echo of our line.
fn without_echo(mut printed: Vec<u8>, echo: &[u8]) -> Vec<u8> {
    // `set -v` prints the line a second time.
    while let Some(at) = memmem::find(&printed, echo) {
        // Before the line, a word is typed and erased again.
        let start = memmem::rfind(&printed[..at], b"__exitmark=").unwrap_or(at);
        let end = memchr::memchr(b'\n', &printed[at..]).map_or(printed.len(), |end| at + end + 1);
        printed.drain(start..end);
    }
    // ksh draws the line in its own way, even without a line editor.
    let lines = printed.split_inclusive(|&byte| byte == b'\n');
    let output = lines.filter(|line| memmem::find(line, b"exitmark").is_none());
    output.flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::without_echo;

    #[test]
    fn output_on_both_sides_of_the_echo_is_kept() {
        let left = |printed: &str| without_echo(printed.into(), b" __exitmark_close 7");
        assert_eq!(left("a__exitmark=\x08 __exitmark_close 7\r\nb"), b"ab");
        assert_eq!(left("no echo\n"), b"no echo\n");
        assert_eq!(left("a\n_\x08_exitmark_close 7\nb"), b"a\nb");
    }
}
