//! A child on plain pipes.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::process::{Process, shell_within, signal, signal_group};
use super::{Source, procfs};
use crate::adapter::Program;
use crate::adapter::driver::Interest;
use crate::adapter::port::Port;
use crate::session::{Action, Foreground, Link, Session};
use crate::wrap::{Dialect, WrapError};
use crate::{Signal, Status, Stream};

const STDIN: usize = 2;
/// How often a SIGINT that is held back is tried again, and for how long it may be held.
const RETRY: Duration = Duration::from_millis(1);
const LONGEST_HOLD: Duration = Duration::from_millis(100);

pub(crate) struct Pipes {
    process: Process,
    /// Stderr, then stdout.
    outputs: [Source; 2],
    /// A socket, since that can be shut while a pump still holds it.
    stdin: UnixStream,
    stdin_slot: Arc<OwnedFd>,
    /// The shell's children before the running command: its jobs.
    jobs: Vec<Pid>,
    interrupt: Option<Interrupt>,
}

/// A SIGINT that has yet to be sent.
struct Interrupt {
    shell: Pid,
    due: Instant,
    latest: Instant,
}

impl Pipes {
    pub(crate) fn spawn(program: &Program) -> io::Result<Self> {
        let dialect = program.words()?.0.to_str().and_then(Dialect::of_program);
        if let Some(dialect) = dialect.filter(|dialect| dialect.needs_terminal()) {
            return Err(io::Error::new(
                io::ErrorKind::Unsupported,
                WrapError::NeedsTerminal(dialect),
            ));
        }
        let mut command = program.command()?;
        let (stdin, child_stdin) = UnixStream::pair()?;
        let ((stdout, child_stdout), (stderr, child_stderr)) = (io::pipe()?, io::pipe()?);
        command
            .stdin(OwnedFd::from(child_stdin))
            .stdout(child_stdout)
            .stderr(child_stderr);
        stdin.set_nonblocking(true)?;
        Ok(Self {
            outputs: [
                Source::new(stderr.into(), Stream::Stderr)?,
                Source::new(stdout.into(), Stream::Stdout)?,
            ],
            stdin_slot: Arc::new(stdin.try_clone()?.into()),
            stdin,
            process: Process::spawn(command, false)?,
            jobs: Vec::new(),
            interrupt: None,
        })
    }

    /// The shell's children that belong to the running command.
    fn started_by(&self, shell: Pid) -> Vec<Pid> {
        let mut children = procfs::children(shell, shell);
        children.retain(|child| !self.jobs.contains(child));
        children
    }

    /// Sends the SIGINT that is due, unless the shell is between starting a child and waiting for
    /// it. Without job control bash swaps its handler there, and a SIGINT that meets the swap makes
    /// it signal itself for ever.
    fn send_interrupt(&mut self, now: Instant) {
        let Some(mut interrupt) = self.interrupt.take_if(|interrupt| interrupt.due <= now) else {
            return;
        };
        let shell = interrupt.shell;
        if now < interrupt.latest && procfs::is_busy(shell) && !self.started_by(shell).is_empty() {
            interrupt.due = now + RETRY;
            self.interrupt = Some(interrupt);
        } else if let Some(group) = procfs::group_of(shell) {
            signal_group(group, Signal::INT);
        }
    }
}

impl Port for Pipes {
    fn link(&self) -> Link {
        Link::new().process(self.process.id()).separate_stderr(true)
    }

    fn descriptors(&self) -> Vec<Arc<OwnedFd>> {
        let [stderr, stdout] = &self.outputs;
        [&stderr.fd, &stdout.fd, &self.stdin_slot, &self.process.exit]
            .map(Arc::clone)
            .into()
    }

    fn interest(&self, slot: usize, wants: Interest) -> Interest {
        Interest {
            read: self
                .outputs
                .get(slot)
                .map_or(slot != STDIN, |output| output.is_open && wants.read),
            write: slot == STDIN && wants.write,
        }
    }

    fn read(
        &mut self,
        slot: usize,
        buffer: &mut [u8],
        session: &mut Session,
        now: Instant,
    ) -> io::Result<Option<Status>> {
        if let Some(output) = self.outputs.get_mut(slot) {
            return output.read(buffer, session, now).map(|_| None);
        }
        for output in &mut self.outputs {
            output.drain(buffer, session, now);
        }
        Ok(Some(self.process.reap()))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdin.write(bytes)
    }

    fn timer(&self) -> Option<Instant> {
        self.interrupt.as_ref().map(|interrupt| interrupt.due)
    }

    fn on_timer(&mut self, _: &mut Session, now: Instant) -> Option<Status> {
        self.send_interrupt(now);
        None
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        let leader = self.process.pid;
        let within = |shell: u32| shell_within(leader, shell);
        match *action {
            Action::Inspect { shell } => return within(shell).map(|_| Foreground::default()),
            Action::NoteJobs { shell } => {
                // Another command is about to be typed, and the SIGINT was not for that one.
                self.interrupt = None;
                let shell = within(shell)?;
                self.jobs = procfs::children(shell, shell);
            }
            Action::InterruptShell { shell } => {
                let now = Instant::now();
                self.interrupt = Some(Interrupt {
                    shell: within(shell)?,
                    due: now,
                    latest: now + LONGEST_HOLD,
                });
                self.send_interrupt(now);
            }
            Action::SignalJob {
                shell,
                signal: which,
                ..
            } => {
                procfs::with_descendants(self.started_by(within(shell)?))
                    .into_iter()
                    .for_each(|pid| signal(pid, which));
            }
            Action::DiscardInput { .. } | Action::Restart { .. } => {}
        }
        None
    }

    fn resize(&mut self, _: u16, _: u16) -> io::Result<()> {
        Ok(())
    }

    fn hang_up(&mut self) {
        // A relay such as `podman run` passes the end of input on, and cleans up.
        let _ = self.stdin.shutdown(Shutdown::Write);
        self.process.hang_up();
    }

    fn kill(&mut self) -> Status {
        self.process.reap()
    }
}
