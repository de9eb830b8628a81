//! Connects the layer of jobs to a driver. A job gets a record and a handle, as a command does, so
//! callers read it and wait for it in the same ways.

use std::collections::BTreeMap;
use std::time::Instant;

use super::driver::Driver;
use super::handle::{CommandHandle, Handle, Input};
use super::record::Record;
use super::subscribers::{self, Subscribers};
use super::waits::{Condition, Wait};
use super::{Error, Result};
use crate::jobs::{HasRoom, Origin};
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
        Ok(self.command(id))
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
        let settings = (&self.options, self.io.size());
        let id = self.jobs.open(&mut self.session, now, job, settings)?;
        Ok((id, record))
    }

    pub(super) fn send_to_job(
        &mut self,
        now: Instant,
        id: CommandId,
        input: Input<'_>,
    ) -> Result<()> {
        let keys = match input {
            Input::Keys(keys) => keys,
            Input::Secret(secret) => &self.session.hide_secret(secret)?,
        };
        Ok(self.jobs.send(&mut self.session, now, id, keys)?)
    }

    /// Gives the jobs' terminals, and their screens, the size of the shell's.
    pub(super) fn resize_jobs(&mut self, now: Instant) {
        let size = self.io.size();
        self.jobs.resize(now, size);
        #[cfg(feature = "screen")]
        for record in self.records.values_mut() {
            let is_running_job = record.is_job && record.ending.is_none();
            if let Some(live) = record.live.as_mut().filter(|_| is_running_job) {
                live.display.resize(size);
            }
        }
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
        let has_work = self.jobs.advance(&mut self.session, now, has_room);
        (self.io).set_pixel_height(self.jobs.pixel_height(&self.session));
        has_work
    }

    #[inline]
    pub(super) fn jobs_due(&self) -> Option<Instant> {
        (self.jobs).due(&self.session, has_room(&self.records, &self.subscribers))
    }
}

/// Whether a job's readers can take more of its output.
fn has_room(records: &BTreeMap<CommandId, Record>, subscribers: &Subscribers) -> impl HasRoom {
    |id: Option<CommandId>| match id {
        Some(id) => {
            subscribers.have_room(subscribers::Origin::Jobs)
                && !records.get(&id).is_some_and(Record::is_full)
        }
        None => subscribers.have_room(subscribers::Origin::Shell),
    }
}

impl CommandHandle {
    /// Stops a detached job whose token has reached nobody, and removes it once it has ended.
    pub(crate) fn cancel_detach(&self) {
        self.driver.with(|driver, now| {
            driver.jobs.cancel_detach(&mut driver.session, now, self.id);
        });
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
