//! The blocking way to run a workflow. It only waits for the futures of the `executor`.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use super::definition::Definition;
use super::executor::Executor;
use super::{Cancel, Progress, Report, Workflow};
use crate::Shell;
use crate::adapter::opaque_debug;

impl Workflow {
    /// Runs the steps, and waits for the report. Whatever goes wrong is in there.
    pub fn run(&self, shell: &Shell) -> Report {
        self.start(shell).wait()
    }

    /// Gives a run to follow step by step, or to cancel.
    pub fn start(&self, shell: &Shell) -> Run {
        Run::new(self.definition.clone(), vec![shell.clone()])
    }

    /// Runs the steps as a graph over several shells, such as one for each host.
    ///
    /// A step goes to the shell that has the fewest, unless it [names one](Self::on_shell). Each
    /// shell takes one step at a time, or [several](Self::parallel), and has a scratch folder of
    /// its own. A chain or a plan uses only the first.
    pub fn run_across<'a>(&self, shells: impl IntoIterator<Item = &'a Shell>) -> Report {
        self.start_across(shells).wait()
    }

    /// As [`run_across`](Self::run_across), but gives a run to follow or to cancel.
    pub fn start_across<'a>(&self, shells: impl IntoIterator<Item = &'a Shell>) -> Run {
        Run::new(
            self.definition.across(),
            shells.into_iter().cloned().collect(),
        )
    }
}

/// One run of a [`Workflow`]: an iterator that blocks for the next [`Progress`].
///
/// Steps begin only while it is read or waited for, and once 1 MiB of output is unread the step is
/// made to wait. Dropping it cancels the run, and blocks until that is done.
///
/// ```
/// # #[cfg(feature = "pty")] {
/// use exitmark::{Shell, workflow::{Progress, Workflow}};
///
/// let workflow = Workflow::new().step("greet", "echo hello");
/// let mut run = workflow.start(&Shell::spawn("sh")?);
/// for progress in &mut run {
///     if let Progress::Ended(ended) = progress {
///         println!("{} {}", ended.step(), ended.verdict()); // step 1 of 1 succeeded
///     }
/// }
/// assert!(run.wait().success());
/// # }
/// # Ok::<(), exitmark::Error>(())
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
    pub fn wait(mut self) -> Report {
        block_on(&self.shells, self.executor.finish())
    }
}

impl Iterator for Run {
    type Item = Progress;

    fn next(&mut self) -> Option<Progress> {
        block_on(&self.shells, self.executor.next())
    }
}

/// Waits on the first shell's event loop. The other shells run on their background threads.
fn block_on<F: Future>(shells: &[Shell], future: F) -> F::Output {
    if let Some(first) = shells.first() {
        return first.block_on(future);
    }
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a run without shells is refused, and waits for nothing"),
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.executor.cancel_handle().cancel();
        self.for_each(drop);
    }
}

opaque_debug!(Run);
