//! The event loop for blocking callers: it sleeps until a descriptor or a timer is due, and serves it.

use std::io;
use std::time::Instant;

use super::wakeup::Wakeup;
use crate::adapter::READ_SIZE;
use crate::adapter::event_source::EventSource;
use crate::adapter::port_io::PollSet;
use crate::adapter::shared::SharedDriver;
use crate::sys::Poller;

pub(super) struct EventLoop {
    poller: Poller,
    /// What the last sleep was for.
    poll_set: Option<PollSet>,
    buffer: Box<[u8]>,
}

impl EventLoop {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            poller: Poller::new()?,
            poll_set: None,
            buffer: vec![0; READ_SIZE].into(),
        })
    }

    /// Runs until `wakeup` is due, or `should_stop` says so.
    ///
    /// The port is polled at least once, since a series of short waits would otherwise read nothing.
    pub(super) fn run<D: EventSource>(
        &mut self,
        driver: &SharedDriver<D>,
        wakeup: &Wakeup,
        should_stop: impl Fn(&D) -> bool,
    ) {
        let mut has_polled = false;
        while let Some(timer) = driver.with(|driver, now| {
            self.serve(driver, now);
            let is_done = should_stop(driver) || has_polled && wakeup.is_due(now);
            (!is_done).then(|| self.prepare(driver))
        }) {
            wakeup.sleep(self.poller.waker(), timer, |until| self.poller.sleep(until));
            has_polled = true;
        }
    }

    /// Reads what the last sleep found. Writing needs no step here: every change to the driver writes.
    fn serve(&mut self, driver: &mut impl EventSource, now: Instant) {
        driver.unpark_loop();
        if let Some(poll_set) = &self.poll_set {
            for slot in self.poller.readable() {
                driver.on_readable(now, poll_set, slot, &mut self.buffer);
            }
        }
        driver.poll(now);
        driver.advance(now);
        driver.wake();
    }

    /// Tells the poller what to sleep on, and gives the driver's next timer.
    fn prepare(&mut self, driver: &mut impl EventSource) -> Option<Instant> {
        let poll_set = self.poll_set.insert(driver.park_loop(&self.poller.waker()));
        for (slot, descriptor) in driver.descriptors().into_iter().enumerate() {
            let interest = driver.interest(slot, poll_set);
            self.poller.watch(slot, descriptor, interest);
        }
        poll_set.timer
    }
}
