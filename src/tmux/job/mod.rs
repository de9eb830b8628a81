//! Implements `tmux::Job`, a program in a pane whose output and end are watched.
//!
//! An event loop reads from tmux into the state in this module, and each operation is a future that
//! waits for that state. The blocking and the tokio `Job` only wait for those futures, and run the
//! event loop on a thread or in a task.

pub(super) mod blocking;
#[cfg(feature = "async")]
pub mod tokio;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::time::Instant;

use bytes::Bytes;
use rustix::io::Errno;

use super::watch::{CAPTURE_LIMIT, PaneWatcher};
use super::{ExistingPane, NewPane, Reason, Report};
use crate::adapter::waiters::{Waiter, Waiters};
use crate::adapter::{BACKLOG, READ_SIZE};
use crate::filter::LineEnds;
use crate::output::Capture;
use crate::sys::Interest;
use crate::{Result, Signal};

const SIZE: (u16, u16) = (80, 24);
/// These are set to `cat`, because nobody is there to quit a pager.
const PAGERS: [&str; 6] = [
    "PAGER",
    "GIT_PAGER",
    "MANPAGER",
    "SYSTEMD_PAGER",
    "GH_PAGER",
    "AWS_PAGER",
];

/// The part of a job that its handles and its event loop share.
struct Shared {
    state: Mutex<State>,
    socket: PathBuf,
    fd: Arc<OwnedFd>,
}

struct State {
    watch: PaneWatcher,
    line_ends: LineEnds,
    capture: Capture,
    /// The output that `next_output` has not returned yet: at most `BACKLOG` bytes and one more
    /// read.
    unread: VecDeque<u8>,
    /// How many unread bytes were dropped during a wait. `next_output` reports that once.
    skipped: usize,
    /// How many callers wait for the end, and so will not read.
    waiting: usize,
    is_closing: bool,
    report: Option<Report>,
    callers: Waiters,
    event_loop: Option<Waker>,
}

/// What the event loop should wait for.
struct NextWait {
    wants: Interest,
    timer: Option<Instant>,
}

impl Shared {
    fn start(pane: &NewPane) -> Result<Arc<Self>> {
        let mut pane = pane.clone();
        // These go first, so that the caller's own values override them.
        let no_pagers = PAGERS.map(|name| (name.into(), Some("cat".into())));
        pane.program.env.splice(..0, no_pagers);
        // Line ends stay translated, for a person who attaches. `noflsh` keeps Ctrl-C from
        // discarding output, and `-echo` keeps tmux's answer to a terminal query out of it.
        PaneWatcher::create(&pane, SIZE, "noflsh -echo").map(Self::new)
    }

    fn watch(pane: &ExistingPane) -> Result<Arc<Self>> {
        PaneWatcher::attach(pane, true).map(Self::new)
    }

    fn new(watch: PaneWatcher) -> Arc<Self> {
        Arc::new(Self {
            socket: watch.socket().to_owned(),
            fd: watch.descriptor(),
            state: Mutex::new(State {
                watch,
                line_ends: LineEnds::new(1),
                capture: Capture::new(CAPTURE_LIMIT),
                unread: VecDeque::new(),
                skipped: 0,
                waiting: 0,
                is_closing: false,
                report: None,
                callers: Waiters::default(),
                event_loop: None,
            }),
        })
    }

    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Waits until `condition` returns something. It is tried again whenever the state changes.
    async fn until<T>(&self, condition: fn(&mut State) -> Option<T>) -> T {
        let waiter = Waiter::default();
        poll_fn(|cx| {
            self.with(|state| {
                let result = condition(state);
                if result.is_none() {
                    state.callers.add(&waiter, cx.waker());
                }
                result.map_or(Poll::Pending, Poll::Ready)
            })
        })
        .await
    }

    async fn started(&self) -> Result<()> {
        self.until(State::start_result).await
    }

    async fn next_output(&self) -> Result<Option<Bytes>> {
        self.until(State::take_output).await
    }

    /// Waits for the end. The caller is not reading, so unread output must not pause the job.
    async fn wait(&self) -> Report {
        self.with(|state| {
            state.waiting += 1;
            state.wake_event_loop();
        });
        let _waiting = Waiting(self);
        self.until(|state| state.report.clone()).await
    }

    async fn close(&self) -> Report {
        self.with(State::close);
        self.wait().await
    }
}

/// Counts a caller as waiting for the end, until its future completes or is dropped.
struct Waiting<'a>(&'a Shared);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.with(|state| state.waiting -= 1);
    }
}

/// The event loop's reference to the job. Dropping it ends the job, so that no caller waits for
/// ever.
struct EventLoopGuard(Arc<Shared>);

impl Drop for EventLoopGuard {
    fn drop(&mut self) {
        self.0.with(|state| {
            state.watch.abort();
            state.collect_output();
        });
    }
}

/// The methods that the event loop calls.
impl State {
    /// Writes to tmux and runs the timers. Returns what to wait for next, or `None` once the job is
    /// over.
    fn next_wait(&mut self, waker: &Waker) -> Option<NextWait> {
        self.watch.on_timer(Instant::now());
        let write = self.watch.flush();
        self.collect_output();
        self.event_loop = Some(waker.clone());
        let read = self.has_room();
        self.report.is_none().then(|| NextWait {
            wants: Interest { read, write },
            timer: self.watch.timer(),
        })
    }

    /// Reads once, and says whether there may be more.
    fn read(&mut self, buffer: &mut [u8]) -> bool {
        if !self.has_room() {
            return true;
        }
        let was_starting = self.watch.is_starting();
        let result = self.watch.read(buffer, Instant::now());
        self.collect_output();
        if was_starting {
            self.callers.wake_all();
        }
        !result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Whether the oldest unread output is dropped when there is too much, and the job is not
    /// paused.
    fn may_skip_output(&self) -> bool {
        self.waiting > 0 || self.is_closing || self.watch.is_starting()
    }

    fn has_room(&self) -> bool {
        self.unread.len() < BACKLOG || self.may_skip_output()
    }

    /// Takes the pane's new output, makes the report if the pane has ended, and wakes the callers.
    fn collect_output(&mut self) {
        let end = self.watch.end();
        if self.report.is_some() || (self.watch.output.is_empty() && end.is_none()) {
            return;
        }
        let mut bytes = Vec::new();
        self.line_ends.restore(&self.watch.output, &mut bytes);
        self.watch.output.clear();
        if end.is_some() {
            self.line_ends.finish(&mut bytes);
        }
        self.capture.push(&bytes);
        if self.may_skip_output() {
            let excess = self.unread.len().saturating_sub(BACKLOG);
            self.unread.drain(..excess);
            self.skipped = self.skipped.saturating_add(excess);
        }
        self.unread.extend(&bytes);
        if end.is_some() {
            self.report = Some(self.snapshot());
            self.capture = Capture::new(0);
        }
        self.callers.wake_all();
    }

    fn wake_event_loop(&mut self) {
        self.event_loop.take().into_iter().for_each(Waker::wake);
    }
}

/// The methods that the job's handles call.
impl State {
    fn start_result(&mut self) -> Option<Result<()>> {
        (!self.watch.is_starting()).then(|| match self.watch.failure() {
            Some(cause) => Err(io::Error::other(cause).into()),
            None => Ok(()),
        })
    }

    fn take_output(&mut self) -> Option<Result<Option<Bytes>>> {
        if self.skipped > 0 {
            let count = std::mem::take(&mut self.skipped);
            let cause = format!("{count} bytes of output were skipped because nobody was reading");
            return Some(Err(io::Error::other(cause).into()));
        }
        if self.unread.is_empty() {
            return self.report.is_some().then_some(Ok(None));
        }
        if !self.has_room() {
            self.wake_event_loop();
        }
        let (front, _) = self.unread.as_slices();
        let bytes = Bytes::copy_from_slice(&front[..front.len().min(READ_SIZE)]);
        self.unread.drain(..bytes.len());
        Some(Ok(Some(bytes)))
    }

    /// The final report, or one on the job so far.
    fn snapshot(&mut self) -> Report {
        self.report.clone().unwrap_or_else(|| Report {
            end: self.watch.end().unwrap_or(Reason::Active.into()),
            output: self.capture.clone().finish(),
            is_whole: self.watch.is_whole(),
            screen: self.watch.screen(),
        })
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        let known = rustix::process::Signal::from_named_raw(signal.number());
        let sent = known
            .ok_or(Errno::INVAL)
            .and_then(|known| self.watch.signal(known));
        sent.map_err(|errno| {
            let cause = match errno {
                Errno::SRCH => "the job's process has ended, or is out of reach".into(),
                Errno::INVAL => "there is no such signal".into(),
                _ => errno.to_string(),
            };
            io::Error::new(errno.kind(), format!("cannot send {signal}: {cause}")).into()
        })
    }

    fn close(&mut self) {
        if !std::mem::replace(&mut self.is_closing, true) {
            self.watch.close(Instant::now());
            self.wake_event_loop();
        }
    }
}

/// Defines the methods that never wait, for both kinds of `Job`.
macro_rules! job_methods {
    () => {
        /// The server's socket, for `tmux -S SOCKET attach`.
        pub fn socket(&self) -> &std::path::Path {
            &self.shared().socket
        }

        /// [`Reason::Active`](crate::tmux::Reason::Active) while it runs, then why it is over.
        pub fn reason(&self) -> $crate::tmux::Reason {
            let end = self.shared().with(|state| state.watch.end());
            end.map_or($crate::tmux::Reason::Active, |end| end.reason)
        }

        /// Sends a signal to the job's process group.
        ///
        /// # Errors
        ///
        /// If the process has ended or is another user's, or there is no such signal.
        pub fn signal(&self, signal: $crate::Signal) -> $crate::Result<()> {
            self.shared().with(|state| state.signal(signal))
        }
    };
}
use job_methods;
