//! Asks the shell's machine about a plan's files, since the text alone cannot tell whether a file
//! exists, or whether two names are links to the same file.

use memchr::memmem;

use crate::Outcome;

/// What `file_check.sh` has found.
pub(super) struct FileCheck {
    /// The indexes of the needed files that are missing.
    #[cfg_attr(not(feature = "check"), expect(dead_code))]
    pub(super) missing: Vec<usize>,
    /// Different names are sure to be different, ordinary files.
    pub(super) are_independent: bool,
}

impl FileCheck {
    /// The command that runs the check. The opening comment of `file_check.sh` describes the
    /// `words`.
    #[cfg(feature = "check")]
    pub(super) fn command(words: Vec<String>) -> crate::Command {
        crate::Command::aside(include_str!("file_check.sh"), words)
    }

    pub(super) fn read(outcome: &Outcome) -> Option<Self> {
        let (printed, open, close) = (outcome.bytes(), b"[files[", b"]files]");
        let rest = &printed[memmem::rfind(printed, open)? + open.len()..];
        let words = str::from_utf8(&rest[..memmem::find(rest, close)?]).ok()?;
        Some(Self {
            missing: words
                .split(' ')
                .filter_map(|word| word.parse().ok())
                .collect(),
            are_independent: !words.contains("unsafe"),
        })
    }
}
