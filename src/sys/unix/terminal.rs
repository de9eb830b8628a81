//! Pseudo-terminals; and signals and inspections for a shell on a terminal of this machine.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{
    self, InputModes, LocalModes, OptionalActions, OutputModes, QueueSelector, Termios, Winsize,
};

use super::ids::{group_of, has_members, shell_within, signal, signal_group};
use super::os::{self, Epoch};
use crate::Signal;
use crate::session::{Action, Foreground};

/// A new pseudo-terminal: our end, the programs' end, and the device that names the latter.
pub(crate) fn open_pair(watched: bool) -> io::Result<(OwnedFd, OwnedFd, PathBuf)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | os::PTY_CLOEXEC)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let device = OsString::from_vec(pty::ptsname(&master, Vec::new())?.into_bytes());
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(&device, flags, Mode::empty())?;
    let mut modes = termios::tcgetattr(&slave)?;
    modes.input_modes |= os::UTF8_INPUT;
    if !watched {
        // Output passes untranslated, which is exact and several times faster. Neither Ctrl-C
        // nor Ctrl-S can take any of it away. Echo stays on, so that turning it off tells.
        modes.output_modes -= OutputModes::OPOST;
        modes.local_modes |= LocalModes::NOFLSH;
        modes.input_modes -= InputModes::IXON;
    }
    termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
    Ok((master, slave, device.into()))
}

pub(crate) fn set_size(master: &OwnedFd, cols: u16, rows: u16) -> io::Result<()> {
    let size = Winsize {
        ws_row: rows,
        ws_col: cols,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    Ok(termios::tcsetwinsize(master, size)?)
}

pub(crate) fn set_pixel_height(master: &OwnedFd, height: u16) -> io::Result<()> {
    let mut size = termios::tcgetwinsize(master)?;
    size.ws_ypixel = height;
    Ok(termios::tcsetwinsize(master, size)?)
}

/// Opens a terminal without waiting, and without making it ours.
pub(crate) fn open_device(device: &Path) -> Option<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(device, flags, Mode::empty()).ok()
}

/// What tells a command's processes from others on its terminal.
#[derive(Default)]
pub(crate) struct Jobs {
    /// Just before the command was typed.
    epoch: Epoch,
    /// The group that was in front when the shell last got SIGINT. Some shells then leave it be.
    interrupted: Option<Pid>,
}

/// A terminal, and the session that it controls.
pub(crate) struct Terminal<'a> {
    /// The other end, if we hold it.
    pub(crate) master: Option<&'a OwnedFd>,
    /// The device that its programs have open.
    pub(crate) device: &'a Path,
    pub(crate) leader: Pid,
    pub(crate) jobs: &'a mut Jobs,
}

impl Terminal<'_> {
    pub(crate) fn act(mut self, action: &Action) -> Option<Foreground> {
        let within = |shell: u32| shell_within(self.leader, shell);
        match *action {
            Action::NoteJobs { .. } => {
                self.jobs.epoch.move_to_now();
                self.jobs.interrupted = None;
            }
            Action::Inspect { shell } => return self.inspect(within(shell)?),
            Action::SignalJob {
                shell,
                signal,
                has_command,
            } => self.signal_job(within(shell)?, signal, has_command),
            Action::InterruptShell { shell } => {
                let own = group_of(within(shell)?)?;
                self.jobs.interrupted = self.front().filter(|&front| front != own);
                signal_group(own, Signal::INT);
            }
            // Through the device: on the other end, this would drop the programs' output.
            Action::DiscardInput { shell, always } => {
                within(shell)?;
                let device = open_device(self.device)?;
                let modes = termios::tcgetattr(&device).ok()?.local_modes;
                if always || modes.contains(LocalModes::ISIG) {
                    termios::tcflush(device, QueueSelector::IFlush).ok()?;
                }
            }
            Action::MakeRaw => {
                let device = open_device(self.device)?;
                let mut modes = termios::tcgetattr(&device).ok()?;
                modes.make_raw();
                termios::tcsetattr(device, OptionalActions::Now, &modes).ok()?;
            }
            Action::Restart { .. } => {}
        }
        None
    }

    /// The process group in front, if the system tells.
    pub(crate) fn front(&self) -> Option<Pid> {
        let asked = self.ask(|fd: &OwnedFd| termios::tcgetpgrp(fd).ok());
        asked.or_else(|| os::stat(self.leader)?.foreground)
    }

    fn ask<T>(&self, question: impl Fn(&OwnedFd) -> Option<T>) -> Option<T> {
        match self.master {
            Some(master) => question(master),
            None => question(&open_device(self.device)?),
        }
    }

    fn signal_job(&mut self, shell: Pid, which: Signal, has_command: bool) {
        self.jobs.interrupted.take_if(|group| !has_members(*group));
        match self.jobs.interrupted.or_else(|| self.front()) {
            Some(front) if Some(front) != group_of(shell) => signal_group(front, which),
            // The shell has the terminal, or none is known to.
            front if has_command => {
                let census = self.jobs.epoch.census(shell, front);
                (census.command.into_iter()).for_each(|pid| signal(pid, which));
            }
            _ => {}
        }
    }

    fn inspect(&self, shell: Pid) -> Option<Foreground> {
        let (own, stat) = (group_of(shell)?, os::stat(shell));
        // A system that keeps this from `/proc`, as gVisor does, also takes every read for blocked.
        let told = stat.as_ref().and_then(|stat| stat.foreground);
        let modes: Termios = self.ask(|fd: &OwnedFd| termios::tcgetattr(fd).ok())?;
        let modes = modes.local_modes;
        Some(Foreground {
            is_shell: (told.or_else(|| self.front())).is_none_or(|front| front == own),
            reading: told.and_then(|front| os::is_read(self.device, shell, front)),
            // Line editors and pagers turn echo off too, but take single keys.
            secret: modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO),
            single_keys: !modes.contains(LocalModes::ICANON),
            image: stat.as_ref().and_then(|stat| stat.stack),
            program: stat.map(|stat| stat.program),
        })
    }
}
