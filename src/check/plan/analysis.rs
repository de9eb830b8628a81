//! Works out which files each step of a script reads and writes, from its redirections and its
//! programs' arguments. Where that cannot be known, it gives the reason why the step must run
//! alone.

use std::collections::BTreeMap;

use super::effects::{Argument, Effects};
use super::inputs::Inputs;
use super::programs::{self, INSTANT, USES_NO_FILES};
use super::usage::{Usage, not_understood};
use crate::check::refusal::Excerpt;
use crate::check::syntax::{
    BUILTINS, Kind, Redirect, Script, Simple, Target, Token, UNKNOWN, Word,
};

const CHANGES_STATE: &str = "it changes the shell's state";

/// Variables that can be set for a well-known program without changing which files it uses.
const HARMLESS_VARIABLES: &[&str] = &["LANG", "LC_ALL", "LC_COLLATE", "TZ"];

/// Programs that make no file, whatever their arguments.
const READERS: &[&str] = &["cat", "date", "export", "grep", "head", "ls", "tail", "wc"];

/// A sentence that tells the user why a step must run alone.
type WhyAlone = String;

/// Reads the steps of one text, in their order.
pub(super) struct Analysis<'a> {
    text: &'a str,
    script: &'a Script,
    programs: &'a BTreeMap<String, Usage>,
    pub(super) inputs: Inputs,
    /// The index of the step that is being read.
    step: usize,
    effects: Effects,
    /// Why every step from here on must run alone, if an earlier step has made that necessary.
    why_rest_alone: Option<&'static str>,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(
        text: &'a str,
        script: &'a Script,
        programs: &'a BTreeMap<String, Usage>,
    ) -> Self {
        Self {
            text,
            script,
            programs,
            inputs: Inputs::default(),
            step: 0,
            effects: Effects::default(),
            why_rest_alone: None,
        }
    }

    /// Returns the known effects of the next step, and why it must run alone if it may have others.
    pub(super) fn step(
        &mut self,
        tokens: &[Token],
        follows_and: bool,
    ) -> (Effects, Option<WhyAlone>) {
        let branches =
            |token: &Token| matches!(token.symbol(), Some("||" | "!" | "if" | "until" | "while"));
        self.inputs.is_guarded =
            (follows_and && self.inputs.is_guarded) || tokens.iter().any(branches);
        let mut why_alone = self.why_rest_alone.map(str::to_owned);
        // A compound command's redirection comes last in the text, but the shell makes that file
        // first. So such redirections are read first.
        let makes_a_file = |(_, token): &(usize, &Token)| match &token.kind {
            Kind::Redirect(redirect) => redirect.operator != "<",
            _ => false,
        };
        let (early, late): (Vec<_>, Vec<_>) = tokens.iter().enumerate().partition(makes_a_file);
        for (index, token) in early.into_iter().chain(late) {
            let is_piped = index > 0 && tokens[index - 1].symbol() == Some("|");
            if let Err(new) = self.token(token, is_piped) {
                why_alone.get_or_insert(new);
                if !self.leaves_files_alone(token) {
                    self.inputs.stop();
                }
            }
            if let Some(lasting) = self.effect_on_later_steps(token) {
                self.why_rest_alone.get_or_insert(lasting);
                self.inputs.stop();
            }
        }
        self.step += 1;
        let effects = std::mem::take(&mut self.effects);
        let stdin = effects
            .reads_stdin
            .then(|| "it reads the standard input".into());
        let is_loop = |token: &Token| matches!(token.symbol(), Some("until" | "while"));
        let repeats =
            (tokens.iter().any(is_loop)).then(|| "its loop may wait for another process".into());
        (effects, why_alone.or(stdin).or(repeats))
    }

    fn token(&mut self, token: &Token, is_piped: bool) -> Result<(), WhyAlone> {
        match &token.kind {
            Kind::Simple(simple) => self.simple(simple, is_piped),
            Kind::Redirect(redirect) => self.redirect(redirect),
            Kind::Symbol("&") => Err("it starts a background process".into()),
            Kind::Symbol(_) => Ok(()),
            Kind::For(..) | Kind::Function(_) => Err(CHANGES_STATE.into()),
            _ => Err(format!(
                "`{}` is not understood by the planner",
                self.excerpt(&token.span)
            )),
        }
    }

    fn simple(&mut self, simple: &Simple, is_piped: bool) -> Result<(), WhyAlone> {
        (simple.redirects.iter()).try_for_each(|redirect| self.redirect(redirect))?;
        for word in &simple.assignments {
            self.argument(word)?;
            let is_harmless = word
                .assigned_name()
                .is_some_and(|n| HARMLESS_VARIABLES.contains(&n));
            if simple.words.is_empty() {
                return Err(CHANGES_STATE.into());
            } else if !is_harmless {
                return Err(format!(
                    "what `{}` changes is not known",
                    self.excerpt(&word.span)
                ));
            }
        }
        let arguments = simple.words.iter().map(|word| self.argument(word));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let Some((name, arguments)) = arguments.split_first() else {
            return Ok(());
        };
        let mut effects = Effects::default();
        self.program(name.text, arguments, &mut effects)?;
        // The shell reads a folder to expand a wildcard, whatever the program does with it.
        for &wildcard in arguments.iter().filter(|argument| argument.is_wildcard) {
            effects
                .read_if_present(wildcard)
                .ok_or_else(|| not_understood(wildcard))?;
        }
        effects.reads_stdin &= !is_piped && !simple.redirects.iter().any(|redirect| redirect.stdin);
        self.add(effects);
        Ok(())
    }

    fn program(
        &mut self,
        name: &str,
        arguments: &[Argument<'_>],
        effects: &mut Effects,
    ) -> Result<(), WhyAlone> {
        self.effects.sleeps_last = false;
        self.effects.may_be_slow |= !INSTANT.contains(&name);
        if let Some(usage) = self.programs.get(name) {
            usage.apply(arguments, effects)?;
            // A program that is given by its path counts as a read, since an earlier step may build
            // it.
            effects
                .reads
                .extend(Argument::exact(name).path().filter(|_| name.contains('/')));
            return Ok(());
        }
        let sets_variable = |it: &Argument<'_>| {
            it.is_wildcard || it.text.starts_with("-v") || it.text.contains("%n")
        };
        match name {
            "printf" if arguments.first().is_some_and(sets_variable) => Err(CHANGES_STATE.into()),
            "sleep" => {
                (self.effects.sleeps, self.effects.sleeps_last) = (true, true);
                Ok(())
            }
            _ if USES_NO_FILES.contains(&name) => Ok(()),
            "[" | "test" => {
                self.inputs.is_guarded = true;
                test(arguments, effects)
            }
            "ln" | "link" | "mkfifo" => Err("it makes a link or a pipe".into()),
            _ if BUILTINS.contains(&name) => Err(CHANGES_STATE.into()),
            _ => match programs::known(name, arguments) {
                Some(usage) => usage.apply(arguments, effects),
                None => Err(format!("what `{}` does here is not known", Excerpt(name))),
            },
        }
    }

    fn redirect(&mut self, redirect: &Redirect) -> Result<(), WhyAlone> {
        let target = self.argument(self.script.target(redirect))?;
        let mut effects = Effects::default();
        let is_known = match (&redirect.target, redirect.operator, target.text) {
            (Target::Heredoc(_) | Target::Text(_), ..) | (_, ">&", "1" | "2" | "-") => Some(()),
            (_, ">&" | "<&", _) | (_, _, "-") => None,
            (_, _, "/dev/null") => Some(()),
            (_, "<", _) => effects.input(target),
            (_, ">" | ">|", _) => {
                self.effects.overwrites.extend(target.path());
                effects.output(target)
            }
            _ => effects.output(target),
        };
        self.add(effects);
        is_known.ok_or_else(|| not_understood(target))
    }

    fn argument<'w>(&self, word: &'w Word) -> Result<Argument<'w>, WhyAlone> {
        if word.text.contains(UNKNOWN) || word.home || word.braces {
            return Err(format!(
                "`{}` is known only when it runs",
                self.excerpt(&word.span)
            ));
        }
        Ok(Argument {
            text: &word.text,
            is_wildcard: word.wildcard,
        })
    }

    fn add(&mut self, effects: Effects) {
        self.inputs.add(self.step, &effects);
        self.effects.reads.extend(effects.reads);
        self.effects.writes.extend(effects.writes);
        self.effects.reads_stdin |= effects.reads_stdin;
    }

    /// Whether a command that is not understood still makes no file, as `x=1` and `echo $?` do not.
    fn leaves_files_alone(&self, token: &Token) -> bool {
        let Kind::Simple(simple) = &token.kind else {
            return false;
        };
        let makes_no_file = |name: &Word| {
            name.literal()
                .is_some_and(|n| READERS.contains(&n) || USES_NO_FILES.contains(&n))
        };
        simple.redirects.is_empty()
            && simple.words.first().is_none_or(makes_no_file)
            && self
                .script
                .words(token)
                .iter()
                .all(|word| word.scripts.is_empty())
    }

    /// Why `token` may change what a later step does, even once it has ended.
    fn effect_on_later_steps(&self, token: &Token) -> Option<&'static str> {
        let names_path = || {
            self.text[token.span.clone()]
                .replace(['\\', '\n', '\'', '"'], "")
                .contains("PATH")
        };
        match &token.kind {
            Kind::Function(_) => Some("a function may stand in for any program"),
            Kind::Symbol("&") => Some("a background process may still be running"),
            Kind::For(..) | Kind::Simple(_) if names_path() => Some("`PATH` may have changed"),
            Kind::Simple(simple)
                if simple.words.first().is_some_and(|name| name.text == "hash") =>
            {
                Some("`hash` may have changed what a name runs")
            }
            _ => None,
        }
    }

    fn excerpt(&self, span: &std::ops::Range<usize>) -> Excerpt<'a> {
        Excerpt(&self.text[span.clone()])
    }
}

/// Adds the effects of `test`, treating every operand as a file that it may read.
fn test(arguments: &[Argument<'_>], effects: &mut Effects) -> Result<(), WhyAlone> {
    let mut follows_operator = false;
    for &argument in arguments {
        let may_be_file = std::mem::replace(&mut follows_operator, argument.text.starts_with('-'));
        let is_known = match argument.text {
            // These ask about a terminal, a variable, or the order in which files were written.
            "-t" | "-v" | "-nt" | "-ot" | "-N" => None,
            "" => Some(()),
            "!" | "=" | "!=" | "(" | ")" | "]" if !may_be_file => Some(()),
            operator if operator.starts_with('-') => Some(()),
            _ => effects.read_if_present(argument),
        };
        is_known.ok_or_else(|| not_understood(argument))?;
    }
    Ok(())
}
