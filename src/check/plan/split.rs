//! Splits a text into the steps of a plan, at `;`, newlines and `&&`. It keeps commands together
//! where running them separately would change what they do.

use crate::check::chain::{Part, changes_the_rest, split_at};
use crate::check::syntax::{Kind, Script, Token, Word, is_name};

/// Builtins that end a script when they fail, besides those that change the rest in any case.
const SPECIAL: &[&str] = &[
    ":", "export", "local", "readonly", "shift", "times", "unset",
];

/// Splits the text at `;` and newlines, and then each of those parts at `&&`.
pub(super) fn chains<'t, 's>(text: &'t str, script: &'s Script) -> Vec<Vec<Part<'t, 's>>> {
    let changes = |token: &Token| changes_the_rest(script, token);
    // What a background process prints between two steps would be lost.
    let reaches_past_its_chain =
        |token: &Token| changes(token) || token.symbol() == Some("&") || may_abort(script, token);
    let chains = split_at(text, script, script.commands(), ";", reaches_past_its_chain);
    (chains.iter())
        .map(|chain| split_at(text, script, chain.tokens, "&&", changes))
        .collect()
}

/// Whether an error in `token` ends the whole text, and not only its command.
fn may_abort(script: &Script, token: &Token) -> bool {
    let is_special = match &token.kind {
        Kind::Simple(simple) => match simple.words.split_first() {
            Some((name, arguments)) if SPECIAL.contains(&&*name.text) => {
                let is_variable = |word: &Word| {
                    !word.splits && is_name(word.text.split('=').next().unwrap_or_default())
                };
                let cannot_fail = match &*name.text {
                    ":" => true,
                    "export" => arguments.iter().all(is_variable),
                    _ => false,
                };
                !(cannot_fail && simple.redirects.is_empty())
            }
            _ => false,
        },
        _ => false,
    };
    is_special || script.words(token).iter().any(|word| word.may_abort)
}
