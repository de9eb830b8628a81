//! What a run waits for.

use std::time::Instant;

use crate::adapter::driver::Driver;
use crate::adapter::waits::{self, Condition, Wait};
use crate::{CommandId, Result, Update};

/// The commands of one shell whose news is wanted, with the longest unheard first.
pub(super) struct Watch {
    pub(super) shell: usize,
    pub(super) commands: Vec<CommandId>,
}

pub(super) struct News {
    pub(super) shell: usize,
    pub(super) command: CommandId,
    pub(super) update: Result<Update>,
}

impl Watch {
    /// The next update of any of the commands.
    pub(super) fn news(&self) -> impl Condition<News> + use<> {
        let shell = self.shell;
        let mut all: Vec<_> = self.commands.iter().map(|&id| (id, update(id))).collect();
        move |driver: &mut Driver, now: Instant| {
            let mut soonest = None;
            for (command, condition) in &mut all {
                match condition(driver, now) {
                    Wait::Done(update) => {
                        let command = *command;
                        return Wait::Done(News {
                            shell,
                            command,
                            update,
                        });
                    }
                    Wait::Pending(until) => soonest = sooner(soonest, until),
                }
            }
            Wait::Pending(soonest)
        }
    }
}

pub(super) fn sooner(one: Option<Instant>, other: Option<Instant>) -> Option<Instant> {
    one.into_iter().chain(other).min()
}

/// A command's next update. One that cannot be stopped counts as finished, with its result so far.
fn update(id: CommandId) -> impl Condition<Result<Update>> {
    let (mut update, mut outcome) = (waits::update(id), waits::outcome(id));
    let mut is_stuck = false;
    move |driver: &mut Driver, now: Instant| {
        if !is_stuck {
            match update(driver, now) {
                Wait::Done(Ok(Update::Unstoppable)) => is_stuck = true,
                other => return other,
            }
        }
        match outcome(driver, now) {
            Wait::Done(result) => Wait::Done(result.map(Update::Finished)),
            Wait::Pending(until) => Wait::Pending(until),
        }
    }
}
