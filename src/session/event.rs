//! What a session tells its caller, and what it asks of a local adapter.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;

use super::CommandId;
use crate::parser::Integration;
use crate::wrap::{Dialect, WrapError};
use crate::{Signal, Status};

/// Which of a shell's outputs bytes came from. A terminal has only `Stdout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "protocol",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "lowercase")
)]
pub enum Stream {
    /// Standard output, or the terminal.
    Stdout,
    /// Standard error, where it is a pipe of its own.
    Stderr,
}

/// Something that happened in a session.
///
/// Every submitted command gets exactly one `Finished` or `Failed`. Every byte that is not a marker
/// comes as exactly one of `Output`, `Echo` and `Between`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A shell has answered and takes commands.
    #[non_exhaustive]
    Ready {
        /// Its dialect.
        dialect: Dialect,
        /// The command that it runs within, if it is a nested shell.
        inside: Option<CommandId>,
        /// Its folder.
        cwd: Option<PathBuf>,
    },
    /// No shell answered. Unless it was a nested one, `Exited` follows.
    #[non_exhaustive]
    HandshakeFailed {
        /// The command that was to be entered, if any.
        inside: Option<CommandId>,
        /// Why.
        error: HandshakeError,
    },
    /// A command has started.
    #[non_exhaustive]
    Started {
        /// The command.
        id: CommandId,
    },
    /// A command's exact output: a terminal's CRLF translation is undone.
    #[non_exhaustive]
    Output {
        /// The command.
        id: CommandId,
        /// Where the bytes came from.
        stream: Stream,
        /// The bytes.
        bytes: Bytes,
    },
    /// Some of a detached job's output is not stored, since an earlier release kept only the end.
    #[non_exhaustive]
    Skipped {
        /// The job.
        id: CommandId,
        /// Where the bytes would have come from.
        stream: Stream,
        /// How many are missing at this place.
        count: u64,
    },
    /// The echo of a wrapper that the session typed.
    #[non_exhaustive]
    Echo {
        /// Where the bytes came from.
        stream: Stream,
        /// The bytes.
        bytes: Bytes,
    },
    /// Banners, prompts, background jobs, and whatever a person runs by hand.
    #[non_exhaustive]
    Between {
        /// Where the bytes came from.
        stream: Stream,
        /// The bytes.
        bytes: Bytes,
    },
    /// In a [watched](super::Options::watched) session, the next bytes for the person's terminal:
    /// prompt, the command as written, its output.
    #[non_exhaustive]
    Screen {
        /// The command, exactly when the bytes are its output.
        id: Option<CommandId>,
        /// Where the bytes came from.
        stream: Stream,
        /// The bytes, with the terminal's line ends.
        bytes: Bytes,
    },
    /// Something waits for input. It goes on waiting.
    #[non_exhaustive]
    AwaitingInput {
        /// The command; `None` while the shell is still starting.
        id: Option<CommandId>,
        /// What it asks.
        prompt: Prompt,
    },
    /// A command's time is up. It stays tracked, and may still finish.
    #[non_exhaustive]
    TimedOut {
        /// The command.
        id: CommandId,
    },
    /// No means of interrupting a command has worked. It stays tracked, and may still finish.
    #[non_exhaustive]
    Unstoppable {
        /// The command.
        id: CommandId,
    },
    /// A command has finished.
    #[non_exhaustive]
    Finished {
        /// The command.
        id: CommandId,
        /// How it ended; unknown if it replaced the shell, as `exec sh` does.
        status: Status,
        /// From when it was typed until its end was read.
        duration: Duration,
        /// The shell's folder afterwards, if the shell lived to tell.
        cwd: Option<PathBuf>,
        /// Present if it was sent Ctrl-C or a harder means.
        interruption: Option<Interruption>,
        /// Its shell ended while it ran, as by `exit` or errexit, and the status is the shell's.
        ended_shell: bool,
        /// Keys or a secret were sent to it that it did not read. They were dropped.
        input_unread: bool,
    },
    /// A command will never have a status.
    #[non_exhaustive]
    Failed {
        /// The command.
        id: CommandId,
        /// Why.
        failure: Failure,
    },
    /// A [shell-integration](super::Options::shell_integration) sequence has passed.
    Integration(Integration),
    /// The shell, or the link to it, has ended.
    #[non_exhaustive]
    Exited {
        /// How; for a relay such as `ssh`, how the relay ended.
        status: Status,
    },
    /// A new shell was [started](super::Options::restart) in place of one that had exited.
    #[non_exhaustive]
    Restarted {
        /// The old shell's last known folder.
        cwd: Option<PathBuf>,
    },
    /// A command that was [waiting for input](Self::AwaitingInput) is seen to have stopped waiting,
    /// though it got no input and printed nothing. Either of those ends a wait without this event.
    #[non_exhaustive]
    Resumed {
        /// The command.
        id: CommandId,
    },
}

impl Event {
    /// The command that it is about.
    #[cfg(feature = "blocking")]
    pub(crate) fn command(&self) -> Option<CommandId> {
        match *self {
            Self::Started { id }
            | Self::Output { id, .. }
            | Self::Resumed { id }
            | Self::Skipped { id, .. }
            | Self::TimedOut { id }
            | Self::Unstoppable { id }
            | Self::Finished { id, .. }
            | Self::Failed { id, .. } => Some(id),
            Self::Screen { id, .. } | Self::AwaitingInput { id, .. } => id,
            _ => None,
        }
    }
}

/// What an interrupt has done to a command, whose status alone may hide that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interruption {
    /// It took more than Ctrl-C, or its output's end may have gone. Even with 0 it has not succeeded.
    pub cut_short: bool,
    /// A program was killed, but the shell may have gone on with the rest of the command.
    pub rest_may_have_run: bool,
    /// Its terminal drops pending output at Ctrl-C.
    pub output_may_be_missing: bool,
}

/// What a waiting program asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub(super) text: String,
    pub(super) context: String,
    pub(super) secret: bool,
    pub(super) certain: bool,
}

impl Prompt {
    /// The unfinished last line of output, without escape sequences. It may be empty.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The last few lines of output, the question included, without escape sequences. They often
    /// say what the question is about, such as the fingerprint of a host that `ssh` does not know.
    pub fn context(&self) -> &str {
        &self.context
    }

    /// Whether it wants a secret: it reads a line with echo off or, where that cannot be seen, it
    /// asks for a password in so many words.
    pub fn is_secret(&self) -> bool {
        self.secret
    }

    /// `true` if the kernel says that a program is blocked on the terminal; `false` if this is only
    /// a guess from silence.
    pub fn is_certain(&self) -> bool {
        self.certain
    }
}

/// Why a command has no status.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// It was interrupted before it started.
    #[error("the command was cancelled before it started")]
    Cancelled,
    /// Its shell ended before it started.
    #[error("the shell ended before the command started")]
    ShellExited,
    /// Something other than the shell read the typed line.
    #[error("the command did not reach the shell, and did not run")]
    NotDelivered,
    /// The link or the shell ended once it had been sent, and nothing trustworthy told its status.
    /// It may have run, even if no output and no start were seen.
    #[error("the connection to the shell ended after the command was sent; its status is unknown")]
    Lost,
    /// It [waited in the queue](super::Command::queue_timeout) for too long, and will never run.
    #[error(
        "the command did not run: it waited {waited:.1?} behind {holder}, which holds the shell"
    )]
    #[non_exhaustive]
    QueueTimedOut {
        /// How long it waited.
        waited: Duration,
        /// The command that holds the shell, if one does.
        behind: Option<CommandId>,
        /// What holds the shell, in words for people.
        holder: String,
    },
    /// The shell's dialect cannot take it.
    #[error(transparent)]
    Unsendable(WrapError),
    /// The shell has been changed in a way that exitmark cannot work with. No later command will run.
    #[error("the shell cannot be used: {cause}")]
    #[non_exhaustive]
    Unfit {
        /// What stands in the way, in words for people.
        cause: String,
        /// Whether this command had been sent by then, and so may have run.
        sent: bool,
    },
    /// It is a job that could not be started or followed.
    #[error(transparent)]
    Job(JobError),
}

impl Failure {
    /// Whether the command may have run, so that trying again is not safe. A job that was seen to
    /// start has run in any case.
    #[cfg(feature = "blocking")]
    pub(crate) fn may_have_run(&self) -> bool {
        matches!(
            self,
            Self::Lost | Self::Job(JobError::Lost) | Self::Unfit { sent: true, .. }
        )
    }
}

/// What can go wrong with a job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// This text is no token.
    #[error("{0:?} is not a job's token")]
    NotAToken(String),
    /// The token is of this later format.
    #[error("the job's token has version {0}, which needs a newer exitmark")]
    Newer(u32),
    /// This user has no such job on this machine.
    #[error("no job has this token: it was removed, or is another user's or on another machine")]
    Unknown,
    /// Only a job that has ended can be removed.
    #[error("the job is still running")]
    Running,
    /// It went without leaving its status and all its output.
    #[error("the job was lost, as by a reboot or a full disk; its status is unknown")]
    Lost,
    /// A detached job has printed more than is stored. It goes on, and the list of jobs has its status.
    #[error(
        "the job printed more than the limit of {limit} bytes, and the rest is not stored; the job \
         was not stopped, and the list of jobs shows its status"
    )]
    #[non_exhaustive]
    LogFull {
        /// How many bytes of each stream are stored.
        limit: u64,
    },
    /// The shell's machine cannot do it.
    #[error("the shell cannot keep the job: {cause}")]
    #[non_exhaustive]
    Unavailable {
        /// Why, in words for people.
        cause: String,
    },
}

/// Why no shell answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandshakeError {
    /// The time ran out.
    #[error("no shell answered within {after:?}; {}", last_words(.last_output))]
    #[non_exhaustive]
    TimedOut {
        /// The time allowed.
        after: Duration,
        /// The end of what was printed.
        last_output: String,
    },
    /// The program ended first.
    #[error("the program ended with {status} before a shell answered; {}", last_words(.last_output))]
    #[non_exhaustive]
    Exited {
        /// How it ended.
        status: Status,
        /// The end of what was printed.
        last_output: String,
    },
    /// The command to be entered was interrupted.
    #[error("interrupted before a shell answered")]
    Interrupted,
    /// A shell is there, but set up in a way that exitmark cannot work with.
    #[error("the shell cannot be used: {cause}")]
    #[non_exhaustive]
    Unfit {
        /// What stands in the way, in words for people.
        cause: String,
    },
}

fn last_words(output: &str) -> String {
    match output {
        "" => "it printed nothing, so check that the program leads to a shell".to_owned(),
        _ => format!("its last output was {output:?}"),
    }
}

/// Why a session refuses a request. Nothing has been sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The shell has ended.
    #[error("the shell has ended")]
    Closed,
    /// The queue holds [as many commands](super::Options::queue_limit) as it may.
    #[error("the queue is full: {0} commands are waiting; let some of them finish first")]
    QueueFull(usize),
    /// The shell follows as many jobs as it may.
    #[error("the shell has {0} jobs, which is the limit")]
    TooManyJobs(usize),
    /// A limit on size would be passed.
    #[error("{what} would pass the limit of {limit} bytes")]
    #[non_exhaustive]
    TooLarge {
        /// What is limited.
        what: &'static str,
        /// The limit.
        limit: usize,
    },
    /// The command cannot be sent to any shell.
    #[error(transparent)]
    Unsendable(#[from] WrapError),
    /// Without a terminal, commands have no input to type into.
    #[error(
        "the shell has no terminal to type into; give the command its input as `stdin` instead"
    )]
    NoTerminal,
    /// Only a job with a [terminal](super::Command::terminal) takes keys.
    #[error("the job was started without a terminal, so it takes no input")]
    JobHasNoTerminal,
    /// The command is for an outer shell, while a nested one is in use.
    #[error("a nested shell is in use; leave it first")]
    Nested,
    /// The outermost shell cannot be left, only closed.
    #[error("this is not a nested shell")]
    NotNested,
    /// The request is about a command that has ended, or whose turn has not come.
    #[error("command {0} is not running")]
    NotRunning(CommandId),
    /// The shell is at its prompt, and would run the secret as a command.
    #[error("nothing is running that could read a secret")]
    NothingAsks,
    /// The command's terminal is busy with its stream of input.
    #[error("no keys can be typed while the command's input is being streamed")]
    InputIsStreamed,
}

/// What only an adapter on the shell's own machine can do. A session asks for these only if its
/// [`Link`](super::Link) names a process.
///
/// `shell` is the process id that the shell gave for itself. If that is no process within the
/// link's own, the shell is elsewhere, and nothing may be done to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Look at the shell, and tell [`handle_foreground`](super::Session::handle_foreground). Say
    /// nothing if the shell is elsewhere.
    #[non_exhaustive]
    Inspect {
        /// The shell's process id.
        shell: u32,
    },
    /// A command is about to be typed, so note which processes are not its own: all that the shell
    /// has now. Do so before writing any more to the shell.
    #[non_exhaustive]
    NoteJobs {
        /// The shell's process id.
        shell: u32,
    },
    /// Signal the running command's processes, but neither the shell nor its background jobs.
    #[non_exhaustive]
    SignalJob {
        /// The shell's process id.
        shell: u32,
        /// The signal.
        signal: Signal,
        /// Whether a command runs, which owns what has joined the shell's own process group since
        /// [`NoteJobs`](Self::NoteJobs). If not, only another group may be signalled: one in front,
        /// or one that was in front at [`InterruptShell`](Self::InterruptShell) and whose leader lives.
        has_command: bool,
    },
    /// Send SIGINT to the shell's process group.
    #[non_exhaustive]
    InterruptShell {
        /// The shell's process id.
        shell: u32,
    },
    /// Drop what has been typed into the shell's terminal and not read, as `tcflush` does.
    #[non_exhaustive]
    DiscardInput {
        /// The shell's process id.
        shell: u32,
        /// If not, do so only while the terminal turns Ctrl-C into a signal.
        always: bool,
    },
    /// The shell has no terminal, though the link is one, as with `ssh -T`. Make that terminal raw, so
    /// that it neither echoes nor changes what passes through.
    MakeRaw,
    /// Start the program again, then call [`handle_restart`](super::Session::handle_restart), or
    /// [`handle_eof`](super::Session::handle_eof) if that fails.
    #[non_exhaustive]
    Restart {
        /// The folder to start it in.
        cwd: Option<PathBuf>,
    },
}

/// What an adapter saw for an [`Action::Inspect`]. Start from the default, and set what is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Foreground {
    /// The terminal's foreground process group is the shell's own.
    pub is_shell: bool,
    /// Whether a process of that group is blocked reading the terminal.
    pub reading: Option<bool>,
    /// The terminal collects a line without echoing it.
    pub secret: bool,
    /// The terminal passes each key on at once, as it does for a full-screen program.
    pub single_keys: bool,
    /// The name of the program that the shell's process now runs.
    pub program: Option<String>,
    /// Any number that changes when the shell's process calls `exec`.
    pub image: Option<u64>,
}
