//! The messages that a server sends, and their form in JSON.

use serde::{Deserialize, Serialize};

use super::listed_job::ListedJob;
use super::request::flag;
use crate::screen::Screen;
use crate::{Stream, TransferErrorKind};

/// A message to a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServerMessage {
    /// What the server says.
    #[serde(flatten)]
    pub reply: Reply,
    /// The name of the shell; empty in an error about a message that named none.
    pub session_id: String,
}

/// What a server says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum Reply {
    /// The next text for the person's terminal.
    #[non_exhaustive]
    Output {
        /// Whole characters; invalid UTF-8 is U+FFFD.
        data: String,
        /// The command, exactly when the text is its output.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
        /// Present for stderr, where that is kept apart.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stream: Option<Stream>,
        /// It is a job's, and so no part of the terminal's text.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        background: bool,
    },
    /// A command has finished.
    #[non_exhaustive]
    CommandComplete {
        /// The command.
        command_id: String,
        /// Its exit code; 128+*n* for signal *n*.
        exit_code: i32,
        /// From when it was typed until its end was read, rounded up.
        duration_ms: u64,
        /// The shell's last known folder.
        cwd: String,
        /// It was sent Ctrl-C or a harder means.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        interrupted: bool,
        /// The interrupt has [cut it short](crate::Outcome::cut_short), so that even 0 is no success.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        cut_short: bool,
        /// A program of it was killed, but the shell may have gone on with the rest.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        rest_may_have_run: bool,
        /// The interrupt may have discarded some of its output.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        output_may_be_missing: bool,
        /// The shell ended while it ran, and `exit` follows.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        ended_shell: bool,
        /// Keys that were sent to it were [not read](crate::Outcome::input_unread), and were dropped.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        input_unread: bool,
    },
    /// A command waits for input.
    #[non_exhaustive]
    AwaitingInput {
        /// The command; absent while the shell is still starting.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
        /// The unfinished last line of its output.
        prompt: String,
        /// Whether it wants a secret.
        secret: bool,
        /// `true` if the kernel says so; `false` if it is a guess from silence.
        certain: bool,
    },
    /// The shell has ended. Its name is free again.
    #[non_exhaustive]
    Exit {
        /// Its exit code; 128+*n* for signal *n*.
        exit_code: i32,
        /// The signal that ended it, such as `SIGKILL`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signal: Option<String>,
    },
    /// Something was refused or went wrong.
    #[non_exhaustive]
    Error {
        /// The cause, for a person.
        error: String,
        /// The cause, for a program.
        code: ErrorCode,
        /// The command that it concerns.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
        /// For `transfer-failed`, the kind of cause.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        kind: Option<TransferErrorKind>,
    },
    /// The answer to `ping`.
    Pong,
    /// The answer to `screen`.
    #[non_exhaustive]
    Screen {
        /// What is shown.
        #[serde(flatten)]
        screen: Screen,
        /// Why the wait ended, if there was one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<ScreenReason>,
        /// The job whose screen it is, if it is not the shell's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
    },
    /// A command that asked for this has started, or has by itself stopped waiting for input.
    #[non_exhaustive]
    Running {
        /// The command.
        command_id: String,
    },
    /// A detached job has been started, or attached to.
    #[non_exhaustive]
    JobStarted {
        /// Its name in this shell.
        command_id: String,
        /// Its [token](crate::JobToken).
        job: String,
    },
    /// Some of a detached job's output is no longer stored.
    #[non_exhaustive]
    Skipped {
        /// The job.
        command_id: String,
        /// How many bytes are missing at this place.
        bytes: u64,
        /// Present for stderr.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stream: Option<Stream>,
    },
    /// The answer to `list-jobs`.
    #[non_exhaustive]
    JobList {
        /// The request.
        command_id: String,
        /// The oldest comes first.
        jobs: Vec<ListedJob>,
    },
    /// The answer to `remove-job`.
    #[non_exhaustive]
    JobRemoved {
        /// The request.
        command_id: String,
    },
    /// An upload or a download has started, or has moved another piece.
    #[non_exhaustive]
    Progress {
        /// The transfer.
        command_id: String,
        /// How many bytes have been moved.
        bytes: u64,
        /// The total, if it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<u64>,
    },
    /// The next bytes of a download.
    #[non_exhaustive]
    DownloadData {
        /// The download.
        command_id: String,
        /// In base64.
        data: String,
    },
    /// An upload or a download is whole, and verified.
    #[non_exhaustive]
    TransferComplete {
        /// The transfer.
        command_id: String,
        /// The file's size.
        size: u64,
    },
    /// Every command of a batch has ended, or was cancelled.
    #[non_exhaustive]
    BatchComplete {
        /// The batch.
        command_id: String,
    },
}

/// Why the wait for a screen ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ScreenReason {
    /// The pattern matched.
    Matched,
    /// The screen has stopped changing.
    Still,
    /// A command, or the shell, has ended.
    Finished,
    /// The time is over.
    TimedOut,
}

/// The `code` of an `error` message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The message is not JSON.
    BadJson,
    /// A field is missing, or has a value that it cannot have.
    BadMessage,
    /// The message's `type` is not known.
    UnknownType,
    /// A limit on size would be passed.
    TooLarge,
    /// The router has as many shells as it may.
    TooManyShells,
    /// The shell's queue of commands is full.
    QueueFull,
    /// A command with this id has not ended yet. That command is not affected.
    DuplicateCommandId,
    /// The shell could not be started, or did not answer.
    StartFailed,
    /// The shell has no terminal, so it takes no input.
    NoTerminal,
    /// The command's time is up. It goes on, and may complete later.
    Timeout,
    /// No means of interrupting the command has worked. It may complete later.
    Unstoppable,
    /// The command was interrupted before it started.
    Cancelled,
    /// The command did not run, because its shell had ended or did not get it.
    NotRun,
    /// The command is over, and nothing told its status.
    UnknownStatus,
    /// The shell is gone, and nothing told its status. This stands for `exit`.
    ShellLost,
    /// The command waited too long for its turn, and will never run.
    QueueTimeout = 16,
    /// The input was not typed, because what it was meant for is not running.
    NotRunning,
    /// The text is no token, or this user has no such job on this machine.
    UnknownJob,
    /// The job was not removed, because it has not ended.
    JobRunning,
    /// The job went without leaving its status, as in a reboot.
    JobLost,
    /// An upload or a download has failed.
    TransferFailed,
    /// Any other cause; also what a code from a later version reads as.
    #[serde(other)]
    Other = 15,
}

impl ServerMessage {
    pub(super) fn new(session_id: &str, reply: Reply) -> Self {
        let session_id = session_id.to_owned();
        Self { reply, session_id }
    }

    /// The message as one line of JSON, without a line ending.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers always serialize")
    }
}
