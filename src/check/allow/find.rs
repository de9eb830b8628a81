//! Reads the arguments of `find`, so that the allow-list can check the commands after `-exec` and
//! the paths that `find` is given.

use super::action::Action;
use super::options;
use crate::check::refusal::Fault;
use crate::check::syntax::{UNKNOWN, Word};

const ACTIONS: &[&str] = &["-exec", "-execdir", "-ok", "-okdir"];

/// What a word after a test or an action is.
enum Value {
    /// A pattern, a format, a name or a number.
    Text,
    Path,
}

/// The values that follow a test, an action or an option of GNU's or BSD's `find`, if it is known.
#[rustfmt::skip]
fn values(primary: &str) -> Option<&'static [Value]> {
    Some(match primary.strip_prefix('-')? {
        "fprintf" => &[Value::Path, Value::Text],
        "anewer" | "Bnewer" | "cnewer" | "f" | "files0-from" | "fls" | "fprint" | "fprint0"
        | "mnewer" | "newer" | "samefile" => &[Value::Path],
        "amin" | "atime" | "Bmin" | "Btime" | "cmin" | "context" | "ctime" | "D" | "flags"
        | "fstype" | "gid" | "group" | "ilname" | "iname" | "inum" | "ipath" | "iregex"
        | "iwholename" | "links" | "lname" | "maxdepth" | "mindepth" | "mmin" | "mtime" | "name"
        | "path" | "perm" | "printf" | "regex" | "regextype" | "size" | "type" | "uid" | "used"
        | "user" | "wholename" | "xtype" => &[Value::Text],
        // `-newermt DATE`, and `-newerma FILE` with its like.
        name if name.len() == 7 && name.starts_with("newer") => {
            if name.ends_with('t') { &[Value::Text] } else { &[Value::Path] }
        }
        "a" | "and" | "daystart" | "delete" | "empty" | "executable" | "false" | "follow" | "H"
        | "L" | "ls" | "mount" | "nogroup" | "noleaf" | "not" | "nouser" | "o" | "or" | "P"
        | "print" | "print0" | "prune" | "quit" | "readable" | "true" | "writable" | "xdev" => &[],
        _ => return None,
    })
}

pub(super) fn actions(mut arguments: &[Word]) -> Result<Vec<Action>, Fault> {
    // An unquoted expansion or a pair of braces could turn into a whole `-exec … ;`.
    let expands_to_options = |word: &&Word| {
        word.splits || (word.braces && word.text.contains('-') && word.text.starts_with(['{', '-']))
    };
    if let Some(word) = arguments.iter().find(expands_to_options) {
        return Err(word.not_literal());
    }
    let mut actions = vec![Action::OtherStdin];
    // The first word that is not understood. It may be an action, or take the next word as its
    // value.
    let mut unknown = None;
    while let Some(word) = arguments.split_off_first() {
        if ACTIONS.contains(&&*word.text) {
            let (command, rest) = arguments.split_at(command_length(arguments)?);
            if word.text.ends_with("dir") {
                actions.push(Action::OtherFolder);
            }
            let mut words: Vec<Word> = command.iter().map(|w| w.with_unknown("{}")).collect();
            if let (Some(last), Some("+")) = (words.last_mut(), rest.first().map(|w| &*w.text)) {
                last.splits = true;
            }
            actions.push(Action::Command(words));
            arguments = rest.get(1..).unwrap_or_default();
        } else if let Some(values) = values(&word.text) {
            for value in values {
                if let Some(word) = arguments.split_off_first() {
                    refuse_if_ambiguous(word, unknown)?;
                    if let Value::Path = value {
                        actions.push(Action::Data(vec![word.clone()]));
                    }
                }
            }
        } else {
            refuse_if_ambiguous(word, unknown)?;
            let is_unknown = word.text.contains(UNKNOWN) || word.text.starts_with('-');
            unknown = unknown.or(is_unknown.then_some(word));
            actions.push(Action::Data(vec![word.clone()]));
        }
    }
    Ok(actions)
}

/// Refuses a word that could start or end a command, if an `unknown` word before it makes it
/// impossible to tell whether it does.
fn refuse_if_ambiguous(word: &Word, unknown: Option<&Word>) -> Result<(), Fault> {
    match unknown.filter(|_| matches!(&*word.text, ";" | "+") || ACTIONS.contains(&&*word.text)) {
        None => Ok(()),
        Some(unknown) if unknown.text.contains(UNKNOWN) => Err(unknown.not_literal()),
        Some(unknown) => Err(options::unknown(unknown)),
    }
}

/// How many words come before the `;` or `{} +` that ends a command.
fn command_length(words: &[Word]) -> Result<usize, Fault> {
    let mut unknown = None;
    for (index, word) in words.iter().enumerate() {
        if word.text == ";" || (word.text == "+" && index > 0 && words[index - 1].text == "{}") {
            return Ok(index);
        }
        // The unknown word could be the `;` that ends the command, which would make this word a new
        // action. For busybox, any `+` ends the command too.
        if let Some(unknown) = unknown.filter(|_| ACTIONS.contains(&&*word.text)) {
            return Err(Word::not_literal(unknown));
        }
        unknown = unknown.or((word.text.contains(UNKNOWN) || word.text == "+").then_some(word));
    }
    Ok(words.len())
}
