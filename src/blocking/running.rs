//! The handle of a command that was started.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;

use super::Shell;
use super::event_loop::Pump;
use crate::adapter::handle::{CommandHandle, Handle, running_methods};
use crate::adapter::waits::{self, Copy};
#[cfg(feature = "screen")]
use crate::adapter::{screen_wait::Awaited, screens};
use crate::{Found, Outcome, Result, State, Stream, Update};

/// A command that is queued or running. Dropping the handle lets the command go on.
///
/// Output waits for [`next_update`](Self::next_update), and once 1 MiB is unread the command is made
/// to wait. The other waits lift that, so a server never blocks on its log: from then on the oldest
/// unread output is [skipped](Update::Skipped).
///
/// ```
/// # #[cfg(feature = "pty")] {
/// use std::time::Duration;
/// use exitmark::{Found, Regex, Shell};
///
/// let shell = Shell::spawn("sh")?;
/// let mut server = shell.start("echo 'listening on 8080'; sleep 60")?;
/// let ready = Regex::new(r"listening on (\d+)")?;
/// let Found::Match(line) = server.wait_for(&ready, Duration::from_secs(30))? else {
///     panic!("it did not start");
/// };
/// assert_eq!(line.get(1), Some("8080"));
/// server.interrupt();
/// assert!(!server.wait()?.success());
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Running {
    pub(super) ticket: Arc<CommandHandle>,
    pub(super) pump: Arc<Pump>,
}

impl Running {
    /// Waits until the command ends or times out. After a time-out it is
    /// [still running](Outcome::still_running); a further wait lasts up to the longest of its
    /// time-out, the shell's, and 30 seconds.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait(&mut self) -> Result<Outcome> {
        self.pump.wait(waits::outcome(self.id()))
    }

    /// Waits until the command ends or waits for input, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait_timeout(&mut self, limit: Duration) -> Result<State> {
        self.pump.wait(waits::state(self.id(), limit))
    }

    /// Waits until the command's plain text matches `pattern` or the command ends, but no longer
    /// than `limit`. Each search starts after the last match. A match may span up to 64 KiB.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait_for(&mut self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.pump.wait(waits::pattern(self.id(), pattern, limit))
    }

    /// Waits until the [screen](Self::screen)'s text matches `pattern` or the command ends, but no
    /// longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub fn wait_for_screen(&mut self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.pump.wait(screens::screen(
            self.id(),
            Awaited::Pattern(pattern.clone()),
            limit,
        ))
    }

    /// Waits until the [screen](Self::screen) has not changed for `quiet` or the command ends, but
    /// no longer than `limit`. A still screen does not mean that the command is done.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub fn wait_for_still_screen(&mut self, quiet: Duration, limit: Duration) -> Result<Found> {
        self.pump
            .wait(screens::screen(self.id(), Awaited::Still(quiet), limit))
    }

    /// Waits for the next thing that the command does.
    ///
    /// # Errors
    ///
    /// If it will never have a status, once all its output has been read.
    pub fn next_update(&mut self) -> Result<Update> {
        self.pump.wait(waits::update(self.id()))
    }

    /// As [`wait`](Self::wait), while all unread output of any size goes to `writer`, stdout and
    /// stderr together.
    ///
    /// # Errors
    ///
    /// Also if writing fails, or output was skipped before this call. The command goes on.
    pub fn copy_to(&mut self, mut writer: impl Write) -> Result<Outcome> {
        let outcome = self.copy(|_, bytes| writer.write_all(bytes))?;
        Ok(writer.flush().map(|()| outcome)?)
    }

    /// As [`copy_to`](Self::copy_to), with each stream to its own writer. On a terminal all output is
    /// stdout.
    ///
    /// # Errors
    ///
    /// As `copy_to`.
    pub fn copy_apart(
        &mut self,
        mut stdout: impl Write,
        mut stderr: impl Write,
    ) -> Result<Outcome> {
        let outcome = self.copy(|stream, bytes| match stream {
            Stream::Stdout => stdout.write_all(bytes),
            Stream::Stderr => stderr.write_all(bytes),
        })?;
        Ok(stdout.flush().and(stderr.flush()).map(|()| outcome)?)
    }

    fn copy(&mut self, mut write: impl FnMut(Stream, &[u8]) -> io::Result<()>) -> Result<Outcome> {
        let mut next = waits::copy(self.id());
        loop {
            match self.pump.wait(&mut next)? {
                Copy::Write(stream, bytes) => write(stream, &bytes)?,
                Copy::Stop(outcome) => return Ok(outcome),
            }
        }
    }

    /// Waits for the shell that this command gives, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::Handshake`](crate::Error::Handshake) if none answers.
    /// [`Error::Question`](crate::Error::Question) if the command asks for a password or the like:
    /// [answer](Self::send_secret), and call this again.
    pub fn enter(&mut self) -> Result<Shell> {
        self.pump.wait(waits::entered(self.id()))?;
        Ok(Shell::nested(
            Handle::within(Arc::clone(&self.ticket)),
            &self.pump,
        ))
    }

    running_methods!();
}
