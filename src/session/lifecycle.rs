//! A command from being typed to its one ending, and the end of the shell.

use std::path::PathBuf;
use std::time::Instant;

use bytes::Bytes;

use super::handshake::Purpose;
use super::interrupt::Stopping;
use super::queue::Queued;
use super::{
    Action, CommandId, Event, Failure, Filters, HandshakeError, Level, Link, Phase, State, Stream,
    after,
};
use crate::Status;
use crate::marker::Marker;

/// A command that has been typed.
pub(super) struct Active {
    pub(super) id: CommandId,
    pub(super) text: Vec<u8>,
    pub(super) started: Option<Instant>,
    pub(super) timed_out: bool,
    pub(super) interrupt_on_timeout: bool,
    /// It is to be entered once it starts.
    pub(super) enter: bool,
    pub(super) stopping: Option<Stopping>,
    pub(super) got_ctrl_c: bool,
    /// How often Ctrl-C was pressed since any other key.
    pub(super) ctrl_cs_in_a_row: u8,
    /// A shell's prompt was printed after one of those, and before another.
    pub(super) prompted_between_ctrl_cs: bool,
    /// What stdout's end marker said, while stderr's is still on its way.
    pub(super) ended: Option<(Status, Option<PathBuf>)>,
    stderr_ended: bool,
}

impl Active {
    /// One Ctrl-C sends a shell to the prompt hook, and the next can cut that short.
    pub(super) fn may_have_lost_its_end(&self) -> bool {
        self.started.is_some() && self.ctrl_cs_in_a_row > 1
    }
}

impl State {
    pub(super) fn type_command(&mut self, filters: &mut Filters, entry: Queued) {
        let Queued { id, command, .. } = entry;
        let Some(level) = self.levels.last() else {
            return self.fail(id, Failure::ShellExited);
        };
        let mut lines = match level.wrapper.lines(id.0, &command.text, command.subshell) {
            Ok(lines) => lines,
            Err(error) => return self.fail(id, Failure::Unsendable(error)),
        };
        if let Some(shell) = self.local_shell() {
            self.actions.push_back(Action::NoteJobs { shell });
        }
        let shown: &[u8] = if self.options.watched {
            &command.text
        } else {
            &[]
        };
        filters.each(|filter| filter.expect(id.0, shown));
        self.expect_echo(filters, true);
        let is_long = lines.len() > 1 && level.wrapper.on_terminal();
        let last = lines.pop_if(|_| is_long);
        self.keyboard
            .type_lines(self.now, lines.into_iter().map(Bytes::from));
        if let Some(last) = last {
            self.type_when_caught_up(last.into());
        }
        if !entry.timed_out {
            let timeout = command.timeout.unwrap_or(self.options.timeout);
            self.queue.set_clock(id, after(self.now, timeout));
        }
        self.watch.restart(self.now);
        self.clearing = None;
        self.active = Some(Active {
            id,
            text: command.text,
            started: None,
            timed_out: entry.timed_out,
            interrupt_on_timeout: command.interrupt_on_timeout,
            enter: entry.enter,
            stopping: None,
            got_ctrl_c: false,
            ctrl_cs_in_a_row: 0,
            prompted_between_ctrl_cs: false,
            ended: None,
            stderr_ended: false,
        });
    }

    /// Pipes echo nothing, though a shell may trace the wrapper on its stderr.
    pub(super) fn expect_echo(&self, filters: &mut Filters, echoing: bool) {
        let [stdout, stderr] = &mut filters.0;
        let level = self.levels.last();
        stdout.set_echoing(echoing && self.on_terminal() == Some(true));
        stderr.set_echoing(echoing && level.is_some_and(|level| level.marks_stderr));
    }

    pub(super) fn on_started(&mut self, stream: Stream, marker: &Marker<'_>, shown: &[u8]) {
        self.call_off_recovery();
        self.outlet.begin(stream, marker.added_returns());
        let Some(active) = self
            .active
            .as_mut()
            .filter(|active| active.started.is_none())
        else {
            return;
        };
        active.started = Some(self.now);
        let (id, enter) = (active.id, active.enter);
        #[cfg(feature = "tracing")]
        {
            let command = self.outlet.without_secrets(&active.text);
            tracing::debug!(id = id.0, command = %String::from_utf8_lossy(&command), "command started");
        }
        self.outlet.forget_tail();
        self.outlet.show(shown);
        self.outlet.push(Event::Started { id });
        self.watch.restart(self.now);
        if !self.resume_interrupt() && enter {
            self.greet(Purpose::Enter(id));
        }
    }

    pub(super) fn on_finished(&mut self, stream: Stream, marker: &Marker<'_>) {
        let id = CommandId(marker.number());
        self.unwind_to(id, marker.status());
        let marks_stderr = self.levels.last().is_some_and(|level| level.marks_stderr);
        let Some(active) = self.active.as_mut().filter(|active| active.id == id) else {
            return;
        };
        match stream {
            Stream::Stdout => active.ended = Some((marker.status(), marker.cwd())),
            Stream::Stderr => active.stderr_ended = true,
        }
        if (active.stderr_ended || !marks_stderr)
            && let Some((status, cwd)) = active.ended.take()
        {
            self.abort_entering(|last_output| HandshakeError::Exited {
                status,
                last_output,
            });
            self.finish(status, cwd);
        }
    }

    /// Ends the active command with a status.
    pub(super) fn finish(&mut self, status: Status, cwd: Option<PathBuf>) {
        let Some(active) = self.retire() else {
            return;
        };
        let id = active.id;
        self.turn.on_command_end(status);
        // A person's keys are theirs to the end; a program's answers were for this command.
        self.keyboard.forget_input(|held| {
            held.target == Some(id) && (held.is_secret || !self.options.watched)
        });
        let duration = self
            .now
            .saturating_duration_since(active.started.unwrap_or(self.now));
        #[cfg(feature = "tracing")]
        tracing::debug!(id = id.0, %status, ?duration, "command finished");
        if self.levels.len() == 1 && cwd.is_some() && cwd != self.cwd {
            self.cwd.clone_from(&cwd);
        }
        let cwd = cwd.map(|cwd| self.outlet.folder(cwd));
        self.outlet.push(Event::Finished {
            id,
            status,
            duration,
            cwd,
        });
    }

    /// Ends the active command without one.
    pub(super) fn fail_active(&mut self, failure: Failure) {
        if let Some(active) = self.retire() {
            self.fail(active.id, failure);
        }
    }

    pub(super) fn fail(&mut self, id: CommandId, failure: Failure) {
        #[cfg(feature = "tracing")]
        tracing::warn!(id = id.0, %failure, "command has no status");
        self.keyboard.forget_input(|held| held.target == Some(id));
        self.outlet.push(Event::Failed { id, failure });
    }

    fn retire(&mut self) -> Option<Active> {
        let active = self.active.take()?;
        self.queue.stop_clock(active.id);
        self.outlet.flush(Some(active.id));
        self.turn.await_prompt(self.now);
        self.watch.look_at_once(self.now);
        Some(active)
    }

    /// Takes the innermost shell away, ends what was running or waiting in it, and makes the
    /// command that it ran within active. `seen` is how the program that led to it ended.
    pub(super) fn pop_level(&mut self, seen: Status) -> Option<Status> {
        let inside = self.inside();
        let level = self.levels.last()?;
        let status = level.exit_status(seen);
        let may_have_run = !self.keyboard.is_typing() && level.may_have_lost_tail(&self.link);
        match self
            .active
            .as_mut()
            .map(|active| (active.ended.take(), active.started))
        {
            Some((Some((status, cwd)), _)) => self.finish(status, cwd),
            Some((None, None)) if may_have_run => self.fail_active(Failure::Lost),
            Some((None, None)) => self.fail_active(Failure::ShellExited),
            _ if status == Status::Unknown => self.fail_active(Failure::Lost),
            // A shell may answer a hang-up with 0, which says nothing of what it was running.
            _ if self.is_hung_up && status.success() => self.fail_active(Failure::Lost),
            _ => self.finish(status, None),
        }
        self.fail_queued(inside);
        self.keyboard.stop_typing();
        self.active = self.levels.pop()?.outer;
        Some(status)
    }

    pub(super) fn close(&mut self, filters: &mut Filters, seen: Status) {
        if let Phase::Closed { .. } = self.phase {
            return;
        }
        for (filter, stream) in filters.0.iter_mut().zip([Stream::Stdout, Stream::Stderr]) {
            filter.finish(|piece| self.on_piece(stream, piece, &Bytes::new()));
        }
        let may_restart =
            self.options.restart && self.link.process.is_some() && !self.is_starting();
        self.abort_handshake(|last_output| HandshakeError::Exited {
            status: seen,
            last_output,
        });
        while self.levels.len() > 1 {
            self.pop_level(Status::Unknown);
        }
        let own = self.pop_level(seen).unwrap_or(seen);
        self.fail_queued(None);
        self.outlet.flush(None);
        self.keyboard = Default::default();
        self.actions.clear();
        self.phase = Phase::Closed { may_restart };
        let status = if seen == Status::Unknown { own } else { seen };
        self.outlet.push(Event::Exited { status });
    }

    pub(super) fn restart(&mut self, filters: &mut Filters, link: Link) {
        if let Phase::Restarting = self.phase {
            *filters = Filters::new(&self.format, &self.options);
            self.link = link;
            self.turn = Default::default();
            self.outlet.forget_tail();
            self.clearing = None;
            let cwd = self.cwd.clone().map(|cwd| self.outlet.folder(cwd));
            self.outlet.push(Event::Restarted { cwd });
            self.greet(Purpose::Start);
        }
    }
}

impl Level {
    /// Whether this shell, which has ended, may have printed a begin marker that never arrived.
    fn may_have_lost_tail(&self, link: &Link) -> bool {
        let is_remote = self.wrapper.relayed && self.local.is_none();
        self.exit.is_none() && (is_remote || link.loses_tail)
    }

    /// How this shell ended. A relay's status is not the shell's (`ssh` gives 255 for a cut
    /// connection), so behind one only an exit marker counts, and only if the relay agrees.
    fn exit_status(&self, seen: Status) -> Status {
        match self.exit {
            _ if !self.wrapper.relayed => seen,
            Some((told, true)) if seen == Status::Unknown => told,
            Some((told, _)) if seen.code() == told.code() => told,
            _ => Status::Unknown,
        }
    }
}
