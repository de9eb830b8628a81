//! The state of a `tmux::Job`. An event loop reads the pane's output into it, and the job's handles
//! take the output and the report from it.
//!
//! As for a shell's command, each byte is either read while the job runs or is in the report.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::task::Waker;
use std::time::Instant;

use bytes::Bytes;
use rustix::io::Errno;

use crate::adapter::event_source::EventSource;
use crate::adapter::port_io::PollSet;
use crate::adapter::waiters::{Waiter, Waiters};
use crate::adapter::{BACKLOG, READ_SIZE};
use crate::filter::LineEnds;
use crate::output::Capture;
use crate::sys::{Descriptor, Interest};
use crate::tmux::watch::PaneWatcher;
use crate::tmux::{ExistingPane, NewPane, Reason, Report};
use crate::{Outcome, Result, Signal};

/// How much of the output that has been read stays in the report. Past that, the middle goes, and a
/// quarter of this stays at each end.
const READ_OUTPUT_KEPT: usize = 4 << 20;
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

pub(super) struct State {
    watch: PaneWatcher,
    /// The connection to tmux.
    descriptor: Descriptor,
    line_ends: LineEnds,
    capture: Capture,
    /// The output that `next_output` has not returned yet.
    unread: VecDeque<u8>,
    /// How many unread bytes were dropped past the limit. `next_output` reports that once.
    skipped: usize,
    /// How many callers wait for the end, and so will not read.
    pub(super) waiting: usize,
    is_closing: bool,
    pub(super) report: Option<Report>,
    /// Something has happened that a caller may be waiting for.
    has_changed: bool,
    waiters: Waiters,
    /// The event loop while it sleeps, and what it sleeps on.
    parked_loop: Option<(Waker, PollSet)>,
}

impl State {
    pub(super) fn start(pane: &NewPane) -> Result<Self> {
        let mut pane = pane.clone();
        // These go first, so that the caller's own values override them.
        let no_pagers = PAGERS.map(|name| (name.into(), Some("cat".into())));
        pane.program.env.splice(..0, no_pagers);
        // Line ends stay translated, for a person who attaches. `noflsh` keeps Ctrl-C from
        // discarding output, and `-echo` keeps tmux's answer to a terminal query out of it.
        PaneWatcher::create(&pane, SIZE, "noflsh -echo").map(Self::new)
    }

    pub(super) fn watch(pane: &ExistingPane) -> Result<Self> {
        PaneWatcher::attach(pane, true).map(Self::new)
    }

    fn new(watch: PaneWatcher) -> Self {
        Self {
            descriptor: watch.descriptor(),
            watch,
            line_ends: LineEnds::new(1),
            capture: Capture::new(Outcome::MAX_OUTPUT),
            unread: VecDeque::new(),
            skipped: 0,
            waiting: 0,
            is_closing: false,
            report: None,
            has_changed: false,
            waiters: Waiters::default(),
            parked_loop: None,
        }
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.watch.socket().to_owned()
    }

    pub(super) fn reason(&self) -> Reason {
        self.watch.end().map_or(Reason::Active, |end| end.reason)
    }

    pub(super) fn start_result(&self) -> Option<Result<()>> {
        (!self.watch.is_starting()).then(|| match self.watch.failure() {
            Some(cause) => Err(io::Error::other(cause).into()),
            None => Ok(()),
        })
    }

    pub(super) fn take_output(&mut self) -> Option<Result<Option<Bytes>>> {
        if self.skipped > 0 {
            let count = std::mem::take(&mut self.skipped);
            let cause =
                format!("{count} bytes of output were skipped, because more than 1 GiB was unread");
            return Some(Err(io::Error::other(cause).into()));
        }
        if self.unread.is_empty() {
            return self.report.is_some().then_some(Ok(None));
        }
        let (front, _) = self.unread.as_slices();
        let bytes = Bytes::copy_from_slice(&front[..front.len().min(READ_SIZE)]);
        self.unread.drain(..bytes.len());
        self.drop_read_output();
        Some(Ok(Some(bytes)))
    }

    /// Frees the middle of the output that has been read, so that streaming takes little memory.
    fn drop_read_output(&mut self) {
        let (held, unread) = (self.capture.len(), self.unread.len());
        // Shortening moves the unread bytes, so it waits until more than those can be freed.
        if held > READ_OUTPUT_KEPT + 2 * unread && held < Outcome::MAX_OUTPUT {
            (self.capture).shorten(READ_OUTPUT_KEPT / 4, READ_OUTPUT_KEPT / 4 + unread);
        }
    }

    /// Whether more may be read from tmux. A slow reader pauses the job, unless someone waits for
    /// its start or its end.
    fn has_room(&self) -> bool {
        self.unread.len() < BACKLOG
            || self.waiting > 0
            || self.is_closing
            || self.watch.is_starting()
    }

    fn poll_set(&self) -> PollSet {
        let is_active = !self.is_over();
        PollSet {
            wants: Interest {
                read: is_active && self.has_room(),
                write: is_active && self.watch.has_unsent(),
            },
            timer: self.watch.timer(),
            generation: 1,
        }
    }

    /// Takes the pane's new output, and makes the report if the pane has ended.
    fn collect_output(&mut self) {
        let has_ended = self.watch.end().is_some();
        if self.is_over() || (self.watch.output.is_empty() && !has_ended) {
            return;
        }
        let mut bytes = Vec::new();
        self.line_ends.restore(&self.watch.output, &mut bytes);
        self.watch.output.clear();
        if has_ended {
            self.line_ends.finish(&mut bytes);
        }
        self.capture.push(&bytes);
        let excess = (self.unread.len() + bytes.len()).saturating_sub(Outcome::MAX_OUTPUT);
        self.unread.drain(..excess);
        self.skipped = self.skipped.saturating_add(excess);
        self.unread.extend(&bytes);
        if has_ended {
            let capture = std::mem::replace(&mut self.capture, Capture::new(0));
            self.report = Some(self.report_with(capture));
        }
        self.has_changed = true;
    }

    /// The final report, or one on the job so far.
    pub(super) fn snapshot(&self) -> Report {
        (self.report.clone()).unwrap_or_else(|| self.report_with(self.capture.clone()))
    }

    fn report_with(&self, capture: Capture) -> Report {
        Report {
            end: self.watch.end().unwrap_or(Reason::Active.into()),
            output: capture.finish(),
            is_whole: self.watch.is_whole(),
            screen: self.watch.screen(),
        }
    }

    pub(super) fn signal(&self, signal: Signal) -> Result<()> {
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
}

impl EventSource for State {
    fn descriptors(&self) -> Vec<Descriptor> {
        vec![self.descriptor.clone()]
    }

    fn interest(&self, _slot: usize, poll_set: &PollSet) -> Interest {
        poll_set.wants
    }

    fn park_loop(&mut self, waker: &Waker) -> PollSet {
        self.parked_loop.insert((waker.clone(), self.poll_set())).1
    }

    fn unpark_loop(&mut self) {
        self.parked_loop = None;
    }

    fn on_readable(&mut self, now: Instant, _: &PollSet, _slot: usize, buffer: &mut [u8]) -> bool {
        if !self.poll_set().wants.read {
            return true;
        }
        self.has_changed |= self.watch.is_starting();
        let result = self.watch.read(buffer, now);
        self.collect_output();
        !result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    fn poll(&mut self, now: Instant) {
        self.has_changed |=
            self.watch.is_starting() && self.watch.timer().is_some_and(|at| at <= now);
        self.watch.on_timer(now);
    }

    fn advance(&mut self, _now: Instant) {
        self.watch.flush();
        self.collect_output();
    }

    fn wake(&mut self) {
        if std::mem::take(&mut self.has_changed) {
            self.waiters.wake_all();
        }
        let current = self.poll_set();
        if let Some((waker, _)) = self.parked_loop.take_if(|(_, old)| *old != current) {
            waker.wake();
        }
    }

    /// No wait on a job has a deadline of its own.
    fn add_waiter(&mut self, waiter: &Waiter, waker: &Waker, _deadline: Option<Instant>) {
        self.waiters.add(waiter, waker);
    }

    fn close(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.is_closing, true) {
            self.watch.close(now);
        }
    }

    #[cfg(feature = "async")]
    fn abort(&mut self, _now: Instant) {
        self.watch.abort();
    }

    fn is_over(&self) -> bool {
        self.report.is_some()
    }
}
