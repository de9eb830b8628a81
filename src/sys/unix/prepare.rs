//! Prepares a new child process between `fork` and `exec`: its session, its terminal and its signals.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::process;

/// Linux has the most signals. Another system refuses the numbers that it lacks, which does no harm.
const LAST_SIGNAL: i32 = 64;

/// Gives the child a session of its own. With `on_terminal`, its standard input becomes the
/// controlling terminal. This makes only async-signal-safe calls, and allocates nothing.
pub(super) fn prepare(on_terminal: bool) -> io::Result<()> {
    // SAFETY: `setsid` touches no memory. We call libc, because gVisor's `setsid` returns 0, which rustix
    // does not expect.
    if unsafe { libc::setsid() } < 0 {
        return Err(io::Error::last_os_error());
    }
    if on_terminal {
        // SAFETY: descriptor 0 has just been set to the terminal, and stays open.
        process::ioctl_tiocsctty(unsafe { BorrowedFd::borrow_raw(0) })?;
    }
    // A host that was started in the background ignores SIGINT, and the shell would inherit that.
    // SAFETY: default dispositions and an empty, initialised mask are always valid.
    unsafe {
        for signal in 1..=LAST_SIGNAL {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&raw mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
    }
    Ok(())
}
