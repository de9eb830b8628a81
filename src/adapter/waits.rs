//! The conditions that callers wait for, such as a command's end or a line in its output.
//!
//! A condition is a closure that is tried again whenever something changes in the driver. It takes
//! nothing from the driver until it is done, so a wait can be given up without losing anything.

use std::task::Poll;
use std::time::{Duration, Instant};

use regex::Regex;

use super::driver::Driver;
use super::event_source::EventSource;
use super::record::Record;
use super::{Error, Found, Outcome, Result, State, Update};
use crate::output::tail::excerpt;
use crate::session::{HandshakeError, Refusal, after};
use crate::{CommandId, Event, Status, Stream};

/// How long a match at the very end of the output may take to grow: `port 80` into `port 8080`.
const GROWTH: Duration = Duration::from_millis(50);

/// Each search goes over earlier text again, so a flood of small chunks is searched in batches.
const SEARCH_PACE: Duration = Duration::from_millis(2);

/// The shortest [`WaitLimit`]. It is long enough for every means of interrupting to be tried,
/// however short the time-outs are.
const MIN_WAIT_LIMIT: Duration = Duration::from_secs(30);

pub(crate) enum Wait<T> {
    Done(T),
    /// Try again at the next change, or at this time.
    Pending(Option<Instant>),
}

pub(crate) trait Condition<T, D = Driver>: FnMut(&mut D, Instant) -> Wait<T> + Send {}
impl<T, D, F: FnMut(&mut D, Instant) -> Wait<T> + Send> Condition<T, D> for F {}

impl<T> Wait<T> {
    pub(super) fn map<U>(self, change: impl FnOnce(T) -> U) -> Wait<U> {
        match self {
            Self::Done(result) => Wait::Done(change(result)),
            Self::Pending(until) => Wait::Pending(until),
        }
    }
}

impl<T> From<Wait<T>> for Poll<T> {
    fn from(wait: Wait<T>) -> Self {
        match wait {
            Wait::Done(result) => Self::Ready(result),
            Wait::Pending(_) => Self::Pending,
        }
    }
}

impl<T> From<Option<T>> for Wait<T> {
    fn from(result: Option<T>) -> Self {
        result.map_or(Self::Pending(None), Self::Done)
    }
}

/// A condition on one command's record, which is given its result if it has ended.
fn on_record<T>(
    id: CommandId,
    mut check: impl FnMut(&mut Record, Option<Result<Outcome>>, Instant) -> Wait<Result<T>> + Send,
) -> impl Condition<Result<T>> {
    move |driver: &mut Driver, now: Instant| {
        let ending = driver.ending(id);
        match driver.records.get_mut(&id) {
            Some(record) => check(record, ending, now),
            None => Wait::Done(Err(Refusal::NotRunning(id).into())),
        }
    }
}

pub(crate) fn ready() -> impl Condition<Result<()>> {
    |driver: &mut Driver, _: Instant| match (&driver.startup, &driver.question) {
        (Some(result), _) => Wait::Done(result.clone().map_err(Error::from)),
        (None, Some(prompt)) => Wait::Done(Err(Error::Question(prompt.clone()))),
        (None, None) => Wait::Pending(None),
    }
}

pub(crate) fn closed() -> impl Condition<Status> {
    |driver: &mut Driver, _: Instant| driver.exit.filter(|_| driver.is_over()).into()
}

pub(crate) fn event(key: u64) -> impl Condition<Option<Event>> {
    move |driver: &mut Driver, _: Instant| match driver.subscribers.next(key) {
        None if !driver.is_over() => Wait::Pending(None),
        event => Wait::Done(event),
    }
}

/// The time at which a wait returns though its command goes on, so that no wait lasts for ever.
#[derive(Default)]
struct WaitLimit(Option<Instant>);

impl WaitLimit {
    fn check(&mut self, record: &mut Record, now: Instant) -> Wait<Result<Outcome>> {
        // No time-out will end the wait for a command that has already timed out or was entered, and
        // a remote job's time-out may not be reported for a long while.
        if record.timed_out || record.entered.is_some() || record.is_job {
            self.0
                .get_or_insert(after(now, record.wait_limit.max(MIN_WAIT_LIMIT)));
        }
        if std::mem::take(&mut record.is_overdue) || self.0.is_some_and(|at| at <= now) {
            return Wait::Done(record.check_size(record.partial(now)));
        }
        Wait::Pending(self.0)
    }
}

pub(crate) fn outcome(id: CommandId) -> impl Condition<Result<Outcome>> {
    let mut limit = WaitLimit::default();
    on_record(id, move |record, ending, now| {
        record.set_not_reading(true);
        ending.map_or_else(|| limit.check(record, now), Wait::Done)
    })
}

/// The command's result, or what it has done so far once `limit` has passed.
pub(crate) fn outcome_within(id: CommandId, limit: Duration) -> impl Condition<Result<Outcome>> {
    let deadline = after(Instant::now(), limit);
    on_record(id, move |record, ending, now| {
        record.set_not_reading(true);
        match ending {
            Some(result) => Wait::Done(result),
            None if deadline <= now => Wait::Done(record.check_size(record.partial(now))),
            None => Wait::Pending(Some(deadline)),
        }
    })
}

/// A condition for a caller who reads a command's output. The shell waits for such a caller.
fn on_output<T>(
    id: CommandId,
    check: impl FnMut(&mut Record, Option<Result<Outcome>>, Instant) -> Wait<Result<T>> + Send,
) -> impl Condition<Result<T>> {
    let (mut condition, mut is_first) = (on_record(id, check), true);
    move |driver: &mut Driver, now: Instant| {
        if std::mem::take(&mut is_first)
            && let Some(record) = driver.records.get_mut(&id)
        {
            // Another thread may be waiting for the end. It is woken, so that it can undo this.
            driver.has_changed |= record.set_not_reading(false);
        }
        condition(driver, now)
    }
}

pub(crate) fn update(id: CommandId) -> impl Condition<Result<Update>> {
    on_output(id, |record, ending, _| {
        let finished = || ending.map(|ending| ending.map(Update::Finished));
        record.next_update().map(Ok).or_else(finished).into()
    })
}

/// What copying a command's output does next.
pub(crate) enum Copy {
    Write(Stream, bytes::Bytes),
    Stop(Outcome),
}

pub(crate) fn copy(id: CommandId) -> impl Condition<Result<Copy>> {
    let mut limit = WaitLimit::default();
    on_output(id, move |record, ending, now| {
        // Endless output never lets the queue run empty, so a time-out ends the copy when the reader
        // reaches it in the queue.
        let is_past_time_out = !record.is_overdue && ending.is_none();
        if is_past_time_out && let Wait::Done(partial) = limit.check(record, now) {
            return Wait::Done(partial.map(Copy::Stop));
        }
        while let Some(update) = record.next_update() {
            match update {
                Update::Output(stream, bytes) => return Wait::Done(Ok(Copy::Write(stream, bytes))),
                Update::Skipped(count) => {
                    let cause =
                        format!("{count} bytes of output went by before they could be copied");
                    return Wait::Done(Err(std::io::Error::other(cause).into()));
                }
                Update::TimedOut | Update::Unstoppable if record.is_overdue && ending.is_none() => {
                    break;
                }
                _ => {}
            }
        }
        let result = ending.map_or_else(|| limit.check(record, now), Wait::Done);
        result.map(|result| result.map(Copy::Stop))
    })
}

pub(crate) fn state(id: CommandId, limit: Duration) -> impl Condition<Result<State>> {
    let deadline = after(Instant::now(), limit);
    on_record(id, move |record, ending, now| {
        record.set_not_reading(true);
        match (ending, record.prompt.take()) {
            (Some(ending), _) => Wait::Done(ending.map(State::Finished)),
            (None, Some(prompt)) if prompt.is_certain() => {
                record.prompt = Some(prompt.clone());
                Wait::Done(Ok(State::AwaitingInput(prompt)))
            }
            // A guess is reported only once, since the command may just be slow.
            (None, Some(prompt)) => Wait::Done(Ok(State::AwaitingInput(prompt))),
            (None, None) if deadline <= now => Wait::Done(Ok(State::Running)),
            (None, None) => Wait::Pending(Some(deadline)),
        }
    })
}

pub(crate) fn pattern(
    id: CommandId,
    pattern: &Regex,
    limit: Duration,
) -> impl Condition<Result<Found>> {
    let deadline = after(Instant::now(), limit);
    let (mut grown_by, mut search_at) = (None, Instant::now());
    on_record(id, move |record, ending, now| {
        record.set_not_reading(true);
        if ending.is_none() && now < search_at.min(deadline) {
            return Wait::Pending(Some(search_at.min(deadline)));
        }
        let found = record
            .live
            .as_mut()
            .and_then(|live| live.search.find(pattern));
        search_at = Instant::now() + SEARCH_PACE;
        if let (Some(live), Some((found, end))) = (&mut record.live, found) {
            // The second bound is for a pattern that always reaches the end of a flood.
            let quiet_at = live.last_output.map_or(now, |last| last + GROWTH);
            let settled_at = quiet_at
                .min(*grown_by.get_or_insert(now + 10 * GROWTH))
                .min(deadline);
            if end.is_none() && ending.is_none() && now < settled_at {
                return Wait::Pending(Some(settled_at));
            }
            live.search.consume(end);
            return Wait::Done(Ok(Found::Match(found)));
        }
        match ending {
            Some(ending) => Wait::Done(ending.map(Found::Finished)),
            None if deadline <= now => Wait::Done(Ok(Found::TimedOut)),
            None => Wait::Pending(Some(deadline)),
        }
    })
}

/// Asks for a command to be entered, and waits for the shell within it.
pub(crate) fn entered(id: CommandId) -> impl Condition<Result<()>> {
    let mut is_asked = false;
    let mut answer = on_record(id, |record, ending, now| {
        record.set_not_reading(true);
        let prompt = record.prompt.clone().filter(|prompt| !prompt.is_certain());
        Wait::Done(match (record.entered.clone(), ending, prompt) {
            (Some(Err(error)), ..) => {
                record.entered.take_if(|_| record.ending.is_none());
                Err(error.into())
            }
            (Some(Ok(())), ..) => Ok(()),
            (None, Some(ending), _) => ending.and_then(|ended| {
                let last_output = excerpt(ended.bytes());
                let status = ended.status();
                Err(HandshakeError::Exited {
                    status,
                    last_output,
                }
                .into())
            }),
            (None, None, Some(prompt)) => Err(Error::Question(prompt)),
            _ if record.timed_out && record.started.is_none() => {
                Err(Error::Unsuccessful(Box::new(record.partial(now))))
            }
            (None, None, None) => return Wait::Pending(None),
        })
    });
    move |driver: &mut Driver, now: Instant| {
        if !std::mem::replace(&mut is_asked, true) {
            // A guess from silence may be about the inner shell's own prompt.
            let is_new = driver.session.entering() != Some(id);
            if let Some(record) = driver.records.get_mut(&id).filter(|_| is_new) {
                record.prompt = None;
            }
            match driver.session.enter(now, id) {
                // How it ended is in its record.
                Ok(()) | Err(Refusal::NotRunning(_)) => {}
                Err(refusal) => return Wait::Done(Err(refusal.into())),
            }
        }
        answer(driver, now)
    }
}
