//! The port to a caller's own streams.
//!
//! Each part of a connection has a *carrier*, a thread or a task, that makes the caller's calls and
//! meets the port in a [`mailbox`]. So no code of the caller's runs under the shell's lock, and
//! either kind of shell can drive either kind of connection.

mod mailbox;
#[cfg(feature = "async")]
pub(crate) mod tasks;
pub(crate) mod threads;

use std::io;
use std::task::Waker;
use std::time::{Duration, Instant};

use self::mailbox::{Mailbox, Order, Role};
use crate::adapter::port::{Leftovers, Port};
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{Interest, Size};
use crate::{Signal, Status};

/// Once one part of a connection has ended, the others get until they have been silent this long.
const SILENCE: Duration = Duration::from_secs(2);
/// And no longer than this, since a background job may print for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(30);

pub(super) type Kill = Box<dyn FnOnce() + Send>;

struct Bridge {
    mailbox: Mailbox,
    link: Link,
    /// The far end's exit status will be told, so hanging up waits for it.
    has_exit: bool,
    /// When the end was first seen, and when to wait no longer for the rest.
    ending: Option<(Instant, Instant)>,
    is_cut: bool,
    /// Ends a local child at once. A carrier would be too late for a host that is about to exit.
    kill: Option<Kill>,
}

impl Bridge {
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

    fn carrier(&mut self, role: Role) -> mailbox::Carrier {
        self.has_exit |= role == Role::Exit;
        self.mailbox.carrier(role)
    }
}

impl Port for Bridge {
    fn link(&self) -> Link {
        self.link
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.mailbox.post(bytes)
    }

    fn timer(&self) -> Option<Instant> {
        let cut = self.is_cut.then(Instant::now);
        cut.or(self.ending.map(|(_, until)| until))
    }

    fn register_waker(&mut self, waker: &Waker, wants: Interest) {
        self.mailbox.wake_pump_for(wants, waker);
    }

    fn poll(&mut self, session: &mut Session, now: Instant, may_read: bool) -> Option<Status> {
        if self.is_cut {
            return Some(Status::Unknown);
        }
        if !may_read {
            // Silence tells nothing while we do not listen.
            self.ending = None;
            return None;
        }
        let mail = self.mailbox.collect();
        if mail.is_ending && (self.ending.is_none() || !mail.chunks.is_empty()) {
            let since = self.ending.map_or(now, |(since, _)| since);
            self.ending = Some((since, (now + SILENCE).min(since + LAST_OUTPUT)));
        }
        for (stream, chunk) in mail.chunks {
            session.handle_output(now, stream, chunk);
        }
        let is_late = self.ending.is_some_and(|(_, until)| until <= now);
        (mail.is_complete || is_late).then(|| self.mailbox.status())
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        if matches!(action, Action::InterruptShell { .. }) && self.link.carries_signals {
            self.mailbox.order(Order::Signal(Signal::INT));
        }
        None
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        self.mailbox.order(Order::Resize(size));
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
        self.mailbox.order(Order::Signal(Signal::HUP));
        self.mailbox.end_input();
        self.is_cut = !self.has_exit;
    }

    fn kill(&mut self) -> Status {
        self.mailbox.status()
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if self.has_exit && self.mailbox.status() == Status::Unknown {
            self.mailbox.order(Order::Signal(Signal::KILL));
        }
        self.mailbox.close();
        self.kill.take().into_iter().for_each(|kill| kill());
    }
}
