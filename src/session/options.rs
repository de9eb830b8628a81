//! Settings for a session, and the commands that it runs.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;

use crate::marker::Format;
use crate::wrap::scope::{Input, Scope};

/// Settings for a [`Session`](super::Session), or for a shell built on one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) format: Option<Format>,
    pub(crate) prompt: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) handshake_timeout: Duration,
    pub(crate) interrupt_grace: Duration,
    pub(crate) silence: Duration,
    pub(crate) queue_limit: usize,
    pub(crate) queue_timeout: Option<Duration>,
    pub(crate) capture_limit: Option<usize>,
    pub(crate) watched: bool,
    pub(crate) shell_integration: bool,
    pub(crate) restart: bool,
    pub(crate) non_interactive: bool,
    pub(crate) checked: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            prompt: None,
            timeout: Duration::from_secs(300),
            handshake_timeout: Duration::from_secs(30),
            interrupt_grace: Duration::from_secs(2),
            silence: Duration::from_secs(10),
            queue_limit: 1024,
            queue_timeout: None,
            capture_limit: None,
            watched: false,
            shell_integration: false,
            restart: false,
            non_interactive: false,
            checked: false,
        }
    }
}

impl Options {
    /// The defaults, which each method names.
    pub fn new() -> Self {
        Self::default()
    }

    /// The markers' format. Default: [`Format::invisible`], with a new id for each session.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// The time-out of a command that sets none. Default: 5 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long a shell may take to start and answer. Default: 30 seconds.
    pub fn handshake_timeout(mut self, timeout: Duration) -> Self {
        self.handshake_timeout = timeout;
        self
    }

    /// How the shell's own prompt ends, without colours. Only a prompt that would otherwise be taken
    /// for a question needs this, such as `"Box: "`.
    pub fn prompt_ending(mut self, ending: impl Into<String>) -> Self {
        self.prompt = Some(ending.into());
        self
    }

    /// How long an interrupted command gets before each harder means. Default: 2 seconds.
    pub fn interrupt_grace(mut self, grace: Duration) -> Self {
        self.interrupt_grace = grace;
        self
    }

    /// Where the kernel cannot say whether a command waits for input, how long it must be silent
    /// for that to be reported as a hint. Default: 10 seconds. After what looks like a question, 0.7
    /// seconds are enough.
    pub fn silence(mut self, silence: Duration) -> Self {
        self.silence = silence;
        self
    }

    /// How many commands may wait their turn. Default: 1,024.
    pub fn queue_limit(mut self, commands: usize) -> Self {
        self.queue_limit = commands;
        self
    }

    /// The [queue time-out](Command::queue_timeout) of a command that sets none, and of each piece
    /// of an upload or a download.
    pub fn queue_timeout(mut self, timeout: Duration) -> Self {
        self.queue_timeout = Some(timeout);
        self
    }

    /// Has a shell keep only this many bytes of each output stream in a command's result: half from
    /// the start and half from the end. By default it keeps everything, and gives an error past 1 GiB.
    pub fn capture_limit(mut self, bytes: usize) -> Self {
        self.capture_limit = Some(bytes);
        self
    }

    /// Whether a person watches. A watched shell keeps its prompt, line editor, history and pagers,
    /// and yields [`Event::Screen`](super::Event::Screen). Default: no, which is several times faster.
    pub fn watched(mut self, watched: bool) -> Self {
        self.watched = watched;
        self
    }

    /// Whether to keep programs from asking. Commands then get an empty standard input unless they
    /// bring their own, no editor opens, and git, apt and pip ask nothing. Default: no.
    ///
    /// A shell's `enter` keeps the terminal. With any other way of entering, end the command with
    /// `</dev/tty`.
    pub fn non_interactive(mut self, non_interactive: bool) -> Self {
        self.non_interactive = non_interactive;
        self
    }

    /// Whether the link may lose or change bytes, as a serial line does. A command then runs whole and
    /// once or not at all, its status is true or unknown, and typing waits for the far end. It needs
    /// bash or a POSIX shell on a terminal. Default: no, which assumes that every byte arrives.
    pub fn checked(mut self, checked: bool) -> Self {
        self.checked = checked;
        self
    }

    /// Whether to report OSC 133 and 633 as [`Event::Integration`](super::Event::Integration).
    /// Default: no.
    pub fn shell_integration(mut self, report: bool) -> Self {
        self.shell_integration = report;
        self
    }

    /// Whether a local shell that has died is started again, in its last folder, when the next
    /// command is submitted. Its variables, functions and jobs are gone. Default: no.
    pub fn restart(mut self, restart: bool) -> Self {
        self.restart = restart;
        self
    }
}

/// What an adapter knows about the way to the shell. The default is a bare byte stream.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Link {
    pub(crate) process: Option<u32>,
    pub(crate) separate_stderr: bool,
    pub(crate) terminal: bool,
    /// Ctrl-C discards no pending output.
    pub(crate) keeps_output: bool,
    pub(crate) is_shared: bool,
    /// What a shell prints just before it ends may never arrive, though it is local.
    pub(crate) loses_tail: bool,
    pub(crate) answers_queries: bool,
    pub(crate) tells_status: bool,
    pub(crate) carries_signals: bool,
    /// The adapter is known to run timers, so the first probe can wait for a prompt.
    pub(crate) is_timed: bool,
}

impl Link {
    /// A bare byte stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the adapter holds the terminal, and nobody else types into it.
    pub(crate) fn is_ours(&self) -> bool {
        self.terminal && self.process.is_some() && !self.is_shared
    }

    /// The stream leads to this local process, and the adapter carries out
    /// [`Action`](super::Action)s. The process may be a relay, such as `ssh`.
    pub fn process(mut self, pid: u32) -> Self {
        self.process = Some(pid);
        self
    }

    /// Standard error arrives as a stream of its own.
    pub fn separate_stderr(mut self, separate: bool) -> Self {
        self.separate_stderr = separate;
        self
    }

    /// The stream is known to be a terminal. The handshake finds out in any case.
    pub fn terminal(mut self, terminal: bool) -> Self {
        self.terminal = terminal;
        self
    }

    /// A person can type into the terminal by another way than this session, as in a tmux pane.
    pub fn shared(mut self, shared: bool) -> Self {
        self.is_shared = shared;
        self
    }

    /// Something on the way, such as tmux, answers the queries that a shell puts to its terminal.
    pub fn answers_queries(mut self, answers: bool) -> Self {
        self.answers_queries = answers;
        self
    }

    /// A known status for [`handle_exit`](super::Session::handle_exit) is the outermost shell's
    /// own, and never that of a relay.
    pub fn tells_status(mut self, tells: bool) -> Self {
        self.tells_status = tells;
        self
    }

    /// The adapter carries out [`Action::InterruptShell`](super::Action::InterruptShell) for the
    /// outermost shell, though that is on another machine.
    pub fn carries_signals(mut self, carries: bool) -> Self {
        self.carries_signals = carries;
        self
    }
}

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
    /// Its output comes as `Event::Screen` too, even if nobody watches.
    pub(crate) is_drawn: bool,
    /// It does the crate's own work: nobody sees it or its events, and its output keeps any secrets.
    pub(crate) is_quiet: bool,
    pub(super) writer: Option<super::quiet::Writer>,
    /// Its caller only waits for its result, and has no handle to type into it.
    pub(crate) is_unattended: bool,
    pub(crate) separates_stderr: bool,
    #[cfg(feature = "blocking")]
    pub(crate) stream: Option<super::InputStream>,
    /// Present if it calls the helper, whose reply is then its output.
    pub(super) request: Option<super::quiet::Request>,
    /// Present if it loads the helper, for this command.
    pub(super) loads_helper_for: Option<CommandId>,
}

impl Command {
    /// Shell code of any number of lines, in any bytes but NUL.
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
            is_unattended: false,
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

    /// How long it may wait for its turn. It then [fails](super::Failure::QueueTimedOut), and never
    /// runs. By default only the wait behind a command that has timed out is limited: to the
    /// session's time-out, but to no less than 30 seconds and no more than 5 minutes. The moment
    /// that an idle shell may take to draw its prompt counts too.
    pub fn queue_timeout(mut self, timeout: Duration) -> Self {
        self.queue_timeout = Some(timeout);
        self
    }

    /// Runs it in a subshell, so that `exit` and `set -e` cannot end the session, and `cd` and
    /// assignments do not last. In fish and PowerShell it is a child, with exported variables only.
    pub fn subshell(mut self, subshell: bool) -> Self {
        self.scope.is_subshell = subshell;
        self
    }

    /// Runs it in this folder, and so in a [subshell](Self::subshell). A relative one counts from the
    /// shell's folder. If it is missing, nothing runs, and the command fails as `cd` does.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.scope.cwd = Some(folder.as_ref().as_os_str().as_encoded_bytes().to_vec());
        self
    }

    /// Exports a variable to it, and so runs it in a [subshell](Self::subshell). Nothing in the value
    /// is expanded.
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

    /// Its standard input: exactly these bytes, at most 64 MiB, and then the end. They are not echoed,
    /// and what it leaves unread is dropped. Not in PowerShell.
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

    /// Its standard input: a stream of any length, which it reads while that is being written. What it
    /// leaves unread stays in the stream. An interrupt ends its input.
    ///
    /// On a terminal, no keys can be typed into it until the stream has ended. It fails without
    /// running in PowerShell and on a [checked](Options::checked) link.
    #[cfg(feature = "blocking")]
    pub fn stdin_stream(mut self, stream: &super::InputStream) -> Self {
        (self.stream, self.scope.input) = (Some(stream.clone()), Input::Usual);
        self
    }

    /// Keeps its stderr apart from its stdout, even on a terminal. Its stdout is still that terminal,
    /// and it can still be interrupted. On pipes that have a stderr of their own, this changes nothing.
    ///
    /// It fails without running in PowerShell and on a [checked](Options::checked) link.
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

    /// Puts `set -e`, `-u`, `-x` and `pipefail` back as they were when it ends. Its variables and
    /// folder stay. In bash and zsh, errexit then ends the command and not the shell, unless the
    /// error is the shell's own, such as an unset variable.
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

    /// As a command that starts a shell needs it.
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

    /// Interrupts it when it times out. A shell's `run` always does.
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

/// Input that must appear in no event, capture or log. Its `Debug` output hides it.
#[derive(Clone)]
pub struct Secret {
    pub(super) text: Vec<u8>,
    pub(super) is_brief: bool,
}

impl Secret {
    /// A secret that is hidden only until its command or its login ends. It is for a password that
    /// is also an ordinary word, such as the user's name.
    pub fn brief(text: impl AsRef<[u8]>) -> Self {
        Self {
            is_brief: true,
            ..Self::from(text)
        }
    }

    /// Its text and one Enter.
    pub(super) fn into_keys(self) -> Vec<u8> {
        let mut line = self.text;
        while line.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
        line.push(b'\r');
        line
    }
}

impl<T: AsRef<[u8]>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self {
            text: text.as_ref().to_vec(),
            is_brief: false,
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
