//! Reads a client's message, and says what is wrong with it if it cannot be used.

use serde::Deserialize;
use serde_json::Value;

use super::errors::Rejection;
use super::{ClientMessage, ErrorCode, ServerMessage, parse_json};

/// The most bytes that one client message may have, without its line ending.
pub const MAX_MESSAGE: usize = 16 << 20;
const MAX_ID: usize = 4096;

/// The types of message that start nothing. An error about one has no `commandId`, since that would
/// seem to report the end of the command.
const START_NOTHING: &str = "input resize ping interrupt close keys screen upload-data";

impl ClientMessage {
    /// Reads one message. A byte-order mark, white space and unknown fields are accepted, and a
    /// blank line is `None`.
    ///
    /// # Errors
    ///
    /// The `error` message to send back, with whichever ids could be read.
    #[allow(
        clippy::result_large_err,
        reason = "the error is the reply, and is sent at once"
    )]
    pub fn parse(json: &[u8]) -> Result<Option<Self>, ServerMessage> {
        let line = json.strip_suffix(b"\n");
        let json = line.map_or(json, |line| line.strip_suffix(b"\r").unwrap_or(line));
        if json.len() > MAX_MESSAGE {
            let cause = format!("the message is over the limit of {MAX_MESSAGE} bytes");
            return Err(Rejection::new(ErrorCode::TooLarge, cause).message("", None));
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        if json.trim_ascii().is_empty() {
            return Ok(None);
        }
        let value = parse_json(json.trim_ascii()).map_err(|error| {
            Rejection::new(ErrorCode::BadJson, format!("invalid JSON: {error}")).message("", None)
        })?;
        read(&value).map(Some).map_err(|rejection| {
            let may_start = !START_NOTHING.split(' ').any(|kind| value["type"] == kind);
            let command_id = value["commandId"].as_str().filter(|_| may_start);
            let session_id = value["sessionId"].as_str().unwrap_or_default();
            rejection.message(session_id, command_id.map(str::to_owned))
        })
    }
}

fn read(message: &Value) -> Result<ClientMessage, Rejection> {
    check_fields(message, message["type"].as_str().unwrap_or_default())?;
    ClientMessage::deserialize(message).map_err(|error| {
        match error.to_string().strip_prefix("unknown variant") {
            Some(rest) => Rejection::new(ErrorCode::UnknownType, format!("unknown type{rest}")),
            None => Rejection::bad_message(error),
        }
    })
}

/// Checks the fields of a message of this type. Serde's own error would not name the field, and would
/// quote its value, which may be secret.
fn check_fields(message: &Value, kind: &str) -> Result<(), Rejection> {
    if !message.is_object() {
        return Err(Rejection::bad_message("a message must be a JSON object"));
    }
    let fields = fields_of(kind).split_whitespace();
    for field in ["type", "sessionId"].into_iter().chain(fields) {
        if let Some((false, shape)) = message.get(field).map(|value| fits(field, value)) {
            return Err(Rejection::bad_message(format!("`{field}` must be {shape}")));
        }
    }
    for field in ["sessionId", "commandId"] {
        if message[field].as_str().is_some_and(|id| id.len() > MAX_ID) {
            let cause = format!("`{field}` is over the limit of {MAX_ID} bytes");
            return Err(Rejection::new(ErrorCode::TooLarge, cause));
        }
    }
    let commands = message["commands"].as_array().filter(|_| kind == "batch");
    (commands.into_iter().flatten()).try_for_each(|command| check_fields(command, "command"))
}

fn fields_of(kind: &str) -> &'static str {
    match kind {
        "command" => {
            "command commandId timeoutMs queueTimeoutMs reportRunning cwd env stdin scopedOptions \
             background detach terminal separateStderr user"
        }
        "batch" => "commands keepGoing commandId",
        "input" => "data secret brief paste commandId",
        "keys" => "keys commandId",
        "screen" => "pattern stillMs timeoutMs commandId",
        "interrupt" | "list-jobs" => "commandId",
        "resize" => "cols rows",
        "attach" | "remove-job" => "job commandId",
        "upload" => "path data more commandId recursive user mode size",
        "upload-data" => "offset data more commandId",
        "download" => "path commandId recursive user",
        _ => "",
    }
}

/// Says whether a field may have this value, and describes the values that it may have.
fn fits(field: &str, value: &Value) -> (bool, &'static str) {
    let is_within = |low, high| value.as_u64().is_some_and(|it| (low..=high).contains(&it));
    match field {
        "cols" | "rows" => (is_within(1, 65_535), "a whole number from 1 to 65535"),
        "mode" => (
            is_within(0, 0o777) || value.is_null(),
            "a whole number from 0 to 511",
        ),
        "offset" => (value.is_u64(), "a whole number, and not negative"),
        "size" => (
            value.is_u64() || value.is_null(),
            "a whole number, and not negative",
        ),
        "timeoutMs" | "queueTimeoutMs" | "stillMs" => (
            value.as_f64().map_or(value.is_null(), |ms| ms >= 0.0),
            "a number, and not negative",
        ),
        "keys" => (
            (value.as_array()).is_some_and(|keys| keys.iter().all(Value::is_string)),
            "a list of strings, at most 30,000",
        ),
        "commands" => (
            (value.as_array()).is_some_and(|commands| commands.iter().all(Value::is_object)),
            "a list of objects, no longer than the shell's queue",
        ),
        "env" => (
            (value.as_object()).map_or(value.is_null(), |env| env.values().all(Value::is_string)),
            "an object of strings, at most 30,000",
        ),
        "type" | "sessionId" | "command" | "data" | "job" | "path" => {
            (value.is_string(), "a string")
        }
        "commandId" | "pattern" | "cwd" | "stdin" | "user" => {
            (value.is_string() || value.is_null(), "a string")
        }
        _ => (value.is_boolean() || value.is_null(), "true or false"),
    }
}
