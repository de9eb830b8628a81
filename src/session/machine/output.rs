//! Takes each labelled piece of the shell's output. Text becomes events, and markers drive the machine.

use std::time::Instant;

use bytes::Bytes;

use super::{Machine, Phase};
use crate::filter::{PASTE_MODE_OFF, Piece};
use crate::marker::{Kind, Marker};
use crate::output::tail::readable;
use crate::parser::Integration;
use crate::session::active_command::ActiveCommand;
use crate::session::event_queue::Label;
use crate::session::heuristics::{self, Shape, is_only_prompt};
use crate::session::shell::Shell;
use crate::session::terminal_queries::OtherAnswerer;
use crate::session::{CommandId, Event, Stream, share};
use crate::wrap::quirks::{Quirks, SendsQueries};
use crate::wrap::typed;

impl Machine {
    /// Takes what the running command has printed.
    #[inline(always)]
    pub(in crate::session) fn on_output(&mut self, stream: Stream, bytes: Option<Bytes>) {
        if let (Some(bytes), Phase::Running(command)) = (bytes, &self.phase) {
            let id = command.id;
            self.answer_queries(&bytes, true);
            self.monitor.on_output(self.now, bytes.len());
            self.events.output(id, stream, bytes);
        }
    }

    pub(in crate::session) fn on_piece(&mut self, stream: Stream, piece: Piece<'_>, chunk: &Bytes) {
        match &piece {
            Piece::Echo(_) | Piece::Integration(_) => {}
            // These markers answer none of our lines, and can come in the middle of their echo.
            Piece::Marker(it) if matches!(it.kind(), Kind::Prompt | Kind::Data) => {}
            _ => self.release_echo(),
        }
        let (label, bytes) = match piece {
            Piece::Output { bytes, .. } if self.has_shell_left() => {
                return self.on_relay_message(share(chunk, bytes));
            }
            #[cfg(feature = "blocking")]
            Piece::Between(bytes) if self.has_answered_closing() => (Label::Echo, bytes),
            Piece::Between(bytes) if self.has_shell_left() || self.is_relay_hung_up() => {
                return self.on_relay_message(share(chunk, bytes));
            }
            Piece::Between(bytes) if self.is_terminal_reset(bytes) => (Label::Echo, bytes),
            Piece::Between(bytes) if is_only_prompt(bytes, self.unwatched_quirks()) => {
                (Label::Echo, bytes)
            }
            Piece::Output { number, bytes } => (Label::Output(CommandId(number)), bytes),
            #[cfg(feature = "blocking")]
            Piece::Between(bytes) if self.hold_closing_output(bytes) => return,
            Piece::Between(bytes) if self.prompt_redrawn_at().is_some() => {
                (Label::RedrawnPrompt, bytes)
            }
            Piece::Between(bytes) => (Label::Between, bytes),
            Piece::Echo(bytes) => (Label::Echo, bytes),
            Piece::Started { marker, shown } => {
                self.events.begin(stream, marker.added_returns());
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
        self.answer_queries(bytes, !matches!(label, Label::Echo | Label::RedrawnPrompt));
        if label == Label::Echo && self.has_plain_echo() {
            if self.echo.hold(share(chunk, bytes)) {
                self.release_echo();
            }
            return;
        }
        self.events.text(label, stream, share(chunk, bytes));
        match label {
            Label::Output(_) => self.monitor.on_output(self.now, bytes.len()),
            Label::Between | Label::RedrawnPrompt if self.options.watched => {
                self.on_prompt_text(bytes)
            }
            Label::Between | Label::RedrawnPrompt | Label::Echo => {}
        }
    }

    #[inline]
    pub(in crate::session) fn has_shell_left(&self) -> bool {
        self.shell().is_some_and(Shell::has_left_terminal)
    }

    /// Whether the hang-up has been sent, which a gentle closing puts off.
    fn is_hang_up_sent(&self) -> bool {
        #[cfg(feature = "blocking")]
        if self.closing.as_ref().is_some_and(|it| !it.is_over) {
            return false;
        }
        self.is_hung_up
    }

    fn is_relay_hung_up(&self) -> bool {
        let is_relayed = |shell: &Shell| shell.wrapper.relayed && shell.wrapper.on_terminal();
        self.is_hang_up_sent() && self.shell().is_some_and(is_relayed)
    }

    /// Whether these bytes belong to the blanks and escape sequences with which a line editor tidies its
    /// terminal after a hang-up. They may come in any pieces, and only a person who watches needs them.
    fn is_terminal_reset(&mut self, bytes: &[u8]) -> bool {
        let Some(quirks) = self.unwatched_quirks().filter(|_| self.is_hang_up_sent()) else {
            return self.has_begun_reset;
        };
        self.has_begun_reset |= quirks.always_edits && readable(bytes).trim().is_empty();
        // At a hang-up, ksh prints a line end and nothing else.
        self.has_begun_reset || matches!(bytes, b"\n" | b"\r\n")
    }

    /// Takes what a relay prints once its shell has gone, such as ssh's "Connection closed". A terminal
    /// has only one stream, but this is no output of the shell's, so it is reported as stderr.
    fn on_relay_message(&mut self, bytes: Bytes) {
        self.events.text(Label::Between, Stream::Stderr, bytes);
    }

    /// When the prompt that follows a quiet command will have been drawn, if it is being drawn now.
    pub(super) fn prompt_redrawn_at(&self) -> Option<Instant> {
        let is_repeated = self.events.quiet.is_some() && self.is_on_screen();
        (self.prompt.drawn_at()).filter(|&at| is_repeated && self.now < at)
    }

    fn on_marker(&mut self, stream: Stream, marker: &Marker<'_>) {
        match (marker.kind(), stream) {
            (Kind::Hello, Stream::Stdout) => self.on_hello(marker),
            // On a checked link the dialect's script prints a ready marker first, before the checks are
            // in place. Only the later one, with status 1, counts.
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
            (Kind::Data, _) if marker.detail() == b"unread," => self.events.on_keys_dropped(),
            (Kind::Data, _) if marker.detail() == b"continued," => {
                (self.phase.command_mut().into_iter()).for_each(|it| it.on_shell_continued());
            }
            (Kind::Data, _) if marker.detail() == b"unedited," => {
                (self.shells.innermost_mut().into_iter()).for_each(|it| it.takes_pastes = false);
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
                let shell = self.shells.innermost_mut();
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
        let command = self
            .phase
            .command()
            .filter(|command| command.started().is_some());
        let own = command.map_or(Label::Between, |command| Label::Output(command.id));
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.release(&mut self.events, own, all);
        }
    }

    pub(super) fn release_as_echo(&mut self) {
        if let Some(handshake) = self.phase.handshake_mut() {
            handshake.release_as_echo(&mut self.events);
        }
    }

    #[inline]
    pub(super) fn answer_queries(&mut self, bytes: &[u8], is_shown: bool) {
        let is_from_command = |command: &ActiveCommand| {
            command.started().is_some() && !command.may_have_lost_its_end()
        };
        match (self.sends_queries(), &self.phase) {
            (SendsQueries::Never, _) => return self.queries.pass_over(),
            // A file that is being downloaded may hold any bytes.
            (_, Phase::Running(command)) if command.request.is_some_and(|it| it.has_raw_output) => {
                return;
            }
            (SendsQueries::AtItsPrompt, Phase::Running(command)) if is_from_command(command) => {
                return self.queries.pass_over();
            }
            _ => {}
        }
        let other = match (self.link.answers_queries, is_shown && self.options.watched) {
            (true, _) => OtherAnswerer::Link,
            (false, true) => OtherAnswerer::Watcher,
            (false, false) => OtherAnswerer::Nobody,
        };
        self.queries
            .on_output(self.now, bytes, other, &mut self.writes);
    }

    pub(super) fn await_marked_prompt(&mut self) {
        self.prompt.on_prompt_marker(self.now);
        self.monitor.inspect_at_once(self.now);
        self.events.forget_tail();
        self.forget_temporary_secrets();
    }

    fn on_prompt_text(&mut self, bytes: &[u8]) {
        self.prompt.on_prompt_text(self.now, self.events.tail());
        let announces = self
            .dialect()
            .is_some_and(|it| it.quirks().ends_pastes_at_enter);
        if matches!(self.phase, Phase::Idle) && self.prompt.may_have_line() && announces {
            let accepts = |text: &[u8]| memchr::memmem::find(text, PASTE_MODE_OFF).is_some();
            if accepts(bytes) || accepts(self.events.tail().bytes()) {
                self.become_busy("the line editor has accepted a line");
            }
        }
    }

    /// Whether a line that a person entered has put a question to them.
    pub(super) fn asks_a_person(&self) -> bool {
        self.options.watched && heuristics::shape(self.events.tail().bytes()) == Shape::Question
    }

    /// Passes on what a shell says about the commands that a person types, but not about ours.
    fn on_integration(&mut self, report: Integration) {
        let is_free = matches!(self.phase, Phase::Idle | Phase::Busy(_));
        let report = match report {
            Integration::CommandStart => {
                self.is_line_from_person = is_free;
                is_free.then_some(report)
            }
            Integration::CommandEnd(_) => {
                std::mem::take(&mut self.is_line_from_person).then_some(report)
            }
            Integration::Folder(folder) => Some(Integration::Folder(self.events.folder(folder))),
            _ => Some(report),
        };
        report
            .into_iter()
            .for_each(|report| self.events.push(Event::Integration(report)));
    }

    /// Whether a line of ours awaits its answer on a terminal that echoes it without a line editor.
    #[inline]
    pub(super) fn has_plain_echo(&self) -> bool {
        let is_awaited = match &self.phase {
            Phase::Syncing(_) | Phase::Typed(_) => true,
            // A payload is read with the echo turned off.
            Phase::Sending(_, sending) => sending.is_typed(),
            _ => false,
        };
        is_awaited && self.shell().is_some_and(|it| it.wrapper.has_plain_echo())
    }

    #[inline]
    pub(super) fn release_echo(&mut self) {
        if !self.echo.is_empty() {
            self.echo.release(|is_echo, bytes| {
                let label = if is_echo { Label::Echo } else { Label::Between };
                self.events.text(label, Stream::Stdout, bytes);
            });
        }
    }

    /// The shell's quirks, if it is on a terminal that nobody watches.
    fn unwatched_quirks(&self) -> Option<Quirks> {
        let is_unwatched = |shell: &&Shell| shell.wrapper.on_terminal() && !self.options.watched;
        let shell = self.shell().filter(is_unwatched)?;
        Some(shell.wrapper.dialect().quirks())
    }
}
