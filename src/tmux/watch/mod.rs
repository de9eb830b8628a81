//! Follows one tmux pane from finding it to leaving it: collects its output, types into it, and
//! notices when and how it ends. Both a shell in a pane and a `tmux::Job` are built on this.
//!
//! Nothing here waits for tmux. The owner calls [`PaneWatcher::read`] and [`PaneWatcher::flush`]
//! when the descriptor is ready, and [`PaneWatcher::on_timer`] when the timer is due.

mod events;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, Pid};

use super::client::Client;
use super::command::{self, Paster};
use super::control::Parser;
use super::pane_state::PaneState;
use super::processes::Processes;
use super::report::{End, Reason};
use super::supervisor::Supervisor;
use super::{ExistingPane, NewPane};
use crate::Result;
use crate::output::{Capture, Output};
use crate::sys::open_device;

/// How often to poll for what tmux does not announce: the end of the pane's process, and the
/// deletion of the socket.
const QUERY_INTERVAL: Duration = Duration::from_millis(100);
const START_WAIT: Duration = Duration::from_secs(30);
/// How long tmux gets to confirm that we have left.
const LEAVE_WAIT: Duration = Duration::from_secs(2);
/// The most that is kept of a pane's history and screen.
const SCREEN_LIMIT: usize = crate::Outcome::MAX_OUTPUT;

#[derive(Clone, Copy)]
enum Phase {
    /// tmux has not yet answered the first query about the pane.
    Finding,
    /// The pane is known. We wait for the supervisor's first marker or, in an existing pane, for
    /// the answer to a second query.
    Preparing,
    Running,
    /// We know how it ends, and wait for the output that is still on its way.
    Leaving(End),
    Over(End),
}

/// The kind of reply that tmux is sending.
#[derive(Clone, Copy, PartialEq)]
enum Reply {
    /// A reply to a hook or to the client's command line, or none.
    Unrequested,
    /// A reply to one of our commands, which its first word identifies.
    Tagged,
    /// The text of the pane.
    Screen,
}

pub(super) struct PaneWatcher {
    client: Client,
    parser: Parser,
    paster: Paster,
    phase: Phase,
    /// When to give up on starting, or on leaving after a `close`.
    deadline: Option<Instant>,
    /// The script that runs the program, if we created the pane.
    supervisor: Option<Supervisor>,
    /// The pane's state when we found it.
    pane: Option<PaneState>,
    processes: Option<Processes>,
    /// The pane's own `remain-on-exit` as we found it.
    old_option: Option<String>,
    /// We have changed `remain-on-exit`, and must still restore it.
    must_restore_option: bool,
    /// The session that our client is in.
    session: Option<u32>,
    next_query: Instant,
    is_querying: bool,
    /// How many of our requests to confirm the typed input tmux has not yet answered.
    unconfirmed: usize,
    /// How many queries have been answered without a status since the process should have ended.
    overdue: u32,
    /// The process had been reaped before the last query was sent, so that answer is final.
    was_reaped: bool,
    /// Since the last query, tmux has announced that its sessions have changed.
    sessions_changed: bool,
    reply: Reply,
    /// The lines of the current reply, which are the error message if it fails.
    message: String,
    wants_screen: bool,
    is_screen_next: bool,
    screen: Capture,
    /// Why the pane could not be reached.
    failure: Option<String>,
    /// A line from tmux was too long and was dropped, so some output may be missing.
    has_gap: bool,
    /// The pane's output, for the owner to take after each call.
    pub(super) output: Vec<u8>,
}

impl PaneWatcher {
    /// Starts a private server with a new pane. `modes` are arguments for `stty` in that pane.
    pub(super) fn create(pane: &NewPane, size: (u16, u16), modes: &str) -> Result<Self> {
        let supervisor = Supervisor::new();
        let mut client = Client::create(pane, &supervisor, size, modes)?;
        if let Some(name) = &pane.name {
            client.send(&command::rename(name));
        }
        client.send(&command::find("%0"));
        Ok(Self::new(client, Some(supervisor)))
    }

    pub(super) fn attach(pane: &ExistingPane, wants_screen: bool) -> Result<Self> {
        let mut client = Client::attach(pane)?;
        client.send(&command::find(&pane.target));
        let mut watch = Self::new(client, None);
        watch.wants_screen = wants_screen;
        Ok(watch)
    }

    fn new(client: Client, supervisor: Option<Supervisor>) -> Self {
        let now = Instant::now();
        Self {
            client,
            parser: Parser::new(),
            paster: Paster::new(),
            phase: Phase::Finding,
            deadline: Some(now + START_WAIT),
            supervisor,
            pane: None,
            processes: None,
            old_option: None,
            must_restore_option: false,
            session: None,
            next_query: now + QUERY_INTERVAL,
            is_querying: true,
            unconfirmed: 0,
            overdue: 0,
            was_reaped: false,
            sessions_changed: false,
            reply: Reply::Unrequested,
            message: String::new(),
            wants_screen: false,
            is_screen_next: false,
            screen: Capture::new(SCREEN_LIMIT),
            failure: None,
            has_gap: false,
            output: Vec::new(),
        }
    }

    pub(super) fn descriptor(&self) -> Arc<OwnedFd> {
        Arc::clone(&self.client.fd)
    }

    pub(super) fn socket(&self) -> &Path {
        &self.client.socket
    }

    pub(super) fn pane(&self) -> Option<&PaneState> {
        self.pane.as_ref()
    }

    pub(super) fn is_ours(&self) -> bool {
        self.supervisor.is_some()
    }

    pub(super) fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Finding | Phase::Preparing)
    }

    /// The pane's first process, if it is one of this machine's.
    pub(super) fn leader(&self) -> Option<Pid> {
        self.processes.as_ref().map(|processes| processes.leader)
    }

    /// The caller's program. In a pane that we created it is a child of the leader, our supervisor.
    pub(super) fn program(&self) -> Option<Pid> {
        self.supervisor
            .as_ref()
            .map_or(self.leader(), |supervisor| supervisor.program)
    }

    /// How the pane ended, once everything has been cleaned up.
    pub(super) fn end(&self) -> Option<End> {
        match self.phase {
            Phase::Over(end) => Some(end),
            _ => None,
        }
    }

    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.is_program_done() && !self.has_gap
    }

    fn is_program_done(&self) -> bool {
        self.supervisor
            .as_ref()
            .is_some_and(|supervisor| supervisor.is_done)
    }

    pub(super) fn screen(&self) -> Output {
        self.screen.clone().finish()
    }

    /// Reads once from tmux, or returns `WouldBlock`. While nobody reads, tmux pauses the pane.
    pub(super) fn read(&mut self, buffer: &mut [u8], now: Instant) -> io::Result<()> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        let count = match self.client.read(buffer) {
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => return Err(error),
            // A connection reset comes after all data, so it counts as the end of the stream.
            result => result.unwrap_or(0),
        };
        let mut parser = std::mem::take(&mut self.parser);
        parser.feed(&buffer[..count], |event| self.on_event(event, now));
        self.parser = parser;
        if count == 0 {
            self.on_disconnect();
        }
        Ok(())
    }

    /// Writes the commands that are waiting, and returns whether some are left.
    pub(super) fn flush(&mut self) -> bool {
        self.client.flush();
        self.client.has_unsent()
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.client.has_unsent()
    }

    /// Types the start of `bytes`, and returns how many it took. It takes none while earlier
    /// commands are unsent.
    pub(super) fn type_some(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_clear = !self.flush();
        match (self.phase, &self.pane) {
            (Phase::Leaving(_) | Phase::Over(_), _) => Err(io::ErrorKind::BrokenPipe.into()),
            (Phase::Running, Some(pane)) if is_clear => {
                let (lines, count) = self.paster.type_some(pane.pane, bytes);
                self.client.send(&lines);
                Ok(count)
            }
            _ => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    /// Asks tmux to confirm what has been typed.
    pub(super) fn request_confirmation(&mut self) {
        self.unconfirmed += 1;
        self.client.send(&command::print_tag(command::TYPED));
    }

    pub(super) fn is_input_confirmed(&self) -> bool {
        self.unconfirmed == 0
    }

    /// Opens the pane's terminal. Close it again soon: while it is open, tmux cannot see the pane's
    /// programs close it.
    pub(super) fn open_terminal(&self) -> Option<OwnedFd> {
        let pane = self.pane.as_ref().filter(|_| self.processes.is_some())?;
        open_device(&pane.device)
    }

    /// Resizes a pane that we created, which always has the id 0.
    pub(super) fn resize(&mut self, cols: u16, rows: u16) {
        self.client.send(&command::resize(0, cols, rows));
    }

    pub(super) fn signal(&self, signal: process::Signal) -> Result<(), Errno> {
        match (self.phase, &self.processes, self.program()) {
            (Phase::Running, Some(processes), Some(program)) => processes.signal(program, signal),
            _ => Err(Errno::SRCH),
        }
    }

    pub(super) fn timer(&self) -> Option<Instant> {
        match self.phase {
            Phase::Over(_) => None,
            Phase::Leaving(_) => self.deadline,
            _ => self.deadline.into_iter().chain([self.next_query]).min(),
        }
    }

    /// Does what is due at `now`. Calling it early is harmless.
    pub(super) fn on_timer(&mut self, now: Instant) {
        if self.timer().is_none_or(|at| now < at) {
            return;
        }
        if self.deadline.is_some_and(|at| at <= now) {
            return self.fail(format!("tmux did not answer in {START_WAIT:?}"));
        }
        self.next_query = now + QUERY_INTERVAL;
        if !self.is_program_done() && self.client.is_socket_gone() {
            return self.leave(Reason::SocketTerminated.into());
        }
        self.query_state();
    }

    /// Asks tmux for the pane's state, unless an earlier query is still unanswered.
    fn query_state(&mut self) {
        let Some(pane) = self.pane.as_ref().filter(|_| !self.is_querying) else {
            return;
        };
        if let Some(processes) = self.processes.as_ref().filter(|_| self.is_program_done()) {
            let _ = processes.signal(processes.leader, process::Signal::URG);
        }
        self.was_reaped = self.overdue > 0
            && match &self.processes {
                Some(processes) => processes.is_reaped(),
                // We cannot see the process, so we allow tmux about a second to reap it.
                None => self.overdue > 16,
            };
        self.is_querying = true;
        self.client
            .send(&command::query_state(&format!("%{}", pane.pane)));
    }

    /// Sends SIGHUP to the program if we created the pane. Any other pane is just left.
    pub(super) fn hang_up(&mut self, now: Instant) {
        match (self.phase, &self.processes, self.program()) {
            (Phase::Running, Some(processes), Some(program)) if self.is_ours() => {
                processes.hang_up(program);
            }
            _ => self.close(now),
        }
    }

    /// Leaves the pane as soon as its output so far has arrived.
    pub(super) fn close(&mut self, now: Instant) {
        let limit = now + LEAVE_WAIT;
        self.deadline = Some(self.deadline.map_or(limit, |at| at.min(limit)));
        match self.phase {
            Phase::Finding => self.abort(),
            // The program has ended, so we stay for its status, which is about to come.
            _ if self.is_program_done() => {}
            _ => self.leave(Reason::Detached.into()),
        }
    }

    fn leave(&mut self, end: End) {
        if matches!(self.phase, Phase::Leaving(_) | Phase::Over(_)) {
            return;
        }
        self.phase = Phase::Leaving(end);
        if let Some(pane) = self.pane.as_ref().filter(|_| self.wants_screen) {
            self.client.send(&command::capture(pane.pane));
        }
        if let Some(words) = self.restoring_words() {
            self.client.send(&command::line(&words));
        }
        // tmux sends this reply after all output that it has read by then.
        self.client.send(&command::print_tag(command::DONE));
    }

    fn restoring_words(&self) -> Option<Vec<String>> {
        let pane = self.pane.as_ref().filter(|_| self.must_restore_option)?;
        Some(command::set_remain_on_exit(
            pane.pane,
            self.old_option.as_deref(),
        ))
    }

    fn fail(&mut self, cause: String) {
        if self.is_starting() {
            self.failure = Some(cause);
        }
        self.abort();
    }

    /// Cleans up now, without waiting for more output.
    pub(super) fn abort(&mut self) {
        self.finish(Reason::Detached.into());
    }

    /// Cleans up, and records how the pane ended: as `otherwise`, unless that is already known.
    fn finish(&mut self, otherwise: End) {
        self.phase = Phase::Over(match self.phase {
            Phase::Over(_) => return,
            Phase::Leaving(end) => end,
            _ => otherwise,
        });
        if let Some(words) = self.restoring_words() {
            self.client.run_in_new_client(&words);
        }
        if let Some(supervisor) = &mut self.supervisor {
            supervisor.finish(&mut self.output);
            if let Some(processes) = &self.processes {
                processes.kill(supervisor.program);
            }
        }
        self.client
            .close(self.pane.as_ref().map(|pane| pane.server));
    }
}

impl Drop for PaneWatcher {
    fn drop(&mut self) {
        self.abort();
    }
}
