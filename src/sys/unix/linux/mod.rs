//! Supports Linux and gVisor, where `/proc` lets us list and inspect a shell's processes.

mod command_start;
mod large_pipe;
mod procfs;
mod readers;
mod reserve;
mod spawn;

use std::os::fd::OwnedFd;

use rustix::process::{Pid, PidfdFlags, pidfd_open};
use rustix::pty::OpenptFlags;
use rustix::termios::InputModes;

pub(crate) use self::command_start::CommandStart;
pub(crate) use self::large_pipe::LargePipe;
pub(crate) use self::procfs::process_info;
pub(super) use self::procfs::{session_members, was_started_by_nohup};
pub(super) use self::readers::is_read;
pub(crate) use self::reserve::Reserve;
pub(crate) use self::spawn::spawn;

/// The longest path of a Unix socket: the size of `sun_path` without its final NUL.
pub(crate) const MAX_SOCKET_PATH: usize = 107;
/// A child that another thread starts must not inherit a terminal that is being opened.
pub(super) const PTY_CLOEXEC: OpenptFlags = OpenptFlags::CLOEXEC;
pub(super) const UTF8_INPUT: InputModes = InputModes::IUTF8;

/// Returns a descriptor that becomes readable when the process exits. Linux has these since 5.3.
pub(super) fn exit_descriptor(pid: Pid) -> Option<OwnedFd> {
    pidfd_open(pid, PidfdFlags::empty()).ok()
}
