//! What the blocking and the async shell share. They differ only in how they wait.
//!
//! A [`Driver`](driver::Driver) joins a session to a [`Port`](port::Port), and files its events for
//! whoever wants them. A *pump* moves bytes and time into the driver; callers wait on the conditions
//! in [`waits`].

mod dispatch;
pub(crate) mod driver;
mod error;
pub(crate) mod handle;
pub(crate) mod jobs;
mod outcome;
pub(crate) mod port;
pub(crate) mod port_io;
mod record;
#[cfg(feature = "screen")]
pub(crate) mod screen_wait;
#[cfg(feature = "screen")]
pub(crate) mod screens;
pub(crate) mod shared;
mod subscribers;
#[cfg(feature = "async")]
pub(crate) mod timer;
pub(crate) mod waiters;
pub(crate) mod waits;

pub use self::error::{Error, Result};
pub use self::outcome::{Found, Match, Outcome, State, Update};

/// How far output may run ahead of a reader before the shell is made to wait.
pub(crate) const BACKLOG: usize = 1 << 20;
/// What each queued item counts for beyond its bytes, so that tiny ones are bounded too.
pub(crate) const ITEM_COST: usize = 128;
/// The most that one read takes.
pub(crate) const READ_SIZE: usize = 32 * 1024;

/// A `Debug` that shows nothing that was typed or printed.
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
