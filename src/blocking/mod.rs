//! The blocking shell.

mod event_loop;
mod files;
mod job;
mod running;
mod sleeper;

use std::io::{Read, Write};
use std::sync::Arc;
use std::thread::JoinHandle;

use self::event_loop::Pump;
pub use self::job::Job;
pub use self::running::Running;
use crate::adapter::driver::Driver;
use crate::adapter::handle::{Handle, Subscription, shell_methods};
use crate::adapter::{opaque_debug, waits};
use crate::{Command, Connection, Event, Options, Outcome, Result, Status};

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
    handle: Handle,
    pump: Arc<Pump>,
    /// A nested shell does not keep the outer one alive.
    _owner: Option<Arc<Owner>>,
}

/// Ends the shell when dropped.
struct Owner {
    pump: Arc<Pump>,
    keeper: Option<JoinHandle<()>>,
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
        let (pump, keeper) = Pump::start(driver)?;
        Ok(Self {
            handle: Handle::new(Arc::clone(&pump.driver)),
            _owner: Some(Arc::new(Owner {
                pump: Arc::clone(&pump),
                keeper: Some(keeper),
            })),
            pump,
        })
    }

    /// Waits until the shell has answered.
    ///
    /// # Errors
    ///
    /// [`Error::Handshake`](crate::Error::Handshake) if none does.
    /// [`Error::Question`](crate::Error::Question) if the program asks for a password or the like:
    /// [answer](Self::send_secret), and call this again.
    pub fn ready(&self) -> Result<()> {
        self.pump.wait(waits::ready())
    }

    /// Runs a command as if it were typed, and waits for its result. On time-out it is interrupted,
    /// and the result has its output so far.
    ///
    /// # Errors
    ///
    /// If the command is refused, or will never have a status. A command that fails is no error.
    pub fn run(&self, command: impl Into<Command>) -> Result<Outcome> {
        let ticket = self
            .handle
            .submit(command.into().interrupt_on_timeout(true), false)?;
        self.pump.wait(waits::outcome(ticket.id))
    }

    /// Queues a command, and gives a handle to read it, type into it, wait for it or interrupt it.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn start(&self, command: impl Into<Command>) -> Result<Running> {
        Ok(Running {
            ticket: Arc::new(self.handle.submit(command.into(), true)?),
            pump: Arc::clone(&self.pump),
        })
    }

    /// Runs a command that gives a shell, such as `ssh host`, and returns that shell. To answer a
    /// password prompt on the way, use [`start`](Self::start) and [`Running::enter`].
    ///
    /// # Errors
    ///
    /// If no shell answers. The command is then interrupted, and this shell goes on.
    pub fn enter(&self, command: impl Into<Command>) -> Result<Self> {
        let (inner, id) = self.handle.begin_entering(command.into())?;
        self.pump.wait(waits::entered(id))?;
        Ok(Self::nested(inner, &self.pump))
    }

    fn nested(handle: Handle, pump: &Arc<Pump>) -> Self {
        Self {
            handle,
            pump: Arc::clone(pump),
            _owner: None,
        }
    }

    /// Ends a nested shell, and gives the result of the command that started it. Dropping it
    /// leaves it too.
    ///
    /// # Errors
    ///
    /// If this is not a nested shell, or that command will never have a status.
    pub fn leave(&self) -> Result<Outcome> {
        self.pump.wait(waits::outcome(self.handle.leave()?))
    }

    /// Every event from now on; before the first command, from the very start.
    ///
    /// Once 1 MiB is unread the shell is made to wait, so read them on another thread than the one
    /// that runs commands.
    pub fn events(&self) -> Events {
        Events {
            subscription: self.handle.subscribe(),
            pump: Arc::clone(&self.pump),
        }
    }

    /// Ends the outermost shell, for all clones, and tells how it ended.
    pub fn close(&self) -> Status {
        self.pump.close()
    }

    /// The calls that never wait, for workflows.
    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(crate) fn wait<T>(&self, condition: impl waits::Condition<T>) -> T {
        self.pump.wait(condition)
    }

    shell_methods!();
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.pump.close();
        if let Some(keeper) = self.keeper.take() {
            keeper.thread().unpark();
            // If it panicked, that has been printed.
            let _ = keeper.join();
        }
    }
}

/// A shell's [`Event`]s. The iterator blocks, and ends when the shell has.
pub struct Events {
    subscription: Subscription,
    pump: Arc<Pump>,
}

impl Iterator for Events {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.pump.wait(waits::event(self.subscription.key))
    }
}

opaque_debug!(Shell, Events, Running);
