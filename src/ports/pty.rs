//! The port to a child process on a pseudo-terminal, on Unix.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::Program;
use super::source::Source;
use crate::adapter::port::{Leftovers, Port};
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{self, CommandProcesses, Descriptor, Interest, Process, Size, Terminal};
use crate::{Signal, Status, Stream};

/// The slot of the terminal's master. The other slot reports the child's exit.
const MASTER: usize = 0;

struct Pty {
    process: Process,
    master: Source,
    device: PathBuf,
    watched: bool,
    command: CommandProcesses,
}

pub(crate) fn open(program: &Program, size: Size, watched: bool) -> io::Result<Box<dyn Port>> {
    let command = program.terminal_command()?;
    let (master, slave, device) = sys::open_pair(watched)?;
    sys::set_size(&master, size.cols, size.rows)?;
    let master = Source::new(master, Stream::Stdout)?;
    let stdio = [slave.try_clone()?, slave.try_clone()?, slave];
    Ok(Box::new(Pty {
        process: Process::spawn(command, stdio, Some(Arc::clone(&master.fd)))?,
        master,
        device,
        watched,
        command: CommandProcesses::default(),
    }))
}

impl Pty {
    fn terminal(&mut self) -> Terminal<'_> {
        Terminal {
            master: Some(&self.master.fd),
            device: &self.device,
            leader: self.process.pid,
            command: &mut self.command,
        }
    }
}

impl Port for Pty {
    fn link(&self) -> Link {
        let mut link = Link::new().process(self.process.id()).terminal(true);
        link.keeps_output = !self.watched;
        link
    }

    fn descriptors(&self) -> Vec<Descriptor> {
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
        self.terminal().act(action)
    }

    fn resize(&mut self, size: Size) -> io::Result<()> {
        sys::set_size(&self.master.fd, size.cols, size.rows)
    }

    fn leftovers(&mut self, shell: Option<u32>) -> Leftovers {
        Leftovers::End(shell.and_then(|shell| self.process.has_other_processes(shell)))
    }

    fn set_pixel_height(&mut self, height: u16) {
        // This fails only once the terminal has gone, which the next read reports.
        let _ = sys::set_pixel_height(&self.master.fd, height);
    }

    fn hang_up(&mut self, has_command: bool) {
        let (leader, foreground) = (self.process.pid, self.terminal().foreground_group());
        let command = foreground.filter(|_| has_command);
        let command = command.map_or(Vec::new(), |foreground| {
            sys::group_members(leader, foreground)
        });
        self.process.hang_up(command);
        // The shell is left out, since a second SIGHUP would reach it while it handles the first.
        if let Some(foreground) = foreground.filter(|&foreground| foreground != leader) {
            sys::signal_group(foreground, Signal::HUP);
        }
    }

    fn kill(&mut self) -> Status {
        self.process.reap()
    }
}
