//! Moves bytes between a session and its port, and carries out the session's requests to signal, inspect
//! or restart the shell.

use std::io;
use std::path::Path;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};

use super::port::{Leftovers, Port, Reopen};
use crate::Status;
use crate::session::{Action, Session};
use crate::sys::{Descriptor, Interest, Size};

/// How long a shell that was hung up on gets to save its history and end its jobs.
const HANG_UP_GRACE: Duration = Duration::from_secs(1);
/// The most that is written at once, so that a long write holds up neither reading nor other callers.
const WRITE_BURST: usize = 128 * 1024;

/// What an event loop should wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PollSet {
    pub(crate) wants: Interest,
    pub(crate) timer: Option<Instant>,
    /// This number changes whenever the port, and so its descriptors, is replaced.
    pub(crate) generation: u64,
}

pub(crate) struct PortIo {
    /// `None` once the shell has ended.
    port: Option<Box<dyn Port>>,
    generation: u64,
    reopen: Option<Reopen>,
    /// The size that was last asked for.
    pub(crate) size: Option<Size>,
    pixel_height: u16,
    unwritten: Bytes,
    is_write_blocked: bool,
    /// Writing has paused after a burst, though the port may take more.
    paused_at: Option<Instant>,
    kill_at: Option<Instant>,
}

impl PortIo {
    pub(super) fn new(port: Box<dyn Port>, reopen: Option<Reopen>) -> Self {
        Self {
            port: Some(port),
            generation: 1,
            reopen,
            size: None,
            pixel_height: 0,
            unwritten: Bytes::new(),
            is_write_blocked: false,
            paused_at: None,
            kill_at: None,
        }
    }

    pub(super) fn poll_set(&self, wants_output: bool, timer: Option<Instant>) -> PollSet {
        let port = self.port.as_ref().and_then(|port| port.timer());
        let timers = [timer, port, self.paused_at, self.kill_at];
        PollSet {
            wants: Interest {
                read: wants_output,
                write: self.is_write_blocked,
            },
            timer: timers.into_iter().flatten().min(),
            generation: self.generation,
        }
    }

    pub(crate) fn descriptors(&self) -> Vec<Descriptor> {
        (self.port.as_deref()).map_or(Vec::new(), Port::descriptors)
    }

    pub(crate) fn interest(&self, slot: usize, poll_set: &PollSet) -> Interest {
        let port = self.port.as_ref();
        port.map_or(Interest::default(), |port| {
            port.interest(slot, poll_set.wants)
        })
    }

    /// Reads once from a slot that was found readable, and says whether there may be more.
    pub(super) fn read(
        &mut self,
        session: &mut Session,
        now: Instant,
        (poll_set, slot): (&PollSet, usize),
        buffer: &mut [u8],
    ) -> bool {
        let is_current = self.generation == poll_set.generation;
        let Some(port) = self.port.as_mut().filter(|_| is_current) else {
            return false;
        };
        match port.read(slot, buffer, session, now) {
            Ok(None) => {}
            Ok(Some(status)) => self.end(session, now, status),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => self.kill(session, now),
        }
        true
    }

    /// Carries out the session's actions, and writes what it has to type.
    pub(super) fn serve(&mut self, session: &mut Session, now: Instant) {
        if session.closing_deadline().is_some_and(|at| at <= now) {
            session.end_closing();
            self.hang_up(now, false);
        }
        while let Some(action) = session.poll_action() {
            match &action {
                Action::Restart { cwd } => self.restart(session, now, cwd.as_deref()),
                Action::DiscardInput { .. } => self.unwritten.clear(),
                _ => {}
            }
            if let Some(seen) = self.port.as_mut().and_then(|port| port.act(&action)) {
                session.handle_foreground(now, seen);
            }
        }
        self.write(session, now);
    }

    fn write(&mut self, session: &mut Session, now: Instant) {
        let Some(port) = &mut self.port else {
            return;
        };
        let mut room = WRITE_BURST;
        while room > 0 {
            if self.unwritten.is_empty() {
                match session.poll_transmit() {
                    Some(bytes) => self.unwritten = bytes,
                    None => break,
                }
            }
            match port.write(&self.unwritten[..self.unwritten.len().min(room)]) {
                Ok(count) => {
                    self.unwritten.advance(count);
                    room -= count;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Nobody reads any more. The shell's exit, or a time-out, will say so.
                Err(_) => self.unwritten.clear(),
            }
        }
        self.paused_at = (room == 0).then_some(now);
        self.is_write_blocked = port.flush() || !self.unwritten.is_empty();
    }

    fn restart(&mut self, session: &mut Session, now: Instant, cwd: Option<&Path>) {
        // The folder may have gone with the shell.
        let cwd = cwd.filter(|cwd| cwd.is_dir());
        match self.reopen.as_mut().map(|reopen| reopen(cwd, self.size)) {
            Some(Ok(port)) => {
                session.handle_restart(now, port.link());
                self.port = Some(port);
                self.generation += 1;
            }
            Some(Err(_)) | None => session.handle_eof(now),
        }
    }

    /// The terminal's size, or the usual 80 by 24 if we have never set it.
    pub(crate) fn size(&self) -> Size {
        self.size.unwrap_or(Size::new(80, 24))
    }

    pub(super) fn resize(&mut self, cols: u16, rows: u16) -> io::Result<()> {
        let size = *self.size.insert(Size::new(cols, rows));
        self.pixel_height = 0;
        self.port.as_mut().map_or(Ok(()), |port| port.resize(size))
    }

    #[inline]
    pub(super) fn set_pixel_height(&mut self, height: u16) {
        if std::mem::replace(&mut self.pixel_height, height) != height
            && let Some(port) = &mut self.port
        {
            port.set_pixel_height(height);
        }
    }

    pub(super) fn register_waker(&mut self, waker: &Waker, poll_set: &PollSet) {
        if let Some(port) = &mut self.port {
            port.register_waker(waker, poll_set.wants);
        }
    }

    pub(super) fn poll(&mut self, session: &mut Session, now: Instant, may_read: bool) {
        let port = self.port.as_mut();
        if let Some(status) = port.and_then(|port| port.poll(session, now, may_read)) {
            self.end(session, now, status);
        }
        if self.kill_at.is_some_and(|at| at <= now) {
            self.kill(session, now);
        }
    }

    /// Hangs up, at once or after the session has waited for the shell's other processes.
    pub(super) fn close(&mut self, session: &mut Session, now: Instant) {
        let shell = session.local_shell();
        let waits = match self.port.as_mut().map(|port| port.leftovers(shell)) {
            Some(Leftovers::End(has_any)) => session.begin_closing(now, has_any),
            Some(Leftovers::Stay) => session.begin_leaving(now),
            None => false,
        };
        session.handle_hang_up();
        if !waits {
            self.hang_up(now, !session.is_idle());
        }
    }

    fn hang_up(&mut self, now: Instant, has_command: bool) {
        if let Some(port) = &mut self.port {
            port.hang_up(has_command);
            self.kill_at = Some(now + HANG_UP_GRACE);
        }
    }

    pub(super) fn kill(&mut self, session: &mut Session, now: Instant) {
        if let Some(status) = self.port.as_mut().map(|port| port.kill()) {
            self.end(session, now, status);
        }
    }

    fn end(&mut self, session: &mut Session, now: Instant, status: Status) {
        self.port = None;
        self.generation += 1;
        self.unwritten.clear();
        (self.is_write_blocked, self.paused_at, self.kill_at) = (false, None, None);
        session.end_closing();
        session.handle_exit(now, status);
    }
}
