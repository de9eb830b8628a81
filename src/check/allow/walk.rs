//! The visit to every command of a script.

use std::collections::BTreeSet;
use std::ops::Range;

use super::folder::Folder;
use super::program::usual_name;
use super::rules::Rules;
use super::run::Run;
use super::{commands, variables};
use crate::check::MAX_DEPTH;
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::{self, Kind, Redirect, Script, Simple, Target, Token, Word};
use crate::wrap::Language;

/// Builtins after which the shell may be in another folder.
const MOVES: &[&str] = &[
    ".", "builtin", "cd", "chdir", "command", "eval", "popd", "pushd", "source", "time",
];

pub(super) fn check(rules: &Rules, text: &str) -> Result<(), Fault> {
    let Some(language) = rules.dialect.language() else {
        return Err(Fault::opaque(
            &(0..text.len()),
            "this shell has a language of its own",
            "No command can be checked for this shell. Ask for one that runs bash or sh.",
        ));
    };
    let mut walk = Walk {
        rules,
        folder: rules.folder.as_deref().map(Folder::new),
        functions: Vec::new(),
        unset: Vec::new(),
        defined: BTreeSet::new(),
        defining: Vec::new(),
    };
    let start = Place {
        in_sh: matches!(language, Language::Posix),
        ..Place::default()
    };
    walk.script(&syntax::parse(text)?, start)?;
    // Loops and traps make the order of `unset` and a call unknowable.
    let is_function = |word: &&Word| walk.defined.contains(&word.text);
    match walk.unset.iter().find(is_function) {
        Some(word) => Err(Fault::opaque(
            &word.span,
            "once a function is unset, its name runs a program",
            "Leave the function defined.",
        )),
        None => Ok(()),
    }
}

struct Walk<'a> {
    rules: &'a Rules,
    folder: Option<Folder>,
    /// The functions that are sure to be defined at this point. An empty name hides those before
    /// it, for a script that runs in a new shell.
    functions: Vec<String>,
    unset: Vec<Word>,
    /// Every function defined anywhere so far.
    defined: BTreeSet<String>,
    /// The functions whose bodies the walk is in. A call to one gets no pass: it may be a fork bomb.
    defining: Vec<String>,
}

/// Where a command stands.
#[derive(Clone, Copy, Default)]
struct Place {
    /// Levels of nesting.
    depth: usize,
    /// How many folders below the allowed one the shell is, at the least.
    below: usize,
    /// The shell that runs it may be a plain `sh`.
    in_sh: bool,
    /// It follows a `time` that may be a program, which knows no functions.
    is_timed_by_program: bool,
}

/// A compound command that the walk is inside.
struct Compound {
    last: usize,
    /// `Place::below` at the start of each of its commands.
    below: usize,
    is_function: bool,
}

impl Walk<'_> {
    fn script(&mut self, script: &Script, start: Place) -> Result<(), Fault> {
        if let Some(span) = script.bash_only.as_ref().filter(|_| start.in_sh) {
            return Err(Fault::new(span, Reason::BashOnly));
        }
        let tokens = &script.tokens;
        let functions = self.functions.len();
        let outermost = self.lowest(tokens, start.below);
        let mut below = start.below;
        let mut declared = 0;
        let mut open: Vec<Compound> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            if index >= declared {
                declared = self.declare(tokens, index);
            }
            if let Some(last) = token.last {
                below = self.lowest(&tokens[index..=last], below);
                let is_function = matches!(token.kind, Kind::Function(_));
                open.push(Compound {
                    last,
                    below,
                    is_function,
                });
            }
            let depth = start.depth + token.depth;
            let moved = (self.token(
                script,
                token,
                Place {
                    depth,
                    below,
                    is_timed_by_program: start.in_sh
                        && matches!(before(tokens, index), Some(Kind::Time(_))),
                    ..start
                },
            ))
            .map_err(|fault| fault.in_command(&token.span))?;
            below = match token.symbol() {
                None if only_success_goes_on(tokens, index) => moved,
                None => moved.min(below),
                Some("&&" | "|" | "|&" | "!") => below,
                Some(_) => open.last().map_or(outermost, |compound| compound.below),
            };
            while let Some(compound) = open.pop_if(|compound| compound.last == index) {
                if compound.is_function {
                    self.defining.pop();
                }
                below = compound.below;
            }
        }
        self.functions.truncate(functions);
        Ok(())
    }

    /// A bound on `Place::below` that holds all through `tokens`, however often they run.
    fn lowest(&self, tokens: &[Token], below: usize) -> usize {
        let moves = |token: &Token| match &token.kind {
            Kind::Function(_) => true,
            Kind::Simple(simple) => (simple.words.first()).is_some_and(|name| {
                MOVES.contains(&&*name.text) || self.defined.contains(&name.text)
            }),
            _ => false,
        };
        if below > 0 && tokens.iter().any(moves) {
            0
        } else {
            below
        }
    }

    /// Notes the functions defined in a row from `index`, and gives the index after them. Nothing
    /// runs between them, so each may call the later ones.
    fn declare(&mut self, tokens: &[Token], mut index: usize) -> usize {
        while let Some((name, next)) = sure_definition(tokens, index) {
            self.functions.push(name.to_owned());
            index = next;
        }
        index
    }

    /// Checks one token, and gives `Place::below` for when it has succeeded.
    fn token(&mut self, script: &Script, token: &Token, place: Place) -> Result<usize, Fault> {
        let mut below = place.below;
        match &token.kind {
            Kind::Simple(simple) => below = self.simple(script, simple, place)?,
            Kind::Redirect(redirect) => self.redirect(redirect, place)?,
            Kind::Time(word) => self.allowed(word)?,
            Kind::Function(name) => {
                self.defined.insert(name.text.clone());
                self.defining.push(name.text.clone());
            }
            Kind::For(Some(variable), words) => {
                variables::may_set(self.rules, &variable.text, &variable.span)?;
                words.iter().try_for_each(variables::inert)?;
                self.paths(words, place)?;
            }
            Kind::Test(words) => words.iter().try_for_each(variables::inert)?,
            _ => {}
        }
        for word in script.words(token) {
            for name in &word.sets {
                variables::may_set(self.rules, name, &word.span)?;
            }
            for inner in &word.scripts {
                self.script(inner, place.deeper(&word.span)?)?;
            }
        }
        Ok(below)
    }

    fn simple(&mut self, script: &Script, simple: &Simple, place: Place) -> Result<usize, Fault> {
        for word in &simple.assignments {
            variables::assignment(self.rules, word)?;
        }
        self.paths(&simple.assignments, place)?;
        let stdin = simple.redirects.iter().rfind(|redirect| redirect.stdin);
        let stdin = stdin.map(|redirect| match &redirect.target {
            Target::File(word) => Run::File(word.clone()),
            _ => Run::Script(script.target(redirect).clone()),
        });
        let below = self.command(
            &simple.words,
            stdin.as_ref(),
            !place.is_timed_by_program,
            place,
        )?;
        for redirect in &simple.redirects {
            self.redirect(redirect, place)?;
        }
        Ok(below)
    }

    /// Checks a command and what it runs. `stdin` is what a shell would run if it read its input;
    /// `direct` says that no wrapper stands between the shell and the name.
    fn command(
        &mut self,
        words: &[Word],
        stdin: Option<&Run>,
        direct: bool,
        place: Place,
    ) -> Result<usize, Fault> {
        let Some((name, arguments)) = words.split_first() else {
            return Ok(place.below);
        };
        let mut visible = self.functions.iter().rev().take_while(|f| !f.is_empty());
        if let Err(fault) = self.allowed(name) {
            let is_function = direct
                && name.literal().is_some()
                && !self.defining.contains(&name.text)
                && visible.any(|function| *function == name.text);
            if !is_function {
                return Err(fault);
            }
        }
        let program = usual_name(&name.text);
        variables::builtin(self.rules, program, arguments)?;
        if program == "unset" {
            self.unset.extend_from_slice(arguments);
        }

        match commands::runs(program, name, arguments)? {
            Some(runs) => {
                let in_sh = match program {
                    "doas" | "flock" | "sh" | "sudo" | "watch" => true,
                    "bash" => false,
                    _ => place.in_sh,
                };
                self.runs(&runs, name, stdin, Place { in_sh, ..place })?;
            }
            None => {
                if let Some(folder) = &self.folder {
                    if matches!(program, "cd" | "chdir" | "pushd") {
                        let below = folder.change_to(name, arguments, place.below)?;
                        return Ok(if direct { below } else { 0 });
                    }
                    folder.arguments(program, arguments, place.below)?;
                }
            }
        }
        let moves = MOVES.contains(&program) || self.defined.contains(&name.text);
        Ok(if moves { 0 } else { place.below })
    }

    fn runs(
        &mut self,
        runs: &[Run],
        name: &Word,
        mut stdin: Option<&Run>,
        mut place: Place,
    ) -> Result<(), Fault> {
        for run in runs {
            match run {
                Run::Data(words) => self.paths(words, place)?,
                Run::Assignment(word) => {
                    variables::assignment(self.rules, word)?;
                    self.paths(std::slice::from_ref(word), place)?;
                }
                Run::Elsewhere => place.below = 0,
                Run::OtherStdin => stdin = None,
                Run::Command(words) => {
                    let first = words.first().unwrap_or(name);
                    let end = words.iter().map(|word| word.span.end).max().unwrap_or(0);
                    self.command(words, stdin, false, place.deeper(&first.span)?)
                        .map_err(|fault| fault.in_command(&(first.span.start..end)))?;
                }
                Run::Eval(word) => self.text(word, place)?,
                Run::Script(word) => {
                    self.functions.push(String::new());
                    self.text(word, place)?;
                    self.functions.pop();
                }
                Run::File(word) => self.allowed(word)?,
                Run::Stdin => {
                    let input = stdin.ok_or_else(|| {
                        Fault::opaque(
                            &name.span,
                            "a shell reads its commands from its input",
                            "Write the commands themselves, instead of passing them to a shell.",
                        )
                    })?;
                    self.runs(std::slice::from_ref(input), name, None, place)?;
                }
            }
        }
        Ok(())
    }

    /// Checks the value of `word` as a script.
    fn text(&mut self, word: &Word, place: Place) -> Result<(), Fault> {
        word.must_be_literal()?;
        let place = place.deeper(&word.span)?;
        self.script(&syntax::parse_word(word, place.depth)?, place)
    }

    fn allowed(&self, word: &Word) -> Result<(), Fault> {
        let name = word.must_be_literal()?;
        if self.rules.allows(name) {
            return Ok(());
        }
        Err(Fault::new(&word.span, Reason::NotAllowed(name.to_owned())))
    }

    fn redirect(&self, redirect: &Redirect, place: Place) -> Result<(), Fault> {
        match &redirect.target {
            Target::File(word) => self.paths(std::slice::from_ref(word), place),
            _ => Ok(()),
        }
    }

    fn paths(&self, words: &[Word], place: Place) -> Result<(), Fault> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        (words.iter()).try_for_each(|word| folder.word(word, place.below))
    }
}

impl Place {
    fn deeper(mut self, span: &Range<usize>) -> Result<Self, Fault> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Fault::new(span, Reason::TooDeep));
        }
        Ok(self)
    }
}

fn before(tokens: &[Token], index: usize) -> Option<&Kind> {
    tokens[..index].last().map(|token| &token.kind)
}

/// Whether the next command runs only after the one at `index` has succeeded in this shell.
fn only_success_goes_on(tokens: &[Token], index: usize) -> bool {
    let may_not_count = matches!(
        before(tokens, index),
        Some(Kind::Time(_) | Kind::Symbol("||" | "|" | "|&" | "!"))
    );
    !may_not_count && tokens.get(index + 1).and_then(Token::symbol) == Some("&&")
}

/// The function defined at `index`, if that is sure to happen in this shell, and the index of the
/// command after it.
fn sure_definition(tokens: &[Token], index: usize) -> Option<(&str, usize)> {
    let token = tokens.get(index)?;
    let Kind::Function(name) = &token.kind else {
        return None;
    };
    let after = token.last? + 1;
    let starts_list = index == 0 || matches!(tokens[index - 1].symbol(), Some(";" | "&"));
    if token.depth > 1 || !starts_list || name.text.contains('/') {
        return None;
    }
    let mut outermost = (tokens[after..].iter())
        .filter(|token| token.depth == 0)
        .filter_map(Token::symbol);
    let piped = matches!(outermost.clone().next(), Some("|" | "|&"));
    let in_background = outermost.find(|symbol| matches!(*symbol, ";" | "&")) == Some("&");
    (!piped && !in_background).then_some((&name.text, after + 1))
}
