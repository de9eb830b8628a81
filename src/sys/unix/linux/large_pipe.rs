//! Enlarges a pipe that carries bulk output, so that its writer and its reader seldom wait for each other.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering};

/// This is the most that Linux allows an ordinary user by default.
const SIZE: usize = 1 << 20;
/// Linux counts all pipes of a user against 64 MiB, and past that gives every program tiny ones. So only a
/// few are enlarged at a time.
const MOST_PIPES: usize = 8;

static COUNT: AtomicUsize = AtomicUsize::new(0);

/// Counts one enlarged pipe, until it is dropped.
pub(crate) struct LargePipe(());

impl LargePipe {
    /// Enlarges the pipe. It gives `None` if there are enough large ones, or if `fd` is no pipe.
    pub(crate) fn new(fd: &OwnedFd) -> Option<Self> {
        let is_allowed = COUNT.fetch_add(1, Ordering::Relaxed) < MOST_PIPES;
        let counted = Self(());
        (is_allowed && rustix::pipe::fcntl_setpipe_size(fd, SIZE).is_ok()).then_some(counted)
    }
}

impl Drop for LargePipe {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}
