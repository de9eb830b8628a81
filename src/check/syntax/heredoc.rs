//! Parses the bodies of heredocs. A body starts on the line after its `<<`, so each `<<` is
//! remembered until the parser reaches the end of that line.

use super::expansion::ends_in_escape;
use super::reader::Reader;
use super::word::{Quoting, Word};
use crate::check::refusal::Fault;

/// A `<<` whose body is still to come.
pub(super) struct Opening {
    pub(super) delimiter: Word,
    pub(super) strip_tabs: bool,
}

/// The heredocs of one script, in order.
#[derive(Default)]
pub(super) struct Heredocs {
    pub(super) bodies: Vec<Word>,
    pub(super) waiting: Vec<Opening>,
    pub(super) in_substitution: bool,
}

impl Opening {
    pub(super) fn unclosed(&self) -> Fault {
        Fault::syntax(
            &self.delimiter.span,
            "a heredoc is not closed",
            "End the heredoc with its delimiter alone on a line, not indented.",
        )
    }
}

impl Reader<'_> {
    /// Takes a newline, if one comes next, and the bodies that wait for it.
    pub(super) fn newline(&mut self, heredocs: &mut Heredocs) -> Result<bool, Fault> {
        if !self.eat("\n") {
            return Ok(false);
        }
        for opening in std::mem::take(&mut heredocs.waiting) {
            let start = self.at;
            let mut body = self.body_lines(&opening, heredocs.in_substitution)?;
            if opening.delimiter.first_quote.is_none() {
                let mut reader = Reader::new(&body.text, &body.origins, self.depth);
                let mut expanded = Word::default();
                while reader.peek().is_some() {
                    reader.quoted_part(&mut expanded, Quoting::Implied)?;
                }
                self.bash_only |= reader.bash_only;
                body = expanded;
            }
            body.span = self.span(start);
            heredocs.bodies.push(body);
        }
        Ok(true)
    }

    /// Moves past blanks, comments and whole lines of them.
    pub(super) fn skip_lines(&mut self, heredocs: &mut Heredocs) -> Result<(), Fault> {
        self.skip_blanks();
        while self.newline(heredocs)? {
            self.skip_blanks();
        }
        Ok(())
    }

    /// Reads up to and including the closing line, and gives the lines before it.
    fn body_lines(&mut self, opening: &Opening, in_substitution: bool) -> Result<Word, Fault> {
        let delimiter = opening.delimiter.text.as_str();
        let expands = opening.delimiter.first_quote.is_none();
        let mut body = Word::default();
        // The earlier parts of a line that backslashes continue.
        let mut continued: Option<String> = None;
        while !self.rest().is_empty() {
            while opening.strip_tabs && continued.is_none() && self.rest().starts_with('\t') {
                self.at += 1;
            }
            let start = self.at;
            let whole = self.rest().split_inclusive('\n').next().unwrap_or("");
            let line = whole.strip_suffix('\n').unwrap_or(whole);
            self.at += whole.len();
            let closes = |line: &str| line.trim_start_matches('\t') == delimiter;
            let in_doubt = if expands && ends_in_escape(line) {
                (continued.get_or_insert_default()).push_str(&line[..line.len() - 1]);
                false
            } else if let Some(joined) = continued.take() {
                closes(line) || closes(&(joined + line))
            } else if line == delimiter {
                return Ok(body);
            } else {
                // bash also ends the body at `EOF)`.
                in_substitution && line.starts_with(delimiter) && line.contains(')')
            };
            if in_doubt {
                return Err(self.syntax(start, "shells differ on whether this ends the heredoc", "End the heredoc with its delimiter alone on a line, with no backslash before it."));
            }
            body.text.push_str(whole);
            body.origins.extend(&self.origins[start..self.at]);
        }
        Err(opening.unclosed())
    }
}
