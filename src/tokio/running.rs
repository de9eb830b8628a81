//! The handle of a command that was started.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use regex::Regex;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::Shell;
use super::event_loop::wait;
use crate::adapter::handle::{CommandHandle, Handle, running_methods};
use crate::adapter::waits::{self, Copy};
#[cfg(feature = "screen")]
use crate::adapter::{screen_wait::Awaited, screens};
use crate::{Found, Outcome, Result, State, Stream, Update};

/// A command that is queued or running. See the [blocking one](crate::Running) for more on each
/// method. Any of its futures can be dropped and asked for again, and nothing is lost.
pub struct Running {
    pub(super) ticket: Arc<CommandHandle>,
    /// What a dropped `copy_to` had taken and not yet written.
    unwritten: (Stream, Bytes),
}

impl Running {
    pub(super) fn new(ticket: CommandHandle) -> Self {
        Self {
            ticket: Arc::new(ticket),
            unwritten: (Stream::Stdout, Bytes::new()),
        }
    }

    /// Waits until the command ends or times out.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait(&mut self) -> Result<Outcome> {
        wait(&self.ticket.driver, waits::outcome(self.id())).await
    }

    /// Waits until the command ends or waits for input, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait_timeout(&mut self, limit: Duration) -> Result<State> {
        wait(&self.ticket.driver, waits::state(self.id(), limit)).await
    }

    /// Waits until the command's plain text matches `pattern` or the command ends, but no longer
    /// than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub async fn wait_for(&mut self, pattern: &Regex, limit: Duration) -> Result<Found> {
        wait(
            &self.ticket.driver,
            waits::pattern(self.id(), pattern, limit),
        )
        .await
    }

    /// Waits until the [screen](Self::screen)'s text matches `pattern` or the command ends, but no
    /// longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub async fn wait_for_screen(&mut self, pattern: &Regex, limit: Duration) -> Result<Found> {
        wait(
            &self.ticket.driver,
            screens::screen(self.id(), Awaited::Pattern(pattern.clone()), limit),
        )
        .await
    }

    /// Waits until the [screen](Self::screen) has not changed for `quiet` or the command ends, but
    /// no longer than `limit`. A still screen does not mean that the command is done.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub async fn wait_for_still_screen(
        &mut self,
        quiet: Duration,
        limit: Duration,
    ) -> Result<Found> {
        wait(
            &self.ticket.driver,
            screens::screen(self.id(), Awaited::Still(quiet), limit),
        )
        .await
    }

    /// Waits for the next thing that the command does.
    ///
    /// # Errors
    ///
    /// If it will never have a status, once all its output has been read.
    pub async fn next_update(&mut self) -> Result<Update> {
        if !self.unwritten.1.is_empty() {
            return Ok(Update::Output(
                self.unwritten.0,
                std::mem::take(&mut self.unwritten.1),
            ));
        }
        wait(&self.ticket.driver, waits::update(self.id())).await
    }

    /// As [`wait`](Self::wait), while all unread output of any size goes to `writer`.
    ///
    /// # Errors
    ///
    /// Also if writing fails, or output was skipped before this call. The command goes on.
    pub async fn copy_to(&mut self, mut writer: impl AsyncWrite + Unpin) -> Result<Outcome> {
        let mut next = waits::copy(self.id());
        loop {
            writer.write_all_buf(&mut self.unwritten.1).await?;
            match wait(&self.ticket.driver, &mut next).await? {
                Copy::Write(stream, bytes) => self.unwritten = (stream, bytes),
                Copy::Stop(outcome) => return Ok(writer.flush().await.map(|()| outcome)?),
            }
        }
    }

    /// As [`copy_to`](Self::copy_to), with each stream to its own writer.
    ///
    /// # Errors
    ///
    /// As `copy_to`.
    pub async fn copy_apart(
        &mut self,
        mut stdout: impl AsyncWrite + Unpin,
        mut stderr: impl AsyncWrite + Unpin,
    ) -> Result<Outcome> {
        let mut next = waits::copy(self.id());
        loop {
            match &mut self.unwritten {
                (Stream::Stdout, bytes) => stdout.write_all_buf(bytes).await?,
                (Stream::Stderr, bytes) => stderr.write_all_buf(bytes).await?,
            }
            match wait(&self.ticket.driver, &mut next).await? {
                Copy::Write(stream, bytes) => self.unwritten = (stream, bytes),
                Copy::Stop(outcome) => {
                    stdout.flush().await?;
                    return Ok(stderr.flush().await.map(|()| outcome)?);
                }
            }
        }
    }

    /// Waits for the shell that this command gives, and returns it.
    ///
    /// # Errors
    ///
    /// As the [blocking `enter`](crate::Running::enter).
    pub async fn enter(&mut self) -> Result<Shell> {
        wait(&self.ticket.driver, waits::entered(self.id())).await?;
        Ok(Shell::nested(Handle::within(Arc::clone(&self.ticket))))
    }

    running_methods!();
}
