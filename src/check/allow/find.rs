//! The commands in the arguments of `find`.

use super::runs::{Run, not_literal};
use crate::check::refusal::Fault;
use crate::check::syntax::{HOLE, Word};

const ACTIONS: &[&str] = &["-exec", "-execdir", "-ok", "-okdir"];

/// Tests and actions whose one argument is a pattern or format, and so neither action nor path.
#[rustfmt::skip]
const TAKE_TEXT: &[&str] = &[
    "-ilname", "-iname", "-ipath", "-iregex", "-iwholename", "-lname", "-name", "-path", "-perm",
    "-printf", "-regex", "-wholename",
];

pub(super) fn runs(mut arguments: &[Word]) -> Result<Vec<Run>, Fault> {
    // Either could hold a whole `-exec … ;`.
    let expands_to_options = |word: &&Word| {
        word.splits || (word.braces && word.text.contains('-') && word.text.starts_with(['{', '-']))
    };
    if let Some(word) = arguments.iter().find(expands_to_options) {
        return Err(not_literal(word));
    }
    let mut runs = vec![Run::OtherStdin];
    let mut unknown = None;
    while let Some((word, rest)) = arguments.split_first() {
        arguments = rest;
        if ACTIONS.contains(&&*word.text) {
            let (command, rest) = rest.split_at(command_length(rest)?);
            if word.text.ends_with("dir") {
                runs.push(Run::Elsewhere);
            }
            let mut words: Vec<Word> = command.iter().map(|w| w.with_holes("{}")).collect();
            if let (Some(last), Some("+")) = (words.last_mut(), rest.first().map(|w| &*w.text)) {
                last.splits = true;
            }
            runs.push(Run::Command(words));
            arguments = rest.get(1..).unwrap_or_default();
        } else if TAKE_TEXT.contains(&&*word.text) {
            arguments = rest.get(1..).unwrap_or_default();
        } else if let (Some(unknown), ";" | "+") = (unknown, &*word.text) {
            // This ends a command, so an earlier word must have been an action.
            return Err(not_literal(unknown));
        } else {
            unknown = unknown.or(word.text.contains(HOLE).then_some(word));
            runs.push(Run::Data(vec![word.clone()]));
        }
    }
    Ok(runs)
}

/// How many words come before the `;` or `{} +` that ends a command.
fn command_length(words: &[Word]) -> Result<usize, Fault> {
    let mut unknown = None;
    for (index, word) in words.iter().enumerate() {
        if word.text == ";" || (word.text == "+" && index > 0 && words[index - 1].text == "{}") {
            return Ok(index);
        }
        // The unknown word could be the `;` that makes this an action. For busybox, any `+` is.
        if let Some(unknown) = unknown.filter(|_| ACTIONS.contains(&&*word.text)) {
            return Err(not_literal(unknown));
        }
        unknown = unknown.or((word.text.contains(HOLE) || word.text == "+").then_some(word));
    }
    Ok(words.len())
}
