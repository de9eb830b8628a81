//! Follows one job: it decides what each poll asks for, and turns the reports into events.
//!
//! A job has finished once its status is stored and its output has been read up to that moment. A
//! process that the job has left running may print after that. A background job is then followed
//! further, and that output is reported as [`Event::Between`], like that of any `&` process.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::JobError;
use super::folder::{Poll, Report, STREAMS, State};
use super::stream::StreamReader;
use crate::session::{Failure, Interruption};
use crate::wrap::job::LOG_LIMIT;
use crate::{CommandId, Event, Status, Stream};

/// How many polls in a row may fail before the job is given up.
const MAX_FAILED_POLLS: u32 = 50;

/// Where a follower's events go, and what it needs from the session to make them.
pub(super) struct EventSink<'a> {
    pub(super) now: Instant,
    pub(super) secrets: &'a [Vec<u8>],
    /// The shell is on a terminal.
    pub(super) is_terminal: bool,
    pub(super) events: &'a mut VecDeque<Event>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    /// The status is known, and the streams are yet to be read up to these offsets.
    Finishing(Status, [u64; 2]),
    /// The job's last event has been reported, but what it left running may print more.
    Finished,
    /// There is nothing more to read.
    Done,
}

pub(super) struct Follower {
    id: CommandId,
    is_detached: bool,
    /// When this session started the job, or found it.
    since: Instant,
    was_found: bool,
    phase: Phase,
    streams: [StreamReader; 2],
    state: State,
    last_poll: Instant,
    /// When the job last changed, or was sent anything.
    last_activity: Instant,
    wants_stop: bool,
    /// A size that the job's terminal has yet to be given.
    new_size: Option<(u16, u16)>,
    has_reported_timeout: bool,
    failed_polls: u32,
}

impl Follower {
    /// `was_found` says that the job was started earlier, perhaps by another session.
    pub(super) fn new(
        now: Instant,
        id: CommandId,
        name: &str,
        is_detached: bool,
        was_found: bool,
    ) -> Self {
        Self {
            id,
            is_detached,
            since: now,
            was_found,
            phase: Phase::Running,
            streams: STREAMS.map(|_| StreamReader::new(name)),
            state: State::default(),
            last_poll: now,
            last_activity: now,
            wants_stop: false,
            new_size: None,
            has_reported_timeout: false,
            failed_polls: 0,
        }
    }

    pub(super) fn stop(&mut self, now: Instant) {
        self.wants_stop = true;
        self.expect_activity(now);
    }

    /// Whether the job is to stop, and has not been seen to know that.
    pub(super) fn awaits_stop(&self) -> bool {
        self.wants_stop && !self.state.is_stopped && self.state.status.is_none()
    }

    pub(super) fn resize(&mut self, now: Instant, size: (u16, u16)) {
        self.new_size = Some(size);
        self.expect_activity(now);
    }

    /// Polls as often as for a job that has just printed.
    pub(super) fn expect_activity(&mut self, now: Instant) {
        self.last_activity = now;
    }

    /// Whether the job's last event has been reported.
    pub(super) fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Finished | Phase::Done)
    }

    pub(super) fn is_done(&self) -> bool {
        self.phase == Phase::Done
    }

    /// Whether output is known to be stored that has not been read.
    pub(super) fn is_behind(&self) -> bool {
        self.streams.iter().any(StreamReader::is_behind)
    }

    /// When the next poll is due. The longer a job is silent the later that is, within `intervals`.
    pub(super) fn due(&self, has_room: bool, [shortest, longest]: [Duration; 2]) -> Instant {
        // This output shares a queue with the shell's own, which a flood must not starve.
        if self.has_ended() {
            return self.last_poll + longest;
        }
        if has_room && self.failed_polls == 0 && self.is_behind() {
            return self.last_poll;
        }
        let silence = self.last_poll.saturating_duration_since(self.last_activity);
        self.last_poll + (silence / 32).clamp(shortest, longest)
    }

    pub(super) fn next_poll(&mut self, max_bytes: u64) -> Poll {
        let resize = |(cols, rows)| format!("resize {cols}x{rows}");
        Poll {
            message: match self.wants_stop {
                true => Some("stop".to_owned()),
                false => self.new_size.take().map(resize),
            },
            offsets: self.offsets(),
            max_bytes,
            deletes_read_parts: !self.is_detached,
        }
    }

    /// Takes the answer to a poll, or `None` if the poll failed.
    pub(super) fn on_poll(&mut self, report: Option<Report>, sink: &mut EventSink<'_>) {
        self.last_poll = sink.now;
        let Some(report) = report else {
            self.failed_polls += 1;
            if self.failed_polls > MAX_FAILED_POLLS {
                let cause = "its folder cannot be read".to_owned();
                self.fail(Failure::Job(JobError::Unavailable { cause }), sink);
            }
            return;
        };
        self.failed_polls = 0;
        self.wants_stop &= !report.state.is_stopped && report.state.status.is_none();
        self.on_report(report, sink);
    }

    /// Takes a report, whether or not it was asked for.
    pub(super) fn on_report(&mut self, report: Report, sink: &mut EventSink<'_>) {
        let (id, offsets) = (self.id, self.offsets());
        // Stderr is first, since it is seldom the flood.
        for (stream, chunk) in STREAMS.into_iter().zip(&report.chunks).rev() {
            let Some(chunk) = chunk else {
                self.streams[stream as usize].on_missing();
                continue;
            };
            if let Some(count) = self.streams[stream as usize].skip(chunk) {
                self.flush(stream, sink);
                if !self.has_ended() {
                    sink.events.push_back(Event::Skipped { id, stream, count });
                }
            }
            let bytes = self.streams[stream as usize].take(chunk, sink.secrets);
            self.report_output(stream, bytes, sink);
        }
        if report.state != self.state || offsets != self.offsets() {
            self.last_activity = sink.now;
        }
        let old = std::mem::replace(&mut self.state, report.state);
        if !self.has_ended() {
            // A wait returns at this event, so for a job that has ended it comes after the output.
            if self.state.is_supervised && self.state.status.is_none() {
                self.report_timeout(sink);
            }
            if self.state.is_unstoppable && !old.is_unstoppable {
                sink.events.push_back(Event::Unstoppable { id });
            }
        }
        self.advance(sink);
    }

    /// Gives the job up. If it has not finished, it fails.
    pub(super) fn fail(&mut self, failure: Failure, sink: &mut EventSink<'_>) {
        STREAMS.into_iter().for_each(|it| self.flush(it, sink));
        if !self.has_ended() {
            self.report_timeout(sink);
            let id = self.id;
            sink.events.push_back(Event::Failed { id, failure });
        }
        self.phase = Phase::Done;
    }

    fn advance(&mut self, sink: &mut EventSink<'_>) {
        if self.phase == Phase::Running {
            match self.ending() {
                Some(Ok(status)) => {
                    let ends = self.streams.each_ref().map(|it| it.end().unwrap_or(0));
                    self.phase = Phase::Finishing(status, ends);
                }
                Some(Err(error)) => self.fail(Failure::Job(error), sink),
                None => {}
            }
        }
        if let Phase::Finishing(status, ends) = self.phase {
            let has_all = (self.streams.iter().zip(ends))
                .all(|(stream, end)| stream.offset() >= end || !stream.is_behind());
            if has_all {
                self.finish(status, sink);
            }
        }
        let may_print = self.state.is_open && self.state.is_supervised || self.is_behind();
        if self.phase == Phase::Finished && (self.is_detached || !may_print) {
            STREAMS.into_iter().for_each(|it| self.flush(it, sink));
            self.phase = Phase::Done;
        }
    }

    /// How the job has ended, once that is certain.
    fn ending(&self) -> Option<Result<Status, JobError>> {
        let [stdout, stderr] = &self.streams;
        let is_whole = stdout.has_end_mark() && (stderr.has_end_mark() || stderr.end().is_none());
        let is_cut = |stream: &StreamReader| !stream.has_end_mark() && stream.offset() > LOG_LIMIT;
        match self.state.status.as_ref().filter(|_| is_whole) {
            Some(status) => Some(status.parse().map(Status::of_wait).or(Err(JobError::Lost))),
            None if self.is_behind() => None,
            None if self.state.is_full && self.streams.iter().any(is_cut) => {
                Some(Err(JobError::LogFull { limit: LOG_LIMIT }))
            }
            None if self.state.is_supervised => None,
            None => Some(Err(JobError::Lost)),
        }
    }

    fn finish(&mut self, status: Status, sink: &mut EventSink<'_>) {
        STREAMS.into_iter().for_each(|it| self.flush(it, sink));
        self.report_timeout(sink);
        let stored = self.state.duration.filter(|_| self.was_found);
        sink.events.push_back(Event::Finished {
            id: self.id,
            status,
            duration: stored.unwrap_or(sink.now.saturating_duration_since(self.since)),
            cwd: None,
            interruption: self.state.is_stopped.then(|| Interruption {
                cut_short: true,
                ..Interruption::default()
            }),
            ended_shell: false,
            input_unread: false,
        });
        self.phase = Phase::Finished;
    }

    fn offsets(&self) -> [u64; 2] {
        self.streams.each_ref().map(StreamReader::offset)
    }

    fn report_timeout(&mut self, sink: &mut EventSink<'_>) {
        if self.state.is_timed_out && !std::mem::replace(&mut self.has_reported_timeout, true) {
            sink.events.push_back(Event::TimedOut { id: self.id });
        }
    }

    fn flush(&mut self, stream: Stream, sink: &mut EventSink<'_>) {
        let rest = self.streams[stream as usize].flush(sink.secrets);
        self.report_output(stream, rest, sink);
    }

    fn report_output(&self, stream: Stream, bytes: Vec<u8>, sink: &mut EventSink<'_>) {
        if bytes.is_empty() {
            return;
        }
        let (id, bytes) = (self.id, Bytes::from(bytes));
        if !self.has_ended() {
            return sink.events.push_back(Event::Output { id, stream, bytes });
        }
        // Whoever watches the shell sees it too, with the line ends that a terminal would give it.
        let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
        let line_end = if sink.is_terminal { "\r\n" } else { "\n" };
        sink.events.push_back(Event::Screen {
            id: None,
            stream,
            bytes: lines.join(line_end.as_bytes()).into(),
        });
        sink.events.push_back(Event::Between { stream, bytes });
    }
}
