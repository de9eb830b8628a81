//! The blocking calls that start jobs, which run beside the shell, and that find detached ones again.

use super::{Job, Shell};
use crate::{Command, DetachedJob, JobToken, Result};

impl Shell {
    /// Queues a command as a job, which leaves the shell free and ends with it. It is a subshell, so
    /// it has the shell's folder, variables and functions; in fish and PowerShell, the folder and the
    /// environment. It has no time-out unless the command sets one.
    ///
    /// To type into it, give it a [terminal](Command::terminal).
    ///
    /// ```
    /// # #[cfg(all(unix, feature = "pty"))] {
    /// use std::time::Duration;
    /// use exitmark::{Found, Regex, Shell};
    ///
    /// let shell = Shell::spawn("sh")?;
    /// let server = shell.background("echo 'listening on 8080'; sleep 60")?;
    /// let ready = server.wait_for(&Regex::new("listening")?, Duration::from_secs(30))?;
    /// assert!(matches!(ready, Found::Match(_)));
    /// assert_eq!(shell.run("echo free")?.text(), "free\n");
    /// server.interrupt();
    /// assert_eq!(server.wait()?.status().code(), Some(143));
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn background(&self, command: impl Into<Command>) -> Result<Job> {
        Ok(self.running(self.inner.background(command)?))
    }

    /// Starts a job that outlives this shell, its link and this process, and waits until it has
    /// started. Keep its [token](Job::token), and [remove](Self::remove_job) it in the end.
    ///
    /// # Errors
    ///
    /// If the command is refused, or the job cannot be started.
    pub fn detach(&self, command: impl Into<Command>) -> Result<Job> {
        Ok(self.running(self.block_on(self.inner.detach(command))?))
    }

    /// Follows a detached job of this shell's user and machine, from the start of its stored output.
    ///
    /// # Errors
    ///
    /// [`JobError::Unknown`](crate::JobError::Unknown) if there is no such job.
    pub fn attach(&self, token: &JobToken) -> Result<Job> {
        Ok(self.running(self.block_on(self.inner.attach(token))?))
    }

    /// Deletes the output and the status of a detached job that has finished or is lost.
    ///
    /// # Errors
    ///
    /// If there is no such job, or it is still [running](crate::JobError::Running).
    pub fn remove_job(&self, token: &JobToken) -> Result<()> {
        self.block_on(self.inner.remove_job(token))
    }

    /// Lists the detached jobs of this shell's user and machine, oldest first, whether they have ended
    /// or not.
    ///
    /// # Errors
    ///
    /// If the shell does not answer.
    pub fn jobs(&self) -> Result<Vec<DetachedJob>> {
        self.block_on(self.inner.jobs())
    }
}
