//! The async runner.

use std::future::poll_fn;
use std::task::Poll;

use super::definition::Definition;
use super::executor::{Executor, Next};
use super::updates::{CommandUpdate, WaitList};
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
        while self.next().await.is_some() {}
        self.executor.take_report()
    }

    /// The next thing that the run does, or `None` once it is over. The future can be dropped and
    /// asked for again, and nothing is lost.
    pub async fn next(&mut self) -> Option<Progress> {
        next(&mut self.executor, &self.shells).await
    }
}

async fn next(executor: &mut Executor, shells: &[Shell]) -> Option<Progress> {
    loop {
        match executor.next() {
            Next::Progress(progress) => return Some(progress),
            Next::Wait(wait_lists) => executor.on_update(first_update(shells, &wait_lists).await),
            Next::Done => return None,
        }
    }
}

/// A wait takes nothing until it is done, so the others can be dropped.
async fn first_update(shells: &[Shell], wait_lists: &[WaitList]) -> CommandUpdate {
    let wait = |list: &WaitList| Box::pin(shells[list.shell].wait(list.updates()));
    let mut waits: Vec<_> = wait_lists.iter().map(wait).collect();
    poll_fn(|cx| {
        let mut polls = waits.iter_mut().map(|wait| wait.as_mut().poll(cx));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

impl Drop for Run {
    fn drop(&mut self) {
        self.executor.abandon();
        if let (Next::Wait(_), Ok(runtime)) =
            (self.executor.next(), tokio::runtime::Handle::try_current())
        {
            let idle = Executor::new(Default::default(), Vec::new());
            let mut executor = std::mem::replace(&mut self.executor, idle);
            let shells = std::mem::take(&mut self.shells);
            runtime.spawn(async move { while next(&mut executor, &shells).await.is_some() {} });
        }
    }
}

opaque_debug!(Run);
