//! The ways in which shells behave differently on a terminal, as far as a session must know them.

use super::Dialect;
use crate::Status;

/// The numbers of SIGTSTP on Linux and on the BSDs. The shell may be on either.
const SIGTSTP: [i32; 2] = [20, 18];

/// When a shell sends queries to its terminal, and stalls until they are answered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SendsQueries {
    Never,
    AtItsPrompt,
    Always,
}

#[derive(Clone, Copy)]
pub(crate) struct Quirks {
    pub(crate) sends_queries: SendsQueries,
    /// Its line editor turns bracketed paste off only as it accepts a line.
    pub(crate) ends_pastes_at_enter: bool,
    /// A `$?` of 256 plus a signal's number means death by that signal, as in ksh93.
    pub(super) adds_256_to_signals: bool,
    /// After Ctrl-Z its `$?` can be 0, or still the status of the command before.
    pub(super) misreports_ctrl_z: bool,
    /// Plug-ins of its line editor act on every typed byte, so our lines are pasted where possible.
    pub(crate) needs_pastes: bool,
    /// Its line editor stays on when nobody watches, and may hold a terminal's late reply to a query.
    pub(crate) always_edits: bool,
    /// The characters that it prints at each prompt even when nobody watches, apart from escape sequences.
    pub(crate) prompt_characters: Option<&'static str>,
}

impl Quirks {
    /// The status that a plain `$?` stands for.
    pub(crate) fn status(self, reported: Status) -> Status {
        match reported {
            Status::Code(code) if self.adds_256_to_signals => Status::of_wait(code),
            _ => reported,
        }
    }

    /// The status of a command whose last key was Ctrl-Z. It is unknown if the shell cannot be trusted.
    pub(crate) fn status_after_ctrl_z(self, reported: Status) -> Status {
        let says_suspended = (reported.code()).is_some_and(|code| SIGTSTP.contains(&(code - 128)));
        match self.misreports_ctrl_z && !says_suspended {
            true => Status::Unknown,
            false => reported,
        }
    }
}

impl Dialect {
    #[inline]
    pub(crate) fn quirks(self) -> Quirks {
        self.syntax().quirks
    }
}
