//! Reads a client's message, and says what is wrong with it.

use serde::Deserialize;

use super::{ClientMessage, ErrorCode, ServerMessage};

/// The most bytes that one client message may have, without its line ending.
pub const MAX_MESSAGE: usize = 16 << 20;
const MAX_ID: usize = 4096;

impl ClientMessage {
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
        let value = super::parse_json(json).map_err(|error| {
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
                Some(
                    "input"
                        | "resize"
                        | "ping"
                        | "interrupt"
                        | "close"
                        | "keys"
                        | "screen"
                        | "upload-data"
                )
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
            "background",
            "detach",
            "terminal",
        ],
        Some("input") => &["data", "secret", "brief", "paste", "commandId"],
        Some("keys") => &["keys", "commandId"],
        Some("screen") => &["pattern", "stillMs", "timeoutMs", "commandId"],
        Some("interrupt" | "list-jobs") => &["commandId"],
        Some("resize") => &["cols", "rows"],
        Some("attach" | "remove-job") => &["job", "commandId"],
        Some("upload") => &["path", "data", "more", "commandId"],
        Some("upload-data") => &["offset", "data", "more", "commandId"],
        Some("download") => &["path", "commandId"],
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
            "offset" => (value.is_u64(), "a whole number, and not negative"),
            "keys" => (
                value
                    .as_array()
                    .is_some_and(|keys| keys.iter().all(Value::is_string)),
                "a list of strings, at most 30,000",
            ),
            "env" => (
                value
                    .as_object()
                    .map_or(value.is_null(), |env| env.values().all(Value::is_string)),
                "an object of strings, at most 30,000",
            ),
            "commandId" | "pattern" | "cwd" | "stdin" => {
                (value.is_string() || value.is_null(), "a string")
            }
            "secret" | "brief" | "paste" | "reportRunning" | "scopedOptions" | "background"
            | "detach" | "terminal" | "more" => {
                (value.is_boolean() || value.is_null(), "true or false")
            }
            _ => (value.is_string(), "a string"),
        };
        (!fits).then(|| format!("`{field}` must be {shape}"))
    })
}
