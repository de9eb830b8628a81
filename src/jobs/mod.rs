//! Background jobs: a layer on the session, whose jobs have the ids and the events of commands.
//!
//! A quiet command starts a job, which then writes to a folder. A [`Follower`] visits that folder:
//! directly if it is [`near`], and by further quiet commands if it is [`far`].

mod far;
mod folder;
mod follower;
mod lane;
mod near;
mod rounds;
mod start;
mod token;

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use self::far::Errand;
use self::follower::Follower;
pub(crate) use self::start::{Origin, removal, removed};
pub use self::token::JobToken;
use crate::marker::path_from_bytes;
use crate::output::Capture;
use crate::session::{Failure, JobError, Refusal, Session};
use crate::{Command, CommandId, Event, Options, Stream, sys};

const MAX_JOBS: usize = 1024;

#[derive(Default)]
pub(crate) struct Jobs {
    jobs: BTreeMap<CommandId, Job>,
    /// The layer's own commands, with what each has printed.
    commands: BTreeMap<CommandId, (Purpose, Capture)>,
    /// Far folders to delete, with the shell that reaches each.
    litter: Vec<(Option<CommandId>, Vec<u8>)>,
    events: VecDeque<Event>,
}

struct Job {
    name: String,
    /// The command that its shell runs within, if that is nested.
    inside: Option<CommandId>,
    is_detached: bool,
    is_stopping: bool,
    /// Nobody holds it any more.
    is_released: bool,
    /// `None` until it has started.
    place: Option<Place>,
}

struct Place {
    folder: Vec<u8>,
    is_near: bool,
    follower: Follower,
}

enum Purpose {
    /// It starts or finds this job.
    Opening(CommandId),
    /// It visits these jobs' folders.
    Errand(Vec<CommandId>),
}

impl Jobs {
    /// Queues a job for the shell within `inside`.
    pub(crate) fn open(
        &mut self,
        session: &mut Session,
        now: Instant,
        (origin, inside): (Origin, Option<CommandId>),
        options: &Options,
    ) -> Result<CommandId, Refusal> {
        if self.jobs.len() >= MAX_JOBS {
            return Err(Refusal::TooManyJobs(MAX_JOBS));
        }
        let is_detached = origin.token().is_some();
        let ((name, command), id) = (origin.opening(options)?, session.reserve_id());
        self.submit(session, now, inside, command, Purpose::Opening(id))?;
        let job = Job {
            name,
            inside,
            is_detached,
            is_stopping: false,
            is_released: false,
            place: None,
        };
        self.jobs.insert(id, job);
        Ok(id)
    }

    pub(crate) fn has(&self, id: CommandId) -> bool {
        self.jobs.contains_key(&id)
    }

    /// Stops a job, and says whether `id` is one.
    pub(crate) fn interrupt(&mut self, session: &mut Session, now: Instant, id: CommandId) -> bool {
        let Some(job) = self.jobs.get_mut(&id) else {
            return false;
        };
        let is_new = !std::mem::replace(&mut job.is_stopping, true);
        match &mut job.place {
            Some(place) => {
                place.follower.stop(now);
                // In its turn among the caller's commands. If that fails, each visit asks again.
                if is_new && !place.is_near {
                    let (inside, stop) = (job.inside, Errand::single("stop", &place.folder));
                    let _ = self.submit(session, now, inside, stop, Purpose::Errand(Vec::new()));
                }
            }
            // Once typed, its opening is left to finish, so that the job is known.
            None => (self
                .opening(id)
                .filter(|&opening| !session.is_typed(opening)))
            .into_iter()
            .for_each(|opening| session.interrupt(now, opening)),
        }
        true
    }

    /// Nobody holds this job any more. If it is detached, it is no longer followed.
    pub(crate) fn release(&mut self, id: CommandId) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.is_released = true;
        }
    }

    /// The next event of the session or of a job. Those of the layer's own commands end here.
    #[inline]
    pub(crate) fn next_event(&mut self, session: &mut Session, now: Instant) -> Option<Event> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            let event = session.poll_event()?;
            match event.command().filter(|id| self.commands.contains_key(id)) {
                Some(id) => self.on_own_event(session, now, id, event),
                None if matches!(event, Event::Exited { .. }) => {
                    self.abandon(session, now, |_| true);
                    self.events.push_back(event);
                }
                None => return Some(event),
            }
        }
    }

    fn submit(
        &mut self,
        session: &mut Session,
        now: Instant,
        inside: Option<CommandId>,
        mut command: Command,
        purpose: Purpose,
    ) -> Result<(), Refusal> {
        command.inside = inside;
        let id = session.submit(now, command)?;
        self.commands
            .insert(id, (purpose, Capture::new(Command::MAX_QUIET_OUTPUT)));
        Ok(())
    }

    fn opening(&self, job: CommandId) -> Option<CommandId> {
        let is_its = |purpose: &Purpose| matches!(purpose, Purpose::Opening(own) if *own == job);
        (self.commands.iter()).find_map(|(&id, (purpose, _))| is_its(purpose).then_some(id))
    }

    fn on_own_event(&mut self, session: &Session, now: Instant, id: CommandId, event: Event) {
        let failure = match event {
            Event::Output {
                stream: Stream::Stdout,
                bytes,
                ..
            } => {
                self.commands
                    .entry(id)
                    .and_modify(|(_, printed)| printed.push(&bytes));
                return;
            }
            Event::Finished {
                interruption: None,
                ended_shell: false,
                ..
            } => None,
            Event::Finished { .. } => Some(Failure::Lost),
            Event::Failed { failure, .. } => Some(failure),
            _ => return,
        };
        match self.commands.remove(&id) {
            Some((Purpose::Opening(job), printed)) => {
                self.on_opened(session, now, job, printed.finish().bytes(), failure);
            }
            Some((Purpose::Errand(visited), printed)) => {
                self.on_errand(session, now, visited, printed.finish().bytes());
            }
            None => {}
        }
    }

    fn on_opened(
        &mut self,
        session: &Session,
        now: Instant,
        id: CommandId,
        printed: &[u8],
        failure: Option<Failure>,
    ) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let is_near =
            |folder: &[u8]| session.is_local() && near::is_open(&path_from_bytes(folder.to_vec()));
        match start::found(&job.name, printed) {
            Ok((waiter, folder)) => {
                let mut follower = Follower::new(now, id, &job.name, job.is_detached);
                if job.is_stopping {
                    follower.stop(now);
                }
                if job.is_detached && session.is_local() {
                    sys::spare(waiter);
                }
                job.place = Some(Place {
                    folder: folder.to_vec(),
                    is_near: is_near(folder),
                    follower,
                });
                self.events.push_back(Event::Started { id });
            }
            Err(error) => {
                // If the job has started after all, its keeper ends it for want of a folder.
                for folder in start::tried(&job.name, printed) {
                    near::remove(&path_from_bytes(folder.to_vec()));
                    self.litter.push((job.inside, folder.to_vec()));
                }
                self.jobs.remove(&id);
                let failure = failure.unwrap_or(Failure::Job(error));
                self.events.push_back(Event::Failed { id, failure });
            }
        }
    }

    fn close(&mut self, id: CommandId, end: Event) {
        if let Some(job) = self.jobs.remove(&id).filter(|job| !job.is_detached) {
            match job.place {
                Some(place) if place.is_near => near::remove(&path_from_bytes(place.folder)),
                Some(place) => self.litter.push((job.inside, place.folder)),
                None => {}
            }
        }
        self.events.push_back(end);
    }
}
