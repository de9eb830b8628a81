//! The blocking handle of a command or a job that has been started.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;

use super::Shell;
use crate::adapter::event_loop::executor::Executor;
use crate::adapter::handle::CommandHandle;
use crate::adapter::io::Blocking;
use crate::adapter::methods::running_methods;
use crate::{Found, JobToken, Outcome, Result, State, Update, asynchronous};

/// A command or a [job](Shell::background) that is queued or running. `Running` and `Job` are two
/// names for this type. A job has no terminal, so it takes no keys and shows no screen.
///
/// Clones share the command, so one thread can read it while another interrupts it. Dropping the
/// last lets the command go on.
///
/// [`next_update`](Self::next_update), [`copy_to`](Self::copy_to) and
/// [`take_output`](Self::take_output) read the output while it comes. Once 1 MiB is unread, the command
/// is made to wait. The other waits lift that, so a server never blocks on its log: from then on unread
/// output is held in memory, up to [`Outcome::MAX_OUTPUT`].
///
/// The final [`Outcome`] has all output that you have not read. It has what you have read too, up to
/// 4 MiB, and past that at least the first and the last 1 MiB. So streaming takes little memory.
///
/// ```
/// # #[cfg(feature = "pty")] {
/// use std::time::Duration;
/// use exitmark::{Found, Regex, Shell};
///
/// let shell = Shell::spawn("sh")?;
/// let server = shell.start("echo 'listening on 8080'; sleep 60")?;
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
#[derive(Clone)]
pub struct Running {
    pub(super) inner: asynchronous::Running,
    pub(super) executor: Arc<Executor>,
}

impl Running {
    /// Waits until the command ends or times out. After a time-out it is
    /// [still running](Outcome::still_running); a further wait lasts up to the longest of its
    /// time-out, the shell's, and 30 seconds. So does every wait for a job.
    ///
    /// # Errors
    ///
    /// If it will never have a status, or its output is [too large](crate::Error::OutputTooLarge).
    pub fn wait(&self) -> Result<Outcome> {
        self.block_on(self.inner.wait())
    }

    /// Waits until the command ends, but no longer than `limit`. Neither a question nor its time-out
    /// ends the wait. If it is [still running](Outcome::still_running), the result has its output so far.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    pub fn wait_at_most(&self, limit: Duration) -> Result<Outcome> {
        self.block_on(self.inner.wait_at_most(limit))
    }

    /// Waits until the command ends or waits for input, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait_timeout(&self, limit: Duration) -> Result<State> {
        self.block_on(self.inner.wait_timeout(limit))
    }

    /// Waits until the command's plain text matches `pattern` or the command ends, but no longer
    /// than `limit`. Each search starts after the last match. A match may span up to 64 KiB.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    pub fn wait_for(&self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.block_on(self.inner.wait_for(pattern, limit))
    }

    /// Waits until the [screen](Self::screen)'s text matches `pattern` or the command ends, but no
    /// longer than `limit`.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub fn wait_for_screen(&self, pattern: &Regex, limit: Duration) -> Result<Found> {
        self.block_on(self.inner.wait_for_screen(pattern, limit))
    }

    /// Waits until the [screen](Self::screen) has not changed for `quiet` or the command ends, but
    /// no longer than `limit`. A still screen does not mean that the command is done.
    ///
    /// # Errors
    ///
    /// If it will never have a status.
    #[cfg(feature = "screen")]
    pub fn wait_for_still_screen(&self, quiet: Duration, limit: Duration) -> Result<Found> {
        self.block_on(self.inner.wait_for_still_screen(quiet, limit))
    }

    /// Waits for the next thing that the command does.
    ///
    /// # Errors
    ///
    /// If it will never have a status, once all its output has been read.
    pub fn next_update(&self) -> Result<Update> {
        self.block_on(self.inner.next_update())
    }

    /// As [`wait`](Self::wait), while all unread output of any size goes to `writer`, stdout and
    /// stderr together.
    ///
    /// # Errors
    ///
    /// Also if writing fails, or output was [skipped](Update::Skipped) before this call. The command
    /// goes on, and another call begins with the first byte that was not written.
    pub fn copy_to(&self, writer: impl Write) -> Result<Outcome> {
        self.block_on(
            self.inner
                .copy(Blocking(writer), None::<Blocking<io::Sink>>),
        )
    }

    /// As [`copy_to`](Self::copy_to), with each stream to its own writer. On a terminal all output is
    /// stdout, unless the command [keeps stderr apart](crate::Command::separate_stderr).
    ///
    /// # Errors
    ///
    /// As `copy_to`.
    pub fn copy_apart(&self, stdout: impl Write, stderr: impl Write) -> Result<Outcome> {
        self.block_on(self.inner.copy(Blocking(stdout), Some(Blocking(stderr))))
    }

    /// Waits for the shell that this command gives, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::Handshake`](crate::Error::Handshake) if none answers.
    /// [`Error::Question`](crate::Error::Question) if the command asks for a password or the like:
    /// [answer](Self::send_secret), and call this again.
    pub fn enter(&self) -> Result<Shell> {
        let inner = self.block_on(self.inner.enter())?;
        let executor = Arc::clone(&self.executor);
        Ok(Shell { inner, executor })
    }

    /// What attaches to this job, if it is a detached one.
    pub fn token(&self) -> Option<&JobToken> {
        self.inner.token()
    }

    /// The same command, with methods that give futures. See [`Shell::as_async`].
    pub fn as_async(&self) -> &asynchronous::Running {
        &self.inner
    }

    fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.executor.block_on(future)
    }

    fn command(&self) -> &CommandHandle {
        self.inner.command()
    }

    running_methods!();
}
