//! Stops a remote job while a command holds its shell's terminal.
//!
//! Whatever is typed then could be read by that command, so no request can be sent. The terminal's
//! size in pixels still reaches the far side, as ssh passes it on, and we use it for nothing else. So
//! each job has a tag, and the terminal's height in pixels is set to the tag of a job that is to stop.
//! `job_watch` in the helper looks for it there. The rows and columns stay as they are.

use super::{Job, Jobs};
use crate::session::Session;

impl Jobs {
    /// A tag that no job has. It is never 0, which is the terminal's usual height in pixels.
    pub(super) fn new_tag(&mut self) -> u16 {
        loop {
            self.last_tag = self.last_tag.checked_add(1).unwrap_or(1);
            if self.jobs.values().all(|job| job.tag != self.last_tag) {
                return self.last_tag;
            }
        }
    }

    /// The height in pixels that the shell's terminal should have now. Jobs take turns, and those of
    /// the innermost shell go first, since only they can answer.
    #[inline]
    pub(crate) fn pixel_height(&self, session: &Session) -> u16 {
        let is_waiting = |job: &&Job| {
            let remote = job.folder.as_ref().filter(|folder| !folder.is_local);
            remote.is_some_and(|folder| folder.follower.awaits_stop()) && session.is_held()
        };
        let waiting = self.jobs.values().filter(is_waiting);
        (waiting.max_by_key(|job| job.inside)).map_or(0, |job| job.tag)
    }
}
