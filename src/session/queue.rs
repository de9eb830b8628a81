//! Commands that wait their turn, and the limits on that wait.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{Command, CommandId, Options, Refusal, after};

const MAX_QUEUED_BYTES: usize = 256 << 20;
/// The shell's side holds it in memory, at up to ten times its size.
const MAX_INPUT: usize = 64 << 20;
/// The bounds of the default wait behind a command whose time is up.
const LEAST_PATIENCE: Duration = Duration::from_secs(30);
const MOST_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Queued {
    pub(super) id: CommandId,
    pub(super) command: Command,
    pub(super) since: Instant,
    /// It is to be entered once it starts.
    pub(super) enters: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Queued>,
    bytes: usize,
    /// Only the foremost command is on the clock.
    clock: Option<(CommandId, Instant)>,
    /// The first of the limits that commands have been given.
    limit: Option<(Instant, CommandId)>,
}

impl Queued {
    fn limit(&self) -> Option<(Instant, CommandId)> {
        Some((after(self.since, self.command.queue_timeout?), self.id))
    }
}

impl Queue {
    pub(super) fn check_room(
        &self,
        commands: &[Command],
        options: &Options,
    ) -> Result<(), Refusal> {
        let count = self.entries.len() + commands.len();
        if count > options.queue_limit.max(1) {
            return Err(Refusal::QueueFull(count - 1));
        }
        if (commands.iter()).any(|command| command.scope.input.unsent().len() > MAX_INPUT) {
            return Err(Refusal::TooLarge {
                what: "the command's input",
                limit: MAX_INPUT,
            });
        }
        if self.bytes + commands.iter().map(Command::size).sum::<usize>() > MAX_QUEUED_BYTES {
            return Err(Refusal::TooLarge {
                what: "the queued commands",
                limit: MAX_QUEUED_BYTES,
            });
        }
        Ok(())
    }

    pub(super) fn push(&mut self, now: Instant, id: CommandId, command: Command) {
        self.bytes += command.size();
        let entry = Queued {
            id,
            command,
            since: now,
            enters: false,
        };
        self.limit = self.limit.into_iter().chain(entry.limit()).min();
        self.entries.push_back(entry);
    }

    #[cfg(feature = "blocking")]
    pub(super) fn push_front(&mut self, now: Instant, id: CommandId, command: Command) {
        self.push(now, id, command);
        self.entries.rotate_right(1);
    }

    /// Makes a command the first again, since the shell did not take it after all.
    pub(super) fn put_back(&mut self, entry: Queued) {
        self.bytes += entry.command.size();
        self.limit = self.limit.into_iter().chain(entry.limit()).min();
        self.entries.push_front(entry);
    }

    /// The next command for the shell that runs within `inside`.
    pub(super) fn next_for(&self, inside: Option<CommandId>) -> Option<CommandId> {
        let mut entries = self.entries.iter();
        Some(entries.find(|entry| entry.command.inside == inside)?.id)
    }

    /// The next such command that is not quiet.
    pub(super) fn next_of_callers(&self, inside: Option<CommandId>) -> Option<CommandId> {
        let mut entries = self.entries.iter().filter(|entry| !entry.command.is_quiet);
        Some(entries.find(|entry| entry.command.inside == inside)?.id)
    }

    pub(super) fn get_mut(&mut self, id: CommandId) -> Option<&mut Queued> {
        self.entries.iter_mut().find(|entry| entry.id == id)
    }

    pub(super) fn remove(&mut self, id: CommandId) -> Option<Queued> {
        let index = self.entries.iter().position(|entry| entry.id == id)?;
        let entry = self.entries.remove(index)?;
        self.bytes -= entry.command.size();
        self.clock.take_if(|(timed, _)| *timed == id);
        if self.limit.is_some_and(|(_, limited)| limited == id) {
            self.limit = self.entries.iter().filter_map(Queued::limit).min();
        }
        Some(entry)
    }

    /// The clock runs only while nothing ahead has one, so that no wait is without a deadline.
    #[inline]
    pub(super) fn run_clock(&mut self, now: Instant, runs: bool, timeout: Duration) {
        if !runs {
            self.clock = None;
        } else if self.clock.is_none()
            && let Some(entry) = self.entries.front()
        {
            self.clock = Some((
                entry.id,
                after(now, entry.command.timeout.unwrap_or(timeout)),
            ));
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.clock.map(|(_, deadline)| deadline)
    }

    /// Takes out the command on the clock, whose time is up.
    pub(super) fn time_out(&mut self) -> Option<Queued> {
        let (id, _) = self.clock?;
        self.remove(id)
    }

    /// Which command must leave the queue first, and when, given since when the shell has been held
    /// by a command whose time is up.
    pub(super) fn expiry(
        &self,
        overdue: Option<Instant>,
        options: &Options,
    ) -> Option<(Instant, CommandId)> {
        let by_default = overdue.and_then(|overdue| {
            let mut entries = self.entries.iter();
            let entry = entries.find(|entry| entry.command.queue_timeout.is_none())?;
            let patience = options.timeout.clamp(LEAST_PATIENCE, MOST_PATIENCE);
            Some((overdue.max(entry.since) + patience, entry.id))
        });
        self.limit.into_iter().chain(by_default).min()
    }
}
