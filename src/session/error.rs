//! The ways in which a command, a handshake or a request to a session can fail.

use std::time::Duration;

use super::CommandId;
use crate::Status;
use crate::wrap::WrapError;

/// Why a command has no status.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// It was interrupted before it started, or an earlier command of its batch failed.
    #[error("the command was cancelled before it started")]
    Cancelled,
    /// Its shell ended before it started.
    #[error("the shell ended before the command started")]
    ShellExited,
    /// Something other than the shell read the typed line.
    #[error("the command did not reach the shell, and did not run")]
    NotDelivered,
    /// The command was sent, but nothing trustworthy told its status. Usually the link or the shell has
    /// ended. It may have run, even if no output and no start were seen.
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
    #[error("the job is still running; attach to it and stop it first")]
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
    /// The batch has more commands than the [queue](super::Options::queue_limit) can ever hold.
    #[error("a batch can have at most {0} commands; split it into several")]
    BatchTooLong(usize),
}
