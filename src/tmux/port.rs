//! Implements `Port` for a tmux pane, so that a `Shell` can run its commands in that pane.

use std::io;
use std::time::Instant;

use super::throttle::Throttle;
use super::watch::PaneWatcher;
use super::{ExistingPane, NewPane};
use crate::adapter::port::{Leftovers, Port};
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{self, CommandProcesses, Descriptor, Interest, Size, Terminal};
use crate::{Result, Status, Stream};

/// tmux takes no larger width or height.
const MAX_SIZE: u16 = 10_000;

pub(crate) struct PanePort {
    watch: PaneWatcher,
    throttle: Throttle,
    keeps_output: bool,
    /// The session has been told which process the shell is.
    is_linked: bool,
    command: CommandProcesses,
    /// A request to discard input, and the signals that follow it. They wait until tmux has passed
    /// on the keys that were typed before.
    held: Vec<Action>,
}

impl PanePort {
    pub(crate) fn create(pane: &NewPane, size: Size, watched: bool) -> Result<Self> {
        // These are the modes of our own pseudo-terminals: unless a person watches, output is not
        // translated, an interrupt flushes none, and Ctrl-S does not pause it.
        let modes = if watched {
            "opost"
        } else {
            "-opost noflsh -ixon"
        };
        Ok(Self {
            watch: PaneWatcher::create(pane, (fit(size.cols), fit(size.rows)), modes)?,
            keeps_output: !watched,
            throttle: Throttle::default(),
            is_linked: false,
            command: CommandProcesses::default(),
            held: Vec::new(),
        })
    }

    pub(crate) fn attach(pane: &ExistingPane) -> Result<Self> {
        Ok(Self {
            watch: PaneWatcher::attach(pane, false)?,
            keeps_output: false,
            throttle: Throttle::default(),
            is_linked: false,
            command: CommandProcesses::default(),
            held: Vec::new(),
        })
    }

    fn carry_out(&mut self, action: &Action) -> Option<Foreground> {
        let terminal = Terminal {
            master: None,
            device: &self.watch.pane()?.device,
            leader: self.watch.leader()?,
            command: &mut self.command,
        };
        terminal.act(action)
    }

    fn pass_on(&mut self, session: &mut Session, now: Instant) -> Option<Status> {
        if self.watch.is_input_confirmed() {
            for action in std::mem::take(&mut self.held) {
                self.carry_out(&action);
            }
        }
        if !self.is_linked && self.watch.program().is_some() {
            self.is_linked = true;
            session.handle_link(self.link());
        }
        let mut output = std::mem::take(&mut self.watch.output);
        // A failed handshake quotes the last output, as it would an error from `ssh`.
        output.extend(self.watch.failure().unwrap_or_default().as_bytes());
        if !output.is_empty() {
            session.handle_output(now, Stream::Stdout, output.into());
        }
        self.watch.end().map(|end| end.status)
    }
}

fn fit(length: u16) -> u16 {
    length.min(MAX_SIZE)
}

impl Port for PanePort {
    fn link(&self) -> Link {
        let mut link = Link::new()
            .terminal(true)
            .answers_queries(true)
            .shared(true);
        link.process = self
            .watch
            .program()
            .map(|pid| pid.as_raw_pid().cast_unsigned());
        link.keeps_output = self.keeps_output;
        link.loses_tail = true;
        link
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![self.watch.descriptor()]
    }

    fn interest(&self, _slot: usize, wants: Interest) -> Interest {
        Interest {
            read: wants.read,
            // Input that is waiting for the pane to start is retried after a read, and not when the
            // descriptor is writable.
            write: self.watch.has_unsent(),
        }
    }

    fn read(
        &mut self,
        _slot: usize,
        buffer: &mut [u8],
        session: &mut Session,
        now: Instant,
    ) -> io::Result<Option<Status>> {
        self.watch.read(buffer, now)?;
        Ok(self.pass_on(session, now))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.held.is_empty() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.throttle.type_some(&mut self.watch, bytes)
    }

    fn flush(&mut self) -> bool {
        self.watch.flush()
    }

    fn timer(&self) -> Option<Instant> {
        // If the pane ended during another call, the timer is due now so that the end is reported.
        let end = self.watch.end().map(|_| Instant::now());
        [end, self.watch.timer(), self.throttle.retry_at]
            .into_iter()
            .flatten()
            .min()
    }

    fn poll(&mut self, session: &mut Session, now: Instant, _: bool) -> Option<Status> {
        self.throttle.retry_at.take_if(|at| *at <= now);
        self.watch.on_timer(now);
        self.pass_on(session, now)
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        match action {
            Action::DiscardInput { .. } => self.watch.request_confirmation(),
            Action::SignalJob { .. } | Action::InterruptShell { .. } if !self.held.is_empty() => {}
            _ => return self.carry_out(action),
        }
        self.held.push(action.clone());
        None
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        // An existing pane keeps the size that its viewers give it.
        if self.watch.is_ours() {
            self.watch.resize(fit(size.cols), fit(size.rows));
        }
        Ok(())
    }

    fn leftovers(&mut self, shell: Option<u32>) -> Leftovers {
        match self.watch.leader().filter(|_| self.watch.is_ours()) {
            Some(leader) => Leftovers::End(shell.and_then(|it| sys::has_other_members(leader, it))),
            None => Leftovers::Stay,
        }
    }

    fn hang_up(&mut self, _: bool) {
        self.watch.hang_up(Instant::now());
    }

    fn kill(&mut self) -> Status {
        self.watch.abort();
        self.watch.end().map_or(Status::Unknown, |end| end.status)
    }
}
