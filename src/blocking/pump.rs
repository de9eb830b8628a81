//! Who moves a blocking shell's bytes.
//!
//! A caller that waits does it itself, so a round trip crosses no thread. When no caller has waited
//! for a moment, the *keeper* thread takes over, so that output, time-outs and interrupts go on.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Wake, Waker};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use super::sleeper::Sleeper;
use crate::Status;
use crate::adapter::driver::{Driver, Hub};
use crate::adapter::waits::{self, Condition, Wait};

/// How long the keeper leaves the shell to a caller who may be back.
const HANDOVER: Duration = Duration::from_millis(5);

pub(super) struct Pump {
    pub(super) hub: Arc<Hub>,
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
            sleeper: Mutex::new(Sleeper::new(&driver)?),
            hub: Arc::new(Hub::new(driver)),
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
        self.callers.fetch_add(1, SeqCst);
        let result = loop {
            if let Ok(mut sleeper) = self.sleeper.try_lock() {
                let result = sleeper.pump_until(&self.hub, &mut condition);
                drop(sleeper);
                self.hand_over();
                break result;
            }
            // Whoever pumps wakes all waiters on stopping, so look once more after joining them.
            match THIS_THREAD.with(|waker| self.hub.check(&mut condition, waker)) {
                Wait::Done(result) => break result,
                Wait::Pending(_) if self.sleeper.try_lock().is_ok() => self.hand_over(),
                Wait::Pending(until) => park(until),
            }
        };
        self.visits.fetch_add(1, SeqCst);
        self.callers.fetch_sub(1, SeqCst);
        if self.is_keeper_parked.swap(false, SeqCst) {
            self.keeper.get().inspect(|keeper| keeper.unpark());
        }
        result
    }

    pub(super) fn close(&self) -> Status {
        self.hub.with(Driver::close);
        self.wait(waits::closed())
    }

    fn hand_over(&self) {
        self.hub.with(|driver, _| driver.wake_waiters());
    }

    fn keep(&self) {
        self.keeper.get_or_init(thread::current);
        let is_attended = || self.callers.load(SeqCst) > 0;
        while !self.hub.with(|driver, _| driver.is_over()) {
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
            } else if let Ok(mut sleeper) = self.sleeper.try_lock() {
                sleeper.pump_until(&self.hub, &mut |driver: &mut Driver, _: Instant| {
                    (is_attended() || driver.is_over()).then_some(()).into()
                });
                drop(sleeper);
                self.hand_over();
            }
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

thread_local! {
    pub(crate) static THIS_THREAD: Waker = Arc::new(Unpark(thread::current())).into();
}

pub(crate) fn park(until: Option<Instant>) {
    match until {
        Some(until) => thread::park_timeout(until.saturating_duration_since(Instant::now())),
        None => thread::park(),
    }
}
