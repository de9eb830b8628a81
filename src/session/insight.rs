//! What the crate's own adapters may ask a session, so that they need not work it out again.

use std::path::Path;

use super::machine::Phase;
use super::{CommandId, Session};

impl Session {
    /// The command whose shell is being looked for.
    pub(crate) fn entering(&self) -> Option<CommandId> {
        match self.machine.phase() {
            Phase::Entering(task, _) => Some(task.id),
            _ => None,
        }
    }

    /// Whether input would go to this command.
    pub(crate) fn has_turn(&self, id: CommandId) -> bool {
        self.machine.input_target() == Some(id)
    }

    /// Whether the shell that `outer` started is still there.
    pub(crate) fn is_entered(&self, outer: CommandId) -> bool {
        self.machine.is_entered(outer)
    }

    /// The true name of the folder that was last told, if a secret was taken out of that.
    pub(crate) fn hidden_cwd(&self) -> Option<&Path> {
        self.machine.hidden_cwd.as_deref()
    }

    /// Whether the wait for input that was last reported goes on.
    pub(crate) fn is_awaiting_input(&self) -> bool {
        self.machine.is_awaiting_input()
    }

    /// Whether the shell has ended, and no other will take its place.
    pub(crate) fn is_over(&self) -> bool {
        matches!(*self.machine.phase(), Phase::Closed { may_restart } if !may_restart || self.machine.is_hung_up)
    }
}
