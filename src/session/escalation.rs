//! Escalates an interrupt. The session first tries Ctrl-C, and after each grace period a stronger
//! method, until the program has stopped. Which methods there are depends on whether the shell has a
//! terminal, and on whether its processes can be signalled.

use std::time::{Duration, Instant};

use super::{CTRL_C, after, millis};
use crate::Signal;

/// A shell can lose a SIGINT that arrives as it forks. So one that is sent to a command younger than
/// this is repeated.
const YOUNG: Duration = millis(100);
const REPEAT: Duration = millis(250);
/// Time in which output goes unread does not count towards the grace period, except for this much of
/// each pause. So a flood of output into a slow reader is still stopped in the end.
const BACKLOG_COUNTS: Duration = millis(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StopMethod {
    /// Ctrl-C, or other keys that stand for it.
    Cancel(&'static [u8]),
    /// Ctrl-\
    Quit,
    /// Ctrl-Z, and then SIGKILL for the stopped job once the shell is back.
    Suspend,
    /// SIGINT for the shell's process group, as Ctrl-C would send.
    SignalShell,
    /// SIGINT for the shell, so that it drops the rest of the command, and then this signal for the
    /// job.
    SignalShellAndJob(Signal),
    /// A signal for a program that no command started.
    SignalJob(Signal),
}

pub(super) type StopMethods = &'static [StopMethod];

pub(super) const CANCEL: StopMethod = StopMethod::Cancel(&[CTRL_C]);
const TERM: StopMethod = StopMethod::SignalShellAndJob(Signal::TERM);
const KILL: StopMethod = StopMethod::SignalShellAndJob(Signal::KILL);

pub(super) const LOCAL_TERMINAL: StopMethods = &[CANCEL, TERM, KILL, KILL];
pub(super) const LOCAL_PIPES: StopMethods = &[StopMethod::SignalShell, TERM, KILL, KILL];
pub(super) const REMOTE_TERMINAL: StopMethods =
    &[CANCEL, CANCEL, StopMethod::Quit, StopMethod::Suspend];
/// These are for a link that can carry signals itself, such as an ssh library's channel.
pub(super) const REMOTE_PIPES: StopMethods = &[StopMethod::SignalShell; 4];
/// These are for a program that no command started.
pub(super) const UNTRACKED: StopMethods = &[
    CANCEL,
    StopMethod::SignalJob(Signal::TERM),
    StopMethod::SignalJob(Signal::KILL),
];

pub(super) struct Escalation {
    /// How many of the methods have been tried.
    tried: usize,
    used_at: Option<Instant>,
    /// When to try the next method, or `None` once all have failed.
    next_at: Option<Instant>,
}

impl Escalation {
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

    /// Returns the method to use now, if any is left.
    pub(super) fn next(
        &mut self,
        now: Instant,
        stop_methods: StopMethods,
        grace: Duration,
        started: Option<Instant>,
    ) -> Option<StopMethod> {
        let method = stop_methods.get(self.tried).copied();
        let is_repeated = self.tried == 0 && started.is_some_and(|started| now < started + YOUNG);
        let wait = if is_repeated {
            REPEAT.min(grace)
        } else {
            grace
        };
        self.used_at = Some(now);
        self.tried += usize::from(!is_repeated);
        self.next_at = method.map(|_| after(now, wait));
        method
    }

    /// Extends the grace period. No output was read from `since` until `now`, so the last method may
    /// have worked unseen.
    pub(super) fn postpone(&mut self, since: Instant, now: Instant) {
        if let (Some(next_at), Some(used_at)) = (&mut self.next_at, self.used_at) {
            *next_at += (now - since.max(used_at)).saturating_sub(BACKLOG_COUNTS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRACE: Duration = millis(2000);

    #[test]
    fn each_method_gets_its_grace_and_then_none_is_left() {
        let start = Instant::now();
        let (mut escalation, mut used) = (Escalation::new(start), Vec::new());
        while let Some(at) = escalation.deadline() {
            used.push((
                at - start,
                escalation.next(at, &[CANCEL, KILL], GRACE, None),
            ));
        }
        assert!(
            used == [
                (Duration::ZERO, Some(CANCEL)),
                (GRACE, Some(KILL)),
                (2 * GRACE, None)
            ]
        );
    }

    #[test]
    fn ctrl_c_for_a_command_that_has_just_started_is_repeated() {
        let start = Instant::now();
        let mut escalation = Escalation::new(start);
        for at in [start, start + REPEAT] {
            assert_eq!(escalation.deadline(), Some(at));
            assert!(escalation.next(at, LOCAL_TERMINAL, GRACE, Some(start)) == Some(CANCEL));
        }
        assert_eq!(escalation.deadline(), Some(start + REPEAT + GRACE));
    }
}
