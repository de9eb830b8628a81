//! The crate-private methods of a session. The adapters, jobs and file transfers use them to learn what
//! the session already knows, and to reach the helper.

use std::path::Path;
use std::time::{Duration, Instant};

use super::machine::Phase;
use super::{CommandId, Refusal, Secret, Session};

impl Session {
    /// The command whose shell is being looked for.
    pub(crate) fn entering(&self) -> Option<CommandId> {
        match self.machine.phase() {
            Phase::Entering(command, _) => Some(command.id),
            _ => None,
        }
    }

    /// Returns the next message that a process of the helper has sent unasked, and the number that it
    /// carries.
    pub(crate) fn poll_notice(&mut self) -> Option<(CommandId, bytes::Bytes)> {
        self.machine.notices.pop_front()
    }

    /// Runs a function of the helper at once, even beside a running command, and without a reply.
    /// Says whether that is possible, which it is only on a link without a terminal.
    pub(crate) fn tell_helper(&mut self, function: &str, arguments: &[&[u8]]) -> bool {
        self.machine.call_helper(function, arguments)
    }

    /// Gives a running command this much time from now on, unless its time is up already.
    pub(crate) fn restart_timeout(&mut self, now: Instant, id: CommandId, timeout: Duration) {
        self.step(now, |machine| machine.restart_timeout(id, timeout));
    }

    /// Whether the shell can print any bytes without harm. tmux would act on escape sequences in them.
    pub(crate) fn may_carry_raw_bytes(&self) -> bool {
        let link = &self.machine.link;
        !(self.machine.options.checked || link.is_shared || link.answers_queries)
    }

    /// An id that no command will have.
    pub(crate) fn reserve_id(&mut self) -> CommandId {
        CommandId(self.machine.next_number())
    }

    /// Whether this command has left the queue, and has not ended.
    pub(crate) fn is_typed(&self, id: CommandId) -> bool {
        (self.machine.phase().command()).is_some_and(|command| command.id == id)
    }

    /// Whether a command of the caller's, or of a person's, holds the shell.
    pub(crate) fn is_held(&self) -> bool {
        match self.machine.phase() {
            Phase::Busy(_) => true,
            phase => phase.command().is_some_and(|command| !command.is_quiet),
        }
    }

    /// If the innermost shell is idle and nothing waits for it, returns the command that it runs
    /// within. For the outermost shell that is `Some(None)`.
    pub(crate) fn free_shell(&self) -> Option<Option<CommandId>> {
        self.machine.free_shell()
    }

    /// Whether the innermost shell is on this machine.
    pub(crate) fn is_local(&self) -> bool {
        self.machine.is_local()
    }

    pub(crate) fn is_on_terminal(&self) -> bool {
        self.machine.on_terminal() == Some(true)
    }

    /// The secrets that must appear in no output, longest first.
    pub(crate) fn secrets(&self) -> &[Vec<u8>] {
        self.machine.events.secrets()
    }

    /// Hides a secret in all output from now on, and gives the keys that type it.
    pub(crate) fn hide_secret(&mut self, secret: Secret) -> Result<Vec<u8>, Refusal> {
        // A brief secret would be forgotten as soon as any command ends, so this one is made lasting.
        let secret = Secret::from(secret.text);
        self.machine.events.hide(&secret)?;
        Ok(secret.into_keys())
    }

    /// Whether input would go to this command.
    pub(crate) fn receives_input(&self, id: CommandId) -> bool {
        self.machine.input_target() == Some(id)
    }

    /// Whether the shell that `outer` started is still there.
    pub(crate) fn is_entered(&self, outer: CommandId) -> bool {
        self.machine.is_entered(outer)
    }

    /// The true name of the last reported folder, if a secret was replaced in it.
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
