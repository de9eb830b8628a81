//! Lets the blocking event loop sleep until a descriptor is ready, a timer expires or a waker is
//! called.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Descriptor;
use crate::sys::Interest;

pub(crate) struct Poller {
    wake_ups: UnixStream,
    waker: Waker,
    /// The descriptors for the next sleep, each with its slot in the port and the events that are
    /// wanted.
    awaited: Vec<(usize, Descriptor, PollFlags)>,
    readable: Vec<usize>,
}

struct WakeSocket(UnixStream);

impl Wake for WakeSocket {
    fn wake(self: Arc<Self>) {
        // If the socket is full, a wake-up is pending already.
        let _ = (&self.0).write(&[0]);
    }
}

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        let (wake_ups, sender) = UnixStream::pair()?;
        wake_ups.set_nonblocking(true)?;
        sender.set_nonblocking(true)?;
        Ok(Self {
            wake_ups,
            waker: Arc::new(WakeSocket(sender)).into(),
            awaited: Vec::new(),
            readable: Vec::new(),
        })
    }

    /// Returns a waker that ends the current sleep, or else the next one.
    pub(crate) fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Adds a descriptor to the next sleep.
    pub(crate) fn watch(&mut self, slot: usize, descriptor: Descriptor, interest: Interest) {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, interest.read);
        flags.set(PollFlags::OUT, interest.write);
        // `poll` reports a hang-up even if no event is wanted, so such a descriptor is left out.
        if !flags.is_empty() {
            self.awaited.push((slot, descriptor, flags));
        }
    }

    pub(crate) fn sleep(&mut self, until: Option<Instant>) {
        let slots = self
            .awaited
            .iter()
            .map(|(_, fd, flags)| PollFd::new(fd, *flags));
        let wake_ups = PollFd::from_borrowed_fd(self.wake_ups.as_fd(), PollFlags::IN);
        let mut fds: Vec<PollFd<'_>> = slots.chain([wake_ups]).collect();
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        // Some systems take the time as 32 bits of milliseconds. Waking early is harmless.
        let left = left.map(|left| left.min(Duration::from_secs(86_400)));
        // A signal ends the sleep early, which is harmless too.
        let _ = poll(
            &mut fds,
            left.and_then(|left| Timespec::try_from(left).ok()).as_ref(),
        );
        if fds
            .last()
            .is_some_and(|wake_ups| !wake_ups.revents().is_empty())
        {
            let _ = (&self.wake_ups).read(&mut [0; 256]);
        }
        for ((slot, _, flags), fd) in self.awaited.iter().zip(&fds) {
            if flags.contains(PollFlags::IN) && !(fd.revents() - PollFlags::OUT).is_empty() {
                self.readable.push(*slot);
            }
        }
        self.awaited.clear();
    }

    /// Returns the slots in which the last sleep found something to read.
    pub(crate) fn readable(&mut self) -> impl Iterator<Item = usize> {
        self.readable.drain(..)
    }
}
