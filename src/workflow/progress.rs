//! Queues progress events for the caller. When the steps of a plan run in parallel, a step's output
//! and result are held back until the steps before it have been reported.

use std::collections::{BTreeMap, VecDeque};

use super::report::{Progress, Step};

/// How much output may be held back. Beyond this, the output of later steps is not read.
const MAX_HELD: usize = 16 << 20;

#[derive(Default)]
pub(super) struct ProgressQueue {
    ready: VecDeque<Progress>,
    /// The first step that has not ended, or `None` if events need not keep the order of the steps.
    head: Option<usize>,
    held: BTreeMap<usize, Vec<Progress>>,
    held_bytes: usize,
}

impl ProgressQueue {
    pub(super) fn new(keeps_order: bool) -> Self {
        Self {
            head: keeps_order.then_some(0),
            ..Self::default()
        }
    }

    pub(super) fn next(&mut self) -> Option<Progress> {
        self.ready.pop_front()
    }

    pub(super) fn push(&mut self, progress: Progress) {
        self.ready.push_back(progress);
    }

    /// Queues an event of `step`, or holds it back until all earlier steps have ended.
    pub(super) fn push_in_order(&mut self, step: usize, progress: Progress) {
        if self.must_wait(step) {
            self.held_bytes += cost(&progress);
            return self.held.entry(step).or_default().push(progress);
        }
        self.ready.push_back(progress);
        while let Some(head) = self.head
            && matches!(self.ready.back(), Some(Progress::Ended(ended)) if ended.step.index() == head)
        {
            self.head = Some(head + 1);
            let released = self.release(head + 1);
            self.ready.extend(released);
        }
    }

    /// Tells the caller that a step has finished, if its result has to be held back.
    pub(super) fn on_finished(&mut self, step: &Step) {
        if self.must_wait(step.index()) {
            self.push(Progress::Held(step.clone()));
        }
    }

    pub(super) fn has_room_for(&self, step: usize) -> bool {
        !self.must_wait(step) || self.held_bytes < MAX_HELD
    }

    /// Takes the events that were held back for a step.
    fn release(&mut self, step: usize) -> Vec<Progress> {
        let held = self.held.remove(&step).unwrap_or_default();
        self.held_bytes -= held.iter().map(cost).sum::<usize>();
        held
    }

    fn must_wait(&self, step: usize) -> bool {
        self.head.is_some_and(|head| head != step)
    }
}

fn cost(progress: &Progress) -> usize {
    match progress {
        Progress::Output { bytes, .. } => size_of::<Progress>() + bytes.len(),
        _ => 0,
    }
}
