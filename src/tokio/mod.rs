//! The async shell, for tokio; and a [`Decoder`] and a [`Strip`] for those who own their loop.
//!
//! It reads like the [blocking shell](crate::Shell), and takes the same `Transport` and
//! [`Options`]. A local shell on Unix is one task, and no thread. Every future is `Send`, and can be
//! dropped at any point without confusing the shell.
//!
//! The feature `async` gives all of this but local shells, and `tokio` adds those.
//!
//! ```
//! # #[cfg(not(feature = "pty"))] fn main() {}
//! # #[cfg(feature = "pty")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> exitmark::Result<()> {
//! let shell = exitmark::tokio::Shell::spawn("sh").await?;
//! let (first, second) = tokio::join!(shell.run("n=2"), shell.run("echo $((n * 21))"));
//! first?.check()?;
//! assert_eq!(second?.text(), "42\n");
//! # Ok(())
//! # }
//! ```

mod codec;
mod event_loop;
mod files;
mod job;
mod running;

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite};

pub use self::codec::{Decoder, Frame, Strip};
use self::event_loop::wait;
pub use self::job::Job;
pub use self::running::Running;
use crate::adapter::driver::Driver;
use crate::adapter::handle::{CommandHandle, Handle, Subscription, shell_methods};
use crate::adapter::opaque_debug;
use crate::adapter::shared::SharedDriver;
use crate::adapter::waiters::Waiter;
use crate::adapter::waits::{self, Wait};
pub use crate::ports::connection::tasks::Connection;
use crate::{Command, Event, Options, Outcome, Result, Status};

/// How many dropped `run`s wait to be reclaimed.
const MAX_DROPPED: usize = 16;

/// A live shell that runs commands one after another. See the [blocking one](crate::Shell) for
/// more on each method.
///
/// Clones share the shell, so several tasks can queue commands, type, resize and interrupt. When
/// the last is dropped, the shell is hung up on and every process of its session is ended.
#[derive(Clone)]
pub struct Shell {
    handle: Handle,
    dropped: Arc<Dropped>,
    /// A nested shell does not keep the outer one alive.
    _owner: Option<Arc<Owner>>,
}

/// Has the pump end the shell when dropped.
struct Owner(Arc<SharedDriver>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.with(Driver::close);
    }
}

/// Commands whose `run` was dropped, oldest first.
#[derive(Default)]
struct Dropped(Mutex<VecDeque<CommandHandle>>);

impl Dropped {
    fn lock(&self) -> MutexGuard<'_, VecDeque<CommandHandle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Hands a ticket to [`Dropped`], unless it has been taken.
struct KeepIfDropped<'a>(Option<CommandHandle>, &'a Dropped);

impl Drop for KeepIfDropped<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.0.take() {
            let mut dropped = self.1.lock();
            if dropped.len() == MAX_DROPPED {
                dropped.pop_front();
            }
            dropped.push_back(ticket);
        }
    }
}

impl Shell {
    /// Starts `program` on a pseudo-terminal with default [`Options`], and waits until its shell is
    /// [ready](Self::ready).
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or gives no shell.
    #[cfg(feature = "pty")]
    pub async fn spawn(program: impl Into<crate::Program>) -> Result<Self> {
        let shell = Self::open(crate::Transport::pty(program), Options::new())?;
        shell.ready().await?;
        Ok(shell)
    }

    /// Starts a local program. Commands can be queued at once; they run when its shell is ready.
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or there is no tokio runtime. The runtime must have I/O
    /// and time enabled.
    #[cfg(feature = "pipes")]
    pub fn open(transport: crate::Transport, options: Options) -> Result<Self> {
        Self::drive(transport.drive(options)?)
    }

    /// Uses the shell at the other end of a [`Connection`]. Commands can be queued at once.
    ///
    /// # Errors
    ///
    /// If there is no tokio runtime. The runtime must have time enabled.
    pub fn over(connection: Connection, options: Options) -> Result<Self> {
        Self::drive(Driver::new(connection.open()?, None, options))
    }

    /// As [`over`](Self::over), for a connection that is only a reader and a writer.
    ///
    /// # Errors
    ///
    /// If there is no tokio runtime. The runtime must have time enabled.
    pub fn connect(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
        options: Options,
    ) -> Result<Self> {
        Self::over(Connection::new(reader, writer), options)
    }

    pub(crate) fn drive(driver: Driver) -> Result<Self> {
        let driver = Arc::new(SharedDriver::new(driver));
        event_loop::spawn(Arc::clone(&driver))?;
        Ok(Self {
            handle: Handle::new(Arc::clone(&driver)),
            dropped: Arc::default(),
            _owner: Some(Arc::new(Owner(driver))),
        })
    }

    /// Waits until the shell has answered.
    ///
    /// # Errors
    ///
    /// As the [blocking `ready`](crate::Shell::ready).
    pub async fn ready(&self) -> Result<()> {
        wait(&self.handle.driver, waits::ready()).await
    }

    /// Runs a command as if it were typed, and waits for its result. On time-out it is interrupted,
    /// and the result has its output so far.
    ///
    /// The command is queued when the future is first polled. If the future is dropped after that,
    /// the command goes on, and [`reclaim`](Self::reclaim) gives it back.
    ///
    /// # Errors
    ///
    /// If the command is refused, or will never have a status. A command that fails is no error.
    pub async fn run(&self, command: impl Into<Command>) -> Result<Outcome> {
        let ticket = self
            .handle
            .submit(command.into().interrupt_on_timeout(true), false)?;
        let id = ticket.id;
        let mut guard = KeepIfDropped(Some(ticket), &self.dropped);
        let result = wait(&self.handle.driver, waits::outcome(id)).await;
        guard.0 = None;
        result
    }

    /// The latest command whose [`run`](Self::run) was dropped, to interrupt it or to
    /// [wait](Running::wait) for its result with all its output. The last 16 are kept.
    pub fn reclaim(&self) -> Option<Running> {
        let ticket = self.dropped.lock().pop_back()?;
        ticket.make_live();
        Some(Running::new(ticket))
    }

    /// Queues a command, and gives a handle to read it, type into it, wait for it or interrupt it.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn start(&self, command: impl Into<Command>) -> Result<Running> {
        Ok(Running::new(self.handle.submit(command.into(), true)?))
    }

    /// Runs a command that gives a shell, such as `ssh host`, and returns that shell. To answer a
    /// password prompt on the way, use [`start`](Self::start) and [`Running::enter`].
    ///
    /// # Errors
    ///
    /// If no shell answers. The command is then interrupted, and this shell goes on.
    pub async fn enter(&self, command: impl Into<Command>) -> Result<Self> {
        let (inner, id) = self.handle.begin_entering(command.into())?;
        wait(&self.handle.driver, waits::entered(id)).await?;
        Ok(Self::nested(inner))
    }

    fn nested(handle: Handle) -> Self {
        Self {
            handle,
            dropped: Arc::default(),
            _owner: None,
        }
    }

    /// Ends a nested shell, and gives the result of the command that started it. Dropping it
    /// leaves it too.
    ///
    /// # Errors
    ///
    /// If this is not a nested shell, or that command will never have a status.
    pub async fn leave(&self) -> Result<Outcome> {
        wait(&self.handle.driver, waits::outcome(self.handle.leave()?)).await
    }

    /// Every event from now on; before the first command, from the very start. Once 1 MiB is
    /// unread, the shell is made to wait.
    pub fn events(&self) -> Events {
        Events(self.handle.subscribe(), Waiter::default())
    }

    /// Ends the outermost shell, for all clones, and tells how it ended.
    pub async fn close(&self) -> Status {
        self.handle.driver.with(Driver::close);
        wait(&self.handle.driver, waits::closed()).await
    }

    /// The calls that never wait, for the router and for workflows.
    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(crate) async fn wait<T>(&self, condition: impl waits::Condition<T>) -> T {
        wait(&self.handle.driver, condition).await
    }

    shell_methods!();
}

/// A shell's [`Event`]s, as a [`Stream`](futures_core::Stream) that ends when the shell has.
pub struct Events(Subscription, Waiter);

impl Events {
    /// The next event, without the need for a stream library.
    pub async fn next(&mut self) -> Option<Event> {
        wait(&self.0.driver, waits::event(self.0.key)).await
    }
}

impl futures_core::Stream for Events {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        match self
            .0
            .driver
            .check(&mut waits::event(self.0.key), &self.1, cx.waker())
        {
            Wait::Done(event) => Poll::Ready(event),
            Wait::Pending(_) => Poll::Pending,
        }
    }
}

opaque_debug!(Shell, Events, Running);
