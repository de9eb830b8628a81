//! Collects the files that must exist before a text runs, which are those that a step reads and
//! that no earlier command can make. `Plan::missing_inputs` later looks for them.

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
    /// An earlier command writes some file, which could be this one under another name.
    pub(crate) follows_a_write: bool,
}

/// The inputs found so far. It is given the effects of a text's commands in their order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub(crate) needed: Vec<Input>,
    pub(crate) made: Vec<Path>,
    /// An earlier command may have made any file or changed the folder, so no more inputs are
    /// certain.
    has_stopped: bool,
    /// The text handles a failure of the current command, as with `if` or `||`.
    pub(super) is_guarded: bool,
}

impl Inputs {
    pub(super) fn add(&mut self, step: usize, effects: &Effects) {
        if self.has_stopped {
            return;
        }
        for path in effects.inputs.iter().filter(|_| !self.is_guarded) {
            if !self.made.iter().any(|made| made.may_overlap(path)) {
                self.needed.push(Input {
                    step,
                    path: path.clone(),
                    follows_a_write: !self.made.is_empty(),
                });
            }
        }
        self.has_stopped = self.made.len() + effects.writes.len() > MAX_MADE;
        if !self.has_stopped {
            let lasting = effects.writes.iter().filter(|path| !path.is_temporary());
            self.made.extend(lasting.cloned());
        }
    }

    pub(super) fn stop(&mut self) {
        self.has_stopped = true;
    }
}
