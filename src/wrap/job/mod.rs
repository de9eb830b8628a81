//! The shell's side of jobs.
//!
//! `start.sh` has `prepare.sh` make a folder, and leaves a *waiter* behind: a subshell whose children
//! are the job and its *keeper*, `keeper.sh`. `errands.sh` reads such folders for another machine.

use std::time::Duration;

use super::{Dialect, code};

/// Takes the words that its head describes.
pub(crate) const ERRANDS: &str = include_str!("errands.sh");

/// How to start a job.
pub(crate) struct Launch {
    /// Of its folder.
    pub(crate) name: String,
    pub(crate) is_detached: bool,
    /// The starting command's standard input is the job's.
    pub(crate) has_input: bool,
    /// The time between SIGTERM and SIGKILL.
    pub(crate) grace: Duration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) stops_on_timeout: bool,
}

impl Launch {
    /// A command that starts `text` as a job. It prints `trying FOLDER` before it makes one, and
    /// then `found WAITER FOLDER` or `refused CAUSE`.
    pub(crate) fn command(&self, dialect: Dialect, text: &[u8]) -> Vec<u8> {
        let (shell, child, enter) = match dialect {
            // In fish 3, a syntax error directly under `-c` gives 0.
            Dialect::Fish => (
                "$fish_pid (status fish-path)",
                "--no-config -c 'eval $argv (set argv)' --",
                "exec",
            ),
            // It gives no command a process group of its own.
            Dialect::PowerShell => (
                "$PID ([Environment]::ProcessPath)",
                "-NoProfile -NonInteractive -Command",
                "exec $(command -v setsid)",
            ),
            Dialect::Bash | Dialect::Zsh | Dialect::Posix => {
                // Within an operand of `&&`, the job's own `set -e` would be ignored.
                let before = b"{ __exitmark_held=$?; (\n".as_slice();
                let after = br#"); (\exit "$__exitmark_held") && \:; } 2>/dev/null"#;
                return [before, &self.script(text, "$$"), after].concat();
            }
        };
        let outer = format!(
            r#"last=$1 script=$2; shift 2; ({enter} /bin/sh -c "$script" sh "$@"); exit $last"#
        );
        let script = self.script(format!(r#"exec "$2" {child} "$3""#).as_bytes(), "$1");
        let words = [dialect.quote(&script), shell.into(), dialect.quote(text)];
        dialect.call_sh(&outer, words)
    }

    /// `shell` expands to the process that the job must not outlive.
    fn script(&self, text: &[u8], shell: &str) -> Vec<u8> {
        let quote = |file: &str| Dialect::Posix.quote(code(file).as_bytes());
        let (kind, hang_up) = match self.is_detached {
            true => ("detached", "''"),
            false => ("tied", ":"),
        };
        let prepare = [
            quote(include_str!("prepare.sh")),
            format!("sh {} {kind}", self.name).into_bytes(),
            quote(include_str!("keeper.sh")),
            if self.has_input { "input" } else { "none" }.into(),
        ];
        let on_timeout = if self.stops_on_timeout {
            "stop"
        } else {
            "tell"
        };
        let timeout = self.timeout.map(seconds).unwrap_or_default();
        let grace = seconds(self.grace);
        let script = code(include_str!("start.sh"))
            .replace("@SHELL@", shell)
            .replace("@HANG_UP@", hang_up)
            .replace(
                "@KEEPER@",
                &format!("{kind} {grace} {on_timeout} {timeout}"),
            );
        // The space keeps a leading dash from being an option.
        let text = Dialect::Posix.quote(&[b" ", text].concat());
        let (first, rest) = script.split_once("@PREPARE@").expect("it has this slot");
        let (second, last) = rest.split_once("@TEXT@").expect("it has this slot");
        let [first, second, last] = [first, second, last].map(str::as_bytes);
        [first, &prepare.join(&b' '), second, &text, last].concat()
    }
}

/// As every `sleep` takes it.
fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64().min(1e8))
}
