//! A harmless line whose answer shows that the shell has read all before it.

use std::time::{Duration, Instant};

use super::{after, millis};

/// A shell that is still handling SIGINT discards the line that it is reading.
pub(super) const AFTER_SIGNAL: Duration = millis(100);
/// A terminal whose reader lags can put its echo into the answer, and spoil it.
pub(super) const AFTER_LONG_TEXT: Duration = millis(1000);
const OVERDUE: Duration = millis(400);
const HOPELESS: Duration = millis(1600);

/// Only the latest barrier counts: an earlier one leaves a line for the next command to read.
pub(super) struct Barrier {
    number: u64,
    wait: Duration,
    retry_at: Instant,
}

impl Barrier {
    pub(super) fn new(now: Instant, number: u64, wait: Duration) -> Self {
        Self {
            number,
            wait,
            retry_at: after(now, wait),
        }
    }

    pub(super) fn number(&self) -> u64 {
        self.number
    }

    /// The same barrier, with its time starting now.
    pub(super) fn restarted(&self, now: Instant) -> Self {
        Self::new(now, self.number, self.wait)
    }

    pub(super) fn is_answered_by(&self, number: u64) -> bool {
        self.number == number
    }

    pub(super) fn deadline(&self) -> Instant {
        self.retry_at
    }

    /// How long the barrier that replaces this one gets.
    pub(super) fn next_wait(&self) -> Duration {
        self.wait.saturating_mul(2)
    }

    /// Something else may have the terminal.
    pub(super) fn is_overdue(&self) -> bool {
        self.wait >= OVERDUE
    }

    /// A shell that has answered none by now has lost the wrapper.
    pub(super) fn is_hopeless(&self) -> bool {
        self.wait >= HOPELESS
    }
}
