//! What background jobs on this machine need of it.

use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::Pid;

use super::ids::{group_of, session_of};
use super::os;

/// The processes that are to outlive their sessions, each with the leader of its own.
static SPARED: Mutex<Vec<(Pid, Pid)>> = Mutex::new(Vec::new());

/// Whether any process has this named pipe open for reading.
pub(crate) fn has_reader(pipe: &Path) -> io::Result<bool> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::open(pipe, flags, Mode::empty()) {
        Ok(_) => Ok(true),
        Err(Errno::NXIO) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Lets a process outlive its session, with all that it starts. A subshell cannot call `setsid`.
pub(crate) fn spare(pid: u32) {
    let mut spared = SPARED.lock().unwrap_or_else(PoisonError::into_inner);
    spared.retain(|&(pid, leader)| session_of(pid) == Some(leader));
    let pid = pid.try_into().ok().and_then(Pid::from_raw);
    spared.extend(pid.and_then(|pid| Some((pid, session_of(pid)?))));
}

/// Those that were [spared](spare) in this session, and still live.
pub(super) fn spared_in(leader: Pid) -> Vec<Pid> {
    let spared = SPARED.lock().unwrap_or_else(PoisonError::into_inner);
    let own = (spared.iter()).filter(|&&(pid, its)| its == leader && session_of(pid) == Some(its));
    own.map(|&(pid, _)| pid).collect()
}

/// The members of a session but for the spared, their descendants, and their own process groups.
pub(super) fn doomed_members(leader: Pid) -> Vec<Pid> {
    let (mut members, mut spared) = (os::session_members(leader), spared_in(leader));
    while let Some(pid) = spared.pop() {
        let group = group_of(pid).filter(|&group| group != leader);
        spared.extend(members.extract_if(.., |member| {
            let is_child = || os::stat(*member).is_some_and(|stat| stat.parent == Some(pid));
            *member == pid || group.is_some() && group_of(*member) == group || is_child()
        }));
    }
    members
}
