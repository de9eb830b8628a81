//! The operations that start jobs, which run beside the shell, and that find detached ones again.

use super::{Job, Shell};
use crate::adapter::handle::CommandHandle;
use crate::adapter::jobs::opened;
use crate::jobs::{self, Origin};
use crate::{Command, DetachedJob, JobToken, Outcome, Result};

impl Shell {
    /// Queues a command as a job, which leaves the shell free and ends with it.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn background(&self, command: impl Into<Command>) -> Result<Job> {
        Ok(Job::new(
            self.handle().background(command.into(), true)?,
            None,
        ))
    }

    /// Starts a job that outlives this shell, its link and this process, and waits until it has
    /// started. Keep its [token](Job::token), and [remove](Self::remove_job) it in the end. If the future
    /// is dropped before that, the job is stopped and removed.
    ///
    /// # Errors
    ///
    /// If the command is refused, or the job cannot be started.
    pub async fn detach(&self, command: impl Into<Command>) -> Result<Job> {
        let token = JobToken::new();
        let origin = Origin::Detach(command.into(), token.clone());
        let job = self.handle().open_job(origin, true)?;
        let mut guard = StopIfDropped(Some(&job));
        let result = self.wait(opened(job.id)).await;
        guard.0 = None;
        drop(guard);
        result.map(|()| Job::new(job, Some(token)))
    }

    /// Follows a detached job of this shell's user and machine, from the start of its stored output.
    ///
    /// # Errors
    ///
    /// [`JobError::Unknown`](crate::JobError::Unknown) if there is no such job.
    pub async fn attach(&self, token: &JobToken) -> Result<Job> {
        let job = self
            .handle()
            .open_job(Origin::Attach(token.clone()), true)?;
        self.wait(opened(job.id)).await?;
        Ok(Job::new(job, Some(token.clone())))
    }

    /// Deletes the output and the status of a detached job that has finished or is lost.
    ///
    /// # Errors
    ///
    /// If there is no such job, or it is still [running](crate::JobError::Running).
    pub async fn remove_job(&self, token: &JobToken) -> Result<()> {
        let outcome = self.request(jobs::remove_request(token)).await?;
        Ok(jobs::parse_removal(outcome.bytes())?)
    }

    /// Lists the detached jobs of this shell's user and machine, oldest first, whether they have ended
    /// or not.
    ///
    /// # Errors
    ///
    /// If the shell does not answer.
    pub async fn jobs(&self) -> Result<Vec<DetachedJob>> {
        let outcome = self.request(jobs::list_request()).await?;
        Ok(jobs::parse_list(outcome.bytes())?)
    }

    /// A request's status means nothing, so only a time-out is an error here.
    async fn request(&self, request: Command) -> Result<Outcome> {
        let outcome = self.run(request).await?;
        match outcome.timed_out() {
            true => outcome.check(),
            false => Ok(outcome),
        }
    }
}

/// Stops a job whose `detach` is dropped, since nobody would have the token to find it again.
struct StopIfDropped<'a>(Option<&'a CommandHandle>);

impl Drop for StopIfDropped<'_> {
    fn drop(&mut self) {
        if let Some(job) = self.0 {
            job.cancel_detach();
        }
    }
}
