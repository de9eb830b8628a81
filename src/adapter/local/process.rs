//! A child that leads a session of its own, and leaves nothing behind.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;

use rustix::process::{self, Pid, WaitId, WaitIdOptions};

use super::procfs;
use crate::{Signal, Status};

pub(super) struct Process {
    child: Child,
    pub(super) pid: Pid,
    /// Readable once it has exited. The stream cannot tell: a background job may hold that open.
    pub(super) exit: Arc<OwnedFd>,
    status: Option<Status>,
}

impl Process {
    /// With `on_terminal`, the child's standard input becomes its controlling terminal.
    pub(super) fn spawn(mut command: Command, on_terminal: bool) -> io::Result<Self> {
        // SAFETY: `prepare` makes only async-signal-safe calls, and allocates nothing.
        unsafe { command.pre_exec(move || prepare(on_terminal)) };
        let mut child = command.spawn()?;
        let pid = Pid::from_child(&child);
        let exit = watch_exit(pid).inspect_err(|_| {
            let _ = child.kill();
            let _ = child.wait();
        })?;
        Ok(Self {
            child,
            pid,
            exit: Arc::new(exit),
            status: None,
        })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn hang_up(&self) {
        signal_group(self.pid, Signal::HUP);
        let _ = process::kill_process_group(self.pid, process::Signal::CONT);
    }

    /// Kills what is left of the session, and collects the child's status.
    pub(super) fn reap(&mut self) -> Status {
        *self.status.get_or_insert_with(|| {
            // Until the child is collected, its id cannot pass to another group or session.
            signal_group(self.pid, Signal::KILL);
            kill_members(self.pid);
            // A program such as `sudo` becomes another user's. It ends when its streams close.
            let is_ours = process::test_kill_process(self.pid).is_ok();
            if !is_ours && matches!(self.child.try_wait(), Ok(None)) {
                let (pid, options) = (self.pid, process::WaitOptions::empty());
                let collect =
                    move || rustix::io::retry_on_intr(|| process::waitpid(Some(pid), options));
                let _ = std::thread::Builder::new()
                    .name("exitmark-exit".into())
                    .spawn(collect);
                return Status::Unknown;
            }
            self.child.wait().map_or(Status::Unknown, Status::from)
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reap();
    }
}

/// Kills every process of a session but its leader.
pub(crate) fn kill_members(leader: Pid) {
    let mut killed = Vec::new();
    // A process may fork between being listed and being killed.
    for _ in 0..16 {
        let known = killed.len();
        for member in procfs::session_members(leader) {
            if member != leader && !killed.contains(&member) {
                signal(member, Signal::KILL);
                killed.push(member);
            }
        }
        if killed.len() == known {
            break;
        }
    }
}

/// Runs in the child, between `fork` and `exec`.
pub(crate) fn prepare(on_terminal: bool) -> io::Result<()> {
    process::setsid()?;
    if on_terminal {
        // SAFETY: descriptor 0 has just been set to the terminal, and stays open.
        process::ioctl_tiocsctty(unsafe { std::os::fd::BorrowedFd::borrow_raw(0) })?;
    }
    // A host that was started in the background ignores SIGINT, and the shell would inherit that.
    // SAFETY: default dispositions and an empty, initialised mask are always valid.
    unsafe {
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&raw mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
    }
    Ok(())
}

fn watch_exit(pid: Pid) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    if let Ok(fd) = process::pidfd_open(pid, process::PidfdFlags::empty()) {
        return Ok(fd);
    }
    let (exit, closed_on_exit) = io::pipe()?;
    std::thread::Builder::new()
        .name("exitmark-exit".into())
        .spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(pid), options));
            drop(closed_on_exit);
        })?;
    Ok(exit.into())
}

/// The shell with this process id, if it is in the session of `leader` and not on another machine.
pub(super) fn shell_within(leader: Pid, shell: u32) -> Option<Pid> {
    let shell = Pid::from_raw(shell.try_into().ok()?)?;
    (procfs::session_of(shell) == Some(leader)).then_some(shell)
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
