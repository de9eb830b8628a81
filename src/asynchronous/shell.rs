//! The operations on a shell: running commands, entering nested shells, and closing it.

use std::collections::VecDeque;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Events, Running};
use crate::adapter::driver::Driver;
use crate::adapter::event_source::EventSource;
use crate::adapter::handle::{CommandHandle, Handle};
use crate::adapter::methods::shell_methods;
use crate::adapter::{opaque_debug, waits};
use crate::{Command, Outcome, Result, Status};

/// How many commands whose `run` was dropped are kept for [`Shell::reclaim`].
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
    /// Ends the shell when it is dropped. A nested shell has none, so it does not keep the outer
    /// one alive.
    _owner: Option<Arc<dyn Send + Sync + RefUnwindSafe>>,
}

impl Shell {
    pub(crate) fn new(handle: Handle, owner: Option<Arc<dyn Send + Sync + RefUnwindSafe>>) -> Self {
        Self {
            handle,
            dropped: Arc::default(),
            _owner: owner,
        }
    }

    /// Waits until the shell has answered.
    ///
    /// # Errors
    ///
    /// As the [blocking `ready`](crate::Shell::ready).
    pub async fn ready(&self) -> Result<()> {
        self.wait(waits::ready()).await
    }

    /// Runs a command as if it were typed, and waits for its result. On time-out it is interrupted,
    /// and the result has its output so far.
    ///
    /// The command is queued when the future is first polled. If the future is dropped after that,
    /// the command goes on, and [`reclaim`](Self::reclaim) gives it back.
    ///
    /// # Errors
    ///
    /// As the [blocking `run`](crate::Shell::run).
    pub async fn run(&self, command: impl Into<Command>) -> Result<Outcome> {
        let command = (self.handle).submit(command.into().interrupt_on_timeout(true), false)?;
        let outcome = self.wait(waits::outcome(command.id));
        let mut guard = KeepIfDropped(Some(command), &self.dropped);
        let result = outcome.await;
        guard.0 = None;
        result
    }

    /// The latest command whose [`run`](Self::run) was dropped, to interrupt it or to
    /// [wait](Running::wait) for its result with all its output. The last 16 are kept.
    pub fn reclaim(&self) -> Option<Running> {
        let command = self.dropped.lock().pop_back()?;
        command.make_live();
        Some(Running::new(command, None))
    }

    /// Queues a command, and gives a handle to read it, type into it, wait for it or interrupt it.
    ///
    /// # Errors
    ///
    /// If the command is [refused](crate::session::Refusal).
    pub fn start(&self, command: impl Into<Command>) -> Result<Running> {
        Ok(Running::new(
            self.handle.submit(command.into(), true)?,
            None,
        ))
    }

    /// Runs a command that gives a shell, such as `ssh host`, and returns that shell. To answer a
    /// password prompt on the way, use [`start`](Self::start) and [`Running::enter`].
    ///
    /// # Errors
    ///
    /// If no shell answers. The command is then interrupted, and this shell goes on.
    pub async fn enter(&self, command: impl Into<Command>) -> Result<Self> {
        let command = self.handle.submit(command.into().with_terminal(), false)?;
        let id = command.id;
        // The handle is made first, because dropping it backs out of the shell, ready or not.
        let inner = Handle::within(Arc::new(command));
        self.wait(waits::entered(id)).await?;
        Ok(Self::new(inner, None))
    }

    /// Ends a nested shell, and gives the result of the command that started it. Dropping it
    /// leaves it too.
    ///
    /// # Errors
    ///
    /// If this is not a nested shell, or that command will never have a status.
    pub async fn leave(&self) -> Result<Outcome> {
        self.wait(waits::outcome(self.handle.leave()?)).await
    }

    /// Every event from now on; before the first command, from the very start. Once 1 MiB is
    /// unread, the shell is made to wait.
    pub fn events(&self) -> Events {
        Events::subscribe(&self.handle.driver)
    }

    /// Ends the outermost shell, for all clones, and tells how it ended.
    pub async fn close(&self) -> Status {
        self.handle.driver.with(Driver::close);
        self.wait(waits::closed()).await
    }

    /// The handle that the crate's own layers, such as files and workflows, are written against.
    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(crate) async fn wait<T>(&self, condition: impl waits::Condition<T>) -> T {
        self.handle.wait(condition).await
    }

    shell_methods!();
}

/// The commands whose `run` was dropped, oldest first.
#[derive(Default)]
struct Dropped(Mutex<VecDeque<CommandHandle>>);

impl Dropped {
    fn lock(&self) -> MutexGuard<'_, VecDeque<CommandHandle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Moves a command to [`Dropped`] if its `run` is dropped before it has a result.
struct KeepIfDropped<'a>(Option<CommandHandle>, &'a Dropped);

impl Drop for KeepIfDropped<'_> {
    fn drop(&mut self) {
        if let Some(command) = self.0.take().filter(|it| !it.interrupt_on_drop) {
            let mut dropped = self.1.lock();
            if dropped.len() == MAX_DROPPED {
                dropped.pop_front();
            }
            dropped.push_back(command);
        }
    }
}

opaque_debug!(Shell);
