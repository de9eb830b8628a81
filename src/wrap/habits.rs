//! How each dialect's shells behave on a terminal, as far as a session must know.

use super::Dialect;
use crate::Status;

/// When a shell puts queries to its terminal, and stalls until they are answered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asks {
    Never,
    AtItsPrompt,
    Always,
}

#[derive(Clone, Copy)]
pub(crate) struct Habits {
    pub(crate) asks: Asks,
    /// Its line editor turns bracketed paste off only as it accepts a line.
    pub(crate) announces_lines: bool,
    /// As in ksh93, a `$?` of 256 plus a signal's number is a death by that signal.
    pub(super) tells_signals: bool,
    /// Its line editor stays on when nobody watches, and may hold a terminal's late reply to a query.
    pub(crate) always_edits: bool,
}

impl Habits {
    /// What a bare `$?` means.
    pub(crate) fn status(self, told: Status) -> Status {
        match told {
            Status::Code(code) if self.tells_signals => Status::of_wait(code),
            _ => told,
        }
    }
}

impl Dialect {
    #[inline]
    pub(crate) fn habits(self) -> Habits {
        self.syntax().habits
    }
}
