//! Every change of phase in a session.
//!
//! # The problem
//!
//! A session shares one byte stream with a shell and with everything that the shell starts. It cannot
//! see who will read the next line that it types. If a program is reading, that line becomes its input.
//! If the shell is reading, then leftover keys become a command. So the machine's task is to know when
//! the shell is at its prompt with nothing else to read, and to type only then.
//!
//! # The usual way
//!
//! ```text
//! Greeting ─► Idle ─► Typed ─► Running ─► Idle ─► …
//! ```
//!
//! A handshake finds the shell and gives it the wrapper. In `Idle`, the session takes the first command
//! from the queue and types it. The begin marker leads to `Running`, and the end marker back to `Idle`.
//! Each marker carries the command's number, so an old or repeated one changes nothing. In a batch the
//! shell already has the next command, so an end marker leads straight to `Typed`.
//!
//! # When the session is not sure
//!
//! Each other phase stands for one doubt, and lasts until evidence settles it.
//!
//! - `Syncing`: keys or a signal were sent, so the shell may discard a line or have input left. The
//!   session types a barrier, and waits for its answer.
//! - `Sending`: the command is long or brings input. Its last line waits until the shell has the rest,
//!   so that a command runs whole or not at all.
//! - `Busy`: a line that is not ours is running, such as one that a person typed. The session waits for
//!   a prompt marker, or for the kernel to show that the shell is reading again.
//! - `Recovering`: a prompt has come without a marker, so the shell may have been replaced, as by
//!   `exec`. A new handshake finds out, and its answer tells what became of the command.
//!
//! Evidence is ranked. A marker counts most, then what the kernel says about the terminal, and last the
//! look of the output. If nothing settles a doubt, the command fails with a reason that says whether it
//! may have run. A status is never guessed.
//!
//! ```text
//! Idle ─► Syncing ─► Idle or Busy         Syncing, Typed, Running ─► Recovering ─► Idle
//! Idle ─► Sending ─► Typed or Syncing     Running ─► Entering ─► Idle, in the nested shell
//! Idle ─► Busy ─► Idle                    any ─► Closed ─► Restarting ─► Greeting
//! ```
//!
//! # Nested shells
//!
//! `Entering` is a handshake within a running command, such as `ssh host`. When it succeeds, that command
//! is put aside on the stack of shells, and the phases start again for the inner shell. Its end marker,
//! whenever it comes, ends the inner shell and everything in it.
//!
//! # What always holds
//!
//! The active command lives inside the phase, so there is at most one, and from there it leaves only
//! through `end_command`. Every call to the session makes one change and then calls `advance`, which takes all the
//! steps that have become possible. So no caller needs to know what a change leads to.

use std::path::PathBuf;

use super::{FilterChange, Machine, Phase};
use crate::marker::{Marker, decimal};
use crate::output::tail::{Tail, excerpt};
use crate::session::active_command::{ActiveCommand, End};
use crate::session::barrier::AFTER_SIGNAL;
use crate::session::batch::Followers;
use crate::session::escalation::{self, Escalation, StopMethod};
use crate::session::handshake::{self, Handshake};
use crate::session::heuristics::{self, Reader, Shape};
use crate::session::prompt_tracker::{self, PromptTracker};
use crate::session::queue::Queued;
use crate::session::sending::Delivery;
use crate::session::shell::Shell;
use crate::session::unfit;
use crate::session::{
    Action, Command, CommandId, Event, Failure, Foreground, HandshakeError, Link, Refusal, Stream,
    after, log,
};
use crate::wrap::probe::Hello;
use crate::wrap::{quirks::SendsQueries, reject_nul};
use crate::{Signal, Status};

impl Machine {
    /// Takes the phase's state out, to move it into the next phase. [`go`](Self::go) must follow.
    fn take_phase(&mut self) -> Phase {
        std::mem::replace(&mut self.phase, Phase::Changing)
    }

    fn go(&mut self, phase: Phase, cause: &str) {
        log!(debug, phase = phase.name(), cause, "phase changed");
        debug_assert!(
            phase.command().is_none() || self.shells.len() > 0,
            "{cause}"
        );
        self.phase = phase;
    }

    /// Takes every step that has become possible.
    #[inline]
    pub(in crate::session) fn advance(&mut self) {
        if let Some((hello, status, number)) = self.phase.handshake().and_then(Handshake::answer) {
            self.load(hello, status, number);
        }
        match self.phase {
            Phase::Idle if self.must_stop_dropping() => {
                self.sync("the shell is still discarding unread keys")
            }
            Phase::Syncing(_) => {}
            _ => self.events.release_end(),
        }
        self.release_keys();
        #[cfg(feature = "blocking")]
        self.pause_upload_for_others();
        while matches!(self.phase, Phase::Idle | Phase::Busy(_)) && self.type_next() {}
        // Until the first shell is ready, the handshake has a time-out of its own.
        let has_own_deadline = self.phase.is_starting()
            || self
                .phase
                .command()
                .and_then(ActiveCommand::deadline)
                .is_some();
        self.queue
            .run_clock(self.now, !has_own_deadline, self.options.timeout);
        if !self.has_plain_echo() {
            self.release_echo();
        }
        self.assert_invariants();
    }

    // Interrupts

    /// Stops a command at its caller's wish. In a batch, it stops whichever command is running, and
    /// cancels the rest.
    pub(in crate::session) fn interrupt(&mut self, id: CommandId) {
        let Some(members) = self.batches.members(id) else {
            return self.stop(id);
        };
        self.batches.interrupt(self.now, id);
        let running = self
            .phase
            .command()
            .or(self.shells.outer())
            .map(|command| command.id);
        match running.filter(|id| members.contains(id)) {
            Some(id) => self.stop(id),
            None => (members.start().0..=members.end().0).for_each(|it| self.stop(CommandId(it))),
        }
    }

    pub(super) fn stop(&mut self, id: CommandId) {
        if let Some(depth) = self.shells.depth_of(id) {
            self.shells.leave(depth);
            return self.interrupt_foreground();
        }
        let is_unsent = self.is_unsent();
        match &mut self.phase {
            phase if phase.command().is_none_or(|command| command.id != id) => {
                self.cancel_waiting(id)
            }
            // Nothing runs without the last line.
            Phase::Sending(..) | Phase::Typed(_) if is_unsent => {
                self.stop_sending(Failure::Cancelled)
            }
            // Ctrl-C in the middle of the wrapper would leave no marker at all, so it waits for the
            // begin marker.
            Phase::Typed(command) => command.stop(after(self.now, self.options.interrupt_grace)),
            Phase::Running(command) => command.stop(self.now),
            Phase::Entering(..) => {
                self.drop_handshake(|_| HandshakeError::Interrupted);
                return self.stop(id);
            }
            // The probe's answer will end the command. If none comes, the interrupt begins then.
            Phase::Recovering(Some(command), _) => command.stop(self.now),
            _ => {}
        }
        self.fire_if_due(super::Timer::Escalation);
    }

    pub(in crate::session) fn interrupt_foreground(&mut self) {
        if let Some(command) = self.phase.command().filter(|command| !command.is_quiet) {
            return self.interrupt(command.id);
        }
        let next = self
            .next_user_command()
            .and_then(|id| self.queue.remove(id));
        if let Some(entry) = &next {
            self.fail(entry.id, Failure::Cancelled);
        }
        if next.is_none() || !matches!(self.phase, Phase::Idle) {
            self.interrupt_untracked();
        }
    }

    fn cancel_waiting(&mut self, id: CommandId) {
        if self.queue.remove(id).is_none() {
            return;
        }
        self.fail(id, Failure::Cancelled);
        // The command may have waited behind a program that leftover input started. Nobody else would
        // stop that.
        if self.phase.is_held_up() && !self.options.watched {
            self.interrupt_untracked();
        }
    }

    /// A command's time has run out while it waited, so it never runs.
    pub(super) fn on_queued_timeout(&mut self, entry: &Queued) {
        if !entry.command.interrupt_on_timeout {
            return self.report_expiry(entry);
        }
        self.events.push(Event::TimedOut { id: entry.id });
        self.fail(entry.id, Failure::Cancelled);
        if !self.options.watched {
            self.interrupt_untracked();
        }
    }

    /// Sends Ctrl-C to whatever keeps the shell from its prompt, while no command of ours is running.
    fn interrupt_untracked(&mut self) {
        let is_free = self.phase.command().is_none() && !self.writes.is_typing();
        if !is_free || self.on_terminal() != Some(true) || self.phase.is_starting() {
            return;
        }
        let is_untracked = self.phase.is_held_up() || self.prompt.may_have_line();
        let is_at_prompt = heuristics::shape(self.events.tail().bytes()) == Shape::ShellPrompt;
        match self.phase {
            Phase::Busy(Some(_)) | Phase::Recovering(..) => {}
            // The prompt seems to be back, but its marker may have been lost, and the kernel cannot be
            // asked.
            Phase::Busy(None) if !self.can_inspect() && is_at_prompt => {
                return self.reclaim_prompt();
            }
            // Signals follow Ctrl-C only if nobody watches. What a person has started is theirs to end.
            _ if is_untracked && self.can_inspect() && !self.options.watched => {
                self.go(Phase::Busy(Some(Escalation::new(self.now))), "interrupted");
                return self.escalate();
            }
            _ => {}
        }
        self.use_stop_method(escalation::CANCEL);
    }

    /// Tries the next way of stopping the foreground program.
    pub(super) fn escalate(&mut self) {
        let (now, grace) = (self.now, self.options.interrupt_grace);
        let has_reader = self.writes.has_link_reader();
        let stop_methods = self
            .shell()
            .map(|it| it.stop_methods(&self.link, has_reader));
        let (escalation, stop_methods, started) = match &mut self.phase {
            Phase::Busy(escalation) => (escalation, escalation::UNTRACKED, None),
            Phase::Typed(command) | Phase::Running(command) => {
                let started = command.started();
                (
                    &mut command.escalation,
                    stop_methods.unwrap_or_default(),
                    started,
                )
            }
            _ => return,
        };
        let Some(escalation) = escalation else {
            return;
        };
        let is_first = !escalation.has_used_any();
        let Some(method) = escalation.next(now, stop_methods, grace, started) else {
            return self.on_every_method_failed(stop_methods);
        };
        self.use_stop_method(method);
        if !is_first && started.is_some() && self.on_terminal() == Some(false) {
            // Without a terminal no command can read this barrier. It supplies an end marker that
            // SIGINT may have cut off.
            self.type_barrier(AFTER_SIGNAL);
        }
    }

    fn on_every_method_failed(&mut self, stop_methods: &[StopMethod]) {
        // Only a shell survives all those keys and shows such a prompt. It is either ours, or one that
        // has replaced it.
        let is_shell = heuristics::shape(self.events.tail().bytes()) == Shape::ShellPrompt;
        match self.phase.command() {
            None => self.go(Phase::Busy(None), "no means is left"),
            Some(_) if stop_methods == escalation::REMOTE_TERMINAL && is_shell => self.recover(),
            Some(command) => self.events.push(Event::Unstoppable { id: command.id }),
        }
        // Commands that were sent ahead would otherwise keep their callers waiting for as long as this
        // one runs.
        if let Phase::Typed(command) | Phase::Running(command) = &mut self.phase {
            let followers = command.followers.iter_mut();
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
            self.shells.check(command.inside)?;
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
    fn type_next(&mut self) -> bool {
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
        let (is_on_screen, can_inspect) = (self.is_on_screen(), self.can_inspect());
        match self.prompt.next(self.now, is_on_screen, can_inspect) {
            prompt_tracker::Step::Wait => return false,
            prompt_tracker::Step::Erase => self.writes.press(&b"\x05\x15"[..]),
            prompt_tracker::Step::Sync => self.sync("the shell was disturbed"),
            #[cfg(feature = "blocking")]
            prompt_tracker::Step::Type if self.load_helper_for(id) => {}
            prompt_tracker::Step::Type => {
                if let Some(mut entry) = self.queue.remove(id) {
                    entry.command.drop_spent_stream();
                    entry.command.write_for(self.dialect());
                    self.type_command(ActiveCommand::new(self.now, entry, self.options.timeout));
                }
            }
        }
        true
    }

    fn sync(&mut self, cause: &str) {
        let barrier = self.type_barrier(AFTER_SIGNAL);
        self.go(Phase::Syncing(barrier), cause);
    }

    fn type_command(&mut self, mut command: ActiveCommand) {
        let sending = match self.type_text(&mut command) {
            Ok(sending) => sending,
            Err(failure) => {
                self.report_failure(&command, failure);
                self.recall_followers(&mut command, false);
                return self.go(Phase::Idle, "the command cannot be sent");
            }
        };
        let shown = self.events.abridged(&command.text);
        self.filter_changes
            .push(FilterChange::Expect(command.id, shown));
        self.monitor.restart(self.now);
        let phase = match sending {
            Some(sending) => Phase::Sending(command, Box::new(sending)),
            None => Phase::Typed(command),
        };
        self.go(phase, "its turn has come");
    }

    pub(super) fn on_sync(&mut self, marker: &Marker<'_>) {
        self.prompt.on_barrier();
        if self.events.has_deferred_end() {
            // The shell has dropped every line that was typed into the command.
            self.prompt.on_shell_idle();
            self.events.release_end();
        }
        self.on_keys_kept();
        match &mut self.phase {
            Phase::Syncing(barrier) if barrier.is_answered_by(marker.number()) => {
                if self.sends_queries() == SendsQueries::AtItsPrompt {
                    self.queries.await_next(self.now);
                }
                self.go(Phase::Idle, "the barrier was answered");
            }
            Phase::Sending(_, sending) => {
                match sending.on_sync(self.now, marker, &mut self.writes) {
                    Some(Delivery::Done) => self.on_last_line(),
                    Some(Delivery::Stored) => {
                        if let Phase::Sending(mut command, _) = self.take_phase() {
                            command.on_last_line(self.now);
                            self.type_command(command);
                        }
                    }
                    Some(Delivery::Failed(failure)) => self.stop_sending(failure),
                    None => {}
                }
            }
            phase => {
                let script = phase.handshake_mut().and_then(|it| it.on_sync(marker));
                script.into_iter().for_each(|it| self.writes.type_line(it));
            }
        }
    }

    fn on_last_line(&mut self) {
        if let Phase::Sending(mut command, _) = self.take_phase() {
            self.monitor.restart(self.now);
            command.on_last_line(self.now);
            self.go(Phase::Typed(command), "the shell has read the rest");
        }
    }

    /// Ends a command whose last line has not been sent. A barrier hides the echo of the lines that
    /// have been.
    fn stop_sending(&mut self, failure: Failure) {
        let was_sending = matches!(self.phase, Phase::Sending(..));
        self.give_up_command(failure);
        if was_sending {
            self.sync("its text was given up");
        }
    }

    /// Ends a command from which no marker will come.
    fn give_up_command(&mut self, failure: Failure) {
        match &self.phase {
            Phase::Sending(_, sending) => sending.cancel(&mut self.writes),
            _ => self.writes.stop_typing(),
        }
        self.drop_input();
        self.filter_changes.push(FilterChange::Abandon);
        self.prompt.require_barrier();
        self.end_command(Err(failure), "it was given up");
    }

    /// Gives up on a shell whose settings keep markers from coming, or from being true.
    pub(super) fn on_unfit(&mut self, cause: &str) {
        let is_new = matches!(self.phase, Phase::Greeting(_) | Phase::Entering(..));
        let (is_starting, cause) = (self.phase.is_starting(), cause.to_owned());
        self.release_as_echo();
        self.drop_handshake(|_| HandshakeError::Unfit {
            cause: cause.clone(),
        });
        if is_starting {
            self.close(Status::Unknown);
        } else if let Some(shell) = self.shells.innermost_mut().filter(|_| !is_new) {
            shell.unfit = Some(cause.clone());
            let sent = !self.is_unsent();
            self.give_up_command(Failure::Unfit { cause, sent });
        }
    }

    pub(super) fn on_barrier_timer(&mut self) {
        match self.take_phase() {
            Phase::Syncing(barrier) if self.writes.is_delivering() => {
                self.phase = Phase::Syncing(barrier.restarted(self.now));
            }
            Phase::Syncing(barrier) if barrier.is_hopeless() => self.recover(),
            Phase::Syncing(barrier) => {
                let again = self.type_barrier(barrier.next_wait());
                self.go(Phase::Syncing(again), "the barrier went unanswered");
            }
            Phase::Sending(command, mut sending) => {
                if let Some(barrier) = sending.barrier() {
                    sending.replace_barrier(match self.writes.is_delivering() {
                        true => barrier.restarted(self.now),
                        false => self.type_barrier(barrier.next_wait()),
                    });
                }
                self.go(Phase::Sending(command, sending), "no receipt has come");
            }
            phase => self.phase = phase,
        }
    }

    // A command's markers

    pub(super) fn on_begin(&mut self, shown: &[u8]) {
        // The command's line seemed to be lost, but the shell was only slow.
        if matches!(&self.phase, Phase::Recovering(Some(command), _) if command.started().is_none())
        {
            self.drop_handshake(|_| HandshakeError::Interrupted);
        }
        match self.take_phase() {
            Phase::Typed(mut command) => {
                self.on_keys_kept();
                command.on_start(self.now);
                self.report_start(&command, shown);
                self.run(command, "its begin marker came");
            }
            phase => self.phase = phase,
        }
    }

    fn run(&mut self, command: ActiveCommand, cause: &str) {
        let phase = match command.enters {
            true => Phase::Entering(command, self.new_handshake(self.events.tail().clone())),
            false => Phase::Running(command),
        };
        self.go(phase, cause);
    }

    pub(super) fn on_end(&mut self, stream: Stream, marker: &Marker<'_>) {
        let (id, status) = (CommandId(marker.number()), marker.status());
        // Any shells that ran within the command have gone.
        while let Some(depth) = self.shells.depth_of(id) {
            let is_own = self.shells.len() == depth + 1;
            self.end_shell(if is_own { status } else { Status::Unknown });
            // Lines meant for the inner shell may be waiting for this one.
            self.prompt = PromptTracker::default();
            self.prompt.require_barrier();
        }
        (self.shells.innermost_mut().into_iter()).for_each(Shell::on_end_marker);
        let marks_stderr = self.shell().is_some_and(Shell::marks_stderr);
        let Some(command) = self.phase.command_mut().filter(|command| command.id == id) else {
            return;
        };
        if let Some(end) = command.on_end(stream, marker, marks_stderr) {
            if let Phase::Entering(..) = self.phase {
                self.drop_handshake(exited(end.0));
            }
            self.end_command(Ok(end), "its end marker came");
        }
    }

    /// Ends the active command, which happens exactly once. A recovery goes on, since its probe has
    /// been typed.
    fn end_command(&mut self, ending: Result<End, Failure>, cause: &str) {
        self.release_held(true);
        let was_unsent = matches!(self.phase, Phase::Sending(..));
        let (mut command, mut next) = match self.take_phase() {
            Phase::Sending(command, ..) | Phase::Typed(command) | Phase::Running(command) => {
                self.kill_abandoned_job(&command);
                if !was_unsent {
                    self.note_dropping(&command);
                }
                (command, Phase::Idle)
            }
            Phase::Recovering(Some(command), handshake) => {
                (command, Phase::Recovering(None, handshake))
            }
            phase => return self.phase = phase,
        };
        let was_lost = ending == Err(Failure::Lost);
        let goes_on = ending.is_ok() && !command.has_ended_shell && matches!(next, Phase::Idle);
        self.report_end(&command, ending);
        if !goes_on {
            self.recall_followers(&mut command, was_lost);
        } else if let Some(follower) = self.next_follower(&mut command) {
            (self.filter_changes).push(FilterChange::Expect(follower.id, Default::default()));
            self.monitor.restart(self.now);
            next = Phase::Typed(follower);
        }
        self.go(next, cause);
    }

    /// The shell says that it has stopped running ahead, and which command it began last.
    pub(super) fn on_batch_stopped(&mut self, marker: &Marker<'_>) {
        let (Phase::Typed(command) | Phase::Running(command)) = &mut self.phase else {
            return;
        };
        let is_named = |followers: &&mut Box<Followers>| followers.head.0 == marker.number();
        let Some(followers) = command.followers.as_mut().filter(is_named) else {
            return;
        };
        let last_begun = marker.detail().strip_prefix(b"stopped,").and_then(decimal);
        followers.last_begun = last_begun.map(CommandId);
        let has_begun = last_begun.is_none_or(|last| last >= command.id.0);
        match followers.next.take() {
            // Ctrl-C has made the terminal drop its markers.
            _ if has_begun => self.give_up_command(Failure::Lost),
            None => self.give_up_command(Failure::NotDelivered),
            Some(entry) => {
                followers.rest.push_front(entry);
                self.filter_changes.push(FilterChange::Abandon);
                if let Phase::Typed(mut command) = self.take_phase() {
                    self.recall_followers(&mut command, false);
                }
                self.go(Phase::Idle, "the shell has stopped running ahead");
            }
        }
    }

    /// Kills the command's job after a signal. Some shells stop waiting for a job at SIGINT, even
    /// though it lives on.
    fn kill_abandoned_job(&mut self, command: &ActiveCommand) {
        if command.was_signalled() && self.can_inspect() {
            self.signal_job(Signal::KILL);
        }
    }

    // Lines that belong to no command

    pub(super) fn on_keys(&mut self, keys: &[u8]) {
        let is_at_prompt = matches!(self.phase, Phase::Idle);
        // The interrupt was not meant for what is typed after it, so it ends here.
        let is_stopping = matches!(self.phase, Phase::Busy(Some(_)));
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.on_keys(self.now, keys);
        } else if self.prompt.on_keys(keys, is_at_prompt) || is_stopping {
            self.become_busy("keys were typed");
        }
    }

    pub(super) fn become_busy(&mut self, cause: &str) {
        self.prompt.require_barrier();
        self.go(Phase::Busy(None), cause);
    }

    /// Gets the shell back to its prompt with Ctrl-C. It is waiting for the end of a quote, or has lost
    /// its prompt hook.
    fn reclaim_prompt(&mut self) {
        self.use_stop_method(escalation::CANCEL);
        self.prompt.on_shell_idle();
        self.monitor.restart(self.now);
        if let Phase::Busy(_) = self.phase {
            self.go(Phase::Idle, "the shell itself reads");
        }
    }

    pub(super) fn on_prompt_marker(&mut self) {
        match &self.phase {
            Phase::Idle => {}
            Phase::Busy(_) => self.go(Phase::Idle, "a prompt marker came"),
            // Ctrl-C has discarded the command's line.
            Phase::Typed(command) if command.ctrl_cs().count > 0 => return self.recover(),
            _ => return,
        }
        self.await_marked_prompt();
    }

    /// Acts on what the kernel reports about the terminal.
    pub(in crate::session) fn on_foreground(&mut self, seen: Foreground) {
        if let Some(handshake) = self.phase.handshake_mut() {
            let step = handshake.judge(self.now, &seen, &self.format);
            return self.take_step(step);
        }
        let Some(shell) = self.shells.innermost_mut() else {
            return;
        };
        let Some(first) = shell.first_seen() else {
            return shell.on_first_inspection(seen);
        };
        let (is_shell, is_replaced) = (
            heuristics::is_shell(first, &seen),
            seen.image != first.image,
        );
        if let Some(command) = self.phase.command_mut() {
            command.takes_single_keys = seen.single_keys;
        }
        if seen.reading != Some(false) {
            self.answer_command();
        }
        if let Some(command) = self.phase.command()
            && self.monitor.has_resumed(&seen)
        {
            self.events.push(Event::Resumed { id: command.id });
        }
        let is_read = self
            .monitor
            .on_seen(self.now, &seen, self.phase.command().is_some());
        let is_other = !seen.is_shell || is_read && !is_shell;
        let is_shell_reading = is_shell && is_read && !self.writes.is_typing();
        match &self.phase {
            Phase::Idle if is_shell_reading => self.prompt.on_shell_idle(),
            Phase::Idle if is_other && self.prompt.may_have_line() => {
                self.become_busy("a program runs")
            }
            // That program would read any further barrier.
            Phase::Syncing(barrier) if barrier.is_overdue() && is_other => {
                self.become_busy("a program runs")
            }
            Phase::Busy(_) if self.asks_a_person() => {}
            phase if phase.is_held_up() && is_shell_reading => self.reclaim_prompt(),
            Phase::Typed(command) if is_shell_reading && command.is_given_up() => self.recover(),
            Phase::Running(command) if command.is_quiet && command.escalation.is_none() => {}
            Phase::Running(command) if is_shell_reading && is_replaced && command.is_given_up() => {
                self.recover()
            }
            Phase::Running(command) if is_shell_reading && !is_replaced => {
                let reader =
                    heuristics::reader_in_command(self.events.tail().bytes(), command.ctrl_cs());
                match reader {
                    Reader::Shell | Reader::Unknown if command.may_have_lost_its_end() => {
                        self.nudge()
                    }
                    Reader::Shell => self.recover(),
                    _ => self.report_question(true),
                }
            }
            // The reader is the helper, which takes the command's input from the link.
            Phase::Running(command) if command.hooks.streams_input && !command.has_fed_input => {}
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
        // The first probe waits for a prompt only if there may be a terminal. Without one, no prompt
        // comes and nothing asks.
        let listens = terminal || !separate_stderr && (self.options.watched || is_timed);
        let is_console = self.options.checked && self.link.process.is_none();
        if is_console || !terminal && !self.options.watched {
            handshake.shorten_first_wait(self.now);
        }
        if self.options.checked {
            handshake.press_enter_first();
        }
        let step = (!listens && !self.options.checked).then(|| handshake.probe(self.now));
        self.go(Phase::Greeting(handshake), "the program has started");
        self.take_step(step);
    }

    pub(in crate::session) fn enter(&mut self, id: CommandId) -> Result<(), Refusal> {
        if self.on_terminal() == Some(false) {
            return Err(Refusal::NoTerminal);
        }
        match (self.queue.get_mut(id), self.phase.command_mut()) {
            (Some(entry), _) => entry.enters = true,
            (_, Some(command)) if command.id == id => command.enters = true,
            _ => {
                return self
                    .shells
                    .depth_of(id)
                    .map(drop)
                    .ok_or(Refusal::NotRunning(id));
            }
        }
        match self.take_phase() {
            Phase::Running(command) if command.id == id => {
                self.run(command, "it is to be entered");
                // A shell that started before now may be waiting for its terminal to answer.
                let printed = self.events.tail().clone();
                self.answer_queries(printed.bytes(), true);
            }
            phase => self.phase = phase,
        }
        Ok(())
    }

    fn recover(&mut self) {
        let command = match self.take_phase() {
            Phase::Typed(command) | Phase::Running(command) => Some(command),
            _ => None,
        };
        // The job is killed now, since a later signal would hit the probe.
        command
            .iter()
            .for_each(|command| self.kill_abandoned_job(command));
        command
            .iter()
            .for_each(|command| self.note_dropping(command));
        let mut handshake = self.new_handshake(Tail::default());
        handshake.expect_known_shell();
        let probe = handshake.probe(self.now);
        self.go(
            Phase::Recovering(command, handshake),
            "a prompt came without a marker",
        );
        self.take_step(Some(probe));
    }

    pub(super) fn take_step(&mut self, step: Option<handshake::Step>) {
        let after = self.options.handshake_timeout;
        let timed_out = |last_output: String| HandshakeError::TimedOut { after, last_output };
        match step {
            None => {}
            Some(handshake::Step::Inspect) => self.inspect_for_handshake(),
            Some(handshake::Step::Press(keys)) => self.writes.press(keys),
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
        // A line editor has redrawn the probe in unknown pieces, so all of this output counts as echo.
        if self.options.watched && hello.terminal && !is_recovering {
            self.release_as_echo();
        }
        self.release_held(true);
        // `exec` keeps the process id. Any other shell was started from ours, perhaps on another
        // machine, and commands must not run there.
        if is_recovering && self.shell().is_some_and(|own| own.pid != hello.pid) {
            self.drop_handshake(|_| HandshakeError::Interrupted);
            // On a console, another process id means that the machine has rebooted.
            if self.options.checked {
                self.close(Status::Unknown);
            }
        }
    }

    /// Loads the wrapper into a shell that has answered.
    fn load(&mut self, hello: Hello, status: Status, number: u64) {
        self.release_as_echo();
        let depth = match &self.phase {
            Phase::Entering(command, _) => {
                self.events.flush(Some(command.id));
                self.filter_changes.push(FilterChange::Nest);
                self.shells.len()
            }
            Phase::Recovering(command, _) => {
                if let Some(ending) = command
                    .as_ref()
                    .map(|command| command.unmarked_end(hello, status))
                {
                    self.end_command(
                        ending.map(|status| (status, None)),
                        "the shell has answered",
                    );
                }
                self.filter_changes.push(FilterChange::Abandon);
                self.shells.len() - 1
            }
            _ => 0,
        };
        let shell = Shell::new(
            hello,
            number,
            depth == 0,
            (&self.options, &self.link, &self.format),
        );
        self.writes.stop_typing();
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
            Phase::Greeting(it) => self.shells.push(it.into_shell(), None),
            Phase::Entering(command, it) => self.shells.push(it.into_shell(), Some(command)),
            Phase::Recovering(_, it) => self.shells.replace_innermost(it.into_shell()),
            phase => return self.phase = phase,
        }
        self.report_ready(cwd);
        self.go(Phase::Idle, "its ready marker came");
    }

    /// Ends the handshake, if there is one, and reports why unless it was a recovery.
    fn drop_handshake(&mut self, error: impl FnOnce(String) -> HandshakeError) {
        self.release_held(true);
        let error = error(excerpt(self.events.tail().bytes()));
        let next = match self.take_phase() {
            Phase::Greeting(_) => {
                self.events.push(Event::HandshakeFailed {
                    inside: None,
                    error,
                });
                // This phase has no shell and no handshake. The caller closes the session next.
                Phase::Restarting
            }
            Phase::Entering(mut command, handshake) => {
                if handshake.shell().is_some() {
                    self.filter_changes.push(FilterChange::Unnest(command.id));
                }
                command.enters = false;
                let inside = Some(command.id);
                self.events.push(Event::HandshakeFailed { inside, error });
                Phase::Running(command)
            }
            Phase::Recovering(Some(command), _) => {
                if command.is_unstoppable() {
                    self.events.push(Event::Unstoppable { id: command.id });
                }
                match command.started() {
                    Some(_) => Phase::Running(command),
                    None => Phase::Typed(command),
                }
            }
            Phase::Recovering(None, _) => Phase::Busy(None),
            phase => return self.phase = phase,
        };
        self.writes.stop_typing();
        self.prompt.require_barrier();
        self.go(next, "no shell has answered");
    }

    // The end of a shell

    /// Removes the innermost shell, ends the commands that ran or waited in it, and returns its status.
    /// `seen` is the status of the program that led to it.
    fn end_shell(&mut self, seen: Status) -> Status {
        let Some(shell) = self.shell() else {
            return seen;
        };
        let status = shell.exit_status(&self.link, seen);
        let may_have_run = !self.is_unsent() && shell.may_have_lost_tail(&self.link);
        self.drop_handshake(exited(seen));
        // A shell may answer a hang-up with 0, which says nothing of what it was running.
        let is_told = status != Status::Unknown && !(self.is_hung_up && status.success());
        if let Some(command) = self.phase.command_mut() {
            let end = command.take_end();
            command.has_ended_shell = end.is_none();
            let ending = match (end, command.started()) {
                (Some(end), _) => Ok(end),
                (None, Some(_)) if is_told => Ok((status, None)),
                (None, None) if !may_have_run && !command.may_have_lost_output() => {
                    Err(Failure::ShellExited)
                }
                (None, _) => Err(Failure::Lost),
            };
            self.end_command(ending, "its shell has ended");
        }
        self.fail_queued();
        self.writes.stop_typing();
        let outer = self.shells.pop();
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
            self.options.restart && self.link.process.is_some() && self.shells.len() > 0;
        if self.phase.is_starting() {
            self.drop_handshake(exited(seen));
        }
        while self.shells.len() > 1 {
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
