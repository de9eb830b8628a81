//! Blocks a thread on a future, and decides which thread runs the event loop meanwhile.
//!
//! A caller who waits runs the event loop itself, so a round trip crosses no thread. If several
//! callers wait, one runs it and the others park. When nobody has waited for a moment, a background
//! thread takes over, so that output is still read and time-outs and interrupts still happen.

use std::io;
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use super::blocking::EventLoop;
use super::wakeup::Wakeup;
use crate::adapter::driver::Driver;
use crate::adapter::event_source::EventSource;
use crate::adapter::shared::SharedDriver;
use crate::adapter::waiters::{Waiter, Waiters};
use crate::adapter::waits::Wait;
use crate::sys;

/// How long the background thread leaves the event loop free, in case a caller comes back.
const TAKEOVER_DELAY: Duration = Duration::from_millis(5);

pub(crate) struct Executor<D: EventSource = Driver> {
    pub(crate) driver: Arc<SharedDriver<D>>,
    event_loop: Mutex<EventLoop>,
    /// The callers who found the event loop taken, and are woken when it is free.
    standby: Mutex<Waiters>,
    /// How many callers are waiting now.
    callers: AtomicUsize,
    /// How many waits have ended so far.
    ended_waits: AtomicU64,
    background_thread: OnceLock<Thread>,
    /// The background thread sleeps until a wait ends.
    is_background_parked: AtomicBool,
}

/// Ends the shell or tmux job, and its background thread when it is dropped.
pub(crate) struct Owner<D: EventSource = Driver> {
    pub(crate) executor: Arc<Executor<D>>,
    /// The lock is never contended. It makes the type safe to hold across a caught panic.
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl<D: EventSource> Executor<D> {
    pub(crate) fn start(driver: D) -> io::Result<Owner<D>> {
        let executor = Arc::new(Self {
            event_loop: Mutex::new(EventLoop::new()?),
            driver: Arc::new(SharedDriver::new(driver)),
            standby: Mutex::default(),
            callers: AtomicUsize::new(0),
            ended_waits: AtomicU64::new(0),
            background_thread: OnceLock::new(),
            is_background_parked: AtomicBool::new(false),
        });
        let own = Arc::clone(&executor);
        let thread = thread::Builder::new()
            .name("exitmark".into())
            .spawn(move || own.run_in_background())?;
        let thread = Mutex::new(Some(thread));
        Ok(Owner { executor, thread })
    }

    pub(crate) fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let result = self.block_until(pin!(future), None);
        result.expect("a wait without a deadline ends only with its result")
    }

    /// Polls `future` until it is ready, or gives `None` once `deadline` has passed.
    ///
    /// The event loop is free while the future is polled, so the future may block on a caller's
    /// reader or writer without holding up the shell.
    pub(crate) fn block_until<F: Future + ?Sized>(
        &self,
        mut future: Pin<&mut F>,
        deadline: Option<Instant>,
    ) -> Option<F::Output> {
        let wakeup = Arc::new(Wakeup::new(deadline));
        let waker = Waker::from(Arc::clone(&wakeup));
        let mut is_late = false;
        loop {
            wakeup.reset();
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(result) => return Some(result),
                Poll::Pending if is_late => return None,
                Poll::Pending => self.wait_for(&wakeup),
            }
            is_late = deadline.is_some_and(|at| at <= Instant::now());
        }
    }

    /// Blocks until `wakeup` is due, and runs the event loop meanwhile unless another thread does.
    fn wait_for(&self, wakeup: &Wakeup) {
        let _waiting = Waiting::new(self);
        let mut waiter = None;
        loop {
            if let Some(mut guard) = self.try_lock_loop() {
                return guard.event_loop.run(&self.driver, wakeup, |_| false);
            }
            if wakeup.is_due(Instant::now()) {
                return;
            }
            let this_thread = sys::this_thread();
            (self.standby()).add(waiter.get_or_insert_with(Waiter::default), &this_thread);
            // The loop may have been released just before this thread joined the list.
            if self.try_lock_loop().is_none() {
                wakeup.sleep(this_thread, None, sys::park);
            }
        }
    }

    /// Gives `None` if another thread runs the event loop.
    fn try_lock_loop(&self) -> Option<LoopGuard<'_>> {
        let event_loop = match self.event_loop.try_lock() {
            Ok(event_loop) => event_loop,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(LoopGuard {
            event_loop,
            _then: WakeStandby(&self.standby),
        })
    }

    fn standby(&self) -> MutexGuard<'_, Waiters> {
        self.standby.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_in_background(&self) {
        self.background_thread.get_or_init(thread::current);
        let has_callers = || self.callers.load(SeqCst) > 0;
        while !self.driver.with(|driver, _| driver.is_over()) {
            let ended_waits = self.ended_waits.load(SeqCst);
            thread::park_timeout(TAKEOVER_DELAY);
            if self.ended_waits.load(SeqCst) != ended_waits {
                continue;
            }
            if has_callers() {
                self.is_background_parked.store(true, SeqCst);
                if has_callers() {
                    thread::park();
                }
            } else if let Some(mut guard) = self.try_lock_loop() {
                let should_stop = |driver: &D| has_callers() || driver.is_over();
                (guard.event_loop).run(&self.driver, &Wakeup::default(), should_stop);
            }
        }
    }
}

impl<D: EventSource> Drop for Owner<D> {
    fn drop(&mut self) {
        let driver = &self.executor.driver;
        driver.with(D::close);
        let is_over = |driver: &mut D, _| Wait::from(driver.is_over().then_some(()));
        self.executor.block_on(driver.wait(is_over));
        if let Ok(Some(thread)) = self.thread.get_mut().map(Option::take) {
            thread.thread().unpark();
            // If the thread panicked, its message has been printed already.
            let _ = thread.join();
        }
    }
}

// The types below do their work when dropped, so that a panic on one thread leaves no other waiting.

/// Holds the event loop. The fields are dropped in this order, so the loop is free before anyone wakes.
struct LoopGuard<'a> {
    event_loop: MutexGuard<'a, EventLoop>,
    _then: WakeStandby<'a>,
}

/// Wakes the parked callers, so that one of them takes over the event loop.
struct WakeStandby<'a>(&'a Mutex<Waiters>);

impl Drop for WakeStandby<'_> {
    fn drop(&mut self) {
        (self.0.lock().unwrap_or_else(PoisonError::into_inner)).wake_all();
    }
}

/// Counts a caller as waiting, which keeps the background thread away from the event loop.
struct Waiting<'a, D: EventSource>(&'a Executor<D>);

impl<'a, D: EventSource> Waiting<'a, D> {
    fn new(executor: &'a Executor<D>) -> Self {
        executor.callers.fetch_add(1, SeqCst);
        Self(executor)
    }
}

impl<D: EventSource> Drop for Waiting<'_, D> {
    fn drop(&mut self) {
        let executor = self.0;
        executor.ended_waits.fetch_add(1, SeqCst);
        executor.callers.fetch_sub(1, SeqCst);
        if executor.is_background_parked.swap(false, SeqCst) {
            (executor.background_thread.get()).inspect(|thread| thread.unpark());
        }
    }
}
