//! A task's timer, and its share of the runtime.

use std::pin::Pin;
use std::task::Context;
use std::time::Instant;

use tokio::time::Sleep;

/// How many reads a pump makes before other tasks get a turn.
pub(crate) const BUDGET: usize = 16;

#[derive(Default)]
pub(crate) struct Timer(Option<(Instant, Pin<Box<Sleep>>)>);

impl Timer {
    /// Whether `at` may have come. If not, the task is woken by then.
    pub(crate) fn has_expired(&mut self, at: Option<Instant>, cx: &mut Context<'_>) -> bool {
        let Some(at) = at else {
            self.0 = None;
            return false;
        };
        // tokio would round no time at all up to a millisecond.
        let left = at.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return true;
        }
        // Ringing early is harmless, and cheaper than moving the timer for every chunk.
        self.0.take_if(|(set, _)| at < *set);
        let (_, sleep) = (self.0).get_or_insert_with(|| (at, Box::pin(tokio::time::sleep(left))));
        let rings = sleep.as_mut().poll(cx).is_ready();
        self.0.take_if(|_| rings);
        rings
    }
}
