//! The helper: a `/bin/sh` script that does the crate's own work on the shell's machine.
//!
//! Jobs, file transfers and workflows all need small programs over there. These are the functions of
//! one script, which the shell keeps in a variable, so that it is sent only once. It runs in
//! `/bin/sh`, where the user's aliases, functions and options cannot change it. `core.sh` explains
//! how it answers.

#[cfg(all(test, unix, feature = "pty"))]
mod tests;

use std::fmt::Write;

use super::{Dialect, Wiring, Wrapper, code};

/// The files that define the helper's functions.
const FILES: [&str; 7] = [
    include_str!("core.sh"),
    include_str!("../modes.sh"),
    include_str!("link.sh"),
    include_str!("streams.sh"),
    include_str!("files.sh"),
    include_str!("jobs.sh"),
    include_str!("workflow.sh"),
];

/// How a function of the helper is connected.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// What it prints is sent to the session in data markers, and `$?` stays as it was.
    Reply,
    /// The same, and its standard input is the command's stream.
    ReplyWithInput,
    /// It is an ordinary program, with its own output and status.
    Plain,
}

impl Wrapper {
    /// The helper's text, with the settings of this shell.
    pub(super) fn helper(&self) -> String {
        // The first byte is escaped, so that a listing of the shell's variables shows no marker.
        let opening = self.format.opening();
        let open = format!(r"\{:03o}{}", opening.as_bytes()[0], &opening[1..]);
        let stop = format!(r"\{:03o}", self.format.stop());
        let link = match self.wiring {
            Wiring::Terminal => "terminal",
            Wiring::Split | Wiring::Joined => "pipes",
        };
        let settings = format!(
            "marker_open='{open}' marker_stop='{stop}' link={link} shell_pid={}\n",
            self.pid
        );
        settings + &super::job::scripts() + &FILES.map(code).concat() + "main \"$@\"\n"
    }

    /// A command that gives the shell the helper, and leaves `$?` as it was.
    pub(crate) fn load_helper(&self) -> Vec<u8> {
        let [before, after] = match self.dialect {
            Dialect::Fish => ["set -g __exitmark_helper ", ""],
            Dialect::PowerShell => [
                "$global:__exitmark_held = [int]!$?; $global:__exitmark_helper = ",
                "; /bin/sh -c 'exit $1' sh $__exitmark_held",
            ],
            Dialect::Bash | Dialect::Zsh | Dialect::Posix => [
                "{ __exitmark_held=$? __exitmark_helper=",
                r#"; /bin/sh '-c' 'exit $1' 'sh' "$__exitmark_held"; } 2>/dev/null && \:"#,
            ],
        };
        let helper = self.dialect.quote(self.helper().as_bytes());
        [before.as_bytes(), &helper, after.as_bytes()].concat()
    }
}

impl Dialect {
    /// A whole command that calls a function of the helper, and leaves the shell as it was.
    pub(crate) fn request(self, mode: Mode, function: &str, arguments: &[Vec<u8>]) -> Vec<u8> {
        let [before, after] = match self {
            Self::Fish | Self::PowerShell => ["", " 2>/dev/null"],
            // After `&&`, a failure trips neither errexit nor an `ERR` trap.
            Self::Bash | Self::Zsh | Self::Posix => ["{ ", r"; } 2>/dev/null && \:"],
        };
        let call = self.call_helper(mode, function, arguments);
        [before, &call, after].concat().into_bytes()
    }

    /// The words that call a function of the helper. Its arguments may hold any bytes but NUL, and
    /// they show in `ps`. Further words may follow, if they hold no backslash.
    pub(crate) fn call_helper(self, mode: Mode, function: &str, arguments: &[Vec<u8>]) -> String {
        // The script travels in the environment, to keep a listing of the processes short.
        let start = match self {
            Self::PowerShell => "/bin/sh -c $__exitmark_helper sh ([int]!$?)",
            Self::Fish => {
                r#"__exitmark_script=$__exitmark_helper /bin/sh -c 'eval "$__exitmark_script"' sh $status"#
            }
            Self::Bash | Self::Zsh | Self::Posix => {
                r#"__exitmark_script=$__exitmark_helper /bin/sh '-c' 'eval "$__exitmark_script"' 'sh' "$?""#
            }
        };
        let mode = match mode {
            Mode::Reply => "reply",
            Mode::ReplyWithInput => "input",
            Mode::Plain => "plain",
        };
        let mut call = format!(r#"{start} "$__exitmark_number" '{mode}' '{function}'"#);
        for argument in arguments {
            let word = self.quote(escaped(argument).as_bytes());
            call.extend([" ", &String::from_utf8_lossy(&word)]);
        }
        call
    }
}

/// A script that calls one of the functions for files. Another user runs it, who cannot see the helper.
pub(crate) fn file_functions() -> String {
    code(include_str!("files.sh")) + "\"$@\"\n"
}

/// Spells any bytes as an argument that every dialect can pass, and that `printf %b` turns back.
pub(crate) fn escaped(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, &byte| {
        match byte.is_ascii_alphanumeric() || b"/._-,:=+@".contains(&byte) {
            true => text.push(byte.into()),
            // Writing to a `String` cannot fail.
            false => _ = write!(text, r"\0{byte:03o}"),
        }
        text
    })
}
