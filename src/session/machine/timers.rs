//! The session's timers. No timer is ever set or cancelled. Each deadline is worked out from the
//! current state whenever it is asked for, so a timer cannot outlive its cause.

use std::time::Instant;

use super::{Machine, Phase};
use crate::session::active_command::ActiveCommand;
use crate::session::escalation::Escalation;
use crate::session::handshake::Handshake;
use crate::session::heuristics;
use crate::session::{Action, CommandId, Event, log};
use crate::wrap::quirks::SendsQueries;

#[derive(Clone, Copy, Debug)]
pub(super) enum Timer {
    /// A command has waited in the queue for as long as it may.
    Expiry,
    /// The active command times out.
    Timeout,
    /// A queued command times out, while no command ahead of it has a time-out running.
    QueuedTimeout,
    /// An interrupt moves on to its next method.
    Escalation,
    Handshake,
    /// The set-up goes out without being asked for.
    Setup,
    /// A barrier is taken to be lost.
    Barrier,
    /// A prompt is taken to be on the screen.
    Drawn,
    /// The running command's output has paused.
    Pause,
    /// The kernel is asked who has the terminal.
    Inspect,
    /// A command may be waiting for input.
    Silence,
    /// Held keys may go out.
    Keys,
    /// A query to the terminal is answered, or no longer awaited.
    Query,
}

/// The timers, in the order in which they fire.
const TIMERS: [Timer; 13] = [
    Timer::Expiry,
    Timer::Timeout,
    Timer::QueuedTimeout,
    Timer::Escalation,
    Timer::Handshake,
    Timer::Setup,
    Timer::Barrier,
    Timer::Drawn,
    Timer::Pause,
    Timer::Inspect,
    Timer::Silence,
    Timer::Keys,
    Timer::Query,
];

impl Machine {
    #[inline(always)]
    fn deadline(&self, timer: Timer) -> Option<Instant> {
        match timer {
            Timer::Expiry => self.expiry().map(|(at, _)| at),
            Timer::Timeout => self.phase.command()?.deadline(),
            Timer::QueuedTimeout => self.queue.deadline(),
            Timer::Handshake => self.phase.handshake().map(Handshake::deadline),
            // The adapter must first have had its chance to say that the shell is on this machine.
            Timer::Setup => {
                (self.phase.handshake()?.script_due()).filter(|_| self.actions.is_empty())
            }
            Timer::Drawn => self.prompt.drawn_at().filter(|_| self.awaits_prompt()),
            Timer::Keys => self.keys_due(),
            Timer::Query => self.queries.deadline(),
            // While output goes unread, the command may have ended long ago, so the interrupt does not
            // escalate.
            Timer::Escalation => {
                let is_paused = |it: &Escalation| self.backlog_since.is_some() && it.has_used_any();
                let escalation = self.phase.escalation().filter(|it| !is_paused(it))?;
                Some(escalation.deadline()?).max(self.earliest_interrupt())
            }
            _ if self.backlog_since.is_some() => None,
            Timer::Barrier => match &self.phase {
                Phase::Syncing(barrier) => Some(barrier.deadline()),
                Phase::Sending(_, sending) => Some(sending.barrier()?.deadline()),
                _ => None,
            },
            Timer::Pause => self.monitor.pause_at().filter(|_| self.runs_on_terminal()),
            Timer::Inspect => self
                .monitor
                .inspect_at(self.is_left_alone())
                .filter(|_| self.can_inspect() && self.wants_inspection()),
            Timer::Silence => self
                .monitor
                .hint_at(self.options.silence)
                .filter(|_| self.relies_on_silence()),
        }
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Expiry => self.expire(),
            Timer::Timeout => {
                let command = self
                    .phase
                    .command_mut()
                    .map(|command| command.time_out(self.now));
                command.into_iter().for_each(|timed| self.on_timeout(timed));
            }
            Timer::QueuedTimeout => {
                if let Some(entry) = self.queue.time_out() {
                    self.on_queued_timeout(&entry);
                }
            }
            Timer::Escalation => self.escalate(),
            Timer::Handshake => {
                let step = self.phase.handshake_mut().map(|it| it.on_timer(self.now));
                self.take_step(step);
            }
            Timer::Setup => {
                let script = self.phase.handshake_mut().and_then(Handshake::take_script);
                (script.into_iter()).for_each(|script| self.writes.type_line(script));
            }
            Timer::Barrier => self.on_barrier_timer(),
            Timer::Drawn => {
                if self.prompt.on_drawn(self.events.tail()) {
                    self.become_busy("another line was waiting");
                }
            }
            Timer::Pause => self.on_pause(),
            Timer::Inspect => self.inspect(),
            Timer::Silence => self.report_question(false),
            Timer::Keys => self.release_keys(),
            Timer::Query => self.queries.on_timer(self.now, &mut self.writes),
        }
    }

    /// Returns the earliest deadline. One that lies in the past is due now.
    pub(in crate::session) fn next_deadline(&self) -> Option<Instant> {
        let deadlines = TIMERS.iter().filter_map(|&timer| self.deadline(timer));
        deadlines.min().map(|at| at.max(self.now))
    }

    pub(in crate::session) fn fire_due(&mut self) {
        TIMERS.into_iter().for_each(|timer| self.fire_if_due(timer));
    }

    pub(super) fn fire_if_due(&mut self, timer: Timer) {
        if self.deadline(timer).is_some_and(|at| at <= self.now) {
            self.fire(timer);
        }
    }

    pub(in crate::session) fn on_backlog(&mut self, is_backlogged: bool) {
        let since = std::mem::replace(&mut self.backlog_since, is_backlogged.then_some(self.now));
        if let (Some(escalation), Some(since)) = (self.phase.escalation_mut(), since) {
            escalation.postpone(since, self.now);
        }
        self.monitor.restart(self.now);
    }

    fn expiry(&self) -> Option<(Instant, CommandId)> {
        let overdue = self.phase.command().and_then(ActiveCommand::timed_out_at);
        self.queue.expiry(overdue, &self.options)
    }

    fn expire(&mut self) {
        while let Some((_, id)) = self.expiry().filter(|(at, _)| *at <= self.now)
            && let Some(entry) = self.queue.remove(id)
        {
            self.report_expiry(&entry);
        }
    }

    fn on_timeout(&mut self, (id, interrupts): (CommandId, bool)) {
        log!(warn, id = id.0, "command timed out");
        self.events.push(Event::TimedOut { id });
        if interrupts {
            self.stop(id);
        }
    }

    /// Whether a command waits for an idle shell.
    fn awaits_prompt(&self) -> bool {
        matches!(self.phase, Phase::Idle) && self.next_command().is_some()
    }

    fn wants_inspection(&self) -> bool {
        match &self.phase {
            Phase::Typed(_) | Phase::Running(_) => true,
            Phase::Idle => self.prompt.may_have_line() && self.awaits_prompt(),
            Phase::Busy(_) => self.next_command().is_some() || self.held_keys.has_secret(),
            phase => phase.is_held_up(),
        }
    }

    /// Whether a command simply runs, so that the terminal is inspected only to find out if it asks
    /// something.
    fn is_left_alone(&self) -> bool {
        matches!(&self.phase, Phase::Running(command) if command.escalation.is_none())
            && self.held_keys.first().is_none()
    }

    fn inspect(&mut self) {
        self.monitor
            .on_inspect(self.now, matches!(self.phase, Phase::Idle));
        if matches!(self.phase, Phase::Idle) && self.monitor.has_inspected_in_vain() {
            self.become_busy("the shell itself is at work");
        }
        let inspect = self
            .shell()
            .map(|shell| Action::Inspect { shell: shell.pid });
        self.actions
            .extend(inspect.filter(|inspect| !self.actions.contains(inspect)));
    }

    /// Whether silence is all there is to tell that the running command waits for input.
    fn relies_on_silence(&self) -> bool {
        let is_unknown = match self.monitor.seen() {
            Some(seen) => seen.reading.is_none(),
            None => !self.shows_readers(),
        };
        self.runs_on_terminal() && is_unknown && !self.monitor.is_reported()
    }

    fn runs_on_terminal(&self) -> bool {
        let is_callers = matches!(&self.phase, Phase::Running(command) if !command.is_quiet);
        is_callers && self.on_terminal() == Some(true)
    }

    fn on_pause(&mut self) {
        let printed = self.events.tail().bytes();
        let new = self.monitor.on_pause(heuristics::seems_to_ask(printed));
        let is_answered = self.options.watched
            || self.link.answers_queries
            || self.sends_queries() == SendsQueries::Always;
        if is_answered || !self.queries.on_pause(printed, new) {
            return;
        }
        // A query may only have been printed, as by `cat`. Its answer would then be echoed into the
        // output, so the kernel is asked first if it can tell.
        match self.shows_readers() {
            true => self.monitor.inspect_now(self.now),
            false => self.answer_command(),
        }
    }
}
