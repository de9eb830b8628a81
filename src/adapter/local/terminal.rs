//! Signals and inspections for a shell on a terminal of this machine.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;
use rustix::termios::{self, LocalModes, QueueSelector};

#[cfg(target_os = "linux")]
pub(crate) use super::offspring::Epoch;
use super::process::{shell_within, signal_group};
use super::procfs;
use crate::Signal;
use crate::session::{Action, Foreground};

/// Only Linux tells a command's processes from older ones in the shell's own group.
#[cfg(not(target_os = "linux"))]
#[derive(Default)]
pub(crate) struct Epoch {}

/// A terminal, and the session that it controls.
pub(crate) struct Terminal<'a> {
    /// Either end of it.
    pub(crate) fd: BorrowedFd<'a>,
    /// The device that its programs have open.
    pub(crate) device: &'a Path,
    pub(crate) leader: Pid,
    /// Just before the last command was typed.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub(crate) epoch: &'a mut Epoch,
}

/// Opens a terminal without waiting, and without making it ours.
pub(crate) fn open_device(device: &Path) -> Option<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(device, flags, Mode::empty()).ok()
}

impl Terminal<'_> {
    pub(crate) fn act(self, action: &Action) -> Option<Foreground> {
        #[cfg(target_os = "linux")]
        if let Action::NoteJobs { .. } = action {
            self.epoch.move_to_now();
        }
        let (Action::Inspect { shell }
        | Action::SignalJob { shell, .. }
        | Action::InterruptShell { shell }
        | Action::DiscardInput { shell }) = *action
        else {
            return None;
        };
        let shell = shell_within(self.leader, shell)?;
        let own = procfs::group_of(shell)?;
        let stat = procfs::stat(shell);
        let front = match &stat {
            Some(stat) => stat.foreground?,
            None => termios::tcgetpgrp(self.fd).ok()?,
        };
        match *action {
            Action::SignalJob { signal, .. } if front != own => signal_group(front, signal),
            #[cfg(target_os = "linux")]
            Action::SignalJob {
                signal,
                has_command: true,
                ..
            } => {
                for pid in self.epoch.offspring(shell, own) {
                    super::process::signal(pid, signal);
                }
            }
            Action::InterruptShell { .. } => signal_group(own, Signal::INT),
            // Through the device: on the other end, this would drop the programs' output.
            Action::DiscardInput { .. } => {
                termios::tcflush(open_device(self.device)?, QueueSelector::IFlush).ok()?;
            }
            Action::Inspect { .. } => {
                let modes = termios::tcgetattr(self.fd).ok()?.local_modes;
                return Some(Foreground {
                    is_shell: front == own,
                    #[cfg(target_os = "linux")]
                    reading: super::readers::any(self.device, shell, front),
                    #[cfg(not(target_os = "linux"))]
                    reading: None,
                    // Line editors and pagers turn echo off too, but take single keys.
                    secret: modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO),
                    image: stat.as_ref().and_then(|stat| stat.stack),
                    program: stat.map(|stat| stat.program),
                });
            }
            _ => {}
        }
        None
    }
}
