//! Finds a command's processes within the shell's own process group. PowerShell runs every program
//! there; other shells do so for a substitution, or without job control.

use std::fs::File;
use std::sync::{Arc, Mutex, Weak};

use rustix::process::Pid;
use rustix::time::{ClockId, clock_gettime};

use super::procfs;

/// Ids from one tick that lie further apart than this have wrapped around, at 32,768 or later.
const WRAPPED: u32 = 16_384;

/// `/proc/loadavg`, which stays open because it is read before every command. All shells share one
/// descriptor, and the last of them closes it.
fn open_loadavg() -> Option<Arc<File>> {
    static SHARED: Mutex<Weak<File>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().ok()?;
    let open = || File::open("/proc/loadavg").ok().map(Arc::new);
    let file = shared.upgrade().or_else(open)?;
    *shared = Arc::downgrade(&file);
    Some(file)
}

/// The id of the process or thread that was started last.
fn last_id(loadavg: &File) -> Option<i32> {
    let mut line = [0; 128];
    let count = rustix::io::pread(loadavg, &mut line, 0).ok()?;
    let mut fields = str::from_utf8(&line[..count]).ok()?.split_whitespace();
    procfs::parse_pid(fields.nth(4)?).map(Pid::as_raw_pid)
}

/// A moment that parts older processes from younger ones, and is cheap to note before each command.
#[derive(Default)]
pub(crate) struct Epoch {
    /// On the clock by which Linux dates processes, whose ticks last 10 ms.
    tick: u64,
    /// Within that tick, the order of their ids decides. If unknown, all count as younger.
    last_id: Option<i32>,
    loadavg: Option<Arc<File>>,
}

impl Epoch {
    pub(super) fn move_to_now(&mut self) {
        self.loadavg = self.loadavg.take().or_else(open_loadavg);
        self.last_id = self.loadavg.as_deref().and_then(last_id);
        let uptime = clock_gettime(ClockId::Boottime);
        let per_second = rustix::param::clock_ticks_per_second();
        let (seconds, nanos) = (uptime.tv_sec as u64, uptime.tv_nsec as u64);
        self.tick = seconds * per_second + nanos * per_second / 1_000_000_000;
    }

    fn precedes(&self, birth: u64, id: i32) -> bool {
        match self.last_id {
            Some(last) if birth == self.tick => (id > last) != (id.abs_diff(last) > WRAPPED),
            _ => birth >= self.tick,
        }
    }

    /// What `shell` has started in `group` since, with all that descends from it. Orphans count: one
    /// may hold a pipe that the shell reads to its end.
    pub(super) fn offspring(&self, shell: Pid, group: Pid) -> Vec<Pid> {
        let is_member = |pid: Pid| pid != shell && procfs::group_of(pid) == Some(group);
        let is_young_root = |pid: Pid| {
            procfs::stat(pid).is_some_and(|stat| {
                !stat.parent.is_some_and(is_member) && self.precedes(stat.birth, pid.as_raw_pid())
            })
        };
        let roots = procfs::numbered("/proc").filter(|&pid| is_member(pid) && is_young_root(pid));
        procfs::with_descendants(roots.collect())
    }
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
            let epoch = Epoch {
                tick: 7,
                last_id,
                loadavg: None,
            };
            let precedes = epoch.precedes(birth, id);
            assert_eq!(precedes, is_younger, "{last_id:?} {birth} {id}");
        }
    }
}
