//! Writes the commands that start a job in a shell, and that type into one.
//!
//! A job must have the variables and functions of the user's shell, so only that shell can start it.
//! The command made here has the helper prepare a folder, and then evaluates `start.sh` in a subshell.
//! That script starts the job and `supervisor.sh`, which stores the job's output and status in the
//! folder. Both scripts travel within the helper, so each shell gets them only once.

use std::time::Duration;

use super::helper::{Mode, escaped};
use super::{Dialect, code};

/// How many bytes of each stream a detached job stores.
pub(crate) const LOG_LIMIT: u64 = 1 << 30;

/// Sets the variables in which the helper holds this folder's scripts.
pub(super) fn scripts() -> String {
    let scripts = [
        ("job_starter", include_str!("start.sh")),
        ("job_supervisor", include_str!("supervisor.sh")),
    ];
    let assign = |(name, file): (&str, &str)| {
        let word = Dialect::Posix.quote(code(file).as_bytes());
        format!("{name}={}\n", String::from_utf8_lossy(&word))
    };
    scripts.map(assign).concat()
}

/// Where a job's standard input comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JobInput {
    /// Its terminal if it has one, and otherwise nothing.
    Usual,
    Empty,
    /// The standard input of the command that starts it.
    Stdin,
}

/// How to start a job.
pub(crate) struct Launch {
    /// The name of its folder.
    pub(crate) name: String,
    /// The name under which this session reads it; see `job_renew` in the helper.
    pub(crate) reader: String,
    pub(crate) is_detached: bool,
    pub(crate) input: JobInput,
    /// What a list of jobs shows for it.
    pub(crate) programs: String,
    /// The folder that it is to work in, if that is not the shell's.
    pub(crate) cwd: Option<Vec<u8>>,
    /// The time between SIGTERM and SIGKILL.
    pub(crate) grace: Duration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) stops_on_timeout: bool,
    /// Its stderr is to be apart even if the shell's is not.
    pub(crate) separates_stderr: bool,
    /// The columns and rows of its terminal, if it is to have one.
    pub(crate) terminal: Option<(u16, u16)>,
}

impl Launch {
    /// A request that starts `text` as a job. Its reply has a line `trying FOLDER` for each folder
    /// that it may have made, and then `found PARENT KEYBOARD FOLDER` or `refused CAUSE`.
    pub(crate) fn command(&self, dialect: Dialect, text: &[u8]) -> Vec<u8> {
        // These two have no subshells, so `/bin/sh` starts a new one of them. It takes the text from
        // its environment, since the text holds the values of `Command::env`.
        let (status, program, options, new_session) = match dialect {
            // In fish 3, a syntax error directly under `-c` gives 0.
            Dialect::Fish => (
                "$status",
                "(status fish-path)",
                "--no-config -c 'eval $__exitmark_private (set -e __exitmark_private)'",
                "",
            ),
            // PowerShell gives no command a process group of its own.
            Dialect::PowerShell => (
                "([int]!$?)",
                "([Environment]::ProcessPath)",
                "-NoProfile -NonInteractive -Command '$__exitmark_code = $env:__exitmark_private; \
                 $env:__exitmark_private = $null; . ([scriptblock]::Create($__exitmark_code))'",
                "$(command -v setsid)",
            ),
            Dialect::Bash | Dialect::Zsh | Dialect::Posix => {
                // Within an operand of `&&`, the job's own `set -e` would be ignored.
                let before = b"{ __exitmark_held=$?; (\n".as_slice();
                let after = br#"); (\exit "$__exitmark_held") && \:; } 2>/dev/null"#;
                return [before, &self.script(text), after].concat();
            }
        };
        let outer = format!(
            r#"(export __exitmark_helper="$2" __exitmark_number="$3" __exitmark_private="${{__exitmark_private-$(cat)}}"
            exec {new_session} /bin/sh -c "$4" sh "$5"); exit $1"#
        );
        let child = format!(r#"unset __exitmark_helper __exitmark_number; exec "$1" {options}"#);
        let call = [
            b"/bin/sh -c".to_vec(),
            dialect.quote(outer.as_bytes()),
            format!(r#"sh {status} $__exitmark_helper "$__exitmark_number""#).into(),
            dialect.quote(&self.script(child.as_bytes())),
            program.into(),
        ];
        with_private_text(dialect, text, &call.join(&b' '))
    }

    /// The code that a POSIX subshell runs to start the job.
    fn script(&self, text: &[u8]) -> Vec<u8> {
        let prepare = Dialect::Posix.call_helper(Mode::Plain, "job_prepare", &self.arguments());
        let names = [&self.name, &self.reader].map(|word| word.clone().into_bytes());
        let confirm = Dialect::Posix.call_helper(Mode::Reply, "job_find", &names);
        let before = "\\set +axv\n__exitmark_inherited=$-\n\\set +e\n__exitmark_job_text=";
        // The space keeps a leading dash from being an option of `eval`.
        let text = Dialect::Posix.quote(&[b" ", text].concat());
        let wiring = match self.separates_stderr {
            true => "apart",
            false => r#""${__exitmark_link-}""#,
        };
        let after = format!(
            r#"
{{ __exitmark_start=$({prepare} {wiring}); }} 3>&1 || \exit 0
\eval "$__exitmark_start"
{confirm} "$!"
\exit 0
"#
        );
        [before.as_bytes(), &text, after.as_bytes()].concat()
    }

    /// The arguments of the helper's `job_prepare`, but for the last.
    fn arguments(&self) -> Vec<Vec<u8>> {
        let kind = match self.is_detached {
            true => "detached",
            false => "background",
        };
        let input = match self.input {
            JobInput::Usual => "usual",
            JobInput::Empty => "empty",
            JobInput::Stdin => "stdin",
        };
        let cwd = match self.cwd.as_deref() {
            Some(absolute @ [b'/', ..]) => absolute.to_vec(),
            relative => [b"./", relative.unwrap_or_default()].concat(),
        };
        let on_timeout = match self.stops_on_timeout {
            true => "stop",
            false => "report",
        };
        let none = || "none".to_owned();
        let size = self.terminal.map(|(cols, rows)| format!("{cols}x{rows}"));
        vec![
            self.name.clone().into(),
            kind.into(),
            input.into(),
            self.programs.clone().into(),
            cwd,
            LOG_LIMIT.to_string().into(),
            seconds(self.grace).into(),
            self.timeout.map_or_else(none, seconds).into(),
            on_timeout.into(),
            size.unwrap_or_else(none).into(),
        ]
    }
}

/// A request that types `keys` into the job in `folder`, and then sends `message` to its supervisor.
pub(crate) fn typing(dialect: Dialect, folder: &[u8], keys: &[u8], message: &str) -> Vec<u8> {
    let call = dialect.call_helper(Mode::Reply, "job_type", &[folder.into(), message.into()]);
    let call = with_private_text(dialect, escaped(keys).as_bytes(), call.as_bytes());
    match dialect {
        Dialect::Fish | Dialect::PowerShell => call,
        // After `&&`, a failure trips neither errexit nor an `ERR` trap.
        Dialect::Bash | Dialect::Zsh | Dialect::Posix => {
            [b"{ ", &call[..], br"; } 2>/dev/null && \:"].concat()
        }
    }
}

/// Hands `text` to the program that `call` starts, in a way that `ps` does not show to other users:
/// in the variable `__exitmark_private`, or from PowerShell on standard input.
fn with_private_text(dialect: Dialect, text: &[u8], call: &[u8]) -> Vec<u8> {
    let text = dialect.quote(text);
    match dialect {
        Dialect::PowerShell => [&text, b" | ".as_slice(), call].concat(),
        Dialect::Bash | Dialect::Zsh | Dialect::Posix | Dialect::Fish => {
            [b"__exitmark_private=".as_slice(), &text, b" ", call].concat()
        }
    }
}

/// An argument for `sleep`. It has a fraction only if it needs one, since not every `sleep` takes that.
fn seconds(time: Duration) -> String {
    let text = format!("{:.3}", time.as_secs_f64().min(1e8));
    text.strip_suffix(".000").unwrap_or(&text).to_owned()
}
