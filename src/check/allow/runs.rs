//! What a command runs in its turn.

use super::{find, shells, wrappers};
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::Word;

/// One thing that a command does with its arguments, in order.
pub(super) enum Run {
    /// Takes these as plain arguments.
    Data(Vec<Word>),
    /// Puts `NAME=value` in the environment.
    Assignment(Word),
    /// Runs what follows in another folder.
    Elsewhere,
    /// Runs what follows with another standard input.
    OtherStdin,
    /// Executes a program, or a builtin.
    Command(Vec<Word>),
    /// Runs this text in the same shell.
    Eval(Word),
    /// Runs this text in a new shell.
    Script(Word),
    /// Runs the commands in this file.
    File(Word),
    /// Runs the commands on its standard input.
    Stdin,
}

/// What `program` does with `arguments`, or `None` if it is not known to run anything.
pub(super) fn of(
    program: &str,
    name: &Word,
    arguments: &[Word],
) -> Result<Option<Vec<Run>>, Fault> {
    let opaque = |what| Err(Fault::new(&name.span, Reason::Opaque(what)));
    let operands = match arguments {
        [first, rest @ ..] if first.text == "--" => rest,
        _ => arguments,
    };
    let runs = match program {
        "sh" | "ash" | "bash" | "dash" | "ksh" | "ksh93" | "mksh" | "rbash" | "zsh" => {
            shells::runs(arguments)?
        }
        "csh" | "tcsh" | "fish" | "nu" | "powershell" | "pwsh" => {
            return opaque("this shell has a language of its own");
        }
        "find" | "gfind" => find::runs(arguments)?,
        "eval" => vec![Run::Eval(joined(operands)?)],
        "trap" => match operands {
            [first, ..] if matches!(first.literal(), Some("-" | "-l" | "-p")) => Vec::new(),
            [signal] if signal.is_single() => Vec::new(),
            [action, ..] => vec![Run::Elsewhere, Run::Eval(action.clone())],
            [] => Vec::new(),
        },
        "." | "source" => file(operands),
        "alias" if (arguments.iter()).any(|w| w.literal().is_none_or(|w| w.contains('='))) => {
            return opaque("an alias changes what a name runs");
        }
        "shopt" if arguments.iter().any(rereads) => return Err(Fault::new(&name.span, REREADS)),
        "set" if arguments.iter().take_while(|w| w.text != "--").any(rereads) => {
            return Err(Fault::new(&name.span, REREADS));
        }
        "hash" if has_option(arguments, 'p') => {
            return opaque("`hash -p` changes what a name runs");
        }
        "enable" if has_option(arguments, 'f') => return opaque("`enable -f` loads code"),
        "jobs" if has_option(arguments, 'x') => return opaque("`jobs -x` runs its arguments"),
        "mapfile" | "readarray" if has_option(arguments, 'C') => {
            return opaque("`-C` runs a callback with the lines read");
        }
        "bind" | "compgen" | "complete" | "fc" => {
            return opaque("this builtin runs commands from history, key bindings or completions");
        }
        _ => return wrappers::runs(program, name, arguments),
    };
    Ok(Some(runs))
}

pub(super) const REREADS: Reason = Reason::Opaque("this option changes how bash reads commands");

/// Whether this names a bash option under which any argument may be an assignment, or `!!` a command.
pub(super) fn rereads(word: &Word) -> bool {
    matches!(&*word.text, "histexpand" | "keyword")
        || (word.text.starts_with('-') && word.text.contains(['k', 'H']))
}

/// A script file and its arguments.
pub(super) fn file(operands: &[Word]) -> Vec<Run> {
    match operands {
        [file, rest @ ..] => vec![Run::File(file.clone()), Run::Data(rest.to_vec())],
        [] => Vec::new(),
    }
}

pub(super) fn literal(word: &Word) -> Result<&str, Fault> {
    word.literal().ok_or_else(|| not_literal(word))
}

pub(super) fn not_literal(word: &Word) -> Fault {
    Fault::new(&word.span, Reason::NotLiteral)
}

/// Literal words as one script.
pub(super) fn joined(words: &[Word]) -> Result<Word, Fault> {
    words.iter().try_for_each(|word| literal(word).map(drop))?;
    Ok(Word::join(words))
}

/// Whether a builtin is given the one-letter `option`.
pub(super) fn has_option(arguments: &[Word], option: char) -> bool {
    (arguments.iter()).any(|word| word.text.starts_with('-') && word.text.contains(option))
}
