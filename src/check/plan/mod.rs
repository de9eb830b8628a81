//! From a text to a plan: `split` finds the steps, `analysis` what they touch, and `ordering` what
//! each waits for.

mod analysis;
mod effects;
mod inputs;
mod media;
mod ordering;
mod path;
mod programs;
mod sed;
mod split;
mod steps;
mod usage;

use std::collections::BTreeMap;

use self::analysis::Analysis;
use self::ordering::Ordering;
pub use self::steps::{Order, Plan, PlannedStep};
pub use self::usage::{Role, Usage};
use super::chain::parse_divisible;

/// Room for 10,000 steps of 100 bytes.
const MAX_BYTES: usize = 1 << 20;

/// Derives from a text what each step reads and writes, and which steps can overlap.
///
/// It goes by redirections and by a table of well-known programs: common coreutils, `grep`, `sed`,
/// `gzip`, `pdftocairo`, `convert`, `mogrify` and `ffmpeg`. It fails closed: a step with an unknown
/// program, option or expansion, or one that changes the shell's state or makes a link, is ordered
/// against all others. Aliases and functions that the shell already has are not seen.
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
    /// Steps are parted by `;`, newlines and `&&`. What [`split_chain`](super::split_chain) keeps
    /// whole for its syntax is one step here too, and so is a text of over 1 MiB.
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
        for chain in split::chains(text, &script) {
            for (place, part) in chain.iter().enumerate() {
                ordering.add(step(
                    part.text,
                    place > 0,
                    analysis.step(part.tokens, place > 0),
                ));
            }
        }
        ordering.finish(analysis.inputs)
    }
}
