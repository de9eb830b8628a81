//! Starts one of a shell's async operations from code that must not wait, such as code under a lock.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// Polls a future until it has to wait, and then drops it. A shell's futures act before they wait, and
/// lose nothing when they are dropped.
///
/// It takes two polls, since now and then such a future spends its first on yielding to other tasks.
pub(super) fn without_waiting<F: Future>(future: F) -> Option<F::Output> {
    let (mut future, mut context) = (pin!(future), Context::from_waker(Waker::noop()));
    (0..2).find_map(|_| match future.as_mut().poll(&mut context) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    })
}
