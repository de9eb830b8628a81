//! Parses shell text into a flat list of tokens, each of which knows how deeply it is nested.
//!
//! `word` and `expansion` read words by the shell's quoting rules, `command` and `tokens` group the
//! words, and `grammar` finds how the tokens nest. The parser skips nothing: syntax that it does
//! not know is an error.

mod command;
mod expansion;
mod grammar;
mod heredoc;
mod reader;
mod tokens;
mod word;

use std::ops::Range;

use super::MAX_BYTES;
use super::refusal::{Fault, Reason};
use reader::Reader;
pub(super) use tokens::RESERVED;
pub(super) use word::{UNKNOWN, Word};

/// Builtins of sh and bash that act on the shell itself, so that no external program can replace
/// them.
#[rustfmt::skip]
pub(super) const BUILTINS: &[&str] = &[
    ".", ":", "alias", "bg", "bind", "break", "builtin", "caller", "cd", "chdir", "command",
    "compgen", "complete", "compopt", "continue", "declare", "dirs", "disown", "enable", "eval",
    "exec", "exit", "export", "fc", "fg", "getopts", "hash", "help", "history", "jobs", "kill",
    "let", "local", "logout", "mapfile", "popd", "pushd", "read", "readarray", "readonly", "return",
    "set", "shift", "shopt", "source", "suspend", "times", "trap", "type", "typeset", "ulimit",
    "umask", "unalias", "unset", "wait",
];

/// A whole text, or the inside of one substitution. All spans count bytes of the outermost text.
#[derive(Debug, Clone, Default)]
pub(super) struct Script {
    pub(super) tokens: Vec<Token>,
    pub(super) heredocs: Vec<Word>,
    /// The first token that a plain POSIX shell would reject, or find other commands in.
    pub(super) bash_only: Option<Range<usize>>,
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Range<usize>,
    /// How many compound commands of this script hold the token, their keywords included.
    pub(super) depth: usize,
    /// On the first token of a compound command or function: the index of its last token.
    pub(super) last: Option<usize>,
}

#[derive(Debug, Clone)]
pub(super) enum Kind {
    Simple(Simple),
    /// `[[ … ]]`.
    Test(Vec<Word>),
    /// `(( … ))`.
    Arithmetic(Word),
    /// The head of a `for` or `select` loop: its variable, if it has one, and its words.
    For(Option<Word>, Vec<Word>),
    /// `case WORD in`.
    Case(Word),
    /// `a | b)` in a `case`.
    Patterns(Vec<Word>),
    /// `name()` or `function name`.
    Function(Word),
    /// A redirection of the compound command before it.
    Redirect(Redirect),
    /// The keyword `time`.
    Time(Word),
    /// Any other keyword, or an operator. A newline that ends a command is `;`.
    Symbol(&'static str),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Simple {
    pub(super) assignments: Vec<Word>,
    pub(super) words: Vec<Word>,
    pub(super) redirects: Vec<Redirect>,
}

#[derive(Debug, Clone)]
pub(super) struct Redirect {
    pub(super) operator: &'static str,
    pub(super) stdin: bool,
    pub(super) target: Target,
}

#[derive(Debug, Clone)]
pub(super) enum Target {
    /// A file, or a descriptor's number.
    File(Word),
    /// The word after `<<<`.
    Text(Word),
    /// An index into [`Script::heredocs`].
    Heredoc(usize),
}

impl Token {
    pub(super) fn symbol(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }
}

impl Script {
    /// The tokens, without a `;` or a newline at the end.
    pub(super) fn commands(&self) -> &[Token] {
        match self.tokens.as_slice() {
            [commands @ .., last] if last.symbol() == Some(";") => commands,
            commands => commands,
        }
    }

    pub(super) fn target<'a>(&'a self, redirect: &'a Redirect) -> &'a Word {
        match &redirect.target {
            Target::File(word) | Target::Text(word) => word,
            Target::Heredoc(index) => &self.heredocs[*index],
        }
    }

    /// Every word that the shell expands for `token`.
    pub(super) fn words<'a>(&'a self, token: &'a Token) -> Vec<&'a Word> {
        match &token.kind {
            Kind::Simple(simple) => (simple.assignments.iter().chain(&simple.words))
                .chain(simple.redirects.iter().map(|r| self.target(r)))
                .collect(),
            Kind::Test(words) | Kind::For(_, words) | Kind::Patterns(words) => {
                words.iter().collect()
            }
            Kind::Arithmetic(word) | Kind::Case(word) => vec![word],
            Kind::Redirect(redirect) => vec![self.target(redirect)],
            Kind::Function(_) | Kind::Time(_) | Kind::Symbol(_) => Vec::new(),
        }
    }
}

/// Parses the outermost text.
pub(super) fn parse(text: &str) -> Result<Script, Fault> {
    parse_up_to(text, MAX_BYTES)
}

pub(super) fn parse_up_to(text: &str, max_bytes: usize) -> Result<Script, Fault> {
    if text.len() > max_bytes {
        return Err(Fault::new(&(0..text.len()), Reason::TooLong));
    }
    if let Some(at) = text.find('\0') {
        return Err(Fault::syntax(&(at..at + 1), "a NUL byte", "Remove it."));
    }
    if text.starts_with('\u{feff}') {
        return Err(Fault::syntax(
            &(0..3),
            "a byte-order mark, which a shell takes as part of a name",
            "Remove the byte-order mark at the start.",
        ));
    }
    let origins: Vec<usize> = (0..text.len()).collect();
    Reader::new(text, &origins, 0).script(false)
}

/// Parses the value of a literal word, as `eval` would, `depth` levels down.
pub(super) fn parse_word(word: &Word, depth: usize) -> Result<Script, Fault> {
    Reader::new(&word.text, &word.origins, depth).script(false)
}

/// Whether `text` can name a variable.
pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
