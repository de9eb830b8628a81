//! Visits every command of a parsed script, including the nested ones, and checks each against an
//! allow-list's rules. On the way it tracks which functions are defined and where `cd` has led.

use std::collections::BTreeSet;
use std::ops::Range;

use super::action::Action;
use super::folder::Folder;
use super::program::usual_name;
use super::rules::Rules;
use super::{commands, variables};
use crate::check::MAX_DEPTH;
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::{self, Kind, Redirect, Script, Simple, Target, Token, Word};
use crate::wrap::Language;

/// Builtins after which the shell may be in another folder.
const CHANGES_FOLDER: &[&str] = &[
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
    let start = Context {
        in_sh: matches!(language, Language::Posix),
        ..Context::default()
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
    /// The functions whose bodies the walk is in. A call to one of them must be on the list,
    /// because it may be a fork bomb.
    defining: Vec<String>,
}

/// What is known about the surroundings of a command.
#[derive(Clone, Copy, Default)]
struct Context {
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
    /// The index of its last token.
    last: usize,
    /// `Context::below` at the start of each of its commands.
    below: usize,
    is_function: bool,
}

impl Walk<'_> {
    fn script(&mut self, script: &Script, start: Context) -> Result<(), Fault> {
        if let Some(span) = script.bash_only.as_ref().filter(|_| start.in_sh) {
            return Err(Fault::new(span, Reason::BashOnly));
        }
        let tokens = &script.tokens;
        let functions = self.functions.len();
        let outermost = self.least_below(tokens, start.below);
        let mut below = start.below;
        let mut declared = 0;
        let mut open: Vec<Compound> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            if index >= declared {
                declared = self.declare(tokens, index);
            }
            if let Some(last) = token.last {
                below = self.least_below(&tokens[index..=last], below);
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
                Context {
                    depth,
                    below,
                    is_timed_by_program: start.in_sh
                        && matches!(before(tokens, index), Some(Kind::Time(_))),
                    ..start
                },
            ))
            .map_err(|fault| fault.in_command(&token.span))?;
            below = match token.symbol() {
                None if next_runs_only_on_success(tokens, index) => moved,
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

    /// A bound on `Context::below` that holds all through `tokens`, however often they run.
    fn least_below(&self, tokens: &[Token], below: usize) -> usize {
        let moves = |token: &Token| match &token.kind {
            Kind::Function(_) => true,
            Kind::Simple(simple) => (simple.words.first()).is_some_and(|name| {
                CHANGES_FOLDER.contains(&&*name.text) || self.defined.contains(&name.text)
            }),
            _ => false,
        };
        if below > 0 && tokens.iter().any(moves) {
            0
        } else {
            below
        }
    }

    /// Records the consecutive function definitions from `index` on, and returns the index after
    /// them. Nothing runs between them, so each may call the later ones.
    fn declare(&mut self, tokens: &[Token], mut index: usize) -> usize {
        while let Some((name, next)) = sure_definition(tokens, index) {
            self.functions.push(name.to_owned());
            index = next;
        }
        index
    }

    /// Checks one token, and returns the value of `Context::below` after it has succeeded.
    fn token(&mut self, script: &Script, token: &Token, context: Context) -> Result<usize, Fault> {
        let mut below = context.below;
        match &token.kind {
            Kind::Simple(simple) => below = self.simple(script, simple, context)?,
            Kind::Redirect(redirect) => self.redirect(redirect, context)?,
            Kind::Time(word) => self.allowed(word)?,
            Kind::Function(name) => {
                self.defined.insert(name.text.clone());
                self.defining.push(name.text.clone());
            }
            Kind::For(Some(variable), words) => {
                variables::may_set(self.rules, &variable.text, &variable.span)?;
                words
                    .iter()
                    .try_for_each(variables::refuse_hidden_command)?;
                self.paths(words, context)?;
            }
            Kind::Test(words) => words
                .iter()
                .try_for_each(variables::refuse_hidden_command)?,
            _ => {}
        }
        for word in script.words(token) {
            for name in &word.sets {
                variables::may_set(self.rules, name, &word.span)?;
            }
            for inner in &word.scripts {
                self.script(inner, context.deeper(&word.span)?)?;
            }
        }
        Ok(below)
    }

    fn simple(
        &mut self,
        script: &Script,
        simple: &Simple,
        context: Context,
    ) -> Result<usize, Fault> {
        for word in &simple.assignments {
            variables::assignment(self.rules, word)?;
        }
        self.paths(&simple.assignments, context)?;
        let stdin = simple.redirects.iter().rfind(|redirect| redirect.stdin);
        let stdin = stdin.map(|redirect| match &redirect.target {
            Target::File(word) => Action::File(word.clone()),
            _ => Action::Script(script.target(redirect).clone()),
        });
        let below = self.command(
            &simple.words,
            stdin.as_ref(),
            !context.is_timed_by_program,
            context,
        )?;
        for redirect in &simple.redirects {
            self.redirect(redirect, context)?;
        }
        Ok(below)
    }

    /// Checks a command and what it runs. `stdin` is what a shell would run if it read its input;
    /// `direct` says that no wrapper stands between the shell and the name.
    fn command(
        &mut self,
        words: &[Word],
        stdin: Option<&Action>,
        direct: bool,
        context: Context,
    ) -> Result<usize, Fault> {
        let Some((name, arguments)) = words.split_first() else {
            return Ok(context.below);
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

        match commands::actions(program, name, arguments)? {
            Some(actions) => {
                let in_sh = match program {
                    "doas" | "flock" | "sh" | "sudo" | "watch" => true,
                    "bash" => false,
                    _ => context.in_sh,
                };
                self.check_actions(&actions, name, stdin, Context { in_sh, ..context })?;
            }
            None => {
                if let Some(folder) = &self.folder {
                    if matches!(program, "cd" | "chdir" | "pushd") {
                        let below = folder.change_to(name, arguments, context.below)?;
                        return Ok(if direct { below } else { 0 });
                    }
                    folder.arguments(program, arguments, context.below)?;
                }
            }
        }
        let moves = CHANGES_FOLDER.contains(&program) || self.defined.contains(&name.text);
        Ok(if moves { 0 } else { context.below })
    }

    fn check_actions(
        &mut self,
        actions: &[Action],
        name: &Word,
        mut stdin: Option<&Action>,
        mut context: Context,
    ) -> Result<(), Fault> {
        for action in actions {
            match action {
                Action::Data(words) => self.paths(words, context)?,
                Action::Assignment(word) => {
                    variables::assignment(self.rules, word)?;
                    self.paths(std::slice::from_ref(word), context)?;
                }
                Action::OtherFolder => context.below = 0,
                Action::OtherStdin => stdin = None,
                Action::Command(words) => {
                    let first = words.first().unwrap_or(name);
                    let end = words.iter().map(|word| word.span.end).max().unwrap_or(0);
                    self.command(words, stdin, false, context.deeper(&first.span)?)
                        .map_err(|fault| fault.in_command(&(first.span.start..end)))?;
                }
                Action::Eval(word) => self.text(word, context)?,
                Action::Script(word) => {
                    self.functions.push(String::new());
                    self.text(word, context)?;
                    self.functions.pop();
                }
                Action::File(word) => self.allowed(word)?,
                Action::Stdin => {
                    let input = stdin.ok_or_else(|| {
                        Fault::opaque(
                            &name.span,
                            "a shell reads its commands from its input",
                            "Write the commands themselves, instead of passing them to a shell.",
                        )
                    })?;
                    self.check_actions(std::slice::from_ref(input), name, None, context)?;
                }
            }
        }
        Ok(())
    }

    /// Checks the value of `word` as a script.
    fn text(&mut self, word: &Word, context: Context) -> Result<(), Fault> {
        word.must_be_literal()?;
        let context = context.deeper(&word.span)?;
        self.script(&syntax::parse_word(word, context.depth)?, context)
    }

    fn allowed(&self, word: &Word) -> Result<(), Fault> {
        let name = word.must_be_literal()?;
        if self.rules.allows(name) {
            return Ok(());
        }
        Err(Fault::new(&word.span, Reason::NotAllowed(name.to_owned())))
    }

    fn redirect(&self, redirect: &Redirect, context: Context) -> Result<(), Fault> {
        match &redirect.target {
            Target::File(word) => self.paths(std::slice::from_ref(word), context),
            _ => Ok(()),
        }
    }

    fn paths(&self, words: &[Word], context: Context) -> Result<(), Fault> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        (words.iter()).try_for_each(|word| folder.word(word, context.below))
    }
}

impl Context {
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
fn next_runs_only_on_success(tokens: &[Token], index: usize) -> bool {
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
