//! Decides which steps of a plan wait for which, by comparing the files that they read and write.
//!
//! The steps that run alone divide a text into *stages*, and only the steps within a stage are
//! compared. A stage has a limited size, so the work grows linearly with the text.

use std::ops::Range;

use super::effects::Effects;
use super::inputs::Inputs;
use super::steps::{Order, Plan, PlannedStep};

/// A bit set of the steps of one stage, by their position in it.
type Steps = u128;

const MAX_STEPS: usize = Steps::BITS as usize;
const MAX_PATHS: usize = 512;

#[derive(Default)]
pub(super) struct Ordering {
    steps: Vec<PlannedStep>,
    stages: Vec<Range<usize>>,
    /// For each step of the current stage, the steps that it waits for directly or indirectly.
    stage: Vec<Steps>,
    paths: usize,
}

impl Ordering {
    pub(super) fn add(&mut self, mut step: PlannedStep) {
        self.paths += step.effects.paths();
        if self.stage.len() == MAX_STEPS || self.paths > MAX_PATHS {
            let reason =
                format!("at most {MAX_STEPS} steps and {MAX_PATHS} paths in a row are compared");
            step.alone.get_or_insert(reason);
        }
        let first = self.steps.len() - self.stage.len();
        let mut awaited: Steps = 0;
        for (position, its_own) in self.stage.iter().enumerate().rev() {
            let index = first + position;
            if awaited & (1 << position) == 0
                && let Some(reason) = self.reason(index, &step)
            {
                step.after.push(Order { index, reason });
                awaited |= (1 << position) | its_own;
            }
        }
        if let Some(index) = first.checked_sub(1).filter(|_| awaited == 0) {
            let reason = "that runs alone".into();
            step.after.push(Order { index, reason });
        }
        step.after.reverse();
        match step.alone {
            Some(_) => self.close_stage(),
            None => self.stage.push(awaited),
        }
        self.steps.push(step);
    }

    pub(super) fn finish(mut self, inputs: Inputs) -> Plan {
        self.close_stage();
        Plan {
            steps: self.steps,
            stages: self.stages,
            inputs,
        }
    }

    /// Ends the current stage, and records it if any of its steps can overlap.
    fn close_stage(&mut self) {
        let end = self.steps.len();
        let waits_for_all =
            |(position, awaited): (usize, &Steps)| awaited.count_ones() as usize == position;
        if !self.stage.iter().enumerate().all(waits_for_all) {
            self.stages.push(end - self.stage.len()..end);
        }
        self.stage.clear();
        self.paths = 0;
    }

    /// Why the `next` step must wait for the one at `index`, if it must.
    fn reason(&self, index: usize, next: &PlannedStep) -> Option<String> {
        if next.alone.is_some() {
            return Some("this runs alone".into());
        }
        let is_joined = next.follows_and && index + 1 == self.steps.len();
        match (
            conflict(&self.steps[index].effects, &next.effects),
            is_joined,
        ) {
            (Some(conflict), true) => Some(format!("`&&` joins them, and {conflict}")),
            // Not even a step that only reads starts early. In `test -f done && cat result`, it
            // would read what another process has not finished writing.
            (None, true) => Some("`&&` joins them".into()),
            (conflict, _) => conflict,
        }
    }
}

/// Describes a file that one of two steps writes and that the other may use too, if there is one.
fn conflict(earlier: &Effects, later: &Effects) -> Option<String> {
    let kinds = [
        ("writes", &earlier.writes, "reads", &later.reads),
        ("writes", &earlier.writes, "writes", &later.writes),
        ("reads", &earlier.reads, "writes", &later.writes),
    ];
    kinds.iter().find_map(|(did, theirs, does, ours)| {
        let mut pairs = theirs
            .iter()
            .flat_map(|their| ours.iter().map(move |our| (their, our)));
        let (their, our) = pairs.find(|(their, our)| their.may_overlap(our))?;
        Some(match their.as_str() == our.as_str() {
            true => format!("that {did} {their}, and this {does} it"),
            false => format!("that {did} {their}, and this {does} {our}"),
        })
    })
}
