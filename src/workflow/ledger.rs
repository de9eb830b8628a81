//! What each step has come to, and what follows from that for the others.

use super::recipe::{Node, Recipe, Shape};
use super::report::{Progress, Step, StepReport, Verdict};
use super::schedule::Schedule;
use super::teller::Teller;

#[derive(Default)]
enum Entry {
    #[default]
    Open,
    /// It has failed like this, and may run again.
    Retried(StepReport),
    Settled(StepReport),
}

pub(super) struct Ledger {
    pub(super) nodes: Vec<Node>,
    pub(super) schedule: Schedule,
    pub(super) teller: Teller,
    entries: Vec<Entry>,
    unsettled: usize,
    shape: Shape,
    keep_going: bool,
}

impl Ledger {
    /// Takes the steps out of `recipe`.
    pub(super) fn new(recipe: &mut Recipe, schedule: Schedule) -> Self {
        let nodes = std::mem::take(&mut recipe.nodes);
        Self {
            entries: nodes.iter().map(|_| Entry::Open).collect(),
            unsettled: nodes.len(),
            nodes,
            schedule,
            teller: Teller::new(recipe.shape == Shape::Text),
            shape: recipe.shape,
            keep_going: recipe.keep_going,
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.unsettled == 0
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
                Entry::Settled(report) if report.verdict != Verdict::Skipped => Some(report),
                _ => None,
            })
    }

    /// Has a step that failed run again, and says whether it will.
    pub(super) fn retry(&mut self, report: &StepReport) -> bool {
        let step = report.step.index();
        let will = report.attempts <= self.nodes[step].retries && self.schedule.give_back(step);
        if will {
            self.entries[step] = Entry::Retried(report.clone());
            self.teller
                .tell_in_turn(step, Progress::Retrying(report.clone()));
        }
        will
    }

    /// Ends a step that will not start, or start again.
    pub(super) fn skip(&mut self, step: usize) {
        match &self.entries[step] {
            Entry::Retried(last) => self.end(last.clone()),
            _ => self.end(StepReport::skipped(self.step(step))),
        }
    }

    pub(super) fn end(&mut self, report: StepReport) {
        let step = report.step.index();
        self.unsettled -= 1;
        if self.stops_the_rest(&report) {
            let is_meant = |other: usize| other > step && !self.nodes[other].always;
            self.schedule.doom_all(is_meant);
        }
        self.schedule
            .end(step, report.verdict == Verdict::Succeeded);
        self.teller
            .tell_in_turn(step, Progress::Ended(report.clone()));
        self.entries[step] = Entry::Settled(report);
    }

    /// In a graph, the schedule skips what depends on a failure.
    fn stops_the_rest(&self, report: &StepReport) -> bool {
        let has_failed = matches!(report.verdict, Verdict::Failed | Verdict::TimedOut);
        match self.shape {
            _ if self.keep_going || !has_failed => false,
            Shape::Row | Shape::Chain => true,
            Shape::Graph => false,
            Shape::Text => report.is_cut_short(),
        }
    }

    pub(super) fn take_reports(&mut self) -> Vec<StepReport> {
        let settled = self.entries.drain(..).filter_map(|entry| match entry {
            Entry::Settled(report) => Some(report),
            _ => None,
        });
        settled.collect()
    }
}
