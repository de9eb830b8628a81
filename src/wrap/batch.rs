//! Writes the lines that let a shell run several commands without waiting for the session.
//!
//! The first command, called the head, is typed as usual. Each command that follows it stands behind a
//! condition, so it runs only if the one before has just succeeded. `batch.sh` has the shell's side.
//!
//! On a terminal a command could read these lines, so they are stored in a variable first, and the
//! head's line evaluates that. On pipes no command can read the link, so they are simply written ahead.

use super::hooks::Hooks;
use super::scope::Scope;
use super::{Dialect, WrapError, Wrapper};

impl Wrapper {
    /// Whether this shell is sent commands ahead. Nobody else may type into it meanwhile. A local shell is
    /// faster without, since a round trip to it costs less than the conditions do.
    pub(crate) fn can_run_ahead(&self) -> bool {
        let is_able = self.has_hooks() && self.syntax().evaluate_batch.is_some();
        is_able && self.relayed && !self.watched && !self.erases
    }

    /// Whether followers go into a variable. At an interrupt, dash drops the input that it has buffered,
    /// and would then run the rest of a line from its middle.
    pub(crate) fn stores_followers(&self) -> bool {
        self.on_terminal() || self.dialect == Dialect::Posix
    }

    /// The lines that run a command if the one numbered `previous` has just succeeded.
    pub(crate) fn follower(
        &self,
        [previous, number]: [u64; 2],
        command: &[u8],
        scope: &Scope,
        hooks: Hooks,
    ) -> Result<Vec<u8>, WrapError> {
        let mut lines = self.lines(number, command, scope, hooks)?.concat();
        // A line that reports the end of a dropped command must not be dropped with it.
        let end = self.end_line();
        lines.truncate(lines.len() - end.len());
        let condition = format!(" {} then", self.if_follows(previous));
        Ok([condition.as_bytes(), &lines, b" fi\n", &end].concat())
    }

    /// The lines that store the text of some followers.
    pub(crate) fn store_followers(&self, followers: &[u8]) -> Vec<Vec<u8>> {
        // The last word keeps the status of `eval` from tripping errexit.
        let text = [followers, br"\:"].concat();
        let words = self.syntax().quoting.words(&text, false);
        let store = |(index, word): (usize, &String)| {
            self.call_line(&self.call("store_batch", &[&index], word))
        };
        words.iter().enumerate().map(store).collect()
    }

    /// The line that comes after the last follower that is written ahead.
    pub(crate) fn after_followers(&self) -> Vec<u8> {
        let mut line = Vec::new();
        self.push_line(&mut line, "CALL", "CALL", &self.hook("close_batch", &[]));
        line
    }

    /// What follows a head's own command in its line, if its followers are stored.
    pub(super) fn evaluate_followers(&self, head: u64) -> String {
        let evaluate = self.syntax().evaluate_batch.unwrap_or_default();
        let close = self.hook("close_batch", &[]);
        format!("{} then {evaluate};fi;{close}", self.if_follows(head))
    }

    fn if_follows(&self, previous: u64) -> String {
        let call = self.call("follows", &[&previous], "");
        let [open, close] = self.syntax().whole;
        format!("if {open}{call}{close} 2>/dev/null;")
    }
}
