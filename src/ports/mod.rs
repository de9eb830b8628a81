//! A port connects a session to its shell: it moves the bytes, and delivers signals and resizes. This
//! module has the ports for a child on a terminal, a child on pipes, and a caller's own connection. The
//! port for a tmux pane is in `tmux`.

pub(crate) mod connection;
#[cfg(all(unix, feature = "pipes"))]
mod pipes;
// The code for Windows uses no Windows API itself, so the tests can run it on any system.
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
