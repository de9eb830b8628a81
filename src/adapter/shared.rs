//! The lock that lets callers and an event loop share one driver, and the future that waits on it.

use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::time::Instant;

use super::driver::Driver;
use super::event_source::EventSource;
use super::waiters::Waiter;
use super::waits::{Condition, Wait};

/// One wait in this many first yields to the executor. While output floods in, every wait is over
/// at once, and a task that reads in a loop would otherwise keep all other tasks from running.
const WAITS_PER_YIELD: usize = 32;

pub(crate) struct SharedDriver<D = Driver> {
    driver: Mutex<D>,
    wait_count: AtomicUsize,
}

impl<D: EventSource> SharedDriver<D> {
    pub(crate) fn new(driver: D) -> Self {
        Self {
            driver: Mutex::new(driver),
            wait_count: AtomicUsize::new(1),
        }
    }

    /// Changes the driver, carries out what follows from the change, and wakes whoever it concerns.
    pub(crate) fn with<T>(&self, change: impl FnOnce(&mut D, Instant) -> T) -> T {
        // A poisoned lock is used all the same, so that the shell can still be closed after a panic.
        let mut driver = self.driver.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let result = change(&mut driver, now);
        driver.advance(now);
        driver.wake();
        result
    }

    /// Tries a condition once. If it does not hold yet, `waker` is woken at the next change or at
    /// the condition's deadline, unless `waiter` has been dropped by then.
    pub(crate) fn check<T>(
        &self,
        condition: &mut impl Condition<T, D>,
        waiter: &Waiter,
        waker: &Waker,
    ) -> Wait<T> {
        self.with(|driver, now| {
            let wait = condition(driver, now);
            if let Wait::Pending(deadline) = wait {
                driver.add_waiter(waiter, waker, deadline);
            }
            wait
        })
    }

    /// Waits until `condition` holds. The event loop keeps the time, so this needs no runtime.
    pub(crate) async fn wait<T>(&self, mut condition: impl Condition<T, D>) -> T {
        let count = self.wait_count.fetch_add(1, Ordering::Relaxed);
        let mut must_yield = count.is_multiple_of(WAITS_PER_YIELD);
        let waiter = Waiter::default();
        poll_fn(|cx| {
            if std::mem::take(&mut must_yield) {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            self.check(&mut condition, &waiter, cx.waker()).into()
        })
        .await
    }
}
