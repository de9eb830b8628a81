//! A command as a caller submits it: its text, and the settings that hold for it alone.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;

use crate::wrap::scope::{Input, Scope};

/// Identifies a command within its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommandId(pub(crate) u64);

impl CommandId {
    /// The number that the command's markers carry.
    pub fn number(self) -> u64 {
        self.0
    }
}

impl fmt::Display for CommandId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A command's text, and how to run it. A string converts into one.
#[derive(Clone)]
#[must_use]
pub struct Command {
    pub(crate) text: Vec<u8>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) queue_timeout: Option<Duration>,
    pub(crate) scope: Scope,
    pub(crate) interrupt_on_timeout: bool,
    /// As a job, it gets a terminal of its own.
    pub(crate) has_own_terminal: bool,
    #[cfg(feature = "blocking")]
    pub(crate) interrupt_on_drop: bool,
    pub(crate) inside: Option<CommandId>,
    /// The command's output also comes as `Event::Screen`, even if nobody watches.
    pub(crate) is_drawn: bool,
    /// The command does the crate's own work. Nobody sees it or its events, and secrets are not hidden
    /// in its output.
    pub(crate) is_quiet: bool,
    pub(super) writer: Option<super::quiet::Writer>,
    /// Its caller only waits for its result, and has no handle to type into it.
    pub(crate) has_no_handle: bool,
    pub(crate) separates_stderr: bool,
    #[cfg(feature = "blocking")]
    pub(crate) stream: Option<super::InputStream>,
    /// This is present if the command calls the helper, whose reply is then its output.
    pub(super) request: Option<super::quiet::Request>,
    /// This is present if the command loads the helper, and names the command that needs it.
    pub(super) loads_helper_for: Option<CommandId>,
}

impl Command {
    /// Makes a command from shell code. The code may have any number of lines, and any bytes but NUL.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self {
            text: text.as_ref().to_vec(),
            timeout: None,
            queue_timeout: None,
            scope: Scope::default(),
            interrupt_on_timeout: false,
            has_own_terminal: false,
            #[cfg(feature = "blocking")]
            interrupt_on_drop: false,
            inside: None,
            is_drawn: false,
            is_quiet: false,
            writer: None,
            has_no_handle: false,
            separates_stderr: false,
            #[cfg(feature = "blocking")]
            stream: None,
            request: None,
            loads_helper_for: None,
        }
    }

    /// Replaces the session's time-out. It counts from when the command is typed. It also counts while
    /// the command waits behind one that has timed out, or behind something that a person runs. If
    /// it runs out there, the command never runs.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Limits how long the command may wait in the queue. After that it
    /// [fails](super::Failure::QueueTimedOut), and never runs.
    ///
    /// By default, only the wait behind a command that has timed out is limited. That limit is the
    /// session's time-out, but at least 30 seconds and at most 5 minutes. The moment that an idle shell
    /// may take to draw its prompt counts as waiting too.
    pub fn queue_timeout(mut self, timeout: Duration) -> Self {
        self.queue_timeout = Some(timeout);
        self
    }

    /// Runs the command in a subshell, so that `exit` and `set -e` cannot end the session, and `cd` and
    /// assignments do not last. fish and PowerShell have no subshells, so there it runs in a child
    /// process, which sees only exported variables.
    pub fn subshell(mut self, subshell: bool) -> Self {
        self.scope.is_subshell = subshell;
        self
    }

    /// Runs the command in this folder, and so in a [subshell](Self::subshell). A relative path counts
    /// from the shell's folder. If the folder is missing, nothing runs, and the command fails as `cd`
    /// does.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.scope.cwd = Some(folder.as_ref().as_os_str().as_encoded_bytes().to_vec());
        self
    }

    /// Exports a variable to the command, and so runs it in a [subshell](Self::subshell). Nothing in
    /// the value is expanded.
    pub fn env(mut self, name: impl Into<String>, value: impl AsRef<[u8]>) -> Self {
        self.scope.env.push((name.into(), value.as_ref().to_vec()));
        self
    }

    /// Runs it as another user of the shell's machine, by `runuser`, `sudo -n`, `doas -n` or `su`. It
    /// runs in a new shell of the same dialect, so it has none of this shell's functions or unexported
    /// variables, and its text shows in `ps`.
    ///
    /// If none of those programs allows that without a password, nothing runs. The command then prints
    /// the reason and fails with status 126, as a program that may not be run does.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.scope.user = Some(name.into());
        self
    }

    /// Gives the command exactly these bytes as its standard input, up to 64 MiB. They are not echoed,
    /// and what it leaves unread is dropped. This does not work in PowerShell.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = Bytes::from(bytes.into());
        #[cfg(feature = "blocking")]
        self.stream.take();
        self.scope.input = match bytes.is_empty() {
            true => Input::Empty,
            false => Input::Unsent(bytes),
        };
        self
    }

    /// Gives the command a stream of any length as its standard input. It reads the stream while that
    /// is being written, and what it leaves unread stays in the stream. An interrupt ends its input.
    ///
    /// On a terminal, no keys can be typed into the command until the stream has ended. It fails
    /// without running in PowerShell and on a [checked](super::Options::checked) link.
    #[cfg(feature = "blocking")]
    pub fn stdin_stream(mut self, stream: &super::InputStream) -> Self {
        (self.stream, self.scope.input) = (Some(stream.clone()), Input::Usual);
        self
    }

    /// Keeps the command's stderr apart from its stdout, even on a terminal. Its stdout is still that
    /// terminal, and it can still be interrupted. On pipes that have a stderr of their own, this
    /// changes nothing.
    ///
    /// It fails without running in PowerShell and on a [checked](super::Options::checked) link.
    #[cfg(feature = "blocking")]
    pub fn separate_stderr(mut self, separate: bool) -> Self {
        self.separates_stderr = separate;
        self
    }

    /// For named sessions: gives its stdout, and maybe its stderr too, the pipe that
    /// [`separate_stderr`](Self::separate_stderr) gives to stderr. The pipe's bytes still come as
    /// `Stream::Stderr`, and the terminal's as `Stream::Stdout`.
    #[cfg(feature = "agent")]
    #[doc(hidden)]
    pub fn pipe_stdout(mut self, with_stderr: bool) -> Self {
        use crate::wrap::scope::Piped;
        self.scope.piped = if with_stderr {
            Piped::Both
        } else {
            Piped::Stdout
        };
        self.separate_stderr(true)
    }

    /// Keeps the command's slips from ending the shell. `exit`, `set -e` and an unset variable under
    /// `set -u` then end only the command, and an `EXIT` trap that it sets runs when it ends.
    /// Afterwards `set -e`, `-u`, `-x` and `pipefail` are as they were. Its variables, functions and
    /// folder stay.
    pub fn scoped_options(mut self, scoped: bool) -> Self {
        self.scope.has_own_options = scoped;
        self
    }

    /// Gives a job a terminal of its own. Its programs then print each line at once, its input stays
    /// open, and keys can be sent to it. Where its machine has neither `script` nor `python3` to open
    /// a terminal, its input is a pipe that stays open. This does nothing to a command that is no job.
    pub fn terminal(mut self, terminal: bool) -> Self {
        self.has_own_terminal = terminal;
        self
    }

    /// Gives the command the terminal as its input, which a command that starts a shell needs.
    #[cfg(feature = "blocking")]
    pub(crate) fn with_terminal(mut self) -> Self {
        if let Input::Usual = self.scope.input {
            self.scope.input = Input::Terminal;
        }
        self
    }

    /// Whether it brings input that must be sent to the shell.
    pub(super) fn has_input(&self) -> bool {
        #[cfg(feature = "blocking")]
        if self.stream.is_some() {
            return true;
        }
        matches!(self.scope.input, Input::Unsent(_))
    }

    /// Gives it an empty input in place of a stream that has nothing left.
    #[inline]
    pub(super) fn drop_spent_stream(&mut self) {
        #[cfg(feature = "blocking")]
        if self.request.is_none() && self.stream.take_if(|it| it.is_spent()).is_some() {
            self.scope.input = Input::Empty;
        }
    }

    /// How many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        self.text.len() + self.scope.size()
    }

    /// Interrupts the command when it times out. A shell's `run` always does that.
    pub fn interrupt_on_timeout(mut self, interrupt: bool) -> Self {
        self.interrupt_on_timeout = interrupt;
        self
    }

    /// Interrupts it when the future that runs it is dropped, or its last handle. If it is still
    /// queued then, it never runs. By default it goes on. This does nothing to a job.
    #[cfg(feature = "blocking")]
    pub fn interrupt_on_drop(mut self, interrupt: bool) -> Self {
        self.interrupt_on_drop = interrupt;
        self
    }
}

impl<T: AsRef<[u8]>> From<T> for Command {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("text", &String::from_utf8_lossy(&self.text))
            .field("timeout", &self.timeout)
            .field("subshell", &self.scope.is_subshell)
            .finish_non_exhaustive()
    }
}
