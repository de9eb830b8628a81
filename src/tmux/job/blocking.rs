//! The blocking `tmux::Job`. It only waits for the futures of the parent module.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{SharedState, State, close, job_methods, next_output, started, wait};
use crate::Result;
use crate::adapter::event_loop::executor::{Executor, Owner};
use crate::adapter::opaque_debug;
use crate::tmux::{ExistingPane, NewPane, Report};

/// A program in a tmux pane, whose output and end are watched.
///
/// Clones share the job, so one thread can signal what another reads. It is cleaned up as soon as
/// it is over, and [closed](Self::close) when the last clone is dropped.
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
    /// If tmux or the program cannot be started, or the socket's path would be too long.
    pub fn start(pane: impl Into<NewPane>) -> Result<Self> {
        Self::drive(State::start(&pane.into())?)
    }

    /// Watches a pane that something else has started, and returns once its end cannot be missed.
    ///
    /// # Errors
    ///
    /// If tmux cannot be started, or there is no such server or pane.
    pub fn watch(pane: ExistingPane) -> Result<Self> {
        Self::drive(State::watch(&pane)?)
    }

    fn drive(state: State) -> Result<Self> {
        let socket = state.socket().into();
        let owner = Arc::new(Executor::start(state)?);
        let job = Self { owner, socket };
        job.block_on(started(job.state())).map(|()| job)
    }

    /// Waits for the next output. `None` means that the job is over, and all has been read.
    ///
    /// Once 1 MiB is unread the job is made to wait, except during [`wait`](Self::wait) and
    /// [`wait_timeout`](Self::wait_timeout), which keep up to 1 GiB of it.
    ///
    /// # Errors
    ///
    /// Once, where output past that limit was skipped. The next call goes on after the gap.
    pub fn next_output(&self) -> Result<Option<Bytes>> {
        self.block_on(next_output(self.state()))
    }

    /// Waits until the job is over.
    pub fn wait(&self) -> Report {
        self.block_on(wait(self.state()))
    }

    /// Waits until the job is over, but no longer than `limit`. If it is still
    /// [active](crate::tmux::Reason::Active) it goes on, and the report has its output so far.
    pub fn wait_timeout(&self, limit: Duration) -> Report {
        let deadline = Instant::now().checked_add(limit);
        let ended = (self.owner.executor).block_until(pin!(wait(self.state())), deadline);
        ended.unwrap_or_else(|| self.state().with(|state, _| state.snapshot()))
    }

    /// Stops watching, for all clones, and gives the output so far. A job that was started here
    /// is killed with its server; any other pane goes on.
    pub fn close(&self) -> Report {
        self.block_on(close(self.state()))
    }

    job_methods!();

    fn state(&self) -> &SharedState {
        &self.owner.executor.driver
    }

    fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.owner.executor.block_on(future)
    }
}

opaque_debug!(Job);
