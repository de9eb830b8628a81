//! Starts, inspects and signals local shells on any Unix. What differs between systems is in the module
//! `os`, which is either `linux` or `bsd`.

// Only a build with every port uses all of it.
#![cfg_attr(not(feature = "tmux"), allow(dead_code, unused_imports))]

#[cfg(not(target_os = "linux"))]
mod bsd;
mod ids;
mod jobs;
#[cfg(target_os = "linux")]
mod linux;
mod poller;
mod prepare;
mod process;
#[cfg(feature = "async")]
mod reactor;
mod search;
mod survivors;
mod terminal;

use std::os::fd::OwnedFd;
use std::sync::Arc;

pub(crate) use rustix::process::Pid;

#[cfg(not(target_os = "linux"))]
use self::bsd as os;
pub(crate) use self::ids::{group_of, session_of, shell_within, signal, signal_group};
pub(crate) use self::jobs::{has_reader, write_to_pipe};
#[cfg(target_os = "linux")]
use self::linux as os;
pub(crate) use self::os::{CommandStart, LargePipe, MAX_SOCKET_PATH, Reserve, process_info, spawn};
pub(crate) use self::poller::Poller;
pub(crate) use self::process::Process;
#[cfg(feature = "async")]
pub(crate) use self::reactor::Registered;
pub(crate) use self::search::{default_shell, locate, split_words};
pub(crate) use self::survivors::{group_members, has_other_members, kill_members, spare};
pub(crate) use self::terminal::{
    CommandProcesses, Terminal, open_device, open_pair, set_pixel_height, set_size,
};

/// A port shares each descriptor with its event loop, so that it stays open while the loop waits on it.
pub(crate) type Descriptor = Arc<OwnedFd>;

/// What the system reports about a process.
pub(crate) struct ProcessInfo {
    program: String,
    /// The process is running, and not waiting for something.
    pub(crate) is_busy: bool,
    /// The process is running but has used almost no time, so it may not have called `exec` yet.
    is_starting: bool,
    ignores_hang_up: bool,
    pub(crate) parent: Option<Pid>,
    /// When it started, in ticks since boot. This tells it apart from a later process with the same id.
    pub(crate) start_time: u64,
    /// The foreground process group of its terminal. gVisor does not report one.
    pub(crate) foreground: Option<Pid>,
    /// The address of its stack. This changes when the process calls `exec`.
    stack: Option<u64>,
}

/// The processes in a shell's session, sorted by whether they belong to the running command.
#[derive(Default)]
pub(crate) struct SortedProcesses {
    /// The processes that the running command has started.
    pub(crate) command: Vec<Pid>,
    /// The processes that are older or of unknown age, such as a background job or `ssh`.
    pub(crate) others: Vec<Pid>,
}

pub(crate) fn current_user() -> Option<(u32, u32)> {
    use rustix::process::{getegid, geteuid};
    Some((geteuid().as_raw(), getegid().as_raw()))
}
