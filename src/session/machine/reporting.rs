//! What comes from the shell, and the events that it becomes.

use std::path::PathBuf;
use std::time::Instant;

use bytes::Bytes;

use super::{Labelling, Machine, Phase};
use crate::Status;
use crate::filter::{PASTE_MODE_OFF, Piece};
use crate::marker::{Kind, Marker};
use crate::output::tail::readable;
use crate::parser::Integration;
use crate::session::guess::{self, Shape};
use crate::session::keyboard::{Held, Keyboard};
use crate::session::levels::Shell;
use crate::session::outlet::Label;
use crate::session::queries::{Queries, Rival};
use crate::session::queue::Queued;
use crate::session::task::{End, Task};
use crate::session::turn::Turn;
use crate::session::unfit;
use crate::session::{Action, CommandId, Event, Failure, Link, Prompt, Stream, log, share};
use crate::wrap::quirks::Asks;
use crate::wrap::typed;

/// How much of a command's text an error quotes.
const QUOTED: usize = 80;

impl Machine {
    /// Takes what the running command has printed.
    #[inline(always)]
    pub(in crate::session) fn on_output(&mut self, stream: Stream, bytes: Option<Bytes>) {
        if let (Some(bytes), Phase::Running(task)) = (bytes, &self.phase) {
            let id = task.id;
            self.answer_queries(&bytes, true);
            self.watch.on_output(self.now, bytes.len());
            self.outlet.output(id, stream, bytes);
        }
    }

    pub(in crate::session) fn on_piece(&mut self, stream: Stream, piece: Piece<'_>, chunk: &Bytes) {
        let (label, bytes) = match piece {
            Piece::Output { bytes, .. } if self.has_shell_left() => {
                return self.on_relay_message(share(chunk, bytes));
            }
            Piece::Between(bytes) if self.has_shell_left() || self.is_relay_hung_up() => {
                return self.on_relay_message(share(chunk, bytes));
            }
            Piece::Output { number, bytes } => (Label::Output(CommandId(number)), bytes),
            #[cfg(feature = "blocking")]
            Piece::Between(bytes) if self.hold_closing_output(bytes) => return,
            Piece::Between(bytes) if self.repeat_ends().is_some() => (Label::Repeat, bytes),
            Piece::Between(bytes) => (Label::Between, bytes),
            Piece::Echo(bytes) => (Label::Echo, bytes),
            Piece::Started { marker, shown } => {
                self.outlet.begin(stream, marker.added_returns());
                return self.on_begin(shown);
            }
            Piece::Finished(marker) => return self.on_end(stream, &marker),
            Piece::Marker(marker) => return self.on_marker(stream, &marker),
            Piece::Integration(report) => return self.on_integration(report),
            Piece::Foreign(_) => return,
        };
        match (self.phase.handshake_mut(), stream) {
            (None, _) => {}
            (Some(handshake), Stream::Stderr) => handshake.on_stderr(),
            (Some(_), Stream::Stdout) => {
                if self.hold_output(bytes) {
                    return self.answer_queries(bytes, false);
                }
            }
        }
        self.answer_queries(bytes, !matches!(label, Label::Echo | Label::Repeat));
        self.outlet.text(label, stream, share(chunk, bytes));
        match label {
            Label::Output(_) => self.watch.on_output(self.now, bytes.len()),
            Label::Between | Label::Repeat if self.options.watched => self.on_prompt_text(bytes),
            Label::Between | Label::Repeat | Label::Echo => {}
        }
    }

    #[inline]
    pub(in crate::session) fn has_shell_left(&self) -> bool {
        self.shell().is_some_and(Shell::has_left_terminal)
    }

    fn is_relay_hung_up(&self) -> bool {
        #[cfg(feature = "blocking")]
        if self.closing.is_some() {
            return false;
        }
        let is_relayed = |shell: &Shell| shell.wrapper.relayed && shell.wrapper.on_terminal();
        self.is_hung_up && self.shell().is_some_and(is_relayed)
    }

    /// Takes what a relay prints once its shell has gone, such as ssh's "Connection closed". A terminal
    /// has only one stream, but this is no output of the shell's, so it is reported as stderr.
    fn on_relay_message(&mut self, bytes: Bytes) {
        self.outlet.text(Label::Between, Stream::Stderr, bytes);
    }

    /// While the prompt after a quiet command is being drawn for a person: when it will have been.
    pub(super) fn repeat_ends(&self) -> Option<Instant> {
        let is_repeated = self.outlet.quiet.is_some() && self.is_on_screen();
        (self.turn.drawn_at()).filter(|&at| is_repeated && self.now < at)
    }

    fn on_marker(&mut self, stream: Stream, marker: &Marker<'_>) {
        match (marker.kind(), stream) {
            (Kind::Hello, Stream::Stdout) => self.on_hello(marker),
            // The dialect's own file says it first, and unchecked.
            (Kind::Ready, _) if self.options.checked && marker.status().code() != Some(1) => {}
            (Kind::Ready, _) => {
                let handshake = self.phase.handshake_mut();
                let step = handshake.and_then(|it| it.on_ready(self.now, stream, marker));
                self.take_step(step);
            }
            (Kind::Prompt, Stream::Stdout) => self.on_prompt_marker(),
            #[cfg(feature = "blocking")]
            (Kind::Sync, _) if self.closing.is_some() => self.on_closing_marker(marker),
            (Kind::Sync, Stream::Stdout) => self.on_sync(marker),
            (Kind::Data, _) if marker.detail() == b"unread," => self.outlet.on_keys_dropped(),
            (Kind::Data, _) if marker.detail() == b"unedited," => {
                (self.levels.innermost_mut().into_iter()).for_each(|it| it.takes_pastes = false);
            }
            (Kind::Data, _) if marker.detail().starts_with(b"tildes,") => {
                if let Some(handshake) = self.phase.handshake_mut() {
                    handshake.on_escape_layers(typed::escape_layers(marker.detail()));
                }
            }
            (Kind::Data, Stream::Stdout) if marker.detail().starts_with(b"stopped,") => {
                self.on_batch_stopped(marker);
            }
            #[cfg(feature = "blocking")]
            (Kind::Data, _) => self.on_data(marker),
            (Kind::Unfit, _) => self.on_unfit(marker.cause().unwrap_or_default()),
            (Kind::Exit, Stream::Stdout) => {
                let shell = self.levels.innermost_mut();
                shell
                    .into_iter()
                    .for_each(|shell| shell.on_exit_marker(marker));
            }
            _ => {}
        }
    }

    fn hold_output(&mut self, bytes: &[u8]) -> bool {
        let Some(handshake) = self.phase.handshake_mut() else {
            return false;
        };
        let is_held = handshake.hold(self.now, bytes);
        if handshake.must_release() {
            self.release_held(true);
        }
        is_held
    }

    /// Labels the lines that a handshake holds; with `all`, the unfinished last one too.
    pub(super) fn release_held(&mut self, all: bool) {
        let task = self.phase.task().filter(|task| task.started().is_some());
        let own = task.map_or(Label::Between, |task| Label::Output(task.id));
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.release(&mut self.outlet, own, all);
        }
    }

    pub(super) fn release_as_echo(&mut self) {
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.release_as_echo(&mut self.outlet);
        }
    }

    #[inline]
    pub(super) fn answer_queries(&mut self, bytes: &[u8], is_shown: bool) {
        let is_commands = |task: &Task| task.started().is_some() && !task.may_have_lost_its_end();
        match (self.asks(), &self.phase) {
            (Asks::Never, _) => return self.queries.pass_over(),
            // A file that is being downloaded may hold any bytes.
            (_, Phase::Running(task)) if task.request.is_some_and(|it| it.has_raw_output) => return,
            (Asks::AtItsPrompt, Phase::Running(task)) if is_commands(task) => {
                return self.queries.pass_over();
            }
            _ => {}
        }
        let rival = match (self.link.answers_queries, is_shown && self.options.watched) {
            (true, _) => Rival::Link,
            (false, true) => Rival::Watcher,
            (false, false) => Rival::Nobody,
        };
        self.queries
            .on_output(self.now, bytes, rival, &mut self.keyboard);
    }

    pub(super) fn await_marked_prompt(&mut self) {
        self.turn.on_prompt_marker(self.now);
        self.watch.look_at_once(self.now);
        self.outlet.forget_tail();
        self.forget_brief_secrets();
    }

    fn on_prompt_text(&mut self, bytes: &[u8]) {
        self.turn.on_prompt_text(self.now, self.outlet.tail());
        let announces = self.dialect().is_some_and(|it| it.quirks().announces_lines);
        if matches!(self.phase, Phase::Idle) && self.turn.may_have_line() && announces {
            let accepts = |text: &[u8]| memchr::memmem::find(text, PASTE_MODE_OFF).is_some();
            if accepts(bytes) || accepts(self.outlet.tail().bytes()) {
                self.give_way("the line editor has accepted a line");
            }
        }
    }

    /// Whether a line that a person entered has put a question to them.
    pub(super) fn asks_a_person(&self) -> bool {
        self.options.watched && guess::shape(self.outlet.tail().bytes()) == Shape::Question
    }

    /// Passes on what a shell says about the commands that a person types, but not about ours.
    fn on_integration(&mut self, report: Integration) {
        let is_free = matches!(self.phase, Phase::Idle | Phase::Busy(_));
        let report = match report {
            Integration::CommandStart => {
                self.is_line_a_persons = is_free;
                is_free.then_some(report)
            }
            Integration::CommandEnd(_) => {
                std::mem::take(&mut self.is_line_a_persons).then_some(report)
            }
            Integration::Folder(folder) => Some(Integration::Folder(self.outlet.folder(folder))),
            _ => Some(report),
        };
        report
            .into_iter()
            .for_each(|report| self.outlet.push(Event::Integration(report)));
    }

    /// Tells that the running command waits for input, once.
    pub(super) fn report_question(&mut self, is_certain: bool) {
        if unfit::is_in_capitals(self.outlet.tail().bytes(), &self.format) {
            return self.on_unfit(unfit::CAPITALS);
        }
        if self.watch.is_reported() {
            return;
        }
        let seen = self.watch.seen().cloned().unwrap_or_default();
        let mut prompt = guess::question(self.outlet.tail().bytes(), &seen);
        if is_certain {
            (prompt.certain, prompt.secret) = (true, seen.secret);
        }
        self.watch.on_report();
        self.ask(prompt);
    }

    pub(super) fn ask(&mut self, mut prompt: Prompt) {
        self.release_held(true);
        prompt.text = self.quote(prompt.text.as_bytes());
        prompt.context = self.quote(prompt.context.as_bytes());
        let id = self.phase.task().map(|task| task.id);
        self.outlet.push(Event::AwaitingInput { id, prompt });
    }

    pub(super) fn report_ready(&mut self, cwd: Option<PathBuf>) {
        let Some(shell) = self.levels.innermost() else {
            return;
        };
        let (dialect, inside) = (shell.wrapper.dialect(), self.levels.inside());
        if self.link.process.is_some() {
            self.actions.push_back(Action::Inspect { shell: shell.pid });
        }
        self.turn = Turn::default();
        self.turn.await_prompt(self.now);
        // A secret for the login must not reach the shell.
        self.keyboard
            .forget(|held| held.is_secret && held.target == inside);
        let cwd = self.note_folder(cwd);
        self.outlet.push(Event::Ready {
            dialect,
            inside,
            cwd,
        });
    }

    pub(super) fn report_start(&mut self, task: &Task, shown: &[u8]) {
        self.outlet.forget_tail();
        self.outlet.has_data_markers = task.hooks.has_streams();
        self.outlet.request = task.request.map(|request| (task.id, request));
        // The text of a quiet command may hold the values of a job's environment.
        if !task.is_quiet {
            log!(debug, id = task.id.0, command = %self.quote(&task.text), "command started");
            self.outlet.show(shown);
        }
        self.outlet.quiet = task.is_quiet.then_some(task.id);
        self.outlet.drawn = task.is_drawn.then_some(task.id);
        self.outlet.push(Event::Started { id: task.id });
        self.watch.restart(self.now);
    }

    pub(super) fn report_end(&mut self, task: &Task, ending: Result<End, Failure>) {
        let id = task.id;
        #[cfg(feature = "blocking")]
        self.end_streams(id);
        self.outlet.flush(Some(id));
        self.line_length = 0;
        self.queries.take_offered();
        self.turn.await_prompt(self.now);
        self.watch.look_at_once(self.now);
        // Ctrl-C may have dropped the marker that says the streams are open.
        let refusal = (task.refusal.clone()).filter(|_| !task.may_have_lost_output());
        let (status, cwd) = match (ending, refusal) {
            (Ok(end), None) => end,
            (Err(failure), _) | (_, Some(failure)) => return self.report_failure(task, failure),
        };
        let status = match self.dialect().filter(|_| task.may_be_suspended) {
            Some(dialect) => dialect.quirks().status_after_ctrl_z(status),
            None => status,
        };
        #[cfg(feature = "blocking")]
        if let Some(needed_by) = task.loads_helper_for {
            let is_cut_short = task.interruption(status).is_some() || task.has_ended_shell;
            self.on_helper_loaded(needed_by, is_cut_short.then_some(Failure::NotDelivered));
        }
        self.turn.on_status(status);
        // A hook in PS1 tells the end of a dropped line from a subshell, and puts no option back.
        if task.scope.has_own_options && !status.success() {
            self.turn.disturb();
        }
        // A person's keys are theirs to the end; a program's answers were for this command.
        let is_its = |held: &Held| held.target == Some(id) && held.is_for_command;
        let input_unread = self.keyboard.forget(is_its) || task.has_dropped_keys;
        let (duration, interruption) = (task.duration(self.now), task.interruption(status));
        let is_success = status.success() && task.timed_out_at().is_none();
        self.batches.on_end(id, Some(is_success));
        log!(debug, id = id.0, %status, ?duration, "command finished");
        let cwd = self.note_folder(cwd);
        let finished = Event::Finished {
            id,
            status,
            duration,
            cwd,
            interruption,
            ended_shell: task.has_ended_shell,
            input_unread,
        };
        match task.hooks.drops_keys && task.has_keys() && !task.has_ended_shell {
            true => self.outlet.defer_end(finished),
            false => self.outlet.push(finished),
        }
    }

    /// Keeps the true folder, and gives it as an event may name it.
    fn note_folder(&mut self, cwd: Option<PathBuf>) -> Option<PathBuf> {
        self.forget_brief_secrets();
        if self.levels.len() == 1 && cwd.is_some() && cwd != self.cwd {
            self.cwd.clone_from(&cwd);
        }
        let shown = self.outlet.folder(cwd.clone()?);
        self.hidden_cwd = cwd.filter(|cwd| *cwd != shown);
        Some(shown)
    }

    fn forget_brief_secrets(&mut self) {
        if !self.keyboard.holds_secret() {
            self.outlet.forget_brief_secrets();
        }
    }

    pub(super) fn report_failure(&mut self, task: &Task, failure: Failure) {
        #[cfg(feature = "blocking")]
        if let Some(needed_by) = task.loads_helper_for {
            self.on_helper_loaded(needed_by, Some(failure.clone()));
        }
        self.fail(task.id, failure);
    }

    pub(super) fn fail(&mut self, id: CommandId, failure: Failure) {
        log!(warn, id = id.0, %failure, "command has no status");
        self.keyboard.forget(|held| held.target == Some(id));
        self.batches.on_end(id, None);
        self.outlet.push(Event::Failed { id, failure });
    }

    /// Fails the commands that wait for the innermost shell.
    pub(super) fn fail_queued(&mut self) {
        self.outlet.release_end();
        while let Some(entry) = self.next_command().and_then(|id| self.queue.remove(id)) {
            self.fail(entry.id, Failure::ShellExited);
        }
    }

    pub(super) fn report_expiry(&mut self, entry: &Queued) {
        let outer = self
            .levels
            .outer()
            .filter(|outer| entry.command.inside != Some(outer.id));
        let task = outer.or(self.phase.task());
        let holder = match task {
            Some(task) if task.is_quiet => "a job's start or a file transfer".into(),
            Some(task) => {
                let text: String = self.quote(&task.text).chars().take(QUOTED).collect();
                format!("command {} ({text:?})", task.id)
            }
            None if self.phase.handshake().is_some() => "a program that has not answered".into(),
            None if self.phase.is_held_up() || self.turn.may_have_line() => {
                "a line that was typed by hand".into()
            }
            None => "a prompt that is still on its way".into(),
        };
        let failure = Failure::QueueTimedOut {
            waited: self.now - entry.since,
            behind: task.map(|task| task.id),
            holder,
        };
        self.fail(entry.id, failure);
    }

    pub(super) fn report_exit(&mut self, status: Status) {
        self.fail_queued();
        self.outlet.flush(None);
        self.keyboard = Keyboard::new(self.now, self.options.checked);
        self.queries = Queries::default();
        self.actions.clear();
        self.outlet.push(Event::Exited { status });
    }

    pub(super) fn report_restart(&mut self, link: Link) {
        self.labellings.push(Labelling::Reset);
        self.link = link;
        self.outlet.forget_tail();
        let cwd = self.cwd.clone().map(|cwd| self.outlet.folder(cwd));
        self.outlet.push(Event::Restarted { cwd });
    }

    /// Some text as an event or a log may hold it.
    fn quote(&self, text: &[u8]) -> String {
        readable(&self.outlet.without_secrets(text))
    }
}
