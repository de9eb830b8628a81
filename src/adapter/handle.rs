//! The crate's own handles to a shell and to a command. The public types and the layers above, such
//! as files and workflows, are written against these.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Instant;

use bytes::Bytes;

use super::driver::Driver;
use super::record::Record;
use super::shared::SharedDriver;
use super::waits::{self, Condition};
use super::{Outcome, Result, Update};
use crate::output::Output;
use crate::session::Refusal;
use crate::wrap::Dialect;
use crate::{Batch, Command, CommandId, Secret, Status, Stream};

/// One shell of a session: the outermost, or a nested one.
#[derive(Clone)]
pub(crate) struct Handle {
    pub(crate) driver: Arc<SharedDriver>,
    nested: Option<Arc<NestedShell>>,
}

/// One command or job. The driver keeps its record until this is dropped.
pub(crate) struct CommandHandle {
    pub(crate) driver: Arc<SharedDriver>,
    pub(crate) id: CommandId,
    /// The shell within this command, while there is a handle to it.
    nested: Mutex<Weak<NestedShell>>,
    pub(crate) interrupt_on_drop: bool,
}

/// Leaves a nested shell when its last handle goes.
struct NestedShell(Arc<CommandHandle>);

impl Handle {
    pub(crate) fn new(driver: Arc<SharedDriver>) -> Self {
        Self {
            driver,
            nested: None,
        }
    }

    /// The shell within a command that has been entered.
    pub(crate) fn within(outer: Arc<CommandHandle>) -> Self {
        let mut shared = outer.nested.lock().unwrap_or_else(PoisonError::into_inner);
        let nested = shared
            .upgrade()
            .unwrap_or_else(|| Arc::new(NestedShell(Arc::clone(&outer))));
        *shared = Arc::downgrade(&nested);
        Self {
            driver: Arc::clone(&outer.driver),
            nested: Some(nested),
        }
    }

    /// Queues a command. With `is_live`, its output can be read while it runs.
    pub(crate) fn submit(&self, mut command: Command, is_live: bool) -> Result<CommandHandle> {
        self.claim(&mut command, is_live);
        let interrupt_on_drop = command.interrupt_on_drop;
        let id = self
            .driver
            .with(|driver, now| driver.submit(now, command, is_live))?;
        let mut handle = self.command(id);
        handle.interrupt_on_drop = interrupt_on_drop;
        Ok(handle)
    }

    /// Queues the commands of a batch, or none of them.
    pub(crate) fn submit_batch(
        &self,
        mut batch: Batch,
        is_live: bool,
    ) -> Result<Vec<CommandHandle>> {
        (batch.commands.iter_mut()).for_each(|command| self.claim(command, is_live));
        let on_drop: Vec<bool> = (batch.commands.iter())
            .map(|it| it.interrupt_on_drop)
            .collect();
        let ids = (self.driver).with(|driver, now| driver.submit_batch(now, batch, is_live))?;
        let handles = ids.into_iter().zip(on_drop).map(|(id, interrupt_on_drop)| {
            let mut handle = self.command(id);
            handle.interrupt_on_drop = interrupt_on_drop;
            handle
        });
        Ok(handles.collect())
    }

    /// Makes a command one of this shell's.
    fn claim(&self, command: &mut Command, is_live: bool) {
        command.inside = self.outer();
        command.has_no_handle = !is_live;
        (command.stream.iter()).for_each(|stream| stream.connect(&self.driver));
    }

    pub(crate) async fn wait<T>(&self, condition: impl Condition<T>) -> T {
        self.driver.wait(condition).await
    }

    pub(super) fn command(&self, id: CommandId) -> CommandHandle {
        CommandHandle {
            driver: Arc::clone(&self.driver),
            id,
            nested: Mutex::default(),
            interrupt_on_drop: false,
        }
    }

    /// The command that this shell runs within, if it is nested.
    pub(crate) fn outer(&self) -> Option<CommandId> {
        self.nested.as_ref().map(|nested| nested.0.id)
    }

    /// Starts to leave a nested shell, and gives the command to wait for.
    pub(crate) fn leave(&self) -> Result<CommandId> {
        let outer = self.outer().ok_or(Refusal::NotNested)?;
        self.driver
            .with(|driver, now| driver.session.leave(now, outer));
        Ok(outer)
    }

    /// Changes the driver, unless this is a nested shell that has gone. The change would then hit
    /// the outer shell.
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

    pub(crate) fn dialect(&self) -> Option<Dialect> {
        self.driver.with(|driver, _| driver.session.dialect())
    }

    /// The time-out of a command that sets none.
    pub(crate) fn timeout(&self) -> std::time::Duration {
        self.driver.with(|driver, _| driver.options.timeout)
    }

    pub(crate) fn exit_status(&self) -> Option<Status> {
        self.driver.with(|driver, _| driver.exit)
    }

    /// Whether this handle's shell has ended, or the link to it has.
    #[cfg(feature = "agent")]
    pub(crate) fn has_ended(&self) -> bool {
        self.driver.with(|driver, _| {
            let is_left = |outer| !driver.session.is_entered(outer);
            driver.exit.is_some() || self.outer().is_some_and(is_left)
        })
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
        if self.jobs.has(id) {
            return self.send_to_job(now, id, input);
        }
        match input {
            Input::Keys(keys) => self.session.send_to(now, id, keys)?,
            Input::Secret(secret) if self.session.receives_input(id) => {
                self.session.send_secret(now, secret)?
            }
            Input::Secret(_) => return Err(Refusal::NotRunning(id).into()),
        }
        self.on_input();
        Ok(())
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
        self.with(|driver, now| {
            driver.io.resize(cols, rows)?;
            driver.resize_jobs(now);
            #[cfg(feature = "screen")]
            driver.resize_screen();
            Ok(())
        })
    }
}

impl CommandHandle {
    /// Waits until the command ends or times out.
    pub(crate) async fn outcome(&self) -> Result<Outcome> {
        self.driver.wait(waits::outcome(self.id)).await
    }

    /// Waits for the next thing that a live command does.
    pub(crate) async fn next_update(&self) -> Result<Update> {
        self.driver.wait(waits::update(self.id)).await
    }

    /// Notes that a copy to a writer begins or ends. The shell waits for a copy, whoever else waits.
    pub(crate) fn count_copy(&self, change: isize) {
        self.change_record(|record| {
            if let Some(live) = &mut record.live {
                live.updates.copies = live.updates.copies.saturating_add_signed(change);
            }
        });
    }

    fn change_record(&self, change: impl FnOnce(&mut Record)) {
        self.driver.with(|driver, _| {
            driver.records.get_mut(&self.id).map(change);
            driver.has_changed = true;
        });
    }

    /// Returns output that was taken and could not be used, so that it is the next to be read.
    pub(crate) fn put_back(&self, stream: Stream, bytes: Bytes) {
        self.change_record(|record| record.put_back(stream, bytes));
    }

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
    pub(crate) fn make_live(&self) {
        self.driver.with(|driver, now| {
            if let Some(record) = driver.records.get_mut(&self.id) {
                record.make_live(now);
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
        self.driver.with(|driver, now| {
            if self.interrupt_on_drop && driver.ending(self.id).is_none() {
                driver.interrupt(now, self.id);
            }
            driver.jobs.release(self.id);
            driver.records.remove(&self.id)
        });
    }
}

impl Drop for NestedShell {
    fn drop(&mut self) {
        self.0
            .driver
            .with(|driver, now| driver.session.leave(now, self.0.id));
    }
}
