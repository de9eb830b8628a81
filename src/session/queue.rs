//! The queue of commands that wait for the shell. It limits their number and size, and makes sure that
//! no command waits without a deadline.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{Command, CommandId, Options, Refusal, after};

const MAX_QUEUED_BYTES: usize = 256 << 20;
/// The most input that a command may bring. The shell holds it in memory, at up to ten times its size.
const MAX_INPUT: usize = 64 << 20;
/// The default wait behind a command that has timed out lies between these two.
const LEAST_PATIENCE: Duration = Duration::from_secs(30);
const MOST_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Queued {
    pub(super) id: CommandId,
    pub(super) command: Command,
    pub(super) since: Instant,
    /// The command starts a nested shell, so a handshake begins once it runs.
    pub(super) enters: bool,
}

#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Queued>,
    bytes: usize,
    /// When the first command times out. The others have no time-out running.
    clock: Option<(CommandId, Instant)>,
    /// The earliest queue time-out of any command.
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
        let limit = options.queue_limit.max(1);
        if commands.len() > limit {
            return Err(Refusal::BatchTooLong(limit));
        }
        if self.entries.len() + commands.len() > limit {
            return Err(Refusal::QueueFull(self.entries.len()));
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
    pub(super) fn next_user_command(&self, inside: Option<CommandId>) -> Option<CommandId> {
        let mut entries = self.entries.iter().filter(|entry| !entry.command.is_quiet);
        Some(entries.find(|entry| entry.command.inside == inside)?.id)
    }

    pub(super) fn contains(&self, id: CommandId) -> bool {
        self.entries.iter().any(|entry| entry.id == id)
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

    /// Starts or stops the first command's time-out. It runs only while nothing ahead of it has a
    /// time-out running.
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

    /// Removes the first command, whose time is up.
    pub(super) fn time_out(&mut self) -> Option<Queued> {
        let (id, _) = self.clock?;
        self.remove(id)
    }

    /// Returns the command whose queue time-out comes first, and when. `overdue` is when the command
    /// that holds the shell timed out, if it has.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_queue_time_out_follows_the_commands_that_are_left() {
        let (now, options, mut queue) = (Instant::now(), Options::new(), Queue::default());
        for (number, seconds) in [(1, 9), (2, 3)] {
            let command = Command::new("true").queue_timeout(Duration::from_secs(seconds));
            queue.push(now, CommandId(number), command);
        }
        let first = |queue: &Queue| queue.expiry(None, &options).map(|(_, id)| id.0);
        let removed = queue.remove(CommandId(2)).unwrap();
        assert_eq!(first(&queue), Some(1));
        queue.put_back(removed);
        assert_eq!(
            (first(&queue), queue.next_for(None)),
            (Some(2), Some(CommandId(2)))
        );
    }

    #[test]
    fn several_commands_fit_only_if_all_of_them_do() {
        let (options, mut queue) = (Options::new().queue_limit(2), Queue::default());
        queue.push(Instant::now(), CommandId(1), "a".into());
        assert!(queue.check_room(&["b".into()], &options).is_ok());
        assert!(
            queue
                .check_room(&["b".into(), "c".into()], &options)
                .is_err()
        );
    }
}
