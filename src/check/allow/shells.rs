//! Where a POSIX-like shell gets its commands: `-c`, a file, or its input.

use super::options::UNKNOWN_OPTION;
use super::runs::{self, Run};
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::Word;

pub(super) fn runs(mut arguments: &[Word]) -> Result<Vec<Run>, Fault> {
    let (mut has_script, mut reads_stdin, mut interactive) = (false, false, None);
    while let Some((word, rest)) = arguments.split_first() {
        if !word.text.starts_with(['-', '+']) {
            // With `-s`, a word from a variable could be `-c`.
            runs::literal(word)?;
            break;
        }
        arguments = rest;
        match runs::literal(word)? {
            "-" | "--" => break,
            "--help" | "--version" => return Ok(Vec::new()),
            "--login" | "--noediting" | "--noprofile" | "--norc" | "--posix" | "--verbose" => {}
            letters => {
                for letter in letters.chars().skip(1) {
                    match letter {
                        'c' => has_script = true,
                        's' => reads_stdin = true,
                        'i' => interactive = Some(word),
                        'o' | 'O' => {
                            if let Some((name, rest)) = arguments.split_first() {
                                runs::literal(name)?;
                                if runs::rereads(name) {
                                    return Err(Fault::new(&name.span, runs::REREADS));
                                }
                                arguments = rest;
                            }
                        }
                        _ if "abefhlmnpruvxBCEPT".contains(letter) => {}
                        _ => return Err(Fault::new(&word.span, UNKNOWN_OPTION)),
                    }
                }
            }
        }
    }
    if let Some(word) = interactive {
        let reason = Reason::Opaque("an interactive shell expands aliases and history");
        return Err(Fault::new(&word.span, reason));
    }
    let mut runs = match arguments {
        [script, rest @ ..] if has_script => {
            vec![Run::Script(script.clone()), Run::Data(rest.to_vec())]
        }
        [] if has_script => Vec::new(),
        [] => vec![Run::Stdin],
        _ if reads_stdin => vec![Run::Stdin, Run::Data(arguments.to_vec())],
        _ => runs::file(arguments),
    };
    // Given both, dash runs the script and then its input.
    if has_script && reads_stdin {
        runs.push(Run::Stdin);
    }
    Ok(runs)
}
