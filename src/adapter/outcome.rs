//! The types that tell a caller what a command did: its result, and what each kind of wait gives.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;

use super::{Error, Result};
use crate::output::Output;
use crate::session::Interruption;
use crate::{Prompt, Status, Stream};

/// A command's result. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub(super) status: Status,
    pub(super) outputs: [Output; 2],
    pub(super) duration: Duration,
    pub(super) cwd: Option<PathBuf>,
    /// The true name, where `cwd` has had a secret taken out.
    pub(super) hidden_cwd: Hidden,
    pub(super) interruption: Option<Interruption>,
    pub(super) started: bool,
    pub(super) timed_out: bool,
    pub(super) still_running: bool,
    pub(super) restarted: bool,
    pub(super) ended_shell: bool,
    pub(super) input_unread: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Hidden(pub(super) Option<PathBuf>);

super::opaque_debug!(Hidden);

impl Outcome {
    /// The most output that a result holds of each stream, which is 1 GiB. A command that leaves more
    /// than that unread gives [`Error::OutputTooLarge`].
    pub const MAX_OUTPUT: usize = 1 << 30;

    /// How the command ended. It is unknown if the command is still running, or has replaced the shell.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The exact bytes of [`stdout`](Self::stdout).
    pub fn bytes(&self) -> &[u8] {
        self.stdout().bytes()
    }

    /// The plain text of [`stdout`](Self::stdout): no escape sequences, progress bars collapsed.
    pub fn text(&self) -> String {
        self.stdout().text()
    }

    /// Its standard output. On a terminal this holds its standard error too.
    ///
    /// It is whole, with two exceptions in which [`Output::dropped`] counts what is missing from the
    /// middle: you set a [capture limit](crate::Options::capture_limit), or you have already read more
    /// than 4 MiB of it [while it ran](crate::Running).
    pub fn stdout(&self) -> &Output {
        &self.outputs[Stream::Stdout as usize]
    }

    /// Its standard error. On a terminal that is part of stdout and this is empty, unless the command
    /// [keeps it apart](crate::Command::separate_stderr).
    pub fn stderr(&self) -> &Output {
        &self.outputs[Stream::Stderr as usize]
    }

    /// How long it took, from when it was typed until its end was read. It ran no longer than that.
    /// For a job that was attached to, it counts from then.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The shell's folder after the command, unless the shell has ended.
    pub fn cwd(&self) -> Option<&Path> {
        self.cwd.as_deref()
    }

    pub(crate) fn true_cwd(&self) -> Option<&Path> {
        self.hidden_cwd.0.as_deref().or(self.cwd())
    }

    /// Whether it was sent Ctrl-C or a stronger signal: by an interrupt, at its time-out, or as a key.
    pub fn interrupted(&self) -> bool {
        self.interruption.is_some()
    }

    /// Whether an interrupt took more than Ctrl-C, or may have cost the end of its output. Even with exit code
    /// 0 it has then not succeeded.
    pub fn cut_short(&self) -> bool {
        self.interruption.is_some_and(|it| it.cut_short)
    }

    /// Whether an interrupt killed one of its programs, and yet the shell may have gone on with the
    /// rest. A remote shell does, and so does one with an `INT` trap. On pipes, most shells also run the
    /// command around an interrupted `$(…)`.
    pub fn rest_may_have_run(&self) -> bool {
        self.interruption.is_some_and(|it| it.rest_may_have_run)
    }

    /// Whether an interrupt may have discarded some of its output, as it does on a remote or a
    /// watched terminal.
    pub fn output_may_be_missing(&self) -> bool {
        self.interruption.is_some_and(|it| it.output_may_be_missing)
    }

    /// Whether its time ran out.
    pub fn timed_out(&self) -> bool {
        self.timed_out
    }

    /// `false` only if it has not run and never will, so that it is safe to try again. While it is
    /// [still](Self::still_running) queued or on its way, or if its link was cut, this is `true`.
    pub fn started(&self) -> bool {
        self.started
    }

    /// Whether it has not ended: it holds the shell, or still waits for its turn.
    pub fn still_running(&self) -> bool {
        self.still_running
    }

    /// Whether the shell had died, and was [restarted](crate::Options::restart) for this command.
    pub fn restarted(&self) -> bool {
        self.restarted
    }

    /// Whether its shell ended while it ran, as by `exit` or errexit. The status is then the shell's.
    pub fn ended_shell(&self) -> bool {
        self.ended_shell
    }

    /// Whether keys or a secret were sent to it that it did not read. They were dropped, and the
    /// shell has not run them.
    pub fn input_unread(&self) -> bool {
        self.input_unread
    }

    /// Whether it exited with code 0 in time, and no interrupt [cut it short](Self::cut_short).
    pub fn success(&self) -> bool {
        self.status.success() && !self.timed_out && !self.cut_short()
    }

    /// Turns anything but [success](Self::success) into an error.
    ///
    /// # Errors
    ///
    /// [`Error::Unsuccessful`], which reads like "command failed with exit code 2".
    pub fn check(self) -> Result<Self> {
        if self.success() {
            Ok(self)
        } else {
            Err(Error::Unsuccessful(Box::new(self)))
        }
    }

    pub(super) fn complaint(&self) -> String {
        if self.timed_out {
            "command timed out".to_owned()
        } else if self.still_running {
            "command is still running".to_owned()
        } else if self.status.success() {
            "command was interrupted".to_owned()
        } else {
            format!("command failed with {}", self.status)
        }
    }
}

/// The next thing that a running command did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// It printed these exact bytes.
    Output(Stream, Bytes),
    /// This many bytes are missing here. `take_output` has returned them already, or a detached job's
    /// store had no room for them, or they were left unread under a
    /// [capture limit](crate::Options::capture_limit).
    Skipped(u64),
    /// It waits for input.
    AwaitingInput(Prompt),
    /// Its time is up.
    TimedOut,
    /// Every attempt to interrupt it has failed.
    Unstoppable,
    /// It has finished. Every later call gives this again.
    Finished(Outcome),
}

/// Where a command stands after a limited wait.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It has finished.
    Finished(Outcome),
    /// It waits for input.
    AwaitingInput(Prompt),
    /// The time is over, and it goes on.
    Running,
}

/// How the wait for a pattern, or for a still screen, ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Found {
    /// The pattern matched.
    Match(Match),
    /// The command finished without printing it.
    Finished(Outcome),
    /// The time is over, and the command goes on.
    TimedOut,
    /// The screen has stopped changing, and the command goes on.
    Still,
}

/// The text that a pattern matched, with its capture groups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// Each group's name and text.
    groups: Vec<(Option<String>, Option<String>)>,
}

impl Match {
    pub(crate) fn new(pattern: &regex::Regex, found: &regex::Captures<'_>) -> Self {
        let names = pattern.capture_names().map(|name| name.map(str::to_owned));
        let texts = found
            .iter()
            .map(|group| group.map(|group| group.as_str().to_owned()));
        Self {
            groups: names.zip(texts).collect(),
        }
    }

    /// The whole match.
    pub fn text(&self) -> &str {
        self.get(0).unwrap_or_default()
    }

    /// A group by its number, if it took part in the match.
    pub fn get(&self, index: usize) -> Option<&str> {
        self.groups.get(index)?.1.as_deref()
    }

    /// A group by its name, if it took part in the match.
    pub fn name(&self, name: &str) -> Option<&str> {
        let mut groups = self.groups.iter();
        self.get(groups.position(|(own, _)| own.as_deref() == Some(name))?)
    }
}
