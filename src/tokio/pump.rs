//! The task that moves an async shell's bytes, and how callers wait for it.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use tokio::time::Sleep;

use crate::adapter::driver::{Driver, Hub};
use crate::adapter::waits::{Condition, Wait};

/// How many reads the pump makes before other tasks get a turn.
pub(crate) const BUDGET: usize = 16;

/// What a pump reads and writes.
pub(super) trait Io: Send + 'static {
    /// Moves what can be moved, and says whether more may follow at once.
    fn serve(&mut self, hub: &Hub, cx: &mut Context<'_>) -> bool;
}

pub(super) fn spawn(hub: Arc<Hub>, mut io: impl Io) -> io::Result<()> {
    let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
    let guard = EndOnDrop(hub);
    let mut alarm = Alarm::default();
    runtime.spawn(poll_fn(move |cx| {
        let hub = &guard.0;
        for _ in 0..BUDGET {
            hub.with(|driver, now| {
                driver.unpark_pump();
                driver.on_timer(now);
            });
            // Planned first: a change that another task makes while this one serves wakes it again.
            let Some(plan) =
                hub.with(|driver, _| (!driver.is_over()).then(|| driver.park_pump(cx.waker())))
            else {
                return Poll::Ready(());
            };
            if !io.serve(hub, cx) && !alarm.rings(plan.timer, cx) {
                return Poll::Pending;
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }));
    Ok(())
}

/// Ends the shell when its runtime shuts down, so that no process stays and no caller hangs.
struct EndOnDrop(Arc<Hub>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.with(Driver::abort);
    }
}

#[derive(Default)]
pub(crate) struct Alarm(Option<(Instant, Pin<Box<Sleep>>)>);

impl Alarm {
    /// Whether `at` may have come. If not, the task is woken by then.
    pub(crate) fn rings(&mut self, at: Option<Instant>, cx: &mut Context<'_>) -> bool {
        let Some(at) = at else {
            self.0 = None;
            return false;
        };
        // Ringing early is harmless, and cheaper than moving the timer for every chunk.
        self.0.take_if(|(set, _)| at < *set);
        let sleep = || tokio::time::sleep(at.saturating_duration_since(Instant::now()));
        let (_, sleep) = self.0.get_or_insert_with(|| (at, Box::pin(sleep())));
        let rings = sleep.as_mut().poll(cx).is_ready();
        self.0.take_if(|_| rings);
        rings
    }
}

/// Waits until `condition` holds.
pub(crate) async fn wait<T>(hub: &Hub, mut condition: impl Condition<T>) -> T {
    // A flood must not starve other tasks. First, since a result once taken must be returned.
    tokio::task::coop::consume_budget().await;
    let mut alarm = Alarm::default();
    poll_fn(|cx| {
        loop {
            match hub.check(&mut condition, cx.waker()) {
                Wait::Done(result) => return Poll::Ready(result),
                Wait::Pending(until) if !alarm.rings(until, cx) => return Poll::Pending,
                Wait::Pending(_) => {}
            }
        }
    })
    .await
}
