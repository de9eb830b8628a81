//! A program in a tmux pane, with async methods for tokio.
//!
//! It has the same methods as the [blocking job](crate::tmux::Job). Each job uses one task and no
//! thread. Every future is `Send`, and can be dropped at any point without losing output.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{SharedState, State, close, job_methods, next_output, started, wait};
use crate::Result;
use crate::adapter::event_loop::tokio::{Owner, spawn};
use crate::adapter::opaque_debug;
use crate::tmux::{ExistingPane, NewPane, Report};

/// A program in a tmux pane, whose output and end are watched. See the
/// [blocking one](crate::tmux::Job) for more on each method.
///
/// Clones share the job. When the last is dropped, or the runtime is, the job is closed.
#[derive(Clone)]
pub struct Job {
    owner: Arc<Owner<State>>,
    socket: Arc<Path>,
}

impl Job {
    /// Starts a program in a pane of 80 by 24 on a private server, and returns once it runs.
    ///
    /// # Errors
    ///
    /// If tmux or the program cannot be started, the socket's path would be too long, or there is
    /// no tokio runtime. The runtime must have I/O and time enabled.
    pub async fn start(pane: impl Into<NewPane>) -> Result<Self> {
        Self::drive(State::start(&pane.into())?).await
    }

    /// Watches a pane that something else has started, and returns once its end cannot be missed.
    ///
    /// # Errors
    ///
    /// If tmux cannot be started, there is no such server or pane, or there is no tokio runtime.
    pub async fn watch(pane: ExistingPane) -> Result<Self> {
        Self::drive(State::watch(&pane)?).await
    }

    async fn drive(state: State) -> Result<Self> {
        let socket = state.socket().into();
        let state = Arc::new(SharedState::new(state));
        spawn(Arc::clone(&state))?;
        let owner = Arc::new(Owner(state));
        let job = Self { owner, socket };
        started(job.state()).await.map(|()| job)
    }

    /// Waits for the next output. `None` means that the job is over, and all has been read.
    ///
    /// # Errors
    ///
    /// Once, where more than 1 GiB was unread and some was skipped. The next call goes on after the gap.
    pub async fn next_output(&self) -> Result<Option<Bytes>> {
        next_output(self.state()).await
    }

    /// Waits until the job is over.
    pub async fn wait(&self) -> Report {
        wait(self.state()).await
    }

    /// Waits until the job is over, but no longer than `limit`. If it is still
    /// [active](crate::tmux::Reason::Active) it goes on, and the report has its output so far.
    pub async fn wait_timeout(&self, limit: Duration) -> Report {
        let ended = tokio::time::timeout(limit, self.wait()).await;
        ended.unwrap_or_else(|_| self.state().with(|state, _| state.snapshot()))
    }

    /// Stops watching, for all clones, and gives the output so far. A job that was started here
    /// is killed with its server; any other pane goes on.
    pub async fn close(&self) -> Report {
        close(self.state()).await
    }

    job_methods!();

    fn state(&self) -> &SharedState {
        &self.owner.0
    }
}

opaque_debug!(Job);
