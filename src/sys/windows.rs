//! Splits a command line and finds its program on Windows. `portable-pty` does the rest there.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Returns the program and arguments of the shell to use if the caller names none.
pub(crate) fn default_shell() -> &'static [&'static str] {
    &["pwsh", "-NoLogo", "-NoProfile"]
}

/// Splits at blanks outside double quotes. A backslash is part of a path here, and escapes nothing.
pub(crate) fn split_words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    for c in line.chars() {
        match c {
            '"' => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            _ if c.is_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

/// Makes a program's path absolute. A bare name stays, since it is looked for on `PATH` only.
pub(crate) fn locate(name: &Path, _: Option<OsString>, cwd: Option<&Path>) -> io::Result<PathBuf> {
    if name.components().count() == 1 {
        return Ok(name.into());
    }
    std::path::absolute(cwd.unwrap_or(".".as_ref()).join(name))
}
