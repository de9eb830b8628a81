//! Carries out one run of a workflow. It decides which step starts next, in which shell, and
//! whether as a job. The blocking and the async `Run` both just wait for its futures.
//!
//! The `schedule` module knows which steps are ready, a `worker` starts them in one shell,
//! `results` records how they ended, and `progress` queues the events for the caller.

use std::sync::Arc;

use super::cancel::Cancel;
use super::definition::{Definition, Kind};
use super::error::StartError;
use super::lock::ShellLock;
use super::report::{Progress, Report, StepReport, Verdict};
use super::results::Results;
use super::schedule::Schedule;
use super::updates::{CommandUpdate, WaitList, first_update};
use super::worker::{InternalResult, Worker};
use crate::adapter::handle::Handle;
use crate::session::Refusal;
use crate::{Command, Error, Outcome, Result, Update};

/// What is known of the files of a plan's stage.
enum Stage {
    /// The files have not been inspected yet. This command inspects them.
    Unknown(Box<Command>),
    /// Different names are different files, so the steps can overlap.
    Independent,
    /// The files may be linked, or could not be inspected, so the steps run one at a time.
    Sequential,
}

pub(super) struct Executor {
    /// The workflow's settings. Its steps have been moved to `results`.
    definition: Definition,
    results: Results,
    workers: Vec<Worker>,
    stages: Vec<Stage>,
    cancel: Cancel,
    /// The locks on the shells, which are taken when the run is first read.
    locks: Option<Vec<ShellLock>>,
    /// No step starts any more.
    is_halted: bool,
    /// The worker that reported last. The next wait tries the others first.
    last_to_report: usize,
    report: Report,
}

impl Executor {
    pub(super) fn new(mut definition: Definition, mut shells: Vec<Handle>) -> Self {
        // The steps of a text share their files, so they must all run in one shell.
        if matches!(definition.kind, Kind::Chain | Kind::Plan) {
            shells.truncate(1);
        }
        let pins = definition.nodes.iter().filter_map(|node| node.shell);
        let schedule = match pins.chain([0]).find(|&shell| shell >= shells.len()) {
            Some(absent) => Err(StartError::NoShell(absent)),
            None => Schedule::new(&definition),
        };
        let (schedule, start_error) = match schedule {
            Ok(schedule) => (schedule, None),
            Err(error) => (Schedule::refused(&definition.nodes), Some(error)),
        };
        let cancel = Cancel::new();
        let worker = |shell| Worker::new(shell, cancel.clone(), definition.scratch_folder);
        let workers = shells.into_iter().map(worker).collect();
        let stage = |file_check: Option<Command>| {
            file_check
                .map(Box::new)
                .map_or(Stage::Independent, Stage::Unknown)
        };
        Self {
            results: Results::new(&mut definition, schedule),
            workers,
            stages: definition.file_checks.drain(..).map(stage).collect(),
            definition,
            cancel,
            locks: None,
            is_halted: start_error.is_some(),
            last_to_report: 0,
            report: Report {
                start_error,
                ..Report::default()
            },
        }
    }

    pub(super) fn cancel_handle(&self) -> &Cancel {
        &self.cancel
    }

    /// Runs the remaining steps, and returns the report.
    pub(super) async fn finish(&mut self) -> Report {
        while self.next().await.is_some() {}
        self.report.steps = self.results.take_reports();
        std::mem::take(&mut self.report)
    }

    /// Advances the run to its next progress event, or returns `None` once the run is over. The
    /// future needs only a waker, and dropping it loses nothing.
    pub(super) async fn next(&mut self) -> Option<Progress> {
        if self.locks.is_none() {
            self.lock_shells();
        }
        loop {
            if let Some(progress) = self.results.progress.next() {
                return Some(progress);
            }
            if self.advance() {
                continue;
            }
            let wait_lists = self.wait_lists();
            if wait_lists.is_empty() {
                self.locks = Some(Vec::new());
                return None;
            }
            self.on_update(first_update(&wait_lists).await);
        }
    }

    fn on_update(&mut self, received: CommandUpdate) {
        let (shell, command, update) = (received.shell, received.command, received.update);
        self.last_to_report = shell;
        let is_over = matches!(update, Ok(Update::Finished(_)) | Err(_));
        let Some((index, is_job)) = self.workers[shell].note_update(command, is_over) else {
            let internal_result = self.workers[shell].on_internal_update(update);
            return self.on_internal_result(internal_result);
        };
        let step = self.results.step(index);
        let progress = match update {
            Ok(Update::Finished(outcome)) => return self.end(index, shell, is_job, Ok(outcome)),
            Err(error) => return self.end(index, shell, is_job, Err(error)),
            Ok(Update::Output(stream, bytes)) => Progress::Output {
                step,
                stream,
                bytes,
            },
            Ok(Update::AwaitingInput(prompt)) => Progress::AwaitingInput { step, prompt },
            Ok(_) => return,
        };
        self.results.progress.push_in_order(index, progress);
    }

    /// Cancels the run without waiting. The scratch folder's removal is queued at once, ahead of
    /// whatever the shell is given next. Returns whether there is such a removal to wait for.
    #[cfg(feature = "async")]
    pub(super) fn abandon(&mut self) -> bool {
        self.cancel.cancel();
        self.results = Results::new(&mut Definition::default(), Schedule::default());
        self.workers.iter_mut().for_each(Worker::abandon);
        self.locks = Some(Vec::new());
        !self.wait_lists().is_empty()
    }

    fn lock_shells(&mut self) {
        let workers = self.workers.iter().filter(|_| !self.is_halted);
        let locks = workers.enumerate().map(|(shell, worker)| {
            ShellLock::new(&worker.shell, self.definition.scratch_folder)
                .ok_or(StartError::ShellInUse { shell })
        });
        self.locks = Some(locks.collect::<Result<_, _>>().unwrap_or_else(|error| {
            self.report.start_error = Some(error);
            self.halt();
            Vec::new()
        }));
    }

    fn wait_lists(&self) -> Vec<WaitList> {
        let is_wanted = |step| self.results.progress.has_room_for(step);
        let shells =
            (1..=self.workers.len()).map(|turn| (self.last_to_report + turn) % self.workers.len());
        let wait_lists = shells.map(|shell| WaitList {
            shell,
            handle: self.workers[shell].shell.clone(),
            commands: self.workers[shell].commands(is_wanted),
        });
        wait_lists
            .filter(|list| !list.commands.is_empty())
            .collect()
    }

    /// Skips a step, starts an internal command or starts a step, and returns whether it did.
    fn advance(&mut self) -> bool {
        if !self.is_halted && self.cancel.is_requested() {
            self.report.cancelled |= self.halt();
        }
        if let Some(step) = self.results.schedule.take_skipped() {
            self.results.skip(step);
            return true;
        }
        let internal = match (self.results.is_complete(), self.is_halted) {
            (true, _) => Worker::clean_up,
            (false, false) => Worker::prepare,
            (false, true) => return false,
        };
        if let Some(internal_result) = self.workers.iter_mut().find_map(internal) {
            self.on_internal_result(Some(internal_result));
            return true;
        }
        self.workers.iter().all(Worker::is_prepared) && self.start_one()
    }

    /// Starts a ready step in the least busy shell, and returns whether anything has changed.
    fn start_one(&mut self) -> bool {
        let max_jobs = self.definition.jobs.unwrap_or(1);
        let open = self
            .workers
            .iter()
            .enumerate()
            .filter(|(_, worker)| !worker.is_retired);
        let candidates = open.clone().filter_map(|(shell, worker)| {
            let step = self.results.schedule.first_for(shell)?;
            (worker.has_room(self.is_job(step), max_jobs)).then_some((worker.load(), shell, step))
        });
        let Some((_, shell, step)) = candidates.min() else {
            return false;
        };
        let can_move = self.results.nodes[step].shell.is_none() && open.count() > 1;
        let stage = self.stage_to_overlap_in(step);
        if can_move && self.workers[shell].has_ended() {
            self.retire(shell);
        } else if let Some(stage) = stage
            && let Stage::Unknown(file_check) = &self.stages[stage]
        {
            let internal_result =
                self.workers[shell].check_files(stage, Command::clone(file_check));
            self.on_internal_result(internal_result);
        } else {
            self.start(step, shell);
        }
        true
    }

    fn is_job(&self, step: usize) -> bool {
        let node = &self.results.nodes[step];
        let are_independent = |stage: usize| matches!(self.stages[stage], Stage::Independent);
        let is_wanted = match self.definition.kind {
            Kind::Graph => true,
            Kind::Plan => self.stage_to_overlap_in(step).is_some_and(are_independent),
            Kind::Sequence | Kind::Chain => false,
        };
        !node.in_shell && self.definition.jobs.is_some() && is_wanted
    }

    /// The stage of a plan's step, if the step is worth running as a job.
    ///
    /// Starting a job takes far longer than a builtin such as `echo` does. So a step of only such
    /// builtins runs in the shell itself, unless it would have to wait there for a slower step.
    fn stage_to_overlap_in(&self, step: usize) -> Option<usize> {
        let may_be_slow = |step: usize| !self.results.nodes[step].is_instant();
        let mut running = self.workers.iter().flat_map(Worker::running_steps);
        let is_worth_it =
            self.definition.jobs > Some(1) && (may_be_slow(step) || running.any(may_be_slow));
        self.results.nodes[step].stage().filter(|_| is_worth_it)
    }

    fn start(&mut self, step: usize, shell: usize) {
        let is_job = self.is_job(step);
        let mut command = self.results.nodes[step]
            .command
            .clone()
            .interrupt_on_timeout(true);
        command.timeout = command.timeout.or(self.definition.timeout);
        // A job does not set the shell's `$?`, but the next command of a text may read it.
        if self.definition.kind == Kind::Plan
            && !is_job
            && let Some(last) = self.results.last_before(step).filter(|last| last.was_job)
            && let Some(code) = last.status().code()
        {
            command
                .text
                .splice(..0, format!(r"(\exit {code}) && \:; ").into_bytes());
        }
        self.results.schedule.take(step);
        match self.workers[shell].start(step, command, is_job) {
            Ok(()) => self
                .results
                .progress
                .push(Progress::Started(self.results.step(step))),
            Err(error) => self.end(step, shell, is_job, Err(error)),
        }
    }

    fn on_internal_result(&mut self, internal_result: Option<InternalResult>) {
        match internal_result {
            Some(InternalResult::Scratch(error)) => {
                self.report.scratch_error.get_or_insert(error);
                self.halt();
            }
            Some(InternalResult::Stage {
                stage,
                are_independent: true,
            }) => self.stages[stage] = Stage::Independent,
            Some(InternalResult::Stage { stage, .. }) => self.stages[stage] = Stage::Sequential,
            None => {}
        }
    }

    fn end(&mut self, step: usize, shell: usize, was_job: bool, result: Result<Outcome>) {
        let (outcome, error) = match result {
            Ok(outcome) => (Some(outcome), None),
            Err(error) => match &error {
                Error::NoStatus { partial, .. } => (Some((**partial).clone()), Some(error)),
                _ => (None, Some(error)),
            },
        };
        let verdict = verdict(outcome.as_ref(), self.cancel.is_requested());
        let goes_on = outcome.as_ref().is_some_and(Outcome::still_running);
        let has_no_shell = matches!(
            error,
            Some(Error::Handshake(_) | Error::Refused(Refusal::Closed))
        );
        self.workers[shell].is_blocked |= goes_on && !was_job;
        if has_no_shell || self.workers[shell].is_blocked {
            self.retire(shell);
        }
        let report = StepReport {
            step: self.results.step(step),
            verdict,
            outcome: outcome.map(Arc::new),
            error: error.map(Arc::new),
            attempts: self.results.attempts(step).saturating_add(1),
            shell: Some(shell),
            was_job,
        };
        let has_failed = matches!(verdict, Verdict::Failed | Verdict::TimedOut);
        if has_failed && !goes_on && self.results.retry(&report) {
            return;
        }
        self.report.cancelled |= verdict == Verdict::Cancelled;
        self.results.progress.on_finished(&report.step);
        self.results.end(report);
    }

    /// Gives a shell no more steps.
    fn retire(&mut self, shell: usize) {
        self.workers[shell].is_retired = true;
        let nodes = &self.results.nodes;
        self.results
            .schedule
            .skip_all(|step| nodes[step].shell == Some(shell));
        if self.workers.iter().all(|worker| worker.is_retired) {
            self.halt();
        }
    }

    /// Skips all steps that have not started, and returns whether there were any.
    fn halt(&mut self) -> bool {
        self.is_halted = true;
        self.results.schedule.skip_all(|_| true)
    }
}

fn verdict(outcome: Option<&Outcome>, is_cancelled: bool) -> Verdict {
    match outcome {
        Some(outcome) if outcome.timed_out() => Verdict::TimedOut,
        Some(outcome) if outcome.interrupted() && is_cancelled => Verdict::Cancelled,
        Some(outcome) if outcome.success() => Verdict::Succeeded,
        _ if is_cancelled => Verdict::Cancelled,
        _ => Verdict::Failed,
    }
}
