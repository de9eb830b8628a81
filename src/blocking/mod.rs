//! The blocking shell. Each method that waits blocks on the future of the same name in
//! [`asynchronous`](crate::asynchronous), and runs the shell's event loop while it waits.

mod files;
mod jobs;
mod running;

use std::io::{Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::running::{Running, Running as Job};
use crate::adapter::driver::Driver;
use crate::adapter::event_loop::executor::Executor;
use crate::adapter::handle::Handle;
use crate::adapter::methods::shell_methods;
use crate::adapter::opaque_debug;
use crate::{Command, Connection, Event, Options, Outcome, Result, Status, asynchronous};

/// A live shell that runs commands one after another.
///
/// Clones share the shell, so one thread can interrupt what another runs. When the last is
/// dropped, the shell is hung up on and every process of its session is ended.
///
/// ```
/// # #[cfg(feature = "pty")] {
/// let shell = exitmark::Shell::spawn("sh")?;
/// shell.run("cd /usr && name=world")?.check()?;
/// let greeting = shell.run("printf 'hello %s' $name # no newline")?;
/// assert_eq!(greeting.text(), "hello world");
/// assert_eq!(shell.run("(exit 3)")?.status().code(), Some(3));
/// # }
/// # Ok::<(), exitmark::Error>(())
/// ```
#[derive(Clone)]
pub struct Shell {
    inner: asynchronous::Shell,
    executor: Arc<Executor>,
}

impl Shell {
    /// Starts `program` on a pseudo-terminal with default [`Options`], and waits until its shell is
    /// [ready](Self::ready).
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or gives no shell.
    #[cfg(feature = "pty")]
    pub fn spawn(program: impl Into<crate::Program>) -> Result<Self> {
        let shell = Self::open(crate::Transport::pty(program), Options::new())?;
        shell.ready()?;
        Ok(shell)
    }

    /// Starts a local program. Commands can be queued at once; they run when its shell is ready.
    ///
    /// # Errors
    ///
    /// If the program cannot be started.
    #[cfg(feature = "pipes")]
    pub fn open(transport: crate::Transport, options: Options) -> Result<Self> {
        Self::drive(transport.drive(options)?)
    }

    /// Uses the shell at the other end of a [`Connection`]. Commands can be queued at once.
    ///
    /// # Errors
    ///
    /// If a thread cannot be started.
    pub fn over(connection: Connection, options: Options) -> Result<Self> {
        Self::drive(Driver::new(connection.open()?, None, options))
    }

    /// As [`over`](Self::over), for a connection that is only a reader and a writer.
    ///
    /// # Errors
    ///
    /// If a thread cannot be started.
    pub fn connect(
        reader: impl Read + Send + 'static,
        writer: impl Write + Send + 'static,
        options: Options,
    ) -> Result<Self> {
        Self::over(Connection::new(reader, writer), options)
    }

    pub(crate) fn drive(driver: Driver) -> Result<Self> {
        let owner = Executor::start(driver)?;
        let executor = Arc::clone(&owner.executor);
        let handle = Handle::new(Arc::clone(&executor.driver));
        let inner = asynchronous::Shell::new(handle, Some(Arc::new(owner)));
        Ok(Self { inner, executor })
    }

    /// Waits until the shell has answered.
    ///
    /// # Errors
    ///
    /// [`Error::Handshake`](crate::Error::Handshake) if none does.
    /// [`Error::Question`](crate::Error::Question) if the program asks for a password or the like:
    /// [answer](Self::send_secret), and call this again.
    pub fn ready(&self) -> Result<()> {
        self.block_on(self.inner.ready())
    }

    /// Runs a command as if it were typed, and waits for its result. On time-out it is interrupted,
    /// and the result has its output so far.
    ///
    /// # Errors
    ///
    /// If the command is refused, will never have a status, or prints
    /// [more than 1 GiB](crate::Error::OutputTooLarge). A command that fails is no error.
    pub fn run(&self, command: impl Into<Command>) -> Result<Outcome> {
        self.block_on(self.inner.run(command))
    }

    /// Queues a command, and gives a handle to read it, type into it, wait for it or interrupt it.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn start(&self, command: impl Into<Command>) -> Result<Running> {
        Ok(self.running(self.inner.start(command)?))
    }

    /// Runs several commands in about one round trip, and gives the result of each, in order. A
    /// command that did not run, because one before it failed, has an error as its result.
    ///
    /// ```
    /// # #[cfg(all(unix, feature = "pty"))] {
    /// let shell = exitmark::Shell::spawn("sh")?;
    /// let results = shell.run_batch(["cd /usr", "pwd", "false", "echo never"])?;
    /// assert_eq!(results[1].as_ref().unwrap().text(), "/usr\n");
    /// assert!(results[3].is_err());
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If any command is [refused](crate::session::Refusal). None of them runs then.
    pub fn run_batch(&self, batch: impl Into<crate::Batch>) -> Result<Vec<Result<Outcome>>> {
        self.block_on(self.inner.run_batch(batch))
    }

    /// Queues a batch, and gives a handle to each of its commands.
    ///
    /// # Errors
    ///
    /// As [`run_batch`](Self::run_batch).
    pub fn start_batch(&self, batch: impl Into<crate::Batch>) -> Result<Vec<Running>> {
        let commands = self.inner.start_batch(batch)?.into_iter();
        Ok(commands.map(|command| self.running(command)).collect())
    }

    /// Runs a command that gives a shell, such as `ssh host`, and returns that shell. To answer a
    /// password prompt on the way, use [`start`](Self::start) and [`Running::enter`].
    ///
    /// # Errors
    ///
    /// If no shell answers. The command is then interrupted, and this shell goes on.
    pub fn enter(&self, command: impl Into<Command>) -> Result<Self> {
        let inner = self.block_on(self.inner.enter(command))?;
        let executor = Arc::clone(&self.executor);
        Ok(Self { inner, executor })
    }

    /// Ends a nested shell, and gives the result of the command that started it. Dropping it
    /// leaves it too.
    ///
    /// # Errors
    ///
    /// If this is not a nested shell, or that command will never have a status.
    pub fn leave(&self) -> Result<Outcome> {
        self.block_on(self.inner.leave())
    }

    /// Every event from now on; before the first command, from the very start.
    ///
    /// Once 1 MiB is unread the shell is made to wait, so read them on another thread than the one
    /// that runs commands.
    pub fn events(&self) -> Events {
        Events {
            inner: self.inner.events(),
            executor: Arc::clone(&self.executor),
        }
    }

    /// Ends the outermost shell, for all clones, and tells how it ended.
    pub fn close(&self) -> Status {
        self.block_on(self.inner.close())
    }

    /// The same shell, with methods that give futures. Any executor can poll them: while no thread
    /// blocks on this shell, its background thread moves the bytes and wakes them.
    pub fn as_async(&self) -> &asynchronous::Shell {
        &self.inner
    }

    /// Blocks until a future is ready, and meanwhile moves this shell's bytes on the calling thread.
    /// The future need not be one of this shell's, but it gets no tokio runtime.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.executor.block_on(future)
    }

    /// As [`block_on`](Self::block_on), but gives `None` after `limit`. Call it again with the same
    /// future to go on waiting, for instance after a look for Ctrl-C.
    pub fn block_on_timeout<F: Future + ?Sized>(
        &self,
        future: Pin<&mut F>,
        limit: Duration,
    ) -> Option<F::Output> {
        (self.executor).block_until(future, Instant::now().checked_add(limit))
    }

    fn running(&self, inner: asynchronous::Running) -> Running {
        let executor = Arc::clone(&self.executor);
        Running { inner, executor }
    }

    /// The handle that the crate's own layers, such as files and workflows, are written against.
    pub(crate) fn handle(&self) -> &Handle {
        self.inner.handle()
    }

    shell_methods!();
}

/// A shell's [`Event`]s. The iterator blocks, and ends when the shell has.
pub struct Events {
    inner: asynchronous::Events,
    executor: Arc<Executor>,
}

impl Events {
    /// Adds [`Event::Screen`] for the commands that are queued from now on, though the
    /// shell is not watched. It has their output with the terminal's own line ends, which is what a
    /// real terminal needs to show a full-screen program.
    #[must_use]
    pub fn with_screen(mut self) -> Self {
        self.inner = self.inner.with_screen();
        self
    }
}

impl Iterator for Events {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.executor.block_on(self.inner.next())
    }
}

opaque_debug!(Shell, Events, Running);
