//! Processes, terminals and descriptors on any Unix. Where systems differ, it asks `os`.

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
pub(crate) use self::os::{Epoch, MAX_SOCKET_PATH, Reserve, spawn, stat};
pub(crate) use self::poller::Poller;
pub(crate) use self::process::Process;
#[cfg(feature = "async")]
pub(crate) use self::reactor::Registered;
pub(crate) use self::search::{default_shell, locate, split_words};
pub(crate) use self::survivors::{group_members, has_other_members, kill_members, spare};
pub(crate) use self::terminal::{
    Jobs, Terminal, open_device, open_pair, set_pixel_height, set_size,
};

/// A port and its pump share it, so that it stays open while the pump sleeps on it.
pub(crate) type Descriptor = Arc<OwnedFd>;

/// What the system tells of a process.
pub(crate) struct Stat {
    program: String,
    /// It is at work, rather than waiting for something.
    pub(crate) is_busy: bool,
    /// It is busy and has hardly run yet, so it may not have become its program.
    is_starting: bool,
    ignores_hang_up: bool,
    pub(crate) parent: Option<Pid>,
    /// When it started, in ticks since boot, which tells it from a later process with the same id.
    pub(crate) birth: u64,
    /// The group in front on its terminal. gVisor does not tell.
    pub(crate) foreground: Option<Pid>,
    /// The address of its stack, which `exec` moves.
    stack: Option<u64>,
}

/// The processes around a shell, as far as they can be listed.
#[derive(Default)]
pub(crate) struct Census {
    /// What the running command has started.
    pub(crate) command: Vec<Pid>,
    /// What is older, such as a background job or a relay, or of unknown age.
    pub(crate) others: Vec<Pid>,
}

pub(crate) fn current_user() -> Option<(u32, u32)> {
    use rustix::process::{getegid, geteuid};
    Some((geteuid().as_raw(), getegid().as_raw()))
}
