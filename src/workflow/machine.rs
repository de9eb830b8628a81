//! Every decision of a run. It never waits: a runner waits for the [`News`] that it asks for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::scratch::Scratch;
use super::{Cancel, Progress, Report, Step, StepReport, Verdict, Workflow};
use crate::adapter::driver::Driver;
use crate::adapter::handle::{Handle, Ticket};
use crate::adapter::waits::{self, Condition, Wait};
use crate::session::Refusal;
use crate::wrap::Dialect;
use crate::{Command, CommandId, Error, Outcome, Result, Update};

/// What a runner does next.
pub(super) enum Next {
    Tell(Progress),
    /// Wait for [`news`] of this command, and pass it to [`Machine::on_news`].
    Wait(CommandId),
    Done,
}

pub(super) type News = Result<Update>;

/// A command's next update. One that cannot be stopped counts as finished, with its result so far.
pub(super) fn news(id: CommandId) -> impl Condition<News> {
    let (mut update, mut outcome) = (waits::update(id), waits::outcome(id));
    let mut is_stuck = false;
    move |driver: &mut Driver, now: Instant| {
        if !is_stuck {
            match update(driver, now) {
                Wait::Done(Ok(Update::Unstoppable)) => is_stuck = true,
                other => return other,
            }
        }
        match outcome(driver, now) {
            Wait::Done(result) => Wait::Done(result.map(Update::Finished)),
            Wait::Pending(until) => Wait::Pending(until),
        }
    }
}

/// What the command in the shell is for.
enum Task {
    Locate,
    Make,
    Step(Step),
    Remove,
}

/// How far the scratch folder has come.
#[derive(PartialEq)]
enum Stage {
    Wanted,
    Located,
    /// It may exist, so its removal is owed.
    Made,
    Over,
}

pub(super) struct Machine {
    shell: Handle,
    cancel: Cancel,
    keep_going: bool,
    waiting: VecDeque<(Step, Command)>,
    current: Option<(Task, Arc<Ticket>)>,
    untold: Option<Progress>,
    scratch: Scratch,
    stage: Stage,
    skips_the_rest: bool,
    /// A step that could not be stopped holds the shell.
    is_held: bool,
    report: Report,
}

impl Machine {
    pub(super) fn new(workflow: &Workflow, shell: Handle) -> Self {
        let total = workflow.steps.len();
        let steps = workflow.steps.iter().cloned().zip(1..);
        let waiting = steps.map(|((name, mut command), number)| {
            command.timeout = command.timeout.or(workflow.timeout);
            let step = Step {
                name,
                number,
                total,
            };
            (step, command.interrupt_on_timeout(true))
        });
        Self {
            shell,
            cancel: Cancel::new(),
            keep_going: workflow.keep_going,
            waiting: waiting.collect(),
            current: None,
            untold: None,
            scratch: Scratch::new(),
            stage: if workflow.scratch_folder {
                Stage::Wanted
            } else {
                Stage::Over
            },
            skips_the_rest: false,
            is_held: false,
            report: Report::default(),
        }
    }

    pub(super) fn cancel_handle(&self) -> &Cancel {
        &self.cancel
    }

    pub(super) fn take_report(&mut self) -> Report {
        std::mem::take(&mut self.report)
    }

    pub(super) fn next(&mut self) -> Next {
        loop {
            if let Some(progress) = self.untold.take() {
                return Next::Tell(progress);
            }
            if let Some((_, ticket)) = &self.current {
                return Next::Wait(ticket.id);
            }
            if self.waiting.is_empty() && self.stage != Stage::Made {
                return Next::Done;
            }
            self.begin_next();
        }
    }

    pub(super) fn on_news(&mut self, news: News) {
        let step = match &self.current {
            Some((Task::Step(step), _)) => Some(step.clone()),
            _ => None,
        };
        match (news, step) {
            (Ok(Update::Finished(outcome)), _) => self.end_current(Ok(outcome)),
            (Err(error), _) => self.end_current(Err(error)),
            (Ok(Update::Output(stream, bytes)), Some(step)) => {
                self.untold = Some(Progress::Output {
                    step,
                    stream,
                    bytes,
                });
            }
            (Ok(Update::AwaitingInput(prompt)), Some(step)) => {
                self.untold = Some(Progress::AwaitingInput { step, prompt });
            }
            (Ok(Update::Output(_, bytes)), None) => self.scratch.on_output(&bytes),
            // It stays queued or running, and so may yet do its work.
            (Ok(Update::TimedOut), None) => {
                let timed_out = std::io::Error::from(std::io::ErrorKind::TimedOut);
                self.end_current(Err(timed_out.into()));
            }
            _ => {}
        }
    }

    /// Cancels, and queues the removal at once, ahead of whatever the shell is given next.
    #[cfg(feature = "async")]
    pub(super) fn abandon(&mut self) {
        self.cancel.cancel();
        self.waiting.clear();
        self.untold = None;
        self.current
            .take_if(|(task, _)| !matches!(task, Task::Remove));
        if self.stage == Stage::Made {
            self.remove_scratch();
        }
    }

    fn begin_next(&mut self) {
        if !self.skips_the_rest && !self.waiting.is_empty() && self.cancel.is_requested() {
            self.report.cancelled = true;
            self.skips_the_rest = true;
        }
        match self.stage {
            Stage::Wanted if !self.skips_the_rest => {
                self.begin(Task::Locate, self.scratch.locate());
            }
            Stage::Located if !self.skips_the_rest => {
                self.stage = Stage::Made;
                self.begin(Task::Make, self.scratch.make(self.dialect()));
            }
            _ => match self.waiting.pop_front() {
                None => self.remove_scratch(),
                Some((step, _)) if self.skips_the_rest => {
                    self.record(step, Verdict::Skipped, None, None);
                }
                // A restarted shell would run it without what the earlier steps set up.
                Some((step, _)) if step.number > 1 && self.shell.exit_status().is_some() => {
                    self.end(Task::Step(step), Err(Refusal::Closed.into()));
                }
                Some((step, command)) => self.begin(Task::Step(step), command),
            },
        }
    }

    fn remove_scratch(&mut self) {
        self.stage = Stage::Over;
        self.begin(Task::Remove, self.scratch.remove(self.dialect()));
        // The removal stays queued, but waiting for it could take for ever.
        if self.is_held && self.current.take().is_some() {
            let cause = "a step that cannot be stopped holds the shell".to_owned();
            self.report.scratch_error = self.scratch.remove_without_shell(cause).err();
        }
    }

    /// A shell has none only once it has ended, and then refuses the command anyway.
    fn dialect(&self) -> Dialect {
        self.shell.dialect().unwrap_or(Dialect::ASSUMED)
    }

    fn begin(&mut self, task: Task, command: Command) {
        let ticket = match self.shell.submit(command, true) {
            Ok(ticket) => Arc::new(ticket),
            Err(error) => return self.end(task, Err(error)),
        };
        // Making and removing the folder must not be left half done.
        if let Task::Locate | Task::Step(_) = task {
            self.cancel.aim_at(&ticket);
        }
        if let Task::Step(step) = &task {
            self.untold = Some(Progress::Started(step.clone()));
        }
        self.current = Some((task, ticket));
    }

    fn end_current(&mut self, result: Result<Outcome>) {
        if let Some((task, _)) = self.current.take() {
            self.end(task, result);
        }
    }

    fn end(&mut self, task: Task, result: Result<Outcome>) {
        let done = match task {
            Task::Step(step) => return self.end_step(step, result),
            Task::Locate if self.cancel.is_requested() => Ok(()),
            Task::Locate => {
                self.stage = Stage::Located;
                self.scratch.on_located(&result)
            }
            Task::Make => self.scratch.on_made(&result),
            Task::Remove => self.scratch.on_removed(&result),
        };
        if let Err(error) = done {
            self.skips_the_rest = true;
            self.report.scratch_error.get_or_insert(error);
        }
    }

    fn end_step(&mut self, step: Step, result: Result<Outcome>) {
        let (outcome, error) = match result {
            Ok(outcome) => (Some(outcome), None),
            Err(error) => match &error {
                Error::NoStatus { partial, .. } => (Some((**partial).clone()), Some(error)),
                _ => (None, Some(error)),
            },
        };
        let verdict = match &outcome {
            Some(outcome) if outcome.timed_out() => Verdict::TimedOut,
            Some(outcome) if outcome.interrupted() && self.cancel.is_requested() => {
                Verdict::Cancelled
            }
            Some(outcome) if outcome.success() => Verdict::Succeeded,
            _ if self.cancel.is_requested() => Verdict::Cancelled,
            _ => Verdict::Failed,
        };
        let has_no_shell = matches!(
            error,
            Some(Error::Handshake(_) | Error::Refused(Refusal::Closed))
        );
        self.is_held = outcome.as_ref().is_some_and(Outcome::still_running);
        self.report.cancelled = verdict == Verdict::Cancelled;
        self.skips_the_rest =
            has_no_shell || self.is_held || (verdict != Verdict::Succeeded && !self.keep_going);
        self.record(step, verdict, outcome, error);
    }

    fn record(
        &mut self,
        step: Step,
        verdict: Verdict,
        outcome: Option<Outcome>,
        error: Option<Error>,
    ) {
        let report = StepReport {
            step,
            verdict,
            outcome: outcome.map(Arc::new),
            error: error.map(Arc::new),
        };
        self.report.steps.push(report.clone());
        self.untold = Some(Progress::Ended(report));
    }
}
