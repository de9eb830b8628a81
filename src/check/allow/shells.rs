//! Reads the arguments of `sh`, `bash` and similar shells, to find where the shell gets its
//! commands: from `-c`, from a file, or from its standard input.

use super::action::{self, Action};
use super::options;
use crate::check::refusal::Fault;
use crate::check::syntax::Word;

/// Refuses a bash option under which any argument may be an assignment, or `!!` a command.
pub(super) fn refuse_syntax_option(option: &Word, blamed: &Word) -> Result<(), Fault> {
    let text = option.text.as_str();
    if matches!(text, "histexpand" | "keyword")
        || (text.starts_with('-') && text.contains(['k', 'H']))
    {
        return Err(Fault::opaque(
            &blamed.span,
            "this option changes how bash reads commands",
            "Leave out `-k`, `-H`, `keyword` and `histexpand`.",
        ));
    }
    Ok(())
}

pub(super) fn actions(mut arguments: &[Word]) -> Result<Vec<Action>, Fault> {
    let (mut has_script, mut reads_stdin, mut interactive) = (false, false, None);
    while let Some((word, rest)) = arguments.split_first() {
        if !word.text.starts_with(['-', '+']) {
            // With `-s`, a word from a variable could be `-c`.
            word.must_be_literal()?;
            break;
        }
        arguments = rest;
        match word.must_be_literal()? {
            "-" | "--" => break,
            // busybox ignores these options, and runs what follows them.
            "--help" | "--version" if rest.is_empty() && !has_script && !reads_stdin => {
                return Ok(Vec::new());
            }
            "--help" | "--version" => {}
            "--login" | "--noediting" | "--noprofile" | "--norc" | "--posix" | "--verbose" => {}
            letters => {
                for letter in letters.chars().skip(1) {
                    match letter {
                        'c' => has_script = true,
                        's' => reads_stdin = true,
                        'i' => interactive = Some(word),
                        'o' | 'O' => {
                            if let Some((name, rest)) = arguments.split_first() {
                                name.must_be_literal()?;
                                refuse_syntax_option(name, name)?;
                                arguments = rest;
                            }
                        }
                        _ if "abefhlmnpruvxBCEPT".contains(letter) => {}
                        _ => return Err(options::unknown(word)),
                    }
                }
            }
        }
    }
    if let Some(word) = interactive {
        return Err(Fault::opaque(
            &word.span,
            "an interactive shell expands aliases and history",
            "Start the shell without `-i`.",
        ));
    }
    let mut actions = match arguments {
        [script, rest @ ..] if has_script => {
            vec![Action::Script(script.clone()), Action::Data(rest.to_vec())]
        }
        [] if has_script => Vec::new(),
        [] => vec![Action::Stdin],
        _ if reads_stdin => vec![Action::Stdin, Action::Data(arguments.to_vec())],
        _ => action::file(arguments),
    };
    // Given both, dash runs the script and then its input.
    if has_script && reads_stdin {
        actions.push(Action::Stdin);
    }
    Ok(actions)
}
