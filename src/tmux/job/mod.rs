//! What the blocking and the async job share. They differ only in how they wait.

pub(super) mod blocking;
#[cfg(feature = "async")]
pub mod tokio;

use std::collections::VecDeque;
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
/// Nobody is there to leave a pager.
const PAGERS: [&str; 6] = [
    "PAGER",
    "GIT_PAGER",
    "MANPAGER",
    "SYSTEMD_PAGER",
    "GH_PAGER",
    "AWS_PAGER",
];

/// A job, as its handles and its pump share it.
struct Shared {
    state: Mutex<State>,
    socket: PathBuf,
    fd: Arc<OwnedFd>,
}

struct State {
    watch: PaneWatcher,
    line_ends: LineEnds,
    capture: Capture,
    /// At most `BACKLOG` bytes, and one read.
    unread: VecDeque<u8>,
    skipped: usize,
    /// How many callers wait for the end, and so will not read.
    waiting: usize,
    is_closing: bool,
    report: Option<Report>,
    callers: Waiters,
    pump: Option<Waker>,
}

/// What a pump should wait for.
struct Plan {
    wants: Interest,
    timer: Option<Instant>,
}

impl Shared {
    fn start(pane: &NewPane) -> Result<Arc<Self>> {
        let mut pane = pane.clone();
        // First, so that the caller's own values count.
        let no_pagers = PAGERS.map(|name| (name.into(), Some("cat".into())));
        pane.program.env.splice(..0, no_pagers);
        // Line ends stay translated, for a person who attaches. Ctrl-C must take no output away,
        // and the echo of tmux's answer to a query must add none.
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
                pump: None,
            }),
        })
    }

    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Tries a condition. If it does not hold yet, `waker` is woken at the next news.
    fn poll<T>(
        &self,
        condition: fn(&mut State) -> Option<T>,
        waiter: &Waiter,
        waker: &Waker,
    ) -> Poll<T> {
        self.with(|state| {
            let result = condition(state);
            if result.is_none() {
                state.callers.add(waiter, waker);
            }
            result.map_or(Poll::Pending, Poll::Ready)
        })
    }

    /// While the result lives, unread output does not hold the job back.
    fn unblock(&self) -> Unblocked<'_> {
        self.with(|state| {
            state.waiting += 1;
            state.wake_pump();
        });
        Unblocked(self)
    }
}

struct Unblocked<'a>(&'a Shared);

impl Drop for Unblocked<'_> {
    fn drop(&mut self) {
        self.0.with(|state| state.waiting -= 1);
    }
}

/// A pump's hold on the job. If the pump goes, so does the job, and no caller hangs.
struct Pumped(Arc<Shared>);

impl Drop for Pumped {
    fn drop(&mut self) {
        self.0.with(|state| {
            state.watch.abort();
            state.settle();
        });
    }
}

/// The pump's side.
impl State {
    /// Writes and runs the timers. Gives what to wait for next, or `None` when all is over.
    fn plan(&mut self, waker: &Waker) -> Option<Plan> {
        self.watch.on_timer(Instant::now());
        let write = self.watch.flush();
        self.settle();
        self.pump = Some(waker.clone());
        let read = self.has_room();
        self.report.is_none().then(|| Plan {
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
        self.settle();
        if was_starting {
            self.callers.wake_all();
        }
        !result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    fn is_unblocked(&self) -> bool {
        self.waiting > 0 || self.is_closing || self.watch.is_starting()
    }

    fn has_room(&self) -> bool {
        self.unread.len() < BACKLOG || self.is_unblocked()
    }

    fn settle(&mut self) {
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
        if self.is_unblocked() {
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

    fn wake_pump(&mut self) {
        self.pump.take().into_iter().for_each(Waker::wake);
    }
}

/// The callers' side.
impl State {
    fn started(&mut self) -> Option<Result<()>> {
        (!self.watch.is_starting()).then(|| match self.watch.failure() {
            Some(cause) => Err(io::Error::other(cause).into()),
            None => Ok(()),
        })
    }

    fn output(&mut self) -> Option<Result<Option<Bytes>>> {
        if self.skipped > 0 {
            let count = std::mem::take(&mut self.skipped);
            let cause = format!("{count} bytes of output were skipped while nobody read");
            return Some(Err(io::Error::other(cause).into()));
        }
        if self.unread.is_empty() {
            return self.report.is_some().then_some(Ok(None));
        }
        if !self.has_room() {
            self.wake_pump();
        }
        let (front, _) = self.unread.as_slices();
        let bytes = Bytes::copy_from_slice(&front[..front.len().min(READ_SIZE)]);
        self.unread.drain(..bytes.len());
        Some(Ok(Some(bytes)))
    }

    fn ended(&mut self) -> Option<Report> {
        self.report.clone()
    }

    fn snapshot(&mut self) -> Report {
        self.ended().unwrap_or_else(|| Report {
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
            self.wake_pump();
        }
    }
}

/// The methods that never wait.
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
