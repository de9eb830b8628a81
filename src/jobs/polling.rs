//! Decides when to poll each job for new output, and hands the reports to the job's follower.
//!
//! A local job's files are read directly, at any time. A remote job's are read by a request, which
//! needs a free shell. While a command holds that shell, the job sends reports by itself instead.

use std::time::{Duration, Instant};

use super::folder::Report;
use super::follower::{EventSink, Follower};
use super::remote::{self, PollRequest};
use super::{Folder, Job, Jobs, Purpose, local};
use crate::CommandId;
use crate::marker::path_from_bytes;
use crate::session::{Failure, Session};

/// How much of a stream is read at one go, so that nothing else waits long. The jobs that are known
/// to have unread output share this.
const SHARED_BYTES: u64 = 256 * 1024;
/// How much any job may read.
const LEAST_BYTES: u64 = 4 * 1024;
/// The most jobs in one request, which keeps its arguments and its reply small.
const MAX_JOBS_PER_REQUEST: usize = 256;
/// The shortest and the longest time between two polls.
const LOCAL_INTERVALS: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];
const REMOTE_INTERVALS: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(500)];

/// Whether the readers of a job can take more output. `None` stands for output between commands.
pub(crate) trait HasRoom: Fn(Option<CommandId>) -> bool {}

impl<F: Fn(Option<CommandId>) -> bool> HasRoom for F {}

/// A job that can be polled now or later.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    due: Instant,
    id: CommandId,
    is_local: bool,
    is_behind: bool,
    has_room: bool,
}

impl Jobs {
    /// When [`advance`](Self::advance) has work, if nothing else happens.
    #[inline]
    pub(crate) fn due(&self, session: &Session, has_room: impl HasRoom) -> Option<Instant> {
        self.jobs.first_key_value()?;
        let candidates = self.candidates(session.free_shell(), &has_room);
        candidates.map(|candidate| candidate.due).min()
    }

    /// Makes the polls that are due, and says whether there may be events or a line to type.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        session: &mut Session,
        now: Instant,
        has_room: impl HasRoom,
    ) -> bool {
        while let Some((id, piece)) = session.poll_notice() {
            self.on_notice(session, now, id, &piece);
        }
        if self.jobs.is_empty() && self.to_delete.is_empty() {
            return !self.events.is_empty();
        }
        let is_left = |inside: Option<CommandId>| inside.is_some_and(|it| !session.is_entered(it));
        self.abandon(session, now, is_left);
        let is_unwanted = |job: &Job| job.is_detached && job.is_released && !job.is_stopping;
        for id in self.ids(|job| is_unwanted(job) && job.folder.is_some()) {
            self.forget(id);
        }
        let has_deleted = self.delete_remote_paths(session, now);
        let has_polled = self.poll_due_jobs(session, now, &has_room);
        has_deleted || has_polled || !self.events.is_empty()
    }

    /// Says whether it has made a request.
    fn delete_remote_paths(&mut self, session: &mut Session, now: Instant) -> bool {
        let is_due = |inside: &_| self.to_delete.iter().any(|(own, _)| own == inside);
        let Some(inside) = session.free_shell().filter(is_due) else {
            return false;
        };
        let paths = self.to_delete.extract_if(.., |(own, _)| *own == inside);
        let request = remote::delete(paths.map(|(_, path)| path));
        (self.submit(session, now, inside, request, Purpose::Other)).is_ok()
    }

    /// Says whether it has made a request.
    fn poll_due_jobs(
        &mut self,
        session: &mut Session,
        now: Instant,
        has_room: &impl HasRoom,
    ) -> bool {
        let free = session.free_shell();
        let mut due: Vec<_> = self.candidates(free, has_room).collect();
        // A request costs about the same for one job as for all, so it polls them all.
        let polls_remote = due.iter().any(|it| !it.is_local && it.due <= now);
        due.retain(|it| match it.is_local {
            true => it.due <= now,
            false => polls_remote,
        });
        due.sort_unstable();
        let behind = due.iter().filter(|it| it.is_behind && it.has_room).count();
        let share = (SHARED_BYTES / behind.max(1) as u64).max(LEAST_BYTES);
        let (mut request, mut polled) = (PollRequest::default(), Vec::new());
        for Candidate {
            id,
            has_room,
            is_behind,
            ..
        } in due
        {
            let Some(Job {
                reader,
                folder: Some(folder),
                ..
            }) = self.jobs.get_mut(&id)
            else {
                continue;
            };
            let max_bytes = match (has_room, is_behind) {
                (true, true) => share,
                (true, false) => LEAST_BYTES,
                (false, _) => 0,
            };
            if folder.is_local {
                let poll = folder.follower.next_poll(max_bytes);
                let report = local::poll(&path_from_bytes(folder.path.clone()), &poll).ok();
                self.on_report(session, now, id, report);
            } else if polled.len() < MAX_JOBS_PER_REQUEST {
                request.add(&folder.path, reader, folder.follower.next_poll(max_bytes));
                polled.push(id);
            }
        }
        let Some(inside) = free.filter(|_| !polled.is_empty()) else {
            return false;
        };
        let (request, purpose) = (request.into_command(), Purpose::Poll(polled));
        self.submit(session, now, inside, request, purpose).is_ok()
    }

    /// The jobs that can be polled while this shell is `free`.
    fn candidates(
        &self,
        free: Option<Option<CommandId>>,
        has_room: &impl HasRoom,
    ) -> impl Iterator<Item = Candidate> {
        self.jobs.iter().filter_map(move |(&id, job)| {
            let folder = job.folder.as_ref()?;
            let intervals = match folder.is_local {
                true => LOCAL_INTERVALS,
                false => (free == Some(job.inside)).then_some(REMOTE_INTERVALS)?,
            };
            let has_room = has_room((!job.has_ended()).then_some(id));
            Some(Candidate {
                due: folder.follower.due(has_room, intervals),
                id,
                is_local: folder.is_local,
                is_behind: folder.follower.is_behind(),
                has_room,
            })
        })
    }

    /// Takes the reply to a request that has polled these jobs.
    pub(super) fn on_poll(
        &mut self,
        session: &mut Session,
        now: Instant,
        polled: Vec<CommandId>,
        mut reply: &[u8],
    ) {
        let mut reports: Vec<_> = std::iter::from_fn(|| remote::next_report(&mut reply)).collect();
        for id in polled {
            let Some(job) = self.jobs.get(&id) else {
                continue;
            };
            // A session may follow one job twice. The reports are in the order of the request.
            let index = reports.iter().position(|(name, _)| *name == job.name);
            let report = index.map(|index| reports.remove(index).1);
            self.on_report(session, now, id, report);
        }
    }

    fn on_report(
        &mut self,
        session: &mut Session,
        now: Instant,
        id: CommandId,
        report: Option<Report>,
    ) {
        self.update(session, now, id, |folder, sink| {
            folder.follower.on_poll(report, sink);
        });
        self.type_keys(session, now, id);
    }

    /// Takes a piece of a report that a job has sent unasked.
    fn on_notice(&mut self, session: &Session, now: Instant, id: CommandId, piece: &[u8]) {
        self.update(session, now, id, |folder, sink| {
            folder.notice.extend_from_slice(piece);
            let mut rest = &folder.notice[..];
            while let Some((_, report)) = remote::next_report(&mut rest) {
                folder.follower.on_report(report, sink);
            }
            let used = folder.notice.len() - rest.len();
            folder.notice.drain(..used);
        });
    }

    /// Lets `change` report events for a job, and forgets the job if that was the last of it.
    fn update(
        &mut self,
        session: &Session,
        now: Instant,
        id: CommandId,
        change: impl FnOnce(&mut Folder, &mut EventSink<'_>),
    ) {
        let Some(folder) = self.jobs.get_mut(&id).and_then(|job| job.folder.as_mut()) else {
            return;
        };
        let mut sink = EventSink {
            now,
            secrets: session.secrets(),
            is_terminal: session.is_on_terminal(),
            events: &mut self.events,
        };
        change(folder, &mut sink);
        if folder.follower.is_done() {
            self.forget(id);
        }
    }

    /// Ends the jobs whose shell `is_gone`, after whatever output of theirs can still be read. A job
    /// that has not started ends when the request that was to start it does.
    pub(super) fn abandon(
        &mut self,
        session: &Session,
        now: Instant,
        is_gone: impl Fn(Option<CommandId>) -> bool,
    ) {
        for id in self.ids(|job| is_gone(job.inside)) {
            self.update(session, now, id, |folder, sink| {
                if folder.is_local {
                    read_what_is_left(&folder.path, &mut folder.follower, sink);
                }
                folder.follower.fail(Failure::Lost, sink);
            });
        }
        self.to_delete.retain(|(inside, _)| !is_gone(*inside));
    }

    fn ids(&self, is_wanted: impl Fn(&Job) -> bool) -> Vec<CommandId> {
        let wanted = self.jobs.iter().filter(|(_, job)| is_wanted(job));
        wanted.map(|(&id, _)| id).collect()
    }
}

/// Reads a local folder for the last time.
fn read_what_is_left(path: &[u8], follower: &mut Follower, sink: &mut EventSink<'_>) {
    /// This covers every part of a background job. A detached one can be attached to again.
    const MAX_POLLS: usize = 12;
    let path = path_from_bytes(path.to_vec());
    for _ in 0..MAX_POLLS {
        let mut poll = follower.next_poll(4 << 20);
        // Deleting them would let the job write on.
        poll.deletes_read_parts = false;
        let Ok(mut report) = local::poll(&path, &poll) else {
            return;
        };
        // If the supervisor has gone, that is because the shell has, which is the cause to report.
        report.state.is_supervised = true;
        follower.on_report(report, sink);
        if follower.is_done() || !follower.is_behind() {
            return;
        }
    }
}
