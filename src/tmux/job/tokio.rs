//! A program in a tmux pane, with async methods for tokio.
//!
//! It has the same methods as the [blocking job](crate::tmux::Job). Each job uses one task and no
//! thread. Every future is `Send`, and can be dropped at any point without losing output.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;

use super::{EventLoopGuard, Shared, State, job_methods};
use crate::Result;
use crate::adapter::timer::{BUDGET, Timer};
use crate::adapter::{READ_SIZE, opaque_debug};
use crate::sys::Registered;
use crate::tmux::{ExistingPane, NewPane, Report};

/// A program in a tmux pane, whose output and end are watched. See the
/// [blocking one](crate::tmux::Job) for more on each method.
///
/// Clones share the job. When the last is dropped, or the runtime is, the job is closed.
#[derive(Clone)]
pub struct Job(Arc<Owner>);

struct Owner(Arc<Shared>);

impl Job {
    /// Starts a program in a pane of 80 by 24 on a private server, and returns once it runs.
    ///
    /// # Errors
    ///
    /// If tmux or the program cannot be started, the socket's path would be too long, or there is
    /// no tokio runtime. The runtime must have I/O and time enabled.
    pub async fn start(pane: impl Into<NewPane>) -> Result<Self> {
        Self::drive(Shared::start(&pane.into())?).await
    }

    /// Watches a pane that something else has started, and returns once its end cannot be missed.
    ///
    /// # Errors
    ///
    /// If tmux cannot be started, there is no such server or pane, or there is no tokio runtime.
    pub async fn watch(pane: ExistingPane) -> Result<Self> {
        Self::drive(Shared::watch(&pane)?).await
    }

    async fn drive(shared: Arc<Shared>) -> Result<Self> {
        spawn_event_loop(EventLoopGuard(Arc::clone(&shared)))?;
        let job = Self(Arc::new(Owner(shared)));
        job.shared().started().await.map(|()| job)
    }

    /// Waits for the next output. `None` means that the job is over, and all has been read.
    ///
    /// # Errors
    ///
    /// Once, where output was skipped during a wait. The next call goes on after the gap.
    pub async fn next_output(&self) -> Result<Option<Bytes>> {
        // This keeps a flood of output from starving other tasks. It comes first, because output
        // that has been taken must be returned without another await.
        tokio::task::coop::consume_budget().await;
        self.shared().next_output().await
    }

    /// Waits until the job is over.
    pub async fn wait(&self) -> Report {
        self.shared().wait().await
    }

    /// Waits until the job is over, but no longer than `limit`. If it is still
    /// [active](crate::tmux::Reason::Active) it goes on, and the report has its output so far.
    pub async fn wait_timeout(&self, limit: Duration) -> Report {
        let ended = tokio::time::timeout(limit, self.wait()).await;
        ended.unwrap_or_else(|_| self.shared().with(State::snapshot))
    }

    /// Stops watching, for all clones, and gives the output so far. A job that was started here
    /// is killed with its server; any other pane goes on.
    pub async fn close(&self) -> Report {
        self.shared().close().await
    }

    job_methods!();

    fn shared(&self) -> &Shared {
        &self.0.0
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.with(State::close);
    }
}

fn spawn_event_loop(job: EventLoopGuard) -> io::Result<()> {
    let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
    let fd = Registered::new(Arc::clone(&job.0.fd))?;
    let mut timer = Timer::default();
    let mut buffer = vec![0; READ_SIZE];
    runtime.spawn(poll_fn(move |cx| {
        event_loop(&job, &fd, &mut timer, &mut buffer, cx)
    }));
    Ok(())
}

fn event_loop(
    EventLoopGuard(shared): &EventLoopGuard,
    fd: &Registered,
    timer: &mut Timer,
    buffer: &mut [u8],
    cx: &mut Context<'_>,
) -> Poll<()> {
    for _ in 0..BUDGET {
        let Some(next_wait) = shared.with(|state| state.next_wait(cx.waker())) else {
            return Poll::Ready(());
        };
        let was_ready = fd.serve(cx, next_wait.wants, || {
            shared.with(|state| state.read(buffer))
        });
        if !was_ready && !timer.has_expired(next_wait.timer, cx) {
            return Poll::Pending;
        }
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}

opaque_debug!(Job);
