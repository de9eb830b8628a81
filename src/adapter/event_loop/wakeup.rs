//! The waker of a thread that blocks on a future.
//!
//! That thread may be parked, asleep in the event loop, or awake. Usually it is awake, because it
//! runs the event loop that wakes it. Waking then only sets a flag, and costs no system call.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Wake, Waker};
use std::time::Instant;

#[derive(Default)]
pub(super) struct Wakeup {
    is_woken: AtomicBool,
    /// When the thread stops waiting, even if nothing wakes it.
    deadline: Option<Instant>,
    /// What ends the thread's sleep, while it sleeps.
    sleeping: Mutex<Option<Waker>>,
}

impl Wakeup {
    pub(super) fn new(deadline: Option<Instant>) -> Self {
        Self {
            deadline,
            ..Self::default()
        }
    }

    pub(super) fn reset(&self) {
        self.is_woken.store(false, SeqCst);
    }

    /// Whether the future should be polled again.
    pub(super) fn is_due(&self, now: Instant) -> bool {
        self.is_woken.load(SeqCst) || self.deadline.is_some_and(|at| at <= now)
    }

    /// Calls `sleep` with the time to sleep until, which is `timer` at the latest. `waker` must be
    /// able to end that sleep early.
    pub(super) fn sleep(
        &self,
        waker: Waker,
        timer: Option<Instant>,
        sleep: impl FnOnce(Option<Instant>),
    ) {
        self.set_sleeping(Some(waker));
        let now = self.is_woken.load(SeqCst).then(Instant::now);
        sleep([now, timer, self.deadline].into_iter().flatten().min());
        self.set_sleeping(None);
    }

    fn set_sleeping(&self, waker: Option<Waker>) -> Option<Waker> {
        let mut slot = self.sleeping.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut slot, waker)
    }
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, SeqCst);
        if let Some(waker) = self.set_sleeping(None) {
            waker.wake();
        }
    }
}
