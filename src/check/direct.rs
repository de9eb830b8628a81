//! Decides whether a command line needs a shell, and returns the words to execute it with.

use super::syntax::{self, BUILTINS, Kind, RESERVED};

/// Whether `text` needs a shell, or is one program with literal arguments.
///
/// A shell is needed for operators, redirections, compound commands, wildcards, braces, `~`,
/// variables, assignments, substitutions, and builtins such as `cd`; also for text that is empty,
/// malformed or over the limits. It is not needed for quotes and comments, nor for `echo`,
/// `printf`, `test`, `pwd`, `true` and `false`, which exist as programs too. Those programs can
/// differ from the builtins in details, such as `echo`'s backslashes.
///
/// ```
/// use exitmark::check::needs_shell;
///
/// assert!(needs_shell("ls *.png"));
/// assert!(!needs_shell("echo 'wait for it?'"));
/// ```
pub fn needs_shell(text: &str) -> bool {
    direct(text).is_none()
}

/// The program and arguments that run `text`: its own words, or `/bin/sh -c` and the text if it
/// [needs a shell](needs_shell). Never empty.
///
/// ```
/// use exitmark::check::argv;
///
/// assert_eq!(argv("cp 'my file' out"), ["cp", "my file", "out"]);
/// assert_eq!(argv("ls | wc"), ["/bin/sh", "-c", "ls | wc"]);
/// ```
pub fn argv(text: &str) -> Vec<String> {
    direct(text).unwrap_or_else(|| {
        // The shell would take such a text for its own options.
        let guard = if text.starts_with(['-', '+']) {
            " "
        } else {
            ""
        };
        vec!["/bin/sh".into(), "-c".into(), format!("{guard}{text}")]
    })
}

/// The words of `text`, if it is one program with literal arguments.
fn direct(text: &str) -> Option<Vec<String>> {
    let script = syntax::parse(text).ok()?;
    let command = match script.tokens.as_slice() {
        [command] => command,
        [command, end] if text[end.span.clone()].starts_with('\n') => command,
        _ => return None,
    };
    let Kind::Simple(simple) = &command.kind else {
        return None;
    };
    let name = simple.words.first()?.literal()?;
    let needs_shell = name.is_empty()
        || BUILTINS.contains(&name)
        || RESERVED.contains(&name)
        || !simple.assignments.is_empty()
        || !simple.redirects.is_empty();
    if needs_shell {
        return None;
    }
    (simple.words.iter())
        .map(|word| word.literal().map(str::to_owned))
        .collect()
}
