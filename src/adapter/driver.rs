//! The state of one shell: its session, its port, and the records and queues that callers read.
//!
//! An event loop asks the driver what to sleep on, and calls it when there is something to read or
//! a timer is due. After every change, the driver writes what the session wants typed, dispatches
//! the session's events, and wakes the callers who wait.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Instant;

use super::event_source::EventSource;
use super::port::{Port, Reopen};
use super::port_io::{PollSet, PortIo};
use super::record::Record;
use super::subscribers::{Origin, Subscribers};
use super::waiters::{Waiter, Waiters};
use crate::jobs::Jobs;
use crate::session::{HandshakeError, Session};
use crate::sys::{Descriptor, Interest};
use crate::{CommandId, Options, Prompt, Status};

pub(crate) struct Driver {
    pub(crate) session: Session,
    pub(crate) io: PortIo,
    pub(super) jobs: Jobs,
    pub(crate) options: Options,
    pub(super) records: BTreeMap<CommandId, Record>,
    pub(crate) subscribers: Subscribers,
    /// The command whose output is arriving.
    pub(super) current: Option<CommandId>,
    /// How the first handshake ended.
    pub(super) startup: Option<Result<(), HandshakeError>>,
    /// What the program asks before it gives a shell.
    pub(super) question: Option<Prompt>,
    pub(super) exit: Option<Status>,
    /// The owner has closed or dropped the shell.
    pub(super) is_closing: bool,
    /// Something has happened that a caller may be waiting for.
    pub(super) has_changed: bool,
    waiters: Waiters,
    /// The earliest time at which a waiter wants to be woken.
    waiter_deadline: Option<Instant>,
    /// The event loop while it sleeps, and what it sleeps on.
    parked_loop: Option<(Waker, PollSet)>,
}

impl Driver {
    pub(crate) fn new(port: Box<dyn Port>, reopen: Option<Reopen>, options: Options) -> Self {
        let mut link = port.link();
        link.is_timed = true;
        Self {
            session: Session::new(Instant::now(), options.clone(), link),
            io: PortIo::new(port, reopen),
            jobs: Jobs::default(),
            options,
            records: BTreeMap::new(),
            subscribers: Subscribers::new(),
            current: None,
            startup: None,
            question: None,
            exit: None,
            is_closing: false,
            has_changed: false,
            waiters: Waiters::default(),
            waiter_deadline: None,
            parked_loop: None,
        }
    }

    /// Whether every reader has room for more output.
    pub(crate) fn wants_output(&self) -> bool {
        let record = self.current.and_then(|id| self.records.get(&id));
        self.subscribers.have_room(Origin::Shell) && !record.is_some_and(Record::is_full)
    }

    fn poll_set(&self) -> PollSet {
        let timers = [
            self.session.poll_timeout(),
            self.session.closing_deadline(),
            self.jobs_due(),
            self.waiter_deadline,
        ];
        let timer = timers.into_iter().flatten().min();
        self.io.poll_set(self.wants_output(), timer)
    }
}

impl EventSource for Driver {
    fn descriptors(&self) -> Vec<Descriptor> {
        self.io.descriptors()
    }

    fn interest(&self, slot: usize, poll_set: &PollSet) -> Interest {
        self.io.interest(slot, poll_set)
    }

    fn close(&mut self, now: Instant) {
        if std::mem::replace(&mut self.is_closing, true) {
            return;
        }
        self.has_changed = true;
        self.io.close(&mut self.session, now);
    }

    #[cfg(feature = "async")]
    fn abort(&mut self, now: Instant) {
        self.close(now);
        self.io.kill(&mut self.session, now);
    }

    /// Whether the shell has ended, and no other will take its place.
    fn is_over(&self) -> bool {
        // `exit` is set only once the session's last events have been dispatched.
        self.session.is_over() && self.exit.is_some()
    }

    fn add_waiter(&mut self, waiter: &Waiter, waker: &Waker, deadline: Option<Instant>) {
        // The caller has just seen all changes so far, so only the others are woken for those.
        self.wake();
        self.waiters.add(waiter, waker);
        self.waiter_deadline = self.waiter_deadline.into_iter().chain(deadline).min();
    }

    fn park_loop(&mut self, waker: &Waker) -> PollSet {
        let poll_set = self.poll_set();
        self.io.register_waker(waker, &poll_set);
        self.parked_loop = Some((waker.clone(), poll_set));
        poll_set
    }

    fn unpark_loop(&mut self) {
        self.parked_loop = None;
    }

    fn on_readable(
        &mut self,
        now: Instant,
        poll_set: &PollSet,
        slot: usize,
        buffer: &mut [u8],
    ) -> bool {
        (self.io).read(&mut self.session, now, (poll_set, slot), buffer)
    }

    /// Polls the port for work that no descriptor shows, and runs the timers that are due.
    fn poll(&mut self, now: Instant) {
        let may_read = self.wants_output();
        self.io.poll(&mut self.session, now, may_read);
        if self.session.poll_timeout().is_some_and(|at| at <= now) {
            self.session.handle_timeout(now);
        }
        self.has_changed |= self.waiter_deadline.is_some_and(|at| at <= now);
    }

    /// Carries out what the session wants done, and dispatches its events.
    fn advance(&mut self, now: Instant) {
        self.io.serve(&mut self.session, now);
        self.dispatch_events(now);
        if self.advance_jobs(now) {
            self.io.serve(&mut self.session, now);
            self.dispatch_events(now);
        }
        // A session that gave up on its handshake has ended, though its program still runs.
        if self.exit.is_some() {
            self.io.kill(&mut self.session, now);
        }
    }

    fn wake(&mut self) {
        let has_changed = std::mem::take(&mut self.has_changed);
        if has_changed {
            self.waiter_deadline = None;
            self.waiters.wake_all();
        }
        let Some((_, old)) = &self.parked_loop else {
            return;
        };
        let new = self.poll_set();
        let is_sooner = new
            .timer
            .is_some_and(|new| old.timer.is_none_or(|old| new < old));
        let is_stale = is_sooner || (new.wants, new.generation) != (old.wants, old.generation);
        if let Some((waker, _)) = self.parked_loop.take_if(|_| has_changed || is_stale) {
            waker.wake();
        }
    }
}
