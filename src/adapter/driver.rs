//! A session, with the records and queues that its events are filed in.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

#[cfg(all(unix, feature = "pipes"))]
use super::port::Local;
use super::record::Record;
use super::subscribers::Subscribers;
use super::waits::{Condition, Wait};
use crate::session::{HandshakeError, Link, Session};
use crate::{CommandId, Options, Prompt, Status};

const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(2);

/// The directions in which a pump should wait for a descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interest {
    pub(crate) read: bool,
    pub(crate) write: bool,
}

/// What a pump should wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Plan {
    pub(crate) wants: Interest,
    pub(crate) timer: Option<Instant>,
    /// Changes when the descriptors do.
    pub(crate) generation: u64,
}

pub(crate) struct Driver {
    pub(crate) session: Session,
    #[cfg(all(unix, feature = "pipes"))]
    pub(crate) local: Option<Local>,
    pub(super) options: Options,
    pub(super) records: BTreeMap<CommandId, Record>,
    pub(super) subscribers: Subscribers,
    /// The command whose output is arriving.
    pub(super) current: Option<CommandId>,
    pub(super) startup: Option<Result<(), HandshakeError>>,
    pub(super) question: Option<Prompt>,
    pub(super) exit: Option<Status>,
    /// The owner has closed or dropped the shell.
    pub(super) is_closing: bool,
    abort_at: Option<Instant>,
    /// A waiter's condition may have changed.
    pub(super) has_news: bool,
    waiters: Vec<Waker>,
    /// The sleeping pump, and the plan that it sleeps on.
    pump: Option<(Waker, Plan)>,
    /// Those that serve a caller's own stream, while they have nothing to do.
    reader: Option<Waker>,
    writer: Option<Waker>,
}

/// A driver that callers and pumps share.
pub(crate) struct Hub(Mutex<Driver>);

impl Hub {
    pub(crate) fn new(driver: Driver) -> Self {
        Self(Mutex::new(driver))
    }

    /// Changes the driver, carries out what follows, and wakes whoever that concerns.
    pub(crate) fn with<T>(&self, change: impl FnOnce(&mut Driver, Instant) -> T) -> T {
        // Only a caller's own conversion code can panic in here, and before any change.
        let mut driver = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let result = change(&mut driver, now);
        driver.settle(now);
        driver.wake();
        result
    }

    /// Tries a condition. If it does not hold yet, `waker` is woken at the next news.
    pub(crate) fn check<T>(&self, condition: &mut impl Condition<T>, waker: &Waker) -> Wait<T> {
        self.with(|driver, now| {
            let wait = condition(driver, now);
            if matches!(wait, Wait::Pending(_))
                && !driver.waiters.iter().any(|known| known.will_wake(waker))
            {
                driver.waiters.push(waker.clone());
            }
            wait
        })
    }
}

impl Driver {
    pub(crate) fn new(options: Options, link: Link) -> Self {
        Self {
            session: Session::new(Instant::now(), options.clone(), link),
            #[cfg(all(unix, feature = "pipes"))]
            local: None,
            options,
            records: BTreeMap::new(),
            subscribers: Subscribers::new(),
            current: None,
            startup: None,
            question: None,
            exit: None,
            is_closing: false,
            abort_at: None,
            has_news: false,
            waiters: Vec::new(),
            pump: None,
            reader: None,
            writer: None,
        }
    }

    /// Starts to end the shell.
    pub(crate) fn close(&mut self, now: Instant) {
        if std::mem::replace(&mut self.is_closing, true) {
            return;
        }
        self.has_news = true;
        self.session.handle_hang_up();
        #[cfg(all(unix, feature = "pipes"))]
        if let Some(local) = &mut self.local {
            return local.hang_up(now);
        }
        self.session.handle_eof(now);
    }

    /// Ends the shell at once, because its pump cannot go on.
    pub(crate) fn abort(&mut self, now: Instant) {
        self.close(now);
        #[cfg(all(unix, feature = "pipes"))]
        if let Some(local) = &mut self.local {
            local.kill(&mut self.session, now);
        }
    }

    /// A caller's own stream takes no more. Its last output may still be on the way.
    pub(crate) fn on_write_error(&mut self, now: Instant) {
        self.abort_at.get_or_insert(now + LAST_OUTPUT_WAIT);
    }

    /// Whether the shell has ended, and no other will take its place.
    pub(crate) fn is_over(&self) -> bool {
        // Its last events must have been filed too.
        self.session.is_over() && self.exit.is_some()
    }

    /// Whether there is room for more output.
    pub(crate) fn wants_output(&self) -> bool {
        let record = self.current.and_then(|id| self.records.get(&id));
        let live = record.and_then(|record| record.live.as_ref());
        !self.subscribers.any_full() && !live.is_some_and(|live| live.is_full())
    }

    pub(crate) fn plan(&self) -> Plan {
        let plan = Plan {
            wants: Interest {
                read: self.wants_output(),
                write: false,
            },
            timer: self
                .session
                .poll_timeout()
                .into_iter()
                .chain(self.abort_at)
                .min(),
            generation: 0,
        };
        #[cfg(all(unix, feature = "pipes"))]
        if let Some(local) = &self.local {
            return local.amend(plan);
        }
        plan
    }

    /// Runs the timers that are due.
    pub(crate) fn on_timer(&mut self, now: Instant) {
        if self.session.poll_timeout().is_some_and(|at| at <= now) {
            self.session.handle_timeout(now);
        }
        if self.abort_at.take_if(|at| *at <= now).is_some() {
            self.abort(now);
        }
        #[cfg(all(unix, feature = "pipes"))]
        if let Some(local) = &mut self.local {
            local.on_timer(&mut self.session, now);
        }
    }

    /// The plan for a pump that is about to sleep. `waker` is woken if that changes, or at news.
    pub(crate) fn park_pump(&mut self, waker: &Waker) -> Plan {
        let plan = self.plan();
        self.pump = Some((waker.clone(), plan));
        plan
    }

    /// The pump is awake, and will ask for a new plan.
    pub(crate) fn unpark_pump(&mut self) {
        self.pump = None;
    }

    /// Has every waiter look again.
    pub(crate) fn wake_waiters(&mut self) {
        self.waiters.drain(..).for_each(Waker::wake);
    }

    /// For a caller's own stream: whether to read now, or `waker` is woken when that may change.
    pub(crate) fn may_read(&mut self, waker: &Waker) -> bool {
        let may = self.wants_output();
        self.reader = (!may).then(|| waker.clone());
        may
    }

    /// For a caller's own stream: the next bytes to write, or `waker` is woken when there are some.
    pub(crate) fn next_write(&mut self, waker: &Waker) -> Option<bytes::Bytes> {
        let bytes = self.session.poll_transmit();
        self.writer = bytes.is_none().then(|| waker.clone());
        bytes
    }

    /// Carries out what the session wants, and files its events.
    pub(crate) fn settle(&mut self, now: Instant) {
        #[cfg(all(unix, feature = "pipes"))]
        if let Some(local) = &mut self.local {
            local.serve(&mut self.session, now);
        }
        self.file_events(now);
        // A session that gave up on its handshake has ended before its program.
        #[cfg(all(unix, feature = "pipes"))]
        if let Some(local) = self.local.as_mut().filter(|_| self.exit.is_some()) {
            local.kill(&mut self.session, now);
        }
    }

    /// Wakes those whom the changes since the last call concern.
    pub(crate) fn wake(&mut self) {
        let has_news = std::mem::take(&mut self.has_news);
        if has_news {
            self.wake_waiters();
        }
        let is_over = self.is_over();
        if self.reader.is_some() && (is_over || self.wants_output()) {
            self.reader.take().into_iter().for_each(Waker::wake);
        }
        if is_over || self.session.has_transmit() {
            self.writer.take().into_iter().for_each(Waker::wake);
        }
        let Some((_, old)) = &self.pump else {
            return;
        };
        let new = self.plan();
        let is_sooner = new
            .timer
            .is_some_and(|new| old.timer.is_none_or(|old| new < old));
        let is_stale = is_sooner || (new.wants, new.generation) != (old.wants, old.generation);
        if let Some((waker, _)) = self.pump.take_if(|_| has_news || is_stale) {
            waker.wake();
        }
    }
}
