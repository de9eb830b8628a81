//! What the blocking and the async shell share. They differ only in how they wait.
//!
//! A [`Driver`](driver::Driver) joins a session to its port and files its events for whoever wants
//! them. A *pump* moves bytes and time into the driver; callers wait on the conditions in [`waits`].

pub(crate) mod driver;
mod error;
mod filing;
pub(crate) mod handle;
#[cfg(all(unix, feature = "pipes"))]
pub(crate) mod local;
mod outcome;
#[cfg(all(unix, feature = "pipes"))]
pub(crate) mod port;
#[cfg(all(unix, feature = "pipes"))]
mod program;
mod record;
mod subscribers;
#[cfg(all(unix, feature = "pipes"))]
mod transport;
pub(crate) mod waits;

pub use self::error::{Error, Result};
pub use self::outcome::{Found, Match, Outcome, State, Update};
#[cfg(all(unix, feature = "pipes"))]
pub use self::{program::Program, transport::Transport};

/// How far output may run ahead of a reader before the shell is made to wait.
pub(crate) const BACKLOG: usize = 1 << 20;
/// What each queued item counts for beyond its bytes, so that tiny ones are bounded too.
const ITEM_COST: usize = 128;
/// The most that one read takes.
pub(crate) const READ_SIZE: usize = 32 * 1024;
