//! Text for commands that do the crate's own work in a shell, and leave its state as it was.

pub(crate) use super::helper::escaped;
use super::{Dialect, code};

/// Makes a script's first argument its status, and gives it the usual tools. After `exec </dev/tty`,
/// the session's descriptor is for reading only.
const PROLOGUE: &str = "trap \"exit $1\" EXIT;shift;PATH=$PATH:/usr/bin:/bin;export LC_ALL=C;\
    echo||exec >/dev/tty\n";

impl Dialect {
    /// Runs `script` in `/bin/sh`, out of reach of the user's functions and options. Its status is
    /// the last command's, so only its output tells how it went.
    pub(crate) fn aside(self, script: &str, arguments: &[String]) -> Vec<u8> {
        let [before, after] = match self {
            Self::Fish | Self::PowerShell => ["", " 2>/dev/null"],
            // The `&&` spares errexit and an `ERR` trap.
            Self::Bash | Self::Zsh | Self::Posix => ["{ ", r"; } 2>/dev/null && \:"],
        };
        let arguments = arguments.iter().map(|word| self.quote(word.as_bytes()));
        let call = self.call_sh(&(PROLOGUE.to_owned() + &code(script)), arguments);
        [before.as_bytes(), &call, after.as_bytes()].concat()
    }

    /// Calls `script` with the last status, and then with these words.
    pub(super) fn call_sh(self, script: &str, words: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
        let status = match self {
            Self::Fish => "sh $status",
            Self::PowerShell => "sh ([int]!$?)",
            Self::Bash | Self::Zsh | Self::Posix => "sh \"$?\"",
        };
        let script = self.quote(script.as_bytes());
        let mut call = vec!["/bin/sh -c".into(), script, status.into()];
        call.extend(words);
        call.join(&b' ')
    }
}
