//! The session: the one state machine behind every adapter.
//!
//! This file holds the state and the calls that drive it. Each file beside it adds one concern.

mod debris;
mod event;
mod handshake;
mod input;
#[cfg(feature = "blocking")]
mod insight;
mod interrupt;
mod lifecycle;
mod nested;
mod options;
mod outlet;
mod queries;
mod queue;
mod turn;
mod waiting;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;

pub use self::event::{
    Action, Event, Failure, Foreground, HandshakeError, Prompt, Refusal, Stream,
};
use self::handshake::{Handshake, Purpose};
use self::input::Keyboard;
use self::interrupt::Clearing;
use self::lifecycle::Active;
pub use self::options::{Command, CommandId, Link, Options, Secret};
#[cfg(feature = "blocking")]
pub(crate) use self::outlet::excerpt;
use self::outlet::{Label, Outlet};
use self::queries::Queries;
use self::queue::Queue;
use self::turn::{Barrier, Turn};
use self::waiting::Watch;
use crate::Status;
use crate::filter::{Filter, Piece};
use crate::marker::{Format, Kind, Marker};
use crate::parser::Parser;
use crate::wrap::{Dialect, Wrapper};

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
    filters: Filters,
    state: State,
}

/// One filter per [`Stream`]. They stand apart from the state so that a filter can call into it.
struct Filters([Filter; 2]);

struct State {
    options: Options,
    link: Link,
    format: Format,
    /// The time of the call in progress.
    now: Instant,
    /// Commands, probes, set-ups and barriers draw from one series, so no marker is ambiguous.
    last_number: u64,
    phase: Phase,
    /// The shells that have answered, outermost first.
    levels: Vec<Level>,
    queue: Queue,
    /// The command that is typed or running in the innermost shell.
    active: Option<Active>,
    turn: Turn,
    clearing: Option<Clearing>,
    watch: Watch,
    keyboard: Keyboard,
    queries: Queries,
    outlet: Outlet,
    actions: VecDeque<Action>,
    /// The outermost shell's last known folder.
    cwd: Option<PathBuf>,
    is_hung_up: bool,
    is_backlogged: bool,
}

enum Phase {
    /// Finding a shell and loading the wrapper into it.
    Greeting(Box<Handshake>),
    /// Making sure that the shell has read everything typed so far.
    Syncing(Barrier),
    /// Running the active command, or waiting for one.
    Working,
    Closed {
        may_restart: bool,
    },
    Restarting,
}

/// One shell.
struct Level {
    wrapper: Wrapper,
    pid: u32,
    /// The command that this shell runs within, if it is nested.
    outer: Option<Active>,
    ready: bool,
    /// What an adapter first saw of it; `None` if it is on another machine.
    local: Option<Foreground>,
    /// Markers have been seen on stderr, so a command's end must be awaited there too.
    marks_stderr: bool,
    /// What its exit marker said, and whether the shell was sure of it.
    exit: Option<(Status, bool)>,
    /// The commands to end it that are still to try, once it is to be left.
    leaving: Option<&'static [&'static str]>,
}

impl Session {
    /// A session for a shell that has just been started or connected to.
    pub fn new(now: Instant, options: Options, link: Link) -> Self {
        let format = options.format.clone().unwrap_or_default();
        let mut session = Self {
            filters: Filters::new(&format, &options),
            state: State {
                link,
                outlet: Outlet::new(options.watched, &format),
                format,
                now,
                last_number: 0,
                phase: Phase::Working,
                levels: Vec::new(),
                queue: Queue::default(),
                active: None,
                turn: Turn::default(),
                clearing: None,
                watch: Watch::default(),
                keyboard: Keyboard::default(),
                queries: Queries::default(),
                actions: VecDeque::new(),
                cwd: None,
                is_hung_up: false,
                is_backlogged: false,
                options,
            },
        };
        session.step(now, |state, _| state.greet(Purpose::Start));
        session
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
        self.step(now, |state, _| state.submit(command.into()))
    }

    /// Stops a command: Ctrl-C, then harder means. It finishes with its real status, or fails as
    /// [`Failure::Cancelled`] if it has not started. A command that has ended is ignored.
    pub fn interrupt(&mut self, now: Instant, id: CommandId) {
        self.step(now, |state, filters| state.interrupt(filters, id));
    }

    /// Stops whatever holds the shell: the running command, or else the next in line and whatever a
    /// person started by hand.
    pub fn interrupt_foreground(&mut self, now: Instant) {
        self.step(now, State::interrupt_foreground);
    }

    /// Types raw keys. They wait while a wrapper is being typed, and for a command that is about to
    /// start.
    ///
    /// # Errors
    ///
    /// If the shell has ended or has no terminal, or more than 1 MiB of input would be waiting.
    pub fn send(&mut self, now: Instant, keys: &[u8]) -> Result<(), Refusal> {
        self.step(now, |state, filters| state.send(filters, keys))
    }

    /// Types a secret and Enter. From now on the secret reads `[secret]` in all output.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or if the session's secrets would pass 64 KiB together.
    pub fn send_secret(&mut self, now: Instant, secret: impl Into<Secret>) -> Result<(), Refusal> {
        self.step(now, |state, _| state.send_secret(secret.into()))
    }

    /// Says that a command, such as `ssh host`, starts a shell. [`Event::Ready`] or
    /// [`Event::HandshakeFailed`] follows. The command's time-out ends once it is entered.
    ///
    /// # Errors
    ///
    /// If the command has ended, or the shell has no terminal.
    pub fn enter(&mut self, now: Instant, id: CommandId) -> Result<(), Refusal> {
        self.step(now, |state, _| state.enter(id))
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
        self.step(now, |state, filters| state.leave(filters, outer));
    }

    /// Takes bytes that the shell printed. Events share them, without a copy where they can.
    pub fn handle_output(&mut self, now: Instant, stream: Stream, chunk: Bytes) {
        self.step(now, |state, filters| {
            if !state.is_closed() {
                let filter = &mut filters.0[stream as usize];
                filter.feed(&chunk, |piece| state.on_piece(stream, piece, &chunk));
            }
        });
    }

    /// Says whether the caller has stopped reading the shell's output. Meanwhile a command may have
    /// ended unseen, so no interrupt escalates and nothing is concluded from silence.
    pub fn handle_backlog(&mut self, _now: Instant, is_backlogged: bool) {
        self.state.is_backlogged = is_backlogged;
    }

    /// The caller is ending the shell. From now on a clean exit is no command's success.
    pub fn handle_hang_up(&mut self) {
        self.state.is_hung_up = true;
    }

    /// The stream has ended, and there is no process to give a status.
    pub fn handle_eof(&mut self, now: Instant) {
        self.handle_exit(now, Status::Unknown);
    }

    /// The link's process has ended. Pass on its last output first.
    pub fn handle_exit(&mut self, now: Instant, status: Status) {
        self.step(now, |state, filters| state.close(filters, status));
    }

    /// The time that [`poll_timeout`](Self::poll_timeout) named has come.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.step(now, |state, filters| {
            state.on_command_timer(filters);
            state.on_interrupt_timer();
            state.on_clearing_timer();
            state.on_handshake_timer(filters);
            state.on_barrier_timer();
            state.on_gate_timer();
            state.on_watch_timer();
            state.on_query_timer();
        });
    }

    /// Takes the answer to an [`Action::Inspect`].
    pub fn handle_foreground(&mut self, now: Instant, seen: Foreground) {
        self.step(now, |state, _| state.on_foreground(seen));
    }

    /// An [`Action::Restart`] has succeeded, and `link` leads to the new shell.
    pub fn handle_restart(&mut self, now: Instant, link: Link) {
        self.step(now, |state, filters| state.restart(filters, link));
    }

    /// Completes the link of an adapter that learns it only just before the first output.
    #[cfg(all(unix, feature = "tmux"))]
    pub(crate) fn handle_link(&mut self, link: Link) {
        self.state.link = link;
    }

    /// The next bytes to write to the shell. Write them whole before asking again.
    pub fn poll_transmit(&mut self) -> Option<Bytes> {
        self.state.keyboard.next()
    }

    /// The next event.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        self.state.outlet.next()
    }

    /// The next thing that a local adapter should do. Do it before the next write.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.state.actions.pop_front()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout). An idle session has no timer.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let state = &self.state;
        let phase = match &state.phase {
            Phase::Greeting(handshake) => Some(handshake.timer()),
            Phase::Syncing(barrier) => Some(barrier.timer()),
            Phase::Working => state.turn_timer(),
            Phase::Closed { .. } | Phase::Restarting => return None,
        };
        let timers = [
            phase,
            state.queue.timer(),
            state.interrupt_timer(),
            state.clearing_timer(),
            state.watch_timer(),
            state.input_timer(),
            state.keyboard.timer(),
            state.queries.timer(),
        ];
        timers.into_iter().flatten().min()
    }

    /// The dialect of the innermost shell, once one has answered.
    pub fn dialect(&self) -> Option<Dialect> {
        self.state.dialect()
    }

    #[inline]
    fn step<T>(&mut self, now: Instant, change: impl FnOnce(&mut State, &mut Filters) -> T) -> T {
        self.state.now = now;
        let result = change(&mut self.state, &mut self.filters);
        self.state.advance(&mut self.filters);
        result
    }
}

// The state holds typed input and unredacted output.
impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session")
            .field("dialect", &self.dialect())
            .field(
                "active",
                &self.state.active.as_ref().map(|active| active.id),
            )
            .field("closed", &self.state.is_closed())
            .finish_non_exhaustive()
    }
}

impl Filters {
    fn new(format: &Format, options: &Options) -> Self {
        let parser = Parser::new(format).shell_integration(options.shell_integration);
        Self([Filter::new(parser.clone()), Filter::new(parser)])
    }

    fn each(&mut self, change: impl FnMut(&mut Filter)) {
        self.0.iter_mut().for_each(change);
    }
}

impl State {
    /// Takes every step that has become possible.
    #[inline]
    fn advance(&mut self, filters: &mut Filters) {
        if let Phase::Greeting(_) = self.phase {
            self.advance_handshake(filters);
        }
        self.release_input();
        if self.active.is_none() && matches!(self.phase, Phase::Working) {
            self.take_turn(filters);
        }
        self.start_clock();
    }

    #[inline]
    fn on_piece(&mut self, stream: Stream, piece: Piece<'_>, chunk: &Bytes) {
        let (label, bytes) = match piece {
            Piece::Output { number, bytes } => (Label::Output(CommandId(number)), bytes),
            Piece::Between(bytes) => (Label::Between, bytes),
            Piece::Echo(bytes) => (Label::Echo, bytes),
            Piece::Started { marker, shown } => return self.on_started(stream, &marker, shown),
            Piece::Finished(marker) => return self.on_finished(stream, &marker),
            Piece::Marker(marker) => return self.on_marker(stream, &marker),
            Piece::Integration(event) => return self.on_integration(event),
            Piece::Foreign(_) => return,
        };
        let is_held = stream == Stream::Stdout && self.hold_for_handshake(bytes);
        self.on_possible_query(bytes, !is_held && label != Label::Echo);
        if is_held {
            return;
        }
        self.outlet.text(label, stream, share(chunk, bytes));
        match label {
            Label::Output(_) => self.watch.on_activity(self.now),
            Label::Between => self.on_prompt_text(bytes),
            Label::Echo => {}
        }
    }

    fn on_marker(&mut self, stream: Stream, marker: &Marker<'_>) {
        match (marker.kind(), stream) {
            (Kind::Hello, Stream::Stdout) => self.on_hello(marker),
            (Kind::Ready, _) => self.on_ready(stream, marker),
            (Kind::Prompt, Stream::Stdout) => self.on_prompt_marker(),
            (Kind::Sync, Stream::Stdout) => self.on_barrier(marker.number()),
            (Kind::Exit, Stream::Stdout) => {
                if let Some(level) = self.levels.last_mut() {
                    level.exit = Some((marker.status(), marker.detail() == b"sure"));
                }
            }
            _ => {}
        }
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed { .. } | Phase::Restarting)
    }

    fn dialect(&self) -> Option<Dialect> {
        self.levels.last().map(|level| level.wrapper.dialect())
    }

    /// Whether the innermost shell is on a terminal, if one has answered.
    fn on_terminal(&self) -> Option<bool> {
        self.levels.last().map(|level| level.wrapper.on_terminal())
    }

    /// The innermost shell's process id, if an adapter can reach it.
    fn local_shell(&self) -> Option<u32> {
        let level = self.levels.last()?;
        level.local.as_ref().map(|_| level.pid)
    }

    /// The command that the innermost shell runs within.
    fn inside(&self) -> Option<CommandId> {
        self.levels.last()?.outer.as_ref().map(|outer| outer.id)
    }
}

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

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}
