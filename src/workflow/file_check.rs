//! Asks the shell's machine about a plan's files, since the text alone cannot tell whether a file
//! exists, or whether two names are links to the same file.

use crate::Outcome;

/// What the check has found.
pub(super) struct FileCheck {
    /// The indexes of the needed files that are missing.
    #[cfg_attr(not(feature = "check"), expect(dead_code))]
    pub(super) missing: Vec<usize>,
    /// Different names are sure to be different, ordinary files.
    pub(super) are_independent: bool,
}

impl FileCheck {
    /// The command that runs the check. `src/wrap/helper/workflow.sh` describes the `words`.
    #[cfg(feature = "check")]
    pub(super) fn command(words: Vec<String>) -> crate::Command {
        crate::Command::request("plan_check_files", words)
    }

    /// Reads the reply, or returns `None` if there was no complete one.
    pub(super) fn read(outcome: &Outcome) -> Option<Self> {
        let mut words = str::from_utf8(outcome.stdout().bytes()).ok()?.split(' ');
        let verdict = words.next_back().filter(|word| word.ends_with("safe"))?;
        Some(Self {
            missing: words.filter_map(|word| word.parse().ok()).collect(),
            are_independent: verdict == "safe",
        })
    }
}
