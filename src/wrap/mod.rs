//! The command wrapper: a command in, the bytes to type out.
//!
//! The command travels as quoted data and the shell evaluates it, so nothing in it (a comment, a
//! heredoc, an open quote) can reach the markers around it.
//!
//! ```
//! use exitmark::marker::Format;
//! use exitmark::wrap::{Dialect, Wrapper};
//!
//! let wrapper = Wrapper::new(Dialect::Bash, Format::invisible());
//! let once = wrapper.setup();
//! let typed = wrapper.command(1, b"echo 'a\tb' # note")?;
//! assert!(once.is_ascii() && !typed.contains(&b'\t'));
//! # Ok::<(), exitmark::wrap::WrapError>(())
//! ```

mod dialect;
pub(crate) mod habits;
pub(crate) mod probe;
mod quote;

pub use self::dialect::Dialect;
use crate::marker::Format;

/// How a shell is connected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wiring {
    /// A terminal. Commands read from it too.
    #[default]
    Terminal,
    /// Pipes, with markers on both stdout and stderr. Commands get no input.
    Split,
    /// Pipes, with stderr joined to stdout. Commands get no input.
    Joined,
}

/// What the harder means of an interrupt have left for the shell to tidy.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aftermath {
    /// A program had no chance to put the terminal's modes back.
    Killed,
    /// The same, and it is still there as a stopped job.
    Stopped,
}

/// Why a command cannot be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WrapError {
    /// No shell can hold a NUL in a command.
    #[error("the command holds a NUL byte at offset {0}")]
    Nul(usize),
    /// This shell reads commands one by one from a terminal only.
    #[error("{0} needs a terminal; it cannot run commands over pipes")]
    NeedsTerminal(Dialect),
    /// PowerShell's strings cannot hold arbitrary bytes.
    #[error("a PowerShell command must be valid UTF-8")]
    NotUtf8,
}

/// Writes what to type into one shell.
///
/// Type [`setup`](Self::setup) once, then [`command`](Self::command) for each command, and read the
/// shell's output with a [`Parser`](crate::parser::Parser) for the same format. Read while you
/// write: a terminal echoes. Every line is under 1,000 bytes.
#[derive(Clone, Debug)]
pub struct Wrapper {
    dialect: Dialect,
    format: Format,
    wiring: Wiring,
    watched: bool,
    /// Tells this shell from those around it, so that a line that reaches another runs nothing.
    pub(crate) shell: u64,
    /// Print a marker at every prompt, for links on which Ctrl-C discards pending output.
    pub(crate) announce: bool,
    /// Print a marker on exit, since the process that we can see is not the shell.
    pub(crate) relayed: bool,
    /// Erase the line before each command, since someone may have typed there unseen.
    pub(crate) erases: bool,
}

impl Wrapper {
    /// A wrapper for a shell on a terminal that nobody watches.
    pub fn new(dialect: Dialect, format: Format) -> Self {
        Self {
            dialect,
            format,
            wiring: Wiring::Terminal,
            watched: false,
            shell: 0,
            announce: true,
            relayed: false,
            erases: false,
        }
    }

    /// Says how the shell is connected.
    #[must_use]
    pub fn wiring(self, wiring: Wiring) -> Self {
        Self { wiring, ..self }
    }

    /// Keeps the prompt, the line editor, the history and pagers for a person who watches, and
    /// erases what they have half typed.
    #[must_use]
    pub fn watched(self, watched: bool) -> Self {
        Self {
            watched,
            erases: watched,
            ..self
        }
    }

    /// Defines the wrapper's functions. The shell answers with a
    /// [`Ready`](crate::marker::Kind::Ready) marker.
    pub fn setup(&self) -> Vec<u8> {
        let syntax = self.dialect.syntax();
        let script = self.script();
        let [first, next, run] = syntax.load;
        let mut typed = Vec::new();
        for (index, word) in syntax.quoting.words(script.as_bytes()).iter().enumerate() {
            let template = if index == 0 { first } else { next };
            self.push_line(&mut typed, template, "TEXT", word);
        }
        self.push_line(&mut typed, "TEXT", "TEXT", run);
        typed
    }

    /// Runs `command` as if it were typed, between a begin and an end marker that carry `number`.
    ///
    /// # Errors
    ///
    /// If this shell cannot take the command; see [`WrapError`].
    pub fn command(&self, number: u64, command: &[u8]) -> Result<Vec<u8>, WrapError> {
        Ok(self.lines(number, command, false)?.concat())
    }

    /// The lines for a command. Nothing runs until the last is typed.
    pub(crate) fn lines(
        &self,
        number: u64,
        command: &[u8],
        subshell: bool,
    ) -> Result<Vec<Vec<u8>>, WrapError> {
        let syntax = self.dialect.syntax();
        reject_nul(command)?;
        if self.dialect == Dialect::PowerShell && str::from_utf8(command).is_err() {
            return Err(WrapError::NotUtf8);
        }
        let run = match self.wiring {
            Wiring::Terminal => syntax.run,
            _ => syntax
                .run_piped
                .ok_or(WrapError::NeedsTerminal(self.dialect))?,
        };
        // Otherwise it would report the status of the command before it as its own.
        let command = if is_blank(command) {
            syntax.nothing.as_bytes()
        } else {
            command
        };
        let words = syntax.quoting.words(command);
        let mode = if subshell {
            's'
        } else if command.iter().any(|byte| matches!(byte, b'\\' | b'<')) {
            // It may be open-ended: a trailing backslash, or a heredoc that is never closed.
            'o'
        } else {
            'n'
        };
        // `eval` would take a leading dash for an option.
        let is_plain = self.on_terminal() && mode == 'n' && words.len() == 1 && command[0] != b'-';
        let plain = syntax.run_plain.filter(|_| is_plain);
        let run = &*syntax.whole.join(plain.unwrap_or(run));
        let (bare, shell) = (syntax.literal, self.shell);
        let line = |(index, word): (usize, &String)| {
            let mut line = Vec::with_capacity(word.len() + 200);
            if index == 0 && self.erases && self.wiring == Wiring::Terminal {
                line.extend_from_slice(syntax.erase.as_bytes());
            }
            let (template, call) = if index + 1 < words.len() {
                (
                    syntax.call,
                    format!("__exitmark_add {bare}{number} {bare}{index} {word}"),
                )
            } else if plain.is_some() {
                (run, format!("__exitmark_go {shell} {number} {word}"))
            } else {
                (
                    run,
                    format!(
                        "__exitmark_run {bare}{shell} {bare}{number} {bare}{index} {bare}{mode} {word}"
                    ),
                )
            };
            self.push_line(&mut line, template, "CALL", &call);
            line
        };
        Ok(words.iter().enumerate().map(line).collect())
    }

    /// A line that the shell answers with a [`Sync`](crate::marker::Kind::Sync) marker. No part of
    /// it opens a quote or names a program, so it does no harm if an interrupt cuts it.
    pub(crate) fn sync(&self, number: u64, aftermath: Option<Aftermath>) -> Vec<u8> {
        let syntax = self.dialect.syntax();
        let mut line = Vec::new();
        if self.wiring == Wiring::Terminal {
            line.extend_from_slice(syntax.erase.as_bytes());
        }
        let (bare, shell) = (syntax.literal, self.shell);
        let aftermath = match aftermath {
            None => "",
            Some(Aftermath::Killed) => " killed",
            Some(Aftermath::Stopped) => " stopped",
        };
        let call = format!("__exitmark_sync_ {bare}{shell} {bare}{number}{aftermath}");
        self.push_line(&mut line, syntax.call, "CALL", &call);
        line
    }

    /// Commands that end the shell, to try in turn.
    pub(crate) fn exits(&self) -> &'static [&'static str] {
        self.dialect.syntax().leave
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub(crate) fn on_terminal(&self) -> bool {
        self.wiring == Wiring::Terminal
    }

    pub(crate) fn marks_stderr(&self) -> bool {
        self.wiring == Wiring::Split
    }

    /// The byte that submits a line.
    pub(crate) fn enter(&self) -> u8 {
        self.dialect.syntax().enter
    }

    fn push_line(&self, out: &mut Vec<u8>, template: &str, slot: &str, value: &str) {
        let (before, after) = template.split_once(slot).unwrap_or((template, ""));
        // The space keeps the line out of fish's history, and of others' where they are set so.
        for part in [" ", before, value, after] {
            out.extend_from_slice(part.as_bytes());
        }
        out.push(self.enter());
    }

    /// The dialect's file without comments and indentation, after this session's settings.
    fn script(&self) -> String {
        let syntax = self.dialect.syntax();
        let flag = |on: bool| String::from(if on { "1" } else { "" });
        let escape = |byte: u8| match self.dialect {
            Dialect::Posix => format!(r"\0{byte:03o}"),
            _ => format!(r"\{byte:03o}"),
        };
        // Stored with its first byte escaped, so that `set` prints no marker.
        let opening = self.format.opening();
        let stop = self.format.stop();
        let link = match self.wiring {
            Wiring::Terminal => "terminal",
            Wiring::Split => "split",
            Wiring::Joined => "joined",
        };
        let settings = [
            ("open", escape(opening.as_bytes()[0]) + &opening[1..]),
            ("stop", escape(stop)),
            (
                "lf",
                if stop == b'\n' {
                    String::new()
                } else {
                    escape(b'\n')
                },
            ),
            ("shell", self.shell.to_string()),
            ("link", link.to_owned()),
            ("unwatched", flag(!self.watched)),
            ("announce", flag(self.announce)),
            ("relayed", flag(self.relayed)),
        ];
        let mut script = String::new();
        for (name, value) in settings {
            let line = syntax.assign.replace("NAME", &format!("__exitmark_{name}"));
            script += &line.replace("TEXT", &format!("'{value}'\n"));
        }
        let code = syntax.script.lines().map(str::trim_start);
        for line in code.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            script.extend([line, "\n"]);
        }
        script
    }
}

pub(crate) fn reject_nul(command: &[u8]) -> Result<(), WrapError> {
    memchr::memchr(0, command).map_or(Ok(()), |at| Err(WrapError::Nul(at)))
}

/// Whether `command` is only blanks and comments.
fn is_blank(command: &[u8]) -> bool {
    command.split(|&byte| byte == b'\n').all(|line| {
        let first = line.iter().find(|byte| !matches!(byte, b' ' | b'\t'));
        matches!(first, None | Some(b'#'))
    })
}
