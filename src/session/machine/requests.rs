//! Loads the helper into a shell when a command first needs it, and takes the helper's data markers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::Machine;
use crate::marker::Marker;
use crate::session::{Command, CommandId, Event, Failure, Stream};
use crate::wrap::WrapError;

impl Machine {
    /// Puts a command that loads the helper at the front of the queue, if the command `id` needs it
    /// and the shell lacks it. Says whether it did.
    #[inline]
    pub(super) fn load_helper_for(&mut self, id: CommandId) -> bool {
        let is_needed = (self.queue.get_mut(id)).is_some_and(|it| it.command.needs_helper());
        let lacking = self
            .shell()
            .filter(|it| is_needed && !it.wrapper.has_helper);
        let Some(text) = lacking.map(|shell| shell.wrapper.load_helper()) else {
            return false;
        };
        let mut load = Command::quiet(text, |_, text| text.into());
        load.inside = self.levels.inside();
        load.loads_helper_for = Some(id);
        load.allow_time(&self.options);
        let load_id = CommandId(self.next_number());
        self.outlet.hide_events(load_id);
        self.queue.push_front(self.now, load_id, load);
        true
    }

    /// The command that loads the helper has ended. If it failed, so does the command that needed it.
    pub(super) fn on_helper_loaded(&mut self, needed_by: CommandId, failure: Option<Failure>) {
        match (failure, self.levels.innermost_mut()) {
            (None, Some(shell)) => shell.wrapper.has_helper = true,
            (failure, _) => {
                if self.queue.remove(needed_by).is_some() {
                    let failure = failure.filter(|it| !it.may_have_run());
                    self.fail(needed_by, failure.unwrap_or(Failure::NotDelivered));
                }
            }
        }
    }

    pub(super) fn on_data(&mut self, marker: &Marker<'_>) {
        let detail = str::from_utf8(marker.detail()).unwrap_or_default();
        let (channel, text) = detail.split_once(',').unwrap_or_default();
        let id = CommandId(marker.number());
        // A piece that a link has damaged is left out. Its reader checks what it gets.
        let decoded = || STANDARD.decode(text).ok().map(Bytes::from);
        if channel == "notice" {
            return self.notices.extend(decoded().map(|bytes| (id, bytes)));
        }
        let Some(task) = self.phase.task_mut().filter(|task| task.id == id) else {
            return;
        };
        match channel {
            "reply" => {
                if let Some(bytes) = decoded() {
                    let stream = Stream::Stdout;
                    self.outlet.push(Event::Output { id, stream, bytes });
                }
            }
            "refused" => task.refusal = Some(Failure::Unsendable(WrapError::helper(text))),
            _ => {}
        }
    }
}
