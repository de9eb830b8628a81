//! Batches: lists of commands that run in order, without a round trip between them.
//!
//! The commands of a batch wait in the queue like any others. When the first is typed, those behind
//! it are sent along, and the shell runs ahead: it goes from one to the next for as long as they
//! succeed. Whenever it stops, it says so. The session then decides, and either cancels the rest or
//! puts it back in the queue. So a shell that cannot run ahead gives the same results, only slower.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::queue::Queued;
use super::{Command, CommandId, millis};

/// The most that is sent ahead. It fits a pipe's buffer, so an interrupt can get past it.
pub(super) const MOST_AHEAD: usize = 32 * 1024;
/// On a terminal, the shell does not run ahead after a command that took this long. `wrap/batch.sh`
/// has the same figure, less a margin for its coarse clock.
const QUICK: Duration = millis(230);

/// Commands that run one after another in a shell, in about one round trip.
///
/// Each has its own result. By default the batch stops at the first command that fails, and the rest
/// are [cancelled](super::Failure::Cancelled). An interrupt of any of its commands stops the one that
/// runs, and cancels the rest. No command can read the next one as its input.
///
/// A list of strings or of [`Command`]s converts into a batch.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Batch {
    pub(crate) commands: Vec<Command>,
    pub(super) keeps_going: bool,
}

impl Batch {
    /// A batch of these commands.
    pub fn new(commands: impl IntoIterator<Item = impl Into<Command>>) -> Self {
        Self {
            commands: commands.into_iter().map(Into::into).collect(),
            keeps_going: false,
        }
    }

    /// Goes on after a command that has failed or timed out. Each failure then costs a round trip.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.keeps_going = keep_going;
        self
    }
}

impl<I: IntoIterator<Item: Into<Command>>> From<I> for Batch {
    fn from(commands: I) -> Self {
        Self::new(commands)
    }
}

/// The batches that have commands left.
#[derive(Default)]
pub(super) struct Batches {
    open: Vec<OpenBatch>,
    pub(super) stored: Option<Stored>,
}

/// Followers that a shell still holds in a variable, and need not be sent again.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub(super) last: CommandId,
    pub(super) pieces: usize,
    /// The number of the shell that holds them.
    pub(super) shell: u64,
}

struct OpenBatch {
    ids: RangeInclusive<CommandId>,
    keeps_going: bool,
    interrupted_at: Option<Instant>,
    is_cancelled: bool,
}

impl Batches {
    pub(super) fn open(&mut self, ids: &[CommandId], keeps_going: bool) {
        if let [first, .., last] = *ids {
            self.open.push(OpenBatch {
                ids: first..=last,
                keeps_going,
                interrupted_at: None,
                is_cancelled: false,
            });
        }
    }

    #[inline]
    fn of(&self, id: CommandId) -> Option<&OpenBatch> {
        self.open.iter().find(|batch| batch.ids.contains(&id))
    }

    fn of_mut(&mut self, id: CommandId) -> Option<&mut OpenBatch> {
        self.open.iter_mut().find(|batch| batch.ids.contains(&id))
    }

    /// The commands of the batch that `id` belongs to.
    #[inline]
    pub(super) fn members(&self, id: CommandId) -> Option<RangeInclusive<CommandId>> {
        self.of(id).map(|batch| batch.ids.clone())
    }

    #[inline]
    pub(super) fn is_cancelled(&self, id: CommandId) -> bool {
        self.of(id).is_some_and(|batch| batch.is_cancelled)
    }

    pub(super) fn is_interrupted(&self, id: CommandId) -> bool {
        (self.of(id)).is_some_and(|batch| batch.interrupted_at.is_some())
    }

    pub(super) fn interrupt(&mut self, now: Instant, id: CommandId) {
        if let Some(batch) = self.of_mut(id) {
            batch.interrupted_at.get_or_insert(now);
            batch.is_cancelled = true;
        }
    }

    /// A command has ended. `outcome` is whether it succeeded, or `None` if it has no status.
    #[inline]
    pub(super) fn on_end(&mut self, id: CommandId, outcome: Option<bool>) {
        if let Some(batch) = self.of_mut(id) {
            batch.is_cancelled |= !outcome.is_some_and(|success| success || batch.keeps_going);
            self.open.retain(|batch| *batch.ids.end() != id);
        }
    }

    /// When a command that began at `started` may be interrupted on a terminal, so that the shell
    /// does not take it for a quick success. A stream of quick commands is not waited for.
    pub(super) fn earliest_interrupt(&self, id: CommandId, started: Instant) -> Instant {
        let asked_at = self.of(id).and_then(|batch| batch.interrupted_at);
        asked_at.map_or(started, |at| started.min(at + QUICK)) + QUICK
    }
}

/// The commands that were sent along with a head, and have not begun.
pub(super) struct Followers {
    /// The shell's report that it has stopped running ahead carries this number.
    pub(super) head: CommandId,
    /// The follower whose begin marker is awaited. It is kept in case it must be queued again.
    pub(super) next: Option<Queued>,
    pub(super) rest: VecDeque<Queued>,
    /// The last command that the shell began, if it has said so.
    pub(super) last_begun: Option<CommandId>,
}

impl Followers {
    pub(super) fn new(head: CommandId, rest: VecDeque<Queued>) -> Self {
        Self {
            head,
            next: None,
            rest,
            last_begun: None,
        }
    }

    pub(super) fn contains(&self, number: u64) -> bool {
        self.rest.iter().any(|entry| entry.id.0 == number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(keeps_going: bool) -> (Batches, [CommandId; 3]) {
        let (mut batches, ids) = (Batches::default(), [1, 2, 3].map(CommandId));
        batches.open(&ids, keeps_going);
        (batches, ids)
    }

    #[test]
    fn a_failure_cancels_the_rest_unless_the_batch_keeps_going() {
        for (keeps_going, outcome, is_cancelled) in [
            (false, Some(true), false),
            (false, Some(false), true),
            (true, Some(false), false),
            (true, None, true),
        ] {
            let (mut batches, [first, second, _]) = batch(keeps_going);
            batches.on_end(first, outcome);
            assert_eq!(batches.is_cancelled(second), is_cancelled);
            assert!(!batches.is_cancelled(CommandId(4)));
        }
    }

    #[test]
    fn a_batch_is_forgotten_after_its_last_command() {
        let (mut batches, [first, _, last]) = batch(false);
        batches.on_end(last, Some(true));
        assert!(batches.members(first).is_none());
    }

    #[test]
    fn an_interrupt_waits_for_a_young_command_but_not_for_ever() {
        let (now, (mut batches, [first, ..])) = (Instant::now(), batch(false));
        batches.interrupt(now, first);
        assert_eq!(batches.earliest_interrupt(first, now), now + QUICK);
        let much_later = now + 10 * QUICK;
        assert_eq!(
            batches.earliest_interrupt(first, much_later),
            now + 2 * QUICK
        );
    }
}
