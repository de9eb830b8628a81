//! The loop for threads: sleep until the port or a timer is due, and serve it.

use std::io;
use std::time::Instant;

use crate::adapter::READ_SIZE;
use crate::adapter::driver::Driver;
use crate::adapter::port_io::PollSet;
use crate::adapter::shared::SharedDriver;
use crate::adapter::waits::{Condition, Wait};
use crate::sys::Poller;

pub(super) struct Sleeper {
    poller: Poller,
    /// What the last sleep was for.
    plan: Option<PollSet>,
    buffer: Box<[u8]>,
}

impl Sleeper {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            poller: Poller::new()?,
            plan: None,
            buffer: vec![0; READ_SIZE].into(),
        })
    }

    /// It looks at the port at least once, or a series of short waits would read nothing.
    pub(super) fn pump_until<T>(
        &mut self,
        hub: &SharedDriver,
        condition: &mut impl Condition<T>,
    ) -> T {
        let (mut early, mut has_looked) = (None, false);
        loop {
            let wait = hub.with(|driver, now| {
                self.serve(driver, now);
                let until = match early.take().unwrap_or_else(|| condition(driver, now)) {
                    Wait::Pending(until) => until,
                    done if has_looked => return done,
                    done => {
                        early = Some(done);
                        Some(now)
                    }
                };
                Wait::Pending(self.prepare(driver).into_iter().chain(until).min())
            });
            match wait {
                Wait::Done(result) => return result,
                Wait::Pending(until) => self.poller.sleep(until),
            }
            has_looked = true;
        }
    }

    /// Reads what the last sleep found. Writing is part of every change to the driver.
    fn serve(&mut self, driver: &mut Driver, now: Instant) {
        driver.unpark_pump();
        if let Some(plan) = &self.plan {
            for slot in self.poller.readable() {
                driver.on_readable(now, plan, slot, &mut self.buffer);
            }
        }
        driver.poll(now);
        driver.settle(now);
        driver.wake();
    }

    /// Notes what to sleep on, and gives the driver's timer.
    fn prepare(&mut self, driver: &mut Driver) -> Option<Instant> {
        let plan = self.plan.insert(driver.park_pump(&self.poller.waker()));
        for (slot, descriptor) in driver.io.descriptors().into_iter().enumerate() {
            let interest = driver.io.interest(slot, plan);
            self.poller.watch(slot, descriptor, interest);
        }
        plan.timer
    }
}
