//! Every timer: when it is due, which follows from the state, and what it does.

use std::time::Instant;

use super::{Machine, Phase};
use crate::Status;
use crate::session::courier::Gone;
use crate::session::guess::{self, Shape};
use crate::session::handshake::Handshake;
use crate::session::stopping::Stopping;
use crate::session::task::Task;
use crate::session::{Action, CommandId, Event, log};
use crate::wrap::quirks::Asks;

#[derive(Clone, Copy, Debug)]
pub(super) enum Timer {
    /// A command has waited in the queue for as long as it may.
    Expiry,
    /// The time-out of the phase's command.
    Timeout,
    /// The time-out of a command that waits with no other time-out ahead of it.
    QueuedTimeout,
    /// The next means of an interrupt.
    Stopping,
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
    Look,
    /// A command may be waiting for input.
    Silence,
    /// Held keys may go out.
    Keys,
    /// A query to the terminal is answered, or no longer awaited.
    Query,
    /// On a checked link, an echo or an answer is taken to be lost.
    Courier,
    /// A checked console has shown `login:` for so long that its shell is gone.
    Login,
}

/// In the order in which they fire.
const TIMERS: [Timer; 15] = [
    Timer::Expiry,
    Timer::Timeout,
    Timer::QueuedTimeout,
    Timer::Stopping,
    Timer::Handshake,
    Timer::Setup,
    Timer::Barrier,
    Timer::Drawn,
    Timer::Pause,
    Timer::Look,
    Timer::Silence,
    Timer::Keys,
    Timer::Query,
    Timer::Courier,
    Timer::Login,
];

impl Machine {
    #[inline(always)]
    fn deadline(&self, timer: Timer) -> Option<Instant> {
        match timer {
            Timer::Expiry => self.expiry().map(|(at, _)| at),
            Timer::Timeout => self.phase.task()?.deadline(),
            Timer::QueuedTimeout => self.queue.deadline(),
            Timer::Handshake => self.phase.handshake().map(Handshake::deadline),
            // The adapter must first have had its chance to say that the shell is on this machine.
            Timer::Setup => {
                (self.phase.handshake()?.script_due()).filter(|_| self.actions.is_empty())
            }
            Timer::Drawn => self.turn.drawn_at().filter(|_| self.awaits_prompt()),
            Timer::Keys => self.keys_due(),
            Timer::Query => self.queries.deadline(),
            // With output unread, the command may have ended long ago.
            Timer::Stopping => {
                let is_paused = |it: &Stopping| self.backlog_since.is_some() && it.has_used_any();
                let stopping = self.phase.stopping().filter(|it| !is_paused(it))?;
                Some(stopping.deadline()?).max(self.earliest_interrupt())
            }
            _ if self.backlog_since.is_some() => None,
            Timer::Barrier => match &self.phase {
                Phase::Syncing(barrier) => Some(barrier.deadline()),
                Phase::Sending(_, sending) => Some(sending.barrier()?.deadline()),
                _ => None,
            },
            Timer::Courier => self.keyboard.courier.as_ref()?.deadline(),
            Timer::Login => {
                let at = self.keyboard.courier.as_ref()?.logged_out_at();
                let may_log_in = matches!(
                    self.phase,
                    Phase::Busy(_) | Phase::Greeting(_) | Phase::Entering(..)
                );
                at.filter(|_| !may_log_in)
            }
            Timer::Pause => self.watch.pause_at().filter(|_| self.runs_on_terminal()),
            Timer::Look => self
                .watch
                .look_at(self.is_left_alone())
                .filter(|_| self.can_look() && self.wants_looks()),
            Timer::Silence => self
                .watch
                .hint_at(self.options.silence)
                .filter(|_| self.heeds_silence()),
        }
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Expiry => self.expire(),
            Timer::Timeout => {
                let task = self.phase.task_mut().map(|task| task.time_out(self.now));
                task.into_iter().for_each(|timed| self.on_timeout(timed));
            }
            Timer::QueuedTimeout => {
                if let Some(entry) = self.queue.time_out() {
                    self.on_queued_timeout(&entry);
                }
            }
            Timer::Stopping => self.escalate(),
            Timer::Handshake => {
                let step = self.phase.handshake_mut().map(|it| it.on_timer(self.now));
                self.take_step(step);
            }
            Timer::Setup => {
                let script = self.phase.handshake_mut().and_then(Handshake::take_script);
                (script.into_iter()).for_each(|script| self.keyboard.type_line(script));
            }
            Timer::Barrier => self.on_barrier_timer(),
            Timer::Drawn => {
                if self.turn.on_drawn(self.outlet.tail()) {
                    self.give_way("another line was waiting");
                }
            }
            Timer::Pause => self.on_pause(),
            Timer::Look => self.look(),
            Timer::Silence => self.report_question(false),
            Timer::Keys => self.release_keys(),
            Timer::Query => self.queries.on_timer(self.now, &mut self.keyboard),
            Timer::Courier => {
                let courier = self.keyboard.courier.as_mut();
                if let Some(Err(Gone)) = courier.map(|courier| courier.on_timer(self.now)) {
                    self.close(Status::Unknown);
                }
            }
            Timer::Login => self.close(Status::Unknown),
        }
    }

    /// A timer that has only now come to matter may have been set long ago. It is due at once.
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
        if let (Some(stopping), Some(since)) = (self.phase.stopping_mut(), since) {
            stopping.postpone(since, self.now);
        }
        self.watch.restart(self.now);
    }

    fn expiry(&self) -> Option<(Instant, CommandId)> {
        let overdue = self.phase.task().and_then(Task::timed_out_at);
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
        self.outlet.push(Event::TimedOut { id });
        if interrupts {
            self.stop(id);
        }
    }

    /// Whether a command waits for an idle shell.
    fn awaits_prompt(&self) -> bool {
        matches!(self.phase, Phase::Idle) && self.next_command().is_some()
    }

    fn wants_looks(&self) -> bool {
        match &self.phase {
            Phase::Typed(_) | Phase::Running(_) => true,
            Phase::Idle => self.turn.may_have_line() && self.awaits_prompt(),
            Phase::Busy(_) => self.next_command().is_some() || self.keyboard.holds_secret(),
            phase => phase.is_held_up(),
        }
    }

    /// Whether a command runs, and only a question of its own could need a look.
    fn is_left_alone(&self) -> bool {
        matches!(&self.phase, Phase::Running(task) if task.stopping.is_none())
            && self.keyboard.first_held().is_none()
    }

    fn look(&mut self) {
        self.watch
            .on_look(self.now, matches!(self.phase, Phase::Idle));
        if matches!(self.phase, Phase::Idle) && self.watch.has_looked_in_vain() {
            self.give_way("the shell itself is at work");
        }
        let look = self
            .shell()
            .map(|shell| Action::Inspect { shell: shell.pid });
        self.actions
            .extend(look.filter(|look| !self.actions.contains(look)));
    }

    /// Whether silence is all there is to tell that the running command waits for input.
    fn heeds_silence(&self) -> bool {
        let is_unknown = match self.watch.seen() {
            Some(seen) => seen.reading.is_none(),
            None => !self.shows_readers(),
        };
        self.runs_on_terminal() && is_unknown && !self.watch.is_reported()
    }

    fn runs_on_terminal(&self) -> bool {
        let is_callers = matches!(&self.phase, Phase::Running(task) if !task.is_quiet);
        is_callers && self.on_terminal() == Some(true)
    }

    fn on_pause(&mut self) {
        let printed = self.outlet.tail().bytes();
        let seems_to_ask = !matches!(guess::shape(printed), Shape::Blank | Shape::Unclear);
        let new = self.watch.on_pause(seems_to_ask);
        let is_answered =
            self.options.watched || self.link.answers_queries || self.asks() == Asks::Always;
        if is_answered || !self.queries.on_pause(printed, new) {
            return;
        }
        // The answer to a query that was only printed, as by `cat`, would be echoed into the output.
        match self.shows_readers() {
            true => self.watch.look_now(self.now),
            false => self.answer_command(),
        }
    }
}
