//! Splitting `a && b && c` into steps.

use super::syntax::{self, Kind, Script, Token, is_name_char};

/// Builtins that change how the shell reads, runs or leaves the rest of a list, or that may run
/// one that does.
const CHANGES_THE_REST: &[&str] = &[
    ".", "alias", "break", "continue", "emulate", "enable", "eval", "exec", "exit", "logout",
    "return", "set", "setopt", "shopt", "source", "trap", "unalias", "unsetopt",
];

/// Variables that whatever runs between two steps would overwrite, or that change the parser.
const SHOWS_THE_SEAMS: &[&str] = &[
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
/// - cannot be parsed, or is over [`MAX_BYTES`](super::MAX_BYTES) or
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
    let script = syntax::parse(text).ok()?;
    let mut tokens = script.tokens.as_slice();
    if tokens.last()?.symbol() == Some(";") {
        tokens = &tokens[..tokens.len() - 1];
    }
    let outermost = |token: &Token| token.symbol().filter(|_| token.depth == 0);
    let mixed = (tokens.iter()).any(|token| matches!(outermost(token), Some("||" | "&" | ";")));
    if mixed || script.bash_only.is_some() || shows_the_seams(text) {
        return None;
    }

    let mut steps = Vec::new();
    let mut start = tokens.first()?.span.start;
    let mut end = start;
    let mut keeps_the_rest = false;
    for (index, token) in tokens.iter().enumerate() {
        // `end` is past this token while a heredoc's body is still to come.
        if outermost(token) == Some("&&") && !keeps_the_rest && end <= token.span.start {
            let next = tokens.get(index + 1)?.span.start;
            // `eval` would take a leading dash for an option.
            if !text[next..].starts_with('-') {
                steps.push(&text[start..end]);
                start = next;
            }
        }
        keeps_the_rest |= changes_the_rest(&script, token);
        let ends = script.words(token).into_iter().map(|word| word.span.end);
        end = ends.fold(end.max(token.span.end), usize::max);
    }
    steps.push(&text[start..end]);
    (steps.len() > 1 && !steps[0].starts_with('-')).then_some(steps)
}

/// Looks at the raw text, so that quoted scripts and arithmetic count too.
fn shows_the_seams(text: &str) -> bool {
    let text = text.replace("\\\n", "");
    let last_argument = ["$_", "${_", "${#_", "${!_"].iter().any(|form| {
        (text.match_indices(form)).any(|(at, _)| !text[at + form.len()..].starts_with(is_name_char))
    });
    last_argument || SHOWS_THE_SEAMS.iter().any(|name| text.contains(name))
}

fn changes_the_rest(script: &Script, token: &Token) -> bool {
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
