//! The operations on a command or a job that has been started.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use regex::Regex;

use super::Shell;
use crate::adapter::handle::{CommandHandle, Handle};
use crate::adapter::io::Sink;
use crate::adapter::methods::running_methods;
use crate::adapter::opaque_debug;
use crate::adapter::waits::{self, Condition, Copy};
#[cfg(feature = "screen")]
use crate::adapter::{screen_wait::Awaited, screens};
use crate::{Found, JobToken, Outcome, Result, State, Stream, Update};

/// A command or a job that is queued or running. See the [blocking one](crate::Running) for more on
/// each method. Any of its futures can be dropped and asked for again, and nothing is lost.
#[derive(Clone)]
pub struct Running {
    command: Arc<CommandHandle>,
    token: Option<JobToken>,
}

impl Running {
    pub(super) fn new(command: CommandHandle, token: Option<JobToken>) -> Self {
        let command = Arc::new(command);
        Self { command, token }
    }

    /// What attaches to this job, if it is a detached one.
    pub fn token(&self) -> Option<&JobToken> {
        self.token.as_ref()
    }

    /// Waits until the command ends or times out.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait(&self) -> Result<Outcome> {
        self.command.outcome().await
    }

    /// Waits until the command ends, but no longer than `limit`. Neither a question nor its time-out
    /// ends the wait. If it is [still running](Outcome::still_running), the result has its output so far.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    pub async fn wait_at_most(&self, limit: Duration) -> Result<Outcome> {
        self.until(waits::outcome_within(self.id(), limit)).await
    }

    /// Waits until the command ends or waits for input, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait_timeout(&self, limit: Duration) -> Result<State> {
        self.until(waits::state(self.id(), limit)).await
    }

    /// Waits until the command's plain text matches `pattern` or the command ends, but no longer
    /// than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait_for(&self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.until(waits::pattern(self.id(), pattern, limit)).await
    }

    /// Waits until the [screen](Self::screen)'s text matches `pattern` or the command ends, but no
    /// longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub async fn wait_for_screen(&self, pattern: &Regex, limit: Duration) -> Result<Found> {
        let awaited = Awaited::Pattern(pattern.clone());
        self.until(screens::screen(self.id(), awaited, limit)).await
    }

    /// Waits until the [screen](Self::screen) has not changed for `quiet` or the command ends, but
    /// no longer than `limit`. A still screen does not mean that the command is done.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub async fn wait_for_still_screen(&self, quiet: Duration, limit: Duration) -> Result<Found> {
        let awaited = Awaited::Still(quiet);
        self.until(screens::screen(self.id(), awaited, limit)).await
    }

    /// Waits for the next thing that the command does.
    ///
    /// # Errors
    ///
    /// If it will never have a status, once all its output has been read.
    pub async fn next_update(&self) -> Result<Update> {
        self.command.next_update().await
    }

    /// Waits for the shell that this command gives, and returns it.
    ///
    /// # Errors
    ///
    /// As the [blocking `enter`](crate::Running::enter).
    pub async fn enter(&self) -> Result<Shell> {
        self.until(waits::entered(self.id())).await?;
        Ok(Shell::new(Handle::within(Arc::clone(&self.command)), None))
    }

    /// Writes the unread output until the command ends or times out. Without a sink of its own,
    /// stderr goes to `stdout`.
    pub(crate) async fn copy(
        &self,
        mut stdout: impl Sink,
        mut stderr: Option<impl Sink>,
    ) -> Result<Outcome> {
        let mut next = waits::copy(self.id());
        let mut copy = Copying::new(&self.command);
        let outcome = loop {
            match self.until(&mut next).await? {
                Copy::Write(stream, bytes) => (copy.stream, copy.unwritten) = (stream, bytes),
                Copy::Stop(outcome) => break outcome,
            }
            while !copy.unwritten.is_empty() {
                let count = match (copy.stream, &mut stderr) {
                    (Stream::Stderr, Some(stderr)) => stderr.write_some(&copy.unwritten).await?,
                    _ => stdout.write_some(&copy.unwritten).await?,
                };
                copy.unwritten.advance(count);
            }
        };
        stdout.flush().await?;
        if let Some(stderr) = &mut stderr {
            stderr.flush().await?;
        }
        Ok(outcome)
    }

    async fn until<T>(&self, condition: impl Condition<T>) -> T {
        self.command.driver.wait(condition).await
    }

    pub(crate) fn command(&self) -> &CommandHandle {
        &self.command
    }

    running_methods!();
}

/// A copy that is going on. If a write fails or is dropped, the rest of its chunk is left for the
/// next read.
struct Copying<'a> {
    command: &'a CommandHandle,
    stream: Stream,
    unwritten: Bytes,
}

impl<'a> Copying<'a> {
    fn new(command: &'a CommandHandle) -> Self {
        command.count_copy(1);
        Self {
            command,
            stream: Stream::Stdout,
            unwritten: Bytes::new(),
        }
    }
}

impl Drop for Copying<'_> {
    fn drop(&mut self) {
        if !self.unwritten.is_empty() {
            (self.command).put_back(self.stream, std::mem::take(&mut self.unwritten));
        }
        self.command.count_copy(-1);
    }
}

opaque_debug!(Running);
