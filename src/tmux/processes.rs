//! Signals and kills the processes of a pane. They are the tmux server's children and not ours, so
//! a process id can be reused at any time, and is checked before each signal.

use std::sync::OnceLock;

use rustix::io::Errno;
use rustix::process::{self, Pid};

use super::pane_state::PaneState;
use crate::Signal;
use crate::sys::{self, kill_members, signal, signal_group};

/// The session that a pane's first process leads.
pub(super) struct Processes {
    pub(super) leader: Pid,
    /// The leader's start time, which reveals a reused id. It is known only on Linux.
    birth: Option<u64>,
    /// The processes that had the terminal when the pane began to close.
    foreground: OnceLock<Vec<Pid>>,
}

impl Processes {
    /// Returns `None` if the process is gone, or if the server is in another PID namespace.
    pub(super) fn find(state: &PaneState) -> Option<Self> {
        let leader = state.process;
        let stat = sys::process_info(leader);
        let is_servers = stat
            .as_ref()
            .is_none_or(|stat| stat.parent == Some(state.server));
        // A new pane's process may not have made its session yet.
        (is_servers && !state.is_dead && sys::session_of(leader).is_some()).then(|| Self {
            leader,
            foreground: OnceLock::new(),
            birth: stat.map(|stat| stat.start_time),
        })
    }

    fn is_replaced(&self) -> bool {
        sys::process_info(self.leader).is_some_and(|stat| Some(stat.start_time) != self.birth)
    }

    /// Whether the server has reaped the leader.
    pub(super) fn is_reaped(&self) -> bool {
        process::test_kill_process(self.leader) == Err(Errno::SRCH) || self.is_replaced()
    }

    /// Signals the group that `member` leads.
    pub(super) fn signal(&self, member: Pid, signal: process::Signal) -> Result<(), Errno> {
        if sys::session_of(member) != Some(self.leader) || self.is_replaced() {
            return Err(Errno::SRCH);
        }
        process::kill_process_group(member, signal)
    }

    fn foreground(&self) -> &[Pid] {
        self.foreground.get_or_init(|| {
            let group = sys::process_info(self.leader).and_then(|stat| stat.foreground);
            group.map_or(Vec::new(), |group| sys::group_members(self.leader, group))
        })
    }

    /// Sends the signals that a closing terminal would send, except to the leader.
    pub(super) fn hang_up(&self, program: Pid) {
        self.foreground();
        let foreground = sys::process_info(self.leader).and_then(|stat| stat.foreground);
        let _ = self.signal(program, process::Signal::HUP);
        let _ = self.signal(program, process::Signal::CONT);
        if let Some(foreground) =
            foreground.filter(|&foreground| foreground != program && foreground != self.leader)
        {
            let _ = self.signal(foreground, process::Signal::HUP);
        }
    }

    pub(super) fn kill(&self, program: Option<Pid>) {
        if self.is_replaced() {
            return;
        }
        // On systems where a session's members cannot be listed, these two signals reach most of
        // them.
        if let Some(program) = program.filter(|&pid| sys::session_of(pid) == Some(self.leader)) {
            signal_group(program, Signal::KILL);
        }
        if sys::session_of(self.leader) == Some(self.leader) {
            signal(self.leader, Signal::KILL);
        }
        kill_members(self.leader, self.foreground());
    }
}
