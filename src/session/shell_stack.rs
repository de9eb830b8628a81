//! The stack of shells in a session. The first is the one at the end of the link. A command such as
//! `ssh host` or `su` can start another within it, and commands then go to the innermost.

use super::active_command::ActiveCommand;
use super::shell::Shell;
use super::{CommandId, Refusal};

struct Entry {
    shell: Shell,
    /// The command that it runs within, if it is nested.
    outer: Option<ActiveCommand>,
    /// If the shell is being left, these are the commands that have yet to be tried for ending it.
    leaving: Option<&'static [&'static str]>,
}

/// The shells, with the outermost first.
#[derive(Default)]
pub(super) struct ShellStack(Vec<Entry>);

impl ShellStack {
    pub(super) fn push(&mut self, shell: Option<Shell>, outer: Option<ActiveCommand>) {
        let leaving = None;
        self.0.extend(shell.map(|shell| Entry {
            shell,
            outer,
            leaving,
        }));
    }

    /// Replaces the innermost shell, as after `exec`. If it was being left, the new one is left in its
    /// own dialect's way.
    pub(super) fn replace_innermost(&mut self, shell: Option<Shell>) {
        if let (Some(entry), Some(shell)) = (self.0.last_mut(), shell) {
            entry.leaving = entry.leaving.map(|_| shell.wrapper.exits());
            entry.shell = shell;
        }
    }

    /// Takes the innermost shell away, and gives the command that it ran within.
    pub(super) fn pop(&mut self) -> Option<ActiveCommand> {
        self.0.pop()?.outer
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn innermost(&self) -> Option<&Shell> {
        self.0.last().map(|entry| &entry.shell)
    }

    pub(super) fn innermost_mut(&mut self) -> Option<&mut Shell> {
        self.0.last_mut().map(|entry| &mut entry.shell)
    }

    /// The command that the innermost shell runs within.
    pub(super) fn outer(&self) -> Option<&ActiveCommand> {
        self.0.last()?.outer.as_ref()
    }

    pub(super) fn inside(&self) -> Option<CommandId> {
        self.outer().map(|outer| outer.id)
    }

    /// How many shells are around the one that `outer` started.
    pub(super) fn depth_of(&self, outer: CommandId) -> Option<usize> {
        let belongs_to_it = |entry: &Entry| {
            entry
                .outer
                .as_ref()
                .is_some_and(|command| command.id == outer)
        };
        self.0.iter().position(belongs_to_it)
    }

    /// Marks the shell at `depth`, and all shells within it, as being left.
    pub(super) fn leave(&mut self, depth: usize) {
        for entry in &mut self.0[depth..] {
            entry.leaving.get_or_insert(entry.shell.wrapper.exits());
        }
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.0.last().is_some_and(|entry| entry.leaving.is_some())
    }

    /// The next command to try for ending the innermost shell, if that is to be left.
    pub(super) fn next_exit(&mut self) -> Option<&'static str> {
        let exits = self.0.last_mut()?.leaving.as_mut()?;
        exits.split_off_first().copied()
    }

    /// Whether a command may be queued for the shell within `inside`.
    pub(super) fn check(&self, inside: Option<CommandId>) -> Result<(), Refusal> {
        let depth = match inside {
            Some(outer) => self.depth_of(outer).ok_or(Refusal::Closed)?,
            None => 0,
        };
        match self.0.get(depth..).unwrap_or_default() {
            [own, ..] if own.leaving.is_some() => Err(Refusal::Closed),
            [_, inner, ..] if inner.leaving.is_none() => Err(Refusal::Nested),
            _ => Ok(()),
        }
    }
}
