//! Jobs in a blocking shell.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;

use super::{Running, Shell};
use crate::adapter::handle::CommandHandle;
use crate::adapter::jobs::{job_methods, opened, removed};
use crate::adapter::opaque_debug;
use crate::jobs::{Origin, removal};
use crate::{Command, Found, JobToken, Outcome, Result, State, Update};

/// A command that runs beside its shell, with those calls of [`Running`] that need no terminal.
/// Dropping the handle lets it go on.
///
/// A job on another machine reports, and is stopped, only while its shell runs no command.
///
/// ```
/// # #[cfg(all(unix, feature = "pty"))] {
/// use std::time::Duration;
/// use exitmark::{Found, Regex, Shell};
///
/// let shell = Shell::spawn("sh")?;
/// let mut server = shell.background("echo 'listening on 8080'; sleep 60")?;
/// let ready = server.wait_for(&Regex::new("listening")?, Duration::from_secs(30))?;
/// assert!(matches!(ready, Found::Match(_)));
/// assert_eq!(shell.run("echo free")?.text(), "free\n");
/// server.interrupt();
/// assert_eq!(server.wait()?.status().code(), Some(143));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Job {
    running: Running,
    token: Option<JobToken>,
}

impl Shell {
    /// Queues a command as a job, which leaves the shell free and ends with it. It is a subshell, so
    /// it has the shell's folder, variables and functions; in fish and PowerShell, the folder and the
    /// environment. It has no time-out unless the command sets one.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn background(&self, command: impl Into<Command>) -> Result<Job> {
        Ok(self.job(self.handle.background(command.into(), true)?, None))
    }

    /// Starts a job that outlives this shell, its link and this process, and waits until it has
    /// started. Keep its [token](Job::token), and [remove](Self::remove_job) it in the end.
    ///
    /// # Errors
    ///
    /// If the command is refused, or the job cannot be started.
    pub fn detach(&self, command: impl Into<Command>) -> Result<Job> {
        let token = JobToken::new();
        self.open_job(Origin::Detach(command.into(), token.clone()), token)
    }

    /// Follows a detached job of this shell's user and machine, from the start of its stored output.
    ///
    /// # Errors
    ///
    /// [`JobError::Unknown`](crate::JobError::Unknown) if there is no such job.
    pub fn attach(&self, token: &JobToken) -> Result<Job> {
        self.open_job(Origin::Attach(token.clone()), token.clone())
    }

    /// Deletes the output and the status of a detached job that has finished or is lost.
    ///
    /// # Errors
    ///
    /// If there is no such job, or it is still [running](crate::JobError::Running).
    pub fn remove_job(&self, token: &JobToken) -> Result<()> {
        removed(self.run(removal(token))?)
    }

    fn open_job(&self, origin: Origin, token: JobToken) -> Result<Job> {
        let job = self.job(self.handle.open_job(origin, true)?, Some(token));
        self.wait(opened(job.id())).map(|()| job)
    }

    fn job(&self, ticket: CommandHandle, token: Option<JobToken>) -> Job {
        let (ticket, pump) = (Arc::new(ticket), Arc::clone(&self.pump));
        let running = Running { ticket, pump };
        Job { running, token }
    }
}

impl Job {
    /// Waits until the job ends or times out, but no longer than the longest of its time-out, the
    /// shell's, and 30 seconds. It is then [still running](Outcome::still_running).
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait(&mut self) -> Result<Outcome> {
        self.running.wait()
    }

    /// Waits until the job ends, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait_timeout(&mut self, limit: Duration) -> Result<State> {
        self.running.wait_timeout(limit)
    }

    /// Waits until the job's plain text matches `pattern` or the job ends, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait_for(&mut self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.running.wait_for(pattern, limit)
    }

    /// Waits for the next thing that the job does.
    ///
    /// # Errors
    ///
    /// If it will never have a status, once all its output has been read.
    pub fn next_update(&mut self) -> Result<Update> {
        self.running.next_update()
    }

    /// As [`wait`](Self::wait), while all unread output of any size goes to `writer`.
    ///
    /// # Errors
    ///
    /// Also if writing fails, or output was skipped. The job goes on, and so does another call.
    pub fn copy_to(&mut self, writer: impl Write) -> Result<Outcome> {
        self.running.copy_to(writer)
    }

    /// As [`copy_to`](Self::copy_to), with stderr apart if the shell that started it has that apart.
    ///
    /// # Errors
    ///
    /// As `copy_to`.
    pub fn copy_apart(&mut self, stdout: impl Write, stderr: impl Write) -> Result<Outcome> {
        self.running.copy_apart(stdout, stderr)
    }

    job_methods!();
}

opaque_debug!(Job);
