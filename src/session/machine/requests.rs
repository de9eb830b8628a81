//! The session's side of the helper: it loads the helper into a shell, starts the link reader, and
//! acts on the helper's data markers.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::{Machine, Phase};
use crate::marker::Marker;
use crate::parser::{Parser, Token};
use crate::session::active_command::ActiveCommand;
use crate::session::event_queue::Label;
use crate::session::input_feed::InputFeed;
use crate::session::link_reader::{self, LinkReader};
use crate::session::shell::Shell;
use crate::session::{Action, Command, CommandId, Event, Failure, Stream};
use crate::wrap::WrapError;
use crate::wrap::scope::Input;

impl Machine {
    /// Puts a command that loads the helper at the front of the queue, if the command `id` needs it
    /// and the shell lacks it. Says whether it did.
    #[inline]
    pub(super) fn load_helper_for(&mut self, id: CommandId) -> bool {
        let is_needed = (self.queue.get_mut(id)).is_some_and(|it| it.command.needs_helper());
        let lacking = (self.shell()).filter(|it| is_needed && !it.wrapper.has_helper);
        let Some(text) = lacking.map(|shell| shell.wrapper.load_helper()) else {
            return false;
        };
        let mut load = Command::quiet(text, |_, text| text.into());
        load.inside = self.shells.inside();
        load.loads_helper_for = Some(id);
        load.allow_time(&self.options);
        let load_id = CommandId(self.next_number());
        self.events.hide_events(load_id);
        self.queue.push_front(self.now, load_id, load);
        true
    }

    /// The command that loads the helper has ended. If it failed, so does the command that needed it.
    pub(super) fn on_helper_loaded(&mut self, needed_by: CommandId, failure: Option<Failure>) {
        match (failure, self.shells.innermost_mut()) {
            (None, Some(shell)) => shell.wrapper.has_helper = true,
            (failure, _) => {
                if self.queue.remove(needed_by).is_some() {
                    let failure = failure.filter(|it| !it.may_have_run());
                    self.fail(needed_by, failure.unwrap_or(Failure::NotDelivered));
                }
            }
        }
    }

    /// Decides which of a command's streams go through the helper, and starts the link reader if
    /// this command is the first to need it.
    #[inline]
    pub(super) fn prepare_streams(&mut self, command: &mut ActiveCommand) -> Result<(), Failure> {
        let Some(shell) = self.shells.innermost_mut() else {
            return Ok(());
        };
        let can_stream = shell.wrapper.has_hooks() && shell.wrapper.takes_data;
        let needs_reader = command.stream.is_some() || shell.wrapper.relayed;
        if can_stream && needs_reader && shell.takes_link_reader() {
            shell.has_started_link_reader = true;
            self.writes.type_line(shell.wrapper.read_link());
        }
        command.hooks.separates_stderr &= !shell.marks_stderr();
        if command.hooks.separates_stderr && !can_stream {
            let cause =
                "stderr cannot be kept apart in PowerShell, on a checked link, or without /bin/sh";
            return Err(Failure::Unsendable(WrapError::helper(cause)));
        }
        if command.stream.is_some() {
            if !can_stream || !(shell.wrapper.on_terminal() || shell.has_started_link_reader) {
                let cause =
                    "input cannot be streamed in PowerShell, on a checked link, or without /bin/sh";
                return Err(Failure::Unsendable(WrapError::no_input(cause)));
            }
            // A request reads the link by itself.
            command.hooks.streams_input = command.request.is_none();
            command.scope.input = Input::Terminal;
        }
        // Until the helper says that it has opened the streams, the command's redirections would fail.
        let silence = || Failure::Unsendable(WrapError::helper("/bin/sh could not be started"));
        command.refusal = command.hooks.has_streams().then(silence);
        Ok(())
    }

    /// Has the link reader carry out an action, if the shell is on another machine and has one.
    pub(super) fn act_remotely(&mut self, action: &Action) {
        let is_remote = |it: &Shell| it.has_started_link_reader && it.first_seen().is_none();
        if self.shell().is_some_and(is_remote)
            && let Some(line) = link_reader::action(action)
        {
            self.writes.type_line(line);
        }
    }

    /// Has the link reader run a function of the helper. Says whether there is a reader.
    pub(in crate::session) fn call_helper(&mut self, function: &str, arguments: &[&[u8]]) -> bool {
        let has_reader = self.writes.link_reader.is_some();
        if has_reader {
            self.writes.press(link_reader::call(function, arguments));
        }
        has_reader
    }

    /// Interrupts the running command if the source of its input has failed.
    pub(in crate::session) fn on_input(&mut self) {
        let has_failed = (self.writes.feed.as_ref()).is_some_and(InputFeed::needs_interrupt);
        if let Some(command) =
            (self.phase.command()).filter(|command| has_failed && command.escalation.is_none())
        {
            self.interrupt(command.id);
        }
    }

    /// Has a running upload pause, if a command or somebody's keys wait for the shell.
    #[inline]
    pub(super) fn pause_upload_for_others(&self) {
        if let Some(feed) = &self.writes.feed
            && (self.next_command().is_some() || self.held_keys.first().is_some())
        {
            feed.give_way();
        }
    }

    /// Gives a command that is still within its time-out this much time from now on.
    pub(in crate::session) fn restart_timeout(&mut self, id: CommandId, timeout: Duration) {
        if let Some(command) = self.phase.command_mut().filter(|command| command.id == id) {
            command.restart_clock(self.now, timeout);
        }
    }

    pub(super) fn on_data(&mut self, marker: &Marker<'_>) {
        let detail = str::from_utf8(marker.detail()).unwrap_or_default();
        let (channel, text) = detail.split_once(',').unwrap_or_default();
        let id = CommandId(marker.number());
        // A piece that a link has damaged is left out. Its reader checks what it gets.
        let decoded = || STANDARD.decode(text).ok().map(Bytes::from);
        match channel {
            "notice" => self.notices.extend(decoded().map(|bytes| (id, bytes))),
            "reading" => {
                self.writes.link_reader = Some(LinkReader::default());
                self.writes.type_line(LinkReader::check());
            }
            "checked" => (self.writes.link_reader.iter_mut()).for_each(|it| it.on_checked(text)),
            "stderr" => {
                let owner = self
                    .phase
                    .command()
                    .filter(|command| command.shares_streams_with(id));
                let label = owner.map_or(Label::Between, |command| Label::Output(command.id));
                decoded().iter().for_each(|it| self.on_stderr(label, it));
            }
            _ if self.phase.command().is_none_or(|command| command.id != id) => {}
            "reply" => {
                if let Some(bytes) = decoded() {
                    let stream = Stream::Stdout;
                    self.events.push(Event::Output { id, stream, bytes });
                }
            }
            "opened" | "refused" => {
                if let Some(command) = self.phase.command_mut() {
                    let refusal = Failure::Unsendable(WrapError::helper(text));
                    command.refusal = (channel == "refused").then_some(refusal);
                }
            }
            _ => self.on_input_message(channel, text),
        }
    }

    /// Takes what the helper says about the running command's stream of input.
    fn on_input_message(&mut self, message: &str, text: &str) {
        let Some(command) = self.phase.command_mut() else {
            return;
        };
        if let Some(stream) = command
            .stream
            .take_if(|_| matches!(message, "want" | "connect"))
        {
            self.writes.feed = Some(InputFeed::new(stream, command.request.is_some()));
        }
        let Some(feed) = &mut self.writes.feed else {
            // The command has ended before the helper came to ask.
            command.needs_no_input |= message == "enough";
            return;
        };
        if command.needs_no_input {
            feed.cut();
        } else if command.escalation.is_some() {
            feed.on_interrupt();
        }
        match message {
            "connect" => feed.on_connect(text),
            "want" => feed.on_want(),
            "fed" => command.has_fed_input = true,
            "enough" if command.may_have_lost_output() && !command.has_fed_input => {
                feed.on_input_dropped()
            }
            "enough" => feed.cut(),
            "left" => feed.on_unread(text.parse().unwrap_or(0)),
            _ => {}
        }
        self.on_input();
    }

    /// Takes a piece of a command's stderr. The helper puts markers into it, to wake its own reader.
    fn on_stderr(&mut self, label: Label, piece: &[u8]) {
        let parser = (self.stderr_parser).get_or_insert_with(|| Parser::new(&self.format).into());
        let mut text = Vec::with_capacity(piece.len());
        parser.feed(piece, |token| {
            if let Token::Text(bytes) = token {
                text.extend_from_slice(bytes);
            }
        });
        if let Phase::Running(_) = self.phase {
            self.monitor.on_output(self.now, text.len());
        }
        (self.events).text(label, Stream::Stderr, text.into());
    }

    /// The command `id` has ended, and so have its streams.
    #[inline]
    pub(super) fn end_streams(&mut self, id: CommandId) {
        if let Some(mut feed) = self.writes.feed.take() {
            // The helper has been killed, or the shell has. The link reader must let go of the pipe.
            feed.cut();
            let reader = self.writes.link_reader.as_ref();
            let end = reader.and_then(|reader| feed.next(Some(reader)));
            end.into_iter().for_each(|end| self.writes.type_line(end));
        }
        if let Some(mut parser) = self.stderr_parser.take() {
            parser.finish(|token| {
                if let Token::Text(bytes) = token {
                    let bytes = Bytes::copy_from_slice(bytes);
                    self.events.text(Label::Output(id), Stream::Stderr, bytes);
                }
            });
        }
    }
}
