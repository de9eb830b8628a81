//! Connects a sans-IO session to the outside world, and lets callers wait for what it reports.
//!
//! A [`Driver`](driver::Driver) owns one session and the [`Port`](port::Port) that leads to its
//! shell. It keeps a record of each command's output and result. An event loop, which runs on a
//! thread or in a tokio task, feeds the driver with bytes and the time. Callers hold
//! [handles](handle) to the driver, and wait for the conditions in [`waits`]. Each wait is a future
//! that needs only a waker, so every interface shares the code in this folder.

mod dispatch;
pub(crate) mod driver;
mod error;
pub(crate) mod event_loop;
pub(crate) mod event_source;
pub(crate) mod handle;
pub(crate) mod input;
pub(crate) mod io;
pub(crate) mod jobs;
pub(crate) mod methods;
mod outcome;
pub(crate) mod port;
pub(crate) mod port_io;
mod record;
#[cfg(feature = "screen")]
pub(crate) mod screen_wait;
#[cfg(feature = "screen")]
pub(crate) mod screens;
mod search;
pub(crate) mod shared;
mod subscribers;
#[cfg(feature = "async")]
pub(crate) mod timer;
mod updates;
pub(crate) mod waiters;
pub(crate) mod waits;

pub use self::error::{Error, Result, TransferErrorKind};
pub use self::outcome::{Found, Match, Outcome, State, Update};

/// How many bytes of output may be unread before the shell is made to wait for the reader.
pub(crate) const BACKLOG: usize = 1 << 20;
/// What each queued item counts for on top of its bytes, so that many tiny items are bounded too.
pub(crate) const ITEM_COST: usize = 128;
/// The most bytes that are read from a port at once.
pub(crate) const READ_SIZE: usize = 32 * 1024;

/// Implements a `Debug` that shows only the type's name, since its fields could hold a secret.
macro_rules! opaque_debug {
    ($($name:ident),+) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}

pub(crate) use opaque_debug;
