//! Sleeps on a local shell's descriptors.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::adapter::READ_SIZE;
use crate::adapter::driver::{Driver, Plan};

pub(super) struct Poller {
    alarm: UnixStream,
    waker: Waker,
    plan: Option<Plan>,
    /// Each slot, with what it is awaited for.
    awaited: Vec<(usize, Arc<OwnedFd>, PollFlags)>,
    readable: Vec<usize>,
    buffer: Box<[u8]>,
}

pub(crate) struct Bell(pub(crate) UnixStream);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // If it is full, it is ringing already.
        let _ = (&self.0).write(&[0]);
    }
}

impl Poller {
    pub(super) fn new() -> io::Result<Self> {
        let (alarm, bell) = UnixStream::pair()?;
        alarm.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        Ok(Self {
            alarm,
            waker: Arc::new(Bell(bell)).into(),
            plan: None,
            awaited: Vec::new(),
            readable: Vec::new(),
            buffer: vec![0; READ_SIZE].into(),
        })
    }

    pub(super) fn prepare(&mut self, driver: &mut Driver) -> Option<Instant> {
        let plan = self.plan.insert(driver.park_pump(&self.waker));
        for (slot, fd) in driver.descriptors().into_iter().enumerate() {
            let interest = driver.interest(slot, plan);
            let mut flags = PollFlags::empty();
            flags.set(PollFlags::IN, interest.read);
            flags.set(PollFlags::OUT, interest.write);
            if !flags.is_empty() {
                self.awaited.push((slot, fd, flags));
            }
        }
        plan.timer
    }

    pub(super) fn sleep(&mut self, until: Option<Instant>) {
        let slots = self
            .awaited
            .iter()
            .map(|(_, fd, flags)| PollFd::new(fd, *flags));
        let alarm = PollFd::from_borrowed_fd(self.alarm.as_fd(), PollFlags::IN);
        let mut fds: Vec<PollFd<'_>> = slots.chain([alarm]).collect();
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        // Where the time is in milliseconds it must fit 32 bits. Waking early is harmless.
        let left = left.map(|left| left.min(std::time::Duration::from_secs(86_400)));
        // A signal ends it early, which is harmless too.
        let _ = poll(
            &mut fds,
            left.and_then(|left| Timespec::try_from(left).ok()).as_ref(),
        );
        if fds.last().is_some_and(|alarm| !alarm.revents().is_empty()) {
            let _ = (&self.alarm).read(&mut self.buffer);
        }
        for ((slot, _, flags), fd) in self.awaited.iter().zip(&fds) {
            if flags.contains(PollFlags::IN) && !(fd.revents() - PollFlags::OUT).is_empty() {
                self.readable.push(*slot);
            }
        }
        self.awaited.clear();
    }

    /// Reads what the last sleep found. Writing is part of every change to the driver.
    pub(super) fn serve(&mut self, driver: &mut Driver, now: Instant) {
        let Some(plan) = &self.plan else {
            return;
        };
        for slot in self.readable.drain(..) {
            driver.on_readable(now, plan, slot, &mut self.buffer);
        }
    }
}
