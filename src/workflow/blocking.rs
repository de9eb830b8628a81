//! The blocking runner.

use super::machine::{Machine, Next, news};
use super::{Cancel, Progress, Report, Workflow};
use crate::Shell;
use crate::adapter::handle::opaque_debug;

impl Workflow {
    /// Runs the steps, and waits for the report. Whatever goes wrong is in there.
    pub fn run(&self, shell: &Shell) -> Report {
        self.start(shell).wait()
    }

    /// Gives a run to follow step by step, or to cancel.
    pub fn start(&self, shell: &Shell) -> Run {
        Run {
            machine: Machine::new(self, shell.handle().clone()),
            shell: shell.clone(),
        }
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
    machine: Machine,
    shell: Shell,
}

impl Run {
    /// A handle that cancels this run.
    pub fn cancel_handle(&self) -> Cancel {
        self.machine.cancel_handle().clone()
    }

    /// Runs whatever is left, and gives the report on all steps.
    pub fn wait(mut self) -> Report {
        self.by_ref().for_each(drop);
        self.machine.take_report()
    }
}

impl Iterator for Run {
    type Item = Progress;

    fn next(&mut self) -> Option<Progress> {
        loop {
            match self.machine.next() {
                Next::Tell(progress) => return Some(progress),
                Next::Wait(id) => self.machine.on_news(self.shell.wait(news(id))),
                Next::Done => return None,
            }
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.machine.cancel_handle().cancel();
        self.for_each(drop);
    }
}

opaque_debug!(Run);
