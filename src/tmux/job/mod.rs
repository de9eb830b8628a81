//! Implements `tmux::Job`, a program in a pane whose output and end are watched.
//!
//! Each operation is written once, here, as a future that waits for the job's `state`. The blocking
//! and the tokio `Job` only wait for those futures, on the same event loops that shells use.

pub(super) mod blocking;
mod state;
#[cfg(feature = "async")]
pub mod tokio;

use std::time::Instant;

use bytes::Bytes;

use self::state::State;
use super::Report;
use crate::Result;
use crate::adapter::event_source::EventSource;
use crate::adapter::shared::SharedDriver;
use crate::adapter::waits::Wait;

type SharedState = SharedDriver<State>;

/// Waits until `condition` returns something. It is tried again whenever the state changes.
async fn until<T>(job: &SharedState, condition: fn(&mut State) -> Option<T>) -> T {
    let condition = move |state: &mut State, _: Instant| Wait::from(condition(state));
    job.wait(condition).await
}

async fn started(job: &SharedState) -> Result<()> {
    until(job, |state| state.start_result()).await
}

async fn next_output(job: &SharedState) -> Result<Option<Bytes>> {
    until(job, State::take_output).await
}

/// Waits for the end. The caller is not reading, so unread output must not pause the job.
async fn wait(job: &SharedState) -> Report {
    job.with(|state, _| state.waiting += 1);
    let _waiting = Waiting(job);
    until(job, |state| state.report.clone()).await
}

async fn close(job: &SharedState) -> Report {
    job.with(State::close);
    wait(job).await
}

/// Counts a caller as waiting for the end, until its future completes or is dropped.
struct Waiting<'a>(&'a SharedState);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.with(|state, _| state.waiting -= 1);
    }
}

/// Defines the methods that never wait, for both kinds of `Job`.
macro_rules! job_methods {
    () => {
        /// The server's socket, for `tmux -S SOCKET attach`.
        pub fn socket(&self) -> &std::path::Path {
            &self.socket
        }

        /// [`Reason::Active`](crate::tmux::Reason::Active) while it runs, then why it is over.
        pub fn reason(&self) -> $crate::tmux::Reason {
            self.state().with(|state, _| state.reason())
        }

        /// Sends a signal to the job's process group.
        ///
        /// # Errors
        ///
        /// If the process has ended or is another user's, or there is no such signal.
        pub fn signal(&self, signal: $crate::Signal) -> $crate::Result<()> {
            self.state().with(|state, _| state.signal(signal))
        }
    };
}
use job_methods;
