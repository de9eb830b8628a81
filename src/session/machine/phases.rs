//! The phases of a session, and every transition. `docs/architecture.md` draws them.
//!
//! ```text
//! Greeting ─► Idle ─┬─► Sending ─► Typed ─► Running ─► Idle
//!                   ├────────────► Typed       └─► Entering ─► Idle, one level down
//!                   ├─► Syncing ─► Idle
//!                   └─► Busy ────► Idle
//! Sending ─► Syncing ─► Busy
//! Syncing, Typed, Running ─► Recovering ─► Idle
//! any ─► Closed ─► Restarting ─► Greeting
//! ```

use std::path::PathBuf;

use super::{Labelling, Machine};
use crate::marker::{Marker, decimal};
use crate::output::tail::{Tail, excerpt};
use crate::session::barrier::{AFTER_SIGNAL, Barrier};
use crate::session::batch::Followers;
use crate::session::guess::{self, Reader, Shape};
use crate::session::handshake::{self, Handshake};
use crate::session::levels::Shell;
use crate::session::queue::Queued;
use crate::session::sending::{Delivery, Sending};
use crate::session::stopping::{self, Means, Stopping};
use crate::session::task::{End, Task};
use crate::session::turn::{self, Turn};
use crate::session::unfit;
use crate::session::{
    Action, Command, CommandId, Event, Failure, Foreground, HandshakeError, Link, Refusal, Stream,
    after, log,
};
use crate::wrap::probe::Hello;
use crate::wrap::{quirks::Asks, reject_nul};
use crate::{Signal, Status};

pub(in crate::session) enum Phase {
    /// Finding the first shell.
    Greeting(Box<Handshake>),
    /// The shell is at its prompt, as far as is known.
    Idle,
    /// The shell runs a line that is no command's. An unwatched one may be stopping it.
    Busy(Option<Stopping>),
    /// Making sure that the shell has read everything typed so far.
    Syncing(Barrier),
    /// A command's last line waits until the shell has read its input, or its long text.
    Sending(Task, Box<Sending>),
    /// A command's begin marker is awaited.
    Typed(Task),
    Running(Task),
    /// Finding the shell that a running command gives.
    Entering(Task, Box<Handshake>),
    /// Finding a shell again that has been replaced, or has lost the wrapper.
    Recovering(Option<Task>, Box<Handshake>),
    Closed {
        may_restart: bool,
    },
    Restarting,
}

impl Machine {
    /// Takes the phase apart. [`go`](Self::go) must follow.
    fn take_phase(&mut self) -> Phase {
        std::mem::replace(&mut self.phase, Phase::Idle)
    }

    fn go(&mut self, phase: Phase, cause: &str) {
        log!(debug, phase = phase.name(), cause, "phase changed");
        debug_assert!(phase.task().is_none() || self.levels.len() > 0, "{cause}");
        self.phase = phase;
    }

    /// Takes every step that has become possible.
    #[inline]
    pub(in crate::session) fn advance(&mut self) {
        if let Some((hello, status, number)) = self.phase.handshake().and_then(Handshake::answer) {
            self.load(hello, status, number);
        }
        match self.phase {
            Phase::Idle if self.must_stop_dropping() => self.sync("it drops keys"),
            Phase::Syncing(_) => {}
            _ => self.outlet.release_end(),
        }
        self.release_keys();
        #[cfg(feature = "blocking")]
        self.pause_upload_for_others();
        while matches!(self.phase, Phase::Idle | Phase::Busy(_)) && self.take_turn() {}
        // Until the first shell is ready, the handshake has a time-out of its own.
        let has_clock =
            self.phase.is_starting() || self.phase.task().and_then(Task::deadline).is_some();
        self.queue
            .run_clock(self.now, !has_clock, self.options.timeout);
    }

    // Interrupts

    /// Stops a command at its caller's wish. In a batch, that goes for whichever of them is first.
    pub(in crate::session) fn interrupt(&mut self, id: CommandId) {
        let Some(members) = self.batches.members(id) else {
            return self.stop(id);
        };
        self.batches.interrupt(self.now, id);
        let running = self
            .phase
            .task()
            .or(self.levels.outer())
            .map(|task| task.id);
        match running.filter(|id| members.contains(id)) {
            Some(id) => self.stop(id),
            None => (members.start().0..=members.end().0).for_each(|it| self.stop(CommandId(it))),
        }
    }

    pub(super) fn stop(&mut self, id: CommandId) {
        if let Some(depth) = self.levels.depth_of(id) {
            self.levels.leave(depth);
            return self.interrupt_foreground();
        }
        let is_unsent = self.is_unsent();
        match &mut self.phase {
            phase if phase.task().is_none_or(|task| task.id != id) => self.cancel_waiting(id),
            // Nothing runs without the last line.
            Phase::Sending(..) | Phase::Typed(_) if is_unsent => {
                self.stop_sending(Failure::Cancelled)
            }
            // Ctrl-C in the middle of the wrapper would leave no marker at all, so await its start.
            Phase::Typed(task) => task.stop(after(self.now, self.options.interrupt_grace)),
            Phase::Running(task) => task.stop(self.now),
            Phase::Entering(..) => {
                self.drop_handshake(|_| HandshakeError::Interrupted);
                return self.stop(id);
            }
            // The probe's answer will end it. If none comes, the stopping begins then.
            Phase::Recovering(Some(task), _) => task.stop(self.now),
            _ => {}
        }
        self.fire_if_due(super::Timer::Stopping);
    }

    pub(in crate::session) fn interrupt_foreground(&mut self) {
        if let Some(task) = self.phase.task().filter(|task| !task.is_quiet) {
            return self.interrupt(task.id);
        }
        let next = self.next_of_callers().and_then(|id| self.queue.remove(id));
        if let Some(entry) = &next {
            self.fail(entry.id, Failure::Cancelled);
        }
        if next.is_none() || !matches!(self.phase, Phase::Idle) {
            self.interrupt_stray();
        }
    }

    fn cancel_waiting(&mut self, id: CommandId) {
        if self.queue.remove(id).is_none() {
            return;
        }
        self.fail(id, Failure::Cancelled);
        // It waited in vain, perhaps behind a program that was started by stray input.
        if self.phase.is_held_up() && !self.options.watched {
            self.interrupt_stray();
        }
    }

    /// A command's time has run out while it waited, so it never runs.
    pub(super) fn on_queued_timeout(&mut self, entry: &Queued) {
        if !entry.command.interrupt_on_timeout {
            return self.report_expiry(entry);
        }
        self.outlet.push(Event::TimedOut { id: entry.id });
        self.fail(entry.id, Failure::Cancelled);
        if !self.options.watched {
            self.interrupt_stray();
        }
    }

    /// Sends Ctrl-C to whatever keeps a shell without a command from its prompt.
    fn interrupt_stray(&mut self) {
        let is_free = self.phase.task().is_none() && !self.keyboard.is_typing();
        if !is_free || self.on_terminal() != Some(true) || self.phase.is_starting() {
            return;
        }
        let is_stray = self.phase.is_held_up() || self.turn.may_have_line();
        let is_at_prompt = guess::shape(self.outlet.tail().bytes()) == Shape::ShellPrompt;
        match self.phase {
            Phase::Busy(Some(_)) | Phase::Recovering(..) => {}
            // The kernel cannot tell that the prompt is back, and its marker may have been lost.
            Phase::Busy(None) if !self.can_look() && is_at_prompt => return self.take_back(),
            // What a person started is theirs to end.
            _ if is_stray && self.can_look() && !self.options.watched => {
                self.go(Phase::Busy(Some(Stopping::new(self.now))), "interrupted");
                return self.escalate();
            }
            _ => {}
        }
        self.apply(stopping::CANCEL);
    }

    /// Tries the next means.
    pub(super) fn escalate(&mut self) {
        let (now, grace) = (self.now, self.options.interrupt_grace);
        let has_reader = self.keyboard.has_link_reader();
        let ladder = self.shell().map(|it| it.ladder(&self.link, has_reader));
        let (stopping, ladder, started) = match &mut self.phase {
            Phase::Busy(stopping) => (stopping, stopping::STRAY, None),
            Phase::Typed(task) | Phase::Running(task) => {
                let started = task.started();
                (&mut task.stopping, ladder.unwrap_or_default(), started)
            }
            _ => return,
        };
        let Some(stopping) = stopping else {
            return;
        };
        let is_first = !stopping.has_used_any();
        let Some(means) = stopping.next(now, ladder, grace, started) else {
            return self.on_every_means_failed(ladder);
        };
        self.apply(means);
        if !is_first && started.is_some() && self.on_terminal() == Some(false) {
            // Commands cannot read it here, and it supplies an end marker that SIGINT cut off.
            self.type_barrier(AFTER_SIGNAL);
        }
    }

    fn on_every_means_failed(&mut self, ladder: &[Means]) {
        // Only a shell outlives all those keys and shows such a prompt: ours, or one in its place.
        let is_shell = guess::shape(self.outlet.tail().bytes()) == Shape::ShellPrompt;
        match self.phase.task() {
            None => self.go(Phase::Busy(None), "no means is left"),
            Some(_) if ladder == stopping::REMOTE_TERMINAL && is_shell => self.recover(),
            Some(task) => self.outlet.push(Event::Unstoppable { id: task.id }),
        }
        // Their callers would wait for as long as it runs.
        if let Phase::Typed(task) | Phase::Running(task) = &mut self.phase {
            let followers = task.followers.iter_mut();
            let rest: Vec<_> = followers.flat_map(|it| it.rest.drain(..)).collect();
            (rest.into_iter()).for_each(|entry| self.fail(entry.id, Failure::Lost));
        }
    }

    // From the queue to the shell

    pub(in crate::session) fn submit(&mut self, command: Command) -> Result<CommandId, Refusal> {
        self.check_commands(std::slice::from_ref(&command))?;
        Ok(self.accept(command))
    }

    pub(super) fn check_commands(&self, commands: &[Command]) -> Result<(), Refusal> {
        for command in commands {
            reject_nul(&command.text)?;
            command.scope.check()?;
            self.levels.check(command.inside)?;
        }
        self.queue.check_room(commands, &self.options)?;
        match self.phase {
            Phase::Closed { may_restart: false } => Err(Refusal::Closed),
            _ => Ok(()),
        }
    }

    /// Queues a command that has been checked.
    pub(super) fn accept(&mut self, mut command: Command) -> CommandId {
        if let Phase::Closed { .. } = self.phase {
            self.go(Phase::Restarting, "a command came");
            let cwd = self.cwd.clone();
            self.actions.push_back(Action::Restart { cwd });
        }
        command.queue_timeout = command.queue_timeout.or(self.options.queue_timeout);
        command.allow_time(&self.options);
        self.enqueue(command)
    }

    /// Takes one step towards typing the next command, and says whether another may follow.
    fn take_turn(&mut self) -> bool {
        let Some(id) = self.next_command().or_else(|| self.enqueue_exit()) else {
            return false;
        };
        if self.batches.is_cancelled(id) {
            self.queue.remove(id);
            self.fail(id, Failure::Cancelled);
            return true;
        }
        if let Some(cause) = self.shell().and_then(|shell| shell.unfit.clone()) {
            self.queue.remove(id);
            self.fail(id, Failure::Unfit { cause, sent: false });
            return true;
        }
        if matches!(self.phase, Phase::Busy(_)) || self.queries.is_awaited() {
            return false;
        }
        let (is_on_screen, can_look) = (self.is_on_screen(), self.can_look());
        match self.turn.next(self.now, is_on_screen, can_look) {
            turn::Step::Wait => return false,
            turn::Step::Erase => self.keyboard.press(&b"\x05\x15"[..]),
            turn::Step::Sync => self.sync("the shell was disturbed"),
            #[cfg(feature = "blocking")]
            turn::Step::Type if self.load_helper_for(id) => {}
            turn::Step::Type => {
                if let Some(mut entry) = self.queue.remove(id) {
                    entry.command.drop_spent_stream();
                    entry.command.write_for(self.dialect());
                    self.type_command(Task::new(self.now, entry, self.options.timeout));
                }
            }
        }
        true
    }

    fn sync(&mut self, cause: &str) {
        let barrier = self.type_barrier(AFTER_SIGNAL);
        self.go(Phase::Syncing(barrier), cause);
    }

    fn type_command(&mut self, mut task: Task) {
        let sending = match self.type_text(&mut task) {
            Ok(sending) => sending,
            Err(failure) => {
                self.report_failure(&task, failure);
                return self.recall_followers(&mut task, false);
            }
        };
        let shown = self.outlet.abridged(&task.text);
        self.labellings.push(Labelling::Expect(task.id, shown));
        self.watch.restart(self.now);
        let phase = match sending {
            Some(sending) => Phase::Sending(task, Box::new(sending)),
            None => Phase::Typed(task),
        };
        self.go(phase, "its turn has come");
    }

    pub(super) fn on_sync(&mut self, marker: &Marker<'_>) {
        self.turn.on_barrier();
        if self.outlet.has_deferred_end() {
            // The shell has dropped every line that was typed into the command.
            self.turn.on_shell_idle();
            self.outlet.release_end();
        }
        self.on_keys_kept();
        match &mut self.phase {
            Phase::Syncing(barrier) if barrier.is_answered_by(marker.number()) => {
                if self.asks() == Asks::AtItsPrompt {
                    self.queries.await_next(self.now);
                }
                self.go(Phase::Idle, "the barrier was answered");
            }
            Phase::Sending(_, sending) => {
                match sending.on_sync(self.now, marker, &mut self.keyboard) {
                    Some(Delivery::Done) => self.on_last_line(),
                    Some(Delivery::Stored) => {
                        if let Phase::Sending(mut task, _) = self.take_phase() {
                            task.on_last_line(self.now);
                            self.type_command(task);
                        }
                    }
                    Some(Delivery::Failed(failure)) => self.stop_sending(failure),
                    None => {}
                }
            }
            phase => {
                let script = phase.handshake_mut().and_then(|it| it.on_sync(marker));
                script
                    .into_iter()
                    .for_each(|it| self.keyboard.type_line(it));
            }
        }
    }

    fn on_last_line(&mut self) {
        if let Phase::Sending(mut task, _) = self.take_phase() {
            self.watch.restart(self.now);
            task.on_last_line(self.now);
            self.go(Phase::Typed(task), "the shell has read the rest");
        }
    }

    /// Ends a command whose last line has not gone. The barrier hides the echo of what has.
    fn stop_sending(&mut self, failure: Failure) {
        let was_sending = matches!(self.phase, Phase::Sending(..));
        self.give_up_task(failure);
        if was_sending {
            self.sync("its text was given up");
        }
    }

    /// Ends a command of which no marker will come.
    fn give_up_task(&mut self, failure: Failure) {
        match &self.phase {
            Phase::Sending(_, sending) => sending.cancel(&mut self.keyboard),
            _ => self.keyboard.stop_typing(),
        }
        self.drop_input();
        self.labellings.push(Labelling::Abandon);
        self.turn.disturb();
        self.end_task(Err(failure), "it was given up");
    }

    /// The shell in front is set up in a way that keeps markers from coming, or from being true.
    pub(super) fn on_unfit(&mut self, cause: &str) {
        let is_new = matches!(self.phase, Phase::Greeting(_) | Phase::Entering(..));
        let (is_starting, cause) = (self.phase.is_starting(), cause.to_owned());
        self.release_as_echo();
        self.drop_handshake(|_| HandshakeError::Unfit {
            cause: cause.clone(),
        });
        if is_starting {
            self.close(Status::Unknown);
        } else if let Some(shell) = self.levels.innermost_mut().filter(|_| !is_new) {
            shell.unfit = Some(cause.clone());
            let sent = !self.is_unsent();
            self.give_up_task(Failure::Unfit { cause, sent });
        }
    }

    pub(super) fn on_barrier_timer(&mut self) {
        match self.take_phase() {
            Phase::Syncing(barrier) if self.keyboard.is_delivering() => {
                self.phase = Phase::Syncing(barrier.restarted(self.now));
            }
            Phase::Syncing(barrier) if barrier.is_hopeless() => self.recover(),
            Phase::Syncing(barrier) => {
                let again = self.type_barrier(barrier.next_wait());
                self.go(Phase::Syncing(again), "the barrier went unanswered");
            }
            Phase::Sending(task, mut sending) => {
                if let Some(barrier) = sending.barrier() {
                    sending.replace_barrier(match self.keyboard.is_delivering() {
                        true => barrier.restarted(self.now),
                        false => self.type_barrier(barrier.next_wait()),
                    });
                }
                self.go(Phase::Sending(task, sending), "no receipt has come");
            }
            phase => self.phase = phase,
        }
    }

    // A command's markers

    pub(super) fn on_begin(&mut self, shown: &[u8]) {
        // Its line seemed lost, but its shell was only slow.
        if matches!(&self.phase, Phase::Recovering(Some(task), _) if task.started().is_none()) {
            self.drop_handshake(|_| HandshakeError::Interrupted);
        }
        match self.take_phase() {
            Phase::Typed(mut task) => {
                self.on_keys_kept();
                task.on_start(self.now);
                self.report_start(&task, shown);
                self.run(task, "its begin marker came");
            }
            phase => self.phase = phase,
        }
    }

    fn run(&mut self, task: Task, cause: &str) {
        let phase = match task.enters {
            true => Phase::Entering(task, self.new_handshake(self.outlet.tail().clone())),
            false => Phase::Running(task),
        };
        self.go(phase, cause);
    }

    pub(super) fn on_end(&mut self, stream: Stream, marker: &Marker<'_>) {
        let (id, status) = (CommandId(marker.number()), marker.status());
        // Any shells that ran within the command have gone.
        while let Some(depth) = self.levels.depth_of(id) {
            let is_own = self.levels.len() == depth + 1;
            self.end_shell(if is_own { status } else { Status::Unknown });
            // Lines meant for the inner shell may be waiting for this one.
            self.turn = Turn::default();
            self.turn.disturb();
        }
        (self.levels.innermost_mut().into_iter()).for_each(Shell::on_end_marker);
        let marks_stderr = self.shell().is_some_and(Shell::marks_stderr);
        let Some(task) = self.phase.task_mut().filter(|task| task.id == id) else {
            return;
        };
        if let Some(end) = task.on_end(stream, marker, marks_stderr) {
            if let Phase::Entering(..) = self.phase {
                self.drop_handshake(exited(end.0));
            }
            self.end_task(Ok(end), "its end marker came");
        }
    }

    /// Gives the phase's command its one ending. A recovery goes on, since its probe is out.
    fn end_task(&mut self, ending: Result<End, Failure>, cause: &str) {
        self.release_held(true);
        let was_unsent = matches!(self.phase, Phase::Sending(..));
        let (mut task, mut next) = match self.take_phase() {
            Phase::Sending(task, ..) | Phase::Typed(task) | Phase::Running(task) => {
                self.kill_abandoned_job(&task);
                if !was_unsent {
                    self.note_dropping(&task);
                }
                (task, Phase::Idle)
            }
            Phase::Recovering(Some(task), handshake) => (task, Phase::Recovering(None, handshake)),
            phase => return self.phase = phase,
        };
        let was_lost = ending == Err(Failure::Lost);
        let goes_on = ending.is_ok() && !task.has_ended_shell && matches!(next, Phase::Idle);
        self.report_end(&task, ending);
        if !goes_on {
            self.recall_followers(&mut task, was_lost);
        } else if let Some(follower) = self.next_follower(&mut task) {
            (self.labellings).push(Labelling::Expect(follower.id, Default::default()));
            self.watch.restart(self.now);
            next = Phase::Typed(follower);
        }
        self.go(next, cause);
    }

    /// The shell says that it has stopped running ahead, and which command it began last.
    pub(super) fn on_batch_stopped(&mut self, marker: &Marker<'_>) {
        let (Phase::Typed(task) | Phase::Running(task)) = &mut self.phase else {
            return;
        };
        let is_named = |followers: &&mut Box<Followers>| followers.head.0 == marker.number();
        let Some(followers) = task.followers.as_mut().filter(is_named) else {
            return;
        };
        let last_begun = marker.detail().strip_prefix(b"stopped,").and_then(decimal);
        followers.last_begun = last_begun.map(CommandId);
        let has_begun = last_begun.is_none_or(|last| last >= task.id.0);
        match followers.next.take() {
            // Ctrl-C has made the terminal drop its markers.
            _ if has_begun => self.give_up_task(Failure::Lost),
            None => self.give_up_task(Failure::NotDelivered),
            Some(entry) => {
                followers.rest.push_front(entry);
                self.labellings.push(Labelling::Abandon);
                if let Phase::Typed(mut task) = self.take_phase() {
                    self.recall_followers(&mut task, false);
                }
                self.go(Phase::Idle, "the shell has stopped running ahead");
            }
        }
    }

    /// Some shells stop waiting for a job at SIGINT, though it lives on.
    fn kill_abandoned_job(&mut self, task: &Task) {
        if task.was_signalled() && self.can_look() {
            self.signal_job(Signal::KILL);
        }
    }

    // Lines that are no command's

    pub(super) fn on_keys(&mut self, keys: &[u8]) {
        let is_at_prompt = matches!(self.phase, Phase::Idle);
        // What is typed after an interrupt was not meant by it.
        let is_stopping = matches!(self.phase, Phase::Busy(Some(_)));
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.on_keys(self.now, keys);
        } else if self.turn.on_keys(keys, is_at_prompt) || is_stopping {
            self.give_way("keys were typed");
        }
    }

    pub(super) fn give_way(&mut self, cause: &str) {
        self.turn.disturb();
        self.go(Phase::Busy(None), cause);
    }

    /// The prompt will not come by itself: the shell awaits the end of a quote, or has lost its hook.
    fn take_back(&mut self) {
        self.apply(stopping::CANCEL);
        self.turn.on_shell_idle();
        self.watch.restart(self.now);
        if let Phase::Busy(_) = self.phase {
            self.go(Phase::Idle, "the shell itself reads");
        }
    }

    pub(super) fn on_prompt_marker(&mut self) {
        match &self.phase {
            Phase::Idle => {}
            Phase::Busy(_) => self.go(Phase::Idle, "a prompt marker came"),
            // Ctrl-C has taken the command's line.
            Phase::Typed(task) if task.ctrl_cs().count > 0 => return self.recover(),
            _ => return,
        }
        self.await_marked_prompt();
    }

    /// Takes what the kernel has seen.
    pub(in crate::session) fn on_foreground(&mut self, seen: Foreground) {
        if let Some(handshake) = self.phase.handshake_mut() {
            let step = handshake.judge(self.now, &seen, &self.format);
            return self.take_step(step);
        }
        let Some(shell) = self.levels.innermost_mut() else {
            return;
        };
        let Some(first) = shell.first_seen() else {
            return shell.on_first_sight(seen);
        };
        let (is_shell, is_replaced) = (guess::is_shell(first, &seen), seen.image != first.image);
        if let Some(task) = self.phase.task_mut() {
            task.takes_single_keys = seen.single_keys;
        }
        if seen.reading != Some(false) {
            self.answer_command();
        }
        if let Some(task) = self.phase.task()
            && self.watch.has_resumed(&seen)
        {
            self.outlet.push(Event::Resumed { id: task.id });
        }
        let is_read = self
            .watch
            .on_seen(self.now, &seen, self.phase.task().is_some());
        let is_other = !seen.is_shell || is_read && !is_shell;
        let is_shell = is_shell && is_read && !self.keyboard.is_typing();
        match &self.phase {
            Phase::Idle if is_shell => self.turn.on_shell_idle(),
            Phase::Idle if is_other && self.turn.may_have_line() => self.give_way("a program runs"),
            // It would read any further barrier.
            Phase::Syncing(barrier) if barrier.is_overdue() && is_other => {
                self.give_way("a program runs")
            }
            Phase::Busy(_) if self.asks_a_person() => {}
            phase if phase.is_held_up() && is_shell => self.take_back(),
            Phase::Typed(task) if is_shell && task.is_given_up() => self.recover(),
            Phase::Running(task) if task.is_quiet && task.stopping.is_none() => {}
            Phase::Running(task) if is_shell && is_replaced && task.is_given_up() => self.recover(),
            Phase::Running(task) if is_shell && !is_replaced => {
                let reader = guess::reader_in_command(self.outlet.tail().bytes(), task.ctrl_cs());
                match reader {
                    Reader::Shell | Reader::Unknown if task.may_have_lost_its_end() => self.nudge(),
                    Reader::Shell => self.recover(),
                    _ => self.report_question(true),
                }
            }
            // It is the helper that reads.
            Phase::Running(task) if task.hooks.streams_input && !task.has_fed_input => {}
            Phase::Running(_) if is_read => self.report_question(true),
            _ => {}
        }
    }

    // Handshakes

    pub(super) fn greet(&mut self) {
        let mut handshake = self.new_handshake(Tail::default());
        let Link {
            terminal,
            separate_stderr,
            is_timed,
            ..
        } = self.link;
        // Without a terminal no prompt comes, and nothing asks. A bare stream may be either.
        let listens = terminal || !separate_stderr && (self.options.watched || is_timed);
        let is_console = self.options.checked && self.link.process.is_none();
        if is_console || !terminal && !self.options.watched {
            handshake.hurry(self.now);
        }
        if self.options.checked {
            handshake.knock_first();
        }
        let step = (!listens && !self.options.checked).then(|| handshake.probe(self.now));
        self.go(Phase::Greeting(handshake), "the program has started");
        self.take_step(step);
    }

    pub(in crate::session) fn enter(&mut self, id: CommandId) -> Result<(), Refusal> {
        if self.on_terminal() == Some(false) {
            return Err(Refusal::NoTerminal);
        }
        match (self.queue.get_mut(id), self.phase.task_mut()) {
            (Some(entry), _) => entry.enters = true,
            (_, Some(task)) if task.id == id => task.enters = true,
            _ => {
                return self
                    .levels
                    .depth_of(id)
                    .map(drop)
                    .ok_or(Refusal::NotRunning(id));
            }
        }
        match self.take_phase() {
            Phase::Running(task) if task.id == id => {
                self.run(task, "it is to be entered");
                // A shell that started before now may be waiting for its terminal to answer.
                let printed = self.outlet.tail().clone();
                self.answer_queries(printed.bytes(), true);
            }
            phase => self.phase = phase,
        }
        Ok(())
    }

    fn recover(&mut self) {
        let task = match self.take_phase() {
            Phase::Typed(task) | Phase::Running(task) => Some(task),
            _ => None,
        };
        // Any later, it would hit the probe.
        task.iter().for_each(|task| self.kill_abandoned_job(task));
        task.iter().for_each(|task| self.note_dropping(task));
        let mut handshake = self.new_handshake(Tail::default());
        handshake.expect_known_shell();
        let probe = handshake.probe(self.now);
        self.go(
            Phase::Recovering(task, handshake),
            "a prompt came without a marker",
        );
        self.take_step(Some(probe));
    }

    pub(super) fn take_step(&mut self, step: Option<handshake::Step>) {
        let after = self.options.handshake_timeout;
        let timed_out = |last_output: String| HandshakeError::TimedOut { after, last_output };
        match step {
            None => {}
            Some(handshake::Step::Look) => self.look_for_handshake(),
            Some(handshake::Step::Knock(keys)) => self.keyboard.press(keys),
            Some(handshake::Step::Probe(number)) => self.type_probe(number),
            Some(handshake::Step::Ask(prompt)) => self.ask(prompt),
            Some(handshake::Step::Unfit(cause)) => self.on_unfit(cause),
            Some(handshake::Step::Ready(cwd)) => self.become_ready(cwd),
            Some(handshake::Step::GiveUp) if self.phase.is_starting() => {
                self.drop_handshake(timed_out);
                self.close(Status::Unknown);
            }
            Some(handshake::Step::GiveUp) => self.drop_handshake(timed_out),
        }
    }

    pub(super) fn on_hello(&mut self, marker: &Marker<'_>) {
        let Some(hello) = self
            .phase
            .handshake_mut()
            .and_then(|it| it.on_hello(marker))
        else {
            return;
        };
        if self
            .phase
            .handshake()
            .is_some_and(Handshake::is_full_screen)
        {
            return self.on_unfit(unfit::FULL_SCREEN);
        }
        let is_recovering = matches!(self.phase, Phase::Recovering(..));
        // Typed at a prompt, the probe came back as a line editor drew it, in unknown pieces.
        if self.options.watched && hello.terminal && !is_recovering {
            self.release_as_echo();
        }
        self.release_held(true);
        // `exec` keeps the process id. Any other shell was started from ours, perhaps on another
        // machine, and commands must not run there.
        if is_recovering && self.shell().is_some_and(|own| own.pid != hello.pid) {
            self.drop_handshake(|_| HandshakeError::Interrupted);
            // On a console that is a reboot.
            if self.options.checked {
                self.close(Status::Unknown);
            }
        }
    }

    /// Loads the wrapper into a shell that has answered.
    fn load(&mut self, hello: Hello, status: Status, number: u64) {
        self.release_as_echo();
        let depth = match &self.phase {
            Phase::Entering(task, _) => {
                self.outlet.flush(Some(task.id));
                self.labellings.push(Labelling::Nest);
                self.levels.len()
            }
            Phase::Recovering(task, _) => {
                if let Some(ending) = task.as_ref().map(|task| task.unmarked_end(hello, status)) {
                    self.end_task(
                        ending.map(|status| (status, None)),
                        "the shell has answered",
                    );
                }
                self.labellings.push(Labelling::Abandon);
                self.levels.len() - 1
            }
            _ => 0,
        };
        let shell = Shell::new(
            hello,
            number,
            depth == 0,
            (&self.options, &self.link, &self.format),
        );
        self.keyboard.stop_typing();
        if depth == 0 && !hello.terminal && self.link.is_ours() {
            self.actions.push_back(Action::MakeRaw);
        }
        let keeps_input = shell.may_keep_input(&self.link);
        if keeps_input {
            self.actions.push_back(Action::Inspect { shell: shell.pid });
        }
        let script = self.type_setup(&shell);
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.load(
                self.now,
                shell,
                script.clone().unwrap_or_default(),
                keeps_input,
            );
        }
        if let Err(cause) = script {
            self.on_unfit(cause);
        }
    }

    fn become_ready(&mut self, cwd: Option<PathBuf>) {
        match self.take_phase() {
            Phase::Greeting(it) => self.levels.push(it.into_shell(), None),
            Phase::Entering(task, it) => self.levels.push(it.into_shell(), Some(task)),
            Phase::Recovering(_, it) => self.levels.replace_innermost(it.into_shell()),
            phase => return self.phase = phase,
        }
        self.report_ready(cwd);
        self.go(Phase::Idle, "its ready marker came");
    }

    /// Ends the handshake, if there is one, and reports why unless it was a recovery.
    fn drop_handshake(&mut self, error: impl FnOnce(String) -> HandshakeError) {
        self.release_held(true);
        let error = error(excerpt(self.outlet.tail().bytes()));
        let next = match self.take_phase() {
            Phase::Greeting(_) => {
                self.outlet.push(Event::HandshakeFailed {
                    inside: None,
                    error,
                });
                Phase::Restarting
            }
            Phase::Entering(mut task, handshake) => {
                if handshake.shell().is_some() {
                    self.labellings.push(Labelling::Unnest(task.id));
                }
                task.enters = false;
                let inside = Some(task.id);
                self.outlet.push(Event::HandshakeFailed { inside, error });
                Phase::Running(task)
            }
            Phase::Recovering(Some(task), _) => {
                if task.is_unstoppable() {
                    self.outlet.push(Event::Unstoppable { id: task.id });
                }
                match task.started() {
                    Some(_) => Phase::Running(task),
                    None => Phase::Typed(task),
                }
            }
            Phase::Recovering(None, _) => Phase::Busy(None),
            phase => return self.phase = phase,
        };
        self.keyboard.stop_typing();
        self.turn.disturb();
        self.go(next, "no shell has answered");
    }

    // The end of a shell

    /// Takes the innermost shell away, ends what ran or waited in it, and gives its status. `seen`
    /// is how the program that led to it ended.
    fn end_shell(&mut self, seen: Status) -> Status {
        let Some(shell) = self.shell() else {
            return seen;
        };
        let status = shell.exit_status(&self.link, seen);
        let may_have_run = !self.is_unsent() && shell.may_have_lost_tail(&self.link);
        self.drop_handshake(exited(seen));
        // A shell may answer a hang-up with 0, which says nothing of what it was running.
        let is_told = status != Status::Unknown && !(self.is_hung_up && status.success());
        if let Some(task) = self.phase.task_mut() {
            let end = task.take_end();
            task.has_ended_shell = end.is_none();
            let ending = match (end, task.started()) {
                (Some(end), _) => Ok(end),
                (None, Some(_)) if is_told => Ok((status, None)),
                (None, None) if !may_have_run && !task.may_have_lost_output() => {
                    Err(Failure::ShellExited)
                }
                (None, _) => Err(Failure::Lost),
            };
            self.end_task(ending, "its shell has ended");
        }
        self.fail_queued();
        self.keyboard.stop_typing();
        let outer = self.levels.pop();
        self.go(
            outer.map_or(Phase::Idle, Phase::Running),
            "the shell has ended",
        );
        status
    }

    pub(in crate::session) fn close(&mut self, seen: Status) {
        if let Phase::Closed { .. } = self.phase {
            return;
        }
        let may_restart =
            self.options.restart && self.link.process.is_some() && self.levels.len() > 0;
        if self.phase.is_starting() {
            self.drop_handshake(exited(seen));
        }
        while self.levels.len() > 1 {
            self.end_shell(Status::Unknown);
        }
        let own = self.end_shell(seen);
        self.report_exit(if seen == Status::Unknown { own } else { seen });
        self.go(Phase::Closed { may_restart }, "the link has ended");
    }

    pub(in crate::session) fn restart(&mut self, link: Link) {
        if let Phase::Restarting = self.phase {
            self.report_restart(link);
            self.greet();
        }
    }
}

fn exited(status: Status) -> impl FnOnce(String) -> HandshakeError {
    move |last_output: String| HandshakeError::Exited {
        status,
        last_output,
    }
}
