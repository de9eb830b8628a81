//! The error with which an allow-list refuses a text: the command, its position, the reason, and a
//! hint on how to repair it.

use std::fmt;
use std::ops::Range;

use super::{MAX_BYTES, MAX_DEPTH};

/// How many characters of a command a message quotes.
const QUOTED_CHARS: usize = 80;

/// Why a command was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// The named program, builtin or script file is not on the list.
    #[error("`{}` is not on the allow-list", Excerpt(.0))]
    NotAllowed(String),
    /// A word that decides what runs comes from a variable, a substitution, a wildcard, or the
    /// input of `xargs` or `find`.
    #[error(
        "what this runs depends on a word that is not literal; write it out, or quote it if it is only an argument"
    )]
    NotLiteral,
    /// The text sets or unsets the named variable, which changes what command names run.
    #[error("changing `{}` changes what commands run", Excerpt(.0))]
    ProtectedVariable(String),
    /// The given path leaves the folder set by [`AllowList::within`](super::AllowList::within).
    #[error("the path `{}` leaves the allowed folder", Excerpt(.0))]
    OutsideFolder(String),
    /// The text is not shell syntax that the parser knows. The wording is for people.
    #[error("cannot parse this: {0}")]
    Syntax(&'static str),
    /// The text may run commands that cannot be seen in it. The wording is for people.
    #[error("cannot tell what this runs: {0}")]
    Opaque(&'static str),
    /// The text has bash's own syntax, and the shell is not [known](super::AllowList::dialect) to
    /// be bash. dash, for one, runs `rm` in `[[ a || rm ]]`.
    #[error("this is bash syntax, which a plain `sh` reads differently")]
    BashOnly,
    /// The text is longer than [`MAX_BYTES`].
    #[error("the text is longer than {MAX_BYTES} bytes")]
    TooLong,
    /// The text nests deeper than [`MAX_DEPTH`].
    #[error("the text nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
}

/// The first command that an [`AllowList`](super::AllowList) refused, where it is, and why.
///
/// ```
/// use exitmark::check::AllowList;
///
/// let refusal = AllowList::new(["ls"]).check("ls && rm -r build").unwrap_err();
/// assert_eq!(
///     refusal.to_string(),
///     "refused `rm -r build` at line 1, column 7: `rm` is not on the allow-list",
/// );
/// ```
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("refused `{}` at line {line}, column {column}: {reason}", Excerpt(.command))]
pub struct Refusal {
    command: String,
    span: Range<usize>,
    line: usize,
    column: usize,
    reason: Reason,
    hint: Box<str>,
}

impl Refusal {
    /// Locates `fault` in `text`. If the fault has no hint, `hint` makes one from the offending
    /// text.
    pub(super) fn new(
        text: &str,
        fault: Fault,
        hint: impl FnOnce(&Reason, &str) -> String,
    ) -> Self {
        let boundary = |at: usize| {
            (0..=at.min(text.len()))
                .rfind(|&at| text.is_char_boundary(at))
                .unwrap_or(0)
        };
        let start = boundary(fault.span.start);
        let line_end = text[start..].find('\n').map_or(text.len(), |n| start + n);
        let command = fault.command.unwrap_or(start..line_end);
        let line_start = text[..start].rfind('\n').map_or(0, |n| n + 1);
        let span = start..boundary(fault.span.end).max(start);
        let hint =
            (fault.hint).map_or_else(|| hint(&fault.reason, &text[span.clone()]), str::to_owned);
        Self {
            command: text[boundary(command.start)..boundary(command.end.max(command.start))].into(),
            span,
            hint: hint.into(),
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            reason: fault.reason,
        }
    }

    /// The refused command as written. Where the text could not be parsed as far as a command,
    /// this is the rest of the line.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// The bytes at fault in the checked text, usually one word. They can be used to slice that
    /// text, also for a command inside `sh -c '…'`.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The line on which [`span`](Self::span) starts, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column at which [`span`](Self::span) starts, in characters counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// Why the command was refused.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }

    /// How to repair the command, in a sentence or two for the model or person who wrote it.
    ///
    /// ```
    /// use exitmark::check::AllowList;
    ///
    /// let refusal = AllowList::new(["make"]).check("make &>log").unwrap_err();
    /// assert_eq!(refusal.hint(), "Write `>file 2>&1` instead of `&>file`.");
    /// ```
    pub fn hint(&self) -> &str {
        &self.hint
    }
}

/// The internal form of a refusal. It has only byte ranges, which [`Refusal::new`] turns into a
/// command, a line and a column.
#[derive(Debug)]
pub(super) struct Fault {
    span: Range<usize>,
    command: Option<Range<usize>>,
    reason: Reason,
    hint: Option<&'static str>,
}

impl Fault {
    pub(super) fn new(span: &Range<usize>, reason: Reason) -> Self {
        Self {
            span: span.clone(),
            command: None,
            reason,
            hint: None,
        }
    }

    pub(super) fn syntax(span: &Range<usize>, what: &'static str, hint: &'static str) -> Self {
        Self::new(span, Reason::Syntax(what)).hint(hint)
    }

    pub(super) fn opaque(span: &Range<usize>, what: &'static str, hint: &'static str) -> Self {
        Self::new(span, Reason::Opaque(what)).hint(hint)
    }

    pub(super) fn hint(mut self, hint: &'static str) -> Self {
        self.hint = Some(hint);
        self
    }

    /// Records which command is at fault, unless a more deeply nested one is already recorded.
    pub(super) fn in_command(mut self, command: &Range<usize>) -> Self {
        self.command.get_or_insert_with(|| command.clone());
        self
    }
}

/// Displays a user's text in a message: shortened, on one line, and with control characters
/// escaped.
pub(super) struct Excerpt<'a>(pub(super) &'a str);

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (count, c) in self.0.chars().enumerate() {
            match c {
                _ if count == QUOTED_CHARS => return f.write_str("…"),
                '\'' | '"' | '\\' => write!(f, "{c}")?,
                _ => write!(f, "{}", c.escape_debug())?,
            }
        }
        Ok(())
    }
}
