//! Tells a command's processes from older ones, where process groups do not. On pipes all share the
//! shell's group. On a terminal PowerShell's do, and so do substitutions.

use rustix::process::Pid;

use super::procfs;
use crate::sys::unix::ids::{group_of, session_of};
use crate::sys::unix::{Census, Stat};

/// Ids from one tick that lie further apart than this have wrapped around, at 32,768 or later.
const WRAPPED: u32 = 16_384;

/// A moment that parts older processes from younger ones, and is cheap to note before each command.
#[derive(Default)]
pub(crate) struct Epoch {
    /// On the clock by which Linux dates processes, whose ticks last 10 ms.
    tick: u64,
    /// Within that tick, the order of their ids decides. If unknown, all count as younger.
    last_id: Option<i32>,
}

impl Epoch {
    pub(crate) fn move_to_now(&mut self) {
        self.last_id = procfs::last_id();
        self.tick = ticks_since_boot();
    }

    fn precedes(&self, birth: u64, id: i32) -> bool {
        match self.last_id {
            Some(last) if birth == self.tick => (id > last) != (id.abs_diff(last) > WRAPPED),
            _ => birth >= self.tick,
        }
    }

    /// Sorts the processes of `group`, or else of the shell's whole session. The command's are those
    /// that `shell` has started since, with all that descends from them. Orphans among those sorted
    /// count: one may hold a pipe that the shell reads to its end.
    pub(crate) fn census(&self, shell: Pid, group: Option<Pid>) -> Census {
        let mut members = session_of(shell).map_or(Vec::new(), procfs::session_members);
        members.retain(|&pid| pid != shell && (group.is_none() || group_of(pid) == group));
        let stats: Vec<(Pid, Stat)> = (members.iter())
            .filter_map(|&pid| Some((pid, procfs::stat(pid)?)))
            .collect();
        let young_roots = stats.iter().filter(|(pid, stat)| {
            !stat.parent.is_some_and(|parent| members.contains(&parent))
                && self.precedes(stat.birth, pid.as_raw_pid())
        });
        let children = |parent: Pid| {
            let members = stats.iter().filter(|(_, stat)| stat.parent == Some(parent));
            let mut children = procfs::children(parent);
            children.extend(members.map(|(pid, _)| *pid));
            children
        };
        let mut roots: Vec<Pid> = young_roots.map(|(pid, _)| *pid).collect();
        // One in another group, or under `setsid` in another session, is still the shell's child.
        let is_young = |pid: &Pid| {
            procfs::stat(*pid).is_some_and(|stat| self.precedes(stat.birth, pid.as_raw_pid()))
        };
        let strays = procfs::children(shell).into_iter();
        roots.extend(strays.filter(|pid| !members.contains(pid) && is_young(pid)));
        let command = procfs::with_descendants(roots, children);
        members.retain(|pid| !command.contains(pid));
        Census {
            command,
            others: members,
        }
    }
}

/// Through libc: rustix reads `/proc/self/auxv` before Linux 6.4, and panics in a process that may
/// not, such as one that has dropped root.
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
    use super::Epoch;

    #[test]
    fn within_a_tick_the_ids_decide_even_as_they_wrap() {
        for (last_id, birth, id, is_younger) in [
            (Some(900), 6, 901, false),
            (Some(900), 8, 899, true),
            (Some(900), 7, 900, false),
            (Some(900), 7, 901, true),
            (Some(32_767), 7, 300, true),
            (Some(300), 7, 32_767, false),
            (None, 7, 900, true),
            (None, 6, 900, false),
        ] {
            let epoch = Epoch { tick: 7, last_id };
            let precedes = epoch.precedes(birth, id);
            assert_eq!(precedes, is_younger, "{last_id:?} {birth} {id}");
        }
    }
}
