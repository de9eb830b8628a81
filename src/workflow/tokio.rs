//! The async runner.

use super::machine::{Machine, Next, news};
use super::{Cancel, Progress, Report, Workflow};
use crate::adapter::handle::opaque_debug;
use crate::tokio::Shell;

impl Workflow {
    /// As [`run`](Self::run), in an async shell. Dropping the future cancels the run, as dropping
    /// a [`Run`] does.
    pub async fn run_async(&self, shell: &Shell) -> Report {
        self.start_async(shell).wait().await
    }

    /// As [`start`](Self::start), in an async shell.
    pub fn start_async(&self, shell: &Shell) -> Run {
        Run {
            machine: Machine::new(self, shell.handle().clone()),
            shell: shell.clone(),
        }
    }
}

/// One run of a [`Workflow`] in an async shell. See the [blocking one](super::Run) for more.
///
/// Dropping it interrupts the step and queues the scratch folder's removal, so that the shell's
/// next command finds both done. A task keeps the shell alive until then.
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
    machine: Machine,
    shell: Shell,
}

impl Run {
    /// A handle that cancels this run.
    pub fn cancel_handle(&self) -> Cancel {
        self.machine.cancel_handle().clone()
    }

    /// Runs whatever is left, and gives the report on all steps.
    pub async fn wait(mut self) -> Report {
        while self.next().await.is_some() {}
        self.machine.take_report()
    }

    /// The next thing that the run does, or `None` once it is over. The future can be dropped and
    /// asked for again, and nothing is lost.
    pub async fn next(&mut self) -> Option<Progress> {
        next(&mut self.machine, &self.shell).await
    }
}

async fn next(machine: &mut Machine, shell: &Shell) -> Option<Progress> {
    loop {
        match machine.next() {
            Next::Tell(progress) => return Some(progress),
            Next::Wait(id) => machine.on_news(shell.wait(news(id)).await),
            Next::Done => return None,
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.machine.abandon();
        if let (Next::Wait(_), Ok(runtime)) =
            (self.machine.next(), tokio::runtime::Handle::try_current())
        {
            let idle = Machine::new(&Workflow::new(), self.shell.handle().clone());
            let mut machine = std::mem::replace(&mut self.machine, idle);
            let shell = self.shell.clone();
            runtime.spawn(async move { while next(&mut machine, &shell).await.is_some() {} });
        }
    }
}

opaque_debug!(Run);
