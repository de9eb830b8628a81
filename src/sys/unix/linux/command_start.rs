//! Tells the running command's processes from older ones by when they started, so that an interrupt
//! spares background jobs.
//!
//! Process groups are not always enough for that. On pipes, every process is in the shell's group. On a
//! terminal, so are command substitutions and all that PowerShell starts.

use rustix::process::Pid;

use super::procfs;
use crate::sys::unix::ids::{group_of, session_of};
use crate::sys::unix::{ProcessInfo, SortedProcesses};

/// If two ids from the same tick are further apart than this, the ids have wrapped around. They wrap at
/// 32,768 or later.
const WRAPPED: u32 = 16_384;

/// The moment before a command was typed. Noting it is cheap, since that is done for every command.
#[derive(Default)]
pub(crate) struct CommandStart {
    /// The time on the clock by which Linux dates processes. A tick lasts 10 ms.
    tick: u64,
    /// The newest process id at that moment, which orders the processes of the same tick. If it is
    /// unknown, they all count as younger.
    last_id: Option<i32>,
}

impl CommandStart {
    pub(crate) fn set_to_now(&mut self) {
        self.last_id = procfs::last_id();
        self.tick = ticks_since_boot();
    }

    fn precedes(&self, start_time: u64, id: i32) -> bool {
        match self.last_id {
            Some(last) if start_time == self.tick => (id > last) != (id.abs_diff(last) > WRAPPED),
            _ => start_time >= self.tick,
        }
    }

    /// Sorts the processes of `group`, or else those of the shell's whole session. A process belongs to
    /// the command if `shell` has started it since this moment, or if it descends from one that does. A
    /// young orphan belongs to it too, since it may hold a pipe that the shell is reading to its end.
    pub(crate) fn sort_processes(&self, shell: Pid, group: Option<Pid>) -> SortedProcesses {
        let mut members = session_of(shell).map_or(Vec::new(), procfs::session_members);
        members.retain(|&pid| pid != shell && (group.is_none() || group_of(pid) == group));
        let infos: Vec<(Pid, ProcessInfo)> = (members.iter())
            .filter_map(|&pid| Some((pid, procfs::process_info(pid)?)))
            .collect();
        let young_roots = infos.iter().filter(|(pid, info)| {
            !info.parent.is_some_and(|parent| members.contains(&parent))
                && self.precedes(info.start_time, pid.as_raw_pid())
        });
        let children = |parent: Pid| {
            let members = infos.iter().filter(|(_, info)| info.parent == Some(parent));
            let mut children = procfs::children(parent);
            children.extend(members.map(|(pid, _)| *pid));
            children
        };
        let mut roots: Vec<Pid> = young_roots.map(|(pid, _)| *pid).collect();
        // A child of the shell counts even if it is in another group, or in another session after
        // `setsid`.
        let is_young = |pid: &Pid| {
            procfs::process_info(*pid)
                .is_some_and(|info| self.precedes(info.start_time, pid.as_raw_pid()))
        };
        let others = procfs::children(shell).into_iter();
        roots.extend(others.filter(|pid| !members.contains(pid) && is_young(pid)));
        let command = procfs::with_descendants(roots, children);
        members.retain(|pid| !command.contains(pid));
        SortedProcesses {
            command,
            others: members,
        }
    }
}

/// This calls libc directly. Before Linux 6.4 rustix reads `/proc/self/auxv`, and panics in a process
/// that may not, such as one that has dropped root.
fn ticks_since_boot() -> u64 {
    // SAFETY: zero is a valid `timespec`, which the one call fills. The other touches no memory.
    let (uptime, per_second) = unsafe {
        let mut uptime: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_BOOTTIME, &raw mut uptime);
        (uptime, libc::sysconf(libc::_SC_CLK_TCK) as u64)
    };
    uptime.tv_sec as u64 * per_second + uptime.tv_nsec as u64 * per_second / 1_000_000_000
}

#[cfg(test)]
mod tests {
    use super::CommandStart;

    #[test]
    fn within_a_tick_the_ids_decide_even_as_they_wrap() {
        for (last_id, start_time, id, is_younger) in [
            (Some(900), 6, 901, false),
            (Some(900), 8, 899, true),
            (Some(900), 7, 900, false),
            (Some(900), 7, 901, true),
            (Some(32_767), 7, 300, true),
            (Some(300), 7, 32_767, false),
            (None, 7, 900, true),
            (None, 6, 900, false),
        ] {
            let start = CommandStart { tick: 7, last_id };
            let precedes = start.precedes(start_time, id);
            assert_eq!(precedes, is_younger, "{last_id:?} {start_time} {id}");
        }
    }
}
