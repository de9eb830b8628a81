//! Keeps the screen of a shell or a job, and answers the `screen` requests that wait for it to show
//! something or to stand still.

use std::task::Context;
use std::time::{Duration, Instant};

use regex::Regex;

use super::errors::Rejection;
use super::{ErrorCode, Reply, ScreenReason};
use crate::Found;
use crate::adapter::screen_wait::{Awaited, ScreenWait};
use crate::adapter::timer::Timer;
use crate::adapter::waits::Wait;
use crate::screen::Display;
use crate::sys::Size;

const MAX_WAITS: usize = 16;
const DEFAULT_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct ScreenRequests {
    /// It starts blank with each command, so it is that command's own screen while it runs.
    pub(super) display: Display,
    /// The name of the job that it belongs to, if it is not the shell's.
    pub(super) job: Option<String>,
    /// `None` for a request that waits for nothing.
    waits: Vec<Option<ScreenWait>>,
    timer: Timer,
}

impl ScreenRequests {
    pub(super) fn ask(
        &mut self,
        pattern: Option<String>,
        still_ms: Option<u64>,
        timeout_ms: Option<u64>,
    ) -> Result<(), Rejection> {
        let bad = |cause: String| Rejection::new(ErrorCode::BadMessage, cause);
        let awaited = match (pattern, still_ms) {
            (Some(_), Some(_)) => {
                return Err(bad("give `pattern` or `stillMs`, not both".to_owned()));
            }
            (Some(pattern), None) => {
                let pattern =
                    Regex::new(&pattern).map_err(|error| bad(format!("`pattern`: {error}")))?;
                Some(Awaited::Pattern(pattern))
            }
            (None, quiet) => quiet.map(Duration::from_millis).map(Awaited::Still),
        };
        if self.waits.len() >= MAX_WAITS {
            let cause = format!("{MAX_WAITS} requests for the screen are waiting");
            return Err(Rejection::new(ErrorCode::QueueFull, cause));
        }
        let limit = timeout_ms.map_or(DEFAULT_LIMIT, Duration::from_millis);
        self.waits
            .push(awaited.map(|awaited| ScreenWait::new(awaited, limit)));
        Ok(())
    }

    /// Answers the requests that are over. While a command has yet to start, the screen is not its own.
    pub(super) fn poll(&mut self, size: Size, is_stale: bool, cx: &mut Context<'_>) -> Vec<Reply> {
        let mut replies = Vec::new();
        while let Some(until) = self.answer(size, is_stale, None, &mut replies)
            && self.timer.has_expired(Some(until), cx)
        {}
        replies
    }

    /// Answers every request, since the command or the shell has ended.
    pub(super) fn finish(&mut self, size: Size) -> Vec<Reply> {
        let mut replies = Vec::new();
        self.answer(size, false, Some(ScreenReason::Finished), &mut replies);
        replies
    }

    /// Adds a reply for each request that is over, and gives the time at which to look again.
    fn answer(
        &mut self,
        size: Size,
        is_stale: bool,
        end: Option<ScreenReason>,
        replies: &mut Vec<Reply>,
    ) -> Option<Instant> {
        self.waits.first()?;
        let (screen, now, mut next) = (self.display.screen(size), Instant::now(), None);
        self.waits.retain_mut(|wait| {
            let own = Some(&screen).filter(|_| !is_stale);
            let reason = match (wait.as_mut().map(|wait| wait.check(now, own)), end) {
                (None, _) => None,
                (Some(Wait::Done(Found::Match(_))), _) => Some(ScreenReason::Matched),
                (_, Some(end)) => Some(end),
                (Some(Wait::Done(Found::Still)), _) => Some(ScreenReason::Still),
                (Some(Wait::Done(_)), _) => Some(ScreenReason::TimedOut),
                (Some(Wait::Pending(until)), _) => {
                    next = next.into_iter().chain(until).min();
                    return true;
                }
            };
            replies.push(Reply::Screen {
                screen: screen.clone(),
                reason,
                command_id: self.job.clone(),
            });
            false
        });
        next
    }
}
