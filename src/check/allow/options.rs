//! A wrapper's own options, read as `getopt_long` reads them, to find where its command starts.

use super::runs::not_literal;
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::{HOLE, Word};

pub(super) const UNKNOWN_OPTION: Reason =
    Reason::Opaque("an option that is not known here may change which word is the command");

/// One option as given.
pub(super) struct Given {
    /// Its first name in the table.
    pub(super) name: &'static str,
    pub(super) value: Option<Word>,
}

/// Takes the options in the first word of `arguments`, or gives `None` where the options end.
///
/// `table` lists the options, with spaces between them. Each is its names joined by `|`, then `=`
/// if it takes a value, or `?` if it takes one only in the same word.
pub(super) fn next(
    table: &'static str,
    arguments: &mut &[Word],
) -> Result<Option<Vec<Given>>, Fault> {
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
        return Err(not_literal(word));
    }
    let attached = |from: usize| word.slice(from..text.len());

    if let Some(long) = text.strip_prefix("--") {
        let given = long.split('=').next().unwrap_or(long);
        let (name, suffix) = look_up(table, given, word)?;
        let value = match suffix {
            _ if given.len() < long.len() => Some(attached(given.len() + 3)),
            "=" => separate(arguments)?,
            _ => None,
        };
        return Ok(Some(vec![Given { name, value }]));
    }

    let mut options = Vec::new();
    for (at, letter) in text.char_indices().skip(1) {
        let end = at + letter.len_utf8();
        let (name, suffix) = look_up(table, &text[at..end], word)?;
        let value = match suffix {
            "" => None,
            // If the variable is empty, the next word becomes the value.
            "=" if end < text.len() && text[end..].chars().all(|c| c == HOLE) => {
                return Err(not_literal(word));
            }
            _ if end < text.len() => Some(attached(end)),
            "=" => separate(arguments)?,
            _ => None,
        };
        options.push(Given { name, value });
        if !suffix.is_empty() {
            break;
        }
    }
    Ok(Some(options))
}

/// Takes one word that must stay one word, whatever its value.
pub(super) fn separate(arguments: &mut &[Word]) -> Result<Option<Word>, Fault> {
    match arguments.split_off_first() {
        Some(word) if !word.is_single() => Err(not_literal(word)),
        word => Ok(word.cloned()),
    }
}

/// Gives an option's first name and its suffix.
fn look_up(
    table: &'static str,
    given: &str,
    word: &Word,
) -> Result<(&'static str, &'static str), Fault> {
    (table.split_whitespace().chain(["help", "version"]))
        .find_map(|entry| {
            let (names, suffix) = entry.split_at(entry.trim_end_matches(['=', '?']).len());
            let first = names.split('|').next()?;
            (names.split('|').any(|name| name == given)).then_some((first, suffix))
        })
        .ok_or_else(|| Fault::new(&word.span, UNKNOWN_OPTION))
}
