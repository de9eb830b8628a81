//! The public form of a plan: its steps, the files that each uses, and what each waits for. It also
//! prints a plan for people.

use std::fmt;
use std::ops::Range;

use super::effects::Effects;
use super::inputs::Inputs;
use super::path::Path;
use crate::check::refusal::Excerpt;

/// The steps of a text, and what each must wait for. A [`Planner`](super::Planner) makes it.
///
/// It displays as a list of the steps, with the reason for each ordering. With the feature
/// `blocking`, `Workflow::from_plan` runs it.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) steps: Vec<PlannedStep>,
    /// The ranges of steps in which some can overlap.
    #[cfg_attr(not(feature = "blocking"), expect(dead_code))]
    pub(crate) stages: Vec<Range<usize>>,
    #[cfg_attr(not(feature = "blocking"), expect(dead_code))]
    pub(crate) inputs: Inputs,
}

/// One step of a [`Plan`].
#[derive(Clone, Debug)]
pub struct PlannedStep {
    pub(super) text: String,
    pub(super) effects: Effects,
    pub(super) follows_and: bool,
    pub(super) alone: Option<String>,
    pub(super) after: Vec<Order>,
}

/// A dependency of a step on an earlier step, with its reason.
#[derive(Clone, Debug)]
pub struct Order {
    pub(super) index: usize,
    pub(super) reason: String,
}

impl Plan {
    /// The steps, in the order of the text. There is at least one.
    pub fn steps(&self) -> &[PlannedStep] {
        &self.steps
    }
}

impl PlannedStep {
    /// Its part of the text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The files and folders that it may read, some as wildcards. For a step that
    /// [runs alone](Self::runs_alone) there may be more.
    pub fn reads(&self) -> Vec<&str> {
        names(&self.effects.reads)
    }

    /// The files and folders that it may make, change or remove, some as wildcards.
    pub fn writes(&self) -> Vec<&str> {
        names(&self.effects.writes)
    }

    /// Whether `&&` joins it to the step before it, so that it runs only if that one succeeds.
    pub fn follows_and(&self) -> bool {
        self.follows_and
    }

    /// Why it is ordered against all other steps, if it is. The wording is for people.
    pub fn runs_alone(&self) -> Option<&str> {
        self.alone.as_deref()
    }

    /// The steps that must end before it starts. A step is left out if one of the others already
    /// waits for it.
    pub fn after(&self) -> &[Order] {
        &self.after
    }

    /// Whether the step has only builtins that return at once, such as `echo`.
    #[cfg(feature = "blocking")]
    pub(crate) fn is_instant(&self) -> bool {
        self.alone.is_none() && !self.effects.may_be_slow
    }

    #[cfg(feature = "blocking")]
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let all = self.effects.reads.iter().chain(&self.effects.writes);
        all.filter(|path| !path.is_temporary())
    }
}

impl Order {
    /// The earlier step, as an index into [`Plan::steps`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// Why it is waited for. The wording is for people.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

fn names(paths: &[Path]) -> Vec<&str> {
    let mut seen = std::collections::BTreeSet::new();
    let lasting = paths.iter().filter(|path| !path.is_temporary());
    lasting
        .map(Path::as_str)
        .filter(|name| seen.insert(*name))
        .collect()
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            writeln!(
                f,
                "[{}/{}] {}",
                index + 1,
                self.steps.len(),
                Excerpt(&step.text)
            )?;
            for (verb, names) in [("reads", step.reads()), ("writes", step.writes())] {
                let names: Vec<_> = names
                    .iter()
                    .map(|name| format!("`{}`", Excerpt(name)))
                    .collect();
                if !names.is_empty() {
                    writeln!(f, "    {verb} {}", names.join(", "))?;
                }
            }
            if let Some(reason) = &step.alone {
                writeln!(f, "    runs alone: {reason}")?;
            }
            for order in &step.after {
                writeln!(f, "    after {}: {}", order.index + 1, order.reason)?;
            }
        }
        Ok(())
    }
}
