//! The port to a child process on plain pipes, on Unix. Without a terminal there is no Ctrl-C, so this
//! port finds the running command's processes and signals them itself.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Program;
use super::source::Source;
use crate::adapter::port::{Leftovers, Port};
use crate::session::closing::{LONGEST_WAIT, SILENCE};
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{self, CommandStart, Descriptor, Interest, Pid, Process, Size};
use crate::{Signal, Status, Stream};

const STDIN: usize = 2;
/// A SIGINT that has to wait is tried again this often, and is held back for no longer than
/// `LONGEST_HOLD`.
const RETRY: Duration = Duration::from_millis(1);
const LONGEST_HOLD: Duration = Duration::from_millis(100);
/// The input is closed this long after a hang-up. If both came together, the shell's status would
/// depend on which it noticed first.
const INPUT_LAG: Duration = Duration::from_millis(250);

struct Pipes {
    process: Process,
    /// Stderr, then stdout.
    outputs: [Source; 2],
    /// The input is a socket, because a socket can be shut down while the event loop still holds it.
    stdin: UnixStream,
    stdin_slot: Descriptor,
    /// The moment just before the last command was typed.
    command_start: CommandStart,
    interrupt: Option<Interrupt>,
    end_input_at: Option<Instant>,
    has_hung_up: bool,
    late_output: Option<LateOutput>,
}

/// The wait, after the shell has exited by itself, for processes that still hold its outputs. One
/// such is the `tee` of `exec > >(tee log)`. The limits are those for closing an idle shell.
struct LateOutput {
    last_output_at: Instant,
    latest: Instant,
}

impl LateOutput {
    fn deadline(&self) -> Instant {
        self.latest.min(self.last_output_at + SILENCE)
    }
}

/// A SIGINT that has yet to be sent.
struct Interrupt {
    shell: Pid,
    due: Instant,
    latest: Instant,
}

pub(crate) fn open(program: &Program) -> io::Result<Box<dyn Port>> {
    let command = program.piped_command()?;
    let (stdin, child_stdin) = UnixStream::pair()?;
    let ((stdout, child_stdout), (stderr, child_stderr)) = (io::pipe()?, io::pipe()?);
    let stdio = [child_stdin.into(), child_stdout.into(), child_stderr.into()];
    stdin.set_nonblocking(true)?;
    Ok(Box::new(Pipes {
        outputs: [
            Source::new(stderr.into(), Stream::Stderr)?,
            Source::new(stdout.into(), Stream::Stdout)?,
        ],
        stdin_slot: Arc::new(stdin.try_clone()?.into()),
        stdin,
        process: Process::spawn(command, stdio, None)?,
        command_start: CommandStart::default(),
        interrupt: None,
        end_input_at: None,
        has_hung_up: false,
        late_output: None,
    }))
}

impl Pipes {
    /// Sends the SIGINT that is due, unless the shell is between starting a child and waiting for
    /// it. Without job control bash swaps its handler there, and a SIGINT that meets the swap makes
    /// it signal itself for ever.
    fn send_interrupt(&mut self, now: Instant) {
        let Some(mut interrupt) = self.interrupt.take_if(|interrupt| interrupt.due <= now) else {
            return;
        };
        let shell = interrupt.shell;
        let Some(group) = sys::group_of(shell) else {
            return;
        };
        let sorted = || self.command_start.sort_processes(shell, Some(group));
        let is_busy = || sys::process_info(shell).is_some_and(|info| info.is_busy);
        let has_others = !sorted().others.is_empty();
        if now < interrupt.latest && is_busy() && !sorted().command.is_empty() {
            interrupt.due = now + RETRY;
            self.interrupt = Some(interrupt);
        } else if has_others {
            // Background jobs share the group, and a server among them may handle SIGINT although the
            // shell told it to ignore that. So each process is signalled by itself.
            sys::signal(shell, Signal::INT);
            let command = sorted().command.into_iter();
            (command.filter(|&pid| sys::group_of(pid) == Some(group)))
                .for_each(|pid| sys::signal(pid, Signal::INT));
        } else {
            // One signal for the whole group leaves no process the time to fork.
            sys::signal_group(group, Signal::INT);
        }
    }
}

impl Port for Pipes {
    fn link(&self) -> Link {
        Link::new().process(self.process.id()).separate_stderr(true)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let [stderr, stdout] = &self.outputs;
        [&stderr.fd, &stdout.fd, &self.stdin_slot, &self.process.exit]
            .map(Arc::clone)
            .into()
    }

    fn interest(&self, slot: usize, wants: Interest) -> Interest {
        let awaits_exit = slot != STDIN && self.late_output.is_none();
        Interest {
            read: (self.outputs.get(slot))
                .map_or(awaits_exit, |output| output.is_open && wants.read),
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
            output.read(buffer, session, now)?;
            let Some(late_output) = &mut self.late_output else {
                return Ok(None);
            };
            late_output.last_output_at = now;
        } else {
            for output in &mut self.outputs {
                output.drain(buffer, session, now);
            }
            if !self.has_hung_up && self.process.has_exit_code() {
                self.late_output.get_or_insert(LateOutput {
                    last_output_at: now,
                    latest: now + LONGEST_WAIT,
                });
            }
        }
        let waits = self.late_output.is_some() && self.outputs.iter().any(|output| output.is_open);
        if waits {
            return Ok(None);
        }
        let status = self.process.reap();
        // The shell's children could print until now, such as the name of a folder that is to be removed.
        for output in &mut self.outputs {
            output.drain(buffer, session, now);
        }
        Ok(Some(status))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdin.write(bytes)
    }

    fn timer(&self) -> Option<Instant> {
        let interrupt = self.interrupt.as_ref().map(|interrupt| interrupt.due);
        let late_output = self.late_output.as_ref().map(LateOutput::deadline);
        [interrupt, self.end_input_at, late_output]
            .into_iter()
            .flatten()
            .min()
    }

    fn poll(&mut self, _: &mut Session, now: Instant, may_read: bool) -> Option<Status> {
        if let Some(late_output) = &mut self.late_output {
            // Time tells nothing while the caller is not reading.
            if !may_read {
                (late_output.last_output_at, late_output.latest) = (now, now + LONGEST_WAIT);
            }
            if late_output.deadline() <= now {
                return Some(self.process.reap());
            }
        }
        self.send_interrupt(now);
        if self.end_input_at.take_if(|at| *at <= now).is_some() {
            // A relay such as `podman run` passes the end of input on, and cleans up.
            let _ = self.stdin.shutdown(Shutdown::Write);
        }
        None
    }

    fn act(&mut self, action: &Action) -> Option<Foreground> {
        let leader = self.process.pid;
        let within = |shell: u32| sys::shell_within(leader, shell);
        match *action {
            Action::Inspect { shell } => return within(shell).map(|_| Foreground::default()),
            Action::NoteJobs { .. } => {
                // Another command is about to be typed, and the SIGINT was not for that one.
                self.interrupt = None;
                self.command_start.set_to_now();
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
                let command = self
                    .command_start
                    .sort_processes(within(shell)?, None)
                    .command;
                command.into_iter().for_each(|pid| sys::signal(pid, which));
            }
            Action::DiscardInput { .. } | Action::MakeRaw | Action::Restart { .. } => {}
        }
        None
    }

    fn resize(&mut self, _: Size) -> io::Result<()> {
        Ok(())
    }

    fn leftovers(&mut self, shell: Option<u32>) -> Leftovers {
        Leftovers::End(shell.and_then(|shell| self.process.has_other_processes(shell)))
    }

    fn hang_up(&mut self, has_command: bool) {
        let command = has_command.then(|| {
            self.command_start
                .sort_processes(self.process.pid, None)
                .command
        });
        self.process.hang_up(command.unwrap_or_default());
        self.end_input_at = Some(Instant::now() + INPUT_LAG);
        self.has_hung_up = true;
    }

    fn kill(&mut self) -> Status {
        self.process.reap()
    }
}
