//! The lock around a driver.

use std::sync::{Mutex, PoisonError};
use std::task::Waker;
use std::time::Instant;

use super::driver::Driver;
use super::waiters::Waiter;
use super::waits::{Condition, Wait};

/// A driver that callers and pumps share.
pub(crate) struct SharedDriver(Mutex<Driver>);

impl SharedDriver {
    pub(crate) fn new(driver: Driver) -> Self {
        Self(Mutex::new(driver))
    }

    /// Changes the driver, carries out what follows, and wakes whoever that concerns.
    pub(crate) fn with<T>(&self, change: impl FnOnce(&mut Driver, Instant) -> T) -> T {
        // After a panic in here, the shell must still be closed.
        let mut driver = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let result = change(&mut driver, now);
        driver.settle(now);
        driver.wake();
        result
    }

    /// Tries a condition. If it does not hold yet, `waker` is woken at the next news, provided that
    /// `waiter` is still there.
    pub(crate) fn check<T>(
        &self,
        condition: &mut impl Condition<T>,
        waiter: &Waiter,
        waker: &Waker,
    ) -> Wait<T> {
        self.with(|driver, now| {
            let wait = condition(driver, now);
            if let Wait::Pending(_) = wait {
                driver.waiters.add(waiter, waker);
            }
            wait
        })
    }
}
