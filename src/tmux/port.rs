//! A shell in a pane, for the blocking and the async pump.

use std::io;
use std::time::Instant;

use super::pace::Pace;
use super::watch::Watch;
use super::{ExistingPane, NewPane};
use crate::adapter::port::Port;
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{Descriptor, Interest, Jobs, Size, Terminal};
use crate::{Result, Status, Stream};

/// tmux takes no larger width or height.
const MAX_SIZE: u16 = 10_000;

pub(crate) struct PanePort {
    watch: Watch,
    pace: Pace,
    keeps_output: bool,
    /// The session has been told which process the shell is.
    is_linked: bool,
    jobs: Jobs,
    /// A discard of input and the signals behind it, while keys may still be within tmux.
    held: Vec<Action>,
}

impl PanePort {
    pub(crate) fn create(pane: &NewPane, size: Size, watched: bool) -> Result<Self> {
        // As on a pseudo-terminal of our own, and for the same reasons.
        let modes = if watched {
            "opost"
        } else {
            "-opost noflsh -ixon"
        };
        Ok(Self {
            watch: Watch::create(pane, (fit(size.cols), fit(size.rows)), modes)?,
            keeps_output: !watched,
            pace: Pace::default(),
            is_linked: false,
            jobs: Jobs::default(),
            held: Vec::new(),
        })
    }

    pub(crate) fn attach(pane: &ExistingPane) -> Result<Self> {
        Ok(Self {
            watch: Watch::attach(pane, false)?,
            keeps_output: false,
            pace: Pace::default(),
            is_linked: false,
            jobs: Jobs::default(),
            held: Vec::new(),
        })
    }

    fn carry_out(&mut self, action: &Action) -> Option<Foreground> {
        let terminal = Terminal {
            master: None,
            device: &self.watch.pane()?.device,
            leader: self.watch.leader()?,
            jobs: &mut self.jobs,
        };
        terminal.act(action)
    }

    fn pass_on(&mut self, session: &mut Session, now: Instant) -> Option<Status> {
        if self.watch.is_caught_up() {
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
            // Input that waits for the pane to start waits for something to read.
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
        self.pace.type_some(&mut self.watch, bytes)
    }

    fn flush(&mut self) -> bool {
        self.watch.flush()
    }

    fn timer(&self) -> Option<Instant> {
        // An end that came about in another call is handed over at once.
        let end = self.watch.end().map(|_| Instant::now());
        [end, self.watch.timer(), self.pace.retry_at]
            .into_iter()
            .flatten()
            .min()
    }

    fn poll(&mut self, session: &mut Session, now: Instant, _: bool) -> Option<Status> {
        self.pace.retry_at.take_if(|at| *at <= now);
        self.watch.on_timer(now);
        self.pass_on(session, now)
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        match action {
            Action::DiscardInput { .. } => self.watch.catch_up(),
            Action::SignalJob { .. } | Action::InterruptShell { .. } if !self.held.is_empty() => {}
            _ => return self.carry_out(action),
        }
        self.held.push(action.clone());
        None
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        // Another's pane has the size that its viewers give it.
        if self.watch.is_ours() {
            self.watch.resize(fit(size.cols), fit(size.rows));
        }
        Ok(())
    }

    fn hang_up(&mut self) {
        self.watch.hang_up(Instant::now());
    }

    fn kill(&mut self) -> Status {
        self.watch.abort();
        self.watch.end().map_or(Status::Unknown, |end| end.status)
    }
}
