//! Records the result of each step. When a step ends, this module updates the schedule, skips the
//! steps that a failure rules out, and queues the progress event for the caller.

use super::definition::{Definition, Kind, Node};
use super::progress::ProgressQueue;
use super::report::{Progress, Step, StepReport, Verdict};
use super::schedule::Schedule;

#[derive(Default)]
enum Entry {
    #[default]
    Open,
    /// The step has failed with this report, and is to run again.
    Retried(StepReport),
    Ended(StepReport),
}

pub(super) struct Results {
    pub(super) nodes: Vec<Node>,
    pub(super) schedule: Schedule,
    pub(super) progress: ProgressQueue,
    entries: Vec<Entry>,
    remaining: usize,
    kind: Kind,
    keep_going: bool,
}

impl Results {
    /// Moves the steps out of `definition`.
    pub(super) fn new(definition: &mut Definition, schedule: Schedule) -> Self {
        let nodes = std::mem::take(&mut definition.nodes);
        Self {
            entries: nodes.iter().map(|_| Entry::Open).collect(),
            remaining: nodes.len(),
            nodes,
            schedule,
            progress: ProgressQueue::new(definition.kind == Kind::Plan),
            kind: definition.kind,
            keep_going: definition.keep_going,
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.remaining == 0
    }

    pub(super) fn step(&self, index: usize) -> Step {
        Step {
            name: self.nodes[index].name.clone(),
            number: index + 1,
            total: self.nodes.len(),
        }
    }

    /// How often a step has run and failed.
    pub(super) fn attempts(&self, step: usize) -> u32 {
        match &self.entries[step] {
            Entry::Retried(last) => last.attempts,
            _ => 0,
        }
    }

    /// The last step before `step` that has run.
    pub(super) fn last_before(&self, step: usize) -> Option<&StepReport> {
        self.entries[..step]
            .iter()
            .rev()
            .find_map(|entry| match entry {
                Entry::Ended(report) if report.verdict != Verdict::Skipped => Some(report),
                _ => None,
            })
    }

    /// Schedules a failed step again if it has retries left, and returns whether it did.
    pub(super) fn retry(&mut self, report: &StepReport) -> bool {
        let step = report.step.index();
        let will = report.attempts <= self.nodes[step].retries && self.schedule.retry(step);
        if will {
            self.entries[step] = Entry::Retried(report.clone());
            self.progress
                .push_in_order(step, Progress::Retrying(report.clone()));
        }
        will
    }

    /// Ends a step without running it. A step that was waiting for a retry keeps its last failure.
    pub(super) fn skip(&mut self, step: usize) {
        match &self.entries[step] {
            Entry::Retried(last) => self.end(last.clone()),
            _ => self.end(StepReport::skipped(self.step(step))),
        }
    }

    pub(super) fn end(&mut self, report: StepReport) {
        let step = report.step.index();
        self.remaining -= 1;
        if self.stops_the_rest(&report) {
            let is_meant = |other: usize| other > step && !self.nodes[other].always;
            self.schedule.skip_all(is_meant);
        }
        self.schedule
            .end(step, report.verdict == Verdict::Succeeded);
        self.progress
            .push_in_order(step, Progress::Ended(report.clone()));
        self.entries[step] = Entry::Ended(report);
    }

    /// Whether this result skips all later steps. In a graph it never does, because the schedule
    /// skips just the steps that depend on a failure.
    fn stops_the_rest(&self, report: &StepReport) -> bool {
        let has_failed = matches!(report.verdict, Verdict::Failed | Verdict::TimedOut);
        match self.kind {
            _ if self.keep_going || !has_failed => false,
            Kind::Sequence | Kind::Chain => true,
            Kind::Graph => false,
            Kind::Plan => report.is_cut_short(),
        }
    }

    pub(super) fn take_reports(&mut self) -> Vec<StepReport> {
        let ended = self.entries.drain(..).filter_map(|entry| match entry {
            Entry::Ended(report) => Some(report),
            _ => None,
        });
        ended.collect()
    }
}
