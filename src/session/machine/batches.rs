//! Sends the commands of a batch ahead, and accounts for them when the shell stops running ahead.
//! `session/batch.rs` explains the idea.

use std::collections::VecDeque;
use std::time::Instant;

use super::Machine;
use crate::session::active_command::ActiveCommand;
use crate::session::batch::{Followers, MOST_AHEAD, Stored};
use crate::session::queue::Queued;
use crate::session::{Batch, CommandId, Failure, Refusal, Stream};
use crate::wrap::hooks::{Hooks, Role};
use crate::wrap::scope::Input;

/// What is typed around a head's own lines.
#[derive(Default)]
pub(super) struct AroundHead {
    pub(super) before: Vec<Vec<u8>>,
    pub(super) after: Vec<u8>,
}

impl Machine {
    pub(in crate::session) fn submit_batch(
        &mut self,
        batch: Batch,
    ) -> Result<Vec<CommandId>, Refusal> {
        self.check_commands(&batch.commands)?;
        let commands = batch.commands.into_iter();
        let ids: Vec<_> = commands.map(|command| self.accept(command)).collect();
        self.batches.open(&ids, batch.keeps_going);
        Ok(ids)
    }

    /// Whether the next marker may be that of a command which has not been announced to the filters.
    #[inline]
    pub(in crate::session) fn is_running_ahead(&self) -> bool {
        (self.phase.command()).is_some_and(|command| command.followers.is_some())
    }

    /// Whether the running command has ended on this stream, and has yet to end on the other.
    pub(in crate::session) fn is_ahead_on(&self, stream: Stream) -> bool {
        self.is_running_ahead() && (self.phase.command()).is_some_and(|it| it.has_ended_on(stream))
    }

    /// When the running command may be interrupted, if the shell could otherwise go on after it.
    pub(super) fn earliest_interrupt(&self) -> Option<Instant> {
        let command = self
            .phase
            .command()
            .filter(|command| command.has_followers())?;
        let started = command
            .started()
            .filter(|_| self.on_terminal() == Some(true))?;
        Some(self.batches.earliest_interrupt(command.id, started))
    }

    /// Takes the commands that can follow `command` out of the queue, and gives the lines for them.
    #[inline]
    pub(super) fn add_followers(&mut self, command: &mut ActiveCommand) -> AroundHead {
        let (Some(batch), Some(shell)) =
            (self.batches.members(command.id), self.shells.innermost())
        else {
            return AroundHead::default();
        };
        let wrapper = &shell.wrapper;
        let has_input = command.hooks.streams_input || matches!(command.scope.input, Input::Stored);
        if !wrapper.can_run_ahead() || has_input || command.enters {
            return AroundHead::default();
        }
        let is_usable = |stored: &Stored| stored.shell == wrapper.shell && command.id < stored.last;
        let stored = (self.batches.stored).filter(|it| is_usable(it) && batch.contains(&it.last));
        let last = stored.map_or(*batch.end(), |stored| stored.last);
        let hooks = Hooks {
            separates_stderr: command.hooks.separates_stderr,
            role: Role::Follower,
            ..Hooks::default()
        };
        let (mut followers, mut text) = (VecDeque::new(), Vec::new());
        for number in command.id.0 + 1..=last.0 {
            let can_follow = |entry: &&mut Queued| {
                let separates = entry.command.separates_stderr && !shell.marks_stderr();
                !entry.enters && separates == hooks.separates_stderr
            };
            let Some(entry) = self.queue.get_mut(CommandId(number)).filter(can_follow) else {
                break;
            };
            let next = &mut entry.command;
            next.drop_spent_stream();
            let own = (next.scope).apply(wrapper.dialect(), &next.text.clone().into());
            let numbers = [number - 1, number];
            match wrapper.follower(numbers, &own, &next.scope, hooks) {
                Ok(lines) if !next.has_input() && text.len() + lines.len() <= MOST_AHEAD => {
                    text.extend(lines);
                }
                _ => break,
            }
            followers.extend(self.queue.remove(CommandId(number)));
        }
        let Some(last) = followers.back().map(|entry| entry.id) else {
            return AroundHead::default();
        };
        let mut around = AroundHead::default();
        let pieces = match stored.filter(|stored| stored.last == last) {
            Some(stored) => stored.pieces,
            None if wrapper.stores_followers() => {
                around.before = wrapper.store_followers(&text);
                let (pieces, shell) = (around.before.len(), wrapper.shell);
                self.batches.stored = Some(Stored {
                    last,
                    pieces,
                    shell,
                });
                pieces
            }
            None => {
                around.after = [text, wrapper.after_followers()].concat();
                0
            }
        };
        command.hooks.role = Role::Head { pieces };
        // The prompt hook that drops keys also tells when the shell has dropped the head's line.
        command.hooks.drops_keys = wrapper.on_terminal();
        command.followers = Some(Box::new(Followers::new(command.id, followers)));
        around
    }

    /// The follower that the shell is expected to begin, now that `command` has ended.
    #[inline]
    pub(super) fn next_follower(&mut self, command: &mut ActiveCommand) -> Option<ActiveCommand> {
        let mut followers = command.followers.take()?;
        let entry = followers.rest.pop_front()?;
        followers.next = Some(entry.clone());
        let mut next = ActiveCommand::new(self.now, entry, self.options.timeout);
        next.follow(command, followers);
        if self.batches.is_interrupted(next.id) {
            next.stop(self.after_grace());
        }
        Some(next)
    }

    /// Queues again the followers of a command that has ended without leading to the next. If it was
    /// lost, then so are those that the shell may have begun.
    pub(super) fn recall_followers(&mut self, command: &mut ActiveCommand, was_lost: bool) {
        let Some(mut followers) = command.followers.take() else {
            return;
        };
        let last_begun = followers.last_begun;
        let may_have_run = |entry: &Queued| was_lost && last_begun.is_none_or(|it| entry.id <= it);
        let lost = followers.rest.partition_point(may_have_run);
        (followers.rest.drain(..lost)).for_each(|entry| self.fail(entry.id, Failure::Lost));
        // The text may not have been stored whole.
        if command.started().is_none() && command.hooks.role != Role::Follower {
            self.batches.stored = None;
        }
        (followers.rest.into_iter().rev()).for_each(|entry| self.queue.put_back(entry));
    }
}
