//! Decides when a wait for a screen is over: when its text matches a pattern, or when it has stopped
//! changing. Command handles and the JSON protocol both use it.

use std::time::{Duration, Instant};

use regex::Regex;

use super::waits::Wait;
use super::{Found, Match};
use crate::screen::Screen;
use crate::session::after;

pub(crate) enum Awaited {
    Pattern(Regex),
    /// No change for this long.
    Still(Duration),
}

pub(crate) struct ScreenWait {
    awaited: Awaited,
    deadline: Instant,
    /// The screen as it last was, and since when.
    last: Option<(Screen, Instant)>,
}

impl ScreenWait {
    pub(crate) fn new(awaited: Awaited, limit: Duration) -> Self {
        Self {
            awaited,
            deadline: after(Instant::now(), limit),
            last: None,
        }
    }

    /// `screen` is `None` while the command has not started.
    pub(crate) fn check(&mut self, now: Instant, screen: Option<&Screen>) -> Wait<Found> {
        let mut until = self.deadline;
        match (&self.awaited, screen) {
            (Awaited::Pattern(pattern), Some(screen)) => {
                if let Some(found) = pattern.captures(&screen.text()) {
                    return Wait::Done(Found::Match(Match::new(pattern, &found)));
                }
            }
            (Awaited::Still(quiet), Some(screen)) => {
                self.last.take_if(|(last, _)| last != screen);
                let (_, since) = self.last.get_or_insert_with(|| (screen.clone(), now));
                if after(*since, *quiet) <= now {
                    return Wait::Done(Found::Still);
                }
                until = until.min(after(*since, *quiet));
            }
            (_, None) => {}
        }
        match now < self.deadline {
            true => Wait::Pending(Some(until)),
            false => Wait::Done(Found::TimedOut),
        }
    }
}
