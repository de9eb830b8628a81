//! Parses the expansions within a word: variables, `${…}`, arithmetic, and command substitutions
//! with `$(…)` or backticks. It records the commands that they run and the variables that they set.

use super::reader::Reader;
use super::word::{Quoting, UNKNOWN, Word};
use super::{is_name, is_name_char};
use crate::check::refusal::Fault;

const SPECIAL_PARAMETERS: &str = "@*#?-$!";

impl Reader<'_> {
    pub(super) fn dollar(&mut self, word: &mut Word, quoting: Quoting) -> Result<(), Fault> {
        let start = self.at;
        let bare = quoting == Quoting::Bare;
        self.at += 1;
        let mut name = String::new();
        let mut splits = bare;
        match self.peek() {
            Some('(') if self.eat("((") => {
                word.absorb(self.arithmetic(start)?);
                splits = false;
            }
            Some('(') => {
                self.at += 1;
                self.substitution(word)?;
            }
            Some('{') => {
                self.at += 1;
                name = self.nested(|reader| reader.parameter(start, word, quoting))?;
            }
            Some('[') => {
                return Err(self.syntax(
                    start,
                    "`$[…]` is obsolete; write `$((…))`",
                    "Write `$((…))`.",
                ));
            }
            Some('\'') if bare => return self.escape_quoted(start, word),
            // bash translates `$"…"` and dash keeps the `$`. The quotes are read next.
            Some('"') if bare => splits = false,
            Some(c) if c.is_ascii_digit() || SPECIAL_PARAMETERS.contains(c) => {
                self.at += 1;
                splits |= c == '@';
                word.process_id =
                    word.text.is_empty() && matches!(c, '$' | '!') && !self.sees_word();
            }
            Some(c) if is_name_char(c) => name = self.name(),
            _ => {
                word.push('$', self.origins[start]);
                return Ok(());
            }
        }
        word.splits |= splits;
        word.home |= name == "HOME" && word.at_path_start();
        word.push(UNKNOWN, self.origins[start]);
        Ok(())
    }

    fn name(&mut self) -> String {
        let mut name = String::new();
        while let Some(c) = self.peek().filter(|&c| is_name_char(c)) {
            name.push(c);
            self.at += 1;
        }
        name
    }

    /// Reads commands up to and including the `)` that closes a substitution.
    pub(super) fn substitution(&mut self, word: &mut Word) -> Result<(), Fault> {
        word.scripts
            .push(self.nested(|reader| reader.script(true))?);
        Ok(())
    }

    pub(super) fn backticks(&mut self, word: &mut Word, quoting: Quoting) -> Result<(), Fault> {
        let start = self.at;
        self.at += 1;
        let mut inside = Word::default();
        while !self.eat("`") {
            if self.peek().is_none() {
                return Err(self.syntax(
                    start,
                    "a backtick is not closed",
                    "Write `$(…)` for a command, or put a backtick that is text in single quotes.",
                ));
            }
            if quoting == Quoting::Implied && self.rest().starts_with("\\\"") {
                return Err(self.syntax(
                    start,
                    "shells differ on `\\\"` in these backticks",
                    "Write `$(…)` instead of backticks.",
                ));
            }
            self.take_unescaped(&mut inside, quoting);
        }
        let script = self.nested(|reader| super::parse_word(&inside, reader.depth))?;
        self.bash_only |= script.bash_only.is_some();
        word.scripts.push(script);
        word.splits |= quoting == Quoting::Bare;
        word.push(UNKNOWN, self.origins[start]);
        Ok(())
    }

    /// Reads `$'…'` from its quote. Its value counts as unknown, since older shells keep the `$`.
    fn escape_quoted(&mut self, start: usize, word: &mut Word) -> Result<(), Fault> {
        let mut inside = Word::default();
        self.single_quoted(&mut inside)?;
        if ends_in_escape(&inside.text) {
            return Err(self.syntax(
                start,
                "shells differ on where `$'…\\'…'` ends",
                "Use double quotes for text that holds a `'`.",
            ));
        }
        word.mark_quoted();
        word.push(UNKNOWN, self.origins[start]);
        Ok(())
    }

    /// Reads `${…}` from after its brace, and gives the parameter's name.
    fn parameter(
        &mut self,
        start: usize,
        word: &mut Word,
        quoting: Quoting,
    ) -> Result<String, Fault> {
        // `${ cmd; }` in ksh and bash 5.3, and zsh's `${(e)x}`, run commands.
        let known = |c| is_name_char(c) || SPECIAL_PARAMETERS.contains(c);
        if !self.peek().is_some_and(known) {
            return Err(self.syntax(start, "`${` is not followed by a parameter", "Write `${name}`, or `$(…)` for a command; put a `$` that is text in single quotes."));
        }
        let name = self.name();
        if self.sees("=") || self.sees(":=") {
            word.sets.push(name.clone());
        }
        let is_harmless = ["}", ":-", "-", ":+", "+", "#", "%"]
            .iter()
            .any(|next| self.sees(next));
        word.may_abort |= !(is_harmless && is_name(&name));
        let mut inside = Word::default();
        while !self.eat("}") {
            match self.peek() {
                None => return Err(self.syntax(start, "`${` is not closed", "Close it with `}`.")),
                Some('@') if self.eat("@P}") => {
                    return Err(Fault::opaque(
                        &self.span(start),
                        "`@P` runs the commands in a variable",
                        "Use the variable without `@P`.",
                    ));
                }
                Some('\'') => {
                    // These quotes do not quote in a subscript, nor always inside double quotes.
                    let mut quoted = Word::default();
                    self.single_quoted(&mut quoted)?;
                    let text = &quoted.text;
                    let ends_early = text.contains(['}', '"']) || text.ends_with('\\');
                    if ["$(", "${", "$\\", "`"].iter().any(|s| text.contains(s))
                        || (quoting != Quoting::Bare && ends_early)
                    {
                        return Err(self.syntax(
                            start,
                            "shells differ on these quotes in `${…}`",
                            "Put the quoted text in a variable first, and use that inside `${…}`.",
                        ));
                    }
                }
                Some('"') => self.double_quoted(&mut inside)?,
                Some('$' | '`') if quoting != Quoting::Bare => {
                    self.quoted_part(&mut inside, Quoting::Implied)?;
                }
                Some('<' | '>') if quoting != Quoting::Bare => {
                    if self.sees("<(") || self.sees(">(") {
                        return Err(self.syntax(
                            start,
                            "shells differ on `<(` in `\"${…}\"`",
                            "Put the text in a variable first, and use that inside `${…}`.",
                        ));
                    }
                    self.take(&mut inside);
                }
                Some(_) => self.bare_part(&mut inside)?,
            }
        }
        word.splits |= inside.text.starts_with(['@', '!']) || inside.text.starts_with("[@]");
        word.absorb(inside);
        Ok(name)
    }

    /// Reads arithmetic from after its `((`, up to and including its `))`.
    pub(super) fn arithmetic(&mut self, start: usize) -> Result<Word, Fault> {
        let mut inside = Word::default();
        let mut open = 0_usize;
        self.nested(|reader| {
            loop {
                match reader.peek() {
                    Some(')') if open == 0 && reader.eat("))") => return Ok(()),
                    Some(')') if open > 0 => open -= 1,
                    Some('(') => open += 1,
                    Some('"') => {
                        reader.double_quoted(&mut inside)?;
                        continue;
                    }
                    None | Some(')' | '\'' | '\\') => {
                        let what = "this is not arithmetic; for a subshell write `( (`";
                        let hint =
                            "Close arithmetic with `))`, or put a space between the two `(`.";
                        return Err(reader.syntax(start, what, hint));
                    }
                    Some(_) => {}
                }
                reader.quoted_part(&mut inside, Quoting::Implied)?;
            }
        })?;
        let names = inside.text.split(|c| !is_name_char(c));
        (inside.sets).extend(names.filter(|name| !name.is_empty()).map(str::to_owned));
        inside.span = self.span(start);
        inside.may_abort = true;
        Ok(inside)
    }
}

/// Whether `text` ends in a backslash that is not itself escaped.
pub(super) fn ends_in_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&b| b == b'\\').count() % 2 == 1
}
