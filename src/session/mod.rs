//! The session: the one state machine behind every adapter.
//!
//! This file only routes the public calls. `machine/phases.rs` has every phase and transition, and
//! `guess.rs` every guess. Each other file is a part that owns its state.

mod barrier;
mod batch;
#[cfg(feature = "blocking")]
pub(crate) mod closing;
mod courier;
mod event;
mod gathered;
mod guess;
mod handshake;
#[cfg(feature = "blocking")]
mod input_feed;
#[cfg(feature = "blocking")]
mod input_stream;
#[cfg(feature = "blocking")]
mod insight;
mod keyboard;
mod levels;
#[cfg(feature = "blocking")]
mod link_reader;
mod machine;
mod mender;
mod options;
mod outlet;
mod queries;
mod queue;
mod quiet;
mod sending;
mod sequencer;
mod stopping;
mod task;
mod turn;
mod unfit;
mod watch;

use std::time::{Duration, Instant};

use bytes::Bytes;

pub use self::batch::Batch;
pub use self::event::{
    Action, Event, Failure, Foreground, HandshakeError, Interruption, JobError, Prompt, Refusal,
    Stream,
};
use self::gathered::Gathered;
#[cfg(feature = "blocking")]
pub use self::input_stream::InputStream;
use self::machine::{Labelling, Machine, Phase};
use self::mender::{Mended, Mender};
pub use self::options::{Command, CommandId, Link, Options, Secret};
use self::sequencer::Sequencer;
use crate::Status;
use crate::filter::debris::is_cut_off;
use crate::filter::{Filter, Piece};
use crate::marker::Kind;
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
    /// One per [`Stream`]. They stand apart from the machine so that a filter can call into it.
    filters: [Filter; 2],
    /// On a checked link, output passes through this first.
    mender: Option<Box<Mender>>,
    /// Output waits here while the shell runs ahead in a batch.
    sequencer: Sequencer,
    machine: Machine,
}

impl Session {
    /// A session for a shell that has just been started or connected to.
    pub fn new(now: Instant, options: Options, link: Link) -> Self {
        let machine = Machine::new(now, options, link);
        let filters = filters(&machine);
        let mender = (machine.options.checked).then(|| Box::new(Mender::new(now, &machine.format)));
        Self {
            filters,
            mender,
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

    /// Stops a command: Ctrl-C, then harder means. It finishes with its real status, or fails as
    /// [`Failure::Cancelled`] if it has not started. A command that has ended is ignored.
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
        match &mut self.mender {
            Some(mender) if stream == Stream::Stdout => {
                let mended = mender.feed(now, &chunk);
                self.take_mended(now, mended);
            }
            _ if self.machine.is_running_ahead() || !self.sequencer.is_empty() => {
                self.sequencer.push(stream, chunk);
                self.take_in_sequence(now, self.sequencer.is_full());
            }
            _ => self.take_output(now, stream, chunk),
        }
    }

    /// Takes the output that has waited, as far as it is in order; with `all`, the rest too.
    fn take_in_sequence(&mut self, now: Instant, all: bool) {
        let opening = self.machine.format.opening();
        loop {
            let mut next =
                |stream| Some((stream, self.sequencer.next(stream, opening.as_bytes())?));
            let streams = [Stream::Stdout, Stream::Stderr].into_iter();
            let mut in_order = streams.clone().filter(|&it| !self.machine.is_ahead_on(it));
            let piece = in_order.find_map(&mut next);
            match piece.or_else(|| streams.filter(|_| all).find_map(next)) {
                Some((stream, piece)) => self.take_output(now, stream, piece),
                None => return,
            }
        }
    }

    fn take_mended(&mut self, now: Instant, mended: Vec<Mended>) {
        for piece in mended {
            let (Mended::Text(bytes) | Mended::Marker(_, bytes)) = &piece;
            match (&mut self.machine.keyboard.courier, &piece) {
                (Some(courier), Mended::Text(_)) => courier.on_text(now, bytes),
                (Some(courier), Mended::Marker(kind, _)) => {
                    courier.on_marker(*kind == Kind::Prompt)
                }
                (None, _) => {}
            }
            self.take_output(now, Stream::Stdout, bytes.clone());
        }
        self.step(now, |_| ());
    }

    fn finish_mending(&mut self, now: Instant) {
        if let Some(mended) = self.mender.as_deref_mut().map(Mender::finish) {
            self.take_mended(now, mended);
        }
    }

    fn mender_deadline(&self) -> Option<Instant> {
        let at = self.mender.as_ref()?.deadline()?.max(self.machine.now);
        self.machine.backlog_since.is_none().then_some(at)
    }

    #[inline(always)]
    fn take_output(&mut self, now: Instant, stream: Stream, chunk: Bytes) {
        let (filter, machine) = (&mut self.filters[stream as usize], &mut self.machine);
        machine.now = now;
        if machine.phase().is_closed() {
            return self.step(now, |_| ());
        }
        let (mut output, mut is_only_output) = (Gathered::default(), true);
        filter.feed(
            &chunk,
            #[inline(always)]
            |piece| match (piece, machine.phase()) {
                (Piece::Output { number, bytes }, Phase::Running(task))
                    if number == task.id.0 && !machine.has_shell_left() =>
                {
                    output.add(&chunk, bytes);
                }
                // It did not end the command, so it is stale.
                (Piece::Marker(marker), Phase::Running(_)) if marker.kind() == Kind::Prompt => {}
                (piece, _) => {
                    is_only_output = false;
                    machine.on_output(stream, output.take(chunk.clone()));
                    machine.on_piece(stream, piece, &chunk);
                }
            },
        );
        machine.on_output(stream, output.take(chunk));
        // Output alone makes no step possible, unless keys wait for a question.
        if !is_only_output || machine.keyboard.first_held().is_some() {
            self.step(now, |_| ());
        }
    }

    /// Says whether the caller has stopped reading the shell's output. Meanwhile a command may have
    /// ended unseen, so no interrupt escalates and nothing is concluded from silence.
    pub fn handle_backlog(&mut self, now: Instant, is_backlogged: bool) {
        if is_backlogged != self.machine.backlog_since.is_some() {
            self.step(now, |machine| machine.on_backlog(is_backlogged));
        }
    }

    /// The caller is ending the shell. From now on a clean exit is no command's success.
    pub fn handle_hang_up(&mut self) {
        self.machine.is_hung_up = true;
    }

    /// The stream has ended, and there is no process to give a status.
    pub fn handle_eof(&mut self, now: Instant) {
        self.handle_exit(now, Status::Unknown);
    }

    /// The link's process has ended. Pass on its last output first.
    pub fn handle_exit(&mut self, now: Instant, status: Status) {
        self.finish_mending(now);
        self.take_in_sequence(now, true);
        let machine = &mut self.machine;
        machine.now = now;
        for (filter, stream) in self
            .filters
            .iter_mut()
            .zip([Stream::Stdout, Stream::Stderr])
        {
            if !machine.phase().is_closed() {
                filter.finish(|piece| {
                    if !is_cut_off(&piece, &machine.format) {
                        machine.on_piece(stream, piece, &Bytes::new());
                    }
                });
            }
        }
        self.step(now, |machine| machine.close(status));
    }

    /// The time that [`poll_timeout`](Self::poll_timeout) named has come.
    pub fn handle_timeout(&mut self, now: Instant) {
        if self.mender_deadline().is_some_and(|at| at <= now) {
            self.finish_mending(now);
        }
        self.step(now, Machine::fire_due);
        if !self.sequencer.is_empty() {
            self.take_in_sequence(now, false);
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
        self.machine.keyboard.next(self.machine.now)
    }

    /// The next event.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        self.machine.outlet.next()
    }

    /// The next thing that a local adapter should do. Do it before the next write.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.machine.actions.pop_front()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout). An idle session has no timer.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let deadlines = [self.machine.next_deadline(), self.mender_deadline()];
        deadlines.into_iter().flatten().min()
    }

    /// The dialect of the innermost shell, once one has answered.
    pub fn dialect(&self) -> Option<Dialect> {
        self.machine.dialect()
    }

    #[inline]
    fn step<T>(&mut self, now: Instant, change: impl FnOnce(&mut Machine) -> T) -> T {
        self.machine.now = now;
        let result = change(&mut self.machine);
        self.machine.advance();
        if !self.machine.labellings.is_empty() {
            self.instruct_filters();
        }
        for (filter, is_echo) in self.filters.iter_mut().zip(self.machine.expects_echo()) {
            filter.set_echoing(is_echo);
        }
        result
    }

    fn instruct_filters(&mut self) {
        for labelling in std::mem::take(&mut self.machine.labellings) {
            let each = self.filters.iter_mut();
            match labelling {
                Labelling::Expect(id, shown) => each.for_each(|filter| filter.expect(id.0, &shown)),
                Labelling::Abandon => each.for_each(Filter::abandon),
                Labelling::Nest => each.for_each(Filter::nest),
                Labelling::Unnest(id) => each.for_each(|filter| filter.unnest(id.0)),
                Labelling::Reset => self.filters = filters(&self.machine),
            }
        }
    }
}

// The machine holds typed input and unredacted output.
impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let phase = self.machine.phase();
        f.debug_struct("Session")
            .field("dialect", &self.dialect())
            .field("phase", &phase.name())
            .field("command", &phase.task().map(|task| task.id))
            .finish_non_exhaustive()
    }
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

/// `bytes` as part of `chunk`, or as a copy if the parser had held them back.
#[inline]
pub(crate) fn share(chunk: &Bytes, bytes: &[u8]) -> Bytes {
    if chunk.as_ptr_range().contains(&bytes.as_ptr()) {
        chunk.slice_ref(bytes)
    } else {
        Bytes::copy_from_slice(bytes)
    }
}

/// `now + wait`, where `Duration::MAX` means never and does not overflow.
pub(crate) fn after(now: Instant, wait: Duration) -> Instant {
    const DECADES: Duration = Duration::from_secs(30 * 365 * 86_400);
    now + wait.min(DECADES)
}

const CTRL_C: u8 = 0x03;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}
