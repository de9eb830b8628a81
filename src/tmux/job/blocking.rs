//! The blocking `tmux::Job`. It runs the job's event loop on a thread of its own, and parks the
//! caller until each operation is done.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{EventLoopGuard, Shared, State, job_methods};
use crate::Result;
use crate::adapter::{READ_SIZE, opaque_debug};
use crate::session::after;
use crate::sys::{Poller, park, this_thread};
use crate::tmux::{ExistingPane, NewPane, Report};

/// A program in a tmux pane, whose output and end are watched.
///
/// Clones share the job, so one thread can signal what another reads. It is cleaned up as soon as
/// it is over, and [closed](Self::close) when the last clone is dropped.
#[derive(Clone)]
pub struct Job(Arc<Owner>);

struct Owner {
    shared: Arc<Shared>,
    event_loop: Option<JoinHandle<()>>,
}

impl Job {
    /// Starts a program in a pane of 80 by 24 on a private server, and returns once it runs.
    ///
    /// # Errors
    ///
    /// If tmux or the program cannot be started, or the socket's path would be too long.
    pub fn start(pane: impl Into<NewPane>) -> Result<Self> {
        Self::drive(Shared::start(&pane.into())?)
    }

    /// Watches a pane that something else has started, and returns once its end cannot be missed.
    ///
    /// # Errors
    ///
    /// If tmux cannot be started, or there is no such server or pane.
    pub fn watch(pane: ExistingPane) -> Result<Self> {
        Self::drive(Shared::watch(&pane)?)
    }

    fn drive(shared: Arc<Shared>) -> Result<Self> {
        let event_loop = Some(spawn_event_loop(EventLoopGuard(Arc::clone(&shared)))?);
        let job = Self(Arc::new(Owner { shared, event_loop }));
        block_on(job.shared().started()).map(|()| job)
    }

    /// Waits for the next output. `None` means that the job is over, and all has been read.
    ///
    /// Once 1 MiB is unread the job is made to wait, except during [`wait`](Self::wait) and
    /// [`wait_timeout`](Self::wait_timeout), which skip the oldest unread output instead.
    ///
    /// # Errors
    ///
    /// Once, where output was skipped. The next call goes on after the gap.
    pub fn next_output(&self) -> Result<Option<Bytes>> {
        block_on(self.shared().next_output())
    }

    /// Waits until the job is over.
    pub fn wait(&self) -> Report {
        block_on(self.shared().wait())
    }

    /// Waits until the job is over, but no longer than `limit`. If it is still
    /// [active](crate::tmux::Reason::Active) it goes on, and the report has its output so far.
    pub fn wait_timeout(&self, limit: Duration) -> Report {
        let ended = block_until(self.shared().wait(), Some(after(Instant::now(), limit)));
        ended.unwrap_or_else(|| self.shared().with(State::snapshot))
    }

    /// Stops watching, for all clones, and gives the output so far. A job that was started here
    /// is killed with its server; any other pane goes on.
    pub fn close(&self) -> Report {
        block_on(self.shared().close())
    }

    job_methods!();

    fn shared(&self) -> &Shared {
        &self.0.shared
    }
}

fn block_on<F: Future>(future: F) -> F::Output {
    block_until(future, None).expect("there is no deadline")
}

/// Parks this thread until `future` completes, or returns `None` at the `deadline`.
fn block_until<F: Future>(future: F, deadline: Option<Instant>) -> Option<F::Output> {
    let (mut future, waker) = (pin!(future), this_thread());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return Some(output),
            Poll::Pending if deadline.is_some_and(|at| at <= Instant::now()) => return None,
            Poll::Pending => park(deadline),
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.with(State::close);
        // If the thread panicked, the message has already been printed.
        let _ = self.event_loop.take().map(JoinHandle::join);
    }
}

fn spawn_event_loop(job: EventLoopGuard) -> io::Result<JoinHandle<()>> {
    let poller = Poller::new()?;
    let thread = thread::Builder::new().name("exitmark-tmux".into());
    thread.spawn(move || event_loop(&job, poller))
}

fn event_loop(EventLoopGuard(shared): &EventLoopGuard, mut poller: Poller) {
    let mut buffer = vec![0; READ_SIZE];
    while let Some(next_wait) = shared.with(|state| state.next_wait(&poller.waker())) {
        poller.watch(0, Arc::clone(&shared.fd), next_wait.wants);
        poller.sleep(next_wait.timer);
        if poller.readable().next().is_some() {
            shared.with(|state| state.read(&mut buffer));
        }
    }
}

opaque_debug!(Job);
