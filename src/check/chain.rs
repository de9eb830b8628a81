//! Splits shell text into steps, such as the parts of `a && b && c`. A text is split only where
//! running the steps one by one does the same as running it whole.

use super::MAX_BYTES;
use super::syntax::{self, Kind, Script, Token, is_name_char};

/// Builtins that change how the shell reads, runs or leaves the rest of a list, or that may run
/// one that does.
const CHANGES_THE_REST: &[&str] = &[
    ".", "alias", "break", "continue", "emulate", "enable", "eval", "exec", "exit", "logout",
    "return", "set", "setopt", "shopt", "source", "trap", "unalias", "unsetopt",
];

/// Variables that would reveal a split, because the code between two steps overwrites them, and
/// variables that change how the shell parses.
const SPLIT_SENSITIVE: &[&str] = &[
    "BASH_ALIASES",
    "BASH_COMMAND",
    "LINENO",
    "PIPESTATUS",
    "POSIXLY_CORRECT",
    "pipestatus",
];

/// Splits `a && b && c` into steps that can each have a status of their own.
///
/// Giving the steps in turn to `eval` in one shell, with `$?` carried over, and stopping at the
/// first failure, does what the whole text does. The steps are slices of `text`, in order, and
/// there is always at least one.
///
/// The text comes back unchanged as the only step when it:
/// - has `||`, `&`, or a `;` or newline between commands, outside any compound command;
/// - reads `$_`, `PIPESTATUS`, `LINENO` or `BASH_COMMAND`;
/// - has syntax that `sh` and bash parse differently, such as `&>`, `[[` or `<(…)`;
/// - cannot be parsed, or is over [`MAX_BYTES`] or
///   [`MAX_DEPTH`](super::MAX_DEPTH).
///
/// A step with `set`, `alias`, `trap`, `source`, `eval`, `exec`, `exit` or their like, or with a
/// command name that is not literal, keeps all that follows it. A heredoc stays with its body.
///
/// Only the text is seen. The shell is taken to have `set -e` off, no `ERR` or `DEBUG` trap, and
/// no alias or function from earlier that hides any of the above.
///
/// ```
/// use exitmark::check::split_chain;
///
/// assert_eq!(split_chain("cd src && ls | wc -l"), ["cd src", "ls | wc -l"]);
/// assert_eq!(split_chain("a && set -e && b"), ["a", "set -e && b"]);
/// assert_eq!(split_chain("a && b || c"), ["a && b || c"]);
/// ```
pub fn split_chain(text: &str) -> Vec<&str> {
    split(text).unwrap_or_else(|| vec![text])
}

fn split(text: &str) -> Option<Vec<&str>> {
    let script = parse_divisible(text, MAX_BYTES)?;
    let parts = split_at(text, &script, script.commands(), "&&", |token| {
        changes_the_rest(&script, token)
    });
    (parts.len() > 1).then(|| parts.iter().map(|part| part.text).collect())
}

/// Parses a text whose parts mean the same when each is run by itself.
pub(super) fn parse_divisible(text: &str, max_bytes: usize) -> Option<Script> {
    let script = syntax::parse_up_to(text, max_bytes).ok()?;
    let start = script.tokens.first()?.span.start;
    let is_divisible = script.bash_only.is_none() && !would_notice_a_split(text);
    (is_divisible && !text[start..].starts_with('-')).then_some(script)
}

/// Consecutive commands, as text and as tokens.
pub(super) struct Part<'t, 's> {
    pub(super) text: &'t str,
    pub(super) tokens: &'s [Token],
}

/// Splits `tokens`, which must not be empty, at each `separator` (`;` or `&&`) outside any compound
/// command. Nothing is split after a token that `keeps_the_rest`.
pub(super) fn split_at<'t, 's>(
    text: &'t str,
    script: &Script,
    tokens: &'s [Token],
    separator: &str,
    keeps_the_rest: impl Fn(&Token) -> bool,
) -> Vec<Part<'t, 's>> {
    let outermost = |token: &Token| token.symbol().filter(|_| token.depth == 0);
    let is_looser = |token: &Token| matches!(outermost(token), Some("||" | "&" | ";"));
    let mut is_kept = separator == "&&" && tokens.iter().any(is_looser);
    let mut parts = Vec::new();
    let (mut first, mut end) = (0, 0);
    let mut part = |tokens: &'s [Token], end: usize| {
        let text = &text[tokens[0].span.start..end];
        parts.push(Part { text, tokens });
    };
    for (index, token) in tokens.iter().enumerate() {
        // A step cannot start while a heredoc's body is still to come, which puts `end` past the
        // next token. Nor can it start with a dash, which `eval` would take for an option.
        let can_start =
            |next: &Token| end <= next.span.start && !text[next.span.start..].starts_with('-');
        let body_follows = separator == "&&" && end > token.span.start;
        if outermost(token) == Some(separator)
            && !is_kept
            && !body_follows
            && tokens.get(index + 1).is_some_and(can_start)
        {
            part(&tokens[first..index], end);
            first = index + 1;
        }
        is_kept = is_kept || keeps_the_rest(token);
        let ends = script.words(token).into_iter().map(|word| word.span.end);
        end = ends.fold(end.max(token.span.end), usize::max);
    }
    part(&tokens[first..], end);
    parts
}

/// Whether the text reads a variable that a split would change. It searches the raw text, so that
/// quoted scripts and arithmetic count too.
fn would_notice_a_split(text: &str) -> bool {
    let text = text.replace("\\\n", "");
    let last_argument = ["$_", "${_", "${#_", "${!_"].iter().any(|form| {
        (text.match_indices(form)).any(|(at, _)| !text[at + form.len()..].starts_with(is_name_char))
    });
    last_argument || SPLIT_SENSITIVE.iter().any(|name| text.contains(name))
}

/// Whether `token` may change how the shell runs the commands after it, as `set -e` does.
pub(super) fn changes_the_rest(script: &Script, token: &Token) -> bool {
    let itself = match &token.kind {
        Kind::Simple(simple) => (simple.words.iter())
            .map(|word| word.literal())
            .find(|name| !matches!(name, Some("builtin" | "command" | "time" | "-p" | "--")))
            .is_some_and(|name| name.is_none_or(|name| CHANGES_THE_REST.contains(&name))),
        _ => false,
    };
    // Even in a substitution, `set -e` acts differently when an `&&` follows.
    itself
        || (script.words(token).iter())
            .flat_map(|word| &word.scripts)
            .any(|inner| inner.tokens.iter().any(|t| changes_the_rest(inner, t)))
}
