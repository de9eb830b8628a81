//! Reads `/proc` to list processes, their threads and children, and their state.

use std::fs;

use rustix::process::Pid;

use super::reserve::{Files, with_files, with_room};
use crate::sys::unix::ProcessInfo;
use crate::sys::unix::ids::session_of;

/// A process that has used less processor time than this, in ticks of 10 ms, counts as starting.
const STARTING_TICKS: u64 = 5;

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&number| number > 0)?)
}

fn processes() -> Vec<Pid> {
    let list = |files: &mut Files| {
        files.processes.rewind();
        let entries = files.processes.by_ref().map_while(Result::ok);
        let ids = entries.filter_map(|entry| parse_pid(entry.file_name().to_str().ok()?));
        ids.collect()
    };
    with_files(list).unwrap_or_default()
}

pub(in crate::sys::unix) fn session_members(leader: Pid) -> Vec<Pid> {
    let mut members = processes();
    members.retain(|&pid| session_of(pid) == Some(leader));
    members
}

/// Returns the id of the newest process or thread. gVisor reports 0, but has so few that we can list
/// them.
pub(super) fn last_id() -> Option<i32> {
    let mut line = [0; 128];
    let count = with_files(|files| rustix::io::pread(&files.loadavg, &mut line, 0))?.ok()?;
    let mut fields = str::from_utf8(&line[..count]).ok()?.split_whitespace();
    let reported = parse_pid(fields.nth(4)?).map(Pid::as_raw_pid);
    reported.or_else(|| processes().into_iter().map(Pid::as_raw_pid).max())
}

pub(super) fn threads(pid: Pid) -> Vec<Pid> {
    let list = || {
        let entries = fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
        let ids = entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?));
        Ok(ids.collect())
    };
    with_room(list).unwrap_or_default()
}

/// Returns the children that the threads of `pid` have started. Not every kernel lists them.
pub(super) fn children(pid: Pid) -> Vec<Pid> {
    let mut children = Vec::new();
    for thread in threads(pid) {
        let path = format!("/proc/{pid}/task/{thread}/children");
        let list = with_room(|| fs::read_to_string(&path)).unwrap_or_default();
        children.extend(list.split(' ').filter_map(parse_pid));
    }
    children
}

/// Returns `roots` and all their descendants, each once.
pub(super) fn with_descendants(
    mut roots: Vec<Pid>,
    children: impl Fn(Pid) -> Vec<Pid>,
) -> Vec<Pid> {
    // This limit keeps a fork bomb from making the walk endless.
    const MOST: usize = 4096;
    let mut next = 0;
    while let Some(&pid) = roots.get(next).filter(|_| next < MOST) {
        for child in children(pid) {
            if !roots.contains(&child) {
                roots.push(child);
            }
        }
        next += 1;
    }
    roots
}

pub(crate) fn process_info(pid: Pid) -> Option<ProcessInfo> {
    let bytes = with_room(|| fs::read(format!("/proc/{pid}/stat"))).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (program, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
    // proc(5) counts from 1, and the name is field 2.
    let field = |number: usize| rest.split(' ').nth(number - 3);
    let number = |number: usize| field(number)?.parse::<u64>().ok();
    let is_busy = rest.starts_with(['R', 'D']);
    Some(ProcessInfo {
        program: program.to_owned(),
        is_busy,
        is_starting: is_busy && number(14)? + number(15)? < STARTING_TICKS,
        ignores_hang_up: number(33).is_some_and(|ignored| ignored & 1 == 1),
        parent: parse_pid(field(4)?),
        start_time: field(22)?.parse().ok()?,
        foreground: parse_pid(field(8)?),
        stack: field(28)?.parse().ok().filter(|&address| address != 0),
    })
}

/// Whether the shell has named `nohup` in the `_` variable of this process. That still tells after a
/// program such as Node has stopped ignoring SIGHUP.
pub(in crate::sys::unix) fn was_started_by_nohup(pid: Pid) -> bool {
    let names_nohup =
        |variable: &[u8]| variable.starts_with(b"_=") && variable.ends_with(b"/nohup");
    let is_nohup = |process: &str| {
        let variables = with_room(|| fs::read(format!("/proc/{process}/environ")));
        variables.is_ok_and(|variables| variables.split(|&byte| byte == 0).any(names_nohup))
    };
    // Not every shell sets the variable, so it may have come from us.
    is_nohup(&pid.to_string()) && !is_nohup("self")
}
