//! The blocking job.

use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{Pumped, Shared, State, job_methods};
use crate::Result;
use crate::adapter::waiters::Waiter;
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
    pump: Option<JoinHandle<()>>,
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
        let pump = Some(spawn_pump(Pumped(Arc::clone(&shared)))?);
        let job = Self(Arc::new(Owner { shared, pump }));
        job.block(State::started).map(|()| job)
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
        self.block(State::output)
    }

    /// Waits until the job is over.
    pub fn wait(&self) -> Report {
        let _unblocked = self.shared().unblock();
        self.block(State::ended)
    }

    /// Waits until the job is over, but no longer than `limit`. If it is still
    /// [active](crate::tmux::Reason::Active) it goes on, and the report has its output so far.
    pub fn wait_timeout(&self, limit: Duration) -> Report {
        let _unblocked = self.shared().unblock();
        let deadline = after(Instant::now(), limit);
        let waiter = Waiter::default();
        while self.poll(State::ended, &waiter).is_pending() && Instant::now() < deadline {
            park(Some(deadline));
        }
        self.shared().with(State::snapshot)
    }

    /// Stops watching, for all clones, and gives the output so far. A job that was started here
    /// is killed with its server; any other pane goes on.
    pub fn close(&self) -> Report {
        self.shared().with(State::close);
        self.wait()
    }

    job_methods!();

    fn shared(&self) -> &Shared {
        &self.0.shared
    }

    fn poll<T>(&self, condition: fn(&mut State) -> Option<T>, waiter: &Waiter) -> Poll<T> {
        self.shared().poll(condition, waiter, &this_thread())
    }

    fn block<T>(&self, condition: fn(&mut State) -> Option<T>) -> T {
        let waiter = Waiter::default();
        loop {
            match self.poll(condition, &waiter) {
                Poll::Ready(result) => return result,
                Poll::Pending => park(None),
            }
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.with(State::close);
        // If it panicked, that has been printed.
        let _ = self.pump.take().map(JoinHandle::join);
    }
}

fn spawn_pump(job: Pumped) -> io::Result<JoinHandle<()>> {
    let poller = Poller::new()?;
    let thread = thread::Builder::new().name("exitmark-tmux".into());
    thread.spawn(move || pump(&job, poller))
}

fn pump(Pumped(shared): &Pumped, mut poller: Poller) {
    let mut buffer = vec![0; READ_SIZE];
    while let Some(plan) = shared.with(|state| state.plan(&poller.waker())) {
        poller.watch(0, Arc::clone(&shared.fd), plan.wants);
        poller.sleep(plan.timer);
        if poller.readable().next().is_some() {
            shared.with(|state| state.read(&mut buffer));
        }
    }
}

opaque_debug!(Job);
