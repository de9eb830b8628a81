//! The wrapper is the code that we load into a shell, and the line that calls it for each command. It
//! prints a marker before the command, and another with its status after it. This module writes both.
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
pub(crate) mod data;
mod dialect;
#[cfg(feature = "blocking")]
pub(crate) mod helper;
pub(crate) mod hooks;
#[cfg(feature = "blocking")]
pub(crate) mod job;
pub(crate) mod probe;
pub(crate) mod quirks;
mod quote;
pub(crate) mod scope;
mod table;
mod text;
pub(crate) mod typed;
pub(crate) mod user;

use std::fmt::{Display, Write};

pub use self::dialect::Dialect;
#[cfg(feature = "check")]
pub(crate) use self::dialect::Language;
use self::hooks::Hooks;
use self::quote::Quoting;
use self::scope::{Input, Scope};
use self::table::Syntax;
#[cfg(feature = "blocking")]
pub(crate) use self::text::may_leave_processes;
use crate::marker::Format;

/// A command up to this length is typed: the first limit is for a line editor, and the second for a
/// shell without one. A longer command is sent as a payload, which takes a few processes and two more
/// round trips.
const MOST_EDITED: usize = 256;
const MOST_TYPED: usize = 4096;

const NO_INPUT: &str = " </dev/null";

/// A shell that nobody watches exports these, so that no pager waits for a key.
const UNWATCHED: &str =
    "PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat GH_PAGER=cat AWS_PAGER=";
/// A non-interactive shell exports these too. git takes an editor that changes nothing as a yes.
const NON_INTERACTIVE: &str = "EDITOR=false VISUAL=false GIT_EDITOR=true GIT_SEQUENCE_EDITOR=true \
    GIT_TERMINAL_PROMPT=0 GCM_INTERACTIVE=never DEBIAN_FRONTEND=noninteractive \
    APT_LISTCHANGES_FRONTEND=none PIP_NO_INPUT=1";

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
    /// No folder's name holds a NUL.
    #[error("the command's folder holds a NUL byte")]
    NulInFolder,
    /// No shell can export this variable.
    #[error(
        "the variable {0:?} cannot be set: a name is ASCII letters, digits and _, with no digit \
         first, and a value holds no NUL"
    )]
    Variable(String),
    /// The shell cannot give a command input of its own.
    #[error("the command cannot be given its input: {cause}")]
    #[non_exhaustive]
    NoInput {
        /// Why, in words for people.
        cause: String,
    },
    /// The shell's machine lacks something that the command needs.
    #[error("the shell's machine cannot do this: {cause}")]
    #[non_exhaustive]
    Unsupported {
        /// Why, in words for people.
        cause: String,
    },
    /// No user can have this name.
    #[error("{0:?} is not the name of a user")]
    User(String),
}

impl WrapError {
    #[cfg(feature = "blocking")]
    pub(crate) fn helper(cause: &str) -> Self {
        let cause = cause.to_owned();
        Self::Unsupported { cause }
    }

    pub(crate) fn no_input(cause: &str) -> Self {
        let cause = cause.to_owned();
        Self::NoInput { cause }
    }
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

    /// Defines the wrapper's functions. The shell answers with a
    /// [`Ready`](crate::marker::Kind::Ready) marker.
    pub fn setup(&self) -> Vec<u8> {
        let (mut typed, _) = self.setup_lines(self.on_terminal());
        typed.pop();
        typed.extend(self.syntax().after_load.bytes());
        typed.push(self.enter());
        typed
    }

    /// Returns the set-up in a form that bypasses the line editor: a line to type, and a script. The
    /// shell answers the line with a [`Sync`](crate::marker::Kind::Sync) marker. It then reads a
    /// [`preface`](Self::preface) and the script.
    pub(crate) fn loader(&self) -> (Vec<u8>, Vec<u8>) {
        let syntax = self.syntax();
        let (mut data, mut count) = self.setup_lines(false);
        if self.relayed && self.on_terminal() && !syntax.count_tildes.is_empty() {
            let report = self.marker_format("D;?;tildes,%s");
            let lines = syntax.count_tildes.replace("MARKER", &report);
            data.splice(..0, lines.replace("TEXT", typed::TILDES).bytes());
            count += lines.lines().count();
        }
        // The preface's blank line is read too.
        let loader = (syntax.loader.replace("COUNT", &(count + 1).to_string()))
            .replace("MARKER", &self.marker_format("S;?;"));
        let mut line = Vec::new();
        self.push_line(&mut line, "CALL", "CALL", &(loader + syntax.after_load));
        (line, data)
    }

    /// A format for `printf` that prints a marker with this shell's number and these fields.
    fn marker_format(&self, fields: &str) -> String {
        let marker = format!("{}{};{fields}", self.format.opening(), self.shell);
        // The first byte is always escaped, so that the echo is no marker.
        let spell = |(index, byte): (usize, u8)| match byte {
            _ if index > 0 && byte != b']' && byte >= b' ' => char::from(byte).to_string(),
            _ => format!(r"\{byte:03o}"),
        };
        let bytes = marker.bytes().chain([self.format.stop()]);
        bytes.enumerate().map(spell).collect()
    }

    /// Whether the set-up may follow its loader at once, which saves a round trip behind a relay. That is
    /// safe only in bash. The other shells read ahead, or their line editors change line ends.
    pub(crate) fn takes_setup_unasked(&self) -> bool {
        self.relayed && !self.watched && self.dialect == Dialect::Bash
    }

    /// The set-up for a checked link, or why this shell cannot have one.
    pub(crate) fn checked_setup(&self) -> Result<String, &'static str> {
        match (self.syntax().supports_checked_link, self.on_terminal()) {
            (true, true) => Ok(self.script() + &checked::script(&self.format)),
            (true, false) => Err("a checked link needs a terminal"),
            (false, _) => Err("a checked link needs bash or a POSIX shell"),
        }
    }

    /// Returns what a [`loader`](Self::loader) reads before the script. That is a blank line, and with
    /// `drops_unread` a command that has Ctrl-C drop the terminal's unread input.
    pub(crate) fn preface(&self, drops_unread: bool) -> Vec<u8> {
        let mut preface = vec![b' ', self.enter()];
        if drops_unread {
            preface.extend(self.syntax().drop_unread.bytes());
        }
        preface
    }

    /// Returns the lines of the set-up, and how many they are.
    fn setup_lines(&self, editor: bool) -> (Vec<u8>, usize) {
        let syntax = self.syntax();
        let [first, next, run] = syntax.load;
        let words = syntax.quoting.words(self.script().as_bytes(), editor);
        let mut lines = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let template = if index == 0 { first } else { next };
            self.push_line(&mut lines, template, "TEXT", word);
        }
        self.push_line(&mut lines, "TEXT", "TEXT", run);
        (lines, words.len() + 1)
    }

    /// Runs `command` as if it were typed, between a begin and an end marker that carry `number`.
    ///
    /// # Errors
    ///
    /// If this shell cannot take the command; see [`WrapError`].
    pub fn command(&self, number: u64, command: &[u8]) -> Result<Vec<u8>, WrapError> {
        let lines = self.lines(number, command, &Scope::default(), Hooks::default());
        Ok(lines?.concat())
    }

    /// The lines for a command. Nothing runs until the last is typed.
    pub(crate) fn lines(
        &self,
        number: u64,
        command: &[u8],
        scope: &Scope,
        hooks: Hooks,
    ) -> Result<Vec<Vec<u8>>, WrapError> {
        let syntax = self.syntax();
        let run = self.run_line(command, scope)?;
        let input = self.redirection(scope, hooks);
        let has_hooks = hooks.lengthens_line();
        // A blank command would report the status of the command before it, so it is replaced by one
        // that does nothing.
        let command = if text::is_blank(command) {
            syntax.nothing.as_bytes()
        } else {
            command
        };
        let mode = mode(command, scope);
        let mut words = syntax.quoting.words(command, self.is_edited());
        let last = words.pop_if(|word| !self.on_terminal() || hooks.leave_room_for(word));
        let last = last.unwrap_or_else(|| "''".to_owned());
        let mut lines: Vec<_> = (words.iter().enumerate())
            .map(|(index, word)| self.call_line(&self.call("add", &[&number, &index], word)))
            .collect();
        let plain = syntax.run_plain.filter(|(_, unless)| {
            let is_lean = !self.is_checked && mode == 'n' && words.is_empty();
            let has_usual_input = input == if self.on_terminal() { "" } else { NO_INPUT };
            let is_scoped = scope.has_own_options || !has_usual_input || has_hooks;
            is_lean && !is_scoped && !unless.iter().any(|word| text::holds(command, word))
        });
        lines.push(match plain {
            Some((on_terminal, _)) => {
                let call = self.call("go", &[&self.shell, &number], &last) + " _";
                match self.on_terminal() {
                    true => self.last_line(on_terminal, &call),
                    false => self.last_line(&run.replace("INPUT", &input), &call),
                }
            }
            None => {
                let call = self.call("run", &[&self.shell, &number, &words.len(), &mode], &last);
                let run = self.with_hooks(&run.replace("INPUT", &input), number, hooks);
                self.last_line(&run, &call)
            }
        });
        self.erase_before(&mut lines[0]);
        Ok(lines)
    }

    pub(crate) fn sends_as_data(&self, command: &[u8]) -> bool {
        let most = if self.is_edited() {
            MOST_EDITED
        } else {
            MOST_TYPED
        };
        self.takes_data && command.len() > most && !text::is_blank(command)
    }

    /// A line that has the shell read [`Data`](data::Data) for the command of this `number`. It asks
    /// for them by a [`Sync`](crate::marker::Kind::Sync) marker with that number, and says by one with
    /// `receipt`, and a status, whether they have all come.
    pub(crate) fn take(&self, number: u64, receipt: u64, payload: Payload) -> Vec<u8> {
        let payload = match payload {
            Payload::Text => "text",
            Payload::Input => "input",
        };
        let mut line = self.call_line(&self.call("take", &[&number, &receipt, &payload], ""));
        self.erase_before(&mut line);
        line
    }

    /// The lines that give a command its input on a checked link, which cannot carry payloads.
    pub(crate) fn store(&self, input: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let words = Quoting::Printf.words(input, false);
        let count = words.len();
        let words = words.into_iter().enumerate();
        words
            .map(move |(index, word)| self.call_line(&self.call("store", &[&index, &count], &word)))
    }

    /// A line that removes the input of a command that will not run.
    pub(crate) fn unlink(&self) -> Vec<u8> {
        self.call_line(&self.call("unlink", &[], ""))
    }

    /// The line that runs what the shell has taken, which is `command`.
    pub(crate) fn run_taken(
        &self,
        number: u64,
        command: &[u8],
        scope: &Scope,
        hooks: Hooks,
    ) -> Result<Vec<u8>, WrapError> {
        let mode = mode(command, scope);
        let call = self.call("run", &[&self.shell, &number, &"taken", &mode], "''");
        let run = self.run_line(command, scope)?;
        let run = run.replace("INPUT", &self.redirection(scope, hooks));
        Ok(self.last_line(&self.with_hooks(&run, number, hooks), &call))
    }

    /// Returns the redirections that give a command its input, and any output of its own.
    fn redirection(&self, scope: &Scope, hooks: Hooks) -> String {
        let output = match scope.answers_session {
            true => self.syntax().scope.to_session,
            false => "",
        };
        let input = match scope.input {
            _ if hooks.streams_input => "",
            Input::Unsent(_) | Input::Stored if self.is_checked => {
                r#" <"$__exitmark_input$__exitmark_gap""#
            }
            Input::Unsent(_) | Input::Stored => r#" <"$__exitmark_input""#,
            Input::Usual if self.on_terminal() && !self.is_non_interactive => "",
            Input::Terminal if self.on_terminal() => "",
            Input::Usual | Input::Terminal | Input::Empty => NO_INPUT,
        };
        [output, input, &hooks.redirections(scope.piped)].concat()
    }

    /// The template of the line that runs `command`.
    pub(crate) fn run_line(
        &self,
        command: &[u8],
        scope: &Scope,
    ) -> Result<&'static str, WrapError> {
        let syntax = self.syntax();
        match scope.input {
            Input::Empty | Input::Unsent(_) if !syntax.run.contains("INPUT") => {
                return Err(WrapError::no_input("this shell has no such redirection"));
            }
            Input::Unsent(ref input) if self.is_checked && input.len() > 4 << 20 => {
                return Err(WrapError::no_input("a checked link takes at most 4 MiB"));
            }
            Input::Unsent(_) if !self.takes_data && !self.is_checked => {
                return Err(WrapError::no_input("that needs /bin/sh and sed"));
            }
            _ => {}
        }
        reject_nul(command)?;
        if syntax.quoting == Quoting::Percent && str::from_utf8(command).is_err() {
            return Err(WrapError::NotUtf8);
        }
        match self.wiring {
            Wiring::Terminal => Ok(syntax.run),
            _ => syntax
                .run_piped
                .ok_or(WrapError::NeedsTerminal(self.dialect)),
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

    fn last_line(&self, template: &str, call: &str) -> Vec<u8> {
        let syntax = self.syntax();
        let mut line = Vec::with_capacity(call.len() + 200);
        self.push_line(&mut line, &syntax.whole.join(template), "CALL", call);
        line.extend(self.end_line());
        line
    }

    /// The line that follows a command's own, in case the shell drops the rest of that. It is often empty.
    fn end_line(&self) -> Vec<u8> {
        let mut line = Vec::new();
        if let Some(end) = self.syntax().end_piped.filter(|_| !self.on_terminal()) {
            self.push_line(&mut line, "CALL", "CALL", end);
        }
        line
    }

    fn erase_before(&self, line: &mut Vec<u8>) {
        if self.on_terminal() && self.erases && !self.is_checked {
            line.splice(..0, self.syntax().erase.bytes());
        }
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

    /// The dialect's file without comments and indentation, after this session's settings.
    fn script(&self) -> String {
        let syntax = self.dialect.syntax();
        let flag = |on: bool| String::from(if on { "1" } else { "" });
        let escape = |byte: u8| syntax.quoting.marker_byte(byte);
        // Stored with its first byte escaped, so that `set` prints no marker.
        let opening = self.format.opening();
        let stop = self.format.stop();
        let link = match self.wiring {
            Wiring::Terminal => "terminal",
            Wiring::Split => "split",
            Wiring::Joined => "joined",
        };
        let exports = [
            if self.watched { "" } else { UNWATCHED },
            if self.is_non_interactive {
                NON_INTERACTIVE
            } else {
                ""
            },
        ];
        let receiver = format!("shell={}\n", self.pid) + &code(data::RECEIVER);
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
            ("token", self.token.clone()),
            ("unwatched", flag(!self.watched)),
            ("announce", flag(self.announce)),
            ("relayed", flag(self.relayed)),
            ("exports", exports.join(" ").trim().to_owned()),
            ("closer", code(include_str!("close.sh"))),
            ("receiver", receiver),
        ];
        let mut script = String::new();
        for (name, value) in settings {
            let line = syntax.assign.replace("NAME", &format!("__exitmark_{name}"));
            script += &line.replace("TEXT", &format!("'{value}'\n"));
        }
        #[cfg(feature = "blocking")]
        if self.has_helper {
            let helper = self.dialect.quote(self.helper().as_bytes());
            let line = syntax.assign.replace("NAME", "__exitmark_helper");
            script += &line.replace("TEXT", &String::from_utf8_lossy(&helper));
            script += "\n";
        }
        script + &self.hook_functions() + &code(syntax.script)
    }
}

pub(crate) fn reject_nul(command: &[u8]) -> Result<(), WrapError> {
    memchr::memchr(0, command).map_or(Ok(()), |at| Err(WrapError::Nul(at)))
}

/// The letter that tells `run` how to treat a command. `docs/dialects.md` explains each.
fn mode(command: &[u8], scope: &Scope) -> char {
    match scope.runs_in_subshell() {
        true => 's',
        false if !text::takes_another_line(command) => 'o',
        false if scope.answers_session => 'r',
        false => 'n',
    }
}

/// Shell code without its comments and indentation.
fn code(file: &str) -> String {
    let lines = file.lines().map(str::trim_start);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    code.flat_map(|line| [line, "\n"]).collect()
}
