//! The processes of a pane. They are the server's children and not ours, so an id may go stale.

use rustix::io::Errno;
use rustix::process::{self, Pid};

use super::check::Check;
use crate::Signal;
use crate::sys::{self, kill_members, signal, signal_group};

/// The session that a pane's first process leads.
pub(super) struct Processes {
    pub(super) leader: Pid,
    /// Only Linux tells.
    birth: Option<u64>,
}

impl Processes {
    /// `None` if they are gone, or if the server counts in another namespace than we do.
    pub(super) fn find(check: &Check) -> Option<Self> {
        let leader = check.process;
        let stat = sys::stat(leader);
        let is_servers = stat
            .as_ref()
            .is_none_or(|stat| stat.parent == Some(check.server));
        // A new pane's process may not have made its session yet.
        (is_servers && !check.is_dead && sys::session_of(leader).is_some()).then(|| Self {
            leader,
            birth: stat.map(|stat| stat.birth),
        })
    }

    fn is_replaced(&self) -> bool {
        sys::stat(self.leader).is_some_and(|stat| Some(stat.birth) != self.birth)
    }

    /// Whether the server has collected the leader.
    pub(super) fn is_collected(&self) -> bool {
        process::test_kill_process(self.leader) == Err(Errno::SRCH) || self.is_replaced()
    }

    /// Signals the group that `member` leads.
    pub(super) fn signal(&self, member: Pid, signal: process::Signal) -> Result<(), Errno> {
        if sys::session_of(member) != Some(self.leader) || self.is_replaced() {
            return Err(Errno::SRCH);
        }
        process::kill_process_group(member, signal)
    }

    /// Does what a terminal does as it closes, but spares the leader.
    pub(super) fn hang_up(&self, program: Pid) {
        let front = sys::stat(self.leader).and_then(|stat| stat.foreground);
        let _ = self.signal(program, process::Signal::HUP);
        let _ = self.signal(program, process::Signal::CONT);
        if let Some(front) = front.filter(|&front| front != program && front != self.leader) {
            let _ = self.signal(front, process::Signal::HUP);
        }
    }

    pub(super) fn kill(&self, program: Option<Pid>) {
        if self.is_replaced() {
            return;
        }
        // Where the members cannot be listed, this gets most.
        if let Some(program) = program.filter(|&pid| sys::session_of(pid) == Some(self.leader)) {
            signal_group(program, Signal::KILL);
        }
        if sys::session_of(self.leader) == Some(self.leader) {
            signal(self.leader, Signal::KILL);
        }
        kill_members(self.leader);
    }
}
