//! Waits for the next update from any of the commands that a run has started, in any of its shells.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Instant;

use crate::adapter::driver::Driver;
use crate::adapter::handle::Handle;
use crate::adapter::waits::{self, Condition, Wait};
use crate::{CommandId, Result, Update};

/// The commands to wait for in one shell. They are tried in this order.
pub(super) struct WaitList {
    pub(super) shell: usize,
    pub(super) handle: Handle,
    pub(super) commands: Vec<CommandId>,
}

/// An update, with the shell and the command that it came from.
pub(super) struct CommandUpdate {
    pub(super) shell: usize,
    pub(super) command: CommandId,
    pub(super) update: Result<Update>,
}

/// Waits for the first update in any of the lists. A wait takes nothing until it is done, so
/// dropping the others loses no update.
pub(super) async fn first_update(lists: &[WaitList]) -> CommandUpdate {
    let waits = lists
        .iter()
        .map(|list| list.handle.wait(list.next_update()));
    let mut waits: Vec<_> = waits.map(Box::pin).collect();
    poll_fn(|cx| {
        let mut polls = waits.iter_mut().map(|wait| wait.as_mut().poll(cx));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

impl WaitList {
    /// The next update of any of the commands.
    fn next_update(&self) -> impl Condition<CommandUpdate> + use<> {
        let shell = self.shell;
        let mut all: Vec<_> = self.commands.iter().map(|&id| (id, update(id))).collect();
        move |driver: &mut Driver, now: Instant| {
            let mut soonest = None;
            for (command, condition) in &mut all {
                match condition(driver, now) {
                    Wait::Done(update) => {
                        let command = *command;
                        return Wait::Done(CommandUpdate {
                            shell,
                            command,
                            update,
                        });
                    }
                    Wait::Pending(until) => soonest = until.into_iter().chain(soonest).min(),
                }
            }
            Wait::Pending(soonest)
        }
    }
}

/// Waits for one command's next update. A command that cannot be stopped is reported as finished,
/// with its result so far.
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
