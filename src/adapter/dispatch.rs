//! Hands each of a session's events to the record of the command that it is about, and to the
//! subscribers. It also makes those records, when commands are submitted.

use std::path::Path;
use std::time::Instant;

use super::driver::Driver;
use super::record::Record;
use super::{Error, Result, Update};
use crate::{Batch, Command, CommandId, Event};

impl Driver {
    /// Queues a command. With `is_live`, its output is also kept for reading as it comes.
    pub(super) fn submit(
        &mut self,
        now: Instant,
        mut command: Command,
        is_live: bool,
    ) -> Result<CommandId> {
        let record = self.new_record(&command, is_live)?;
        command.is_drawn = self.draws(&command, is_live);
        let is_quiet = command.is_quiet;
        let id = self.session.submit(now, command)?;
        if is_quiet {
            self.subscribers.hide(id);
        }
        self.add_record(id, record);
        Ok(id)
    }

    pub(super) fn submit_batch(
        &mut self,
        now: Instant,
        mut batch: Batch,
        is_live: bool,
    ) -> Result<Vec<CommandId>> {
        let mut records = Vec::with_capacity(batch.commands.len());
        for command in &mut batch.commands {
            records.push(self.new_record(command, is_live)?);
            command.is_drawn = self.draws(command, is_live);
        }
        let ids = self.session.submit_batch(now, batch)?;
        (ids.iter().zip(records)).for_each(|(&id, record)| self.add_record(id, record));
        Ok(ids)
    }

    /// Whether a new command's output is needed as a terminal would show it, too.
    fn draws(&self, command: &Command, is_live: bool) -> bool {
        is_live && cfg!(feature = "screen") || !command.is_quiet && self.subscribers.want_screen()
    }

    /// A record for a command or a job, unless the shell takes no more.
    pub(super) fn new_record(&self, command: &Command, is_live: bool) -> Result<Record> {
        if let Some(Err(error)) = &self.startup {
            return Err(error.clone().into());
        }
        if self.is_closing {
            return Err(crate::session::Refusal::Closed.into());
        }
        let limit = match command.is_quiet {
            true => Some(Command::MAX_QUIET_OUTPUT),
            false => self.options.capture_limit,
        };
        let mut record = Record::new(limit, is_live);
        record.interrupt_on_timeout = command.interrupt_on_timeout;
        record.wait_limit = self
            .options
            .timeout
            .max(command.timeout.unwrap_or_default());
        Ok(record)
    }

    pub(super) fn add_record(&mut self, id: CommandId, record: Record) {
        self.subscribers.forget_history();
        self.records.insert(id, record);
    }

    /// Input has been sent, so nothing is known to be waiting for it any more.
    pub(super) fn on_input(&mut self) {
        self.question = None;
        if let Some(record) = self.current.and_then(|id| self.records.get_mut(&id)) {
            record.prompt = None;
        }
    }

    pub(super) fn dispatch_events(&mut self, now: Instant) {
        // The layer of jobs passes the session's events on, and adds those of its jobs.
        while let Some(event) = self.jobs.next_event(&mut self.session, now) {
            self.has_changed |=
                self.subscribers
                    .publish(&event, self.current, self.options.watched);
            self.dispatch(now, event);
        }
        if !self.session.is_awaiting_input() {
            self.question = None;
            if let Some(record) = self.current.and_then(|id| self.records.get_mut(&id)) {
                record.prompt.take_if(|prompt| prompt.is_certain());
            }
        }
        self.session.handle_backlog(now, !self.wants_output());
    }

    fn dispatch(&mut self, now: Instant, event: Event) {
        match event {
            Event::Output { id, stream, bytes } => {
                if let Some(record) = self.records.get_mut(&id) {
                    record.on_output(now, stream, &bytes);
                    #[cfg(feature = "screen")]
                    if let Some(live) = record.live.as_mut().filter(|_| record.is_job) {
                        live.display.push(bytes);
                    }
                    self.has_changed |= record.live.is_some();
                }
            }
            #[cfg(feature = "screen")]
            Event::Screen {
                id: Some(id),
                bytes,
                ..
            } => {
                if let Some(live) = self.records.get_mut(&id).and_then(|it| it.live.as_mut()) {
                    live.display.push(bytes);
                    self.has_changed = true;
                }
            }
            Event::Echo { .. }
            | Event::Between { .. }
            | Event::Screen { .. }
            | Event::Integration(_) => {}
            Event::Started { id } => {
                if !self.jobs.has(id) {
                    self.current = Some(id);
                }
                if let Some(record) = self.records.get_mut(&id) {
                    record.started = Some(now);
                    // A wait for a still screen counts from here.
                    self.has_changed |= record.live.is_some() || record.is_job;
                }
            }
            event => {
                self.has_changed = true;
                self.dispatch_state_change(now, event);
            }
        }
    }

    /// The result means nothing. It lets `?` skip an event whose record has been dropped.
    fn dispatch_state_change(&mut self, now: Instant, event: Event) -> Option<()> {
        let records = &mut self.records;
        match event {
            Event::Ready { inside: None, .. } => self.startup = Some(Ok(())),
            Event::HandshakeFailed {
                inside: None,
                error,
            } => self.startup = Some(Err(error)),
            Event::AwaitingInput { id: None, prompt } => self.question = Some(prompt),
            Event::Exited { status } => self.exit = Some(status),
            Event::Restarted { .. } => {
                self.exit = None;
                let mut waiting = records
                    .values_mut()
                    .filter(|record| record.ending.is_none());
                waiting.next()?.restarted = true;
            }
            Event::Ready {
                inside: Some(id), ..
            } => records.get_mut(&id)?.entered = Some(Ok(())),
            Event::HandshakeFailed {
                inside: Some(id),
                error,
            } => {
                records.get_mut(&id)?.entered = Some(Err(error));
            }
            Event::AwaitingInput {
                id: Some(id),
                prompt,
            } => {
                let record = records.get_mut(&id)?;
                record.prompt = Some(prompt.clone());
                record.push_update(Update::AwaitingInput(prompt));
            }
            Event::Resumed { id } => records.get_mut(&id)?.prompt = None,
            Event::Skipped { id, stream, count } => records.get_mut(&id)?.on_skip(stream, count),
            Event::TimedOut { id } => {
                let record = records.get_mut(&id)?;
                record.timed_out = true;
                record.is_overdue = !record.interrupt_on_timeout;
                record.push_update(Update::TimedOut);
            }
            Event::Unstoppable { id } => {
                let record = records.get_mut(&id)?;
                record.is_overdue = true;
                record.interruption.get_or_insert_default();
                record.push_update(Update::Unstoppable);
            }
            Event::Finished {
                id,
                status,
                duration,
                cwd,
                interruption,
                ended_shell,
                input_unread,
            } => {
                self.current.take_if(|current| *current == id);
                let hidden = cwd.as_ref().and(self.session.hidden_cwd());
                let record = records.get_mut(&id)?;
                (record.interruption, record.ended_shell) = (interruption, ended_shell);
                record.input_unread = input_unread;
                record.finish(status, duration, [cwd, hidden.map(Path::to_owned)]);
            }
            Event::Failed { id, failure } => {
                self.current.take_if(|current| *current == id);
                records.get_mut(&id)?.fail(now, failure);
            }
            _ => {}
        }
        Some(())
    }

    /// The result of a command that has ended.
    pub(super) fn ending(&self, id: CommandId) -> Option<Result<super::Outcome>> {
        let record = self.records.get(&id)?;
        let (outcome, failure) = record.ending.clone()?;
        Some(match (failure, &self.startup) {
            (None, _) => record.check_size(outcome),
            (Some(_), Some(Err(error))) => Err(error.clone().into()),
            (Some(failure), _) => Err(Error::NoStatus {
                failure,
                partial: Box::new(outcome),
            }),
        })
    }
}
