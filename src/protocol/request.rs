//! The messages that a client sends, and their form in JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A message from a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClientMessage {
    /// What is asked.
    #[serde(flatten)]
    pub request: Request,
    /// The name of the shell, which starts on its first use.
    pub session_id: String,
}

impl ClientMessage {
    /// A request for the shell with this name.
    pub fn new(session_id: impl Into<String>, request: Request) -> Self {
        let session_id = session_id.into();
        Self {
            request,
            session_id,
        }
    }
}

/// What a client asks. The constructors make the plainest requests, and [`ClientMessage::parse`]
/// or serde makes any.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum Request {
    /// Run a command. [`Request::command`] makes one.
    #[non_exhaustive]
    Command {
        /// Shell code.
        command: String,
        /// Any name that is not in use. Without one, nothing is reported about the command.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
        /// Replaces the shell's time-out.
        #[serde(
            default,
            skip_serializing_if = "Option::is_none",
            deserialize_with = "milliseconds"
        )]
        timeout_ms: Option<u64>,
        /// How long it may wait for its turn.
        #[serde(
            default,
            skip_serializing_if = "Option::is_none",
            deserialize_with = "milliseconds"
        )]
        queue_timeout_ms: Option<u64>,
        /// Ask for [`Reply::Running`](super::Reply::Running).
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        report_running: bool,
        /// The [folder](crate::Command::cwd) of this command alone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cwd: Option<String>,
        /// [Variables](crate::Command::env) for this command alone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        env: Option<BTreeMap<String, String>>,
        /// Its [standard input](crate::Command::stdin).
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stdin: Option<String>,
        /// The shell's [options](crate::Command::scoped_options) are put back when it ends.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        scoped_options: bool,
        /// Run it as a [job](crate::Shell::background).
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        background: bool,
        /// Run it as a job that [outlives the shell](crate::Shell::detach). This needs an id.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        detach: bool,
        /// Give the job a [terminal](crate::Command::terminal) of its own.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        terminal: bool,
        /// Keep its [stderr apart](crate::Command::separate_stderr), even on a terminal.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        separate_stderr: bool,
        /// The [user](crate::Command::user) to run it as.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        user: Option<String>,
    },
    /// Type raw keys. [`Request::input`] makes one.
    #[non_exhaustive]
    Input {
        /// The keys.
        data: String,
        /// Type Enter after them, and hide them in all later output.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        secret: bool,
        /// With `secret`: hide it only until its command or login ends.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        brief: bool,
        /// Without `secret`: send the text as a [paste](crate::Running::paste).
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        paste: bool,
        /// Only this command may get the keys. Without one, they go to whatever holds the shell.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
    },
    /// Set the terminal's size. [`Request::resize`] makes one.
    #[non_exhaustive]
    Resize {
        /// Its width.
        cols: u16,
        /// Its height.
        rows: u16,
    },
    /// Ask for a `pong`.
    Ping,
    /// Stop a command. [`Request::interrupt`] makes one.
    #[non_exhaustive]
    Interrupt {
        /// Only this command, running or queued. Without one, whatever holds the shell.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
    },
    /// End the shell.
    Close,
    /// Press keys by name.
    #[non_exhaustive]
    Keys {
        /// Their names, as for [`Running::press`](crate::Running::press).
        keys: Vec<String>,
        /// Only this command may get them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
    },
    /// Ask for the screen: at once, or after a wait.
    #[non_exhaustive]
    Screen {
        /// Wait until its text matches this regular expression.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pattern: Option<String>,
        /// Or wait until it has not changed for this long.
        #[serde(
            default,
            skip_serializing_if = "Option::is_none",
            deserialize_with = "milliseconds"
        )]
        still_ms: Option<u64>,
        /// The longest wait. Default: 30 seconds.
        #[serde(
            default,
            skip_serializing_if = "Option::is_none",
            deserialize_with = "milliseconds"
        )]
        timeout_ms: Option<u64>,
        /// The job whose screen is meant. Default: the shell's screen.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
    },
    /// List the detached jobs of the shell's user and machine.
    #[non_exhaustive]
    ListJobs {
        /// Any name that is not in use.
        command_id: String,
    },
    /// Follow a detached job.
    #[non_exhaustive]
    Attach {
        /// Its token.
        job: String,
        /// Any name that is not in use.
        command_id: String,
    },
    /// Delete a detached job that has ended.
    #[non_exhaustive]
    RemoveJob {
        /// Its token.
        job: String,
        /// Any name that is not in use.
        command_id: String,
    },
    /// Write a file on the shell's machine.
    #[non_exhaustive]
    Upload {
        /// The [file](crate::Transfer::new).
        path: String,
        /// Its bytes, or the first of them, in base64.
        data: String,
        /// [`Request::UploadData`] follows.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        more: bool,
        /// Any name that is not in use.
        command_id: String,
        /// The path is a folder, and the bytes are a tar archive of its content.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        recursive: bool,
        /// The [user](crate::Transfer::user) to do it as.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        user: Option<String>,
        /// The [permissions](crate::Transfer::mode) of a new file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<u32>,
        /// How many [bytes](crate::Transfer::size) there will be in all.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<u64>,
    },
    /// Go on with an upload.
    #[non_exhaustive]
    UploadData {
        /// How many bytes were sent before these.
        offset: u64,
        /// The next bytes, in base64.
        data: String,
        /// Yet more follow.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        more: bool,
        /// The upload.
        command_id: String,
    },
    /// Read a file of the shell's machine.
    #[non_exhaustive]
    Download {
        /// The [file](crate::Transfer::new).
        path: String,
        /// Any name that is not in use.
        command_id: String,
        /// The path is a folder, and the bytes are a tar archive of its content.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        recursive: bool,
        /// The [user](crate::Transfer::user) to do it as.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        user: Option<String>,
    },
    /// Run several commands as a [`Batch`](crate::Batch), in about one round trip.
    #[non_exhaustive]
    Batch {
        /// Each is a [`Request::Command`] that is not a job. In JSON its `type` may be left out.
        #[serde(deserialize_with = "commands")]
        commands: Vec<Request>,
        /// Go on after a command that has failed.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        keep_going: bool,
        /// Any name that is not in use, for the batch as a whole.
        command_id: String,
    },
}

impl Request {
    /// A [`Request::Command`].
    pub fn command(
        command: impl Into<String>,
        command_id: Option<String>,
        timeout_ms: Option<u64>,
    ) -> Self {
        Self::Command {
            command: command.into(),
            command_id,
            timeout_ms,
            queue_timeout_ms: None,
            report_running: false,
            cwd: None,
            env: None,
            stdin: None,
            scoped_options: false,
            background: false,
            detach: false,
            terminal: false,
            separate_stderr: false,
            user: None,
        }
    }

    /// A [`Request::Resize`].
    pub fn resize(cols: u16, rows: u16) -> Self {
        Self::Resize { cols, rows }
    }

    /// A [`Request::Input`].
    pub fn input(data: impl Into<String>, secret: bool) -> Self {
        Self::Input {
            data: data.into(),
            secret,
            brief: false,
            paste: false,
            command_id: None,
        }
    }

    /// A [`Request::Interrupt`].
    pub fn interrupt(command_id: Option<String>) -> Self {
        Self::Interrupt { command_id }
    }

    /// The id of the command, job or transfer that this request starts.
    pub(super) fn new_id(&self) -> Option<&String> {
        match self {
            Self::Command { command_id, .. } => command_id.as_ref(),
            Self::Attach { command_id, .. }
            | Self::Batch { command_id, .. }
            | Self::ListJobs { command_id }
            | Self::RemoveJob { command_id, .. }
            | Self::Upload { command_id, .. }
            | Self::Download { command_id, .. } => Some(command_id),
            _ => None,
        }
    }
}

// Keys, input, variables and files may hold a password, flagged or not.
impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Input { .. } => f.debug_struct("Input").finish_non_exhaustive(),
            Self::Keys { .. } => f.debug_struct("Keys").finish_non_exhaustive(),
            Self::Upload { .. } => f.debug_struct("Upload").finish_non_exhaustive(),
            Self::UploadData { .. } => f.debug_struct("UploadData").finish_non_exhaustive(),
            Self::Command {
                command,
                command_id,
                ..
            } => f
                .debug_struct("Command")
                .field("command", command)
                .field("command_id", command_id)
                .finish_non_exhaustive(),
            Self::Batch { commands, .. } => f.debug_tuple("Batch").field(commands).finish(),
            other => f.write_str(&serde_json::to_string(other).map_err(|_| std::fmt::Error)?),
        }
    }
}

/// JavaScript has only floating-point numbers, and its clients compute their time-outs.
fn milliseconds<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<u64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(number) if number < 0.0 => Err(serde::de::Error::custom("a time-out is negative")),
        number => Ok(number.map(|number| number.ceil() as u64)),
    }
}

fn commands<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Request>, D::Error> {
    let read = |mut fields: Map<String, Value>| {
        fields.entry("type").or_insert_with(|| "command".into());
        Request::deserialize(fields).map_err(serde::de::Error::custom)
    };
    Vec::deserialize(deserializer)?
        .into_iter()
        .map(read)
        .collect()
}

/// Many clients write an absent field as `null`.
pub(super) fn flag<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
