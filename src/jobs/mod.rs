//! Runs commands as jobs, beside the shell or beyond its life.
//!
//! A request starts a job, whose supervisor then stores its output and status in a folder. This layer
//! polls that folder, and reports what it finds with the ids and the events of ordinary commands. It
//! reads a [`local`] folder directly, and a [`remote`] one by further requests. This file keeps the
//! table of jobs, and routes the replies to the layer's own requests.

mod detached;
mod folder;
mod follower;
mod keyboard;
mod local;
mod polling;
mod programs;
mod remote;
mod start;
mod stop_signal;
mod stream;
mod token;

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

pub use self::detached::{DetachedJob, JobState};
pub(crate) use self::detached::{list_request, parse_list, parse_removal, remove_request};
use self::follower::Follower;
use self::keyboard::Keyboard;
pub(crate) use self::polling::HasRoom;
use self::start::KeyInput;
pub(crate) use self::start::Origin;
pub use self::token::JobToken;
use crate::marker::path_from_bytes;
use crate::session::{Failure, JobError, Refusal, Session};
use crate::{Command, CommandId, Event, Options, Stream, sys};

const MAX_JOBS: usize = 1024;

#[derive(Default)]
pub(crate) struct Jobs {
    jobs: BTreeMap<CommandId, Job>,
    /// The layer's own requests that have not ended, each with its reply so far.
    requests: BTreeMap<CommandId, (Purpose, Vec<u8>)>,
    /// Remote paths that are to be deleted, each with the shell that reaches it.
    to_delete: Vec<(Option<CommandId>, Vec<u8>)>,
    events: VecDeque<Event>,
    last_tag: u16,
}

struct Job {
    /// The name of its folder.
    name: String,
    /// The name under which a remote job knows this session, in order to report to it unasked.
    reader: String,
    /// The number by which it is [stopped through the terminal](stop_signal).
    tag: u16,
    /// The command that its shell runs within, if that shell is nested.
    inside: Option<CommandId>,
    is_detached: bool,
    /// This session has attached to it, and did not start it.
    was_found: bool,
    is_stopping: bool,
    /// The caller has dropped its handle.
    is_released: bool,
    /// `None` if it takes no keys.
    keyboard: Option<Keyboard>,
    /// The size that the shell's terminal was given while this job was starting.
    missed_size: Option<sys::Size>,
    /// `None` until it has started.
    folder: Option<Folder>,
}

/// The folder of a job that has started, and how far it has been read.
struct Folder {
    path: Vec<u8>,
    is_local: bool,
    follower: Follower,
    /// The start of a report that the job is sending unasked.
    notice: Vec<u8>,
}

/// What one of the layer's own requests is for.
enum Purpose {
    /// It starts or finds this job.
    Start(CommandId),
    /// It polls these jobs.
    Poll(Vec<CommandId>),
    /// It types this many keys into this job.
    Keys(CommandId, usize),
    /// Its reply does not matter.
    Other,
}

impl Jobs {
    /// Queues a job for the shell within `inside`. `size` is that of the shell's terminal.
    pub(crate) fn open(
        &mut self,
        session: &mut Session,
        now: Instant,
        (origin, inside): (Origin, Option<CommandId>),
        (options, size): (&Options, sys::Size),
    ) -> Result<CommandId, Refusal> {
        if self.jobs.len() >= MAX_JOBS {
            return Err(Refusal::TooManyJobs(MAX_JOBS));
        }
        let (id, tag) = (session.reserve_id(), self.new_tag());
        // A checked link is too slow for anything that was not asked for.
        let reader = match options.checked {
            true => remote::NO_READER.to_owned(),
            false => format!("{id}-{tag}-{}", uuid::Uuid::new_v4().simple()),
        };
        let (is_detached, was_found) = (origin.token().is_some(), origin.command().is_none());
        let has_terminal = origin.command().is_some_and(|it| it.has_own_terminal);
        let first_reader = match session.is_local() {
            true => remote::NO_READER,
            false => &reader,
        };
        let (name, request) = origin.into_request(options, first_reader, (size.cols, size.rows))?;
        self.submit(session, now, inside, request, Purpose::Start(id))?;
        let job = Job {
            name,
            reader,
            tag,
            inside,
            is_detached,
            was_found,
            is_stopping: false,
            is_released: false,
            keyboard: has_terminal.then(Keyboard::default),
            missed_size: None,
            folder: None,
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
        let Some(folder) = &mut job.folder else {
            // A start that has been typed is left to finish, so that the job's folder is known.
            if let Some(start) = self.start_request(id).filter(|&it| !session.is_typed(it)) {
                session.interrupt(now, start);
            }
            return true;
        };
        folder.follower.stop(now);
        if is_new && !folder.is_local {
            // A link without a terminal can carry this at once, even beside a command.
            session.tell_helper("job_tell", &[&folder.path, b"stop"]);
            // This takes its turn among the caller's commands. If it fails, each poll asks again.
            let (inside, stop) = (job.inside, remote::stop(&folder.path));
            let _ = self.submit(session, now, inside, stop, Purpose::Other);
        }
        true
    }

    /// Stops a detached job whose token has reached nobody, and removes its folder once it has ended.
    pub(crate) fn cancel_detach(&mut self, session: &mut Session, now: Instant, id: CommandId) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.is_detached = false;
        }
        self.interrupt(session, now, id);
    }

    /// Queues keys for a job, which may not have started yet.
    pub(crate) fn send(
        &mut self,
        session: &mut Session,
        now: Instant,
        id: CommandId,
        keys: &[u8],
    ) -> Result<(), Refusal> {
        let job = self.jobs.get_mut(&id).filter(|job| !job.has_ended());
        let job = job.ok_or(Refusal::NotRunning(id))?;
        let keyboard = job.keyboard.as_mut().ok_or(Refusal::JobHasNoTerminal)?;
        keyboard.push(keys)?;
        self.type_keys(session, now, id);
        Ok(())
    }

    /// Gives the terminals of all jobs this size.
    pub(crate) fn resize(&mut self, now: Instant, size: sys::Size) {
        self.jobs.values_mut().for_each(|job| job.resize(now, size));
    }

    /// The caller has dropped this job's handle. If the job is detached, it is no longer followed.
    pub(crate) fn release(&mut self, id: CommandId) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.is_released = true;
        }
    }

    /// The next event of the session or of a job. The events of the layer's own requests end here.
    #[inline]
    pub(crate) fn next_event(&mut self, session: &mut Session, now: Instant) -> Option<Event> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            let event = session.poll_event()?;
            match event.command().filter(|id| self.requests.contains_key(id)) {
                Some(id) => self.on_request_event(session, now, id, event),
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
        mut request: Command,
        purpose: Purpose,
    ) -> Result<(), Refusal> {
        request.inside = inside;
        let id = session.submit(now, request)?;
        self.requests.insert(id, (purpose, Vec::new()));
        Ok(())
    }

    fn start_request(&self, job: CommandId) -> Option<CommandId> {
        let starts_it = |purpose: &Purpose| matches!(purpose, Purpose::Start(own) if *own == job);
        (self.requests.iter()).find_map(|(&id, (purpose, _))| starts_it(purpose).then_some(id))
    }

    fn on_request_event(
        &mut self,
        session: &mut Session,
        now: Instant,
        id: CommandId,
        event: Event,
    ) {
        let failure = match event {
            Event::Output {
                stream: Stream::Stdout,
                bytes,
                ..
            } => {
                if let Some((_, reply)) = self.requests.get_mut(&id) {
                    reply.extend_from_slice(&bytes);
                }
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
        match self.requests.remove(&id) {
            Some((Purpose::Start(job), reply)) => self.on_start(session, now, job, &reply, failure),
            Some((Purpose::Poll(jobs), reply)) => self.on_poll(session, now, jobs, &reply),
            Some((Purpose::Keys(job, count), reply)) => {
                // Keys that may have arrived are never sent again.
                let has_run = failure.is_none_or(|failure| failure.may_have_run());
                let is_typed = has_run && !remote::has_line(&reply, "busy");
                self.on_keys_sent(session, now, job, is_typed.then_some(count));
            }
            Some((Purpose::Other, _)) | None => {}
        }
    }

    fn on_start(
        &mut self,
        session: &mut Session,
        now: Instant,
        id: CommandId,
        reply: &[u8],
        failure: Option<Failure>,
    ) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let found = match start::parse_reply(reply) {
            Ok(found) => found,
            Err(error) => {
                // If the job has started after all, its supervisor ends it once the folder has gone.
                let folders = start::attempted_folders(reply);
                for path in folders.filter(|path| path.ends_with(job.name.as_bytes())) {
                    local::remove(&path_from_bytes(path.to_vec()));
                    self.to_delete.push((job.inside, path.to_vec()));
                }
                self.jobs.remove(&id);
                let failure = failure.unwrap_or(Failure::Job(error));
                return self.events.push_back(Event::Failed { id, failure });
            }
        };
        let path = found.folder.to_vec();
        // The reply may be read only after the shell has ended. The folder must still be removed then.
        let may_be_local = session.is_local() || session.dialect().is_none();
        let is_local = may_be_local && local::is_accessible(&path_from_bytes(path.clone()));
        if is_local {
            local::remove_file(&path_from_bytes(remote::bookmark(&path, &job.reader)));
        }
        if job.is_detached && session.is_local() {
            sys::spare(found.parent);
        }
        if found.key_input != KeyInput::None {
            job.keyboard.get_or_insert_default().is_pipe = found.key_input == KeyInput::Pipe;
        }
        job.folder = Some(Folder {
            path,
            is_local,
            follower: Follower::new(now, id, &job.name, job.is_detached, job.was_found),
            notice: Vec::new(),
        });
        if let Some(size) = job.missed_size.take() {
            job.resize(now, size);
        }
        self.events.push_back(Event::Started { id });
        if std::mem::take(&mut job.is_stopping) {
            self.interrupt(session, now, id);
        }
        self.type_keys(session, now, id);
    }

    /// Passes on as many of a job's waiting keys as it has room for.
    fn type_keys(&mut self, session: &mut Session, now: Instant, id: CommandId) -> Option<()> {
        let job = self.jobs.get_mut(&id)?;
        let (keyboard, folder) = (job.keyboard.as_mut()?, job.folder.as_mut()?);
        let mut batch = keyboard.next_batch()?;
        folder.follower.expect_activity(now);
        if folder.is_local {
            // This ends once no keys are left, or the job has no room for more.
            loop {
                let count = local::type_keys(&path_from_bytes(folder.path.clone()), &batch);
                keyboard.consume(count);
                batch = keyboard.next_batch().filter(|_| count == batch.len)?;
            }
        }
        let (inside, request) = (job.inside, remote::type_keys(&folder.path, &batch));
        let purpose = Purpose::Keys(id, batch.len);
        self.submit(session, now, inside, request, purpose).ok()?;
        self.jobs.get_mut(&id)?.keyboard.as_mut()?.is_sending = true;
        Some(())
    }

    /// `typed` is `None` if the job has not taken the keys. They are then tried again after a poll.
    fn on_keys_sent(
        &mut self,
        session: &mut Session,
        now: Instant,
        id: CommandId,
        typed: Option<usize>,
    ) -> Option<()> {
        let keyboard = self.jobs.get_mut(&id)?.keyboard.as_mut()?;
        keyboard.is_sending = false;
        keyboard.consume(typed?);
        self.type_keys(session, now, id)
    }

    /// Stops following a job. A background job's folder is removed.
    fn forget(&mut self, id: CommandId) -> Option<()> {
        let job = self.jobs.remove(&id)?;
        let folder = job.folder?;
        match (job.is_detached, folder.is_local) {
            (false, true) => local::remove(&path_from_bytes(folder.path)),
            (false, false) => self.to_delete.push((job.inside, folder.path)),
            (true, true) => {}
            (true, false) => {
                let bookmark = remote::bookmark(&folder.path, &job.reader);
                self.to_delete.push((job.inside, bookmark));
            }
        }
        Some(())
    }
}

impl Job {
    fn resize(&mut self, now: Instant, size: sys::Size) {
        match (&mut self.folder, &self.keyboard) {
            (None, _) => self.missed_size = Some(size),
            (Some(folder), Some(_)) => folder.follower.resize(now, (size.cols, size.rows)),
            (Some(_), None) => {}
        }
    }

    fn has_ended(&self) -> bool {
        (self.folder.as_ref()).is_some_and(|folder| folder.follower.has_ended())
    }
}
