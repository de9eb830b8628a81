//! Reports to the caller what has become of a shell or a command: that it is ready, has started,
//! asks a question, has ended or has failed.

use std::path::PathBuf;

use super::{FilterChange, Machine};
use crate::Status;
use crate::output::tail::readable;
use crate::session::active_command::{ActiveCommand, End};
use crate::session::held_keys::{Held, HeldKeys};
use crate::session::prompt_tracker::PromptTracker;
use crate::session::queue::Queued;
use crate::session::terminal_queries::TerminalQueries;
use crate::session::write_queue::WriteQueue;
use crate::session::{Action, CommandId, Event, Failure, Link, Prompt, heuristics, log, unfit};

/// How much of a command's text an error quotes.
const QUOTED: usize = 80;

impl Machine {
    /// Reports that the running command waits for input, unless that has been reported already.
    pub(super) fn report_question(&mut self, is_certain: bool) {
        if unfit::is_in_capitals(self.events.tail().bytes(), &self.format) {
            return self.on_unfit(unfit::CAPITALS);
        }
        if self.monitor.is_reported() {
            return;
        }
        let seen = self.monitor.seen().cloned().unwrap_or_default();
        let mut prompt = heuristics::question(self.events.tail().bytes(), &seen);
        if is_certain {
            (prompt.certain, prompt.secret) = (true, seen.secret);
        }
        self.monitor.on_report();
        self.ask(prompt);
    }

    pub(super) fn ask(&mut self, mut prompt: Prompt) {
        self.release_held(true);
        prompt.text = self.quote(prompt.text.as_bytes());
        prompt.context = self.quote(prompt.context.as_bytes());
        let id = self.phase.command().map(|command| command.id);
        self.events.push(Event::AwaitingInput { id, prompt });
    }

    pub(super) fn report_ready(&mut self, cwd: Option<PathBuf>) {
        let Some(shell) = self.shells.innermost() else {
            return;
        };
        let (dialect, inside) = (shell.wrapper.dialect(), self.shells.inside());
        if self.link.process.is_some() {
            self.actions.push_back(Action::Inspect { shell: shell.pid });
        }
        self.prompt = PromptTracker::default();
        self.prompt.await_prompt(self.now);
        // A secret for the login must not reach the shell.
        self.held_keys
            .discard(|held| held.is_secret && held.target == inside);
        let cwd = self.note_folder(cwd);
        self.events.push(Event::Ready {
            dialect,
            inside,
            cwd,
        });
    }

    pub(super) fn report_start(&mut self, command: &ActiveCommand, shown: &[u8]) {
        self.events.forget_tail();
        self.events.has_data_markers = command.hooks.has_streams();
        self.events.request = command.request.map(|request| (command.id, request));
        // The text of a quiet command may hold the values of a job's environment.
        if !command.is_quiet {
            log!(debug, id = command.id.0, command = %self.quote(&command.text), "command started");
            self.events.show(shown);
        }
        self.events.quiet = command.is_quiet.then_some(command.id);
        self.events.drawn = command.is_drawn.then_some(command.id);
        self.events.push(Event::Started { id: command.id });
        self.monitor.restart(self.now);
    }

    pub(super) fn report_end(&mut self, command: &ActiveCommand, ending: Result<End, Failure>) {
        let id = command.id;
        #[cfg(feature = "blocking")]
        self.end_streams(id);
        self.events.flush(Some(id));
        self.held_keys.start_line();
        self.queries.take_offered();
        self.prompt.await_prompt(self.now);
        self.monitor.inspect_at_once(self.now);
        // Ctrl-C may have dropped the marker that says the streams are open.
        let refusal = (command.refusal.clone()).filter(|_| !command.may_have_lost_output());
        let (status, cwd) = match (ending, refusal) {
            (Ok(end), None) => end,
            (Err(failure), _) | (_, Some(failure)) => return self.report_failure(command, failure),
        };
        let status = match self.dialect().filter(|_| command.may_be_suspended) {
            Some(dialect) => dialect.quirks().status_after_ctrl_z(status),
            None => status,
        };
        #[cfg(feature = "blocking")]
        if let Some(needed_by) = command.loads_helper_for {
            let is_cut_short = command.interruption(status).is_some() || command.has_ended_shell;
            self.on_helper_loaded(needed_by, is_cut_short.then_some(Failure::NotDelivered));
        }
        self.prompt.on_status(status);
        // After a dropped line, the prompt hook runs in a subshell and cannot restore the options. A
        // barrier does that.
        if command.scope.has_own_options && !status.success() {
            self.prompt.require_barrier();
        }
        // Keys that were meant for this command are dropped with it. A person's keys stay, for the
        // prompt.
        let belongs_to_it = |held: &Held| held.target == Some(id) && held.is_for_command;
        let input_unread = self.held_keys.discard(belongs_to_it) || command.has_dropped_keys;
        let (duration, interruption) = (command.duration(self.now), command.interruption(status));
        let is_success = status.success() && command.timed_out_at().is_none();
        self.batches.on_end(id, Some(is_success));
        log!(debug, id = id.0, %status, ?duration, "command finished");
        let cwd = self.note_folder(cwd);
        let finished = Event::Finished {
            id,
            status,
            duration,
            cwd,
            interruption,
            ended_shell: command.has_ended_shell,
            input_unread,
        };
        match command.hooks.drops_keys && command.has_keys() && !command.has_ended_shell {
            true => self.events.defer_end(finished),
            false => self.events.push(finished),
        }
    }

    /// Remembers the true folder, and returns it with any secrets replaced.
    fn note_folder(&mut self, cwd: Option<PathBuf>) -> Option<PathBuf> {
        self.forget_temporary_secrets();
        if self.shells.len() == 1 && cwd.is_some() && cwd != self.cwd {
            self.cwd.clone_from(&cwd);
        }
        let shown = self.events.folder(cwd.clone()?);
        self.hidden_cwd = cwd.filter(|cwd| *cwd != shown);
        Some(shown)
    }

    pub(super) fn forget_temporary_secrets(&mut self) {
        if !self.held_keys.has_secret() {
            self.events.forget_temporary_secrets();
        }
    }

    pub(super) fn report_failure(&mut self, command: &ActiveCommand, failure: Failure) {
        #[cfg(feature = "blocking")]
        if let Some(needed_by) = command.loads_helper_for {
            self.on_helper_loaded(needed_by, Some(failure.clone()));
        }
        self.fail(command.id, failure);
    }

    pub(super) fn fail(&mut self, id: CommandId, failure: Failure) {
        log!(warn, id = id.0, %failure, "command has no status");
        self.held_keys.discard(|held| held.target == Some(id));
        self.batches.on_end(id, None);
        self.events.push(Event::Failed { id, failure });
    }

    /// Fails the commands that wait for the innermost shell.
    pub(super) fn fail_queued(&mut self) {
        self.events.release_end();
        while let Some(entry) = self.next_command().and_then(|id| self.queue.remove(id)) {
            self.fail(entry.id, Failure::ShellExited);
        }
    }

    pub(super) fn report_expiry(&mut self, entry: &Queued) {
        let outer = self
            .shells
            .outer()
            .filter(|outer| entry.command.inside != Some(outer.id));
        let command = outer.or(self.phase.command());
        let holder = match command {
            Some(command) if command.is_quiet => "a job's start or a file transfer".into(),
            Some(command) => {
                let text: String = self.quote(&command.text).chars().take(QUOTED).collect();
                format!("command {} ({text:?})", command.id)
            }
            None if self.phase.handshake().is_some() => "a program that has not answered".into(),
            None if self.phase.is_held_up() || self.prompt.may_have_line() => {
                "a line that was typed by hand".into()
            }
            None => "a prompt that is still on its way".into(),
        };
        let failure = Failure::QueueTimedOut {
            waited: self.now - entry.since,
            behind: command.map(|command| command.id),
            holder,
        };
        self.fail(entry.id, failure);
    }

    pub(super) fn report_exit(&mut self, status: Status) {
        self.release_echo();
        self.fail_queued();
        self.events.flush(None);
        (self.writes, self.held_keys) = (WriteQueue::default(), HeldKeys::default());
        self.queries = TerminalQueries::default();
        self.actions.clear();
        self.events.push(Event::Exited { status });
    }

    pub(super) fn report_restart(&mut self, link: Link) {
        self.filter_changes.push(FilterChange::Reset);
        self.link = link;
        self.events.forget_tail();
        let cwd = self.cwd.clone().map(|cwd| self.events.folder(cwd));
        self.events.push(Event::Restarted { cwd });
    }

    /// Makes text fit for an event or a log: without secrets, and without escape sequences.
    fn quote(&self, text: &[u8]) -> String {
        readable(&self.events.without_secrets(text))
    }
}
