//! Writes the hint that tells a model or a person how to repair a refused command. These are the
//! general hints for each reason. The parser and the checks of single programs supply their own.

use super::rules::Rules;
use crate::check::refusal::{Excerpt, Reason};
use crate::check::{MAX_BYTES, MAX_DEPTH};

/// How many of the allowed programs a hint names.
const NAMED: usize = 40;

/// The sign of each piece of bash syntax, and what to write in `sh` instead. The first match is
/// used.
const PORTABLE: &[(&str, &str)] = &[
    (
        "[[",
        "Write `[ … ]` instead of `[[ … ]]`, with `&&` and `||` between the brackets.",
    ),
    ("&>", "Write `>file 2>&1` instead of `&>file`."),
    ("|&", "Write `2>&1 |` instead of `|&`."),
    ("<<<", "Use a pipe or a heredoc instead of `<<<`."),
    (
        "<(",
        "Use a pipe or an intermediate file instead of `<(…)`.",
    ),
    (
        ">(",
        "Use a pipe or an intermediate file instead of `>(…)`.",
    ),
    (
        "=(",
        "Use a list of words, as in `for name in a b`, instead of an array.",
    ),
    ("+=", "Write `name=\"$name…\"` instead of `+=`."),
    (
        "function",
        "Write `name() { …; }` instead of `function name`.",
    ),
    (
        "((",
        "Write `n=$((n + 1))` or `[ \"$n\" -lt 3 ]` instead of `((…))`.",
    ),
    (
        ">&",
        "Write `>file 2>&1`, or give a descriptor as one digit.",
    ),
];

pub(super) fn hint(rules: &Rules, reason: &Reason, at_fault: &str) -> String {
    match reason {
        Reason::NotAllowed(name) => not_allowed(rules, name),
        Reason::NotLiteral => not_literal(at_fault).into(),
        Reason::ProtectedVariable(name) => {
            format!(
                "Leave `{}` as it is. For a value of your own, choose another name.",
                Excerpt(name)
            )
        }
        Reason::OutsideFolder(_) => {
            "Name files by relative paths, without `~`, and without a `..` \
             that leaves the folder. After `cd`, go on with `&&`."
                .into()
        }
        Reason::BashOnly => {
            let found = PORTABLE.iter().find(|(sign, _)| at_fault.contains(sign));
            found
                .map_or("Write this in POSIX `sh` syntax.", |(_, hint)| hint)
                .into()
        }
        Reason::TooLong => format!("Send it in parts of at most {MAX_BYTES} bytes."),
        Reason::TooDeep => {
            format!("Write it as separate steps, nested at most {MAX_DEPTH} levels deep.")
        }
        Reason::Syntax(_) | Reason::Opaque(_) => "Write it as plain commands.".into(),
    }
}

fn not_allowed(rules: &Rules, name: &str) -> String {
    let file_name = |path: &str| path.rsplit('/').next().map(str::to_ascii_lowercase);
    let mut programs = rules.programs.iter();
    if let Some(listed) = programs.find(|listed| file_name(listed) == file_name(name)) {
        return format!("Write exactly `{}`.", Excerpt(listed));
    }
    let named = rules.programs.iter().take(NAMED);
    let named: Vec<_> = named.map(|name| format!("`{}`", Excerpt(name))).collect();
    match rules.programs.len() {
        0 => "No program is allowed.".into(),
        1..=NAMED => format!("Use only {}.", named.join(", ")),
        all => format!("Use only {} and {} others.", named.join(", "), all - NAMED),
    }
}

fn not_literal(at_fault: &str) -> &'static str {
    if at_fault.contains("{}") {
        "Pass `{}` to a named program as an argument, as in `sh -c 'gzip \"$1\"' _ {}`."
    } else if at_fault.starts_with('~') {
        "Write the path out, without `~`."
    } else if at_fault.contains(['$', '`']) && !at_fault.contains(['"', '\'']) {
        "If this is one argument, put it in double quotes. If it names what runs, write that out."
    } else {
        "Write out the program and its options, instead of taking them from a variable, a wildcard \
         or the input."
    }
}
