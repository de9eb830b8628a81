//! The event loop for tokio: one task that sleeps until a descriptor or a timer is due, and
//! serves it.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use crate::adapter::READ_SIZE;
use crate::adapter::event_source::EventSource;
use crate::adapter::port_io::PollSet;
use crate::adapter::shared::SharedDriver;
use crate::adapter::timer::{BUDGET, Timer};
use crate::sys::Registered;

thread_local! {
    /// The read buffer. Shells on one thread share it, so that a thousand shells need only one.
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; READ_SIZE].into());
}

pub(crate) fn spawn<D: EventSource>(driver: Arc<SharedDriver<D>>) -> io::Result<()> {
    let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
    let guard = EndOnDrop(driver);
    let (mut slots, mut timeout) = (Slots::default(), Timer::default());
    runtime.spawn(poll_fn(move |cx| {
        let shared = &guard.0;
        for _ in 0..BUDGET {
            shared.with(|driver, now| {
                driver.unpark_loop();
                driver.poll(now);
            });
            let served = shared.with(|driver, now| {
                // The loop is parked before it reads, so whatever changes from here on wakes this task again.
                let poll_set = (!driver.is_over()).then(|| driver.park_loop(cx.waker()))?;
                Some((slots.serve(driver, now, &poll_set, cx), poll_set.timer))
            });
            let Some((has_more, timer)) = served else {
                return Poll::Ready(());
            };
            if !has_more && !timeout.has_expired(timer, cx) {
                return Poll::Pending;
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }));
    Ok(())
}

/// The port's descriptors, as the reactor knows them.
#[derive(Default)]
struct Slots {
    generation: u64,
    registered: Vec<Registered>,
}

impl Slots {
    /// Reads what can be read, and says whether more may follow at once. Writing is part of every
    /// change to the driver, so it follows from here.
    fn serve(
        &mut self,
        driver: &mut impl EventSource,
        now: Instant,
        poll_set: &PollSet,
        cx: &mut Context<'_>,
    ) -> bool {
        if std::mem::replace(&mut self.generation, poll_set.generation) != poll_set.generation {
            self.registered.clear();
            let descriptors = driver.descriptors().into_iter();
            match descriptors.map(Registered::new).collect() {
                Ok(registered) => self.registered = registered,
                Err(_) => driver.abort(now),
            }
        }
        let mut has_more = false;
        for (slot, descriptor) in self.registered.iter().enumerate() {
            has_more |= descriptor.serve(cx, driver.interest(slot, poll_set), || {
                BUFFER.with_borrow_mut(|buffer| driver.on_readable(now, poll_set, slot, buffer))
            });
        }
        if has_more {
            driver.unpark_loop();
        }
        has_more
    }
}

/// Ends the shell or tmux job when its runtime shuts down, so that no process stays and no caller hangs.
struct EndOnDrop<D: EventSource>(Arc<SharedDriver<D>>);

impl<D: EventSource> Drop for EndOnDrop<D> {
    fn drop(&mut self) {
        self.0.with(D::abort);
    }
}

/// Has the event loop end the shell or tmux job when this is dropped.
pub(crate) struct Owner<D: EventSource>(pub(crate) Arc<SharedDriver<D>>);

impl<D: EventSource> Drop for Owner<D> {
    fn drop(&mut self) {
        self.0.with(D::close);
    }
}
