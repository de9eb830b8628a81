//! How each dialect's shells behave on a terminal, as far as a session must know.

use super::Dialect;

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
        }
    }
}
