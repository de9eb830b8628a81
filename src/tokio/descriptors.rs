//! Serves a local shell's descriptors through tokio's reactor.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::unix::AsyncFd;

use super::pump::Io;
use crate::adapter::READ_SIZE;
use crate::adapter::driver::{Driver, Hub};

pub(super) struct Descriptors {
    generation: u64,
    slots: Vec<AsyncFd<Arc<OwnedFd>>>,
}

impl Descriptors {
    pub(super) fn new() -> Self {
        Self {
            generation: 0,
            slots: Vec::new(),
        }
    }
}

impl Io for Descriptors {
    fn serve(&mut self, hub: &Hub, cx: &mut Context<'_>) -> bool {
        thread_local! {
            // One for each thread, where a thousand shells would otherwise have one each.
            static BUFFER: std::cell::RefCell<Box<[u8]>> = std::cell::RefCell::new(vec![0; READ_SIZE].into());
        }
        hub.with(|driver: &mut Driver, now| {
            let plan = driver.plan();
            if std::mem::replace(&mut self.generation, plan.generation) != plan.generation {
                self.slots.clear();
                // SAFETY: the `AsyncFd` shares ownership of the descriptor, which nothing replaces.
                let register = |fd: Arc<OwnedFd>| unsafe { AsyncFd::register(fd) };
                match driver.descriptors().into_iter().map(register).collect() {
                    Ok(slots) => self.slots = slots,
                    Err(_) => driver.abort(now),
                }
            }
            let mut has_more = false;
            for (slot, fd) in self.slots.iter().enumerate() {
                let interest = driver.interest(slot, &plan);
                if interest.write
                    && let Poll::Ready(Ok(mut ready)) = fd.poll_write_ready(cx)
                {
                    ready.clear_ready();
                    has_more = true;
                }
                if interest.read
                    && let Poll::Ready(Ok(mut ready)) = fd.poll_read_ready(cx)
                {
                    if !BUFFER
                        .with_borrow_mut(|buffer| driver.on_readable(now, &plan, slot, buffer))
                    {
                        ready.clear_ready();
                    }
                    has_more = true;
                }
            }
            // Writing is part of every change to the driver, so it follows from here.
            if has_more {
                driver.unpark_pump();
            }
            has_more
        })
    }
}
