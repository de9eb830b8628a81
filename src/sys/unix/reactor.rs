//! Lets a task wait for a descriptor, through tokio's reactor.

use std::io;
use std::task::{Context, Poll};

use tokio::io::unix::AsyncFd;

use super::Descriptor;
use crate::sys::Interest;

pub(crate) struct Registered(AsyncFd<Descriptor>);

impl Registered {
    pub(crate) fn new(descriptor: Descriptor) -> io::Result<Self> {
        // SAFETY: the `AsyncFd` shares ownership of the descriptor, which nothing replaces.
        Ok(Self(unsafe { AsyncFd::register(descriptor) }?))
    }

    /// Returns whether the descriptor was ready in a wanted direction. If it was not, the task is woken
    /// when it is. `read` reads once, and returns whether there may be more. The caller must write
    /// until the descriptor is full.
    pub(crate) fn serve(
        &self,
        cx: &mut Context<'_>,
        interest: Interest,
        read: impl FnOnce() -> bool,
    ) -> bool {
        let mut was_ready = false;
        if interest.write
            && let Poll::Ready(Ok(mut ready)) = self.0.poll_write_ready(cx)
        {
            ready.clear_ready();
            was_ready = true;
        }
        if interest.read
            && let Poll::Ready(Ok(mut ready)) = self.0.poll_read_ready(cx)
        {
            if !read() {
                ready.clear_ready();
            }
            was_ready = true;
        }
        was_ready
    }
}
