//! The two event loops: one for blocking callers, and one that runs as a tokio task.
//!
//! Each sleeps until a descriptor or a timer is due, and then serves an `EventSource`. That is the
//! driver of a shell, or the state of a `tmux::Job`.

mod blocking;
pub(crate) mod executor;
#[cfg(feature = "async")]
pub(crate) mod tokio;
mod wakeup;
