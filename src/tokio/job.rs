//! Jobs in an async shell.

use std::time::Duration;

use regex::Regex;
use tokio::io::AsyncWrite;

use super::{Running, Shell};
use crate::adapter::handle::CommandHandle;
use crate::adapter::jobs::{job_methods, opened, removed};
use crate::adapter::opaque_debug;
use crate::adapter::shared::SharedDriver;
use crate::jobs::{Origin, removal};
use crate::{Command, CommandId, Found, JobToken, Outcome, Result, State, Update};

/// A command that runs beside its shell. See the [blocking one](crate::Job) for more on each method.
/// Any of its futures can be dropped and asked for again, and nothing is lost.
pub struct Job {
    running: Running,
    token: Option<JobToken>,
}

/// Nobody would have the token of such a job.
struct StopIfDropped<'a>(&'a SharedDriver, Option<CommandId>);

impl Drop for StopIfDropped<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.1 {
            self.0.with(|driver, now| driver.interrupt(now, id));
        }
    }
}

impl Shell {
    /// Queues a command as a job, which leaves the shell free and ends with it.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn background(&self, command: impl Into<Command>) -> Result<Job> {
        Ok(Job::new(
            self.handle.background(command.into(), true)?,
            None,
        ))
    }

    /// Starts a job that outlives this shell, its link and this process, and waits until it has
    /// started. Keep its [token](Job::token), and [remove](Self::remove_job) it in the end. If the future
    /// is dropped before that, the job is stopped.
    ///
    /// # Errors
    ///
    /// If the command is refused, or the job cannot be started.
    pub async fn detach(&self, command: impl Into<Command>) -> Result<Job> {
        let token = JobToken::new();
        let ticket = self
            .handle
            .open_job(Origin::Detach(command.into(), token.clone()), true)?;
        let mut guard = StopIfDropped(&self.handle.driver, Some(ticket.id));
        let result = self.wait(opened(ticket.id)).await;
        guard.1 = None;
        result.map(|()| Job::new(ticket, Some(token)))
    }

    /// Follows a detached job of this shell's user and machine, from the start of its stored output.
    ///
    /// # Errors
    ///
    /// [`JobError::Unknown`](crate::JobError::Unknown) if there is no such job.
    pub async fn attach(&self, token: &JobToken) -> Result<Job> {
        let ticket = self.handle.open_job(Origin::Attach(token.clone()), true)?;
        self.wait(opened(ticket.id)).await?;
        Ok(Job::new(ticket, Some(token.clone())))
    }

    /// Deletes the output and the status of a detached job that has finished or is lost.
    ///
    /// # Errors
    ///
    /// If there is no such job, or it is still [running](crate::JobError::Running).
    pub async fn remove_job(&self, token: &JobToken) -> Result<()> {
        removed(self.run(removal(token)).await?)
    }
}

impl Job {
    fn new(ticket: CommandHandle, token: Option<JobToken>) -> Self {
        let running = Running::new(ticket);
        Self { running, token }
    }

    /// Waits until the job ends or times out, but no longer than the longest of its time-out, the
    /// shell's, and 30 seconds. It is then [still running](Outcome::still_running).
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait(&mut self) -> Result<Outcome> {
        self.running.wait().await
    }

    /// Waits until the job ends, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait_timeout(&mut self, limit: Duration) -> Result<State> {
        self.running.wait_timeout(limit).await
    }

    /// Waits until the job's plain text matches `pattern` or the job ends, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait_for(&mut self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.running.wait_for(pattern, limit).await
    }

    /// Waits for the next thing that the job does.
    ///
    /// # Errors
    ///
    /// If it will never have a status, once all its output has been read.
    pub async fn next_update(&mut self) -> Result<Update> {
        self.running.next_update().await
    }

    /// As [`wait`](Self::wait), while all unread output of any size goes to `writer`.
    ///
    /// # Errors
    ///
    /// Also if writing fails, or output was skipped. The job goes on, and so does another call.
    pub async fn copy_to(&mut self, writer: impl AsyncWrite + Unpin) -> Result<Outcome> {
        self.running.copy_to(writer).await
    }

    /// As [`copy_to`](Self::copy_to), with stderr apart if the shell that started it has that apart.
    ///
    /// # Errors
    ///
    /// As `copy_to`.
    pub async fn copy_apart(
        &mut self,
        stdout: impl AsyncWrite + Unpin,
        stderr: impl AsyncWrite + Unpin,
    ) -> Result<Outcome> {
        self.running.copy_apart(stdout, stderr).await
    }

    job_methods!();
}

opaque_debug!(Job);
