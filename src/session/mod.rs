//! The session: the state machine that every adapter drives. It decides what to type and when, and
//! turns the shell's output into events. It does no I/O and reads no clock.
//!
//! This file has the public calls, which only route. To see how a session works, start with
//! `machine/transitions.rs`.

mod action;
mod active_command;
mod barrier;
mod batch;
mod checked;
#[cfg(feature = "blocking")]
pub(crate) mod closing;
mod command;
mod echo;
mod error;
mod escalation;
mod event;
mod event_queue;
#[cfg(feature = "blocking")]
mod for_adapters;
mod handshake;
mod held_keys;
mod heuristics;
#[cfg(feature = "blocking")]
mod input_feed;
#[cfg(feature = "blocking")]
mod input_stream;
mod link;
#[cfg(feature = "blocking")]
mod link_reader;
mod machine;
mod monitor;
mod options;
mod output_buffer;
mod prompt_tracker;
mod queue;
mod quiet;
mod reading;
mod secret;
mod sending;
mod sequencer;
mod shell;
mod shell_stack;
mod terminal_queries;
mod unfit;
mod write_queue;

use std::time::{Duration, Instant};

use bytes::Bytes;

pub use self::action::{Action, Foreground};
pub use self::batch::Batch;
use self::checked::CheckedLink;
pub use self::command::{Command, CommandId};
pub use self::error::{Failure, HandshakeError, JobError, Refusal};
pub use self::event::{Event, Interruption, Prompt, Stream};
#[cfg(feature = "blocking")]
pub use self::input_stream::InputStream;
pub use self::link::Link;
use self::machine::Machine;
pub use self::options::Options;
pub use self::secret::Secret;
use self::sequencer::Sequencer;
use crate::Status;
use crate::filter::Filter;
use crate::parser::Parser;
use crate::wrap::Dialect;

/// Runs commands in a shell at the other end of a byte stream. It does no I/O and reads no clock.
///
/// Tell it what happens: [`submit`](Self::submit), [`handle_output`](Self::handle_output),
/// [`handle_timeout`](Self::handle_timeout), and at last [`handle_eof`](Self::handle_eof) or
/// [`handle_exit`](Self::handle_exit). Then ask what it wants:
/// [`poll_transmit`](Self::poll_transmit), [`poll_event`](Self::poll_event) and
/// [`poll_timeout`](Self::poll_timeout). Any order works, and an early call is harmless. Keep
/// reading while a write is blocked, since a terminal echoes. Events wait until they are polled.
///
/// ```
/// use std::io::{Read, Write};
/// use std::process::{Command, Stdio};
/// use std::time::Instant;
///
/// use exitmark::session::{Link, Session};
/// use exitmark::{Event, Options, Stream};
///
/// let mut sh = Command::new("sh").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
/// let (mut to_shell, mut from_shell) = (sh.stdin.take().unwrap(), sh.stdout.take().unwrap());
///
/// let mut session = Session::new(Instant::now(), Options::new(), Link::new());
/// session.submit(Instant::now(), "sh -c 'exit 3' # a comment")?;
/// let status = 'run: loop {
///     while let Some(bytes) = session.poll_transmit() {
///         to_shell.write_all(&bytes)?;
///     }
///     // A real loop also wakes at `session.poll_timeout()`, and calls `handle_timeout`.
///     let mut buffer = [0; 4096];
///     match from_shell.read(&mut buffer)? {
///         0 => session.handle_eof(Instant::now()),
///         n => session.handle_output(Instant::now(), Stream::Stdout, buffer[..n].to_vec().into()),
///     }
///     while let Some(event) = session.poll_event() {
///         match event {
///             Event::Finished { status, .. } => break 'run status,
///             Event::Failed { failure, .. } => return Err(failure.into()),
///             _ => {}
///         }
///     }
/// };
/// assert_eq!(status.code(), Some(3));
/// # drop(to_shell);
/// # sh.wait()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Session {
    /// There is one filter for each [`Stream`]. They are outside the machine, so that they can call
    /// into it.
    filters: [Filter; 2],
    /// On a checked link, everything passes through this layer, in both directions.
    checked: Option<Box<CheckedLink>>,
    /// Output waits here while the shell runs ahead in a batch.
    sequencer: Sequencer,
    machine: Machine,
}

impl Session {
    /// A session for a shell that has just been started or connected to.
    pub fn new(now: Instant, options: Options, link: Link) -> Self {
        let machine = Machine::new(now, options, link);
        let filters = filters(&machine);
        let checked = checked_link(&machine);
        Self {
            filters,
            checked,
            sequencer: Sequencer::default(),
            machine,
        }
    }

    /// Queues a command, also before the shell is ready.
    ///
    /// # Errors
    ///
    /// If the shell has ended, a nested shell is in use, the command holds a NUL, or the queue is
    /// at its [limit](Options::queue_limit) or would hold more than 256 MiB.
    pub fn submit(
        &mut self,
        now: Instant,
        command: impl Into<Command>,
    ) -> Result<CommandId, Refusal> {
        self.step(now, |machine| machine.submit(command.into()))
    }

    /// Queues a batch, and gives the id of each of its commands.
    ///
    /// # Errors
    ///
    /// If [`submit`](Self::submit) would refuse any of them. None is queued then.
    pub fn submit_batch(
        &mut self,
        now: Instant,
        batch: impl Into<Batch>,
    ) -> Result<Vec<CommandId>, Refusal> {
        self.step(now, |machine| machine.submit_batch(batch.into()))
    }

    /// Stops a command with Ctrl-C, and then with signals. It finishes with its real status, or fails
    /// as [`Failure::Cancelled`] if it has not started. A command that has ended is ignored, unless the
    /// rest of its [`Batch`] is still to come.
    pub fn interrupt(&mut self, now: Instant, id: CommandId) {
        self.step(now, |machine| machine.interrupt(id));
    }

    /// Stops whatever holds the shell: the running command, or else the next in line and whatever a
    /// person started by hand.
    pub fn interrupt_foreground(&mut self, now: Instant) {
        self.step(now, Machine::interrupt_foreground);
    }

    /// Types raw keys. They wait while a wrapper is being typed, and for a command that is about to
    /// start.
    ///
    /// # Errors
    ///
    /// If the shell has ended or has no terminal, if more than 1 MiB of input would be waiting, or if
    /// a line is longer than the terminal would take.
    pub fn send(&mut self, now: Instant, keys: &[u8]) -> Result<(), Refusal> {
        self.step(now, |machine| machine.send(keys, false))
    }

    /// Types raw keys into one command. What it does not read is dropped, even in a watched shell.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or if the command has ended or waits behind another.
    pub fn send_to(&mut self, now: Instant, id: CommandId, keys: &[u8]) -> Result<(), Refusal> {
        if self.machine.input_target() != Some(id) {
            return Err(Refusal::NotRunning(id));
        }
        self.step(now, |machine| machine.send(keys, true))
    }

    /// Something has been written to an [`InputStream`], or it has ended.
    #[cfg(feature = "blocking")]
    pub fn handle_input(&mut self, now: Instant) {
        self.step(now, Machine::on_input);
    }

    /// Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send); if no command runs or waits, so that the shell would run the secret;
    /// or if the session's secrets would pass 64 KiB together.
    pub fn send_secret(&mut self, now: Instant, secret: impl Into<Secret>) -> Result<(), Refusal> {
        self.step(now, |machine| machine.send_secret(secret.into()))
    }

    /// Says that a command, such as `ssh host`, starts a shell. [`Event::Ready`] or
    /// [`Event::HandshakeFailed`] follows. The command's time-out ends once it is entered.
    ///
    /// # Errors
    ///
    /// If the command has ended, or the shell has no terminal.
    pub fn enter(&mut self, now: Instant, id: CommandId) -> Result<(), Refusal> {
        self.step(now, |machine| machine.enter(id))
    }

    /// Queues a command for the nested shell that `outer` started. It never runs in another shell.
    ///
    /// # Errors
    ///
    /// As [`submit`](Self::submit).
    pub fn submit_inside(
        &mut self,
        now: Instant,
        outer: CommandId,
        command: impl Into<Command>,
    ) -> Result<CommandId, Refusal> {
        let mut command = command.into();
        command.inside = Some(outer);
        self.submit(now, command)
    }

    /// Ends the nested shell that `outer` started, once its queued commands have run. `outer` then
    /// finishes with its own status. If its shell is not ready yet, `outer` is interrupted instead.
    pub fn leave(&mut self, now: Instant, outer: CommandId) {
        self.step(now, |machine| machine.leave(outer));
    }

    /// Takes bytes that the shell printed. Events share them, without a copy where they can.
    pub fn handle_output(&mut self, now: Instant, stream: Stream, chunk: Bytes) {
        match &mut self.checked {
            Some(checked) if stream == Stream::Stdout => {
                let decoded = checked.decode(now, &chunk);
                self.feed_decoded(now, decoded);
            }
            _ if self.machine.is_running_ahead() || !self.sequencer.is_empty() => {
                self.sequencer.push(stream, chunk);
                self.feed_in_sequence(now, self.sequencer.is_full());
            }
            _ => self.feed_output(now, stream, chunk),
        }
    }

    /// Says whether the caller has stopped reading the shell's output. Meanwhile a command may have
    /// ended unseen, so no interrupt escalates and nothing is concluded from silence.
    pub fn handle_backlog(&mut self, now: Instant, is_backlogged: bool) {
        if is_backlogged != self.machine.backlog_since.is_some() {
            self.step(now, |machine| machine.on_backlog(is_backlogged));
        }
    }

    /// Says that the caller is ending the shell. From now on, a clean exit does not count as a
    /// command's success.
    pub fn handle_hang_up(&mut self) {
        self.machine.is_hung_up = true;
    }

    /// The stream has ended, and there is no process to give a status.
    pub fn handle_eof(&mut self, now: Instant) {
        self.handle_exit(now, Status::Unknown);
    }

    /// The link's process has ended. Pass on its last output first.
    pub fn handle_exit(&mut self, now: Instant, status: Status) {
        self.finish_output(now);
        self.step(now, |machine| machine.close(status));
    }

    /// The time that [`poll_timeout`](Self::poll_timeout) named has come.
    pub fn handle_timeout(&mut self, now: Instant) {
        let is_link_due = self.link_deadline().is_some_and(|at| at <= now);
        if let Some(checked) = self.checked.as_mut().filter(|_| is_link_due) {
            let overdue = checked.take_overdue(now);
            self.feed_decoded(now, overdue);
        }
        self.step(now, Machine::fire_due);
        if let Some(checked) = self.checked.as_mut().filter(|_| is_link_due) {
            let is_alive = checked.on_timer(now, self.machine.phase().may_log_in());
            self.step(now, |machine| {
                (!is_alive).then(|| machine.close(Status::Unknown))
            });
        }
        if !self.sequencer.is_empty() {
            self.feed_in_sequence(now, false);
        }
    }

    /// Takes the answer to an [`Action::Inspect`].
    pub fn handle_foreground(&mut self, now: Instant, seen: Foreground) {
        self.step(now, |machine| machine.on_foreground(seen));
    }

    /// An [`Action::Restart`] has succeeded, and `link` leads to the new shell.
    pub fn handle_restart(&mut self, now: Instant, link: Link) {
        self.step(now, |machine| machine.restart(link));
    }

    /// Completes the link of an adapter that learns it only just before the first output.
    #[cfg(all(unix, feature = "tmux"))]
    pub(crate) fn handle_link(&mut self, link: Link) {
        self.machine.link = link;
    }

    /// The next bytes to write to the shell. Write them whole before asking again.
    pub fn poll_transmit(&mut self) -> Option<Bytes> {
        let machine = &mut self.machine;
        match &mut self.checked {
            None => machine.next_write(),
            Some(_) if machine.phase().is_closed() => None,
            Some(checked) => checked.poll_transmit(machine.now, &mut machine.writes),
        }
    }

    /// The next event.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        self.machine.events.next()
    }

    /// The next thing that a local adapter should do. Do it before the next write.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.machine.actions.pop_front()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout). An idle session has no timer.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let deadlines = [self.machine.next_deadline(), self.link_deadline()];
        deadlines.into_iter().flatten().min()
    }

    /// The dialect of the innermost shell, once one has answered.
    pub fn dialect(&self) -> Option<Dialect> {
        self.machine.dialect()
    }

    fn link_deadline(&self) -> Option<Instant> {
        let (checked, machine) = (self.checked.as_ref()?, &self.machine);
        // While output goes unread, an acknowledgement may have come unseen.
        let is_paused = machine.backlog_since.is_some() || machine.phase().is_closed();
        let due = checked.deadline(machine.phase().may_log_in())?;
        (!is_paused).then(|| due.max(machine.now))
    }

    /// Makes one change to the machine, and then takes every step that the change has made possible.
    #[inline]
    fn step<T>(&mut self, now: Instant, change: impl FnOnce(&mut Machine) -> T) -> T {
        self.machine.now = now;
        let result = change(&mut self.machine);
        self.machine.advance();
        if !self.machine.filter_changes.is_empty() {
            self.instruct_filters();
        }
        if let Some(checked) = &mut self.checked {
            checked.take_lines(&mut self.machine.writes);
        }
        for (filter, is_echo) in self.filters.iter_mut().zip(self.machine.expects_echo()) {
            filter.set_echoing(is_echo);
        }
        result
    }
}

// This is written by hand, because the machine holds typed input and output with secrets in it.
impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let phase = self.machine.phase();
        f.debug_struct("Session")
            .field("dialect", &self.dialect())
            .field("phase", &phase.name())
            .field("command", &phase.command().map(|command| command.id))
            .finish_non_exhaustive()
    }
}

fn checked_link(machine: &Machine) -> Option<Box<CheckedLink>> {
    let new = || Box::new(CheckedLink::new(machine.now, &machine.format));
    machine.options.checked.then(new)
}

fn filters(machine: &Machine) -> [Filter; 2] {
    let parser = Parser::new(&machine.format).shell_integration(machine.options.shell_integration);
    [Filter::new(parser.clone()), Filter::new(parser)]
}

/// Logs with the feature `tracing`. A subscriber's panic must not leave a transition half done.
macro_rules! log {
    ($level:ident, $($fields:tt)+) => {
        #[cfg(feature = "tracing")]
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| tracing::$level!($($fields)+)));
    };
}
use log;

/// Returns `bytes` as a shared slice of `chunk`, or as a copy if the parser had held them back.
#[inline]
pub(crate) fn share(chunk: &Bytes, bytes: &[u8]) -> Bytes {
    if chunk.as_ptr_range().contains(&bytes.as_ptr()) {
        chunk.slice_ref(bytes)
    } else {
        Bytes::copy_from_slice(bytes)
    }
}

/// Adds `wait` to `now`. `Duration::MAX` means never, and does not overflow.
pub(crate) fn after(now: Instant, wait: Duration) -> Instant {
    const DECADES: Duration = Duration::from_secs(30 * 365 * 86_400);
    now + wait.min(DECADES)
}

const CTRL_C: u8 = 0x03;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}
