//! What is kept about one command for the caller who holds it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;
use regex::Regex;

use super::outcome::Hidden;
use super::{BACKLOG, ITEM_COST, Match, Outcome, Update};
use crate::output::{Capture, Frames, Output};
use crate::session::{Failure, HandshakeError, Interruption};
use crate::{Prompt, Status, Stream};

/// How much already searched text a pattern can still reach back into.
const WINDOW: usize = 64 * 1024;

pub(super) struct Record {
    captures: [Capture; 2],
    pub(super) started: Option<Instant>,
    pub(super) is_job: bool,
    pub(super) timed_out: bool,
    pub(super) restarted: bool,
    pub(super) ended_shell: bool,
    pub(super) interruption: Option<Interruption>,
    /// A time-out or a failed interrupt that the next wait should return for.
    pub(super) is_overdue: bool,
    pub(super) interrupt_on_timeout: bool,
    /// The longest that a wait lasts after the time-out.
    pub(super) patience: Duration,
    pub(super) prompt: Option<Prompt>,
    pub(super) entered: Option<Result<(), HandshakeError>>,
    pub(super) ending: Option<(Outcome, Option<Failure>)>,
    /// Only for a command that was `start`ed.
    pub(super) live: Option<Box<Live>>,
}

impl Record {
    pub(super) fn new(limit: usize, is_live: bool) -> Self {
        Self {
            captures: [Capture::new(limit), Capture::new(limit)],
            started: None,
            is_job: false,
            timed_out: false,
            restarted: false,
            ended_shell: false,
            interruption: None,
            is_overdue: false,
            interrupt_on_timeout: false,
            patience: Duration::ZERO,
            prompt: None,
            entered: None,
            ending: None,
            live: is_live.then(|| Box::new(Live::new(limit))),
        }
    }

    pub(super) fn on_output(&mut self, now: Instant, stream: Stream, bytes: &Bytes) {
        self.prompt = None;
        self.captures[stream as usize].push(bytes);
        if let Some(live) = &mut self.live {
            live.on_output(now, stream, bytes.clone());
        }
    }

    pub(super) fn on_skip(&mut self, stream: Stream, count: u64) {
        self.captures[stream as usize].skip(count);
        if let Some(live) = &mut self.live {
            live.fresh.skip(count);
            live.unsearched.skip(count);
            live.push(Update::Skipped(count));
        }
    }

    /// Whether its output must wait for its reader.
    pub(super) fn is_full(&self) -> bool {
        (self.live.as_ref()).is_some_and(|live| live.is_streaming && live.backlog >= BACKLOG)
    }

    /// Starts the live readings with what has been captured.
    pub(super) fn make_live(&mut self, now: Instant, limit: usize) {
        let so_far = self
            .ending
            .as_ref()
            .map_or_else(|| self.partial(now), |(ended, _)| ended.clone());
        let live = self.live.insert(Box::new(Live::new(limit)));
        #[cfg(feature = "screen")]
        live.display.push(Bytes::copy_from_slice(so_far.bytes()));
        for (output, stream) in so_far.outputs.iter().zip([Stream::Stdout, Stream::Stderr]) {
            if !output.head().is_empty() {
                live.on_output(now, stream, Bytes::copy_from_slice(output.head()));
            }
            if output.dropped() > 0 {
                live.push(Update::Skipped(output.dropped()));
                live.on_output(now, stream, Bytes::copy_from_slice(output.tail()));
            }
        }
    }

    pub(super) fn take_output(&mut self) -> Option<Output> {
        let live = self.live.as_mut()?;
        live.is_streaming &= !self.is_job;
        let mut output = std::mem::replace(&mut live.fresh, Capture::new(live.limit)).finish();
        if self.ending.is_none() {
            live.fresh.push(&output.split_off_unfinished());
        }
        Some(output)
    }

    pub(super) fn put_back(&mut self, stream: Stream, bytes: Bytes) {
        if let Some(live) = &mut self.live {
            let update = Update::Output(stream, bytes);
            live.backlog += cost(&update);
            live.updates.push_front(update);
        }
    }

    /// The caller waits for something other than updates.
    pub(super) fn stop_streaming(&mut self) {
        if let Some(live) = &mut self.live {
            live.is_streaming = false;
        }
    }

    pub(super) fn tell(&mut self, update: Update) {
        if let Some(live) = &mut self.live {
            live.push(update);
        }
    }

    /// `cwd` is the folder as it may be shown, then its true name if that differs.
    pub(super) fn finish(
        &mut self,
        status: Status,
        duration: Duration,
        [cwd, hidden]: [Option<PathBuf>; 2],
    ) {
        let captures = std::mem::replace(&mut self.captures, [Capture::new(0), Capture::new(0)]);
        let outcome = Outcome {
            status,
            cwd,
            hidden_cwd: Hidden(hidden),
            still_running: false,
            ..self.outcome(captures, duration)
        };
        self.ending = Some((outcome, None));
    }

    pub(super) fn fail(&mut self, now: Instant, failure: Failure) {
        self.finish(Status::Unknown, self.age(now), [None, None]);
        // A command whose time ran out in the queue has timed out, and that is all.
        let is_error = !(self.timed_out && failure == Failure::Cancelled);
        if let Some((outcome, slot)) = &mut self.ending {
            outcome.started = failure.may_have_run() || self.is_job && self.started.is_some();
            *slot = is_error.then_some(failure);
        }
    }

    /// The result so far of a command that goes on.
    pub(super) fn partial(&self, now: Instant) -> Outcome {
        self.outcome(self.captures.clone(), self.age(now))
    }

    fn age(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.started.unwrap_or(now))
    }

    fn outcome(&self, captures: [Capture; 2], duration: Duration) -> Outcome {
        Outcome {
            status: Status::Unknown,
            outputs: captures.map(Capture::finish),
            duration,
            cwd: None,
            hidden_cwd: Hidden::default(),
            interruption: self.interruption,
            started: true,
            timed_out: self.timed_out,
            still_running: true,
            restarted: self.restarted,
            ended_shell: self.ended_shell,
        }
    }
}

/// Three independent readings of a running command's output.
pub(super) struct Live {
    updates: VecDeque<Update>,
    backlog: usize,
    skipped: u64,
    /// The caller reads updates, so a full backlog makes the shell wait. While the caller waits for
    /// something else instead, the oldest updates go.
    is_streaming: bool,
    fresh: Capture,
    limit: usize,
    unsearched: Capture,
    text: Frames,
    pub(super) last_output: Option<Instant>,
    #[cfg(feature = "screen")]
    pub(super) display: crate::screen::Display,
}

fn cost(update: &Update) -> usize {
    match update {
        Update::Output(_, bytes) => ITEM_COST + bytes.len(),
        _ => ITEM_COST,
    }
}

impl Live {
    fn new(limit: usize) -> Self {
        Self {
            updates: VecDeque::new(),
            backlog: 0,
            skipped: 0,
            is_streaming: true,
            fresh: Capture::new(limit),
            limit,
            unsearched: Capture::new(2 * BACKLOG),
            text: Frames::default(),
            last_output: None,
            #[cfg(feature = "screen")]
            display: Default::default(),
        }
    }

    fn on_output(&mut self, now: Instant, stream: Stream, bytes: Bytes) {
        self.fresh.push(&bytes);
        self.unsearched.push(&bytes);
        self.last_output = Some(now);
        self.push(Update::Output(stream, bytes));
    }

    fn push(&mut self, update: Update) {
        self.backlog += cost(&update);
        self.updates.push_back(update);
        while !self.is_streaming && self.backlog > BACKLOG {
            self.skipped += match self.pop() {
                Some(Update::Output(_, bytes)) => bytes.len() as u64,
                Some(Update::Skipped(count)) => count,
                _ => 0,
            };
        }
    }

    fn pop(&mut self) -> Option<Update> {
        self.updates
            .pop_front()
            .inspect(|update| self.backlog -= cost(update))
    }

    pub(super) fn next_update(&mut self) -> Option<Update> {
        self.is_streaming = true;
        match std::mem::take(&mut self.skipped) {
            0 => self.pop(),
            skipped => Some(Update::Skipped(skipped)),
        }
    }

    /// The first match in the text since the last one, and its end. `None` for the end means that
    /// it reaches the end of the text so far, and so might still grow.
    pub(super) fn search(&mut self, pattern: &Regex) -> Option<(Match, Option<usize>)> {
        // More text is taken only when that at hand is used up, so that a flood does not pile up.
        let text = self.text.as_str();
        if pattern
            .find(text)
            .is_none_or(|found| found.end() == text.len())
        {
            let new = std::mem::replace(&mut self.unsearched, Capture::new(2 * BACKLOG)).finish();
            self.text.discard(text.len().saturating_sub(2 * BACKLOG));
            self.text.push(new.head());
            if new.dropped() > 0 {
                self.text.push(b"\n");
            }
            self.text.push(new.tail());
        }
        let text = self.text.as_str();
        let Some(found) = pattern.captures(text) else {
            self.text.discard(text.len().saturating_sub(WINDOW));
            return None;
        };
        let end = found
            .get(0)
            .map(|whole| whole.end())
            .filter(|&end| end < text.len());
        Some((Match::new(pattern, &found), end))
    }

    /// Moves the search past a match.
    pub(super) fn consume(&mut self, end: Option<usize>) {
        self.text.discard(end.unwrap_or(usize::MAX));
    }
}
