//! Parses one shell word. It removes the quotes, and records which parts of the word's value are
//! known only when the command runs.

use std::ops::Range;

use super::reader::Reader;
use super::{Script, is_name, is_name_char};
use crate::check::refusal::{Fault, Reason};

/// Stands in a word's text for a part that is known only at run time. No shell text holds a NUL.
pub(in crate::check) const UNKNOWN: char = '\0';

#[derive(Debug, Clone, Default)]
pub(in crate::check) struct Word {
    pub(in crate::check) span: Range<usize>,
    /// The value without its quotes, and with a [`UNKNOWN`] for each expansion.
    pub(in crate::check) text: String,
    /// For each byte of `text`, where it stands in the outermost text.
    pub(super) origins: Vec<usize>,
    /// How long `text` was at the first quote or backslash.
    pub(super) first_quote: Option<usize>,
    /// An expansion may turn it into any number of words.
    pub(in crate::check) splits: bool,
    pub(in crate::check) wildcard: bool,
    /// It has a brace expansion, `{a,b}` or `{1..3}`.
    pub(in crate::check) braces: bool,
    /// It starts with `~` or `$HOME`, or has one after `=` or `:`.
    pub(in crate::check) home: bool,
    /// Expanding it may be an error that ends a script, as `${x?}` and `$((1/0))` are.
    pub(in crate::check) may_abort: bool,
    /// It is `$$` or `$!`.
    pub(in crate::check) process_id: bool,
    /// The substitutions in it.
    pub(in crate::check) scripts: Vec<Script>,
    /// The variables that expanding it may set.
    pub(in crate::check) sets: Vec<String>,
}

/// What surrounds an expansion.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Bare,
    Double,
    /// A heredoc, arithmetic, or `"${…}"`: like double quotes, but shells differ on `\"`.
    Implied,
}

impl Word {
    /// A word that stands for any number of unknown arguments. An error about it points at `span`.
    pub(in crate::check) fn unknown(span: &Range<usize>) -> Self {
        let mut word = Self {
            span: span.clone(),
            splits: true,
            ..Self::default()
        };
        word.push(UNKNOWN, span.start);
        word
    }

    /// The value, if it is the same whenever and wherever the word is expanded.
    pub(in crate::check) fn literal(&self) -> Option<&str> {
        (self.is_single() && !self.home && !self.text.contains(UNKNOWN)).then_some(&self.text)
    }

    pub(in crate::check) fn must_be_literal(&self) -> Result<&str, Fault> {
        self.literal().ok_or_else(|| self.not_literal())
    }

    pub(in crate::check) fn not_literal(&self) -> Fault {
        Fault::new(&self.span, Reason::NotLiteral)
    }

    /// Whether it expands to exactly one word.
    pub(in crate::check) fn is_single(&self) -> bool {
        !(self.splits || self.wildcard || self.braces)
    }

    /// The variable that it sets, if it has the form of an assignment.
    pub(in crate::check) fn assigned_name(&self) -> Option<&str> {
        let end = self.text.find(|c| !is_name_char(c))?;
        let (name, rest) = self.text.split_at(end);
        let element = rest.starts_with('[') && (rest.contains("]=") || rest.contains("]+="));
        let assigns = element || rest.starts_with('=') || rest.starts_with("+=");
        (is_name(name) && assigns).then_some(name)
    }

    /// Whether the shell takes it as an assignment when it stands before a command.
    pub(super) fn is_assignment(&self) -> bool {
        self.assigned_name().is_some_and(|name| {
            let sign = name.len() + usize::from(self.text[name.len()..].starts_with('+'));
            self.first_quote.is_none_or(|quote| quote > sign)
        })
    }

    /// A part of the value, as in `--option=part`.
    pub(in crate::check) fn slice(&self, part: Range<usize>) -> Self {
        let origins = self.origins[part.clone()].to_vec();
        Self {
            span: match (origins.first(), origins.last()) {
                (Some(&first), Some(&last)) if !self.text.contains(UNKNOWN) => first..last + 1,
                _ => self.span.clone(),
            },
            text: self.text[part].to_owned(),
            origins,
            splits: self.splits,
            wildcard: self.wildcard,
            braces: self.braces,
            home: self.home,
            ..Self::default()
        }
    }

    /// The word after `find` or `xargs` has put something in place of each `placeholder`.
    pub(in crate::check) fn with_unknown(&self, placeholder: &str) -> Self {
        let mut word = self.slice(0..self.text.len());
        word.span = self.span.clone();
        let unknown = UNKNOWN.to_string().repeat(placeholder.len());
        word.text = word.text.replace(placeholder, &unknown);
        word
    }

    /// Literal words joined by spaces, as `eval` joins them.
    pub(in crate::check) fn join(words: &[Self]) -> Self {
        let mut joined = Self::default();
        for (index, word) in words.iter().enumerate() {
            if index == 0 {
                joined.span.start = word.span.start;
            } else {
                joined.push(' ', joined.span.end);
            }
            joined.text.push_str(&word.text);
            joined.origins.extend(&word.origins);
            joined.span.end = word.span.end;
        }
        joined
    }

    pub(super) fn push(&mut self, c: char, origin: usize) {
        self.text.push(c);
        self.origins.extend(origin..origin + c.len_utf8());
    }

    pub(super) fn mark_quoted(&mut self) {
        self.first_quote.get_or_insert(self.text.len());
    }

    /// Whether a path could start at the end of the text so far.
    pub(super) fn at_path_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with(['=', ':'])
    }

    /// Adds the commands and assignments of a `part` whose text does not appear in the value.
    pub(super) fn absorb(&mut self, part: Self) {
        self.scripts.extend(part.scripts);
        self.sets.extend(part.sets);
        self.may_abort |= part.may_abort;
    }
}

impl Reader<'_> {
    /// Moves the next character into `word`, as it is.
    pub(super) fn take(&mut self, word: &mut Word) {
        if let Some(c) = self.rest().chars().next() {
            word.push(c, self.origins[self.at]);
            self.at += c.len_utf8();
        }
    }

    /// Reads the word that must come next on this line, or fails with `missing`.
    pub(super) fn expect_word(
        &mut self,
        missing: &'static str,
        hint: &'static str,
    ) -> Result<Word, Fault> {
        let start = self.at;
        self.skip_blanks();
        if self.sees_word() {
            self.word()
        } else {
            Err(self.syntax(start, missing, hint))
        }
    }

    pub(super) fn word(&mut self) -> Result<Word, Fault> {
        let start = self.at;
        let mut end = start;
        let mut word = Word::default();
        let (mut bracket, mut brace, mut alternatives) = (false, false, false);
        while self.sees_word() {
            match self.peek() {
                Some('[') => bracket = true,
                Some(']') => word.wildcard |= bracket,
                Some('*' | '?') => word.wildcard = true,
                Some('{') => brace = true,
                Some(',') => alternatives |= brace,
                Some('.') => alternatives |= brace && word.text.ends_with('.'),
                Some('}') => word.braces |= alternatives,
                Some('~') => word.home |= word.at_path_start(),
                _ => {}
            }
            self.bare_part(&mut word)?;
            end = self.at;
        }
        self.at = end;
        word.span = self.span(start);
        Ok(word)
    }

    /// Reads one character, quoted string or expansion outside any quotes.
    pub(super) fn bare_part(&mut self, word: &mut Word) -> Result<(), Fault> {
        let start = self.at;
        match self.peek() {
            Some('\r') => return Err(self.carriage_return()),
            Some('\\') => {
                word.mark_quoted();
                self.at += 1;
                if self.rest().is_empty() {
                    return Err(self.syntax(
                        start,
                        "a backslash at the end of the text",
                        "Remove the backslash, or double it if it is text.",
                    ));
                }
                if self.rest().starts_with("\r\n") {
                    return Err(self.carriage_return());
                }
                self.take(word);
            }
            Some('\'') => self.single_quoted(word)?,
            Some('"') => self.double_quoted(word)?,
            Some('$') => self.dollar(word, Quoting::Bare)?,
            Some('`') => self.backticks(word, Quoting::Bare)?,
            Some('<' | '>') if self.eat("<(") || self.eat(">(") => {
                self.bash_only = true;
                self.substitution(word)?;
                word.push(UNKNOWN, self.origins[start]);
            }
            _ => self.take(word),
        }
        Ok(())
    }

    pub(super) fn carriage_return(&mut self) -> Fault {
        self.at += 1;
        self.syntax(
            self.at - 1,
            "a carriage return, which a shell takes as part of a word; use LF line endings",
            "End each line with LF alone.",
        )
    }

    pub(super) fn single_quoted(&mut self, word: &mut Word) -> Result<(), Fault> {
        let start = self.at;
        word.mark_quoted();
        self.at += 1;
        while !self.rest().starts_with('\'') {
            if self.rest().is_empty() {
                return Err(self.syntax(
                    start,
                    "a single quote is not closed",
                    "Close the quote. Put text that holds a `'` in double quotes.",
                ));
            }
            self.take(word);
        }
        self.at += 1;
        Ok(())
    }

    pub(super) fn double_quoted(&mut self, word: &mut Word) -> Result<(), Fault> {
        let start = self.at;
        word.mark_quoted();
        self.at += 1;
        while !self.eat("\"") {
            if self.peek().is_none() {
                return Err(self.syntax(
                    start,
                    "a double quote is not closed",
                    "Close the quote. Put a backslash before a `\"` that is text.",
                ));
            }
            self.quoted_part(word, Quoting::Double)?;
        }
        Ok(())
    }

    /// Reads one character or expansion inside double quotes or their like.
    pub(super) fn quoted_part(&mut self, word: &mut Word, quoting: Quoting) -> Result<(), Fault> {
        match self.peek() {
            Some('$') => self.dollar(word, quoting)?,
            Some('`') => self.backticks(word, quoting)?,
            _ => self.take_unescaped(word, quoting),
        }
        Ok(())
    }

    /// Takes one character, less the backslash before it where that is an escape.
    pub(super) fn take_unescaped(&mut self, word: &mut Word, quoting: Quoting) {
        match self.rest().as_bytes() {
            [b'\\', b'$' | b'`' | b'\\', ..] => self.at += 1,
            [b'\\', b'"', ..] if quoting == Quoting::Double => self.at += 1,
            _ => {}
        }
        self.take(word);
    }
}
