//! The state machine: its parts, and what can be asked of them.
//!
//! Only `phases.rs` changes the phase. `timers.rs` says when, `typing.rs` speaks to the shell, and
//! `reporting.rs` to the caller.

mod batches;
mod phases;
mod reporting;
#[cfg(feature = "blocking")]
mod requests;
mod timers;
mod typing;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use bytes::Bytes;

pub(super) use self::phases::Phase;
use self::timers::Timer;
use super::batch::Batches;
use super::handshake::Handshake;
use super::keyboard::Keyboard;
use super::levels::{Levels, Shell};
use super::outlet::Outlet;
use super::queries::Queries;
use super::queue::Queue;
use super::stopping::Stopping;
use super::task::Task;
use super::turn::Turn;
use super::watch::Watch;
use super::{Action, Command, CommandId, Link, Options};
use crate::marker::Format;
use crate::output::tail::Tail;
use crate::wrap::Dialect;
use crate::wrap::batch::Role;
use crate::wrap::quirks::Asks;

pub(super) struct Machine {
    pub(super) options: Options,
    pub(super) link: Link,
    pub(super) format: Format,
    /// The time of the call in progress.
    pub(super) now: Instant,
    phase: Phase,
    levels: Levels,
    queue: Queue,
    batches: Batches,
    turn: Turn,
    watch: Watch,
    queries: Queries,
    pub(super) keyboard: Keyboard,
    pub(super) outlet: Outlet,
    pub(super) actions: VecDeque<Action>,
    pub(super) labellings: Vec<Labelling>,
    /// What processes that the helper has left running have sent of their own accord.
    #[cfg(feature = "blocking")]
    pub(super) notices: VecDeque<(CommandId, Bytes)>,
    /// Takes the helper's markers out of the running command's stderr.
    #[cfg(feature = "blocking")]
    stderr_parser: Option<Box<crate::parser::Parser>>,
    /// How many bytes have been accepted as keys since the last that ended a line.
    line_length: usize,
    /// Commands, probes, set-ups and barriers draw from one series, so no marker is ambiguous.
    last_number: u64,
    /// The outermost shell's last known folder.
    cwd: Option<PathBuf>,
    /// The folder that was last told, if it was told with a secret taken out.
    pub(super) hidden_cwd: Option<PathBuf>,
    /// Since when the caller has not been reading.
    pub(super) backlog_since: Option<Instant>,
    pub(super) is_hung_up: bool,
    #[cfg(feature = "blocking")]
    pub(super) closing: Option<super::closing::Closing>,
    /// The text of some command has suggested that it leaves a process running.
    #[cfg(feature = "blocking")]
    pub(super) may_have_processes: bool,
    /// The line that shell integration last said has started was not typed by us.
    is_line_a_persons: bool,
}

/// What the filters must be told before the next output. They cannot be while they feed the machine.
pub(super) enum Labelling {
    /// A command is being typed, and this is shown in place of its echo.
    Expect(CommandId, Bytes),
    Abandon,
    Nest,
    Unnest(CommandId),
    Reset,
}

impl Machine {
    pub(super) fn new(now: Instant, options: Options, link: Link) -> Self {
        let format = options.format.clone().unwrap_or_default();
        let mut machine = Self {
            outlet: Outlet::new(options.watched, &format),
            keyboard: Keyboard::new(now, options.checked),
            options,
            link,
            format,
            now,
            phase: Phase::Restarting,
            levels: Levels::default(),
            queue: Queue::default(),
            batches: Batches::default(),
            turn: Turn::default(),
            watch: Watch::default(),
            queries: Queries::default(),
            actions: VecDeque::new(),
            labellings: Vec::new(),
            #[cfg(feature = "blocking")]
            notices: VecDeque::new(),
            #[cfg(feature = "blocking")]
            stderr_parser: None,
            line_length: 0,
            last_number: 0,
            cwd: None,
            hidden_cwd: None,
            backlog_since: None,
            is_hung_up: false,
            #[cfg(feature = "blocking")]
            closing: None,
            #[cfg(feature = "blocking")]
            may_have_processes: false,
            is_line_a_persons: false,
        };
        machine.greet();
        machine
    }

    #[inline]
    pub(super) fn phase(&self) -> &Phase {
        &self.phase
    }

    pub(super) fn leave(&mut self, outer: CommandId) {
        match self.levels.depth_of(outer) {
            Some(depth) => self.levels.leave(depth),
            None => self.interrupt(outer),
        }
    }

    #[cfg(feature = "blocking")]
    pub(super) fn is_entered(&self, outer: CommandId) -> bool {
        self.levels.depth_of(outer).is_some()
    }

    /// Whether the wait for input that was last reported goes on.
    #[cfg(feature = "blocking")]
    pub(super) fn is_awaiting_input(&self) -> bool {
        self.phase
            .handshake()
            .map_or(self.watch.is_reported(), Handshake::is_asked)
    }

    /// The innermost shell, by the command that it runs within, if a line would be in nobody's way.
    #[cfg(feature = "blocking")]
    pub(super) fn free_shell(&self) -> Option<Option<CommandId>> {
        let (inside, is_idle) = (self.levels.inside(), matches!(self.phase, Phase::Idle));
        let has_keys = self.turn.is_being_typed() || self.keyboard.first_held().is_some();
        let is_wanted = self.next_command().is_some() || has_keys;
        let is_ending = self.is_hung_up || self.levels.check(inside).is_err();
        (is_idle && !is_wanted && !is_ending).then_some(inside)
    }

    #[cfg(feature = "blocking")]
    pub(super) fn is_local(&self) -> bool {
        self.shell().is_some_and(|it| it.first_seen().is_some())
    }

    /// The command that keys typed now are meant for.
    pub(super) fn input_target(&self) -> Option<CommandId> {
        match &self.phase {
            Phase::Busy(_) => None,
            phase => phase
                .task()
                .filter(|task| !task.is_quiet)
                .map(|task| task.id)
                .or_else(|| self.next_of_callers()),
        }
    }

    /// Whether what comes on each stream is the echo of our own lines. Pipes echo nothing, though a
    /// shell may trace the wrapper on its stderr.
    #[inline]
    pub(super) fn expects_echo(&self) -> [bool; 2] {
        let is_typed = match &self.phase {
            Phase::Syncing(_) | Phase::Sending(..) | Phase::Typed(_) | Phase::Running(_) => true,
            phase => phase.handshake().is_some_and(Handshake::is_loading),
        };
        let shell = self.newest_shell().filter(|_| is_typed);
        shell.map_or([false; 2], |shell| {
            [shell.wrapper.on_terminal(), shell.marks_stderr()]
        })
    }

    #[inline]
    pub(super) fn dialect(&self) -> Option<Dialect> {
        self.newest_shell().map(|shell| shell.wrapper.dialect())
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn after_grace(&self) -> Instant {
        super::after(self.now, self.options.interrupt_grace)
    }

    fn new_handshake(&mut self, printed: Tail) -> Box<Handshake> {
        Box::new(Handshake::new(
            self.now,
            self.next_number(),
            &self.options,
            printed,
        ))
    }

    fn enqueue(&mut self, command: Command) -> CommandId {
        let id = CommandId(self.next_number());
        self.queue.push(self.now, id, command);
        id
    }

    /// Queues the next way out of a shell that is to be left.
    fn enqueue_exit(&mut self) -> Option<CommandId> {
        let mut exit = Command::new(self.levels.next_exit()?);
        exit.inside = self.levels.inside();
        Some(self.enqueue(exit))
    }

    fn next_command(&self) -> Option<CommandId> {
        self.queue.next_for(self.levels.inside())
    }

    /// The next command that is not quiet. Keys and interrupts are for that one.
    fn next_of_callers(&self) -> Option<CommandId> {
        self.queue.next_of_callers(self.levels.inside())
    }

    /// Whether the last line of the phase's command is known not to have gone out.
    fn is_unsent(&self) -> bool {
        match &self.phase {
            Phase::Sending(..) => true,
            Phase::Typed(task) => task.hooks.role != Role::Follower && self.keyboard.is_typing(),
            _ => false,
        }
    }

    /// The innermost shell that is ready.
    #[inline]
    pub(super) fn shell(&self) -> Option<&Shell> {
        self.levels.innermost()
    }

    /// The innermost shell that has answered.
    #[inline]
    fn newest_shell(&self) -> Option<&Shell> {
        self.phase
            .handshake()
            .and_then(Handshake::shell)
            .or(self.shell())
    }

    pub(super) fn on_terminal(&self) -> Option<bool> {
        self.newest_shell().map(|shell| shell.wrapper.on_terminal())
    }

    fn is_on_screen(&self) -> bool {
        self.options.watched && self.on_terminal() == Some(true)
    }

    fn can_look(&self) -> bool {
        self.shell().is_some_and(Shell::is_in_sight)
    }

    fn shows_readers(&self) -> bool {
        self.shell().is_some_and(Shell::shows_readers)
    }

    /// When the shell in front puts queries to its terminal. One that is not known yet may at any time.
    #[inline]
    fn asks(&self) -> Asks {
        let dialect = self
            .phase
            .handshake()
            .map_or_else(|| self.dialect(), Handshake::dialect);
        dialect.map_or(Asks::Always, |dialect| dialect.quirks().asks)
    }
}

impl Phase {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Greeting(_) => "greeting",
            Self::Idle => "idle",
            Self::Busy(_) => "busy",
            Self::Syncing(_) => "syncing",
            Self::Sending(..) => "sending",
            Self::Typed(_) => "typed",
            Self::Running(_) => "running",
            Self::Entering(..) => "entering",
            Self::Recovering(..) => "recovering",
            Self::Closed { .. } => "closed",
            Self::Restarting => "restarting",
        }
    }

    #[inline]
    pub(super) fn task(&self) -> Option<&Task> {
        match self {
            Self::Sending(task, ..) | Self::Typed(task) | Self::Running(task) => Some(task),
            Self::Entering(task, _) | Self::Recovering(Some(task), _) => Some(task),
            _ => None,
        }
    }

    fn task_mut(&mut self) -> Option<&mut Task> {
        match self {
            Self::Sending(task, ..) | Self::Typed(task) | Self::Running(task) => Some(task),
            Self::Entering(task, _) | Self::Recovering(Some(task), _) => Some(task),
            _ => None,
        }
    }

    #[inline]
    fn handshake(&self) -> Option<&Handshake> {
        match self {
            Self::Greeting(it) | Self::Entering(_, it) | Self::Recovering(_, it) => Some(it),
            _ => None,
        }
    }

    fn handshake_mut(&mut self) -> Option<&mut Handshake> {
        match self {
            Self::Greeting(it) | Self::Entering(_, it) | Self::Recovering(_, it) => Some(it),
            _ => None,
        }
    }

    fn stopping(&self) -> Option<&Stopping> {
        match self {
            Self::Busy(stopping) => stopping.as_ref(),
            Self::Typed(task) | Self::Running(task) => task.stopping.as_ref(),
            _ => None,
        }
    }

    fn stopping_mut(&mut self) -> Option<&mut Stopping> {
        match self {
            Self::Busy(stopping) => stopping.as_mut(),
            Self::Typed(task) | Self::Running(task) => task.stopping.as_mut(),
            _ => None,
        }
    }

    /// Whether no shell has been ready yet.
    fn is_starting(&self) -> bool {
        matches!(self, Self::Greeting(_) | Self::Restarting)
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self, Self::Closed { .. } | Self::Restarting)
    }

    /// Whether something other than a command keeps the shell from taking the next.
    fn is_held_up(&self) -> bool {
        matches!(self, Self::Busy(_))
            || matches!(self, Self::Syncing(barrier) if barrier.is_overdue())
    }
}
