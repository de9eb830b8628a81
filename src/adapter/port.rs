//! A shell on this machine, as non-blocking descriptors that either pump can wait on.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};

use super::driver::{Driver, Interest, Plan};
use super::{Result, Transport};
use crate::session::{Action, Foreground, Link, Session};
use crate::{Options, Status};

/// How long a shell that was hung up on gets to save its history and end its jobs.
const HANG_UP_GRACE: Duration = Duration::from_secs(1);

/// The way to one started shell. No method blocks for long. Dropping it leaves nothing behind.
pub(crate) trait Port: Send {
    fn link(&self) -> Link;

    /// What to wait on. A descriptor's place in this list is its *slot*; the list never changes.
    fn descriptors(&self) -> Vec<Arc<OwnedFd>>;

    /// What to wait for on a slot, given that the driver `wants` output or has input left to write.
    fn interest(&self, slot: usize, wants: Interest) -> Interest;

    /// Reads from a slot into the session, once. It gives the status if the shell has ended and
    /// its last output has been passed on, and `WouldBlock` if there was nothing to read.
    fn read(
        &mut self,
        slot: usize,
        buffer: &mut [u8],
        session: &mut Session,
        now: Instant,
    ) -> io::Result<Option<Status>>;

    /// Types some of `bytes`, and says how many.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize>;

    /// Writes what the port has buffered of its own accord, and says whether some is left.
    fn flush(&mut self) -> bool {
        false
    }

    /// When [`on_timer`](Self::on_timer) is due.
    fn timer(&self) -> Option<Instant> {
        None
    }

    /// Gives the status if the shell has ended, as [`read`](Self::read) does.
    fn on_timer(&mut self, _session: &mut Session, _now: Instant) -> Option<Status> {
        None
    }

    /// Carries out a signal or an inspection.
    fn act(&mut self, action: &Action) -> Option<Foreground>;

    fn resize(&mut self, cols: u16, rows: u16) -> io::Result<()>;

    /// Asks the shell to end. [`read`](Self::read) tells when it has.
    fn hang_up(&mut self);

    /// Ends it now.
    fn kill(&mut self) -> Status;
}

/// A port, and what it takes to replace it.
pub(crate) struct Local {
    transport: Transport,
    options: Options,
    port: Option<Box<dyn Port>>,
    unwritten: Bytes,
    is_write_blocked: bool,
    generation: u64,
    kill_at: Option<Instant>,
}

impl Driver {
    pub(crate) fn open(transport: Transport, options: Options) -> Result<Self> {
        let options = transport.amend(options);
        let port = transport.open(&options)?;
        let mut driver = Self::new(options.clone(), port.link());
        driver.local = Some(Local {
            transport,
            options,
            port: Some(port),
            unwritten: Bytes::new(),
            is_write_blocked: false,
            generation: 1,
            kill_at: None,
        });
        Ok(driver)
    }

    fn port(&self) -> Option<&dyn Port> {
        self.local.as_ref()?.port.as_deref()
    }

    pub(crate) fn descriptors(&self) -> Vec<Arc<OwnedFd>> {
        self.port().map(Port::descriptors).unwrap_or_default()
    }

    pub(crate) fn interest(&self, slot: usize, plan: &Plan) -> Interest {
        self.port()
            .map(|port| port.interest(slot, plan.wants))
            .unwrap_or_default()
    }

    /// Reads once from a slot of the given plan, and says whether there may be more.
    pub(crate) fn on_readable(
        &mut self,
        now: Instant,
        plan: &Plan,
        slot: usize,
        buffer: &mut [u8],
    ) -> bool {
        let Some(local) = &mut self.local else {
            return false;
        };
        let Some(port) = local
            .port
            .as_mut()
            .filter(|_| local.generation == plan.generation)
        else {
            return false;
        };
        match port.read(slot, buffer, &mut self.session, now) {
            Ok(None) => {}
            Ok(Some(status)) => local.end(&mut self.session, now, status),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => local.kill(&mut self.session, now),
        }
        true
    }
}

impl Local {
    pub(super) fn amend(&self, mut plan: Plan) -> Plan {
        plan.wants.write = self.is_write_blocked;
        plan.generation = self.generation;
        let port = self.port.as_ref().and_then(|port| port.timer());
        plan.timer = [plan.timer, self.kill_at, port].into_iter().flatten().min();
        plan
    }

    /// Carries out the session's actions, and writes until the port is full.
    pub(super) fn serve(&mut self, session: &mut Session, now: Instant) {
        while let Some(action) = session.poll_action() {
            match (&action, &mut self.port) {
                (Action::Restart { cwd }, _) => self.restart(session, now, cwd.as_deref()),
                (_, Some(port)) => {
                    if let Some(seen) = port.act(&action) {
                        session.handle_foreground(now, seen);
                    }
                }
                (_, None) => {}
            }
        }
        let Some(port) = &mut self.port else {
            return;
        };
        loop {
            if self.unwritten.is_empty() {
                match session.poll_transmit() {
                    Some(bytes) => self.unwritten = bytes,
                    None => break,
                }
            }
            match port.write(&self.unwritten) {
                Ok(count) => self.unwritten.advance(count),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Nobody reads any more. The shell's exit, or a time-out, will say so.
                Err(_) => self.unwritten.clear(),
            }
        }
        self.is_write_blocked = port.flush() || !self.unwritten.is_empty();
    }

    fn restart(&mut self, session: &mut Session, now: Instant, cwd: Option<&std::path::Path>) {
        // The folder may have gone with the shell.
        let moved = cwd
            .filter(|cwd| cwd.is_dir())
            .map(|cwd| self.transport.moved_to(cwd));
        match moved
            .as_ref()
            .unwrap_or(&self.transport)
            .open(&self.options)
        {
            Ok(port) => {
                session.handle_restart(now, port.link());
                self.port = Some(port);
                self.generation += 1;
            }
            Err(_) => session.handle_eof(now),
        }
    }

    pub(super) fn resize(&mut self, cols: u16, rows: u16) -> io::Result<()> {
        let (cols, rows) = self.transport.set_size(cols, rows);
        self.port
            .as_mut()
            .map_or(Ok(()), |port| port.resize(cols, rows))
    }

    pub(super) fn hang_up(&mut self, now: Instant) {
        if let Some(port) = &mut self.port {
            port.hang_up();
            self.kill_at = Some(now + HANG_UP_GRACE);
        }
    }

    pub(super) fn on_timer(&mut self, session: &mut Session, now: Instant) {
        let port = self.port.as_mut();
        if let Some(status) = port.and_then(|port| port.on_timer(session, now)) {
            self.end(session, now, status);
        }
        if self.kill_at.is_some_and(|at| at <= now) {
            self.kill(session, now);
        }
    }

    pub(super) fn kill(&mut self, session: &mut Session, now: Instant) {
        if let Some(status) = self.port.as_mut().map(|port| port.kill()) {
            self.end(session, now, status);
        }
    }

    fn end(&mut self, session: &mut Session, now: Instant, status: Status) {
        self.port = None;
        self.unwritten.clear();
        self.is_write_blocked = false;
        self.kill_at = None;
        self.generation += 1;
        session.handle_exit(now, status);
    }
}
