//! The public types that describe a run: the progress events while it goes on, and the report on
//! each step at its end.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::error::StartError;
use super::scratch::ScratchError;
use crate::{Error, Outcome, Prompt, Status, Stream};

/// Which step something is about. It displays as `step 2 of 5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub(super) name: Arc<str>,
    pub(super) number: usize,
    pub(super) total: usize,
}

impl Step {
    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its place, counted from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// How many steps the workflow has.
    pub fn total(&self) -> usize {
        self.total
    }

    pub(super) fn index(&self) -> usize {
        self.number - 1
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {} of {}", self.number, self.total)
    }
}

/// The next thing that a run did. Every step gets exactly one `Ended`, after its output: in a
/// graph as they end, and otherwise in the order of the steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// The shell has been given a step.
    Started(Step),
    /// A step printed these exact bytes.
    #[non_exhaustive]
    Output {
        /// The step.
        step: Step,
        /// Where the bytes came from.
        stream: Stream,
        /// The bytes.
        bytes: Bytes,
    },
    /// A step waits for input, until it is [answered](crate::Shell::send) or times out.
    #[non_exhaustive]
    AwaitingInput {
        /// The step.
        step: Step,
        /// What it asks.
        prompt: Prompt,
    },
    /// A step has succeeded, failed or been skipped.
    Ended(StepReport),
    /// A step has failed or timed out with this report, and will [start
    /// again](super::Workflow::retries).
    Retrying(StepReport),
    /// A step of a plan has finished. Its output and its `Ended` wait for the steps before it.
    Held(Step),
}

/// How a step ended. It displays in lower-case words, such as `timed out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It exited with code 0 in time.
    Succeeded,
    /// It ended in another way, or has no status because of an [error](StepReport::error).
    Failed,
    /// Its time ran out.
    TimedOut,
    /// The run was cancelled before it had finished, whatever status it then gave.
    Cancelled,
    /// It was never given to the shell.
    Skipped,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Cancelled => "cancelled",
            Self::Skipped => "skipped",
        })
    }
}

/// One step's result. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct StepReport {
    pub(super) step: Step,
    pub(super) verdict: Verdict,
    pub(super) outcome: Option<Arc<Outcome>>,
    pub(super) error: Option<Arc<Error>>,
    pub(super) attempts: u32,
    pub(super) shell: Option<usize>,
    pub(super) was_job: bool,
}

impl StepReport {
    pub(super) fn skipped(step: Step) -> Self {
        Self {
            step,
            verdict: Verdict::Skipped,
            outcome: None,
            error: None,
            attempts: 0,
            shell: None,
            was_job: false,
        }
    }

    /// Whether the step was interrupted or lost, where `sh` would have let it finish.
    pub(super) fn is_cut_short(&self) -> bool {
        matches!(self.verdict, Verdict::TimedOut | Verdict::Cancelled) || self.error.is_some()
    }

    /// Which step it is.
    pub fn step(&self) -> &Step {
        &self.step
    }

    /// How it ended.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The status that the shell gave; unknown if it gave none.
    pub fn status(&self) -> Status {
        self.outcome().map_or(Status::Unknown, Outcome::status)
    }

    /// How long it ran.
    pub fn duration(&self) -> Duration {
        self.outcome().map_or(Duration::ZERO, Outcome::duration)
    }

    /// Its output, within the [capture limit](crate::Options::capture_limit), and all else that is
    /// known; `None` if no shell took it. A step that could not be stopped is
    /// [still running](Outcome::still_running).
    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_deref()
    }

    /// Why it has no status, such as a shell that has ended.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_deref()
    }

    /// How often it was tried. All else here is about the last time.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The shell that it was given to, as an index into [those of the run](super::Workflow::run_across).
    pub fn shell(&self) -> Option<usize> {
        self.shell
    }
}

/// The result of a whole run.
#[derive(Clone, Debug, Default)]
#[must_use = "a step may have failed"]
pub struct Report {
    pub(super) steps: Vec<StepReport>,
    pub(super) cancelled: bool,
    pub(super) start_error: Option<StartError>,
    pub(super) scratch_error: Option<ScratchError>,
}

impl Report {
    /// Every step, in order.
    pub fn steps(&self) -> &[StepReport] {
        &self.steps
    }

    /// Whether every step ran and succeeded, and nothing went wrong with the scratch folder.
    pub fn success(&self) -> bool {
        let succeeded = |step: &StepReport| step.verdict == Verdict::Succeeded;
        self.steps.iter().all(succeeded)
            && self.start_error.is_none()
            && self.scratch_error.is_none()
    }

    /// The first step that failed, timed out or was cancelled.
    pub fn first_failure(&self) -> Option<&StepReport> {
        let mut steps = self.steps.iter();
        steps.find(|step| !matches!(step.verdict, Verdict::Succeeded | Verdict::Skipped))
    }

    /// The status of the last step that was not skipped. For a plan, that is the status of its text.
    ///
    /// It is unknown after a cancel, a time-out, or a step without a status.
    pub fn last_status(&self) -> Status {
        if self.cancelled || self.steps.iter().any(StepReport::is_cut_short) {
            return Status::Unknown;
        }
        let last = self
            .steps
            .iter()
            .rfind(|step| step.verdict != Verdict::Skipped);
        last.map_or(Status::Unknown, StepReport::status)
    }

    /// Why the run was refused before anything ran.
    pub fn start_error(&self) -> Option<&StartError> {
        self.start_error.as_ref()
    }

    /// Whether a cancel cut the run short.
    pub fn cancelled(&self) -> bool {
        self.cancelled
    }

    /// What went wrong with the [scratch folder](super::Workflow::scratch_folder).
    pub fn scratch_error(&self) -> Option<&ScratchError> {
        self.scratch_error.as_ref()
    }
}
