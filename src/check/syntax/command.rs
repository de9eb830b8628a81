//! Parses a simple command into its assignments, words and redirections.

use super::heredoc::{Heredocs, Opening};
use super::reader::Reader;
use super::word::{UNKNOWN, Word};
use super::{BUILTINS, Kind, Redirect, Simple, Target, is_name};
use crate::check::refusal::Fault;

/// The redirection operators. Longer ones come first, so that a prefix does not match in their
/// place.
const REDIRECTIONS: &[&str] = &[
    "<<<", "<<-", "&>>", "<<", "<&", "<>", ">>", ">&", ">|", "&>", "<", ">",
];

impl Reader<'_> {
    /// Reads a simple command, or the `name()` of a function.
    pub(super) fn simple(&mut self, heredocs: &mut Heredocs) -> Result<Kind, Fault> {
        let mut simple = Simple::default();
        let mut end = self.at;
        let mut ended_in_sh = false;
        loop {
            self.skip_blanks();
            let start = self.at;
            ended_in_sh |= self.sees("&>");
            if let Some(redirect) = self.redirect(heredocs)? {
                simple.redirects.push(redirect);
            } else if self.sees_word() {
                let mut word = self.word()?;
                if ended_in_sh {
                    return Err(self.syntax(
                        start,
                        "sh runs the words after `&> file` as a command",
                        "Write `>file 2>&1`, at the end of the command.",
                    ));
                }
                if word.is_assignment() && word.text.ends_with('=') && self.eat("(") {
                    self.array(start, &mut word, heredocs)?;
                }
                if let Some(variable) = self.descriptor_variable(&word) {
                    self.bash_only = true;
                    simple.assignments.push(variable);
                } else if simple.words.is_empty() && word.is_assignment() {
                    // dash takes `x+=1` and `x[0]=1` for a command's name.
                    let name = word.assigned_name().unwrap_or_default();
                    self.bash_only |= !word.text[name.len()..].starts_with('=');
                    simple.assignments.push(word);
                } else {
                    simple.words.push(word);
                }
            } else {
                break;
            }
            end = self.at;
        }
        let start = self.at;
        if self.eat("(") {
            self.skip_blanks();
            let alone = simple.assignments.is_empty() && simple.redirects.is_empty();
            return match simple.words.pop() {
                Some(name) if alone && simple.words.is_empty() && self.eat(")") => {
                    self.function(name)
                }
                _ => Err(self.syntax(
                    start,
                    "an unquoted `(` in a command",
                    "Quote the parentheses, or put a backslash before each.",
                )),
            };
        }
        self.at = end;
        Ok(Kind::Simple(simple))
    }

    /// Recognises `{name}>file`, in which bash takes `name` for a variable to set and not for a
    /// word.
    fn descriptor_variable(&mut self, word: &Word) -> Option<Word> {
        let inside = word.text.strip_prefix('{')?.strip_suffix('}')?;
        let name = inside.split_once('[').map_or(inside, |(name, _)| name);
        let is_plain = word.first_quote.is_none() && is_name(name);
        (is_plain && (self.sees("<") || self.sees(">"))).then(|| {
            let mut variable = word.slice(1..word.text.len() - 1);
            variable.absorb(word.clone());
            variable
        })
    }

    pub(super) fn function(&mut self, name: Word) -> Result<Kind, Fault> {
        if name.literal().is_none() || name.first_quote.is_some() {
            return Err(self.syntax(
                self.at,
                "a function's name must be a plain word",
                "Name the function with letters, digits and `_` only.",
            ));
        }
        // dash rejects an odd name, and that of a special builtin, as it parses.
        self.bash_only |= !is_name(&name.text) || BUILTINS.contains(&&*name.text);
        Ok(Kind::Function(name))
    }

    /// Reads the elements of `name=(…)` into `word`.
    fn array(
        &mut self,
        start: usize,
        word: &mut Word,
        heredocs: &mut Heredocs,
    ) -> Result<(), Fault> {
        self.bash_only = true;
        loop {
            self.skip_lines(heredocs)?;
            if self.eat(")") {
                break;
            }
            word.absorb(self.expect_word("an array is not closed", "Close the array with `)`.")?);
        }
        word.push(UNKNOWN, self.origins[start]);
        word.span = self.span(start);
        if self.sees_word() {
            return Err(self.syntax(
                start,
                "text follows an array's `)`",
                "Put a space or `;` after the `)`.",
            ));
        }
        Ok(())
    }

    /// Reads a redirection, if one comes next.
    pub(super) fn redirect(&mut self, heredocs: &mut Heredocs) -> Result<Option<Redirect>, Fault> {
        let start = self.at;
        let mut descriptor = String::new();
        while let Some(digit) = self.peek().filter(char::is_ascii_digit) {
            descriptor.push(digit);
            self.at += 1;
        }
        let in_word = self.sees_word() || (!descriptor.is_empty() && self.sees("&"));
        let Some(operator) = self.eat_any(REDIRECTIONS).filter(|_| !in_word) else {
            self.at = start;
            return Ok(None);
        };
        // dash takes one digit as a descriptor, and more as a word.
        self.bash_only |= matches!(operator, "<<<" | "&>" | "&>>") || descriptor.len() > 1;
        self.skip_blanks();
        // bash ends the word at the dash of `>&-x`.
        if operator.ends_with('&') && self.eat("-") {
            if self.sees_word() {
                return Err(self.syntax(
                    start,
                    "text follows the `-` that closes a descriptor",
                    "Put a space after `>&-`.",
                ));
            }
            self.at = start + self.text[start..self.at].rfind('-').unwrap_or(0);
        }
        if !self.sees_word() {
            return Err(self.syntax(
                start,
                "a redirection has no target",
                "Name a file after `<` or `>`, or quote the sign if it is text.",
            ));
        }
        let word = self.word()?;
        if operator == ">&" && word.text.contains(['$', '`', '(']) {
            return Err(Fault::opaque(
                &word.span,
                "bash expands the word after `>&` twice",
                "Write `>file 2>&1`, or give a descriptor as a digit.",
            ));
        }
        // dash rejects `>&file` as it parses.
        let is_descriptor = matches!(word.text.as_bytes(), [b'0'..=b'9' | b'-']);
        self.bash_only |= operator.ends_with('&') && !is_descriptor;
        // In `> 2>x` the digits belong to the second redirection, which leaves the first no target.
        let digits = word.first_quote.is_none() && word.text.bytes().all(|b| b.is_ascii_digit());
        if digits && (self.sees("<") || self.sees(">")) {
            return Err(self.syntax(
                start,
                "a redirection has no target",
                "Name a file after `<` or `>`, or quote the sign if it is text.",
            ));
        }
        let target = match operator {
            "<<<" => Target::Text(word),
            "<<" | "<<-" if word.text.contains([UNKNOWN, '\n']) => {
                return Err(self.syntax(
                    start,
                    "a heredoc's delimiter must be plain text",
                    "Use a plain word, as in `<<'EOF'`.",
                ));
            }
            "<<" | "<<-" => {
                heredocs.waiting.push(Opening {
                    delimiter: word,
                    strip_tabs: operator == "<<-",
                });
                Target::Heredoc(heredocs.bodies.len() + heredocs.waiting.len() - 1)
            }
            _ => Target::File(word),
        };
        let stdin = if descriptor.is_empty() {
            operator.starts_with('<')
        } else {
            descriptor.bytes().all(|digit| digit == b'0')
        };
        Ok(Some(Redirect {
            operator,
            stdin,
            target,
        }))
    }
}
