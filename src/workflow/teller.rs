//! Progress on its way to the caller. For a plan, output and results keep the order of the text.

use std::collections::{BTreeMap, VecDeque};

use super::report::{Progress, Step};

/// How much may wait for earlier steps. Beyond it, the later steps are not read.
const MAX_HELD: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Teller {
    untold: VecDeque<Progress>,
    /// The first step that has not ended, if the order is kept.
    head: Option<usize>,
    held: BTreeMap<usize, Vec<Progress>>,
    held_bytes: usize,
}

impl Teller {
    pub(super) fn new(keeps_order: bool) -> Self {
        Self {
            head: keeps_order.then_some(0),
            ..Self::default()
        }
    }

    pub(super) fn next(&mut self) -> Option<Progress> {
        self.untold.pop_front()
    }

    pub(super) fn tell_now(&mut self, progress: Progress) {
        self.untold.push_back(progress);
    }

    /// Tells it once all earlier steps have ended.
    pub(super) fn tell_in_turn(&mut self, step: usize, progress: Progress) {
        if self.must_wait(step) {
            self.held_bytes += cost(&progress);
            return self.held.entry(step).or_default().push(progress);
        }
        self.untold.push_back(progress);
        while let Some(head) = self.head
            && matches!(self.untold.back(), Some(Progress::Ended(ended)) if ended.step.index() == head)
        {
            self.head = Some(head + 1);
            let released = self.release(head + 1);
            self.untold.extend(released);
        }
    }

    /// The step's command is over. If its result cannot be told yet, that is told.
    pub(super) fn on_finished(&mut self, step: &Step) {
        if self.must_wait(step.index()) {
            self.tell_now(Progress::Held(step.clone()));
        }
    }

    pub(super) fn has_room_for(&self, step: usize) -> bool {
        !self.must_wait(step) || self.held_bytes < MAX_HELD
    }

    /// Takes what is held of a step.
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
