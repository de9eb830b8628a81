//! The async way to run a workflow, for tokio. It has the same behaviour as the blocking one.

use super::definition::Definition;
use super::executor::Executor;
use super::{Cancel, Progress, Report, Workflow};
use crate::adapter::opaque_debug;
use crate::tokio::Shell;

impl Workflow {
    /// As [`run`](Self::run), in an async shell. Dropping the future cancels the run, as dropping
    /// a [`Run`] does.
    pub async fn run_async(&self, shell: &Shell) -> Report {
        self.start_async(shell).wait().await
    }

    /// As [`start`](Self::start), in an async shell.
    pub fn start_async(&self, shell: &Shell) -> Run {
        Run::new(self.definition.clone(), vec![shell.clone()])
    }

    /// As [`run_across`](Self::run_across), in async shells.
    pub async fn run_across_async<'a>(
        &self,
        shells: impl IntoIterator<Item = &'a Shell>,
    ) -> Report {
        self.start_across_async(shells).wait().await
    }

    /// As [`start_across`](Self::start_across), in async shells.
    pub fn start_across_async<'a>(&self, shells: impl IntoIterator<Item = &'a Shell>) -> Run {
        Run::new(
            self.definition.across(),
            shells.into_iter().cloned().collect(),
        )
    }
}

/// One run of a [`Workflow`] in an async shell. See the [blocking one](super::Run) for more.
///
/// Dropping it interrupts the steps and queues the scratch folder's removal, so that the shell's
/// next command finds both done; only jobs may take a moment longer to end. A task keeps the shell
/// alive until then.
///
/// ```
/// use exitmark::workflow::{Progress, Workflow};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> exitmark::Result<()> {
/// let shell = exitmark::tokio::Shell::spawn("sh").await?;
/// let mut run = Workflow::new().step("greet", "echo hello").start_async(&shell);
/// while let Some(progress) = run.next().await {
///     if let Progress::Started(step) = progress {
///         println!("{step}: {}", step.name());
///     }
/// }
/// assert!(run.wait().await.success());
/// # Ok(())
/// # }
/// ```
#[must_use = "nothing runs until this is read or waited for"]
pub struct Run {
    executor: Executor,
    shells: Vec<Shell>,
}

impl Run {
    fn new(definition: Definition, shells: Vec<Shell>) -> Self {
        let handles = shells.iter().map(|shell| shell.handle().clone());
        let executor = Executor::new(definition, handles.collect());
        Self { executor, shells }
    }

    /// A handle that cancels this run.
    pub fn cancel_handle(&self) -> Cancel {
        self.executor.cancel_handle().clone()
    }

    /// Runs whatever is left, and gives the report on all steps.
    pub async fn wait(mut self) -> Report {
        self.executor.finish().await
    }

    /// The next thing that the run does, or `None` once it is over. The future can be dropped and
    /// asked for again, and nothing is lost.
    pub async fn next(&mut self) -> Option<Progress> {
        self.executor.next().await
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.executor.abandon()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let idle = Executor::new(Definition::default(), Vec::new());
            let mut executor = std::mem::replace(&mut self.executor, idle);
            let shells = std::mem::take(&mut self.shells);
            runtime.spawn(async move {
                let _ = executor.finish().await;
                drop(shells);
            });
        }
    }
}

opaque_debug!(Run);
