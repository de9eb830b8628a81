//! Supports macOS, FreeBSD and any other Unix without Linux's `/proc`. We cannot list or inspect
//! processes there, so most functions here report nothing, and only whole process groups are signalled.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Pid;
use rustix::pty::OpenptFlags;
use rustix::termios::InputModes;

use super::prepare::prepare;
use super::{ProcessInfo, SortedProcesses};

/// The longest path of a Unix socket: the size of `sun_path` without its final NUL.
pub(crate) const MAX_SOCKET_PATH: usize = 103;

#[cfg(any(target_os = "freebsd", target_os = "netbsd"))]
pub(super) const PTY_CLOEXEC: OpenptFlags = OpenptFlags::CLOEXEC;
#[cfg(not(any(target_os = "freebsd", target_os = "netbsd")))]
pub(super) const PTY_CLOEXEC: OpenptFlags = OpenptFlags::empty();

#[cfg(target_vendor = "apple")]
pub(super) const UTF8_INPUT: InputModes = InputModes::IUTF8;
#[cfg(not(target_vendor = "apple"))]
pub(super) const UTF8_INPUT: InputModes = InputModes::empty();

/// Starts a child in a session of its own. The caller must collect it.
pub(crate) fn spawn(
    mut command: Command,
    [stdin, stdout, stderr]: [OwnedFd; 3],
    on_terminal: bool,
) -> io::Result<Pid> {
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    // SAFETY: `prepare` makes only async-signal-safe calls, and allocates nothing.
    unsafe { command.pre_exec(move || prepare(on_terminal)) };
    Ok(Pid::from_child(&command.spawn()?))
}

pub(super) fn exit_descriptor(_: Pid) -> Option<OwnedFd> {
    None
}

pub(crate) fn process_info(_: Pid) -> Option<ProcessInfo> {
    None
}

pub(super) fn session_members(_: Pid) -> Vec<Pid> {
    Vec::new()
}

pub(super) fn was_started_by_nohup(_: Pid) -> bool {
    false
}

pub(super) fn is_read(_: &Path, _: Pid, _: Pid) -> Option<bool> {
    None
}

pub(crate) struct Reserve;

impl Reserve {
    pub(crate) fn hold() -> io::Result<Self> {
        Ok(Self)
    }
}

#[derive(Default)]
pub(crate) struct CommandStart {}

impl CommandStart {
    pub(crate) fn set_to_now(&mut self) {}

    pub(crate) fn sort_processes(&self, _: Pid, _: Option<Pid>) -> SortedProcesses {
        SortedProcesses::default()
    }
}

/// These systems enlarge a busy pipe by themselves.
pub(crate) enum LargePipe {}

impl LargePipe {
    pub(crate) fn new(_: &OwnedFd) -> Option<Self> {
        None
    }
}
