//! The state machine of a session. It owns the parts that track the queue, the shells, the prompt and
//! the terminal, and routes between them. This file has its state and the questions that can be asked
//! of it.
//!
//! `transitions.rs` is the only file that changes the phase, and it explains the theory. `output.rs`
//! takes what the shell prints, and `timers.rs` takes the passing of time. `typing.rs`, `keys.rs` and
//! `signals.rs` write to the shell, and `reporting.rs` tells the caller.

mod batches;
mod keys;
mod output;
mod phase;
mod reporting;
#[cfg(feature = "blocking")]
mod requests;
mod signals;
mod timers;
mod transitions;
mod typing;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use bytes::Bytes;

pub(super) use self::phase::Phase;
use self::timers::Timer;
use super::batch::Batches;
use super::echo::EchoSplitter;
use super::event_queue::EventQueue;
use super::handshake::Handshake;
use super::held_keys::HeldKeys;
use super::monitor::TerminalMonitor;
use super::prompt_tracker::PromptTracker;
use super::queue::Queue;
use super::shell::Shell;
use super::shell_stack::ShellStack;
use super::terminal_queries::TerminalQueries;
use super::write_queue::WriteQueue;
use super::{Action, Command, CommandId, Link, Options};
use crate::marker::Format;
use crate::output::tail::Tail;
use crate::wrap::Dialect;
use crate::wrap::hooks::Role;
use crate::wrap::quirks::SendsQueries;

pub(super) struct Machine {
    pub(super) options: Options,
    pub(super) link: Link,
    pub(super) format: Format,
    /// The time of the call in progress.
    pub(super) now: Instant,
    phase: Phase,
    shells: ShellStack,
    queue: Queue,
    batches: Batches,
    prompt: PromptTracker,
    monitor: TerminalMonitor,
    queries: TerminalQueries,
    echo: EchoSplitter,
    pub(super) held_keys: HeldKeys,
    pub(super) writes: WriteQueue,
    pub(super) events: EventQueue,
    pub(super) actions: VecDeque<Action>,
    pub(super) filter_changes: Vec<FilterChange>,
    /// Messages that processes of the helper have sent unasked.
    #[cfg(feature = "blocking")]
    pub(super) notices: VecDeque<(CommandId, Bytes)>,
    /// Takes the helper's markers out of the running command's stderr.
    #[cfg(feature = "blocking")]
    stderr_parser: Option<Box<crate::parser::Parser>>,
    /// Commands, probes, set-ups and barriers take their numbers from one series, so no marker is
    /// ambiguous.
    last_number: u64,
    /// The outermost shell's last known folder.
    cwd: Option<PathBuf>,
    /// The true name of the last reported folder, if a secret was replaced in it.
    pub(super) hidden_cwd: Option<PathBuf>,
    /// When the caller stopped reading the shell's output, if it has.
    pub(super) backlog_since: Option<Instant>,
    pub(super) is_hung_up: bool,
    /// Since the hang-up, the shell's line editor has begun to reset its terminal.
    has_begun_reset: bool,
    #[cfg(feature = "blocking")]
    pub(super) closing: Option<super::closing::Closing>,
    /// The text of some command has suggested that it leaves a process running.
    #[cfg(feature = "blocking")]
    pub(super) may_have_processes: bool,
    /// The last line whose start was reported by shell integration was a person's, and not ours.
    is_line_from_person: bool,
}

/// A change that the filters must make before the next output. It is queued, because they cannot be
/// changed while they are feeding the machine.
pub(super) enum FilterChange {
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
            events: EventQueue::new(options.watched, &format),
            echo: EchoSplitter::default(),
            held_keys: HeldKeys::default(),
            writes: WriteQueue::default(),
            options,
            link,
            format,
            now,
            phase: Phase::Restarting,
            shells: ShellStack::default(),
            queue: Queue::default(),
            batches: Batches::default(),
            prompt: PromptTracker::default(),
            monitor: TerminalMonitor::default(),
            queries: TerminalQueries::default(),
            actions: VecDeque::new(),
            filter_changes: Vec::new(),
            #[cfg(feature = "blocking")]
            notices: VecDeque::new(),
            #[cfg(feature = "blocking")]
            stderr_parser: None,
            last_number: 0,
            cwd: None,
            hidden_cwd: None,
            backlog_since: None,
            is_hung_up: false,
            has_begun_reset: false,
            #[cfg(feature = "blocking")]
            closing: None,
            #[cfg(feature = "blocking")]
            may_have_processes: false,
            is_line_from_person: false,
        };
        machine.greet();
        machine
    }

    #[inline]
    pub(super) fn phase(&self) -> &Phase {
        &self.phase
    }

    /// What must hold between any two calls to the session.
    #[inline]
    fn assert_invariants(&self) {
        let (phase, depth) = (&self.phase, self.shells.len());
        debug_assert!(
            !matches!(phase, Phase::Changing),
            "a transition is half done"
        );
        // There is a shell exactly from its first handshake until the end of the link.
        debug_assert_eq!(depth == 0, phase.is_starting() || phase.is_closed());
        // A command is in one place only.
        debug_assert!(phase.command().is_none_or(|it| !self.queue.contains(it.id)));
        // Only a begin marker leads to `Running`.
        debug_assert!(!matches!(phase, Phase::Running(it) if it.started().is_none()));
        debug_assert!(!matches!(phase, Phase::Typed(it) if it.started().is_some()));
        // Nothing is left waiting for a shell that has gone.
        debug_assert!(!matches!(phase, Phase::Closed { .. }) || self.next_command().is_none());
    }

    pub(super) fn leave(&mut self, outer: CommandId) {
        match self.shells.depth_of(outer) {
            Some(depth) => self.shells.leave(depth),
            None => self.interrupt(outer),
        }
    }

    #[cfg(feature = "blocking")]
    pub(super) fn is_entered(&self, outer: CommandId) -> bool {
        self.shells.depth_of(outer).is_some()
    }

    /// Whether the wait for input that was last reported goes on.
    #[cfg(feature = "blocking")]
    pub(super) fn is_awaiting_input(&self) -> bool {
        self.phase
            .handshake()
            .map_or(self.monitor.is_reported(), Handshake::is_asked)
    }

    /// If the innermost shell is idle and nothing waits for it, returns the command that it runs
    /// within.
    #[cfg(feature = "blocking")]
    pub(super) fn free_shell(&self) -> Option<Option<CommandId>> {
        let (inside, is_idle) = (self.shells.inside(), matches!(self.phase, Phase::Idle));
        let has_keys = self.prompt.is_being_typed() || self.held_keys.first().is_some();
        let is_wanted = self.next_command().is_some() || has_keys;
        let is_ending = self.is_hung_up || self.shells.check(inside).is_err();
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
                .command()
                .filter(|command| !command.is_quiet)
                .map(|command| command.id)
                .or_else(|| self.next_user_command()),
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

    /// Queues the next command that should end the innermost shell, if that shell is being left.
    fn enqueue_exit(&mut self) -> Option<CommandId> {
        let mut exit = Command::new(self.shells.next_exit()?);
        exit.inside = self.shells.inside();
        Some(self.enqueue(exit))
    }

    fn next_command(&self) -> Option<CommandId> {
        self.queue.next_for(self.shells.inside())
    }

    /// The next command that is not quiet. Keys and interrupts are for that one.
    fn next_user_command(&self) -> Option<CommandId> {
        self.queue.next_user_command(self.shells.inside())
    }

    /// Whether the last line of the phase's command is known not to have gone out.
    fn is_unsent(&self) -> bool {
        match &self.phase {
            Phase::Sending(..) => true,
            Phase::Typed(command) => {
                command.hooks.role != Role::Follower && self.writes.is_typing()
            }
            _ => false,
        }
    }

    /// The innermost shell that is ready.
    #[inline]
    pub(super) fn shell(&self) -> Option<&Shell> {
        self.shells.innermost()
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

    fn can_inspect(&self) -> bool {
        self.shell().is_some_and(Shell::can_be_inspected)
    }

    fn shows_readers(&self) -> bool {
        self.shell().is_some_and(Shell::shows_readers)
    }

    /// Says when the foreground shell sends queries to its terminal. A shell that is not known yet may
    /// do so at any time.
    #[inline]
    fn sends_queries(&self) -> SendsQueries {
        let dialect = self
            .phase
            .handshake()
            .map_or_else(|| self.dialect(), Handshake::dialect);
        dialect.map_or(SendsQueries::Always, |dialect| {
            dialect.quirks().sends_queries
        })
    }
}
