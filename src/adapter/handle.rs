//! The calls that never wait, which the blocking and the async types offer alike.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Instant;

use super::Result;
use super::driver::Driver;
use super::record::Record;
use super::shared::SharedDriver;
use crate::output::Output;
use crate::session::Refusal;
use crate::wrap::Dialect;
use crate::{Command, CommandId, Secret, Status};

/// One shell of a session: the outermost, or a nested one.
#[derive(Clone)]
pub(crate) struct Handle {
    pub(crate) driver: Arc<SharedDriver>,
    nest: Option<Arc<Nest>>,
}

/// Keeps a command's record.
pub(crate) struct CommandHandle {
    pub(crate) driver: Arc<SharedDriver>,
    pub(crate) id: CommandId,
    /// What all handles of the shell within it share.
    nest: Mutex<Weak<Nest>>,
}

/// Leaves a nested shell when its last handle goes.
struct Nest(Arc<CommandHandle>);

/// Keeps a queue of events.
pub(crate) struct Subscription {
    pub(crate) driver: Arc<SharedDriver>,
    pub(crate) key: u64,
}

impl Handle {
    pub(crate) fn new(driver: Arc<SharedDriver>) -> Self {
        Self { driver, nest: None }
    }

    /// The shell within a command that has been entered.
    pub(crate) fn within(outer: Arc<CommandHandle>) -> Self {
        let mut shared = outer.nest.lock().unwrap_or_else(PoisonError::into_inner);
        let nest = shared
            .upgrade()
            .unwrap_or_else(|| Arc::new(Nest(Arc::clone(&outer))));
        *shared = Arc::downgrade(&nest);
        Self {
            driver: Arc::clone(&outer.driver),
            nest: Some(nest),
        }
    }

    pub(crate) fn submit(&self, mut command: Command, is_live: bool) -> Result<CommandHandle> {
        command.inside = self.outer();
        let id = self
            .driver
            .with(|driver, now| driver.submit(now, command, is_live))?;
        Ok(self.ticket(id))
    }

    pub(super) fn ticket(&self, id: CommandId) -> CommandHandle {
        CommandHandle {
            driver: Arc::clone(&self.driver),
            id,
            nest: Mutex::default(),
        }
    }

    /// The command that this shell runs within, if it is nested.
    pub(crate) fn outer(&self) -> Option<CommandId> {
        self.nest.as_ref().map(|nest| nest.0.id)
    }

    /// Starts to leave a nested shell, and gives the command to wait for.
    pub(crate) fn leave(&self) -> Result<CommandId> {
        let outer = self.outer().ok_or(Refusal::NotNested)?;
        self.driver
            .with(|driver, now| driver.session.leave(now, outer));
        Ok(outer)
    }

    /// Queues a command that gives a shell. Dropping the handle backs out of it, ready or not.
    pub(crate) fn begin_entering(&self, command: Command) -> Result<(Self, CommandId)> {
        let ticket = Arc::new(self.submit(command.with_terminal(), false)?);
        let id = ticket.id;
        Ok((Self::within(ticket), id))
    }

    /// Changes the driver, unless this is a nested shell that has gone: an outer one is there now.
    fn if_alive(&self, change: impl FnOnce(&mut Driver, Instant) -> Result<()>) -> Result<()> {
        self.driver.with(|driver, now| match self.outer() {
            Some(outer) if !driver.session.is_entered(outer) => Err(Refusal::Closed.into()),
            _ => change(driver, now),
        })
    }

    pub(crate) fn send(&self, input: Input<'_>) -> Result<()> {
        self.if_alive(|driver, now| driver.send(now, input))
    }

    pub(crate) fn interrupt(&self) {
        // A shell that has gone has nothing to stop.
        let _ = self.if_alive(|driver, now| {
            driver.session.interrupt_foreground(now);
            Ok(())
        });
    }

    pub(crate) fn subscribe(&self) -> Subscription {
        Subscription {
            driver: Arc::clone(&self.driver),
            key: self.driver.with(|driver, _| driver.subscribers.subscribe()),
        }
    }

    pub(crate) fn dialect(&self) -> Option<Dialect> {
        self.driver.with(|driver, _| driver.session.dialect())
    }

    /// That of a command that sets none.
    pub(crate) fn timeout(&self) -> std::time::Duration {
        self.driver.with(|driver, _| driver.options.timeout)
    }

    pub(crate) fn exit_status(&self) -> Option<Status> {
        self.driver.with(|driver, _| driver.exit)
    }
}

/// What a caller types.
pub(crate) enum Input<'a> {
    Keys(&'a [u8]),
    Secret(Secret),
}

impl Driver {
    /// Types `input` into a command, unless that has ended and the shell would run it.
    pub(crate) fn send_to(&mut self, now: Instant, id: CommandId, input: Input<'_>) -> Result<()> {
        match self.session.has_turn(id) {
            true => self.send(now, input),
            false => Err(Refusal::NotRunning(id).into()),
        }
    }

    fn send(&mut self, now: Instant, input: Input<'_>) -> Result<()> {
        match input {
            Input::Keys(keys) => self.session.send(now, keys)?,
            Input::Secret(secret) => self.session.send_secret(now, secret)?,
        }
        self.on_input();
        Ok(())
    }
}

impl SharedDriver {
    pub(crate) fn resize(&self, cols: u16, rows: u16) -> Result<()> {
        self.with(|driver, _| {
            driver.io.resize(cols, rows)?;
            #[cfg(feature = "screen")]
            driver.resize_screen();
            Ok(())
        })
    }
}

impl CommandHandle {
    pub(crate) fn send(&self, input: Input<'_>) -> Result<()> {
        self.driver
            .with(|driver, now| driver.send_to(now, self.id, input))
    }

    pub(crate) fn interrupt(&self) {
        self.driver.with(|driver, now| {
            if let Some(record) = driver.records.get_mut(&self.id) {
                // The next wait is for the interrupt to work, and not for what came before it.
                record.is_overdue = false;
                record.prompt = None;
            }
            driver.interrupt(now, self.id);
        });
    }

    /// Lets a command that was `run` be read as it goes on.
    #[cfg(feature = "async")]
    pub(crate) fn make_live(&self) {
        self.driver.with(|driver, now| {
            if let Some(record) = driver.records.get_mut(&self.id) {
                record.make_live(now, driver.options.capture_limit);
            }
        });
    }

    pub(crate) fn take_output(&self) -> Output {
        self.driver.with(|driver, _| {
            let record = driver.records.get_mut(&self.id);
            record.and_then(Record::take_output).unwrap_or_default()
        })
    }
}

impl Drop for CommandHandle {
    fn drop(&mut self) {
        self.driver.with(|driver, _| {
            driver.jobs.release(self.id);
            driver.records.remove(&self.id)
        });
    }
}

impl Drop for Nest {
    fn drop(&mut self) {
        self.0
            .driver
            .with(|driver, now| driver.session.leave(now, self.0.id));
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.driver
            .with(|driver, _| driver.subscribers.unsubscribe(self.key));
    }
}

/// The methods of a `Shell` with a field `handle`.
macro_rules! shell_methods {
    () => {
        /// Types raw keys, to the running command or at the prompt.
        ///
        /// # Errors
        ///
        /// If the shell has ended or has no terminal, or more than 1 MiB of input would be waiting.
        pub fn send(&self, keys: impl AsRef<[u8]>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Keys(keys.as_ref());
            self.handle.send(input)
        }

        /// Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.
        ///
        /// # Errors
        ///
        /// As [`send`](Self::send); if nothing runs or waits that could read it; or if the shell's
        /// secrets would pass 64 KiB together.
        pub fn send_secret(&self, secret: impl Into<$crate::Secret>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Secret(secret.into());
            self.handle.send(input)
        }

        /// Stops whatever holds the shell: the running command, or else the next in line and
        /// whatever was started by hand. It sends Ctrl-C, and then tries harder means, but not on
        /// what a [watching](crate::Options::watched) person started.
        pub fn interrupt(&self) {
            self.handle.interrupt();
        }

        /// Sets the size of the terminal, to at least 10 by 2. It does nothing to pipes, or to a
        /// [connection](crate::Connection::on_resize) that cannot be resized.
        ///
        /// # Errors
        ///
        /// If the system refuses.
        pub fn resize(&self, cols: u16, rows: u16) -> $crate::Result<()> {
            self.handle.driver.resize(cols, rows)
        }

        /// The dialect of the innermost shell, once one has answered.
        pub fn dialect(&self) -> Option<$crate::wrap::Dialect> {
            self.handle.dialect()
        }

        /// How the outermost shell, or the link to it, has ended; `None` while it lives.
        pub fn exit_status(&self) -> Option<$crate::Status> {
            self.handle.exit_status()
        }
    };
}

/// The methods of a `Running` with a field `ticket`.
macro_rules! running_methods {
    () => {
        /// The id that this command has in [events](crate::Event).
        pub fn id(&self) -> $crate::CommandId {
            self.ticket.id
        }

        /// Types raw keys into the command. Enter is `"\r"`, and Ctrl-D is `"\x04"`.
        ///
        /// # Errors
        ///
        /// If the command has ended or waits behind another, if the shell has no terminal, or if
        /// more than 1 MiB of input would be waiting.
        pub fn send(&self, keys: impl AsRef<[u8]>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Keys(keys.as_ref());
            self.ticket.send(input)
        }

        /// Types a secret and Enter, once a program reads. It then reads `[secret]` in all output.
        ///
        /// # Errors
        ///
        /// As [`send`](Self::send), or if the shell's secrets would pass 64 KiB together.
        pub fn send_secret(&self, secret: impl Into<$crate::Secret>) -> $crate::Result<()> {
            let input = $crate::adapter::handle::Input::Secret(secret.into());
            self.ticket.send(input)
        }

        /// Stops the command: Ctrl-C, then harder means. It finishes with its real status, or is
        /// cancelled if it has not started. [`wait`](Self::wait) tells which. If it was entered, its
        /// shell is interrupted and left.
        pub fn interrupt(&self) {
            self.ticket.interrupt();
        }

        /// What the command has printed since the last call, stdout and stderr together, within
        /// the [capture limit](crate::Options::capture_limit). Its final result still has it all.
        /// Half a character or escape sequence waits for its other half, or for the command's end.
        pub fn take_output(&mut self) -> $crate::output::Output {
            self.ticket.take_output()
        }

        #[cfg(feature = "screen")]
        $crate::adapter::screens::screen_methods!();
    };
}

pub(crate) use {running_methods, shell_methods};
