//! A child on a pseudo-terminal.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Winsize};

use super::Source;
use super::process::{Process, signal_group};
use super::terminal::{Epoch, Terminal};
use crate::adapter::Program;
use crate::adapter::driver::Interest;
use crate::adapter::port::Port;
use crate::session::{Action, Foreground, Link, Session};
use crate::{Signal, Status, Stream};

const MASTER: usize = 0;

pub(crate) struct Pty {
    process: Process,
    master: Source,
    device: PathBuf,
    watched: bool,
    epoch: Epoch,
}

impl Pty {
    pub(crate) fn spawn(
        program: &Program,
        (cols, rows): (u16, u16),
        watched: bool,
    ) -> io::Result<Self> {
        let mut command = program.command()?;
        let names_term = program.env.iter().any(|(name, _)| name == "TERM");
        if !names_term && std::env::var_os("TERM").is_none_or(|term| term.is_empty()) {
            command.env("TERM", "xterm-256color");
        }
        let (master, device) = open_master()?;
        let slave = rustix::fs::open(
            &device,
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let mut modes = termios::tcgetattr(&slave)?;
        modes.input_modes |= InputModes::IUTF8;
        if !watched {
            // Output passes untranslated, which is exact and several times faster. Neither Ctrl-C
            // nor Ctrl-S can take any of it away. Echo stays on, so that turning it off tells.
            modes.output_modes -= OutputModes::OPOST;
            modes.local_modes |= LocalModes::NOFLSH;
            modes.input_modes -= InputModes::IXON;
        }
        termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
        set_size(&master, cols, rows)?;
        command
            .stdin(slave.try_clone()?)
            .stdout(slave.try_clone()?)
            .stderr(slave);
        Ok(Self {
            master: Source::new(master, Stream::Stdout)?,
            process: Process::spawn(command, true)?,
            device,
            watched,
            epoch: Epoch::default(),
        })
    }
}

fn open_master() -> io::Result<(OwnedFd, PathBuf)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
    // At once where that is possible: a child that another thread starts must not inherit it.
    #[cfg(any(target_os = "linux", target_os = "freebsd", target_os = "netbsd"))]
    let flags = flags | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let device = OsString::from_vec(pty::ptsname(&master, Vec::new())?.into_bytes());
    Ok((master, device.into()))
}

fn set_size(master: &OwnedFd, cols: u16, rows: u16) -> io::Result<()> {
    let size = Winsize {
        ws_row: rows,
        ws_col: cols,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    Ok(termios::tcsetwinsize(master, size)?)
}

impl Port for Pty {
    fn link(&self) -> Link {
        let mut link = Link::new().process(self.process.id()).terminal(true);
        link.keeps_output = !self.watched;
        link
    }

    fn descriptors(&self) -> Vec<Arc<OwnedFd>> {
        vec![Arc::clone(&self.master.fd), Arc::clone(&self.process.exit)]
    }

    fn interest(&self, slot: usize, wants: Interest) -> Interest {
        match slot {
            MASTER if self.master.is_open => wants,
            MASTER => Interest::default(),
            _ => Interest {
                read: true,
                write: false,
            },
        }
    }

    fn read(
        &mut self,
        slot: usize,
        buffer: &mut [u8],
        session: &mut Session,
        now: Instant,
    ) -> io::Result<Option<Status>> {
        if slot == MASTER {
            return self.master.read(buffer, session, now).map(|_| None);
        }
        self.master.drain(buffer, session, now);
        Ok(Some(self.process.reap()))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(&*self.master.fd, bytes)?)
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        let terminal = Terminal {
            fd: self.master.fd.as_fd(),
            device: &self.device,
            leader: self.process.pid,
            epoch: &mut self.epoch,
        };
        terminal.act(action)
    }

    fn resize(&mut self, cols: u16, rows: u16) -> io::Result<()> {
        set_size(&self.master.fd, cols, rows)
    }

    fn hang_up(&mut self) {
        self.process.hang_up();
        // A second SIGHUP would meet the shell as it deals with the first.
        let front = termios::tcgetpgrp(&*self.master.fd).ok();
        if let Some(front) = front.filter(|&front| front != self.process.pid) {
            signal_group(front, Signal::HUP);
        }
    }

    fn kill(&mut self) -> Status {
        self.process.reap()
    }
}
