//! Parses a program's options as `getopt_long` does, so that the allow-list can tell where the
//! options end and a wrapped command begins.
//!
//! A table lists the options, with spaces between them. Each is its names joined by `|`, and then:
//!
//! | Suffix | The option takes |
//! |---|---|
//! | none | no value |
//! | `=` | a value |
//! | `#` | a number or a keyword, so that the program fails if it gets a command's name instead |
//! | `?` | a value, but only in the same word |

use crate::check::refusal::Fault;
use crate::check::syntax::{UNKNOWN, Word};

/// One option as it appears in a command.
pub(super) struct ParsedOption {
    /// Its first name in the table.
    pub(super) name: &'static str,
    pub(super) value: Option<Word>,
    /// Its value is an expansion in the same word. If that is empty, the next word is taken.
    pub(super) may_take_next: bool,
}

/// Takes the options in the first word of `arguments`, or gives `None` where the options end.
pub(super) fn next(
    table: &'static str,
    arguments: &mut &[Word],
) -> Result<Option<Vec<ParsedOption>>, Fault> {
    let Some((word, rest)) = arguments.split_first() else {
        return Ok(None);
    };
    let text = word.text.as_str();
    if !text.starts_with('-') || text == "-" {
        return Ok(None);
    }
    *arguments = rest;
    if text == "--" {
        return Ok(None);
    }
    if !word.is_single() {
        return Err(word.not_literal());
    }
    let attached = |from: usize| word.slice(from..text.len());

    if let Some(long) = text.strip_prefix("--") {
        let given = long.split('=').next().unwrap_or(long);
        let (name, suffix) = look_up_long(table, given).ok_or_else(|| unknown(word))?;
        let value = match suffix {
            _ if given.len() < long.len() => Some(attached(given.len() + 3)),
            "=" | "#" => separate(arguments)?,
            _ => None,
        };
        return Ok(Some(vec![ParsedOption {
            name,
            value,
            may_take_next: false,
        }]));
    }

    let mut options = Vec::new();
    for (at, letter) in text.char_indices().skip(1) {
        let end = at + letter.len_utf8();
        let (name, suffix) = look_up(table, &text[at..end]).ok_or_else(|| unknown(word))?;
        let needs_value = matches!(suffix, "=" | "#");
        let is_attached = !suffix.is_empty() && end < text.len();
        let may_take_next = needs_value && is_attached && text[end..].chars().all(|c| c == UNKNOWN);
        // The command would then start one word later.
        if may_take_next && suffix == "=" && arguments.len() > 1 {
            return Err(word.not_literal().hint(
                "Put a space between the option and its quoted value, as in `-u \"$user\"`.",
            ));
        }
        let value = match (is_attached, needs_value) {
            (true, _) => Some(attached(end)),
            (false, true) => separate(arguments)?,
            (false, false) => None,
        };
        options.push(ParsedOption {
            name,
            value,
            may_take_next,
        });
        if !suffix.is_empty() {
            break;
        }
    }
    Ok(Some(options))
}

/// Takes one word that must stay one word, whatever its value.
pub(super) fn separate(arguments: &mut &[Word]) -> Result<Option<Word>, Fault> {
    match arguments.split_off_first() {
        Some(word) if !word.is_single() => Err(word.not_literal()),
        word => Ok(word.cloned()),
    }
}

pub(super) fn unknown(word: &Word) -> Fault {
    Fault::opaque(
        &word.span,
        "an option that is not known here may change which word is the command",
        "Leave this option out, or run the command without the program before it.",
    )
}

/// Each name in `table`, with the first name and the suffix of its option.
fn names(
    table: &'static str,
) -> impl Iterator<Item = (&'static str, (&'static str, &'static str))> {
    table.split_whitespace().flat_map(|entry| {
        let (names, suffix) = entry.split_at(entry.trim_end_matches(['=', '#', '?']).len());
        let first = names.split('|').next().unwrap_or(names);
        names.split('|').map(move |name| (name, (first, suffix)))
    })
}

/// The first name and the suffix of the option that has exactly this name.
pub(super) fn look_up(table: &'static str, given: &str) -> Option<(&'static str, &'static str)> {
    names(table).find_map(|(name, option)| (name == given).then_some(option))
}

/// As [`look_up`], for a long name. That may be abbreviated, as long as only one option matches.
pub(super) fn look_up_long(
    table: &'static str,
    given: &str,
) -> Option<(&'static str, &'static str)> {
    let all = names(table).chain(names("help version"));
    let fitting = all.filter(|(name, _)| name.len() > 1 && name.starts_with(given));
    let fitting: Vec<_> = fitting.collect();
    let exact = fitting.iter().find(|(name, _)| *name == given);
    let only = (fitting.first()).filter(|(_, first)| fitting.iter().all(|(_, o)| o == first));
    exact.or(only).map(|&(_, option)| option)
}
