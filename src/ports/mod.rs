//! The ports to a child process and to a caller's connection. `tmux` has one more.

pub(crate) mod connection;
#[cfg(all(unix, feature = "pipes"))]
mod pipes;
// Windows' code uses nothing of Windows, so that the tests can run it anywhere.
#[cfg(any(all(windows, feature = "pipes"), all(test, feature = "pty")))]
mod portable;
#[cfg(feature = "pipes")]
mod program;
#[cfg(all(unix, feature = "pty"))]
mod pty;
#[cfg(all(unix, feature = "pipes"))]
mod source;

#[cfg(all(unix, feature = "pipes"))]
pub(crate) use self::pipes::open as pipes;
#[cfg(all(windows, feature = "pipes"))]
pub(crate) use self::portable::pipes;
#[cfg(all(windows, feature = "pty"))]
pub(crate) use self::portable::pty;
#[cfg(feature = "pipes")]
pub use self::program::Program;
#[cfg(all(unix, feature = "pty"))]
pub(crate) use self::pty::open as pty;
