//! Keeps one command's output and state for the caller who holds its handle, and builds its result.
//!
//! Unless the caller has set a capture limit, no byte is lost: each one has either been read while
//! the command ran, or is in the result. If that would take more than [`Outcome::MAX_OUTPUT`], the
//! result is an error.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::outcome::Hidden;
use super::search::Search;
use super::updates::Updates;
use super::{Error, Outcome, Result, Update};
use crate::output::{Capture, Output};
use crate::session::{Failure, HandshakeError, Interruption};
use crate::{Prompt, Status, Stream};

/// How much of a stream that has been read stays in the result. Past that, the middle goes, and a
/// quarter of this stays at each end.
const READ_OUTPUT_KEPT: usize = 4 << 20;
/// The most memory that unread updates may take. Both streams fit, unless they alternate in tiny chunks.
const MAX_UNREAD_COST: usize = 3 * Outcome::MAX_OUTPUT;

pub(super) struct Record {
    captures: [Capture; 2],
    /// `None` while all output is kept.
    capture_limit: Option<usize>,
    has_overflowed: bool,
    pub(super) started: Option<Instant>,
    pub(super) is_job: bool,
    pub(super) timed_out: bool,
    pub(super) restarted: bool,
    pub(super) ended_shell: bool,
    pub(super) input_unread: bool,
    pub(super) interruption: Option<Interruption>,
    /// The command has timed out or cannot be stopped, and the next wait should return to say so.
    pub(super) is_overdue: bool,
    pub(super) interrupt_on_timeout: bool,
    /// The longest that a wait lasts after the time-out.
    pub(super) wait_limit: Duration,
    pub(super) prompt: Option<Prompt>,
    pub(super) entered: Option<Result<(), HandshakeError>>,
    pub(super) ending: Option<(Outcome, Option<Failure>)>,
    /// This is present if the command can be read while it runs, as after `start` or `reclaim`.
    pub(super) live: Option<Box<Live>>,
}

impl Record {
    pub(super) fn new(capture_limit: Option<usize>, is_live: bool) -> Self {
        let limit = capture_limit.unwrap_or(Outcome::MAX_OUTPUT);
        Self {
            captures: [Capture::new(limit), Capture::new(limit)],
            capture_limit,
            has_overflowed: false,
            started: None,
            is_job: false,
            timed_out: false,
            restarted: false,
            ended_shell: false,
            input_unread: false,
            interruption: None,
            is_overdue: false,
            interrupt_on_timeout: false,
            wait_limit: Duration::ZERO,
            prompt: None,
            entered: None,
            ending: None,
            live: is_live.then(|| Box::new(Live::new(capture_limit))),
        }
    }

    pub(super) fn on_output(&mut self, now: Instant, stream: Stream, bytes: &[u8]) {
        self.prompt = None;
        let capture = &mut self.captures[stream as usize];
        let mut overflows = capture.len() + bytes.len() > Outcome::MAX_OUTPUT;
        capture.push(bytes);
        if let Some(live) = &mut self.live {
            live.on_output(now, stream, bytes);
            overflows |= live.updates.unread_cost() > MAX_UNREAD_COST;
        }
        if overflows && self.capture_limit.is_none() {
            self.has_overflowed = true;
            self.capture_limit = Some(READ_OUTPUT_KEPT);
            if let Some(live) = &mut self.live {
                live.updates.limit(READ_OUTPUT_KEPT);
            }
        }
    }

    /// Notes that a job's store has lost `count` bytes.
    pub(super) fn on_skip(&mut self, stream: Stream, count: u64) {
        self.captures[stream as usize].skip(count);
        if let Some(live) = &mut self.live {
            live.search.skip(count);
            live.updates.push(Update::Skipped(count));
        }
    }

    /// Whether its output must wait for its reader.
    pub(super) fn is_full(&self) -> bool {
        (self.live.as_ref()).is_some_and(|live| live.updates.is_full())
    }

    /// Lets the command be read while it runs, beginning with what has been captured so far.
    pub(super) fn make_live(&mut self, now: Instant) {
        let outputs = match &self.ending {
            Some((ended, _)) => ended.outputs.clone(),
            None => self.captures.clone().map(Capture::finish),
        };
        let live = self.live.insert(Box::new(Live::new(self.capture_limit)));
        #[cfg(feature = "screen")]
        live.display
            .push(Bytes::copy_from_slice(outputs[0].bytes()));
        for (output, stream) in outputs.iter().zip([Stream::Stdout, Stream::Stderr]) {
            if !output.head().is_empty() {
                live.on_output(now, stream, output.head());
            }
            if output.dropped() > 0 {
                live.updates.push(Update::Skipped(output.dropped()));
                live.on_output(now, stream, output.tail());
            }
        }
    }

    pub(super) fn next_update(&mut self) -> Option<Update> {
        self.drop_read_output();
        self.live.as_mut()?.updates.pop()
    }

    pub(super) fn take_output(&mut self) -> Option<Output> {
        let may_follow = self.ending.is_none();
        let output = self.live.as_mut()?.updates.take_output(may_follow);
        self.drop_read_output();
        Some(output)
    }

    /// Frees the middle of the output that the caller has read, so that streaming takes little memory.
    fn drop_read_output(&mut self) {
        let may_drop = self.capture_limit.is_none();
        let Some(live) = self.live.as_ref().filter(|_| may_drop) else {
            return;
        };
        for stream in [Stream::Stdout, Stream::Stderr] {
            let capture = &mut self.captures[stream as usize];
            let unread = live.updates.unread_bytes(stream);
            // The unread bytes have to be moved, so that is done only when it frees more than them.
            if capture.len().saturating_sub(unread) > READ_OUTPUT_KEPT.max(unread) {
                capture.shorten(READ_OUTPUT_KEPT / 4, READ_OUTPUT_KEPT / 4 + unread);
            }
        }
    }

    pub(super) fn put_back(&mut self, stream: Stream, bytes: Bytes) {
        if let Some(live) = &mut self.live {
            live.updates.put_back(stream, bytes);
        }
    }

    /// Notes whether the caller waits for something other than output. Returns whether that has changed.
    pub(super) fn set_not_reading(&mut self, is_not_reading: bool) -> bool {
        (self.live.as_mut()).is_some_and(|live| live.updates.set_not_reading(is_not_reading))
    }

    pub(super) fn push_update(&mut self, update: Update) {
        if let Some(live) = &mut self.live {
            live.updates.push(update);
        }
    }

    /// Turns an outcome into an error if output was lost that the caller never read.
    pub(super) fn check_size(&self, outcome: Outcome) -> Result<Outcome> {
        match self.has_overflowed {
            false => Ok(outcome),
            true => Err(Error::OutputTooLarge {
                limit: Outcome::MAX_OUTPUT,
                partial: Box::new(outcome),
            }),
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
            input_unread: self.input_unread,
        }
    }
}

/// What is kept of a command that can be read while it runs.
pub(super) struct Live {
    pub(super) updates: Updates,
    pub(super) search: Search,
    pub(super) last_output: Option<Instant>,
    #[cfg(feature = "screen")]
    pub(super) display: crate::screen::Display,
}

impl Live {
    fn new(capture_limit: Option<usize>) -> Self {
        Self {
            updates: Updates::new(capture_limit),
            search: Search::new(),
            last_output: None,
            #[cfg(feature = "screen")]
            display: Default::default(),
        }
    }

    fn on_output(&mut self, now: Instant, stream: Stream, bytes: &[u8]) {
        self.search.push(bytes);
        self.last_output = Some(now);
        self.updates.push_output(stream, bytes);
    }
}
