//! Writes the lines that run one command, and those that first bring its long text or its input.

use super::hooks::Hooks;
use super::quote::Quoting;
use super::scope::{Input, Scope};
use super::{Payload, Wiring, WrapError, Wrapper, reject_nul, text};

/// A command up to this length is typed: the first limit is for a line editor, and the second for a
/// shell without one. A longer command is sent as a payload, which takes a few processes and two more
/// round trips.
const MOST_EDITED: usize = 256;
const MOST_TYPED: usize = 4096;

const NO_INPUT: &str = " </dev/null";

impl Wrapper {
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

    /// A line that has the shell read [`Data`](super::data::Data) for the command of this `number`. It asks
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

    fn last_line(&self, template: &str, call: &str) -> Vec<u8> {
        let syntax = self.syntax();
        let mut line = Vec::with_capacity(call.len() + 200);
        self.push_line(&mut line, &syntax.whole.join(template), "CALL", call);
        line.extend(self.end_line());
        line
    }

    /// The line that follows a command's own, in case the shell drops the rest of that. It is often empty.
    pub(super) fn end_line(&self) -> Vec<u8> {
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
