//! Which jobs are visited when, and by which way.

use std::time::{Duration, Instant};

use super::far::{Answer, Errand};
use super::folder::Report;
use super::follower::Outlet;
use super::{Job, Jobs, Place, Purpose, near};
use crate::marker::path_from_bytes;
use crate::session::{Failure, Session};
use crate::{CommandId, Event};

/// The most output that is fetched at one go, so that nothing else waits long.
const BUDGET: u64 = 256 * 1024;
/// The shortest and the longest pause between two visits.
const NEAR_PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];
const FAR_PAUSES: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(500)];

impl Jobs {
    /// When [`advance`](Self::advance) has work, if nothing else happens.
    #[inline]
    pub(crate) fn due(
        &self,
        session: &Session,
        has_room: impl Fn(CommandId) -> bool,
    ) -> Option<Instant> {
        self.jobs.first_key_value()?;
        Some(self.schedule(session.free_shell(), has_room).first()?.0)
    }

    /// Makes the visits that are due, and says whether there may be events or a line to type.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        session: &mut Session,
        now: Instant,
        has_room: impl Fn(CommandId) -> bool,
    ) -> bool {
        if self.jobs.is_empty() && self.litter.is_empty() {
            return false;
        }
        let is_left = |inside: Option<CommandId>| inside.is_some_and(|it| !session.is_entered(it));
        self.abandon(session, now, is_left);
        self.jobs.retain(|_, job| {
            !(job.is_detached && job.is_released && !job.is_stopping && job.place.is_some())
        });
        let free = session.free_shell();
        let mut schedule = self.schedule(free, &has_room);
        let (mut errand, mut visited, mut budget) = (Errand::default(), Vec::new(), BUDGET);
        let has_litter = self.litter.iter().any(|(inside, _)| Some(*inside) == free);
        // An errand costs the same for one job as for all.
        let goes = has_litter || (schedule.iter()).any(|&(due, _, is_near)| !is_near && due <= now);
        schedule.retain(|&(due, _, is_near)| if is_near { due <= now } else { goes });
        for (_, id, is_near) in schedule {
            let Some(Job {
                name,
                place: Some(place),
                ..
            }) = self.jobs.get_mut(&id)
            else {
                continue;
            };
            let visit = match (has_room(id), budget) {
                // It stays first in line.
                (true, 0) if place.follower.is_behind() => continue,
                (true, _) => place.follower.plan(&mut budget),
                (false, _) => place.follower.plan(&mut 0),
            };
            if is_near {
                let report = near::visit(&path_from_bytes(place.folder.clone()), &visit);
                self.on_report(session, now, id, report);
            } else {
                errand.visit(name, &place.folder, &visit);
                visited.push(id);
            }
        }
        if let Some(inside) = free.filter(|_| goes) {
            for (_, folder) in self.litter.extract_if(.., |(own, _)| *own == inside) {
                errand.add("delete", &folder);
            }
            // A free shell has room for it.
            let _ = self.submit(
                session,
                now,
                inside,
                errand.into_command(),
                Purpose::Errand(visited),
            );
        }
        goes || !self.events.is_empty()
    }

    /// The jobs that can be visited while this shell is `free`, soonest first, and whether each is near.
    fn schedule(
        &self,
        free: Option<Option<CommandId>>,
        has_room: impl Fn(CommandId) -> bool,
    ) -> Vec<(Instant, CommandId, bool)> {
        let entries = self.jobs.iter().filter_map(|(&id, job)| {
            let place = job.place.as_ref()?;
            let pauses = match place.is_near {
                true => NEAR_PAUSES,
                false => (free == Some(job.inside)).then_some(FAR_PAUSES)?,
            };
            Some((place.follower.due(has_room(id), pauses), id, place.is_near))
        });
        let mut schedule: Vec<_> = entries.collect();
        schedule.sort_unstable();
        schedule
    }

    pub(super) fn on_errand(
        &mut self,
        session: &Session,
        now: Instant,
        visited: Vec<CommandId>,
        printed: &[u8],
    ) {
        let printed = String::from_utf8_lossy(printed);
        let answer = Answer::new(&printed);
        for id in visited {
            if let Some(report) = self.jobs.get(&id).map(|job| answer.report(&job.name)) {
                self.on_report(session, now, id, report);
            }
        }
    }

    fn on_report(&mut self, session: &Session, now: Instant, id: CommandId, report: Report) {
        let (secrets, events) = (session.secrets(), &mut self.events);
        let mut outlet = Outlet {
            now,
            secrets,
            events,
        };
        let place = self.jobs.get_mut(&id).and_then(|job| job.place.as_mut());
        if let Some(end) = place.and_then(|place| place.follower.on_report(report, &mut outlet)) {
            self.close(id, end);
        }
    }

    /// Ends the jobs whose shell `is_gone`, after what output of theirs can still be had.
    pub(super) fn abandon(
        &mut self,
        session: &Session,
        now: Instant,
        is_gone: impl Fn(Option<CommandId>) -> bool,
    ) {
        let gone = self.jobs.iter().filter(|(_, job)| is_gone(job.inside));
        for id in gone.map(|(&id, _)| id).collect::<Vec<_>>() {
            let (secrets, events) = (session.secrets(), &mut self.events);
            let mut outlet = Outlet {
                now,
                secrets,
                events,
            };
            // One that has not started ends as its opening does.
            if let Some(place) = self.jobs.get_mut(&id).and_then(|job| job.place.as_mut()) {
                let end = place.drain(&mut outlet);
                self.close(id, end);
            }
        }
        self.litter.retain(|(inside, _)| !is_gone(*inside));
    }
}

impl Place {
    /// Reads a near folder for the last time, and gives the job's last event.
    fn drain(&mut self, outlet: &mut Outlet<'_>) -> Event {
        // Enough for every part that is stored, while a detached job may add more for ever.
        const VISITS: usize = 12;
        let folder = path_from_bytes(self.folder.clone());
        for _ in (0..VISITS).filter(|_| self.is_near) {
            let mut visit = self.follower.plan(&mut { u64::MAX });
            visit.spent.clear();
            match self
                .follower
                .on_report(near::visit(&folder, &visit), outlet)
            {
                Some(end @ Event::Finished { .. }) => return end,
                None if self.follower.is_behind() => {}
                _ => break,
            }
        }
        self.follower.fail(Failure::Lost, outlet)
    }
}
