//! Describes the agent's calls as tools for a model, and checks the JSON arguments that it gives.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// What a model should know about the [`TOOLS`] as a whole.
pub(super) const INSTRUCTIONS: &str = "A lasting shell: its folder, variables and functions carry \
    over from one `run` to the next. Every answer says whether the command has finished, is still \
    running, or is waiting for input.";

/// A tool as a model reads it. [`Agent::call`](super::Agent::call) takes its name and arguments.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What it does.
    pub description: &'static str,
    /// Whether it changes nothing in the shell.
    pub is_read_only: bool,
    arguments: &'static [Argument],
}

/// An argument's name, its type and its description. Each has one plain type, since some models'
/// APIs take no union.
type Argument = (&'static str, Type, &'static str);

#[derive(Clone, Copy, Debug)]
enum Type {
    String,
    Boolean,
    Integer,
    Number,
    Strings,
}

/// The only argument that a tool cannot do without.
const REQUIRED: &str = "command";
const ID: Argument = (
    "id",
    Type::Integer,
    "The number of a command or job. Default: the latest.",
);
const WAIT: Argument = (
    "wait_seconds",
    Type::Number,
    "The longest wait for the answer. The command is not stopped after it.",
);
const UNTIL: Argument = (
    "until",
    Type::String,
    "Answer as soon as new output matches this regular expression, such as \"Listening on\".",
);

/// The tools that make up an agent's shell.
pub const TOOLS: &[Tool] = &[
    Tool {
        name: "run",
        description: "Run a command in a lasting shell, and get its exit code and output. It \
            answers when the command finishes or waits for input, or after 30 seconds (1 for a \
            job); go on with `read`, `send` or `stop`. The folder and variables carry over; `set \
            -e` does not. After `ssh host`, `su` or `docker exec -it box sh`, commands run there \
            until `exit`.",
        is_read_only: false,
        arguments: &[
            (
                REQUIRED,
                Type::String,
                "Shell code, of any number of lines.",
            ),
            (
                "background",
                Type::Boolean,
                "Run it as a job, which leaves the shell free. Use this, not `&`, for servers and \
                 watchers. A job sees the shell's folder and variables, but cannot change them.",
            ),
            (
                "stdin",
                Type::String,
                "Its whole standard input, such as a file's text for `cat > file`.",
            ),
            (
                "shell",
                Type::String,
                "Any name, to use another shell than \"main\". Each starts fresh, with its own folder and variables.",
            ),
            WAIT,
            UNTIL,
        ],
    },
    Tool {
        name: "read",
        description: "Wait up to 30 seconds more for a command (1 for a job), and get what it has \
            printed since the last answer. With `offset` or `search`, look into all of its output.",
        is_read_only: true,
        arguments: &[
            ID,
            (
                "offset",
                Type::Integer,
                "Give the output from this byte on.",
            ),
            (
                "search",
                Type::String,
                "Give the lines that match this regular expression, numbered and with context.",
            ),
            WAIT,
            UNTIL,
        ],
    },
    Tool {
        name: "send",
        description: "Type text and press keys in a running command or job: answer a question, or \
            drive a REPL, an editor or a menu. It answers as `run` does, after 5 seconds at most.",
        is_read_only: false,
        arguments: &[
            ID,
            (
                "text",
                Type::String,
                "Text to type. A newline presses Enter, so end an answer with one.",
            ),
            (
                "keys",
                Type::Strings,
                "Keys to press after the text: a character, Enter, Escape, Tab, Space, Backspace, \
                 Delete, Up, Down, Left, Right, Home, End, PageUp, PageDown or F1 to F12, or such \
                 as Ctrl-D and Alt-x.",
            ),
            (
                "secret",
                Type::Boolean,
                "The text is a password: Enter follows it, and it is hidden in this command's output.",
            ),
            WAIT,
            UNTIL,
        ],
    },
    Tool {
        name: "screen",
        description: "See the terminal of a running command or job as a person would, with the \
            cursor and the highlighted choice. Use it for menus.",
        is_read_only: true,
        arguments: &[ID],
    },
    Tool {
        name: "stop",
        description: "Stop a command with Ctrl-C, or a job and its children with SIGTERM; then harder \
            means. Get its status and last output. To give a job Ctrl-C, use `send`.",
        is_read_only: false,
        arguments: &[ID],
    },
    Tool {
        name: "jobs",
        description: "List the jobs, and the commands that hold a shell, with their numbers and states.",
        is_read_only: true,
        arguments: &[],
    },
];

/// Names that other shell tools have taught models, without case or punctuation. To ignore one would
/// run the command in another way than the model meant, so each is refused with this advice.
const FOREIGN: &[(&[&str], &str)] = &[
    (
        &[
            "cwd",
            "dir",
            "directory",
            "dirpath",
            "workdir",
            "workingdir",
            "workingdirectory",
        ],
        "use `cd` in the command",
    ),
    (&["env", "environment"], "set variables in the command"),
    (&["cmd", "script"], "did you mean `command`?"),
    (
        &["input"],
        "did you mean `stdin` of `run`, or `text` of `send`?",
    ),
    (
        &["timeout", "timeoutms", "timeoutseconds", "wait"],
        "did you mean `wait_seconds`?",
    ),
    (
        &["bg", "isbackground", "runinbackground"],
        "did you mean `background`?",
    ),
    (&["job", "jobid", "commandid"], "did you mean `id`?"),
    (&["password", "issecret"], "did you mean `secret`?"),
    (
        &["grep", "pattern", "regex"],
        "did you mean `search` or `until`?",
    ),
];

impl Tool {
    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Map<String, Value> {
        let mut schema = Map::from_iter([("type".into(), json!("object"))]);
        let mut properties = Map::new();
        for &(name, kind, description) in self.arguments {
            let mut property = json!({"type": kind.name(), "description": description});
            if let Type::Strings = kind {
                property["items"] = json!({"type": "string"});
            }
            properties.insert(name.into(), property);
        }
        if properties.contains_key(REQUIRED) {
            schema.insert("required".into(), json!([REQUIRED]));
        }
        schema.insert("properties".into(), properties.into());
        schema
    }

    /// Reads a call's arguments. One that is null counts as left out. Some clients add arguments of
    /// their own, so an unknown one is ignored, unless it looks like a mistake.
    pub(super) fn parse<T: DeserializeOwned>(&self, arguments: Value) -> Result<T, String> {
        let mut given = match arguments {
            Value::Object(given) => given,
            Value::Null => Map::new(),
            _ => return Err("the arguments must be a JSON object".into()),
        };
        given.retain(|_, value| !value.is_null());
        let mut known = Map::new();
        for (name, value) in given {
            if let Some(kind) = self.type_of(&name) {
                let value = kind.check(value);
                let wrong = || format!("`{name}` must be {}", kind.description());
                known.insert(name.clone(), value.ok_or_else(wrong)?);
            } else if let Some(advice) = self.advice_for(&name) {
                return Err(format!(
                    "`{}` has no argument `{name}`; {advice}",
                    self.name
                ));
            }
        }
        if self.type_of(REQUIRED).is_some() && !known.contains_key(REQUIRED) {
            return Err(format!("`{REQUIRED}` is missing"));
        }
        serde_json::from_value(known.into()).map_err(|error| error.to_string())
    }

    fn type_of(&self, name: &str) -> Option<Type> {
        let argument = self.arguments.iter().find(|argument| argument.0 == name);
        argument.map(|argument| argument.1)
    }

    /// What to say about an unknown argument that is probably the model's mistake.
    fn advice_for(&self, name: &str) -> Option<String> {
        if self.arguments.is_empty() || name.len() > 64 {
            return None;
        }
        let plain = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
        let given = plain(name);
        let is_misspelt = |own: &&str| {
            let allowed = if own.len() > 6 { 2 } else { 1 };
            strsim::osa_distance(&given, &plain(own)) <= allowed
        };
        if let Some(own) = self.arguments.iter().map(|it| it.0).find(is_misspelt) {
            return Some(format!("did you mean `{own}`?"));
        }
        if let Some(other) = TOOLS.iter().find(|tool| tool.type_of(name).is_some()) {
            return Some(format!("it belongs to `{}`", other.name));
        }
        let foreign = FOREIGN.iter().find(|(names, _)| names.contains(&&*given));
        foreign.map(|(_, advice)| (*advice).to_owned())
    }
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Strings => "array",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Boolean => "true or false",
            Self::Integer => "a whole number, and not negative",
            Self::Number => "a number",
            Self::Strings => "an array of at most 1,000 strings",
        }
    }

    /// The value, if it has this type.
    fn check(self, value: Value) -> Option<Value> {
        match (self, &value) {
            (Self::String, Value::String(_))
            | (Self::Boolean, Value::Bool(_))
            | (Self::Number, Value::Number(_)) => Some(value),
            // Models sometimes quote a number.
            (Self::Integer | Self::Number, Value::String(text)) => {
                self.check(Value::Number(text.parse().ok()?))
            }
            // Some clients have only floating-point numbers, and write 3 as 3.0.
            (Self::Integer, Value::Number(number)) => {
                let whole = number.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0);
                whole.map(|it| json!(it as u64))
            }
            (Self::Strings, Value::Array(items)) => {
                (items.len() <= 1000 && items.iter().all(Value::is_string)).then_some(value)
            }
            _ => None,
        }
    }
}
