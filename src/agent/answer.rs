//! What a model is told after each call, as fields and as text.

use std::fmt;

use serde::Serialize;

/// The result of a call. Give a model either its text, which [`Display`](fmt::Display) writes, or
/// its JSON: each holds all that the other does.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Answer {
    /// The command that the answer is about, or the refusal.
    #[serde(flatten)]
    pub report: Option<Report>,
    /// The shell's last known folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Whatever else the model should know, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The list that the `jobs` tool gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jobs: Option<Vec<Report>>,
    /// What was printed between commands since the last answer, as by `server &`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub between_commands: String,
    /// The command's plain text, or its screen.
    pub output: String,
}

/// A command or a job: where it runs, and its state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The other fields in one sentence.
    pub summary: String,
    /// The number by which later calls name it. A refusal has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
    /// Whether it is a job.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// Its state.
    #[serde(flatten)]
    pub state: State,
    /// The name of its shell, unless that is the first one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    /// The commands that gave the nested shells that it runs in, such as `ssh host`, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inside: Vec<String>,
    /// The start of its text, in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

/// The state of a command or a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(
    tag = "state",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum State {
    /// It goes on.
    Running,
    /// It waits for keys.
    #[non_exhaustive]
    WaitingForInput {
        /// Its question, which may be empty.
        prompt: String,
        /// Whether it wants a password.
        secret: bool,
        /// `false` if this is a guess, and the command may only be busy.
        certain: bool,
    },
    /// It has started a shell, as `ssh host` does. Later commands run there, until `exit`.
    Entered,
    /// It has finished.
    #[non_exhaustive]
    Finished {
        /// Its exit code, which is 128+*n* after signal *n*.
        exit_code: i32,
        /// How long it took.
        duration_ms: u64,
        /// Whether it was sent Ctrl-C or a signal.
        interrupted: bool,
    },
    /// It is over and may have run, but nothing told its status.
    #[non_exhaustive]
    StatusUnknown {
        /// Why.
        cause: String,
    },
    /// It has not run, and never will.
    #[non_exhaustive]
    NotRun {
        /// Why.
        cause: String,
    },
    /// The call did nothing.
    #[non_exhaustive]
    Refused {
        /// Why, and what to do about it.
        cause: String,
    },
}

impl Answer {
    pub(super) fn refusal(cause: String) -> Self {
        let report = Report::new(None, State::Refused { cause });
        Self {
            report: Some(report.summarised()),
            ..Self::default()
        }
    }

    /// The state of the command that it is about.
    pub fn state(&self) -> Option<&State> {
        self.report.as_ref().map(|report| &report.state)
    }

    /// The command's exit code, if it has finished.
    pub fn exit_code(&self) -> Option<i32> {
        match self.state()? {
            State::Finished { exit_code, .. } => Some(*exit_code),
            _ => None,
        }
    }

    /// Whether the call was refused, or its command did not run. A command that fails is no error.
    pub fn is_error(&self) -> bool {
        matches!(
            self.state(),
            Some(State::Refused { .. } | State::NotRun { .. })
        )
    }
}

impl Report {
    pub(super) fn new(id: Option<u64>, state: State) -> Self {
        Self {
            summary: String::new(),
            id,
            background: false,
            state,
            shell: None,
            inside: Vec::new(),
            command: None,
        }
    }

    /// Writes the summary from the other fields.
    pub(super) fn summarised(mut self) -> Self {
        let kind = if self.background { "Job" } else { "Command" };
        let mut words = Vec::from_iter(self.id.map(|id| format!("{kind} {id}")));
        words.extend(self.command.iter().map(|text| format!("({text:?})")));
        words.extend(self.shell.iter().map(|name| format!("in shell {name:?}")));
        let nested = self.inside.iter().rev();
        words.extend(nested.map(|text| format!("inside {text:?}")));
        words.push(self.state.to_string());
        self.summary = words.join(" ");
        self
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => f.write_str("is still running"),
            Self::WaitingForInput {
                prompt,
                secret,
                certain,
            } => {
                let verb = if *certain { "is" } else { "may be" };
                let what = if *secret { "a password" } else { "input" };
                write!(f, "{verb} waiting for {what}")?;
                match prompt.is_empty() {
                    true => Ok(()),
                    false => write!(f, " at {prompt:?}"),
                }
            }
            Self::Entered => {
                f.write_str("has started a shell. `run` runs commands there, until `exit`")
            }
            Self::Finished {
                exit_code,
                duration_ms,
                interrupted,
            } => {
                if *interrupted {
                    f.write_str("was interrupted, and ")?;
                }
                let seconds = *duration_ms as f64 / 1000.0;
                write!(f, "finished with exit code {exit_code} after {seconds} s")
            }
            Self::StatusUnknown { cause } => write!(f, "is over, with no exit code: {cause}"),
            Self::NotRun { cause } => write!(f, "did not run: {cause}"),
            Self::Refused { cause } => write!(f, "Nothing was done: {cause}"),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for report in self.report.iter().chain(self.jobs.iter().flatten()) {
            writeln!(f, "[{}]", report.summary)?;
        }
        if let Some(cwd) = &self.cwd {
            writeln!(f, "[Folder: {cwd}]")?;
        }
        for note in &self.notes {
            writeln!(f, "[{note}]")?;
        }
        for line in self.between_commands.lines() {
            writeln!(f, "[Between commands: {line}]")?;
        }
        f.write_str(&self.output)
    }
}
