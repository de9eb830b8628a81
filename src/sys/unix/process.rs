//! Owns a shell's process. The child leads a session of its own, so that its other processes can be
//! found and ended with it. Dropping a [`Process`] kills and collects the child.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{self, Pid, WaitId, WaitIdOptions, WaitOptions};

use super::ids::{group_of, signal, signal_group};
use super::survivors::{has_other_members, kill_members, members_to_kill};
use super::{Descriptor, os};
use crate::{Signal, Status};

/// How long we wait for a killed child. After that a thread collects it.
const KILL_WAIT: Duration = Duration::from_secs(1);
/// How often we check a stopped child, on systems where waiting for an exit also reports a stop.
const WHILE_STOPPED: Duration = Duration::from_millis(50);

pub(crate) struct Process {
    pub(crate) pid: Pid,
    /// This becomes readable when the child has exited. The end of its output is no such sign, since a
    /// background job may keep that open.
    pub(crate) exit: Descriptor,
    /// The master of its terminal, in non-blocking mode.
    master: Option<Descriptor>,
    /// The processes of the command that was running when we hung up.
    foreground: Vec<Pid>,
    /// Whether the session had other members when we last looked, just before hanging up.
    has_others: Option<bool>,
    status: Option<Status>,
    _reserve: os::Reserve,
}

impl Process {
    /// Starts the child. If there is a `master`, the child's standard input becomes its controlling
    /// terminal.
    pub(crate) fn spawn(
        command: Command,
        stdio: [OwnedFd; 3],
        master: Option<Descriptor>,
    ) -> io::Result<Self> {
        let reserve = os::Reserve::hold()?;
        let pid = os::spawn(command, stdio, master.is_some())?;
        let exit = os::exit_descriptor(pid)
            .map_or_else(|| watch_exit(pid, WaitIdOptions::EXITED), Ok)
            .inspect_err(|_| {
                end(pid, &[], master.as_deref());
            })?;
        Ok(Self {
            pid,
            exit: Arc::new(exit),
            master,
            foreground: Vec::new(),
            has_others: None,
            status: None,
            _reserve: reserve,
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.pid.as_raw_pid().cast_unsigned()
    }

    /// Whether the session has a process besides the child and `shell`, if the system tells.
    pub(crate) fn has_other_processes(&mut self, shell: u32) -> Option<bool> {
        let has_others = has_other_members(self.pid, shell);
        self.has_others = has_others.filter(|_| shell == self.id());
        has_others
    }

    /// Whether the child has exited with a code, and not by a signal. It is not collected.
    pub(crate) fn has_exit_code(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(process::waitid(WaitId::Pid(self.pid), options), Ok(Some(end)) if end.exited())
    }

    /// Sends SIGHUP to the child's group. `foreground` lists the processes of a running command.
    pub(crate) fn hang_up(&mut self, foreground: Vec<Pid>) {
        self.foreground = foreground;
        // Without job control, the processes that are to outlive the shell are in its group.
        if self.has_others != Some(false) && os::process_info(self.pid).is_some() {
            let to_kill = members_to_kill(self.pid, &self.foreground);
            signal(self.pid, Signal::HUP);
            (to_kill.into_iter())
                .filter(|&pid| group_of(pid) == Some(self.pid))
                .for_each(|pid| signal(pid, Signal::HUP));
        } else {
            signal_group(self.pid, Signal::HUP);
        }
        let _ = process::kill_process_group(self.pid, process::Signal::CONT);
    }

    /// Kills what is left of the session, and collects the child's status.
    pub(crate) fn reap(&mut self) -> Status {
        let end = || end(self.pid, &self.foreground, self.master.as_deref());
        *self.status.get_or_insert_with(end)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reap();
    }
}

fn end(pid: Pid, foreground: &[Pid], master: Option<&OwnedFd>) -> Status {
    // Until the child is collected, its id cannot pass to another group or session.
    signal(pid, Signal::KILL);
    kill_members(pid, foreground);
    // Where processes cannot be listed, only SIGHUP can tell `nohup` jobs from the rest.
    if !cfg!(target_os = "linux") {
        signal_group(pid, Signal::HUP);
    }
    // A program such as `sudo` becomes another user's. It ends when its streams close.
    let is_ours = process::test_kill_process(pid) != Err(Errno::PERM);
    let (start, mut pause) = (Instant::now(), Duration::from_micros(100));
    loop {
        match retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::NOHANG)) {
            Ok(Some((_, status))) => return ExitStatus::from_raw(status.as_raw()).into(),
            Ok(None) if is_ours && start.elapsed() < KILL_WAIT => {}
            Ok(None) => break,
            Err(_) => return Status::Unknown,
        }
        // On macOS a session leader does not end until its terminal's output has been read.
        let _ = master.map(|master| rustix::io::read(master, &mut [0; 4096]));
        thread::sleep(pause);
        pause = (pause * 2).min(KILL_WAIT / 100);
    }
    let collect = move || retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::empty()));
    let _ = exit_thread().spawn(collect);
    Status::Unknown
}

/// Returns a pipe that a thread closes when the child has exited. macOS also reports a stop, even if
/// the `options` do not ask for that.
fn watch_exit(pid: Pid, options: WaitIdOptions) -> io::Result<OwnedFd> {
    let (exit, closed_on_exit) = io::pipe()?;
    exit_thread().spawn(move || {
        let wait = || process::waitid(WaitId::Pid(pid), options | WaitIdOptions::NOWAIT);
        while let Ok(Some(change)) = retry_on_intr(wait)
            && !(change.exited() || change.killed() || change.dumped())
        {
            thread::sleep(WHILE_STOPPED);
        }
        drop(closed_on_exit);
    })?;
    Ok(exit.into())
}

fn exit_thread() -> thread::Builder {
    thread::Builder::new().name("exitmark-exit".into())
}

#[cfg(test)]
mod tests {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::*;

    #[test]
    fn a_stop_is_no_exit_though_the_wait_reports_it() {
        let mut child = Command::new("sleep").arg("100").spawn().unwrap();
        let pid = Pid::from_child(&child);
        let exit = watch_exit(pid, WaitIdOptions::EXITED | WaitIdOptions::STOPPED).unwrap();
        let is_told_within = |millis| {
            let limit = Timespec::try_from(Duration::from_millis(millis)).unwrap();
            retry_on_intr(|| poll(&mut [PollFd::new(&exit, PollFlags::IN)], Some(&limit))) == Ok(1)
        };
        process::kill_process(pid, process::Signal::STOP).unwrap();
        let at_the_stop = is_told_within(300);
        child.kill().unwrap();
        assert_eq!((at_the_stop, is_told_within(60_000)), (false, true));
        child.wait().unwrap();
    }
}
