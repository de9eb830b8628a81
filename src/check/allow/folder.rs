//! Implements `AllowList::within`, which refuses literal paths that lead out of a folder. Paths are
//! judged by their text alone, and no file is looked at.

use std::path::Path;

use super::operands;
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::{UNKNOWN, Word};

#[rustfmt::skip]
const DEVICES: &[&str] = &[
    "/dev/null", "/dev/random", "/dev/stderr", "/dev/stdin", "/dev/stdout", "/dev/tty",
    "/dev/urandom", "/dev/zero", "/dev/fd/0", "/dev/fd/1", "/dev/fd/2",
];

/// How many words the braces in one word may stand for.
const MAX_ALTERNATIVES: usize = 256;

pub(super) struct Folder {
    /// The components of the folder's path, if that is absolute.
    names: Option<Vec<String>>,
}

impl Folder {
    pub(super) fn new(path: &Path) -> Self {
        let absolute = path.to_str().filter(|path| path.starts_with('/'));
        Self {
            names: absolute.map(|path| resolve(path).into_iter().map(str::to_owned).collect()),
        }
    }

    /// Checks a program's arguments. The shell is at least `below` levels below the allowed folder.
    pub(super) fn arguments(
        &self,
        program: &str,
        words: &[Word],
        below: usize,
    ) -> Result<(), Fault> {
        (operands::possible_paths(program, words).into_iter())
            .try_for_each(|word| self.word(word, below))
    }

    /// Checks every path that a program might find in `word`.
    pub(super) fn word(&self, word: &Word, below: usize) -> Result<(), Fault> {
        if word.home {
            return Err(outside(word, &word.text));
        }
        let texts = if word.braces {
            alternatives(&word.text).ok_or_else(|| {
                Fault::opaque(
                    &word.span,
                    "braces stand for more than 256 paths",
                    "Use a wildcard or a loop instead of so many braces.",
                )
            })?
        } else {
            vec![word.text.clone()]
        };
        for path in texts.iter().flat_map(|text| paths_in(text)) {
            if !DEVICES.contains(&path) && self.depth_of(path, below).is_none() {
                return Err(outside(word, path));
            }
        }
        Ok(())
    }

    /// Checks `cd` or `pushd`, and returns how many levels below the allowed folder it leads at
    /// least.
    pub(super) fn change_to(
        &self,
        name: &Word,
        words: &[Word],
        below: usize,
    ) -> Result<usize, Fault> {
        let is_option = |word: &&Word| matches!(&*word.text, "-L" | "-P" | "-e" | "--");
        match words.iter().find(|word| !is_option(word)) {
            None if name.text == "pushd" => Ok(0),
            None => Err(outside(name, "~")),
            // `cd -` and `pushd +1` lead to where the shell has been.
            Some(word) if word.text.starts_with(['-', '+']) => {
                (words.iter()).try_for_each(|word| self.word(word, below))?;
                Ok(0)
            }
            Some(word) => {
                self.word(word, below)?;
                (self.depth_of(&word.text, below)).ok_or_else(|| outside(word, &word.text))
            }
        }
    }

    /// How many levels below the allowed folder `path` ends, or `None` if it leaves that folder. An
    /// expansion counts as one name.
    fn depth_of(&self, path: &str, below: usize) -> Option<usize> {
        if path.starts_with('/') {
            let (folder, names) = (self.names.as_ref()?, resolve(path));
            return (names.get(..folder.len())? == folder).then(|| names.len() - folder.len());
        }
        path.split('/').try_fold(below, |depth, name| match name {
            "" | "." => Some(depth),
            ".." => depth.checked_sub(1),
            _ => Some(depth + 1),
        })
    }
}

fn outside(word: &Word, path: &str) -> Fault {
    Fault::new(
        &word.span,
        Reason::OutsideFolder(path.replace(UNKNOWN, "…")),
    )
}

/// The names in an absolute path, with `.` and `..` applied.
fn resolve(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names
}

/// The word itself, and the path in `name=PATH`, `-oPATH`, `@PATH`, `png:PATH` or `file://PATH`.
fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let value = text.split_once('=').map(|(_, value)| value);
    let attached = (text.strip_prefix('-'))
        .map(|letters| letters.trim_start_matches(|c: char| c.is_ascii_alphabetic()));
    let prefixed = [Some(text), value]
        .into_iter()
        .flatten()
        .filter_map(|text| {
            let (scheme, path) = text.split_once(':').unwrap_or_default();
            let is_format =
                scheme.chars().all(|c| c.is_ascii_alphanumeric()) && !path.starts_with("//");
            (text.strip_prefix('@').or(text.strip_prefix("file://"))).or(is_format.then_some(path))
        });
    let name = text.to_ascii_lowercase();
    let is_separator = name == "ifs=/" || name.contains("sep") || name.contains("delim");
    let parts = value.into_iter().chain(attached).chain(prefixed);
    std::iter::once(text).chain(parts.filter(move |path| *path != "/" || !is_separator))
}

/// The texts that `{a,b}` stands for, or `None` if there are too many.
fn alternatives(text: &str) -> Option<Vec<String>> {
    let mut done = Vec::new();
    let mut waiting = vec![text.to_owned()];
    while let Some(text) = waiting.pop() {
        match first_alternatives(&text) {
            Some((open, close)) => {
                for choice in text[open + 1..close].split(',') {
                    if done.len() + waiting.len() >= MAX_ALTERNATIVES {
                        return None;
                    }
                    waiting.push([&text[..open], choice, &text[close + 1..]].concat());
                }
            }
            None => done.push(text),
        }
    }
    Some(done)
}

/// The first pair of braces to close that has a comma of its own.
fn first_alternatives(text: &str) -> Option<(usize, usize)> {
    let mut open: Vec<(usize, bool)> = Vec::new();
    for (at, byte) in text.bytes().enumerate() {
        match (byte, open.last_mut()) {
            (b'{', _) => open.push((at, false)),
            (b',', Some((_, comma))) => *comma = true,
            (b'}', Some(&mut (start, true))) => return Some((start, at)),
            (b'}', _) => drop(open.pop()),
            _ => {}
        }
    }
    None
}
