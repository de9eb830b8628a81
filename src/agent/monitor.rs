//! A value behind a lock, with futures that wait until a condition on it holds.
//!
//! The futures need no runtime. A thread wakes them at their deadlines, and that thread exists only
//! while a deadline is pending.

use std::future::poll_fn;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Instant;

/// What a condition found.
pub(super) enum Check<R> {
    Done(R),
    /// Check again when the value changes.
    Later,
    /// Check again when the value changes, or at this time.
    At(Instant),
}

impl<R> From<Option<R>> for Check<R> {
    fn from(result: Option<R>) -> Self {
        result.map_or(Self::Later, Self::Done)
    }
}

#[derive(Default)]
pub(super) struct Monitor<T> {
    inner: Mutex<Inner<T>>,
    deadline_changed: Condvar,
}

#[derive(Default)]
struct Inner<T> {
    value: T,
    wakers: Vec<Waker>,
    /// The earliest time at which a future wants to be woken. The timer thread runs while it is set.
    deadline: Option<Instant>,
}

impl<T: Send + 'static> Monitor<T> {
    pub(super) fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.lock().value)
    }

    /// Changes the value, and has every waiting future check its condition again.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut inner = self.lock();
        let result = change(&mut inner.value);
        wake_all(inner);
        result
    }

    /// Waits for a condition. The result is `None` if the deadline comes first.
    pub(super) async fn wait<R>(
        self: &Arc<Self>,
        deadline: Option<Instant>,
        mut condition: impl FnMut(&T, Instant) -> Check<R>,
    ) -> Option<R> {
        poll_fn(|context| {
            let mut inner = self.lock();
            let now = Instant::now();
            let again = match condition(&inner.value, now) {
                Check::Done(result) => return Poll::Ready(Some(result)),
                _ if deadline.is_some_and(|at| at <= now) => return Poll::Ready(None),
                Check::Later => None,
                Check::At(at) => Some(at),
            };
            if !inner.wakers.iter().any(|it| it.will_wake(context.waker())) {
                inner.wakers.push(context.waker().clone());
            }
            match again.into_iter().chain(deadline).min() {
                // Without a timer the wait might never end, so it ends now.
                Some(at) if self.set_timer(&mut inner, at).is_err() => Poll::Ready(None),
                _ => Poll::Pending,
            }
        })
        .await
    }

    fn set_timer(self: &Arc<Self>, inner: &mut Inner<T>, at: Instant) -> std::io::Result<()> {
        match inner.deadline {
            Some(earlier) if earlier <= at => return Ok(()),
            Some(_) => self.deadline_changed.notify_one(),
            None => {
                let monitor = Arc::clone(self);
                let thread = std::thread::Builder::new().name("exitmark-timer".into());
                thread.spawn(move || monitor.run_timer())?;
            }
        }
        inner.deadline = Some(at);
        Ok(())
    }

    fn run_timer(&self) {
        let mut inner = self.lock();
        while let Some(left) = inner
            .deadline
            .and_then(|at| at.checked_duration_since(Instant::now()))
        {
            let woken = self.deadline_changed.wait_timeout(inner, left);
            inner = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        inner.deadline = None;
        wake_all(inner);
    }

    fn lock(&self) -> MutexGuard<'_, Inner<T>> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn wake_all<T>(mut inner: MutexGuard<'_, Inner<T>>) {
    let wakers = std::mem::take(&mut inner.wakers);
    drop(inner);
    wakers.into_iter().for_each(Waker::wake);
}
