//! A barrier is a harmless line that the shell answers with a marker. The answer shows that the shell
//! has read everything before it, and is at its prompt.
//!
//! The session types one after keys or a signal, and before the last line of a long command. An
//! unanswered barrier is typed again, each time with twice the wait.

use std::time::{Duration, Instant};

use super::{after, millis};

/// The first wait after a signal. It is short, since a shell that is still handling SIGINT discards the
/// line that it is reading.
pub(super) const AFTER_SIGNAL: Duration = millis(100);
/// The first wait after a long text. A terminal whose reader lags can put its echo into the answer, and
/// so spoil it.
pub(super) const AFTER_LONG_TEXT: Duration = millis(1000);
const OVERDUE: Duration = millis(400);
const HOPELESS: Duration = millis(1600);

/// The latest barrier. An answer to an earlier one does not count, since the latest line would still be
/// there for the next command to read.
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

    /// Returns the same barrier, with its wait starting now.
    pub(super) fn restarted(&self, now: Instant) -> Self {
        Self::new(now, self.number, self.wait)
    }

    pub(super) fn is_answered_by(&self, number: u64) -> bool {
        self.number == number
    }

    pub(super) fn deadline(&self) -> Instant {
        self.retry_at
    }

    /// How long to wait for the barrier that replaces this one.
    pub(super) fn next_wait(&self) -> Duration {
        self.wait.saturating_mul(2)
    }

    /// Whether so many barriers have gone unanswered that another program may have the terminal.
    pub(super) fn is_overdue(&self) -> bool {
        self.wait >= OVERDUE
    }

    /// Whether so many have gone unanswered that the shell must have lost the wrapper.
    pub(super) fn is_hopeless(&self) -> bool {
        self.wait >= HOPELESS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unanswered_barrier_doubles_the_wait_until_the_shell_is_given_up() {
        let now = Instant::now();
        let again = |last: &Barrier| Some(Barrier::new(now, last.number() + 1, last.next_wait()));
        let barriers = std::iter::successors(Some(Barrier::new(now, 1, AFTER_SIGNAL)), again);
        let states: Vec<_> = (barriers.take(5))
            .map(|it| u8::from(it.is_overdue()) + u8::from(it.is_hopeless()))
            .collect();
        assert_eq!(states, [0, 0, 1, 1, 2]);
    }
}
