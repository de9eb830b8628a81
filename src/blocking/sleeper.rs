//! The blocking pump's loop: sleep until a descriptor or a timer is due, and serve it.

use std::io;
use std::time::Instant;

use super::pump::{THIS_THREAD, park};
use crate::adapter::driver::{Driver, Hub};
use crate::adapter::waits::{Condition, Wait};

pub(super) enum Sleeper {
    /// Other threads move the bytes.
    Timers,
    #[cfg(all(unix, feature = "pipes"))]
    Descriptors(super::poller::Poller),
}

impl Sleeper {
    #[cfg_attr(not(all(unix, feature = "pipes")), expect(unused_variables))]
    pub(super) fn new(driver: &Driver) -> io::Result<Self> {
        #[cfg(all(unix, feature = "pipes"))]
        if driver.local.is_some() {
            return super::poller::Poller::new().map(Self::Descriptors);
        }
        Ok(Self::Timers)
    }

    pub(super) fn pump_until<T>(&mut self, hub: &Hub, condition: &mut impl Condition<T>) -> T {
        loop {
            let wait = hub.with(|driver, now| {
                driver.unpark_pump();
                #[cfg(all(unix, feature = "pipes"))]
                if let Self::Descriptors(poller) = self {
                    poller.serve(driver, now);
                }
                driver.on_timer(now);
                driver.settle(now);
                driver.wake();
                match condition(driver, now) {
                    Wait::Pending(until) => {
                        Wait::Pending(self.prepare(driver).into_iter().chain(until).min())
                    }
                    done => done,
                }
            });
            match (wait, &mut *self) {
                (Wait::Done(result), _) => return result,
                (Wait::Pending(until), Self::Timers) => park(until),
                #[cfg(all(unix, feature = "pipes"))]
                (Wait::Pending(until), Self::Descriptors(poller)) => poller.sleep(until),
            }
        }
    }

    /// Notes what to sleep on, and gives the driver's timer.
    fn prepare(&mut self, driver: &mut Driver) -> Option<Instant> {
        match self {
            Self::Timers => THIS_THREAD.with(|waker| driver.park_pump(waker)).timer,
            #[cfg(all(unix, feature = "pipes"))]
            Self::Descriptors(poller) => poller.prepare(driver),
        }
    }
}
