//! Decides which processes end with their shell, and which outlive it.
//!
//! When a shell ends, we kill the rest of its session, so that nothing is left behind by accident.
//! A process that was asked to outlive the shell is spared, with all that descends from it: a `nohup`
//! job, anything else that ignores SIGHUP in the background, and a detached job.

use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::ids::{group_of, session_of, signal};
use super::os;
use crate::Signal;

/// How long a process that is only starting gets to show whether it is a `nohup` job.
const START_WAIT: Duration = Duration::from_millis(500);
/// A process may fork between being listed and being killed, so the list is made up to this often.
const MOST_ROUNDS: usize = 16;

/// The processes that [`spare`] has named, each with the leader of its session.
static SPARED: Mutex<Vec<(Pid, Pid)>> = Mutex::new(Vec::new());

/// Lets a process outlive its session, with all that it starts. A subshell cannot call `setsid`.
pub(crate) fn spare(pid: u32) {
    let mut spared = SPARED.lock().unwrap_or_else(PoisonError::into_inner);
    spared.retain(|&(pid, leader)| session_of(pid) == Some(leader));
    let pid = pid.try_into().ok().and_then(Pid::from_raw);
    spared.extend(pid.and_then(|pid| Some((pid, session_of(pid)?))));
}

fn is_named(pid: Pid, leader: Pid) -> bool {
    let spared = SPARED.lock().unwrap_or_else(PoisonError::into_inner);
    spared.contains(&(pid, leader))
}

/// Whether a session has a live process besides its leader and `shell`, if the system can list them.
pub(crate) fn has_other_members(leader: Pid, shell: u32) -> Option<bool> {
    let members = os::session_members(leader);
    let is_other = |&pid: &Pid| pid != leader && pid.as_raw_pid().cast_unsigned() != shell;
    (!members.is_empty()).then(|| members.iter().any(is_other))
}

/// The members of a session that are to end with it, without its leader. Those in `foreground` belong
/// to a command that was still running, so it does not save them that they ignore SIGHUP.
pub(super) fn members_to_kill(leader: Pid, foreground: &[Pid]) -> Vec<Pid> {
    let mut members = os::session_members(leader);
    members.retain(|&pid| pid != leader);
    let ignores_hang_up = |pid: Pid| os::process_info(pid).is_some_and(|info| info.ignores_hang_up);
    let is_spared = |pid: &mut Pid| {
        is_named(*pid, leader)
            || ignores_hang_up(*pid) && !foreground.contains(pid)
            || os::was_started_by_nohup(*pid)
    };
    let mut spared: Vec<Pid> = members.extract_if(.., is_spared).collect();
    while let Some(pid) = spared.pop() {
        let leads = |member: Pid| group_of(member) == Some(pid);
        let is_child =
            |member: Pid| os::process_info(member).is_some_and(|info| info.parent == Some(pid));
        // A detached job's group also holds its orphans, though the job does not lead it.
        let group = group_of(pid).filter(|&group| group != leader && is_named(pid, leader));
        spared.extend(members.extract_if(.., |&mut member| {
            leads(member) || is_child(member) || group.is_some() && group_of(member) == group
        }));
    }
    members
}

/// The processes of one group in a session.
pub(crate) fn group_members(leader: Pid, group: Pid) -> Vec<Pid> {
    let mut members = os::session_members(leader);
    members.retain(|&pid| group_of(pid) == Some(group));
    members
}

/// Kills the members of a session that are [not spared](members_to_kill).
pub(crate) fn kill_members(leader: Pid, foreground: &[Pid]) {
    let mut to_kill = members_to_kill(leader, foreground);
    if await_starting(to_kill.iter().filter(|pid| !foreground.contains(pid))) {
        to_kill = members_to_kill(leader, foreground);
    }
    let mut killed = Vec::new();
    for _ in 0..MOST_ROUNDS {
        if to_kill.is_empty() {
            break;
        }
        to_kill.iter().for_each(|&pid| signal(pid, Signal::KILL));
        killed.append(&mut to_kill);
        to_kill = members_to_kill(leader, foreground);
        to_kill.retain(|pid| !killed.contains(pid));
    }
}

/// Waits until none of these processes is still starting, and says whether any was.
fn await_starting<'a>(processes: impl Iterator<Item = &'a Pid>) -> bool {
    let (deadline, mut has_waited) = (Instant::now() + START_WAIT, false);
    for &pid in processes {
        while os::process_info(pid).is_some_and(|info| info.is_starting)
            && Instant::now() < deadline
        {
            has_waited = true;
            thread::sleep(Duration::from_millis(1));
        }
    }
    has_waited
}
