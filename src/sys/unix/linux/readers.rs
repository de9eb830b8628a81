//! Finds out whether a program is blocked reading a terminal, which is how a session knows for certain
//! that a command waits for input. None of this needs root.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::Pid;

use super::procfs;
use super::reserve::is_shortage;
use crate::sys::unix::ids::group_of;
use crate::sys::unix::terminal::open_device;

/// We look at no more descriptors than this. A program that waits on more is not asking a question.
const MOST_DESCRIPTORS: u64 = 1024;
/// `libc` does not define this for every target. System calls this new have the same number everywhere
/// but on MIPS.
const EPOLL_PWAIT2: libc::c_long = 441;

#[cfg(target_arch = "x86_64")]
mod calls {
    use libc::*;
    pub(super) const SELECT: &[c_long] = &[SYS_pselect6, SYS_select];
    pub(super) const POLL: &[c_long] = &[SYS_ppoll, SYS_poll];
    pub(super) const EPOLL: &[c_long] = &[SYS_epoll_pwait, super::EPOLL_PWAIT2, SYS_epoll_wait];
}

#[cfg(not(target_arch = "x86_64"))]
mod calls {
    use libc::*;
    pub(super) const SELECT: &[c_long] = &[SYS_pselect6];
    pub(super) const POLL: &[c_long] = &[SYS_ppoll];
    pub(super) const EPOLL: &[c_long] = &[SYS_epoll_pwait, super::EPOLL_PWAIT2];
}

/// Returns whether `shell` or a descendant in `group` waits to read `device`, or `None` if that is
/// unclear.
pub(in crate::sys::unix) fn is_read(device: &Path, shell: Pid, group: Pid) -> Option<bool> {
    if is_being_read(device) {
        return Some(true);
    }
    let mut answer = Some(false);
    let family = procfs::with_descendants(vec![shell], procfs::children).into_iter();
    for pid in family.filter(|&pid| group_of(pid) == Some(group)) {
        for thread in procfs::threads(pid) {
            match awaited(pid, thread).map(|fds| includes_terminal(device, pid, &fds)) {
                Ok(Some(true)) => return Some(true),
                Ok(None) => answer = None,
                // It is another user's process, such as `sudo`, or we have no descriptor left to look
                // with.
                Err(error)
                    if error.kind() == io::ErrorKind::PermissionDenied || is_shortage(&error) =>
                {
                    answer = None
                }
                Ok(Some(false)) | Err(_) => {}
            }
        }
    }
    answer
}

/// A blocked `read` holds the terminal's read lock, so an empty read of ours would block too. This
/// takes no input, and works for any user's process. A reader whose input has come still holds the
/// lock until it gets to run.
fn is_being_read(device: &Path) -> bool {
    open_device(device).is_some_and(|fd| {
        rustix::io::ioctl_fionread(&fd) == Ok(0)
            && rustix::io::read(&fd, &mut [0_u8; 0]) == Err(Errno::AGAIN)
    })
}

/// Returns whether the terminal is among `fds`. If a socket is too, the answer is `None`: such a
/// program is a relay or a server, which takes keys but may well be busy.
fn includes_terminal(device: &Path, pid: Pid, fds: &[u64]) -> Option<bool> {
    let (mut terminal, mut socket) = (false, false);
    for target in fds
        .iter()
        .flat_map(|fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")))
    {
        terminal |= target == device || target == Path::new("/dev/tty");
        socket |= target
            .as_os_str()
            .as_encoded_bytes()
            .starts_with(b"socket:");
    }
    (!(terminal && socket)).then_some(terminal)
}

/// Returns the descriptors that a sleeping thread waits to read, from the arguments of its system call.
fn awaited(pid: Pid, thread: Pid) -> io::Result<Vec<u64>> {
    let line = fs::read_to_string(format!("/proc/{pid}/task/{thread}/syscall"))?;
    let mut words = line.split(' ');
    let call = words.next().and_then(|word| word.parse().ok());
    let mut args = words.map_while(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let (Some(call), Some(first), Some(second)) = (call, args.next(), args.next()) else {
        return Ok(Vec::new());
    };
    let memory = |address: u64, length: u64| -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        File::open(format!("/proc/{pid}/mem"))?.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    };
    Ok(if call == libc::SYS_read || call == libc::SYS_readv {
        vec![first]
    } else if calls::SELECT.contains(&call) && second != 0 {
        let count = first.min(MOST_DESCRIPTORS);
        let bits = memory(second, count.div_ceil(8))?;
        (0..count)
            .filter(|fd| bits[(fd / 8) as usize] >> (fd % 8) & 1 == 1)
            .collect()
    } else if calls::POLL.contains(&call) {
        let entries = memory(first, second.min(MOST_DESCRIPTORS) * 8)?;
        let wanted = |entry: &[u8]| {
            let fd = i32::from_ne_bytes(*entry.first_chunk()?);
            let events = i16::from_ne_bytes(*entry[4..].first_chunk()?);
            u64::try_from(fd)
                .ok()
                .filter(|_| events & libc::POLLIN != 0)
        };
        entries.chunks_exact(8).filter_map(wanted).collect()
    } else if calls::EPOLL.contains(&call) {
        let wanted = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let fd = words.next()?.parse().ok()?;
            let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
            (events & libc::EPOLLIN as u32 != 0).then_some(fd)
        };
        let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{first}"))?;
        info.lines()
            .filter_map(wanted)
            .take(MOST_DESCRIPTORS as usize)
            .collect()
    } else {
        Vec::new()
    })
}
