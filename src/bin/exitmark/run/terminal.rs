//! The terminal of the person who started `run`: its size, its modes, and the keys typed on it.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};

use exitmark::session::Refusal;
use exitmark::{Prompt, Running, Secret, Shell};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

const CTRL_C: u8 = 3;
/// How often a wait for an answer looks whether the program that asked has given up.
const ANSWER_CHECK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// The columns and rows of the terminal on stdout, if it is one and knows them.
pub(crate) fn size() -> Option<(u16, u16)> {
    let size = termios::tcgetwinsize(io::stdout()).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then_some((size.ws_col, size.ws_row))
}

/// Whether this is a terminal that we may use. Reading one from the background would stop this process.
pub(crate) fn is_ours(terminal: impl AsFd) -> bool {
    let foreground = termios::tcgetpgrp(&terminal);
    terminal.as_fd().is_terminal() && foreground.map_or(true, |it| it == rustix::process::getpgrp())
}

/// The terminal to ask questions on, even if stdin and stdout are redirected.
pub(super) fn open() -> Option<File> {
    let file = File::options().read(true).write(true).open("/dev/tty");
    file.ok().filter(|file| is_ours(file))
}

/// Shows a question that the shell's program asks during the login, and types the person's answer.
pub(super) fn ask(mut terminal: &File, question: &Prompt, shell: &Shell) -> exitmark::Result<()> {
    let _modes = Modes::change(terminal.as_fd(), |modes| {
        modes
            .local_modes
            .set(LocalModes::ECHO, !question.is_secret());
        // Ctrl-C ends the line and sends no signal, so that the modes are always put back.
        modes.local_modes -= LocalModes::ISIG;
        modes.special_codes[SpecialCodeIndex::VEOL] = CTRL_C;
    })?;
    if !question.context().is_empty() {
        writeln!(terminal, "{}", question.context())?;
    }
    write!(terminal, "{}", question.text())?;
    let mut waited_for = [PollFd::new(&terminal, PollFlags::IN)];
    while poll(&mut waited_for, Some(&ANSWER_CHECK)).unwrap_or(0) == 0 {
        if shell.exit_status().is_some() {
            return Ok(writeln!(terminal)?);
        }
    }
    let mut line = [0; 4096];
    let length = io::Read::read(&mut terminal, &mut line)?;
    let answer = line[..length].strip_suffix(b"\n");
    if question.is_secret() || answer.is_none() {
        writeln!(terminal)?;
    }
    match answer {
        Some(answer) if question.is_secret() => shell.send_secret(Secret::brief(answer)),
        Some(answer) => shell.send([answer, b"\r"].concat()),
        None => Err(io::Error::from(io::ErrorKind::Interrupted).into()),
    }
}

/// While this lives, the terminal on stdin is in raw mode and every key goes to one command.
pub(super) struct Keys {
    /// Closing this ends the thread.
    stop: Option<UnixStream>,
    thread: Option<JoinHandle<()>>,
    _modes: Modes,
}

impl Keys {
    /// Unless the terminal `shows_command`, it goes on translating line ends for whoever writes to it.
    pub(super) fn forward(command: Running, shows_command: bool) -> io::Result<Self> {
        let modes = Modes::change(io::stdin().as_fd(), |modes| {
            let output_modes = modes.output_modes;
            modes.make_raw();
            if !shows_command {
                modes.output_modes = output_modes;
            }
        })?;
        let (stop, stopped) = UnixStream::pair()?;
        let thread = thread::Builder::new().spawn(move || {
            let (stdin, mut keys) = (io::stdin(), [0; 1024]);
            loop {
                let mut ready = [
                    PollFd::new(&stdin, PollFlags::IN),
                    PollFd::new(&stopped, PollFlags::IN),
                ];
                if poll(&mut ready, None).is_err() {
                    continue;
                } else if !ready[1].revents().is_empty() {
                    return;
                }
                let Ok(count @ 1..) = rustix::io::read(&stdin, &mut keys) else {
                    return;
                };
                match command.send(&keys[..count]) {
                    // The command has just ended. Its keys must not reach the shell.
                    Ok(()) | Err(exitmark::Error::Refused(Refusal::NotRunning(_))) => {}
                    Err(error) => eprint!("\r\nrun: keys were not passed on: {error}\r\n"),
                }
            }
        })?;
        Ok(Self {
            stop: Some(stop),
            thread: Some(thread),
            _modes: modes,
        })
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.stop = None;
        // If the thread panicked, its message has been printed already.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Puts a terminal's modes back when it is dropped.
pub(crate) struct Modes(File, Termios);

impl Modes {
    pub(crate) fn change(
        terminal: BorrowedFd<'_>,
        change: impl FnOnce(&mut Termios),
    ) -> io::Result<Self> {
        let old = Self(
            terminal.try_clone_to_owned()?.into(),
            termios::tcgetattr(terminal)?,
        );
        let mut modes = old.1.clone();
        change(&mut modes);
        termios::tcsetattr(terminal, OptionalActions::Now, &modes)?;
        Ok(old)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        // This fails only if the terminal has gone.
        let _ = termios::tcsetattr(&self.0, OptionalActions::Now, &self.1);
    }
}
