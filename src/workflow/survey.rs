//! Asks the shell's machine what a text alone cannot tell: whether files exist, and are linked.

use memchr::memmem;

use crate::Outcome;

/// What `survey.sh` has found.
pub(super) struct Survey {
    /// The places of the needed files that are missing.
    #[cfg_attr(not(feature = "check"), expect(dead_code))]
    pub(super) missing: Vec<usize>,
    /// Different names are sure to be different, ordinary files.
    pub(super) is_apart: bool,
}

impl Survey {
    /// Each word is as the head of `survey.sh` describes.
    #[cfg(feature = "check")]
    pub(super) fn command(words: Vec<String>) -> crate::Command {
        crate::Command::aside(include_str!("survey.sh"), words)
    }

    pub(super) fn read(outcome: &Outcome) -> Option<Self> {
        let (printed, open, close) = (outcome.bytes(), b"[survey[", b"]survey]");
        let rest = &printed[memmem::rfind(printed, open)? + open.len()..];
        let words = str::from_utf8(&rest[..memmem::find(rest, close)?]).ok()?;
        Some(Self {
            missing: words
                .split(' ')
                .filter_map(|word| word.parse().ok())
                .collect(),
            is_apart: !words.contains("tangled"),
        })
    }
}
