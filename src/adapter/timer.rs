//! A resettable timer for an event loop that runs as a tokio task, and the limit on how long such a
//! loop runs before it yields.

use std::pin::Pin;
use std::task::Context;
use std::time::Instant;

use tokio::time::Sleep;

/// How many reads an event loop makes before it yields to other tasks.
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
        // tokio would round a wait of zero up to a millisecond.
        let left = at.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return true;
        }
        // Expiring early is harmless, and cheaper than moving the timer for every chunk.
        self.0.take_if(|(set, _)| at < *set);
        let (_, sleep) = (self.0).get_or_insert_with(|| (at, Box::pin(tokio::time::sleep(left))));
        let has_expired = sleep.as_mut().poll(cx).is_ready();
        self.0.take_if(|_| has_expired);
        has_expired
    }
}
