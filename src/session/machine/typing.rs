//! Types the session's own lines: commands, barriers, the probe and the set-up.

use std::time::Duration;

use bytes::Bytes;

use super::Machine;
use crate::session::active_command::ActiveCommand;
use crate::session::barrier::{AFTER_LONG_TEXT, Barrier};
use crate::session::handshake::Handshake;
use crate::session::sending::Sending;
use crate::session::shell::Shell;
use crate::session::write_queue::Line;
use crate::session::{Action, CommandId, Failure, Foreground, heuristics};
use crate::wrap::scope::Input;
use crate::wrap::{Payload, probe, typed};

impl Machine {
    /// The next bytes to write to a plain link.
    #[inline]
    pub(in crate::session) fn next_write(&mut self) -> Option<Bytes> {
        if let Some(keys) = self.writes.take_keys(usize::MAX) {
            return Some(keys);
        }
        let text = self.writes.take_text()?;
        #[cfg(feature = "blocking")]
        self.on_closing_line(&text);
        if self.has_plain_echo() {
            self.echo.on_typed(text.clone());
        }
        Some(text)
    }

    /// Types as much of a command as may go out now, and returns the rest, if any must wait.
    pub(super) fn type_text(
        &mut self,
        command: &mut ActiveCommand,
    ) -> Result<Option<Sending>, Failure> {
        #[cfg(feature = "blocking")]
        self.prepare_streams(command)?;
        #[cfg(feature = "blocking")]
        if !command.is_quiet {
            self.may_have_processes |= crate::wrap::may_leave_processes(&command.text);
        }
        self.keep_keys();
        let shell = self.shell().ok_or(Failure::ShellExited)?.pid;
        // An interrupt is to spare the processes that the shell has now. This does not wait to learn whether
        // the shell is local, which may be unknown at the first command.
        self.act(Action::NoteJobs { shell });
        let Shell {
            wrapper,
            takes_pastes,
            ..
        } = self.shells.innermost().ok_or(Failure::ShellExited)?;
        let (number, text) = (
            command.id.0,
            command.scope.apply(wrapper.dialect(), &command.text),
        );
        // The shell drops unread keys only where it needs to. A watching person's type-ahead is meant
        // for the shell. A local command without a handle hardly ever gets keys, and the kernel says
        // when they are safe. And a shell with stopped jobs leaves only at a second `exit`, with no
        // line between the two.
        let may_get_keys = !command.is_quiet
            && (wrapper.relayed || !command.has_no_handle)
            && !self.shells.is_leaving();
        command.hooks.drops_keys =
            may_get_keys && wrapper.on_terminal() && wrapper.has_hooks() && !self.options.watched;
        let takes_pastes = || *takes_pastes || heuristics::takes_pastes(self.events.tail().bytes());
        let is_pasted =
            self.options.watched && wrapper.dialect().quirks().needs_pastes && takes_pastes();
        let paste = |line: Vec<u8>| typed::pasted_if(is_pasted, line);
        if let Input::Unsent(input) = command.scope.input.clone() {
            let runs = wrapper.run_line(&text, &command.scope);
            runs.map_err(Failure::Unsendable)?;
            command.scope.input = Input::Stored;
            if !wrapper.is_checked {
                return Ok(self.offer(command.id, Payload::Input, input, None));
            }
            (wrapper.store(&input)).for_each(|line| self.writes.type_line(line));
        }
        if wrapper.sends_as_data(&text) {
            let last = wrapper.run_taken(number, &text, &command.scope, command.hooks);
            let last = paste(last.map_err(Failure::Unsendable)?);
            return Ok(self.offer(command.id, Payload::Text, text, Some(last.into())));
        }
        let around = self.add_followers(command);
        let Shell { wrapper, .. } = self.shells.innermost().ok_or(Failure::ShellExited)?;
        let mut lines = wrapper
            .lines(number, &text, &command.scope, command.hooks)
            .map_err(Failure::Unsendable)?;
        (lines.iter_mut()).for_each(|line| *line = paste(std::mem::take(line)));
        lines.splice(..0, around.before);
        // They are queued as one piece, so that the head is either sent with all of its followers or
        // not at all.
        (lines.last_mut().into_iter()).for_each(|last| last.extend(&around.after));
        let is_long = lines.len() > 1 && wrapper.on_terminal();
        let last = lines.pop_if(|_| is_long);
        lines
            .into_iter()
            .for_each(|line| self.writes.type_line(line));
        Ok(last.map(|last| Sending::typed(self.type_barrier(AFTER_LONG_TEXT), last.into())))
    }

    fn offer(
        &mut self,
        id: CommandId,
        payload: Payload,
        bytes: Bytes,
        last_line: Option<Bytes>,
    ) -> Option<Sending> {
        let receipt = self.next_number();
        let line = self.shell()?.wrapper.take(id.0, receipt, payload);
        self.writes.type_line(line);
        Some(Sending::offered(id, bytes, receipt, last_line))
    }

    /// Has the shell remove the input of the phase's command, which will not run.
    pub(super) fn drop_input(&mut self) {
        let has_input = |command: &&ActiveCommand| matches!(command.scope.input, Input::Stored);
        if let (Some(_), Some(shell)) = (self.phase.command().filter(has_input), self.shell()) {
            self.writes.type_line(shell.wrapper.unlink());
        }
    }

    pub(super) fn type_barrier(&mut self, wait: Duration) -> Barrier {
        let number = self.next_number();
        self.keep_keys();
        if let Some(shell) = self.shells.innermost() {
            self.writes
                .type_line(shell.wrapper.sync(number, self.prompt.take_aftermath()));
        }
        Barrier::new(self.now, number, wait)
    }

    pub(super) fn type_probe(&mut self, number: u64) {
        self.release_held(false);
        // Some line editors take only CR for Enter, and a pipe takes only LF.
        let (erase, enter) = match self.on_terminal().or(self.link.terminal.then_some(true)) {
            Some(true) => ("\x15", "\r"),
            Some(false) => ("", "\n"),
            None => ("", "\r\n"),
        };
        if !self.writes.is_typing() {
            self.keep_keys();
            let line = probe::line(&self.format, number);
            let is_pasted = self.phase.handshake().is_some_and(Handshake::takes_pastes);
            let keys = format!("{erase}{line}{enter}").into_bytes();
            self.writes
                .push(Line::Probe(typed::pasted_if(is_pasted, keys).into()));
        }
    }

    /// Begins to load the wrapper. Returns the script that the shell will ask for, or why the shell
    /// cannot be used.
    pub(super) fn type_setup(&mut self, shell: &Shell) -> Result<Option<Vec<u8>>, &'static str> {
        if shell.wrapper.is_checked {
            let script = shell.wrapper.checked_setup()?;
            let preface = shell.wrapper.preface(shell.may_keep_input(&self.link));
            let setup = [preface, script.into_bytes()].concat();
            self.writes.push(Line::Setup(setup.into()));
            return Ok(None);
        }
        let (loader, script) = shell.wrapper.loader();
        let is_pasted = shell.wrapper.dialect().quirks().needs_pastes
            && self.phase.handshake().is_some_and(Handshake::takes_pastes);
        self.writes.type_line(typed::pasted_if(is_pasted, loader));
        Ok(Some(script))
    }

    /// Asks the kernel about the program that may become a shell, if it is on a local terminal.
    pub(super) fn inspect_for_handshake(&mut self) {
        self.release_held(false);
        let process = match self.shell() {
            Some(shell) => shell.can_be_inspected().then_some(shell.pid),
            None => self.link.process.filter(|_| self.link.terminal),
        };
        match process.filter(|_| {
            self.phase
                .handshake_mut()
                .is_some_and(Handshake::may_inspect)
        }) {
            Some(shell) => self.actions.push_back(Action::Inspect { shell }),
            None => self.on_foreground(Foreground::default()),
        }
    }
}
