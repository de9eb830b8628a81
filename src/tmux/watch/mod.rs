//! One pane, from finding it to leaving it. Shells and jobs, blocking and async, all run on this.
//!
//! Nothing here waits for tmux: the owner calls [`Watch::read`] and [`Watch::flush`] when the
//! descriptor is ready, and [`Watch::on_timer`] when that is due.

mod events;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{self, Pid};

use super::check::Check;
use super::client::Client;
use super::command::{self, Typist};
use super::control::Parser;
use super::keeper::Keeper;
use super::processes::Processes;
use super::report::{End, Reason};
use super::{ExistingPane, NewPane};
use crate::Result;
use crate::output::{Capture, Output};
use crate::sys::open_device;

/// For what has no event: the death of a pane's process, and the deletion of the socket.
const CHECK_EVERY: Duration = Duration::from_millis(100);
const START_WAIT: Duration = Duration::from_secs(30);
/// How long tmux gets to confirm that we have left.
const LEAVE_WAIT: Duration = Duration::from_secs(2);
/// The most that is kept of a pane's output, and of its screen.
pub(super) const CAPTURE_LIMIT: usize = 4 << 20;

#[derive(Clone, Copy)]
enum Phase {
    /// The first check is awaited.
    Finding,
    /// The pane is known. The keeper's first marker, or a second check, is awaited.
    Preparing,
    Running,
    /// The output that is still on its way is awaited.
    Leaving(End),
    Over(End),
}

/// Which reply is arriving.
#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Unrequested,
    Tagged,
    Screen,
}

pub(super) struct Watch {
    client: Client,
    parser: Parser,
    typist: Typist,
    phase: Phase,
    /// For starting, and for leaving on request.
    deadline: Option<Instant>,
    /// Only a pane that we created has one.
    keeper: Option<Keeper>,
    /// The first check.
    pane: Option<Check>,
    processes: Option<Processes>,
    /// The pane's own `remain-on-exit` as we found it.
    old_option: Option<String>,
    owes_option: bool,
    /// The session that our client is in.
    session: Option<u32>,
    next_check: Instant,
    is_checking: bool,
    /// How many confirmations of what was typed are still out.
    unconfirmed: usize,
    /// How many checks have been answered since the process should have ended.
    overdue: u32,
    /// The process was gone before the last check was sent, so tmux knows all that it ever will.
    was_collected: bool,
    /// The last thing that tmux said was that sessions have changed.
    sessions_changed: bool,
    reply: Reply,
    /// What may turn out to be an error message.
    message: String,
    wants_screen: bool,
    is_screen_next: bool,
    screen: Capture,
    /// Why the pane could not be reached.
    failure: Option<String>,
    has_gap: bool,
    /// The pane's output, for the owner to take after each call.
    pub(super) output: Vec<u8>,
}

impl Watch {
    /// `modes` are for `stty`.
    pub(super) fn create(pane: &NewPane, size: (u16, u16), modes: &str) -> Result<Self> {
        let keeper = Keeper::new();
        let mut client = Client::create(pane, &keeper, size, modes)?;
        if let Some(name) = &pane.name {
            client.send(&command::rename(name));
        }
        client.send(&command::find("%0"));
        Ok(Self::new(client, Some(keeper)))
    }

    pub(super) fn attach(pane: &ExistingPane, wants_screen: bool) -> Result<Self> {
        let mut client = Client::attach(pane)?;
        client.send(&command::find(&pane.target));
        let mut watch = Self::new(client, None);
        watch.wants_screen = wants_screen;
        Ok(watch)
    }

    fn new(client: Client, keeper: Option<Keeper>) -> Self {
        let now = Instant::now();
        Self {
            client,
            parser: Parser::new(),
            typist: Typist::new(),
            phase: Phase::Finding,
            deadline: Some(now + START_WAIT),
            keeper,
            pane: None,
            processes: None,
            old_option: None,
            owes_option: false,
            session: None,
            next_check: now + CHECK_EVERY,
            is_checking: true,
            unconfirmed: 0,
            overdue: 0,
            was_collected: false,
            sessions_changed: false,
            reply: Reply::Unrequested,
            message: String::new(),
            wants_screen: false,
            is_screen_next: false,
            screen: Capture::new(CAPTURE_LIMIT),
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

    pub(super) fn pane(&self) -> Option<&Check> {
        self.pane.as_ref()
    }

    pub(super) fn is_ours(&self) -> bool {
        self.keeper.is_some()
    }

    pub(super) fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Finding | Phase::Preparing)
    }

    /// The pane's first process, if it is one of this machine's.
    pub(super) fn leader(&self) -> Option<Pid> {
        self.processes.as_ref().map(|processes| processes.leader)
    }

    /// The process that the caller means: under a keeper, not the leader.
    pub(super) fn program(&self) -> Option<Pid> {
        self.keeper
            .as_ref()
            .map_or(self.leader(), |keeper| keeper.program)
    }

    /// How it ended, once everything has been cleaned up.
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
        self.keeper.as_ref().is_some_and(|keeper| keeper.is_done)
    }

    pub(super) fn screen(&self) -> Output {
        self.screen.clone().finish()
    }

    /// Reads once, or gives `WouldBlock`. While this is not called, tmux holds the pane back.
    pub(super) fn read(&mut self, buffer: &mut [u8], now: Instant) -> io::Result<()> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        let count = match self.client.read(buffer) {
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => return Err(error),
            // A reset comes only after all that was sent.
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

    /// Writes what is waiting, and says whether some is left.
    pub(super) fn flush(&mut self) -> bool {
        self.client.flush();
        self.client.has_unsent()
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.client.has_unsent()
    }

    /// Types some of `bytes`, and says how many. At most one piece waits here.
    pub(super) fn type_some(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_clear = !self.flush();
        match (self.phase, &self.pane) {
            (Phase::Leaving(_) | Phase::Over(_), _) => Err(io::ErrorKind::BrokenPipe.into()),
            (Phase::Running, Some(pane)) if is_clear => {
                let (lines, count) = self.typist.type_some(pane.pane, bytes);
                self.client.send(&lines);
                Ok(count)
            }
            _ => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    /// Asks tmux to confirm what has been typed.
    pub(super) fn catch_up(&mut self) {
        self.unconfirmed += 1;
        self.client.send(&command::say(command::TYPED));
    }

    pub(super) fn is_caught_up(&self) -> bool {
        self.unconfirmed == 0
    }

    /// Only for a moment: while it is open, tmux cannot see the pane's programs close it.
    pub(super) fn open_terminal(&self) -> Option<OwnedFd> {
        let pane = self.pane.as_ref().filter(|_| self.processes.is_some())?;
        open_device(&pane.device)
    }

    /// For a pane that we created, whose id is always the first.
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
            _ => self.deadline.into_iter().chain([self.next_check]).min(),
        }
    }

    /// An early call is harmless.
    pub(super) fn on_timer(&mut self, now: Instant) {
        if self.timer().is_none_or(|at| now < at) {
            return;
        }
        if self.deadline.is_some_and(|at| at <= now) {
            return self.fail(format!("tmux did not answer in {START_WAIT:?}"));
        }
        self.next_check = now + CHECK_EVERY;
        if !self.is_program_done() && self.client.is_socket_gone() {
            return self.leave(Reason::SocketTerminated.into());
        }
        self.check();
    }

    /// Asks how the pane stands, unless that question is still out.
    fn check(&mut self) {
        let Some(pane) = self.pane.as_ref().filter(|_| !self.is_checking) else {
            return;
        };
        if let Some(processes) = self.processes.as_ref().filter(|_| self.is_program_done()) {
            let _ = processes.signal(processes.leader, process::Signal::URG);
        }
        self.was_collected = self.overdue > 0
            && match &self.processes {
                Some(processes) => processes.is_collected(),
                // There is no telling, so tmux gets about a second.
                None => self.overdue > 16,
            };
        self.is_checking = true;
        self.client
            .send(&command::check(&format!("%{}", pane.pane)));
    }

    /// Asks the program in a pane of ours to end; leaves any other pane.
    pub(super) fn hang_up(&mut self, now: Instant) {
        match (self.phase, &self.processes, self.program()) {
            (Phase::Running, Some(processes), Some(program)) if self.is_ours() => {
                processes.hang_up(program);
            }
            _ => self.close(now),
        }
    }

    /// Leaves as soon as the output so far has come.
    pub(super) fn close(&mut self, now: Instant) {
        let limit = now + LEAVE_WAIT;
        self.deadline = Some(self.deadline.map_or(limit, |at| at.min(limit)));
        match self.phase {
            Phase::Finding => self.abort(),
            // Its status is a moment away.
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
        // A reply queues behind the output that tmux has read by then.
        self.client.send(&command::say(command::DONE));
    }

    fn restoring_words(&self) -> Option<Vec<String>> {
        let pane = self.pane.as_ref().filter(|_| self.owes_option)?;
        Some(command::remain(pane.pane, self.old_option.as_deref()))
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

    /// An end that is already known counts before `otherwise`.
    fn finish(&mut self, otherwise: End) {
        self.phase = Phase::Over(match self.phase {
            Phase::Over(_) => return,
            Phase::Leaving(end) => end,
            _ => otherwise,
        });
        if let Some(words) = self.restoring_words() {
            self.client.run_alone(&words);
        }
        if let Some(keeper) = &mut self.keeper {
            keeper.finish(&mut self.output);
            if let Some(processes) = &self.processes {
                processes.kill(keeper.program);
            }
        }
        self.client
            .close(self.pane.as_ref().map(|pane| pane.server));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.abort();
    }
}
