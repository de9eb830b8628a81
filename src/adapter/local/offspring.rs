//! Finds a command's processes within the shell's own process group. PowerShell runs every program
//! there; other shells do so for a substitution, or without job control.

use std::time::{Duration, Instant};

use rustix::process::Pid;
use rustix::time::{ClockId, clock_gettime};

use super::procfs;

/// What `shell` has started in `group` from `typed` on, with all that descends from it. Orphans
/// count: one may hold a pipe that the shell reads to its end.
///
/// Listing the shell's jobs before each command would be exact, but would slow every command.
pub(super) fn since(shell: Pid, group: Pid, typed: Instant) -> Vec<Pid> {
    let first = tick_of(typed);
    let is_member = |pid: Pid| pid != shell && procfs::group_of(pid) == Some(group);
    let mut roots: Vec<(u64, Pid)> = procfs::numbered("/proc")
        .filter(|&pid| is_member(pid))
        .filter_map(|pid| {
            let stat = procfs::stat(pid)?;
            let is_root = !stat.parent.is_some_and(is_member);
            (is_root && stat.birth >= first).then_some((stat.birth, pid))
        })
        .collect();
    roots.sort_by_key(|&(birth, pid)| (birth, pid.as_raw_pid()));
    // The command's first tick may also have seen the birth of the previous command's job, so
    // from that tick only the youngest is taken, and only if there is nothing else.
    let doubtful = roots.partition_point(|&(birth, _)| birth == first);
    let spared = doubtful.min(roots.len().saturating_sub(1));
    procfs::with_descendants(roots[spared..].iter().map(|&(_, pid)| pid).collect())
}

/// A moment on the clock by which Linux dates processes.
fn tick_of(moment: Instant) -> u64 {
    let uptime = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or(Duration::MAX);
    let since_boot = uptime.saturating_sub(moment.elapsed());
    let per_second = u128::from(rustix::param::clock_ticks_per_second());
    u64::try_from(since_boot.as_micros() * per_second / 1_000_000).unwrap_or(u64::MAX)
}
