//! Turns shell text into a plan, which says which of its steps can run at the same time.
//!
//! `split` finds the steps, `analysis` finds the files that each one reads and writes, `sleeps`
//! keeps delays in their place, and `ordering` decides which steps wait for which.

mod analysis;
mod effects;
mod inputs;
mod media;
mod ordering;
mod path;
mod programs;
mod sed;
mod sleeps;
mod split;
mod steps;
mod usage;

use std::collections::BTreeMap;

use self::analysis::Analysis;
use self::ordering::Ordering;
pub use self::steps::{Order, Plan, PlannedStep};
pub use self::usage::{Role, Usage};
use super::chain::parse_divisible;

/// The longest text that is planned. It has room for 10,000 steps of 100 bytes.
const MAX_BYTES: usize = 1 << 20;

/// Derives from a text what each step reads and writes, and which steps can overlap.
///
/// It understands redirections and a table of well-known programs: common coreutils, `grep`, `sed`,
/// `gzip`, `pdftocairo`, `convert`, `mogrify` and `ffmpeg`. A step runs alone, after all earlier
/// steps and before all later ones, if it has an unknown program, option or expansion, changes the
/// shell's state, or makes a link. So does a step that waits, as `sleep` does, if a later result
/// could depend on the delay. A step after `&&` always waits for the step before it.
///
/// The planner cannot see the aliases and functions that the shell already has.
///
/// ```
/// use exitmark::check::Planner;
///
/// let plan = Planner::new().plan("sort a >x\nsort b >y\ncat x y");
/// let [first, second, last] = plan.steps() else { panic!() };
/// assert_eq!((first.reads(), first.writes()), (vec!["a"], vec!["x"]));
/// assert!(second.after().is_empty());
/// assert_eq!(last.after()[1].reason(), "that writes `y`, and this reads it");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Planner {
    programs: BTreeMap<String, Usage>,
}

impl Planner {
    /// A planner that knows the well-known programs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Describes a program, by the exact name that commands give it. This replaces what was known.
    pub fn program(mut self, name: impl Into<String>, usage: Usage) -> Self {
        self.programs.insert(name.into(), usage);
        self
    }

    /// Plans `text`, which is read as `sh` and bash read it. Nothing runs, and no file is looked at.
    ///
    /// Steps are separated by `;`, newlines and `&&`. What [`split_chain`](super::split_chain)
    /// keeps whole for its syntax is one step here too, and so is a text of over 1 MiB.
    pub fn plan(&self, text: &str) -> Plan {
        let mut ordering = Ordering::default();
        let step = |text: &str, follows_and, (effects, alone)| PlannedStep {
            text: text.into(),
            effects,
            follows_and,
            alone,
            after: Vec::new(),
        };
        let Some(script) = parse_divisible(text, MAX_BYTES) else {
            let reason = "the text cannot be divided safely".into();
            ordering.add(step(text, false, (Default::default(), Some(reason))));
            return ordering.finish(Default::default());
        };
        let mut analysis = Analysis::new(text, &script, &self.programs);
        let mut steps = Vec::new();
        for chain in split::chains(text, &script) {
            for (position, part) in chain.iter().enumerate() {
                let follows_and = position > 0;
                let found = analysis.step(part.tokens, follows_and);
                steps.push(step(part.text, follows_and, found));
            }
        }
        sleeps::keep_in_place(&mut steps);
        steps.into_iter().for_each(|step| ordering.add(step));
        ordering.finish(analysis.inputs)
    }
}
