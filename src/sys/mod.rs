//! What differs between operating systems. It knows no shell, and nothing of the adapters.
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

/// The directions in which a pump should wait.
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
    /// At least 10 by 2: the line editors of bash and zsh crash on a smaller terminal.
    pub(crate) fn new(cols: u16, rows: u16) -> Self {
        Self {
            cols: cols.max(10),
            rows: rows.max(2),
        }
    }
}

/// A waker that ends this thread's [`park`]. It is kept in no `thread_local`, since a shell may be
/// dropped from one.
pub(crate) fn this_thread() -> Waker {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    Arc::new(Unpark(thread::current())).into()
}

pub(crate) fn park(until: Option<Instant>) {
    match until {
        Some(until) => thread::park_timeout(until.saturating_duration_since(Instant::now())),
        None => thread::park(),
    }
}
