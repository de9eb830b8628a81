//! Hides the differences between operating systems: starting and signalling processes, opening
//! terminals, and waiting for descriptors. The ports and the event loops are built on it.
//!
//! | Module | Is for |
//! |---|---|
//! | `unix` | local shells on any Unix, over `unix/linux` or `unix/bsd.rs` |
//! | `windows` | naming a local program there; `portable-pty` does the rest |
//! | `plain` | waiting without descriptors: on Windows, and in a build without local shells |

#[cfg(not(all(unix, feature = "pipes")))]
mod plain;
#[cfg(all(unix, feature = "pipes"))]
mod unix;
#[cfg(all(windows, feature = "pipes"))]
mod windows;

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

#[cfg(not(all(unix, feature = "pipes")))]
pub(crate) use self::plain::*;
#[cfg(all(unix, feature = "pipes"))]
pub(crate) use self::unix::*;
#[cfg(all(windows, feature = "pipes"))]
pub(crate) use self::windows::*;

/// Whether an event loop waits to read from a descriptor, to write to it, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interest {
    pub(crate) read: bool,
    pub(crate) write: bool,
}

/// A terminal's size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub(crate) cols: u16,
    pub(crate) rows: u16,
}

impl Size {
    /// Makes a size of at least 10 by 2, since the line editors of bash and zsh crash on a smaller
    /// terminal.
    pub(crate) fn new(cols: u16, rows: u16) -> Self {
        Self {
            cols: cols.max(10),
            rows: rows.max(2),
        }
    }
}

/// Returns a waker that ends this thread's [`park`]. It is not cached in a `thread_local`, because a
/// shell may be dropped by the destructor of one.
pub(crate) fn this_thread() -> Waker {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    Arc::new(Unpark(thread::current())).into()
}

/// Sleeps until this thread's waker is called, or until the given time.
pub(crate) fn park(until: Option<Instant>) {
    match until {
        Some(until) => thread::park_timeout(until.saturating_duration_since(Instant::now())),
        None => thread::park(),
    }
}
