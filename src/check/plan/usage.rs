//! Describes a program's options and operands, and applies that description to a command's
//! arguments in order to find the files that the command reads and writes.

use super::effects::{Argument, DEVICES, Effect, Effects};
use crate::check::refusal::Excerpt;

/// What a program does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It names no file.
    Text,
    /// It reads this file or folder, which must exist. `-` is the standard input.
    Input,
    /// It makes, replaces or removes this file or folder, or anything in it.
    Output,
    /// It changes this file, which must exist.
    InPlace,
    /// It writes files whose paths start with this argument.
    Prefix,
}

impl Role {
    fn effect(self) -> Effect {
        match self {
            Self::Text => Effects::text,
            Self::Input => Effects::input,
            Self::Output => Effects::output,
            Self::InPlace => Effects::rewrite,
            Self::Prefix => Effects::prefix,
        }
    }
}

/// How a program reads its arguments, for a [`Planner`](super::Planner).
///
/// It is a promise that the program touches no other file, and has no other effect than its output
/// and status. A command with an option or an operand that is not described runs alone.
///
/// Names are given with their dashes, and spaces between them. `--name=value` is understood, and
/// so are `-ab` and `-ovalue` unless some name has one dash and several letters.
///
/// ```
/// use exitmark::check::{Planner, Role, Usage};
///
/// let cwebp = Usage::new()
///     .flags("-quiet -lossless")
///     .options("-q", Role::Text)
///     .options("-o", Role::Output)
///     .operands(Role::Input);
/// let plan = Planner::new().program("cwebp", cwebp).plan("cwebp -q 80 a.png -o a.webp");
/// assert_eq!(plan.steps()[0].writes(), ["a.webp"]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Usage {
    /// The options' names, and the effect of their value if they take one.
    options: Vec<(String, Option<Effect>)>,
    operands: Operands,
    /// Other meanings of the operands, each with the options that select it. The first that applies
    /// is used.
    variants: Vec<(&'static str, Operands)>,
    options_come_first: bool,
}

/// What a program does with its first operand, its last one, and the rest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Operands {
    pub(super) first: Option<Effect>,
    pub(super) rest: Option<Effect>,
    pub(super) last: Option<Effect>,
    /// What the program reads if no operand names an input.
    pub(super) default: &'static [&'static str],
}

pub(super) const STDIN: &[&str] = &["-"];

/// Operands that all have one effect.
pub(super) fn each(effect: Effect) -> Operands {
    Operands {
        rest: Some(effect),
        ..Operands::default()
    }
}

/// Operands that are all read.
pub(super) fn inputs(default: &'static [&'static str]) -> Operands {
    Operands {
        default,
        ..each(Effects::input)
    }
}

impl Usage {
    /// A program that takes no arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds options that take no value, and that change nothing in what is read and written.
    pub fn flags(mut self, names: &str) -> Self {
        self.options.push((names.into(), None));
        self
    }

    /// Adds options that take one value.
    pub fn options(self, names: &str, role: Role) -> Self {
        self.options_with(names, role.effect())
    }

    /// The role of the first operand, such as a pattern.
    pub fn first(mut self, role: Role) -> Self {
        self.operands.first = Some(role.effect());
        self
    }

    /// The role of any other operands. Given no input, a program is taken to read its standard input.
    pub fn operands(mut self, role: Role) -> Self {
        self.operands.rest = Some(role.effect());
        self.operands.default = if role == Role::Input { STDIN } else { &[] };
        self
    }

    /// The role of the last operand, such as a destination.
    pub fn last(mut self, role: Role) -> Self {
        self.operands.last = Some(role.effect());
        self
    }

    pub(super) fn options_with(mut self, names: &str, effect: Effect) -> Self {
        self.options.push((names.into(), Some(effect)));
        self
    }

    /// Treats an option after an operand as not understood. GNU's programs accept it, but most of
    /// BSD's take it for a file, so that `mkdir a -m 700` makes three folders.
    pub(super) fn options_come_first(mut self, options_come_first: bool) -> Self {
        self.options_come_first = options_come_first;
        self
    }

    pub(super) fn with_operands(mut self, operands: Operands) -> Self {
        self.operands = operands;
        self
    }

    pub(super) fn when_given(mut self, names: &'static str, operands: Operands) -> Self {
        self.variants.push((names, operands));
        self
    }

    /// Adds the effects of `arguments`, or returns what is not understood.
    pub(super) fn apply(
        &self,
        arguments: &[Argument<'_>],
        effects: &mut Effects,
    ) -> Result<(), String> {
        let (mut given, mut operands) = (Vec::new(), Vec::new());
        let mut rest = arguments.iter().copied();
        while let Some(argument) = rest.next() {
            let text = argument.text;
            let is_option = self.find(text).is_some() || (text.starts_with('-') && text != "-");
            if is_option && self.options_come_first && !operands.is_empty() {
                return Err(not_understood(argument));
            } else if text == "--" {
                operands.extend(&mut rest);
            } else if !is_option {
                operands.push(argument);
            } else {
                let names = self.option(argument, &mut rest, effects);
                given.extend(names.ok_or_else(|| not_understood(argument))?);
            }
        }
        let is_given = |names: &str| names.split(' ').any(|name| given.contains(&name));
        let variant = self.variants.iter().find(|(names, _)| is_given(names));
        variant
            .map_or(self.operands, |&(_, roles)| roles)
            .apply(&operands, effects)
    }

    /// Reads the options in one word, and gives their names.
    fn option<'a>(
        &self,
        word: Argument<'a>,
        rest: &mut impl Iterator<Item = Argument<'a>>,
        effects: &mut Effects,
    ) -> Option<Vec<&str>> {
        let mut take = |effect: Effect, attached: Option<&'a str>| {
            let value = attached.map(Argument::exact).or_else(|| rest.next());
            effect(effects, value.filter(|value| !value.is_wildcard)?)
        };
        if word.is_wildcard {
            return None;
        }
        if let Some((name, effect)) = self.find(word.text) {
            effect.map_or(Some(()), |effect| take(effect, None))?;
            return Some(vec![name]);
        }
        if word.text.starts_with("--") {
            let (name, value) = word.text.split_once('=')?;
            let (name, effect) = self.find(name)?;
            return take(effect?, Some(value)).map(|()| vec![name]);
        }
        if self
            .names()
            .any(|(name, _)| name.len() > 2 && !name.starts_with("--"))
        {
            return None;
        }
        let mut names = Vec::new();
        for (at, letter) in word.text.char_indices().skip(1) {
            let (name, effect) = self.find(&format!("-{letter}"))?;
            names.push(name);
            if let Some(effect) = effect {
                let attached = &word.text[at + letter.len_utf8()..];
                take(effect, Some(attached).filter(|value| !value.is_empty()))?;
                break;
            }
        }
        Some(names)
    }

    fn names(&self) -> impl Iterator<Item = (&str, Option<Effect>)> {
        (self.options.iter())
            .flat_map(|(names, effect)| names.split_whitespace().map(|name| (name, *effect)))
    }

    fn find(&self, given: &str) -> Option<(&str, Option<Effect>)> {
        self.names().find(|(name, _)| *name == given)
    }
}

const LACKS: &str = "it lacks an operand";

impl Operands {
    fn apply(self, mut operands: &[Argument<'_>], effects: &mut Effects) -> Result<(), String> {
        let reads = effects.reads.len();
        let mut ends = Vec::new();
        if let Some(effect) = self.last {
            ends.push((effect, operands.split_off_last().ok_or(LACKS)?));
        }
        if let Some(effect) = self.first {
            match operands.split_off_first() {
                Some(first) => ends.insert(0, (effect, first)),
                // A program takes a lone operand for the first, and makes up a name for the last.
                None if self.last.is_some() => return Err(LACKS.into()),
                None => {}
            }
        }
        for (effect, &operand) in ends {
            // A wildcard could expand to several operands, which would then have other roles.
            let done = Some(operand)
                .filter(|it| !it.is_wildcard)
                .and_then(|it| effect(effects, it));
            done.ok_or_else(|| not_understood(operand))?;
        }
        for &operand in operands {
            let done = self.rest.and_then(|effect| effect(effects, operand));
            done.ok_or_else(|| not_understood(operand))?;
        }
        let names_a_device = operands.iter().any(|it| DEVICES.contains(&it.text));
        if effects.reads.len() == reads && !names_a_device {
            for default in self.default {
                effects.input(Argument::exact(default));
            }
        }
        Ok(())
    }
}

pub(super) fn not_understood(argument: Argument<'_>) -> String {
    format!(
        "what it does with `{}` is not known",
        Excerpt(argument.text)
    )
}
