//! What a model is told, as fields and as text.

use std::fmt;

use exitmark::screen::Screen;
use serde::Serialize;

/// An answer, or why the call was refused and did nothing.
pub(super) type Reply = Result<Answer, String>;

/// Where a command stands.
#[derive(Clone, Serialize)]
#[serde(
    tag = "state",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub(super) enum Standing {
    Running,
    WaitingForInput {
        prompt: String,
        secret: bool,
        certain: bool,
    },
    Finished {
        exit_code: i32,
        duration_ms: u64,
        interrupted: bool,
    },
    /// It is over, and may have run.
    StatusUnknown {
        cause: String,
    },
    NotRun {
        cause: String,
    },
    /// About the call, and no command.
    Refused {
        cause: String,
    },
}

impl Standing {
    pub(super) fn is_over(&self) -> bool {
        !matches!(self, Self::Running | Self::WaitingForInput { .. })
    }
}

impl fmt::Display for Standing {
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
            Self::Finished {
                exit_code,
                duration_ms,
                interrupted,
            } => {
                let how = if *interrupted {
                    "was interrupted, and "
                } else {
                    ""
                };
                let duration = *duration_ms as f64 / 1000.0;
                write!(
                    f,
                    "{how}finished with exit code {exit_code} after {duration} s"
                )
            }
            Self::StatusUnknown { cause } => write!(f, "is over, with no exit code: {cause}"),
            Self::NotRun { cause } => write!(f, "did not run: {cause}"),
            Self::Refused { cause } => write!(f, "Nothing was done: {cause}"),
        }
    }
}

/// A command or a job, and where it stands.
#[derive(Serialize)]
pub(super) struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) background: bool,
    #[serde(flatten)]
    pub(super) standing: Standing,
    /// The start of its text, in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) command: Option<String>,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(id) = self.id {
            write!(
                f,
                "{} {id} ",
                if self.background { "Job" } else { "Command" }
            )?;
        }
        if let Some(command) = &self.command {
            write!(f, "({command:?}) ")?;
        }
        self.standing.fmt(f)
    }
}

#[derive(Default, Serialize)]
pub(super) struct Answer {
    #[serde(flatten)]
    pub(super) entry: Option<Entry>,
    /// The shell's last known folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cwd: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) jobs: Option<Vec<Entry>>,
    pub(super) output: String,
}

impl Answer {
    /// A command that fails is no error of the tool.
    pub(super) fn is_error(&self) -> bool {
        let standing = self.entry.as_ref().map(|entry| &entry.standing);
        matches!(
            standing,
            Some(Standing::Refused { .. } | Standing::NotRun { .. })
        )
    }

    /// Puts a screen in place of the output.
    pub(super) fn show(&mut self, screen: &Screen) {
        let cursor = screen.cursor();
        let (line, column) = (cursor.row + 1, cursor.col + 1);
        let note = format!("This is its screen. The cursor is at line {line}, column {column}.");
        self.notes.push(note);
        for highlight in screen.highlighted().iter().take(8) {
            let (line, text) = (highlight.row + 1, &highlight.text);
            self.notes
                .push(format!("Highlighted in line {line}: {text:?}"));
        }
        self.output = screen.text();
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for entry in self.entry.iter().chain(self.jobs.iter().flatten()) {
            writeln!(f, "[{entry}]")?;
        }
        if let Some(cwd) = &self.cwd {
            writeln!(f, "[Folder: {cwd}]")?;
        }
        for note in &self.notes {
            writeln!(f, "[{note}]")?;
        }
        f.write_str(&self.output)
    }
}
