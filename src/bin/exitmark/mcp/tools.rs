//! The tools as a model reads them. The comment on each field is its description.

use std::sync::Arc;
use std::time::Duration;

use regex::RegexBuilder;
use rmcp::handler::server::common::{schema_for_empty_input, schema_for_input};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tracked::Patience;

const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

pub(super) const INSTRUCTIONS: &str = "One lasting shell: its folder, variables and functions carry \
    over from one `run` to the next. Every answer starts with a line that says whether the command \
    has finished, is still running, or is waiting for input.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Run {
    /// Shell code, of any number of lines.
    pub(super) command: String,
    /// Run it as a job, which leaves the shell free. Use this, not `&`, for servers and watchers.
    /// A job sees the shell's folder and variables, cannot change them, and has no terminal.
    #[serde(default)]
    pub(super) background: bool,
    /// Its whole standard input, such as a file's text for `cat > file`.
    pub(super) stdin: Option<String>,
    #[serde(flatten)]
    pub(super) wait: Wait,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    #[serde(flatten)]
    pub(super) which: Which,
    /// Do not wait, and give the output from this byte on, as an answer that was cut short names it.
    pub(super) offset: Option<usize>,
    #[serde(flatten)]
    pub(super) wait: Wait,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Send {
    #[serde(flatten)]
    pub(super) which: Which,
    /// Text to type. A newline presses Enter, so end an answer with one.
    #[serde(default)]
    pub(super) text: String,
    /// Keys to press after the text: a character, Enter, Escape, Tab, Space, Backspace, Delete, Up,
    /// Down, Left, Right, Home, End, PageUp, PageDown or F1 to F12, or such as Ctrl-D and Alt-x.
    #[serde(default)]
    pub(super) keys: Vec<String>,
    /// The text is a password: Enter follows it, and it is hidden in this command's output.
    #[serde(default)]
    pub(super) secret: bool,
    #[serde(flatten)]
    pub(super) wait: Wait,
}

/// The arguments of a tool that only names a command.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Only {
    #[serde(flatten)]
    pub(super) which: Which,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Which {
    /// The number of a command or job. Default: the latest.
    pub(super) id: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Wait {
    /// The longest wait for the answer. The command is not stopped after it.
    wait_seconds: Option<f64>,
    /// Answer as soon as new output matches this regular expression, such as "Listening on".
    pub(super) until: Option<String>,
}

impl Wait {
    pub(super) fn patience(&self, default_seconds: f64) -> Result<Patience, String> {
        let limit = Duration::try_from_secs_f64(self.wait_seconds.unwrap_or(default_seconds));
        let limit = (limit.ok().filter(|limit| *limit <= LONGEST_WAIT)).ok_or(format!(
            "`wait_seconds` must be from 0 to {}",
            LONGEST_WAIT.as_secs()
        ))?;
        let until = (self.until.as_deref().filter(|until| !until.is_empty()))
            .map(|until| RegexBuilder::new(until).multi_line(true).build())
            .transpose()
            .map_err(|error| format!("`until` is no regular expression: {error}"))?;
        Ok(Patience { limit, until })
    }
}

/// Each argument has one plain type, since some models' APIs take no union and no unknown format.
fn schema<T: JsonSchema + 'static>() -> JsonObject {
    let mut schema = Arc::unwrap_or_clone(schema_for_input::<T>().expect("a struct is an object"));
    let fields = schema["properties"].as_object_mut().into_iter().flatten();
    for field in fields.filter_map(|(_, field)| field.as_object_mut()) {
        field.remove("format");
        if let Some(plain) = field["type"].get(0).cloned() {
            field["type"] = plain;
        }
    }
    schema
}

/// An argument that is null counts as left out.
pub(super) fn parse<T: DeserializeOwned + JsonSchema + 'static>(
    mut arguments: JsonObject,
) -> Result<T, String> {
    arguments.retain(|_, value| !value.is_null());
    serde_json::from_value(Value::Object(arguments)).map_err(|error| {
        let schema = schema::<T>();
        let fields = schema["properties"].as_object().into_iter().flatten();
        let typed = fields.map(|(name, field)| {
            format!("`{name}` ({})", field["type"].as_str().unwrap_or_default())
        });
        format!(
            "{error}. The arguments are {}",
            Vec::from_iter(typed).join(", ")
        )
    })
}

pub(super) fn list() -> Vec<Tool> {
    let looks = || ToolAnnotations::new().read_only(true);
    vec![
        Tool::new(
            "run",
            "Run a command in the lasting shell, and get its exit code and output. It answers when \
             the command finishes or waits for input, or after 30 seconds (1 for a job); go on with \
             `read`, `send` or `stop`. The folder and variables carry over; `set -e` does not. One \
             command runs at a time, beside any number of jobs.",
            schema::<Run>(),
        ),
        Tool::new(
            "read",
            "Wait up to 30 seconds more for a command (1 for a job), and get what it has printed \
             since the last answer. With `offset`, get output that an answer left out.",
            schema::<Read>(),
        )
        .with_annotations(looks()),
        Tool::new(
            "send",
            "Type text and press keys in the running command: answer a question, or drive a REPL, \
             an editor or a menu. It answers as `run` does, after 5 seconds at most.",
            schema::<Send>(),
        ),
        Tool::new(
            "screen",
            "See the running command's terminal as a person would, with the cursor and the \
             highlighted choice. Use it for menus.",
            schema::<Only>(),
        )
        .with_annotations(looks()),
        Tool::new(
            "stop",
            "Stop a command or job: Ctrl-C, then harder means. Get its status and last output.",
            schema::<Only>(),
        ),
        Tool::new(
            "jobs",
            "List the jobs, and the command that holds the shell, with their numbers and states.",
            schema_for_empty_input(),
        )
        .with_annotations(looks()),
    ]
}
