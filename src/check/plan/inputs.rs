//! Which files must be there before a text runs.

use super::effects::Effects;
use super::path::Path;

/// Past this many written paths, no more inputs are derived. That keeps the work linear.
const MAX_MADE: usize = 512;

/// A file that a step reads, and that no command before it can make.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "blocking"), expect(dead_code))]
pub(crate) struct Input {
    /// The index of the step.
    pub(crate) step: usize,
    pub(crate) path: Path,
    /// Something is written before it, which a link could turn into this file.
    pub(crate) follows_a_write: bool,
}

/// Follows the commands of a text in their order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub(crate) needed: Vec<Input>,
    pub(crate) made: Vec<Path>,
    /// Something has run that may have made any file, or gone to another folder.
    is_blind: bool,
    /// The text itself provides for the failure of what is now being read.
    pub(super) is_guarded: bool,
}

impl Inputs {
    pub(super) fn add(&mut self, step: usize, effects: &Effects) {
        if self.is_blind {
            return;
        }
        for path in effects.inputs.iter().filter(|_| !self.is_guarded) {
            if !self.made.iter().any(|made| made.may_meet(path)) {
                self.needed.push(Input {
                    step,
                    path: path.clone(),
                    follows_a_write: !self.made.is_empty(),
                });
            }
        }
        self.is_blind = self.made.len() + effects.writes.len() > MAX_MADE;
        if !self.is_blind {
            let lasting = effects.writes.iter().filter(|path| !path.is_temporary());
            self.made.extend(lasting.cloned());
        }
    }

    pub(super) fn lose_sight(&mut self) {
        self.is_blind = true;
    }
}
