//! The wrapper is the code that we load into a shell, and the line that calls it for each command. It
//! prints a marker before the command, and another with its status after it. This module writes both:
//! `setup.rs` the code, and `command.rs` the line.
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

pub(crate) mod batch;
pub(crate) mod checked;
mod command;
pub(crate) mod data;
mod dialect;
mod error;
#[cfg(feature = "blocking")]
pub(crate) mod helper;
pub(crate) mod hooks;
#[cfg(feature = "blocking")]
pub(crate) mod job;
pub(crate) mod probe;
pub(crate) mod quirks;
mod quote;
pub(crate) mod scope;
mod setup;
mod table;
mod text;
pub(crate) mod typed;
pub(crate) mod user;

use std::fmt::{Display, Write};

pub use self::dialect::Dialect;
#[cfg(feature = "check")]
pub(crate) use self::dialect::Language;
pub use self::error::WrapError;
pub(crate) use self::error::reject_nul;
use self::table::Syntax;
#[cfg(feature = "blocking")]
pub(crate) use self::text::may_leave_processes;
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

/// What an interrupt has left for the shell to tidy up.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aftermath {
    /// A program had no chance to put the terminal's modes back.
    Killed,
    /// A program was suspended, and is still there as a stopped job. It too may have left the modes
    /// changed.
    Stopped,
}

/// Whether a long payload is the command's text or its input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Payload {
    Text,
    Input,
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
    /// This number tells the shell from those around it, so that a line that reaches another shell runs
    /// nothing.
    pub(crate) shell: u64,
    /// The shell prints a marker at every prompt. That is for links on which Ctrl-C discards pending
    /// output.
    pub(crate) announce: bool,
    /// The process that we started is not the shell, but a relay such as `ssh`. So the shell prints a
    /// marker as it exits.
    pub(crate) relayed: bool,
    /// The line is erased before each command, since someone may have typed there unseen.
    pub(crate) erases: bool,
    /// The shell has said that it can take [`Data`](data::Data).
    pub(crate) takes_data: bool,
    /// Programs are kept from asking questions.
    pub(crate) is_non_interactive: bool,
    /// Its lines go in [frames](checked), past any line editor.
    pub(crate) is_checked: bool,
    /// The shell has the helper script, or gets it with its set-up.
    pub(crate) has_helper: bool,
    /// The process id of the shell, or 0 if that is not known.
    pub(crate) pid: u32,
    /// The word that ends the [dropping of keys](hooks::Hooks::drops_keys). Nobody can guess it.
    pub(crate) token: String,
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
            takes_data: false,
            is_non_interactive: false,
            is_checked: false,
            has_helper: false,
            pid: 0,
            token: String::new(),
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

    /// A line that the shell answers with a [`Sync`](crate::marker::Kind::Sync) marker. No part of
    /// it opens a bracket or names a program, so it does no harm if an interrupt cuts it.
    pub(crate) fn sync(&self, number: u64, aftermath: Option<Aftermath>) -> Vec<u8> {
        let call = match aftermath {
            None => self.call("sync_", &[&self.shell, &number], ""),
            Some(Aftermath::Killed) => self.call("sync_", &[&self.shell, &number, &"killed"], ""),
            Some(Aftermath::Stopped) => self.call("sync_", &[&self.shell, &number, &"stopped"], ""),
        };
        let erase = if self.on_terminal() && !self.is_checked {
            self.syntax().erase
        } else {
            ""
        };
        [erase.as_bytes(), &self.call_line(&call)].concat()
    }

    /// The keys that prepare the shell for being closed.
    /// The shell answers with two [`Sync`](crate::marker::Kind::Sync) markers, the last with status 0.
    #[cfg(feature = "blocking")]
    pub(crate) fn close(&self, number: u64) -> Vec<u8> {
        let (syntax, mut line) = (self.syntax(), Vec::new());
        let call = self.call("close", &[&number], "");
        self.push_line(&mut line, syntax.close, "CALL", &call);
        let erase = if self.on_terminal() { syntax.erase } else { "" };
        [erase.as_bytes(), &line].concat()
    }

    /// A call of one of the wrapper's functions, whose last argument is the quoted `word`, if any.
    fn call(&self, function: &str, arguments: &[&dyn Display], word: &str) -> String {
        let literal = self.syntax().literal;
        let mut call = String::with_capacity(word.len() + 64);
        call.extend(["__exitmark_", function]);
        for argument in arguments {
            // Writing to a `String` cannot fail.
            let _ = write!(call, " {literal}{argument}");
        }
        if !word.is_empty() {
            call.extend([" ", word]);
        }
        call
    }

    fn call_line(&self, call: &str) -> Vec<u8> {
        let mut line = Vec::new();
        self.push_line(&mut line, self.syntax().call, "CALL", call);
        line
    }

    /// Whether a terminal echoes what is typed just as it is.
    #[inline]
    pub(crate) fn has_plain_echo(&self) -> bool {
        self.on_terminal() && !self.is_checked && !self.is_edited()
    }

    /// Whether what is typed passes through a line editor.
    fn is_edited(&self) -> bool {
        self.on_terminal()
            && !self.is_checked
            && (self.watched || self.syntax().quirks.always_edits)
    }

    fn syntax(&self) -> &'static Syntax {
        self.dialect.syntax()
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
}

/// Shell code without its comments and indentation.
fn code(file: &str) -> String {
    let lines = file.lines().map(str::trim_start);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    code.flat_map(|line| [line, "\n"]).collect()
}
