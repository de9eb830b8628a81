//! The messages, and their JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Stream;
use crate::screen::Screen;

/// The most bytes that one client message may have, without its line ending.
pub const MAX_MESSAGE: usize = 16 << 20;
const MAX_ID: usize = 4096;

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

/// What a client asks.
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
        /// Ask for [`Reply::Running`].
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
        /// Hide a secret only until its command or login ends.
        #[serde(
            default,
            skip_serializing_if = "std::ops::Not::not",
            deserialize_with = "flag"
        )]
        brief: bool,
        /// Send the text as a [paste](crate::Running::paste).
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
    /// Press keys by name. [`Request::keys`] makes one.
    #[non_exhaustive]
    Keys {
        /// Their names, as for [`Running::press`](crate::Running::press).
        keys: Vec<String>,
        /// Only this command may get them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command_id: Option<String>,
    },
    /// Ask for the screen: at once, or after a wait. [`Request::screen`] makes one.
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

    /// A [`Request::Input`] for one command.
    pub fn input_to(command_id: impl Into<String>, data: impl Into<String>, secret: bool) -> Self {
        Self::Input {
            data: data.into(),
            secret,
            brief: false,
            paste: false,
            command_id: Some(command_id.into()),
        }
    }

    /// A [`Request::Keys`].
    pub fn keys(keys: Vec<String>, command_id: Option<String>) -> Self {
        Self::Keys { keys, command_id }
    }

    /// A [`Request::Screen`].
    pub fn screen(pattern: Option<String>, still_ms: Option<u64>, timeout_ms: Option<u64>) -> Self {
        Self::Screen {
            pattern,
            still_ms,
            timeout_ms,
        }
    }

    /// A [`Request::Interrupt`].
    pub fn interrupt(command_id: Option<String>) -> Self {
        Self::Interrupt { command_id }
    }
}

// Keys, input and variables may hold a password, flagged or not.
impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Input { .. } => f.debug_struct("Input").finish_non_exhaustive(),
            Self::Keys { .. } => f.debug_struct("Keys").finish_non_exhaustive(),
            Self::Command {
                command,
                command_id,
                ..
            } => f
                .debug_struct("Command")
                .field("command", command)
                .field("command_id", command_id)
                .finish_non_exhaustive(),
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

/// Many clients write an absent field as `null`.
fn flag<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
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

    /// Reads one message. A byte-order mark, white space and unknown fields are accepted, and a
    /// blank line is `None`.
    ///
    /// # Errors
    ///
    /// The `error` message to send back, with whichever ids could be read.
    pub fn parse(json: &[u8]) -> Result<Option<Self>, ServerMessage> {
        let line = json.strip_suffix(b"\n");
        let json = line.map_or(json, |line| line.strip_suffix(b"\r").unwrap_or(line));
        if json.len() > MAX_MESSAGE {
            let cause = format!("the message is over the limit of {MAX_MESSAGE} bytes");
            return Err(ServerMessage::error("", None, ErrorCode::TooLarge, cause));
        }
        let json = json
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(json)
            .trim_ascii();
        if json.is_empty() {
            return Ok(None);
        }
        let value: serde_json::Value = serde_json::from_slice(json).map_err(|error| {
            ServerMessage::error(
                "",
                None,
                ErrorCode::BadJson,
                format!("invalid JSON: {error}"),
            )
        })?;
        let refuse = |code: ErrorCode, cause: String| {
            // On any other message, the id would seem to report the end of a running command.
            let is_other = matches!(
                value["type"].as_str(),
                Some("input" | "resize" | "ping" | "interrupt" | "close" | "keys" | "screen")
            );
            let command_id = value["commandId"].as_str().filter(|_| !is_other);
            let command_id = command_id.map(str::to_owned);
            ServerMessage::error(
                value["sessionId"].as_str().unwrap_or_default(),
                command_id,
                code,
                cause,
            )
        };
        if let Some(cause) = misshapen_field(&value) {
            return Err(refuse(ErrorCode::BadMessage, cause));
        }
        let is_long = |field: &&str| value[*field].as_str().is_some_and(|id| id.len() > MAX_ID);
        if let Some(field) = ["sessionId", "commandId"].into_iter().find(is_long) {
            let cause = format!("`{field}` is over the limit of {MAX_ID} bytes");
            return Err(refuse(ErrorCode::TooLarge, cause));
        }
        let message = Self::deserialize(&value).map_err(|error| error.to_string());
        message
            .map(Some)
            .map_err(|cause| match cause.strip_prefix("unknown variant") {
                Some(rest) => refuse(ErrorCode::UnknownType, format!("unknown type{rest}")),
                None => refuse(ErrorCode::BadMessage, cause),
            })
    }
}

/// Serde's own complaint would not name the field, and would quote its value, which may be secret.
fn misshapen_field(message: &serde_json::Value) -> Option<String> {
    use serde_json::Value;
    if !message.is_object() {
        return Some("a message must be a JSON object".to_owned());
    }
    let is_size = |value: &Value| {
        value
            .as_u64()
            .is_some_and(|size| (1..=65_535).contains(&size))
    };
    let own: &[&str] = match message["type"].as_str() {
        Some("command") => &[
            "command",
            "commandId",
            "timeoutMs",
            "queueTimeoutMs",
            "reportRunning",
            "cwd",
            "env",
            "stdin",
            "scopedOptions",
        ],
        Some("input") => &["data", "secret", "brief", "paste", "commandId"],
        Some("keys") => &["keys", "commandId"],
        Some("screen") => &["pattern", "stillMs", "timeoutMs"],
        Some("interrupt") => &["commandId"],
        Some("resize") => &["cols", "rows"],
        _ => &[],
    };
    ["type", "sessionId"].iter().chain(own).find_map(|&field| {
        let value = message.get(field)?;
        let (fits, shape) = match field {
            "cols" | "rows" => (is_size(value), "a whole number from 1 to 65535"),
            "timeoutMs" | "queueTimeoutMs" | "stillMs" => (
                value.as_f64().map_or(value.is_null(), |ms| ms >= 0.0),
                "a number, and not negative",
            ),
            "keys" => (
                value
                    .as_array()
                    .is_some_and(|keys| keys.iter().all(Value::is_string)),
                "a list of strings",
            ),
            "env" => (
                value
                    .as_object()
                    .map_or(value.is_null(), |env| env.values().all(Value::is_string)),
                "an object of strings",
            ),
            "commandId" | "pattern" | "cwd" | "stdin" => {
                (value.is_string() || value.is_null(), "a string")
            }
            "secret" | "brief" | "paste" | "reportRunning" | "scopedOptions" => {
                (value.is_boolean() || value.is_null(), "true or false")
            }
            _ => (value.is_string(), "a string"),
        };
        (!fits).then(|| format!("`{field}` must be {shape}"))
    })
}

/// A message to a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServerMessage {
    /// What is told.
    #[serde(flatten)]
    pub reply: Reply,
    /// The name of the shell; empty in an error about a message that named none.
    pub session_id: String,
}

/// What a server tells.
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
        /// Present for stderr, where that is a pipe of its own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stream: Option<Stream>,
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
    },
    /// A command that asked for this has started, or has by itself stopped waiting for input.
    #[non_exhaustive]
    Running {
        /// The command.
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
    /// Any other cause; also what a code from a later version reads as.
    #[serde(other)]
    Other = 15,
}

impl ServerMessage {
    pub(super) fn new(session_id: &str, reply: Reply) -> Self {
        let session_id = session_id.to_owned();
        Self { reply, session_id }
    }

    pub(super) fn error(
        session_id: &str,
        command_id: Option<String>,
        code: ErrorCode,
        cause: impl ToString,
    ) -> Self {
        let error = cause.to_string();
        Self::new(
            session_id,
            Reply::Error {
                error,
                code,
                command_id,
            },
        )
    }

    /// The message as one line of JSON, without a line ending.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers always serialize")
    }
}
