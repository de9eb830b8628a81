//! The parser's cursor in the shell text. It steps over backslash-newline as the shell does, and
//! maps positions in nested text back to the outermost text for error messages.

use std::ops::Range;

use crate::check::MAX_DEPTH;
use crate::check::refusal::{Fault, Reason};

pub(super) struct Reader<'a> {
    pub(super) text: &'a str,
    /// For each byte of `text`, where it stands in the outermost text.
    pub(super) origins: &'a [usize],
    pub(super) at: usize,
    pub(super) depth: usize,
    /// Set by any syntax that makes the script being read `Script::bash_only`.
    pub(super) bash_only: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, origins: &'a [usize], depth: usize) -> Self {
        Self {
            text,
            origins,
            at: 0,
            depth,
            bash_only: false,
        }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn past_continuations(&self, mut at: usize) -> usize {
        while self.text[at..].starts_with("\\\n") {
            at += 2;
        }
        at
    }

    /// Moves past any backslash-newline, and gives the character found there.
    pub(super) fn peek(&mut self) -> Option<char> {
        self.at = self.past_continuations(self.at);
        self.rest().chars().next()
    }

    /// Where `symbol` ends, if it comes next.
    fn end_of(&self, symbol: &str) -> Option<usize> {
        symbol.chars().try_fold(self.at, |at, c| {
            let at = self.past_continuations(at);
            self.text[at..].starts_with(c).then(|| at + c.len_utf8())
        })
    }

    pub(super) fn sees(&self, symbol: &str) -> bool {
        self.end_of(symbol).is_some()
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        self.end_of(symbol).map(|end| self.at = end).is_some()
    }

    /// Takes the first of `symbols` that comes next.
    pub(super) fn eat_any(&mut self, symbols: &[&'static str]) -> Option<&'static str> {
        symbols.iter().copied().find(|symbol| self.eat(symbol))
    }

    /// Takes `keyword` if it comes next as a whole, unquoted word.
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        let start = self.at;
        if self.eat(keyword) {
            let end = self.at;
            if !self.sees_word() {
                self.at = end;
                return true;
            }
        }
        self.at = start;
        false
    }

    /// Whether a word starts or goes on here.
    pub(super) fn sees_word(&mut self) -> bool {
        match self.peek() {
            None | Some(' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')') => false,
            Some('<' | '>') => self.sees("<(") || self.sees(">("),
            Some(_) => true,
        }
    }

    /// Moves past blanks and a comment, but not past the end of the line.
    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(' ' | '\t')) {
            self.at += 1;
        }
        if self.peek() == Some('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// The range from `start` to the cursor, as positions in the outermost text.
    pub(super) fn span(&self, start: usize) -> Range<usize> {
        let past_end = self.origins.last().map_or(0, |last| last + 1);
        let from = self.origins.get(start).copied().unwrap_or(past_end);
        if self.at > start {
            from..self.origins[self.at - 1] + 1
        } else {
            from..from
        }
    }

    pub(super) fn syntax(&self, start: usize, what: &'static str, hint: &'static str) -> Fault {
        Fault::syntax(&self.span(start), what, hint)
    }

    /// Runs `read` one level down. All recursion goes through here, which bounds the stack.
    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.depth >= MAX_DEPTH {
            return Err(Fault::new(&self.span(self.at), Reason::TooDeep));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
