//! The trait for what an event loop serves: the driver of a shell, or the state of a `tmux::Job`.

use std::task::Waker;
use std::time::Instant;

use super::port_io::PollSet;
use super::waiters::Waiter;
use crate::sys::{Descriptor, Interest};

/// State that an event loop feeds with bytes and the time, and that callers wait on.
pub(crate) trait EventSource: Send + 'static {
    /// What to wait on. A descriptor's place in this list is its *slot*.
    fn descriptors(&self) -> Vec<Descriptor>;

    /// What to wait for on a slot.
    fn interest(&self, slot: usize, poll_set: &PollSet) -> Interest;

    /// Tells an event loop what to sleep on. `waker` is woken if it should look again sooner.
    fn park_loop(&mut self, waker: &Waker) -> PollSet;

    /// Notes that the event loop is awake, and will ask again before it sleeps.
    fn unpark_loop(&mut self);

    /// Reads once from a slot that was found readable, and says whether there may be more.
    fn on_readable(
        &mut self,
        now: Instant,
        poll_set: &PollSet,
        slot: usize,
        buffer: &mut [u8],
    ) -> bool;

    /// Does the work that no descriptor shows, and runs the timers that are due.
    fn poll(&mut self, now: Instant);

    /// Carries out what follows from a change, such as writing.
    fn advance(&mut self, now: Instant);

    /// Wakes the waiters if anything has changed, and the event loop if it sleeps on the wrong things.
    fn wake(&mut self);

    /// Has `waker` woken at the next change, or at `deadline`.
    fn add_waiter(&mut self, waiter: &Waiter, waker: &Waker, deadline: Option<Instant>);

    /// Starts to end it.
    fn close(&mut self, now: Instant);

    /// Ends it at once, because its event loop cannot go on.
    #[cfg(feature = "async")]
    fn abort(&mut self, now: Instant);

    /// Whether it has ended, so that the event loop can stop.
    fn is_over(&self) -> bool;
}
