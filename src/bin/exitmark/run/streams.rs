//! Decides what the commands get as their stdin and stderr, from what our own three streams are.

use std::error::Error;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use exitmark::wrap::Dialect;
use exitmark::{Command, InputStream};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, FileType};

use super::{Args, Connection, terminal};
use crate::shell::Kind;

/// How long to wait for a first byte of input that the shell could not be given.
const INPUT_WAIT: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};

pub(super) struct Streams {
    input: Input,
    separates_stderr: bool,
    /// A command that the shell must run before the user's.
    preparation: Option<&'static str>,
}

enum Input {
    /// Whatever the shell has: its terminal, on which nobody types, or on pipes nothing.
    Unchanged,
    Empty,
    /// The person types into the commands' terminal.
    Keys,
    /// Our own stdin, which the commands share.
    Stream(InputStream),
}

impl Streams {
    pub(super) fn new(args: &Args, connection: &Connection) -> Result<Self, Box<dyn Error>> {
        let Connection {
            shell,
            has_terminal,
        } = connection;
        let (stdin, stdout) = (io::stdin(), io::stdout());
        // A terminal that was asked for by name is the commands' stdin and stderr too, as with `ssh -tt`.
        let is_plain_terminal = *has_terminal && args.shell.transport != Kind::Auto;
        let has_streams = !args.shell.checked && shell.dialect() != Some(Dialect::PowerShell);
        let is_unreadable = stdin.is_terminal() && !terminal::is_ours(&stdin);
        let input = if args.no_stdin || is_unreadable || is_null(&stdin) {
            match *has_terminal && has_streams && (args.no_stdin || !is_plain_terminal) {
                true => Input::Empty,
                false => Input::Unchanged,
            }
        } else if stdin.is_terminal() && *has_terminal {
            Input::Keys
        } else if has_streams {
            Input::Stream(InputStream::from_reader(stdin)?)
        } else if !stdin.is_terminal() && has_bytes(&stdin) {
            let cause = "stdin cannot be passed to PowerShell or over a checked link";
            return Err(
                format!("{cause}; copy it with `exitmark put`, or leave it out with -n").into(),
            );
        } else {
            Input::Unchanged
        };
        let is_joined = !args.json && is_same_file(&stdout, io::stderr());
        let preparation = if is_joined && !has_terminal {
            // Two pipes would lose the order between the streams, which `2>&1` promises.
            Some("exec 2>&1")
        } else if matches!(input, Input::Keys) && stdout.is_terminal() && !args.json {
            // Our terminal will be raw, so the commands' terminal has to translate line ends.
            Some("stty opost || true")
        } else {
            None
        };
        Ok(Self {
            input,
            separates_stderr: has_streams && *has_terminal && !is_plain_terminal && !is_joined,
            preparation,
        })
    }

    pub(super) fn preparation(&self) -> Option<Command> {
        let command = Command::new(self.preparation?);
        Some(command.separate_stderr(self.separates_stderr))
    }

    pub(super) fn has_keys(&self) -> bool {
        matches!(self.input, Input::Keys)
    }

    pub(super) fn connect(&self, command: Command) -> Command {
        let command = command.separate_stderr(self.separates_stderr);
        match &self.input {
            Input::Unchanged | Input::Keys => command,
            Input::Empty => command.stdin(""),
            Input::Stream(stream) => command.stdin_stream(stream),
        }
    }

    /// Fails if our stdin could not be read to its end.
    pub(super) fn check_input(&self) -> Result<(), String> {
        match &self.input {
            Input::Stream(stream) => stream.take_error(),
            _ => None,
        }
        .map_or(Ok(()), |error| Err(format!("cannot read stdin: {error}")))
    }
}

pub(crate) fn is_null(file: impl AsFd) -> bool {
    let (Ok(own), Ok(null)) = (fs::fstat(file), fs::stat("/dev/null")) else {
        return false;
    };
    FileType::from_raw_mode(own.st_mode) == FileType::CharacterDevice && own.st_rdev == null.st_rdev
}

pub(crate) fn is_same_file(one: impl AsFd, other: impl AsFd) -> bool {
    let identity = |stat: fs::Stat| (stat.st_dev, stat.st_ino);
    let one = fs::fstat(one).map(identity);
    one.is_ok() && one == fs::fstat(other).map(identity)
}

fn has_bytes(file: impl AsFd) -> bool {
    let ready = poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&INPUT_WAIT));
    ready == Ok(1) && rustix::io::ioctl_fionread(&file).is_ok_and(|count| count > 0)
}
