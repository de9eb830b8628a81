//! The events by which a session tells its caller what has happened.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;

use super::{CommandId, Failure, HandshakeError};
use crate::Status;
use crate::parser::Integration;
use crate::wrap::Dialect;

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
    /// The next bytes for the terminal of a person who [watches](super::Options::watched): the prompt,
    /// the command as it was written, and its output.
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
    /// Every way of interrupting a command has failed. It stays tracked, and may still finish.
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
        /// The shell's folder afterwards, unless the shell has ended.
        cwd: Option<PathBuf>,
        /// This is present if the command was sent Ctrl-C or a signal.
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
        /// How it ended. Behind a relay such as `ssh`, this is how the relay ended.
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
    /// It took more than Ctrl-C to stop the command, or the end of its output may be missing. It has
    /// then not succeeded, even with status 0.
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
