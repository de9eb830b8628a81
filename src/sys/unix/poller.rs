//! Lets a thread sleep on descriptors, a timer and a waker.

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
    alarm: UnixStream,
    waker: Waker,
    /// Each slot, with what it is awaited for.
    awaited: Vec<(usize, Descriptor, PollFlags)>,
    readable: Vec<usize>,
}

struct Bell(UnixStream);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // If it is full, it is ringing already.
        let _ = (&self.0).write(&[0]);
    }
}

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        let (alarm, bell) = UnixStream::pair()?;
        alarm.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        Ok(Self {
            alarm,
            waker: Arc::new(Bell(bell)).into(),
            awaited: Vec::new(),
            readable: Vec::new(),
        })
    }

    /// Ends this thread's next sleep.
    pub(crate) fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Adds a descriptor to the next sleep.
    pub(crate) fn watch(&mut self, slot: usize, descriptor: Descriptor, interest: Interest) {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, interest.read);
        flags.set(PollFlags::OUT, interest.write);
        // A hang-up is reported even if nothing was asked for.
        if !flags.is_empty() {
            self.awaited.push((slot, descriptor, flags));
        }
    }

    pub(crate) fn sleep(&mut self, until: Option<Instant>) {
        let slots = self
            .awaited
            .iter()
            .map(|(_, fd, flags)| PollFd::new(fd, *flags));
        let alarm = PollFd::from_borrowed_fd(self.alarm.as_fd(), PollFlags::IN);
        let mut fds: Vec<PollFd<'_>> = slots.chain([alarm]).collect();
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        // Where the time is in milliseconds it must fit 32 bits. Waking early is harmless.
        let left = left.map(|left| left.min(Duration::from_secs(86_400)));
        // A signal ends it early, which is harmless too.
        let _ = poll(
            &mut fds,
            left.and_then(|left| Timespec::try_from(left).ok()).as_ref(),
        );
        if fds.last().is_some_and(|alarm| !alarm.revents().is_empty()) {
            let _ = (&self.alarm).read(&mut [0; 256]);
        }
        for ((slot, _, flags), fd) in self.awaited.iter().zip(&fds) {
            if flags.contains(PollFlags::IN) && !(fd.revents() - PollFlags::OUT).is_empty() {
                self.readable.push(*slot);
            }
        }
        self.awaited.clear();
    }

    /// The slots in which the last sleep found something to read.
    pub(crate) fn readable(&mut self) -> impl Iterator<Item = usize> {
        self.readable.drain(..)
    }
}
