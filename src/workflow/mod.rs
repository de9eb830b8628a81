//! Named steps, run in order in one shell, each with a status of its own.
//!
//! A later step finds the files, variables and folder that an earlier one left, wherever the shell
//! is. [`Workflow::run`] gives a [`Report`]; [`Workflow::start`] also gives [`Progress`] and a way
//! to [`Cancel`].
//!
//! ```
//! # #[cfg(feature = "pty")] {
//! use std::time::Duration;
//! use exitmark::workflow::{Verdict, Workflow};
//! use exitmark::{Command, Shell};
//!
//! let report = Workflow::new()
//!     .scratch_folder(true)
//!     .step("write", "echo hello >greeting")
//!     .step("search", Command::new("grep bye greeting").timeout(Duration::from_secs(60)))
//!     .step("print", "cat greeting")
//!     .run(&Shell::spawn("sh")?);
//! let verdicts: Vec<_> = report.steps().iter().map(|step| step.verdict()).collect();
//! assert_eq!(verdicts, [Verdict::Succeeded, Verdict::Failed, Verdict::Skipped]);
//! # }
//! # Ok::<(), exitmark::Error>(())
//! ```

mod blocking;
mod cancel;
mod machine;
mod report;
mod scratch;
#[cfg(feature = "async")]
pub mod tokio;

use std::sync::Arc;
use std::time::Duration;

pub use self::blocking::Run;
pub use self::cancel::Cancel;
pub use self::report::{Progress, Report, Step, StepReport, Verdict};
pub use self::scratch::ScratchError;
use crate::Command;

/// Steps to run in order in one shell. It can be run any number of times.
///
/// Commands that others give the same shell meanwhile run between the steps.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Workflow {
    steps: Vec<(Arc<str>, Command)>,
    timeout: Option<Duration>,
    keep_going: bool,
    scratch_folder: bool,
}

impl Workflow {
    /// A workflow with no steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// The steps of `a && b && c`, as [`split_chain`](crate::check::split_chain) finds them, each
    /// named by its text. That reads the language of bash and `sh`: give fish or PowerShell the
    /// whole text as one [`step`](Self::step).
    ///
    /// ```
    /// # #[cfg(feature = "pty")] {
    /// use exitmark::{Shell, workflow::Workflow};
    ///
    /// let report = Workflow::from_chain("cd / && false && ls").run(&Shell::spawn("sh")?);
    /// assert_eq!(report.first_failure().unwrap().step().name(), "false");
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    #[cfg(feature = "check")]
    pub fn from_chain(text: &str) -> Self {
        let steps = crate::check::split_chain(text).into_iter();
        steps.fold(Self::new(), |workflow, step| workflow.step(step, step))
    }

    /// Adds a step. It is interrupted when its [time-out](Command::timeout) is over.
    pub fn step(mut self, name: impl Into<String>, command: impl Into<Command>) -> Self {
        self.steps.push((name.into().into(), command.into()));
        self
    }

    /// The time-out of each step that sets none. Default: [the shell's](crate::Options::timeout).
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Whether to go on after a step has failed or timed out. Default: no, the rest are skipped.
    ///
    /// Nothing goes on once the shell has ended, even one that would
    /// [restart](crate::Options::restart), or while a step that cannot be stopped holds it.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.keep_going = keep_going;
        self
    }

    /// Whether to run in a new, private folder under the shell's `TMPDIR` or `/tmp`. Default: no.
    ///
    /// However the run ends, the folder is removed and the shell returns to where it was. The shell
    /// does both itself, so they happen on its machine, which must have `/bin/sh`. In case the
    /// shell ends first, a small background process there looks for it once a second and then
    /// removes the folder.
    pub fn scratch_folder(mut self, scratch_folder: bool) -> Self {
        self.scratch_folder = scratch_folder;
        self
    }
}
