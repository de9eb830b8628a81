//! Sends the keys and signals that stop a program. `escalation.rs` says which to use, and when.

use super::Machine;
use crate::Signal;
use crate::session::Action;
use crate::session::escalation::StopMethod;
use crate::session::heuristics::{self, Shape};
use crate::wrap::Aftermath;

impl Machine {
    /// Sends one key or signal to stop the foreground program.
    pub(super) fn use_stop_method(&mut self, method: StopMethod) {
        let Some(shell) = self.shell().map(|shell| shell.pid) else {
            return;
        };
        let target = self.phase.command().map(|command| command.id);
        let has_dropped =
            (self.held_keys).discard(|held| target.is_some() && held.target == target);
        if let Some(command) = self.phase.command_mut() {
            command.has_dropped_keys |= has_dropped;
            command.signalled_at = Some(self.now);
        }
        self.writes.discard_keys();
        self.discard_unread(true);
        self.note_stop_method(method);
        self.prompt.require_barrier();
        if let StopMethod::SignalShell | StopMethod::SignalShellAndJob(_) = method {
            self.act(Action::InterruptShell { shell });
        }
        match method {
            StopMethod::Cancel(keys) => self.writes.press(keys),
            StopMethod::Quit => self.writes.press(&b"\x1c"[..]),
            StopMethod::Suspend => {
                // vim takes the first Ctrl-Z for the second half of the Ctrl-\ that came before.
                self.writes.press(&b"\x1a\x1a"[..]);
                self.prompt.leave_aftermath(Aftermath::Stopped);
            }
            StopMethod::SignalJob(signal) | StopMethod::SignalShellAndJob(signal) => {
                self.signal_job(signal)
            }
            StopMethod::SignalShell => {}
        }
    }

    pub(super) fn signal_job(&mut self, signal: Signal) {
        let Some(shell) = self.shells.innermost() else {
            return;
        };
        let has_command = self.phase.command().is_some();
        if shell.wrapper.on_terminal() {
            self.prompt.leave_aftermath(Aftermath::Killed);
        }
        self.act(Action::SignalJob {
            shell: shell.pid,
            signal,
            has_command,
        });
    }

    /// Has an action carried out on the shell's machine, by the link reader or by the adapter.
    #[inline]
    pub(super) fn act(&mut self, action: Action) {
        #[cfg(feature = "blocking")]
        self.act_remotely(&action);
        let is_signal = !matches!(action, Action::NoteJobs { .. });
        if self.link.process.is_some() || is_signal && !self.writes.has_link_reader() {
            self.actions.push_back(action);
        }
    }

    /// Has a shell at its prompt run the prompt hook again.
    pub(super) fn nudge(&mut self) {
        let is_prompt = heuristics::shape(self.events.tail().bytes()) == Shape::ShellPrompt;
        if let (Some(dialect), Some(command)) = (self.dialect(), self.phase.command_mut()) {
            let keys = dialect.nudge(is_prompt || command.ctrl_cs().has_prompted);
            command.forget_ctrl_cs();
            self.use_stop_method(StopMethod::Cancel(keys));
            self.monitor.restart(self.now);
        }
    }

    /// Drops unread input. A terminal that keeps its output at Ctrl-C keeps its input too, and the
    /// shell would run that.
    pub(super) fn discard_unread(&mut self, always: bool) {
        let has_keys = self
            .phase
            .command()
            .is_some_and(|command| command.has_keys());
        let shell = self
            .shell()
            .filter(|shell| has_keys && shell.can_be_inspected());
        if let Some(shell) = shell.map(|shell| shell.pid) {
            self.writes.discard_keys();
            self.actions
                .push_back(Action::DiscardInput { shell, always });
        }
    }

    pub(super) fn note_stop_method(&mut self, method: StopMethod) {
        self.queries.on_ctrl_c(self.now);
        #[cfg(feature = "blocking")]
        if self.on_terminal() == Some(true) || self.phase.command().is_some_and(|it| it.is_quiet) {
            (self.writes.feed.iter_mut()).for_each(|feed| feed.on_interrupt());
        }
        let discards = self
            .shell()
            .is_some_and(|shell| shell.discards_output(&self.link));
        if let Some(command) = self.phase.command_mut() {
            let ctrl_cs = command
                .ctrl_cs()
                .and_one(self.events.tail().bytes(), self.monitor.seen());
            command.on_stop_method(method, ctrl_cs, discards);
            // A shell ignores those two keys and prints nothing, so the prompt that it showed last must
            // be kept as evidence.
            if !matches!(method, StopMethod::Quit | StopMethod::Suspend) {
                self.events.forget_tail();
            }
        }
    }
}
