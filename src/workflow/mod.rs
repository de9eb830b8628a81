//! Runs named steps in a shell, in sequence or as a dependency graph, and reports on each step.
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
mod definition;
mod error;
mod executor;
mod file_check;
mod lock;
#[cfg(feature = "check")]
mod plan;
mod progress;
mod report;
mod results;
mod schedule;
mod scratch;
#[cfg(feature = "async")]
pub mod tokio;
mod updates;
mod worker;

use std::time::Duration;

pub use self::blocking::Run;
pub use self::cancel::Cancel;
use self::definition::{Definition, Node};
pub use self::error::StartError;
#[cfg(feature = "check")]
pub use self::plan::MissingInput;
pub use self::report::{Progress, Report, Step, StepReport, Verdict};
pub use self::scratch::ScratchError;
use crate::Command;

/// The most jobs that one run gives one shell at once.
const MAX_JOBS: usize = 256;

/// A list of named steps. It can be run any number of times.
///
/// By default the steps run in sequence, in the shell itself. With [`needs`](Self::needs),
/// [`parallel`](Self::parallel) or [several shells](Self::run_across) they form a graph: each waits
/// only for the steps that it names, and a failure skips only the steps that depend on it.
///
/// Commands that others give the same shell meanwhile run between the steps.
///
/// ```
/// # #[cfg(feature = "pty")] {
/// use exitmark::{Shell, workflow::Workflow};
///
/// let report = Workflow::new()
///     .parallel(4)
///     .scratch_folder(true)
///     .step("left", "echo L >left")
///     .step("right", "echo R >right").retries(2)
///     .step("join", "cat left right").needs(["left", "right"])
///     .step("tidy", "rm -f left right").always()
///     .run(&Shell::spawn("sh")?);
/// assert_eq!(report.steps()[2].outcome().unwrap().text(), "L\nR\n");
/// # }
/// # Ok::<(), exitmark::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Workflow {
    definition: Definition,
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
    /// The steps run in sequence in one shell, even with [`parallel`](Self::parallel). To let the
    /// steps of a text overlap, use [`from_plan`](Self::from_plan).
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
        let mut empty = Self::new();
        empty.definition.kind = definition::Kind::Chain;
        let steps = crate::check::split_chain(text).into_iter();
        steps.fold(empty, |workflow, step| workflow.step(step, step))
    }

    /// Adds a step. It is interrupted when its [time-out](Command::timeout) is over.
    pub fn step(mut self, name: impl Into<String>, command: impl Into<Command>) -> Self {
        self.definition
            .nodes
            .push(Node::new(name.into(), command.into()));
        self
    }

    /// Makes the step last added wait for the steps with these names, which may be added later. It
    /// is skipped unless they all succeed.
    pub fn needs(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.definition.make_graph();
        self.set("needs", |step| {
            step.needs.extend(names.into_iter().map(Into::into))
        })
    }

    /// Runs the step last added again at once if it fails or times out, up to this many times.
    pub fn retries(self, retries: u32) -> Self {
        self.set("retries", |step| step.retries = retries)
    }

    /// Runs the step last added however the steps that it waits for have ended, as a clean-up does.
    /// If it [needs](Self::needs) none, it waits for all before it. A cancel skips it too.
    pub fn always(self) -> Self {
        self.set("always", |step| step.always = true)
    }

    /// Runs the step last added in the shell itself, and not as a [job](Self::parallel). So it can
    /// ask for input, and its `cd` and variables last. No other step runs in that shell meanwhile.
    pub fn in_shell(self) -> Self {
        self.set("in_shell", |step| step.in_shell = true)
    }

    /// Gives the step last added to the shell with this index, of [those of the run](Self::run_across).
    pub fn on_shell(self, index: usize) -> Self {
        self.set("on_shell", |step| step.shell = Some(index))
    }

    fn set(mut self, setting: &'static str, change: impl FnOnce(&mut Node)) -> Self {
        match self.definition.nodes.last_mut() {
            Some(step) => change(step),
            None => {
                self.definition.misplaced_setting =
                    self.definition.misplaced_setting.or(Some(setting))
            }
        }
        self
    }

    /// Runs the steps as [jobs](crate::Shell::background), up to this many at once in each shell:
    /// at least 1, and at most 256.
    ///
    /// A job starts with the shell's folder, variables and functions, but what it changes of them
    /// ends with it. It has no terminal, and an empty input.
    pub fn parallel(mut self, jobs: usize) -> Self {
        self.definition.make_graph();
        self.definition.jobs = Some(jobs.clamp(1, MAX_JOBS));
        self
    }

    /// Checks the graph without a shell. Every run does so too, before its first step.
    ///
    /// # Errors
    ///
    /// If steps wait for each other in a cycle, or need a name that is not exactly one step's.
    pub fn validate(&self) -> Result<(), StartError> {
        schedule::Schedule::new(&self.definition).map(drop)
    }

    /// The time-out of each step that sets none. Default: [the shell's](crate::Options::timeout).
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout = Some(timeout);
        self
    }

    /// Whether a sequence goes on after a step has failed or timed out. By default the rest are
    /// skipped.
    ///
    /// Nothing goes on once the shell has ended, even one that would
    /// [restart](crate::Options::restart), or while a step that cannot be stopped holds it.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.definition.keep_going = keep_going;
        self
    }

    /// Whether to run in a new, private folder under the shell's `TMPDIR` or `/tmp`. Default: no.
    ///
    /// However the run ends, the folder is removed and the shell returns to where it was. The shell
    /// does both itself, so they happen on its machine, which must have `/bin/sh`. In case the
    /// shell ends first, a small background process there looks for it once a second and then
    /// removes the folder.
    ///
    /// No other workflow can run in that shell meanwhile: the later of the two is
    /// [refused](StartError::ShellInUse).
    pub fn scratch_folder(mut self, scratch_folder: bool) -> Self {
        self.definition.scratch_folder = scratch_folder;
        self
    }
}
