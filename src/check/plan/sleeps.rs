//! Decides which steps with `sleep` must keep their place in the text.
//!
//! A text usually sleeps to give another process time, as in `sleep 2; cat log`. That process is not
//! in the text, so comparing the files of the steps does not reveal the dependency. A sleeping step
//! therefore runs alone, except where nothing from there on could notice a shorter delay.

use std::collections::BTreeSet;

use super::path::Path;
use super::steps::PlannedStep;

/// Marks each sleeping step as one that runs alone, if a later result could depend on its delay.
pub(super) fn keep_in_place(steps: &mut [PlannedStep]) {
    let Some(first) = steps.iter().position(|step| step.effects.sleeps) else {
        return;
    };
    let steps = &mut steps[first..];
    let shares_files = shares_files(steps);
    // These say whether the current step or any later one does so.
    let (mut uses_files, mut may_notice, mut next_follows_and) = (false, false, false);
    for (step, shares_files) in steps.iter_mut().zip(shares_files).rev() {
        // A `sleep` at the end of its command line can only be there to delay the lines after it.
        let is_pause = step.effects.sleeps_last && !next_follows_and;
        uses_files |= step.effects.paths() > 0;
        may_notice |= shares_files || step.alone.is_some() || (is_pause && uses_files);
        if step.effects.sleeps && may_notice {
            let reason = "it waits, and another process may use the files meanwhile";
            step.alone.get_or_insert(reason.into());
        }
        next_follows_and = step.follows_and;
    }
}

/// For each step, whether it uses a file whose content may come from another process. That is any
/// file that these steps have not themselves overwritten with `>`.
fn shares_files(steps: &[PlannedStep]) -> Vec<bool> {
    let mut overwritten = BTreeSet::new();
    let answers = steps.iter().map(|PlannedStep { effects, .. }| {
        let reads_shared = (effects.reads.iter()).any(|path| !overwritten.contains(path.as_str()));
        overwritten.extend(effects.overwrites.iter().map(Path::as_str));
        reads_shared || effects.writes.len() > effects.overwrites.len()
    });
    answers.collect()
}
