//! The list of callers who are waiting, and who are woken when something changes.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::task::Waker;

/// One caller's place in the list. Dropping it frees the waker, which keeps its task's memory alive.
#[derive(Default)]
pub(crate) struct Waiter(Arc<Mutex<Option<Waker>>>);

#[derive(Default)]
pub(crate) struct Waiters(Vec<Weak<Mutex<Option<Waker>>>>);

impl Waiters {
    pub(crate) fn add(&mut self, Waiter(slot): &Waiter, waker: &Waker) {
        // A waiter is on the list exactly while it has a waker.
        if replace(slot, Some(waker.clone())).is_none() {
            self.0.retain(|other| other.strong_count() > 0);
            self.0.push(Arc::downgrade(slot));
        }
    }

    pub(crate) fn wake_all(&mut self) {
        let slots = self.0.drain(..).filter_map(|slot| slot.upgrade());
        (slots.filter_map(|slot| replace(&slot, None))).for_each(Waker::wake);
    }
}

fn replace(slot: &Mutex<Option<Waker>>, waker: Option<Waker>) -> Option<Waker> {
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    std::mem::replace(&mut slot, waker)
}
