//! Decides when a call should stop waiting for its command, and answer.

use std::time::{Duration, Instant};

use regex::bytes::{Regex, RegexBuilder};

use super::answer::State;
use super::monitor::Check;
use super::record::Record;
use super::state::AgentState;

/// A longer `wait_seconds` counts as this.
const LONGEST: Duration = Duration::from_secs(86_400);
/// A flood of output is searched for `until` at this pace, and not after every chunk.
const SEARCH_PACE: Duration = Duration::from_millis(20);
/// After a match the output may go on until it pauses for this long, so `port 80` can become
/// `port 8080`. It gets at most ten times as long.
const PAUSE_AFTER_MATCH: Duration = Duration::from_millis(50);
/// Nothing tells when a job waits for input, so after keys a pause of this length stands for that.
const JOB_PAUSE: Duration = Duration::from_secs(1);

/// One call's wait for one command.
pub(super) struct Wait {
    pub(super) limit: Duration,
    until: Option<Regex>,
    /// The call has typed keys.
    pub(super) has_typed: bool,
    searched_up_to: u64,
    next_search: Instant,
    matched_at: Option<Instant>,
}

/// Compiles a model's pattern, in which `^` and `$` match at every line.
pub(super) fn pattern(argument: &str, text: Option<&str>) -> Result<Option<Regex>, String> {
    let text = text.filter(|text| !text.is_empty());
    let pattern = text.map(|text| RegexBuilder::new(text).multi_line(true).build());
    (pattern.transpose()).map_err(|error| format!("`{argument}` is no regular expression: {error}"))
}

impl Wait {
    pub(super) fn new(seconds: f64, until: Option<&str>) -> Result<Self, String> {
        if seconds.is_nan() || seconds < 0.0 {
            return Err("`wait_seconds` must not be negative".into());
        }
        Ok(Self {
            limit: Duration::from_secs_f64(seconds.min(LONGEST.as_secs_f64())),
            until: pattern("until", until)?,
            has_typed: false,
            searched_up_to: 0,
            next_search: Instant::now(),
            matched_at: None,
        })
    }

    /// The wait of `run` and `read`. A job is left to itself, unless some output is awaited.
    pub(super) fn usual(
        seconds: Option<f64>,
        until: Option<&str>,
        is_job: bool,
    ) -> Result<Self, String> {
        let default = if is_job && until.is_none() { 1.0 } else { 30.0 };
        Self::new(seconds.unwrap_or(default), until)
    }

    pub(super) fn has_matched(&self) -> bool {
        self.matched_at.is_some()
    }

    pub(super) fn check(&mut self, state: &AgentState, id: u64, now: Instant) -> Check<()> {
        let Ok(record) = state.find(Some(id)) else {
            return Check::Done(());
        };
        let due = match record.state(now) {
            State::Running | State::WaitingForInput { .. } if self.until.is_some() => {
                self.search(record, now)
            }
            State::Running
                if record.is_job && self.has_typed && record.transcript.has_new_output() =>
            {
                Some(record.last_activity + JOB_PAUSE)
            }
            State::Running => record.waits_from(),
            // A guess is reported once, since the command may only be slow.
            State::WaitingForInput { certain, .. } if !certain && record.is_reported => None,
            // The answer should say where the next command will run.
            _ if state.shells[&record.shell].is_ending && record.is_over() => None,
            _ => Some(now),
        };
        match due {
            Some(at) if at <= now => Check::Done(()),
            Some(at) => Check::At(at),
            None => Check::Later,
        }
    }

    /// Searches the new output, and gives the time at which to answer or to search again.
    fn search(&mut self, record: &Record, now: Instant) -> Option<Instant> {
        if self.matched_at.is_none() {
            if now < self.next_search {
                return Some(self.next_search);
            }
            let is_match =
                (record.transcript).matches(self.until.as_ref()?, &mut self.searched_up_to);
            self.matched_at = is_match.then_some(now);
            self.next_search = Instant::now() + SEARCH_PACE;
        }
        let latest = self.matched_at? + 10 * PAUSE_AFTER_MATCH;
        Some(latest.min(record.last_activity + PAUSE_AFTER_MATCH))
    }
}
