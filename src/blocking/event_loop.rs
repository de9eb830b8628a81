//! Who moves a blocking shell's bytes.
//!
//! A caller that waits does it itself, so a round trip crosses no thread. When no caller has waited
//! for a moment, the *keeper* thread takes over, so that output, time-outs and interrupts go on.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use super::sleeper::Sleeper;
use crate::adapter::driver::Driver;
use crate::adapter::shared::SharedDriver;
use crate::adapter::waiters::Waiter;
use crate::adapter::waits::{self, Condition, Wait};
use crate::{Status, sys};

/// How long the keeper leaves the shell to a caller who may be back.
const HANDOVER: Duration = Duration::from_millis(5);

pub(super) struct Pump {
    pub(super) driver: Arc<SharedDriver>,
    /// Whoever holds this is pumping.
    sleeper: Mutex<Sleeper>,
    callers: AtomicUsize,
    /// Counts callers' departures.
    visits: AtomicU64,
    keeper: OnceLock<Thread>,
    /// The keeper sleeps until a caller leaves.
    is_keeper_parked: AtomicBool,
}

impl Pump {
    pub(super) fn start(driver: Driver) -> io::Result<(Arc<Self>, JoinHandle<()>)> {
        let pump = Arc::new(Self {
            sleeper: Mutex::new(Sleeper::new()?),
            driver: Arc::new(SharedDriver::new(driver)),
            callers: AtomicUsize::new(0),
            visits: AtomicU64::new(0),
            keeper: OnceLock::new(),
            is_keeper_parked: AtomicBool::new(false),
        });
        let own = Arc::clone(&pump);
        let keeper = thread::Builder::new()
            .name("exitmark".into())
            .spawn(move || own.keep())?;
        Ok((pump, keeper))
    }

    /// Blocks until `condition` holds, and pumps meanwhile unless another thread does.
    pub(super) fn wait<T>(&self, mut condition: impl Condition<T>) -> T {
        // A caller who need not wait will not pump, so the keeper must not stand back for it.
        if let Wait::Done(result) = self.driver.with(&mut condition) {
            return result;
        }
        let _visit = Visit::new(self);
        let mut parked = None;
        loop {
            if let Some(mut turn) = self.take_turn() {
                return turn.sleeper.pump_until(&self.driver, &mut condition);
            }
            // Whoever pumps wakes all waiters on stopping, so look once more after joining them.
            let (waiter, waker) =
                parked.get_or_insert_with(|| (Waiter::default(), sys::this_thread()));
            match self.driver.check(&mut condition, waiter, waker) {
                Wait::Done(result) => return result,
                Wait::Pending(_) if self.take_turn().is_some() => {}
                Wait::Pending(until) => sys::park(until),
            }
        }
    }

    pub(super) fn close(&self) -> Status {
        self.driver.with(Driver::close);
        self.wait(waits::closed())
    }

    /// `None` if another thread pumps.
    fn take_turn(&self) -> Option<Turn<'_>> {
        let sleeper = match self.sleeper.try_lock() {
            Ok(sleeper) => sleeper,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(Turn {
            sleeper,
            _hand_over: HandOver(&self.driver),
        })
    }

    fn keep(&self) {
        self.keeper.get_or_init(thread::current);
        let is_attended = || self.callers.load(SeqCst) > 0;
        while !self.driver.with(|driver, _| driver.is_over()) {
            let visits = self.visits.load(SeqCst);
            thread::park_timeout(HANDOVER);
            if self.visits.load(SeqCst) != visits {
                continue;
            }
            if is_attended() {
                self.is_keeper_parked.store(true, SeqCst);
                if is_attended() {
                    thread::park();
                }
            } else if let Some(mut turn) = self.take_turn() {
                turn.sleeper
                    .pump_until(&self.driver, &mut |driver: &mut Driver, _: Instant| {
                        (is_attended() || driver.is_over()).then_some(()).into()
                    });
            }
        }
    }
}

// These are guards, so that a panic on one thread leaves no other waiting.

/// The right to pump. The fields drop in this order.
struct Turn<'a> {
    sleeper: MutexGuard<'a, Sleeper>,
    _hand_over: HandOver<'a>,
}

/// Has every waiter look again, so that one of them pumps.
struct HandOver<'a>(&'a SharedDriver);

impl Drop for HandOver<'_> {
    fn drop(&mut self) {
        self.0.with(|driver, _| driver.waiters.wake_all());
    }
}

/// A caller's stay, during which the keeper stands back.
struct Visit<'a>(&'a Pump);

impl<'a> Visit<'a> {
    fn new(pump: &'a Pump) -> Self {
        pump.callers.fetch_add(1, SeqCst);
        Self(pump)
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.visits.fetch_add(1, SeqCst);
        self.0.callers.fetch_sub(1, SeqCst);
        if self.0.is_keeper_parked.swap(false, SeqCst) {
            self.0.keeper.get().inspect(|keeper| keeper.unpark());
        }
    }
}
