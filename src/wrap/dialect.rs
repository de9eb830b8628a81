//! Defines [`Dialect`], through which the rest of the crate asks how a family of shells is spoken to.

use std::fmt;

use super::table::{self, Syntax};

/// A family of shells that share one wrapper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// bash.
    Bash,
    /// zsh.
    Zsh,
    /// dash, busybox ash, ksh93, mksh and other POSIX shells.
    Posix,
    /// fish, on a terminal.
    Fish,
    /// PowerShell 7, on a terminal.
    PowerShell,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.syntax().name)
    }
}

/// How the allow-list reads a dialect.
#[cfg(feature = "check")]
#[derive(Clone, Copy)]
pub(crate) enum Language {
    /// It accepts only the syntax that bash and dash read alike.
    Posix,
    /// It reads the text as bash does. Setting one of the listed variables can make a name run other
    /// code.
    Bash(&'static [&'static str]),
}

/// The dialects against which the allow-list has been reviewed. It refuses all others. This is not a
/// field of [`Syntax`], because a new dialect could inherit such a field without that review.
#[cfg(feature = "check")]
#[rustfmt::skip]
const ALLOW_LIST_DIALECTS: &[(Dialect, Language)] = &[
    (Dialect::Posix, Language::Posix),
    (Dialect::Bash, Language::Bash(&[])),
    (Dialect::Zsh, Language::Bash(&[
        "NULLCMD", "READNULLCMD", "aliases", "cdpath", "chpwd_functions", "commands", "fpath",
        "functions", "galiases", "module_path", "path", "precmd_functions", "preexec_functions",
        "zshexit_functions",
    ])),
];

impl Dialect {
    /// The dialect that is assumed until a shell has said what it is.
    #[cfg(feature = "check")]
    pub(crate) const ASSUMED: Self = Self::Posix;

    pub(super) const ALL: [Self; 5] = [
        Self::Bash,
        Self::Zsh,
        Self::Posix,
        Self::Fish,
        Self::PowerShell,
    ];

    pub(super) fn syntax(self) -> &'static Syntax {
        match self {
            Self::Bash => &table::BASH,
            Self::Zsh => &table::ZSH,
            Self::Posix => &table::POSIX,
            Self::Fish => &table::FISH,
            Self::PowerShell => &table::POWERSHELL,
        }
    }

    /// The dialect of the shell whose program has this path or name, if it is a known shell.
    ///
    /// ```
    /// use exitmark::wrap::Dialect;
    ///
    /// assert_eq!(Dialect::of_program("/bin/dash"), Some(Dialect::Posix));
    /// assert_eq!(Dialect::of_program("ssh"), None);
    /// assert!(Dialect::of_program("fish").is_some_and(Dialect::needs_terminal));
    /// ```
    pub fn of_program(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?;
        let name = name.trim_start_matches('-');
        let runs = |dialect: &Self| dialect.syntax().programs.contains(&name);
        Self::ALL.into_iter().find(runs)
    }

    /// Returns the keys that make a shell at its prompt run the prompt hook again.
    pub(crate) fn nudge(self, has_prompted: bool) -> &'static [u8] {
        let syntax = self.syntax();
        match syntax.nudge_after_prompt {
            Some(keys) if has_prompted => keys,
            _ => syntax.nudge,
        }
    }

    /// Whether the shell reads commands one by one from a terminal only.
    pub fn needs_terminal(self) -> bool {
        self.syntax().run_piped.is_none()
    }

    /// Whether [`check`](crate::check) can read commands in this dialect.
    #[cfg(feature = "check")]
    pub fn is_checkable(self) -> bool {
        self.language().is_some()
    }

    #[cfg(feature = "check")]
    pub(crate) fn language(self) -> Option<Language> {
        let found = ALLOW_LIST_DIALECTS
            .iter()
            .find(|(dialect, _)| *dialect == self);
        found.map(|&(_, language)| language)
    }

    /// One word that stands for `text`, within a command in this dialect. A NUL stays as it is, so
    /// that the command is [refused](super::WrapError::Nul).
    pub fn quote(self, text: &[u8]) -> Vec<u8> {
        self.syntax().quoting.literal(text)
    }

    /// Returns a command that changes to `folder`. If that fails, the shell goes on even under `set
    /// -e`.
    #[cfg(feature = "blocking")]
    pub(crate) fn change_folder(self, folder: &[u8]) -> Vec<u8> {
        let [before, after] = self.syntax().change_folder.map(str::as_bytes);
        [before, &self.quote(folder), after].concat()
    }
}
