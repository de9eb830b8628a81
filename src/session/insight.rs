//! What the crate's own adapters may ask a session, so that they need not work it out again.

use super::{CommandId, Phase, Session};

impl Session {
    /// The command whose shell is being looked for.
    pub(crate) fn entering(&self) -> Option<CommandId> {
        self.state.entering()
    }

    /// Whether input would go to this command.
    pub(crate) fn has_turn(&self, id: CommandId) -> bool {
        self.state.input_target() == Some(id)
    }

    /// Whether the shell that `outer` started is still there.
    pub(crate) fn is_entered(&self, outer: CommandId) -> bool {
        self.state.depth_of(outer).is_some()
    }

    /// Whether the wait for input that was last reported goes on.
    pub(crate) fn is_awaiting_input(&self) -> bool {
        self.state.is_awaiting_input()
    }

    /// Whether the shell has ended, and no other will take its place.
    pub(crate) fn is_over(&self) -> bool {
        matches!(self.state.phase, Phase::Closed { may_restart } if !may_restart || self.state.is_hung_up)
    }
}
