//! Opens pseudo-terminals, and carries out the session's actions for a shell on a local terminal: it
//! looks at who reads the terminal, and signals the running command.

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
use super::os::{self, CommandStart};
use crate::Signal;
use crate::session::{Action, Foreground};

/// Opens a pseudo-terminal. Returns the master, the slave, and the path of the slave's device.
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
        // Output passes untranslated, which is exact and several times faster. Neither Ctrl-C nor
        // Ctrl-S can drop or hold any of it. Echo stays on, so that we notice when a password prompt
        // turns it off.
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

/// Remembers what is needed to tell the running command's processes from the others on its terminal.
#[derive(Default)]
pub(crate) struct CommandProcesses {
    /// The moment just before the command was typed.
    command_start: CommandStart,
    /// The foreground group at the time when the shell last got SIGINT. Some shells then take the
    /// terminal back and leave that group running.
    interrupted: Option<Pid>,
}

/// A terminal, and the session that it controls.
pub(crate) struct Terminal<'a> {
    /// The terminal's master, if we hold it. For a tmux pane we do not.
    pub(crate) master: Option<&'a OwnedFd>,
    /// The device that its programs have open.
    pub(crate) device: &'a Path,
    pub(crate) leader: Pid,
    pub(crate) command: &'a mut CommandProcesses,
}

impl Terminal<'_> {
    /// Carries out an action, and returns what was seen if that was an inspection.
    pub(crate) fn act(mut self, action: &Action) -> Option<Foreground> {
        let within = |shell: u32| shell_within(self.leader, shell);
        match *action {
            Action::NoteJobs { .. } => {
                self.command.command_start.set_to_now();
                self.command.interrupted = None;
            }
            Action::Inspect { shell } => return self.inspect(within(shell)?),
            Action::SignalJob {
                shell,
                signal,
                has_command,
            } => self.signal_job(within(shell)?, signal, has_command),
            Action::InterruptShell { shell } => {
                let own = group_of(within(shell)?)?;
                self.command.interrupted = self
                    .foreground_group()
                    .filter(|&foreground| foreground != own);
                signal_group(own, Signal::INT);
            }
            // This flushes the slave. A flush of the master would drop the programs' output instead.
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

    /// Returns the foreground process group, if the system reports it.
    pub(crate) fn foreground_group(&self) -> Option<Pid> {
        let asked = self.ask(|fd: &OwnedFd| termios::tcgetpgrp(fd).ok());
        asked.or_else(|| os::process_info(self.leader)?.foreground)
    }

    fn ask<T>(&self, question: impl Fn(&OwnedFd) -> Option<T>) -> Option<T> {
        match self.master {
            Some(master) => question(master),
            None => question(&open_device(self.device)?),
        }
    }

    fn signal_job(&mut self, shell: Pid, which: Signal, has_command: bool) {
        self.command
            .interrupted
            .take_if(|group| !has_members(*group));
        match self.command.interrupted.or_else(|| self.foreground_group()) {
            Some(foreground) if Some(foreground) != group_of(shell) => {
                signal_group(foreground, which)
            }
            // The shell's own group is in the foreground, or the system does not say which is.
            foreground if has_command => {
                let sorted = self.command.command_start.sort_processes(shell, foreground);
                (sorted.command.into_iter()).for_each(|pid| signal(pid, which));
            }
            _ => {}
        }
    }

    fn inspect(&self, shell: Pid) -> Option<Foreground> {
        let (own, info) = (group_of(shell)?, os::process_info(shell));
        // A system that leaves this out of `/proc`, as gVisor does, also cannot tell us who is reading.
        let reported = info.as_ref().and_then(|info| info.foreground);
        let modes: Termios = self.ask(|fd: &OwnedFd| termios::tcgetattr(fd).ok())?;
        let modes = modes.local_modes;
        Some(Foreground {
            is_shell: (reported.or_else(|| self.foreground_group()))
                .is_none_or(|foreground| foreground == own),
            reading: reported.and_then(|foreground| os::is_read(self.device, shell, foreground)),
            // Line editors and pagers turn echo off too, but take single keys.
            secret: modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO),
            single_keys: !modes.contains(LocalModes::ICANON),
            image: info.as_ref().and_then(|info| info.stack),
            program: info.map(|info| info.program),
        })
    }
}
