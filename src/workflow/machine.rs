//! Every decision of a run. It never waits: a runner waits for the [`News`] that it asks for.
//!
//! The `schedule` says which steps are ready, a `lane` gives them to one shell, the `ledger` takes
//! their results, and the `teller` passes progress on.

use std::sync::Arc;

use super::cancel::Cancel;
use super::claim::Claim;
use super::error::StartError;
use super::lane::{Finding, Lane};
use super::ledger::Ledger;
use super::news::{News, Watch};
use super::recipe::{Recipe, Shape};
use super::report::{Progress, Report, StepReport, Verdict};
use super::schedule::Schedule;
use crate::adapter::handle::Handle;
use crate::session::Refusal;
use crate::{Command, Error, Outcome, Result, Update};

/// What a runner does next.
pub(super) enum Next {
    Tell(Progress),
    /// Wait for the first news of these, and pass it to [`Machine::on_news`].
    Wait(Vec<Watch>),
    Done,
}

/// What is known of the files of a plan's stage.
enum Stage {
    /// This command would tell.
    Unknown(Command),
    Apart,
    /// Its steps must run in a row.
    Tangled,
}

pub(super) struct Machine {
    /// Without its steps, which the ledger has.
    recipe: Recipe,
    ledger: Ledger,
    lanes: Vec<Lane>,
    stages: Vec<Stage>,
    cancel: Cancel,
    /// `None` until the run is first read.
    claims: Option<Vec<Claim>>,
    /// No step starts any more.
    is_halted: bool,
    /// The lane that was last heard.
    last_heard: usize,
    report: Report,
}

impl Machine {
    pub(super) fn new(mut recipe: Recipe, mut shells: Vec<Handle>) -> Self {
        // The steps of a text share their files.
        if matches!(recipe.shape, Shape::Chain | Shape::Text) {
            shells.truncate(1);
        }
        let pins = recipe.nodes.iter().filter_map(|node| node.shell);
        let schedule = match pins.chain([0]).find(|&shell| shell >= shells.len()) {
            Some(absent) => Err(StartError::NoShell(absent)),
            None => Schedule::new(&recipe),
        };
        let (schedule, start_error) = match schedule {
            Ok(schedule) => (schedule, None),
            Err(error) => (Schedule::refused(&recipe.nodes), Some(error)),
        };
        let cancel = Cancel::new();
        let lane = |shell| Lane::new(shell, cancel.clone(), recipe.scratch_folder);
        let lanes = shells.into_iter().map(lane).collect();
        let stage = |survey: Option<Command>| survey.map_or(Stage::Apart, Stage::Unknown);
        Self {
            ledger: Ledger::new(&mut recipe, schedule),
            lanes,
            stages: recipe.surveys.drain(..).map(stage).collect(),
            recipe,
            cancel,
            claims: None,
            is_halted: start_error.is_some(),
            last_heard: 0,
            report: Report {
                start_error,
                ..Report::default()
            },
        }
    }

    pub(super) fn cancel_handle(&self) -> &Cancel {
        &self.cancel
    }

    pub(super) fn take_report(&mut self) -> Report {
        self.report.steps = self.ledger.take_reports();
        std::mem::take(&mut self.report)
    }

    pub(super) fn next(&mut self) -> Next {
        if self.claims.is_none() {
            self.claim_shells();
        }
        loop {
            if let Some(progress) = self.ledger.teller.next() {
                return Next::Tell(progress);
            }
            if !self.advance() {
                break;
            }
        }
        let watches = self.watches();
        if watches.is_empty() {
            self.claims = Some(Vec::new());
            return Next::Done;
        }
        Next::Wait(watches)
    }

    pub(super) fn on_news(
        &mut self,
        News {
            shell,
            command,
            update,
        }: News,
    ) {
        self.last_heard = shell;
        let is_over = matches!(update, Ok(Update::Finished(_)) | Err(_));
        let Some((index, is_job)) = self.lanes[shell].heard_from(command, is_over) else {
            let finding = self.lanes[shell].on_chore_news(update);
            return self.on_finding(finding);
        };
        let step = self.ledger.step(index);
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
        self.ledger.teller.tell_in_turn(index, progress);
    }

    /// Cancels, and queues the removal at once, ahead of whatever the shell is given next.
    #[cfg(feature = "async")]
    pub(super) fn abandon(&mut self) {
        self.cancel.cancel();
        self.ledger = Ledger::new(&mut Recipe::default(), Schedule::default());
        self.lanes.iter_mut().for_each(Lane::abandon);
        self.claims = Some(Vec::new());
    }

    fn claim_shells(&mut self) {
        let lanes = self.lanes.iter().filter(|_| !self.is_halted);
        let claims = lanes.enumerate().map(|(shell, lane)| {
            Claim::new(&lane.shell, self.recipe.scratch_folder)
                .ok_or(StartError::ShellInUse { shell })
        });
        self.claims = Some(claims.collect::<Result<_, _>>().unwrap_or_else(|error| {
            self.report.start_error = Some(error);
            self.halt();
            Vec::new()
        }));
    }

    fn watches(&self) -> Vec<Watch> {
        let is_wanted = |step| self.ledger.teller.has_room_for(step);
        let shells = (1..=self.lanes.len()).map(|turn| (self.last_heard + turn) % self.lanes.len());
        let watches = shells.map(|shell| Watch {
            shell,
            commands: self.lanes[shell].commands(is_wanted),
        });
        watches.filter(|watch| !watch.commands.is_empty()).collect()
    }

    /// Does one thing that is due, and says whether there was one.
    fn advance(&mut self) -> bool {
        if !self.is_halted && self.cancel.is_requested() {
            self.report.cancelled |= self.halt();
        }
        if let Some(step) = self.ledger.schedule.take_skipped() {
            self.ledger.skip(step);
            return true;
        }
        let chore = match (self.ledger.is_settled(), self.is_halted) {
            (true, _) => Lane::clean_up,
            (false, false) => Lane::prepare,
            (false, true) => return false,
        };
        if let Some(finding) = self.lanes.iter_mut().find_map(chore) {
            self.on_finding(Some(finding));
            return true;
        }
        self.lanes.iter().all(Lane::is_prepared) && self.start_one()
    }

    /// Gives a step to the shell that has the fewest, and says whether anything has changed.
    fn start_one(&mut self) -> bool {
        let most_jobs = self.recipe.jobs.unwrap_or(1);
        let open = self
            .lanes
            .iter()
            .enumerate()
            .filter(|(_, lane)| !lane.is_out);
        let offers = open.clone().filter_map(|(shell, lane)| {
            let step = self.ledger.schedule.first_for(shell)?;
            (lane.has_room(self.is_job(step), most_jobs)).then_some((lane.load(), shell, step))
        });
        let Some((_, shell, step)) = offers.min() else {
            return false;
        };
        let can_move = self.ledger.nodes[step].shell.is_none() && open.count() > 1;
        let stage = self.stage_to_overlap_in(step);
        if can_move && self.lanes[shell].has_ended() {
            self.retire(shell);
        } else if let Some(stage) = stage
            && let Stage::Unknown(survey) = &self.stages[stage]
        {
            let finding = self.lanes[shell].survey(stage, survey.clone());
            self.on_finding(finding);
        } else {
            self.start(step, shell);
        }
        true
    }

    fn is_job(&self, step: usize) -> bool {
        let node = &self.ledger.nodes[step];
        let is_apart = |stage: usize| matches!(self.stages[stage], Stage::Apart);
        let is_wanted = match self.recipe.shape {
            Shape::Graph => true,
            Shape::Text => self.stage_to_overlap_in(step).is_some_and(is_apart),
            Shape::Row | Shape::Chain => false,
        };
        !node.in_shell && self.recipe.jobs.is_some() && is_wanted
    }

    /// The stage of a plan's step, if the step is worth running as a job.
    ///
    /// Starting a job takes far longer than a builtin such as `echo` does. So a step of only such
    /// builtins runs in the shell itself, unless it would have to wait there for a slower step.
    fn stage_to_overlap_in(&self, step: usize) -> Option<usize> {
        let may_be_slow = |step: usize| !self.ledger.nodes[step].is_instant();
        let mut running = self.lanes.iter().flat_map(Lane::running_steps);
        let is_worth_it =
            self.recipe.jobs > Some(1) && (may_be_slow(step) || running.any(may_be_slow));
        self.ledger.nodes[step].stage().filter(|_| is_worth_it)
    }

    fn start(&mut self, step: usize, shell: usize) {
        let is_job = self.is_job(step);
        let mut command = self.ledger.nodes[step]
            .command
            .clone()
            .interrupt_on_timeout(true);
        command.timeout = command.timeout.or(self.recipe.timeout);
        // A job leaves `$?` alone, and the next command of a text may read it.
        if self.recipe.shape == Shape::Text
            && !is_job
            && let Some(last) = self.ledger.last_before(step).filter(|last| last.was_job)
            && let Some(code) = last.status().code()
        {
            command
                .text
                .splice(..0, format!(r"(\exit {code}) && \:; ").into_bytes());
        }
        self.ledger.schedule.take(step);
        match self.lanes[shell].start(step, command, is_job) {
            Ok(()) => self
                .ledger
                .teller
                .tell_now(Progress::Started(self.ledger.step(step))),
            Err(error) => self.end(step, shell, is_job, Err(error)),
        }
    }

    fn on_finding(&mut self, finding: Option<Finding>) {
        match finding {
            Some(Finding::Scratch(error)) => {
                self.report.scratch_error.get_or_insert(error);
                self.halt();
            }
            Some(Finding::Stage {
                stage,
                is_apart: true,
            }) => self.stages[stage] = Stage::Apart,
            Some(Finding::Stage { stage, .. }) => self.stages[stage] = Stage::Tangled,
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
        self.lanes[shell].is_held |= goes_on && !was_job;
        if has_no_shell || self.lanes[shell].is_held {
            self.retire(shell);
        }
        let report = StepReport {
            step: self.ledger.step(step),
            verdict,
            outcome: outcome.map(Arc::new),
            error: error.map(Arc::new),
            attempts: self.ledger.attempts(step).saturating_add(1),
            shell: Some(shell),
            was_job,
        };
        let has_failed = matches!(verdict, Verdict::Failed | Verdict::TimedOut);
        if has_failed && !goes_on && self.ledger.retry(&report) {
            return;
        }
        self.report.cancelled |= verdict == Verdict::Cancelled;
        self.ledger.teller.on_finished(&report.step);
        self.ledger.end(report);
    }

    /// Gives a shell no more steps.
    fn retire(&mut self, shell: usize) {
        self.lanes[shell].is_out = true;
        let nodes = &self.ledger.nodes;
        self.ledger
            .schedule
            .doom_all(|step| nodes[step].shell == Some(shell));
        if self.lanes.iter().all(|lane| lane.is_out) {
            self.halt();
        }
    }

    /// Starts no more steps, and says whether any would have.
    fn halt(&mut self) -> bool {
        self.is_halted = true;
        self.ledger.schedule.doom_all(|_| true)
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
