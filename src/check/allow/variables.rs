//! Refuses changes to variables such as `PATH` and `LD_PRELOAD`, through which an allowed name
//! would run other code. It knows the many ways in which a shell can set a variable.

use std::ops::Range;

use super::action::has_option;
use super::rules::Rules;
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::{UNKNOWN, Word, is_name_char};
use crate::wrap::Language;

#[rustfmt::skip]
const PROTECTED: &[&str] = &[
    "BASHOPTS", "BASH_ALIASES", "BASH_CMDS", "BASH_ENV", "EXECIGNORE", "FPATH", "LD_AUDIT",
    "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PROMPT_COMMAND", "PS0", "PS1", "PS2", "PS4", "SHELL",
    "SHELLOPTS", "SUDO_ASKPASS", "ZDOTDIR",
];

const PROTECTED_PREFIXES: &[&str] = &["BASH_FUNC_", "DYLD_", "__exitmark"];

pub(super) fn may_set(rules: &Rules, name: &str, span: &Range<usize>) -> Result<(), Fault> {
    let protected = PROTECTED.contains(&name)
        || (PROTECTED_PREFIXES.iter()).any(|prefix| name.starts_with(prefix))
        || matches!(rules.dialect.language(), Some(Language::Bash(own)) if own.contains(&name))
        || (name == "CDPATH" && rules.folder.is_some());
    if protected && !rules.variables.contains(name) {
        return Err(Fault::new(span, Reason::ProtectedVariable(name.to_owned())));
    }
    Ok(())
}

/// Checks a word that names a variable: `NAME`, `NAME=value` or `NAME[key]=value`.
pub(super) fn assignment(rules: &Rules, word: &Word) -> Result<(), Fault> {
    let name = word.text.split(['=', '+', '[']).next().unwrap_or_default();
    if name.contains([UNKNOWN, '{', '*', '?']) {
        return Err(word.not_literal());
    }
    may_set(rules, name, &word.span)?;
    refuse_hidden_command(word)
}

/// Refuses quoted text like `a[$(cmd)]`, which bash runs when it meets it in arithmetic.
pub(super) fn refuse_hidden_command(word: &Word) -> Result<(), Fault> {
    let runs_command = word.text.split(']').any(|part| {
        let mut brackets = part.match_indices('[');
        let subscript = brackets.find(|(at, _)| part[..*at].ends_with(is_name_char));
        subscript.is_some_and(|(at, _)| part[at..].contains("$(") || part[at..].contains('`'))
    });
    if runs_command {
        return Err(Fault::opaque(
            &word.span,
            "bash runs a quoted substitution in an array subscript",
            "Leave the `$(…)` or backticks out of the square brackets.",
        ));
    }
    Ok(())
}

/// Checks the variables that the builtin `program` sets.
pub(super) fn builtin(rules: &Rules, program: &str, arguments: &[Word]) -> Result<(), Fault> {
    let names: Vec<Word> = match program {
        "declare" | "local" | "typeset" if has_option(arguments, 'n') => {
            return Err(Fault::opaque(
                &arguments[0].span,
                "a name reference can change any variable",
                "Use the variable by its own name, without `-n`.",
            ));
        }
        "declare" | "local" | "typeset" | "export" | "readonly" => {
            // With `-a`, bash expands a quoted `name=(…)` a second time.
            let array = |word: &&Word| {
                word.text.contains("=(")
                    && (word.text.contains('`') || word.text.matches('(').count() > 1)
            };
            if let Some(word) = arguments.iter().find(array) {
                return Err(Fault::opaque(
                    &word.span,
                    "bash runs the substitutions in a quoted array",
                    "Write the array without quotes around its parentheses.",
                ));
            }
            // Exporting a variable leaves its value as it is.
            let keeps = |word: &&Word| {
                program == "export" && word.literal().is_some_and(|name| !name.contains('='))
            };
            arguments.iter().filter(|w| !keeps(w)).cloned().collect()
        }
        "unset" => arguments.to_vec(),
        "getopts" => arguments.iter().skip(1).take(1).cloned().collect(),
        "read" => named(arguments, "dinNptu", "a", true),
        "mapfile" | "readarray" => named(arguments, "CcdnOsu", "", true),
        "printf" => named(arguments, "", "v", false),
        "wait" => named(arguments, "", "p", false),
        "let" => {
            for word in arguments {
                refuse_hidden_command(word)?;
                for name in word.text.split(|c| !is_name_char(c)) {
                    may_set(rules, name, &word.span)?;
                }
            }
            Vec::new()
        }
        "[" | "test" => return arguments.iter().try_for_each(refuse_hidden_command),
        _ => Vec::new(),
    };
    names.iter().try_for_each(|word| assignment(rules, word))
}

/// Finds the variable names in a builtin's arguments: the values of the `naming` options, and the
/// operands if `operands` is set. The `valued` options take a value that is not a variable.
fn named(mut arguments: &[Word], valued: &str, naming: &str, operands: bool) -> Vec<Word> {
    let mut names = Vec::new();
    while let [word, rest @ ..] = arguments
        && word.text.starts_with('-')
    {
        arguments = rest;
        if word.text == "--" {
            break;
        }
        let Some(at) = (word.text).find(|c| valued.contains(c) || naming.contains(c)) else {
            continue;
        };
        let value = if at + 1 < word.text.len() {
            Some(word.slice(at + 1..word.text.len()))
        } else {
            arguments.split_off_first().cloned()
        };
        names.extend(value.filter(|_| naming.contains(&word.text[at..=at])));
    }
    if operands {
        names.extend_from_slice(arguments);
    }
    names
}
