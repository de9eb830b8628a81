//! The loop for tasks, which moves an async shell's bytes, and how callers wait for it.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use crate::adapter::READ_SIZE;
use crate::adapter::driver::Driver;
use crate::adapter::port_io::PollSet;
use crate::adapter::shared::SharedDriver;
use crate::adapter::timer::{BUDGET, Timer};
use crate::adapter::waiters::Waiter;
use crate::adapter::waits::{Condition, Wait};
use crate::sys::Registered;

thread_local! {
    /// One for each thread, where a thousand shells would otherwise have one each.
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; READ_SIZE].into());
}

pub(super) fn spawn(hub: Arc<SharedDriver>) -> io::Result<()> {
    let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
    let guard = EndOnDrop(hub);
    let (mut slots, mut alarm) = (Slots::default(), Timer::default());
    runtime.spawn(poll_fn(move |cx| {
        let hub = &guard.0;
        for _ in 0..BUDGET {
            hub.with(|driver, now| {
                driver.unpark_pump();
                driver.poll(now);
            });
            let turn = hub.with(|driver, now| {
                // Planned first: whatever changes from here on wakes this task again.
                let plan = (!driver.is_over()).then(|| driver.park_pump(cx.waker()))?;
                Some((slots.serve(driver, now, &plan, cx), plan.timer))
            });
            let Some((has_more, timer)) = turn else {
                return Poll::Ready(());
            };
            if !has_more && !alarm.has_expired(timer, cx) {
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
        driver: &mut Driver,
        now: Instant,
        plan: &PollSet,
        cx: &mut Context<'_>,
    ) -> bool {
        if std::mem::replace(&mut self.generation, plan.generation) != plan.generation {
            self.registered.clear();
            let descriptors = driver.io.descriptors().into_iter();
            match descriptors.map(Registered::new).collect() {
                Ok(registered) => self.registered = registered,
                Err(_) => driver.abort(now),
            }
        }
        let mut has_more = false;
        for (slot, descriptor) in self.registered.iter().enumerate() {
            has_more |= descriptor.serve(cx, driver.io.interest(slot, plan), || {
                BUFFER.with_borrow_mut(|buffer| driver.on_readable(now, plan, slot, buffer))
            });
        }
        if has_more {
            driver.unpark_pump();
        }
        has_more
    }
}

/// Ends the shell when its runtime shuts down, so that no process stays and no caller hangs.
struct EndOnDrop(Arc<SharedDriver>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.with(Driver::abort);
    }
}

/// Waits until `condition` holds.
pub(crate) async fn wait<T>(hub: &SharedDriver, mut condition: impl Condition<T>) -> T {
    // A flood must not starve other tasks. First, since a result once taken must be returned.
    tokio::task::coop::consume_budget().await;
    let (waiter, mut alarm) = (Waiter::default(), Timer::default());
    poll_fn(|cx| {
        loop {
            match hub.check(&mut condition, &waiter, cx.waker()) {
                Wait::Done(result) => return Poll::Ready(result),
                Wait::Pending(until) if !alarm.has_expired(until, cx) => return Poll::Pending,
                Wait::Pending(_) => {}
            }
        }
    })
    .await
}
