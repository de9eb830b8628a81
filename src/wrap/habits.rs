//! How each dialect's shells behave on a terminal, as far as a session must know.

use super::Dialect;
use crate::{Signal, Status};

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
    tells_signals: bool,
}

impl Habits {
    /// What a bare `$?` means.
    pub(crate) fn status(self, told: Status) -> Status {
        match told {
            Status::Code(code @ 257..384) if self.tells_signals => {
                Status::Signal(Signal::from_number(code - 256))
            }
            _ => told,
        }
    }
}

impl Dialect {
    pub(crate) fn habits(self) -> Habits {
        let (asks, announces_lines) = match self {
            Self::Bash | Self::Zsh => (Asks::Never, true),
            Self::Posix => (Asks::Never, false),
            Self::Fish => (Asks::AtItsPrompt, false),
            Self::PowerShell => (Asks::Always, false),
        };
        Habits {
            asks,
            announces_lines,
            tells_signals: self == Self::Posix,
        }
    }
}
