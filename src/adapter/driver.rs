//! A session, with the records and queues that its events are filed in.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Instant;

use super::port::{Port, Reopen};
use super::port_io::{PollSet, PortIo};
use super::record::Record;
use super::subscribers::Subscribers;
use super::waiters::Waiters;
use crate::jobs::Jobs;
use crate::session::{HandshakeError, Session};
use crate::{CommandId, Options, Prompt, Status};

pub(crate) struct Driver {
    pub(crate) session: Session,
    pub(crate) io: PortIo,
    pub(super) jobs: Jobs,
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
    /// A waiter's condition may have changed.
    pub(super) has_news: bool,
    pub(crate) waiters: Waiters,
    /// The sleeping pump, and the plan that it sleeps on.
    pump: Option<(Waker, PollSet)>,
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
            has_news: false,
            waiters: Waiters::default(),
            pump: None,
        }
    }

    /// Starts to end the shell.
    pub(crate) fn close(&mut self, now: Instant) {
        if std::mem::replace(&mut self.is_closing, true) {
            return;
        }
        self.has_news = true;
        self.session.handle_hang_up();
        self.io.hang_up(now);
    }

    /// Ends the shell at once, because its pump cannot go on.
    #[cfg(feature = "async")]
    pub(crate) fn abort(&mut self, now: Instant) {
        self.close(now);
        self.io.kill(&mut self.session, now);
    }

    /// Whether the shell has ended, and no other will take its place.
    pub(crate) fn is_over(&self) -> bool {
        // Its last events must have been filed too.
        self.session.is_over() && self.exit.is_some()
    }

    /// Whether there is room for more output.
    pub(crate) fn wants_output(&self) -> bool {
        let record = self.current.and_then(|id| self.records.get(&id));
        !self.subscribers.any_full() && !record.is_some_and(Record::is_full)
    }

    fn plan(&self) -> PollSet {
        let timers = self
            .session
            .poll_timeout()
            .into_iter()
            .chain(self.jobs_due());
        self.io.plan(self.wants_output(), timers.min())
    }

    /// The plan for a pump that is about to sleep. `waker` is woken if that changes, or at news.
    pub(crate) fn park_pump(&mut self, waker: &Waker) -> PollSet {
        let plan = self.plan();
        self.io.register_waker(waker, &plan);
        self.pump = Some((waker.clone(), plan));
        plan
    }

    /// The pump is awake, and will ask for a new plan.
    pub(crate) fn unpark_pump(&mut self) {
        self.pump = None;
    }

    /// Reads once from a slot of the given plan, and says whether there may be more.
    pub(crate) fn on_readable(
        &mut self,
        now: Instant,
        plan: &PollSet,
        slot: usize,
        buffer: &mut [u8],
    ) -> bool {
        (self.io).read(&mut self.session, now, (plan, slot), buffer)
    }

    /// Gives the port its turn, and runs the timers that are due.
    pub(crate) fn poll(&mut self, now: Instant) {
        let may_read = self.wants_output();
        self.io.poll(&mut self.session, now, may_read);
        if self.session.poll_timeout().is_some_and(|at| at <= now) {
            self.session.handle_timeout(now);
        }
    }

    /// Carries out what the session wants, and files its events.
    pub(crate) fn settle(&mut self, now: Instant) {
        self.io.serve(&mut self.session, now);
        self.file_events(now);
        if self.advance_jobs(now) {
            self.io.serve(&mut self.session, now);
            self.file_events(now);
        }
        // A session that gave up on its handshake has ended before its program.
        if self.exit.is_some() {
            self.io.kill(&mut self.session, now);
        }
    }

    /// Wakes those whom the changes since the last call concern.
    pub(crate) fn wake(&mut self) {
        let has_news = std::mem::take(&mut self.has_news);
        if has_news {
            self.waiters.wake_all();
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
