//! Commands that wait their turn, and the clock that times them.

use std::collections::VecDeque;
use std::time::Instant;

use super::{Action, Command, CommandId, Event, Failure, Filters, Phase, Refusal, State, after};
use crate::wrap::reject_nul;

const MAX_QUEUED_BYTES: usize = 256 << 20;

pub(super) struct Queued {
    pub(super) id: CommandId,
    pub(super) command: Command,
    pub(super) timed_out: bool,
    /// It is to be entered once it starts.
    pub(super) enter: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Queued>,
    bytes: usize,
    /// Only the foremost command that has not timed out is on the clock.
    clock: Option<(CommandId, Instant)>,
}

impl Queue {
    pub(super) fn timer(&self) -> Option<Instant> {
        self.clock.map(|(_, deadline)| deadline)
    }

    pub(super) fn set_clock(&mut self, id: CommandId, deadline: Instant) {
        self.clock = Some((id, deadline));
    }

    pub(super) fn stop_clock(&mut self, id: CommandId) {
        self.clock.take_if(|(timed, _)| *timed == id);
    }

    /// The next command for the shell that runs within `inside`.
    pub(super) fn next_for(&self, inside: Option<CommandId>) -> Option<CommandId> {
        let found = self
            .entries
            .iter()
            .find(|entry| entry.command.inside == inside);
        found.map(|entry| entry.id)
    }

    pub(super) fn get_mut(&mut self, id: CommandId) -> Option<&mut Queued> {
        self.entries.iter_mut().find(|entry| entry.id == id)
    }

    pub(super) fn remove(&mut self, id: CommandId) -> Option<Queued> {
        let index = self.entries.iter().position(|entry| entry.id == id)?;
        let entry = self.entries.remove(index)?;
        self.bytes -= entry.command.text.len();
        self.stop_clock(id);
        Some(entry)
    }
}

impl State {
    pub(super) fn submit(&mut self, command: Command) -> Result<CommandId, Refusal> {
        reject_nul(&command.text)?;
        if self.queue.entries.len() >= self.options.queue_limit.max(1) {
            return Err(Refusal::QueueFull(self.queue.entries.len()));
        }
        if self.queue.bytes + command.text.len() > MAX_QUEUED_BYTES {
            return Err(Refusal::TooLarge {
                what: "the queued commands",
                limit: MAX_QUEUED_BYTES,
            });
        }
        self.check_level(command.inside)?;
        if let Phase::Closed { may_restart } = self.phase {
            if !may_restart {
                return Err(Refusal::Closed);
            }
            self.phase = Phase::Restarting;
            let cwd = self.cwd.clone();
            self.actions.push_back(Action::Restart { cwd });
        }
        Ok(self.enqueue(command))
    }

    pub(super) fn enqueue(&mut self, command: Command) -> CommandId {
        let id = CommandId(self.next_number());
        self.queue.bytes += command.text.len();
        self.queue.entries.push_back(Queued {
            id,
            command,
            timed_out: false,
            enter: false,
        });
        id
    }

    /// Fails the commands that wait for the shell within `inside`.
    pub(super) fn fail_queued(&mut self, inside: Option<CommandId>) {
        while let Some(id) = self.queue.next_for(inside) {
            self.queue.remove(id);
            self.fail(id, Failure::ShellExited);
        }
    }

    /// Puts a waiting command on the clock if nothing ahead of it is, so that none waits for ever.
    #[inline]
    pub(super) fn start_clock(&mut self) {
        // Until the first shell is ready, the handshake has a time-out of its own.
        if self.queue.clock.is_some() || self.is_starting() {
            return;
        }
        if let Some(entry) = self.queue.entries.iter().find(|entry| !entry.timed_out) {
            let timeout = entry.command.timeout.unwrap_or(self.options.timeout);
            self.queue.clock = Some((entry.id, after(self.now, timeout)));
        }
    }

    pub(super) fn on_command_timer(&mut self, filters: &mut Filters) {
        let now = self.now;
        let Some((id, _)) = self.queue.clock.take_if(|(_, deadline)| *deadline <= now) else {
            return;
        };
        let interrupt = if let Some(active) = self.active.as_mut().filter(|active| active.id == id)
        {
            active.timed_out = true;
            active.interrupt_on_timeout
        } else if let Some(entry) = self.queue.get_mut(id) {
            entry.timed_out = true;
            entry.command.interrupt_on_timeout
        } else {
            return;
        };
        #[cfg(feature = "tracing")]
        tracing::warn!(id = id.0, "command timed out");
        self.outlet.push(Event::TimedOut { id });
        self.recover_from_remote_exec();
        if interrupt {
            self.interrupt(filters, id);
        }
    }
}
