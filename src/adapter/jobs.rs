//! Joins the layer of jobs to a driver. A job has a record and a ticket, as a command has.

use std::collections::BTreeMap;
use std::time::Instant;

use super::driver::Driver;
use super::handle::{CommandHandle, Handle};
use super::record::Record;
use super::subscribers::Subscribers;
use super::waits::{Condition, Wait};
use super::{Error, Outcome, Result};
use crate::jobs::{self, Origin};
use crate::session::{Failure, Refusal};
use crate::{Command, CommandId};

impl Handle {
    pub(crate) fn background(&self, command: Command, is_live: bool) -> Result<CommandHandle> {
        self.open_job(Origin::Background(command), is_live)
    }

    pub(crate) fn open_job(&self, origin: Origin, is_live: bool) -> Result<CommandHandle> {
        let id = self.driver.with(|driver, now| {
            let (id, record) = driver.open_job(now, (origin, self.outer()), is_live)?;
            driver.add_record(id, record);
            Ok::<_, Error>(id)
        })?;
        Ok(self.ticket(id))
    }

    /// A job that is followed to its end, though nothing is kept of it.
    #[cfg(feature = "protocol")]
    pub(crate) fn open_job_for_events(&self, origin: Origin) -> Result<CommandId> {
        let open = |driver: &mut Driver, now| driver.open_job(now, (origin, self.outer()), false);
        Ok(self.driver.with(open)?.0)
    }
}

impl Driver {
    fn open_job(
        &mut self,
        now: Instant,
        job: (Origin, Option<CommandId>),
        is_live: bool,
    ) -> Result<(CommandId, Record)> {
        let mut record = self.new_record(job.0.command().unwrap_or(&Command::new("")), is_live)?;
        record.is_job = true;
        let id = self.jobs.open(&mut self.session, now, job, &self.options)?;
        Ok((id, record))
    }

    /// Stops a command or a job.
    pub(crate) fn interrupt(&mut self, now: Instant, id: CommandId) {
        if !self.jobs.interrupt(&mut self.session, now, id) {
            self.session.interrupt(now, id);
        }
    }

    /// Says whether there may be events, or a line to type.
    #[inline]
    pub(super) fn advance_jobs(&mut self, now: Instant) -> bool {
        let has_room = has_room(&self.records, &self.subscribers);
        self.jobs.advance(&mut self.session, now, has_room)
    }

    #[inline]
    pub(super) fn jobs_due(&self) -> Option<Instant> {
        (self.jobs).due(&self.session, has_room(&self.records, &self.subscribers))
    }
}

/// Whether a job's readers can take more of its output.
fn has_room(
    records: &BTreeMap<CommandId, Record>,
    subscribers: &Subscribers,
) -> impl Fn(CommandId) -> bool {
    |id| !subscribers.any_full() && !records.get(&id).is_some_and(Record::is_full)
}

impl CommandHandle {
    /// The caller reads this job by other means than its updates, so they must not make it wait.
    pub(crate) fn stop_streaming(&self) {
        self.driver
            .with(|driver, _| driver.records.get_mut(&self.id).map(Record::stop_streaming));
    }
}

/// Waits until a job has been started or found.
pub(crate) fn opened(id: CommandId) -> impl Condition<Result<()>> {
    move |driver: &mut Driver, _: Instant| {
        if driver
            .records
            .get(&id)
            .is_some_and(|record| record.started.is_some())
        {
            return Wait::Done(Ok(()));
        }
        let error = driver.ending(id).map(|ending| match ending {
            Err(Error::NoStatus {
                failure: Failure::Job(error),
                ..
            }) => error.into(),
            Err(error) => error,
            Ok(_) => Refusal::NotRunning(id).into(),
        });
        error.map(Err).into()
    }
}

/// Reads the outcome of a [removal](jobs::removal).
pub(crate) fn removed(outcome: Outcome) -> Result<()> {
    match outcome.timed_out() {
        true => outcome.check().map(drop),
        false => Ok(jobs::removed(outcome.bytes())?),
    }
}

/// The methods of a `Job` with the fields `running` and `token`.
macro_rules! job_methods {
    () => {
        /// The id that this job has in [events](crate::Event).
        pub fn id(&self) -> $crate::CommandId {
            self.running.id()
        }

        /// What attaches to it, if it is detached.
        pub fn token(&self) -> Option<&$crate::JobToken> {
            self.token.as_ref()
        }

        /// Stops it and its children: SIGTERM, and SIGKILL after the
        /// [grace](crate::Options::interrupt_grace). It finishes with its real status, or is cancelled
        /// if it has not started. [`wait`](Self::wait) tells which.
        pub fn interrupt(&self) {
            self.running.interrupt();
        }

        /// What it has printed since the last call, as [for a command](crate::Running::take_output).
        /// Like a wait, this lets its unread [updates](crate::Update::Skipped) go by past 1 MiB.
        pub fn take_output(&mut self) -> $crate::output::Output {
            self.running.ticket.stop_streaming();
            self.running.take_output()
        }
    };
}

pub(crate) use job_methods;
