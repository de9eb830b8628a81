//! Follows one job: decides on each visit to its folder, and turns what that brings into events.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::JobError;
use super::folder::{Report, STREAMS, Sight, Visit};
use super::lane::Lane;
use crate::session::{Failure, Interruption};
use crate::{CommandId, Event, Status};

/// How many visits in a row may fail.
const MOST_MISSES: u32 = 50;

/// Where a follower's events go, and what it needs to know of the session for them.
pub(super) struct Outlet<'a> {
    pub(super) now: Instant,
    pub(super) secrets: &'a [Vec<u8>],
    pub(super) events: &'a mut VecDeque<Event>,
}

pub(super) struct Follower {
    id: CommandId,
    is_detached: bool,
    started: Instant,
    lanes: [Lane; 2],
    sight: Sight,
    visited: Instant,
    /// When it last had news, or was asked to stop.
    stirred: Instant,
    wants_stop: bool,
    is_told_late: bool,
    misses: u32,
}

impl Follower {
    pub(super) fn new(now: Instant, id: CommandId, name: &str, is_detached: bool) -> Self {
        Self {
            id,
            is_detached,
            started: now,
            lanes: STREAMS.map(|stream| Lane::new(stream, name)),
            sight: Sight::default(),
            visited: now,
            stirred: now,
            wants_stop: false,
            is_told_late: false,
            misses: 0,
        }
    }

    pub(super) fn stop(&mut self, now: Instant) {
        (self.wants_stop, self.stirred) = (true, now);
    }

    pub(super) fn is_behind(&self) -> bool {
        let mut lanes = self.lanes.iter().zip(&self.sight.parts);
        lanes.any(|(lane, parts)| lane.is_behind(parts))
    }

    /// When the next visit is due: the longer a job is silent the later, within `pauses`.
    pub(super) fn due(&self, has_room: bool, [least, most]: [Duration; 2]) -> Instant {
        if has_room && self.misses == 0 && self.is_behind() {
            return self.visited;
        }
        let silence = self.visited.saturating_duration_since(self.stirred);
        self.visited + (silence / 32).clamp(least, most)
    }

    /// The next visit, which reads no more than `budget`.
    pub(super) fn plan(&mut self, budget: &mut u64) -> Visit {
        let mut visit = Visit {
            stops: self.wants_stop && !self.sight.is_stopped && self.sight.status.is_none(),
            ..Visit::default()
        };
        // Stderr is first, since it is seldom the flood.
        for (lane, parts) in self.lanes.iter_mut().zip(&self.sight.parts).rev() {
            if !self.is_detached {
                visit.spent.extend(lane.spent(parts));
            }
            visit.reads[lane.stream as usize] = lane.ask(parts, budget);
        }
        visit
    }

    /// Gives the job's last event, once it has ended.
    pub(super) fn on_report(&mut self, report: Report, outlet: &mut Outlet<'_>) -> Option<Event> {
        self.visited = outlet.now;
        let mut is_miss = report.sight.is_none();
        for (lane, data) in self.lanes.iter_mut().zip(&report.data) {
            match lane.take(data, outlet.secrets) {
                Some(bytes) => outlet.output(self.id, lane, bytes),
                None => is_miss = true,
            }
        }
        if let Some(sight) = report.sight {
            is_miss &= !self.on_sight(sight, outlet);
            if let Some(end) = self.end(outlet) {
                self.tell_time_out(outlet);
                return Some(end);
            }
        }
        self.misses = if is_miss { self.misses + 1 } else { 0 };
        let unreadable = || JobError::Unavailable {
            cause: "its folder cannot be read".to_owned(),
        };
        (self.misses > MOST_MISSES).then(|| self.fail(Failure::Job(unreadable()), outlet))
    }

    pub(super) fn fail(&mut self, failure: Failure, outlet: &mut Outlet<'_>) -> Event {
        for lane in &mut self.lanes {
            let rest = lane.flush(outlet.secrets);
            outlet.output(self.id, lane, rest);
        }
        let id = self.id;
        Event::Failed { id, failure }
    }

    /// Says whether any output was skipped.
    fn on_sight(&mut self, sight: Sight, outlet: &mut Outlet<'_>) -> bool {
        let (id, mut has_skipped) = (self.id, false);
        if sight != self.sight {
            self.stirred = outlet.now;
        }
        for (lane, parts) in self.lanes.iter_mut().zip(&sight.parts) {
            if let Some(count) = lane.skip(parts) {
                let (stream, rest) = (lane.stream, lane.flush(outlet.secrets));
                outlet.output(id, lane, rest);
                outlet
                    .events
                    .push_back(Event::Skipped { id, stream, count });
                has_skipped = true;
            }
        }
        let old = std::mem::replace(&mut self.sight, sight);
        // A wait returns at this event, so for a job that has ended it comes after the output.
        if self.sight.is_kept && self.sight.status.is_none() {
            self.tell_time_out(outlet);
        }
        if self.sight.is_unstoppable && !old.is_unstoppable {
            outlet.events.push_back(Event::Unstoppable { id });
        }
        has_skipped
    }

    fn tell_time_out(&mut self, outlet: &mut Outlet<'_>) {
        if self.sight.is_late && !std::mem::replace(&mut self.is_told_late, true) {
            outlet.events.push_back(Event::TimedOut { id: self.id });
        }
    }

    fn end(&mut self, outlet: &mut Outlet<'_>) -> Option<Event> {
        let [stdout, stderr] = &self.lanes;
        let is_whole = stdout.is_ended() && (stderr.is_ended() || self.sight.parts[1].is_empty());
        let told = self.sight.status.as_ref().filter(|_| is_whole);
        match told.map(|status| status.parse()) {
            Some(Ok(code)) => Some(Event::Finished {
                id: self.id,
                status: Status::of_wait(code),
                duration: outlet.now.saturating_duration_since(self.started),
                cwd: None,
                interruption: self.sight.is_stopped.then(|| Interruption {
                    cut_short: true,
                    ..Interruption::default()
                }),
                ended_shell: false,
                input_unread: false,
            }),
            None if self.sight.is_kept || self.is_behind() => None,
            _ => Some(self.fail(Failure::Job(JobError::Lost), outlet)),
        }
    }
}

impl Outlet<'_> {
    fn output(&mut self, id: CommandId, lane: &Lane, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            let (stream, bytes) = (lane.stream, bytes.into());
            self.events.push_back(Event::Output { id, stream, bytes });
        }
    }
}
