//! Lists what a command can do with its arguments, such as executing them or running them as a
//! script. The parsers of `sudo`, `find` and the like return these actions, and `walk` checks them.

use crate::check::refusal::Fault;
use crate::check::syntax::Word;

/// One thing that a command does with its arguments, in order.
pub(super) enum Action {
    /// Takes these as plain arguments.
    Data(Vec<Word>),
    /// Puts `NAME=value` in the environment.
    Assignment(Word),
    /// Runs what follows in another folder.
    OtherFolder,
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

/// A script file and its arguments.
pub(super) fn file(operands: &[Word]) -> Vec<Action> {
    match operands {
        [file, rest @ ..] => vec![Action::File(file.clone()), Action::Data(rest.to_vec())],
        [] => Vec::new(),
    }
}

/// Joins words into one script as `eval` does. They must all be literal.
pub(super) fn joined(words: &[Word]) -> Result<Word, Fault> {
    (words.iter()).try_for_each(|word| word.must_be_literal().map(drop))?;
    Ok(Word::join(words))
}

/// Whether a builtin is given the one-letter `option`.
pub(super) fn has_option(arguments: &[Word], option: char) -> bool {
    (arguments.iter()).any(|word| word.text.starts_with('-') && word.text.contains(option))
}
