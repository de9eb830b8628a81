//! Looks up a process's session and group, and sends signals.

use rustix::process::{self, Pid};

use crate::Signal;

// These two call libc directly. The answer for a kernel thread is 0, which rustix's `Pid` cannot hold.

pub(crate) fn session_of(pid: Pid) -> Option<Pid> {
    // SAFETY: it takes any number, and touches no memory.
    Pid::from_raw(unsafe { libc::getsid(pid.as_raw_pid()) }.max(0))
}

pub(crate) fn group_of(pid: Pid) -> Option<Pid> {
    // SAFETY: it takes any number, and touches no memory.
    Pid::from_raw(unsafe { libc::getpgid(pid.as_raw_pid()) }.max(0))
}

/// Whether a group has a process that we may signal. Its leader may be gone, as in `true | cat`.
pub(super) fn has_members(group: Pid) -> bool {
    process::test_kill_process_group(group).is_ok()
}

/// Returns the shell's process id if it is in the session of `leader`. The id that a remote shell
/// reports means nothing on this machine, and must never be signalled.
pub(crate) fn shell_within(leader: Pid, shell: u32) -> Option<Pid> {
    let shell = Pid::from_raw(shell.try_into().ok()?)?;
    (session_of(shell) == Some(leader)).then_some(shell)
}

// A process that has just ended, or that is another user's, cannot be signalled. That is no error.

pub(crate) fn signal(pid: Pid, signal: Signal) {
    if let Some(signal) = process::Signal::from_named_raw(signal.number()) {
        let _ = process::kill_process(pid, signal);
    }
}

pub(crate) fn signal_group(group: Pid, signal: Signal) {
    if let Some(signal) = process::Signal::from_named_raw(signal.number()) {
        let _ = process::kill_process_group(group, signal);
    }
}
