//! What the system tells about other processes. Without Linux's `/proc`, the lists are empty.

use std::fs;

use rustix::process::Pid;

pub(super) fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&number| number > 0)?)
}

/// The numbered entries of a folder in `/proc`.
pub(super) fn numbered(folder: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?))
}

// Through libc: these give 0 for a kernel thread, which rustix's `Pid` cannot hold.

pub(crate) fn session_of(pid: Pid) -> Option<Pid> {
    // SAFETY: it takes any number, and touches no memory.
    Pid::from_raw(unsafe { libc::getsid(pid.as_raw_pid()) }.max(0))
}

pub(super) fn group_of(pid: Pid) -> Option<Pid> {
    // SAFETY: it takes any number, and touches no memory.
    Pid::from_raw(unsafe { libc::getpgid(pid.as_raw_pid()) }.max(0))
}

pub(super) fn session_members(leader: Pid) -> impl Iterator<Item = Pid> {
    numbered("/proc").filter(move |&pid| session_of(pid) == Some(leader))
}

/// The children that one thread of `pid` has started. Its first thread has the process's own id.
pub(super) fn children(pid: Pid, thread: Pid) -> Vec<Pid> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children"));
    list.unwrap_or_default()
        .split(' ')
        .filter_map(parse_pid)
        .collect()
}

/// Whether a process is known to be at work, rather than waiting for something.
pub(super) fn is_busy(pid: Pid) -> bool {
    read_stat(pid).is_some_and(|(_, fields)| fields.starts_with(['R', 'D']))
}

/// The program's name in `/proc/PID/stat`, and the fields after it.
fn read_stat(pid: Pid) -> Option<(String, String)> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (program, fields) = text.split_once('(')?.1.rsplit_once(") ")?;
    Some((program.to_owned(), fields.to_owned()))
}

/// `roots`, and all that descends from them.
pub(super) fn with_descendants(mut roots: Vec<Pid>) -> Vec<Pid> {
    // Stops a fork bomb from keeping this walk going.
    const MOST: usize = 4096;
    let mut next = 0;
    while let Some(&pid) = roots.get(next).filter(|_| next < MOST) {
        roots.extend(
            numbered(&format!("/proc/{pid}/task")).flat_map(|thread| children(pid, thread)),
        );
        next += 1;
    }
    roots
}

/// Some fields of `/proc/PID/stat`.
#[cfg(feature = "pty")]
pub(crate) struct Stat {
    pub(super) program: String,
    #[cfg(any(feature = "tmux", target_os = "linux"))]
    pub(crate) parent: Option<Pid>,
    /// When it started, in ticks since boot, which tells it from a later process with the same id.
    #[cfg(any(feature = "tmux", target_os = "linux"))]
    pub(crate) birth: u64,
    pub(crate) foreground: Option<Pid>,
    /// The address of its stack, which `exec` moves.
    pub(super) stack: Option<u64>,
}

#[cfg(feature = "pty")]
pub(crate) fn stat(pid: Pid) -> Option<Stat> {
    let (program, rest) = read_stat(pid)?;
    // proc(5) counts from 1, and the name is field 2.
    let field = |number: usize| rest.split(' ').nth(number - 3);
    Some(Stat {
        program,
        #[cfg(any(feature = "tmux", target_os = "linux"))]
        parent: parse_pid(field(4)?),
        #[cfg(any(feature = "tmux", target_os = "linux"))]
        birth: field(22)?.parse().ok()?,
        foreground: parse_pid(field(8)?),
        stack: field(28)?.parse().ok().filter(|&address| address != 0),
    })
}
