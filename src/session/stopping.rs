//! Ever harder means of stopping a program, and the pace at which they are tried.

use std::time::{Duration, Instant};

use super::{CTRL_C, after, millis};
use crate::Signal;

/// A shell can lose a SIGINT that arrives as it forks, so one this early is repeated.
const YOUNG: Duration = millis(100);
const REPEAT: Duration = millis(250);
/// The most that a backlog counts for. A flood into a slow reader is thus still stopped.
const BACKLOG_COUNTS: Duration = millis(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Means {
    /// Ctrl-C, or other keys that stand for it.
    Cancel(&'static [u8]),
    /// Ctrl-\
    Quit,
    /// Ctrl-Z, and SIGKILL for the job once the shell is back.
    Suspend,
    /// SIGINT for the shell's group, as Ctrl-C would give.
    Shell,
    /// The same, so that the shell drops the rest of the command; then a signal for the job.
    ShellAndJob(Signal),
    /// A signal for a program that no command started.
    Job(Signal),
}

pub(super) type Ladder = &'static [Means];

pub(super) const CANCEL: Means = Means::Cancel(&[CTRL_C]);
const TERM: Means = Means::ShellAndJob(Signal::TERM);
const KILL: Means = Means::ShellAndJob(Signal::KILL);

pub(super) const LOCAL_TERMINAL: Ladder = &[CANCEL, TERM, KILL, KILL];
pub(super) const LOCAL_PIPES: Ladder = &[Means::Shell, TERM, KILL, KILL];
pub(super) const REMOTE_TERMINAL: Ladder = &[CANCEL, CANCEL, Means::Quit, Means::Suspend];
/// Over a link that carries signals. Over any other, nothing can be done.
pub(super) const REMOTE_PIPES: Ladder = &[Means::Shell; 4];
pub(super) const STRAY: Ladder = &[CANCEL, Means::Job(Signal::TERM), Means::Job(Signal::KILL)];

pub(super) struct Stopping {
    /// How far up the ladder it is.
    tried: usize,
    used_at: Option<Instant>,
    /// `None` once every means has failed.
    next_at: Option<Instant>,
}

impl Stopping {
    pub(super) fn new(first_at: Instant) -> Self {
        Self {
            tried: 0,
            used_at: None,
            next_at: Some(first_at),
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.next_at
    }

    pub(super) fn has_used_any(&self) -> bool {
        self.used_at.is_some()
    }

    /// The means to use now, if any is left.
    pub(super) fn next(
        &mut self,
        now: Instant,
        ladder: Ladder,
        grace: Duration,
        started: Option<Instant>,
    ) -> Option<Means> {
        let means = ladder.get(self.tried).copied();
        let is_repeated = self.tried == 0 && started.is_some_and(|started| now < started + YOUNG);
        let wait = if is_repeated {
            REPEAT.min(grace)
        } else {
            grace
        };
        self.used_at = Some(now);
        self.tried += usize::from(!is_repeated);
        self.next_at = means.map(|_| after(now, wait));
        means
    }

    /// Nothing was read from `since` until `now`, so a means that has worked could not be seen to.
    pub(super) fn postpone(&mut self, since: Instant, now: Instant) {
        if let (Some(next_at), Some(used_at)) = (&mut self.next_at, self.used_at) {
            *next_at += (now - since.max(used_at)).saturating_sub(BACKLOG_COUNTS);
        }
    }
}
