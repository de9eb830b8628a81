//! The port to a shell that the caller has connected to in their own way, such as a socket or an ssh
//! library.
//!
//! Each part of a connection (reading, writing, signals, the exit status) has a worker, which is a
//! thread or a task. A worker makes the caller's calls, and exchanges data with the port through the
//! [`mailbox`]. So the caller's code never runs under the shell's lock, and a blocking or an async
//! shell can use either kind of connection.

mod mailbox;
#[cfg(feature = "async")]
pub(crate) mod tasks;
pub(crate) mod threads;

use std::io;
use std::task::Waker;
use std::time::{Duration, Instant};

use self::mailbox::{Control, Mailbox, Role};
use crate::adapter::port::{Leftovers, Port};
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{Interest, Size};
use crate::{Signal, Status};

/// When one part of a connection has ended, we wait for the others until they have been silent this
/// long.
const SILENCE: Duration = Duration::from_secs(2);
/// We never wait for them longer than this, since a background job may print for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(30);

pub(super) type Kill = Box<dyn FnOnce() + Send>;

struct ConnectionPort {
    mailbox: Mailbox,
    link: Link,
    /// The caller will report an exit status, so a hang-up waits for it.
    has_exit: bool,
    /// When the first part ended, and when we stop waiting for the others.
    ending: Option<(Instant, Instant)>,
    is_cut: bool,
    /// Kills a local child at once. A worker would be too late if our own process is about to exit.
    kill: Option<Kill>,
}

impl ConnectionPort {
    fn new(link: Link) -> Self {
        Self {
            mailbox: Mailbox::default(),
            link,
            has_exit: false,
            ending: None,
            is_cut: false,
            kill: None,
        }
    }

    fn worker(&mut self, role: Role) -> mailbox::Worker {
        self.has_exit |= role == Role::Exit;
        self.mailbox.worker(role)
    }
}

impl Port for ConnectionPort {
    fn link(&self) -> Link {
        self.link
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.mailbox.write(bytes)
    }

    fn timer(&self) -> Option<Instant> {
        let cut = self.is_cut.then(Instant::now);
        cut.or(self.ending.map(|(_, until)| until))
    }

    fn register_waker(&mut self, waker: &Waker, wants: Interest) {
        self.mailbox.wake_event_loop_for(wants, waker);
    }

    fn poll(&mut self, session: &mut Session, now: Instant, may_read: bool) -> Option<Status> {
        if self.is_cut {
            return Some(Status::Unknown);
        }
        if !may_read {
            // Silence means nothing while we are not reading.
            self.ending = None;
            return None;
        }
        let received = self.mailbox.collect();
        if received.is_ending && (self.ending.is_none() || !received.chunks.is_empty()) {
            let since = self.ending.map_or(now, |(since, _)| since);
            self.ending = Some((since, (now + SILENCE).min(since + LAST_OUTPUT)));
        }
        for (stream, chunk) in received.chunks {
            session.handle_output(now, stream, chunk);
        }
        let is_late = self.ending.is_some_and(|(_, until)| until <= now);
        (received.is_complete || is_late).then(|| self.mailbox.status())
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        if matches!(action, Action::InterruptShell { .. }) && self.link.carries_signals {
            self.mailbox.send_control(Control::Signal(Signal::INT));
        }
        None
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        self.mailbox.send_control(Control::Resize(size));
        Ok(())
    }

    fn leftovers(&mut self, _: Option<u32>) -> Leftovers {
        // A bare stream may lead to a console that stays logged in.
        match self.has_exit || self.link.carries_signals {
            true => Leftovers::End(None),
            false => Leftovers::Stay,
        }
    }

    fn hang_up(&mut self, _: bool) {
        self.mailbox.send_control(Control::Signal(Signal::HUP));
        self.mailbox.end_input();
        self.is_cut = !self.has_exit;
    }

    fn kill(&mut self) -> Status {
        self.mailbox.status()
    }
}

impl Drop for ConnectionPort {
    fn drop(&mut self) {
        if self.has_exit && self.mailbox.status() == Status::Unknown {
            self.mailbox.send_control(Control::Signal(Signal::KILL));
        }
        self.mailbox.close();
        self.kill.take().into_iter().for_each(|kill| kill());
    }
}
