//! The arguments of the calls that take several. Their names in JSON are those of the tools.

use serde::Deserialize;

/// The arguments of [`Agent::run`](super::Agent::run). A command's text converts into them.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Run {
    /// Shell code, of any number of lines.
    pub command: String,
    /// Runs it as a job, which has its own terminal and leaves the shell free.
    pub background: bool,
    /// Its whole standard input.
    pub stdin: Option<String>,
    /// The name of the shell to use. Each name is a shell of its own, which starts on first use.
    pub shell: Option<String>,
    /// The longest wait for the answer. The default is 30, or 1 for a job without `until`.
    pub wait_seconds: Option<f64>,
    /// A regular expression. The answer comes once new output matches it, and not at a question.
    pub until: Option<String>,
}

/// The arguments of [`Agent::read`](super::Agent::read). A command's number converts into them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Read {
    /// The number of a command or a job. The default is the latest.
    pub id: Option<u64>,
    /// Gives the stored text from this byte on, without waiting.
    pub offset: Option<u64>,
    /// A regular expression. Gives the stored lines that match it, without waiting.
    pub search: Option<String>,
    /// As in [`Run`].
    pub wait_seconds: Option<f64>,
    /// As in [`Run`].
    pub until: Option<String>,
}

/// The arguments of [`Agent::send`](super::Agent::send). Text to type converts into them.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Input {
    /// The number of a command or a job. The default is the latest.
    pub id: Option<u64>,
    /// Text to type. A newline presses Enter.
    pub text: String,
    /// [Named keys](crate::Running::press) to press after the text.
    pub keys: Vec<String>,
    /// The text is a password. Enter follows it, and it is hidden in the command's output.
    pub secret: bool,
    /// The longest wait for the answer. The default is 5.
    pub wait_seconds: Option<f64>,
    /// As in [`Run`].
    pub until: Option<String>,
}

impl<T: Into<String>> From<T> for Run {
    fn from(command: T) -> Self {
        Self {
            command: command.into(),
            ..Self::default()
        }
    }
}

impl From<u64> for Read {
    fn from(id: u64) -> Self {
        Self {
            id: Some(id),
            ..Self::default()
        }
    }
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

crate::adapter::opaque_debug!(Run, Input);
