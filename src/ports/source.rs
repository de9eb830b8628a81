//! Reads one of a child's outputs, which is a pipe or a terminal's master, and passes it to the
//! session.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use rustix::io::Errno;

use crate::Stream;
use crate::session::Session;
use crate::sys::{Descriptor, LargePipe};

/// After the shell's exit we read at most this much, which is more than a pipe or terminal buffers.
/// Anything beyond it comes from a background job, and may never end.
const LAST_OUTPUT: usize = 2 << 20;
/// A pipe that has carried this much is enlarged.
const BULK: usize = 4 << 20;

pub(super) struct Source {
    pub(super) fd: Descriptor,
    stream: Stream,
    pub(super) is_open: bool,
    /// How many bytes are still to be read before the output counts as bulk.
    until_bulk: usize,
    _large_pipe: Option<LargePipe>,
}

impl Source {
    pub(super) fn new(fd: OwnedFd, stream: Stream) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        Ok(Self {
            fd: Arc::new(fd),
            stream,
            is_open: true,
            until_bulk: BULK,
            _large_pipe: None,
        })
    }

    pub(super) fn read(
        &mut self,
        buffer: &mut [u8],
        session: &mut Session,
        now: Instant,
    ) -> io::Result<usize> {
        let count = match rustix::io::read(&*self.fd, &mut *buffer) {
            // A terminal gives this error once nobody has its other end open.
            Err(Errno::IO) => 0,
            result => result?,
        };
        self.is_open = count > 0;
        if (1..=count).contains(&self.until_bulk) {
            self._large_pipe = LargePipe::new(&self.fd);
        }
        self.until_bulk = self.until_bulk.saturating_sub(count);
        if self.is_open {
            session.handle_output(now, self.stream, Bytes::copy_from_slice(&buffer[..count]));
        }
        Ok(count)
    }

    /// Passes on the output that is still buffered after the shell has ended.
    pub(super) fn drain(&mut self, buffer: &mut [u8], session: &mut Session, now: Instant) {
        let mut total = 0;
        while total < LAST_OUTPUT
            && let Ok(count @ 1..) = self.read(buffer, session, now)
        {
            total += count;
        }
    }
}
