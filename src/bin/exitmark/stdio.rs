//! Reads stdin and writes stdout for `serve`, on the runtime's own thread.
//!
//! Tokio hands every read and write of these streams to another thread, which takes longer than a
//! short command does. They cannot be made non-blocking either, since other processes share that
//! setting. So this file first waits until the system says that a call will not block.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use bytes::BytesMut;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::{Errno, read, write};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncWriteExt, Interest};

const READ_SIZE: usize = 64 * 1024;
/// The most that is written at once, so that a slow reader is seen to make progress.
const WRITE_SIZE: usize = 16 * 1024;
/// How often a stream is checked if the runtime cannot watch it.
const CHECK_INTERVAL: Duration = Duration::from_millis(10);

/// The lines of stdin.
pub(crate) struct Lines {
    stdin: Readiness<io::Stdin>,
    buffer: Box<[u8]>,
    unread: BytesMut,
    /// How many bytes at the start of `unread` are known to hold no line feed.
    searched: usize,
    /// A line is cut off at this length.
    limit: usize,
    has_ended: bool,
}

impl Lines {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            stdin: Readiness::new(io::stdin, Interest::READABLE),
            buffer: vec![0; READ_SIZE].into(),
            unread: BytesMut::new(),
            searched: 0,
            limit,
            has_ended: false,
        }
    }

    /// The next line with its line end, or `None` after the last. This is cancel-safe.
    pub(crate) async fn next(&mut self) -> io::Result<Option<BytesMut>> {
        tokio::task::coop::consume_budget().await;
        loop {
            let end = memchr::memchr(b'\n', &self.unread[self.searched..]);
            if end.is_some() || self.has_ended {
                let length = end.map_or(self.unread.len(), |end| self.searched + end + 1);
                let mut line = self.unread.split_to(length);
                line.truncate(self.limit);
                self.searched = 0;
                return Ok(Some(line).filter(|line| !line.is_empty()));
            }
            self.unread.truncate(self.limit);
            self.searched = self.unread.len();
            self.stdin.wait().await?;
            match read(io::stdin(), &mut self.buffer[..]) {
                Ok(0) => self.has_ended = true,
                Ok(count) => self.unread.extend_from_slice(&self.buffer[..count]),
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

pub(crate) enum Stdout {
    /// A pipe or a socket. Once it is writable, it takes `PIPE_BUF` bytes without blocking.
    Direct(Readiness<io::Stdout>),
    /// Anything else, which makes no such promise.
    Threaded(tokio::io::Stdout),
}

impl Stdout {
    pub(crate) fn new() -> Self {
        match fstat(io::stdout()).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
            Ok(FileType::Fifo | FileType::Socket) => {
                Self::Direct(Readiness::new(io::stdout, Interest::WRITABLE))
            }
            _ => Self::Threaded(tokio::io::stdout()),
        }
    }

    /// Writes some of `bytes`, and says how many. This is cancel-safe.
    pub(crate) async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(WRITE_SIZE)];
        let stdout = match self {
            Self::Direct(stdout) => stdout,
            Self::Threaded(stdout) => return stdout.write(bytes).await,
        };
        stdout.wait().await?;
        match write(io::stdout(), &bytes[..bytes.len().min(libc::PIPE_BUF)]) {
            Err(Errno::INTR | Errno::AGAIN) => Ok(0),
            result => Ok(result?),
        }
    }

    pub(crate) async fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Direct(_) => Ok(()),
            Self::Threaded(stdout) => stdout.flush().await,
        }
    }
}

/// Tells when a stream can be read, or written, without blocking.
pub(crate) struct Readiness<T: AsRawFd> {
    stream: T,
    interest: Interest,
    /// This is `None` for a file, and for the terminals of some systems.
    watched: Option<AsyncFd<T>>,
}

impl<T: AsFd + AsRawFd> Readiness<T> {
    fn new(stream: fn() -> T, interest: Interest) -> Self {
        // SAFETY: This program never closes or replaces its standard streams.
        let watched = unsafe { AsyncFd::register_with_interest(stream(), interest) };
        Self {
            stream: stream(),
            interest,
            watched: watched.ok(),
        }
    }

    async fn wait(&self) -> io::Result<()> {
        tokio::task::coop::consume_budget().await;
        let Some(watched) = &self.watched else {
            while !self.is_ready() {
                tokio::time::sleep(CHECK_INTERVAL).await;
            }
            return Ok(());
        };
        loop {
            let mut guard = watched.ready(self.interest).await?;
            if self.is_ready() {
                return Ok(());
            }
            guard.clear_ready();
        }
    }

    /// A stream that has ended or failed is ready too, since the next call returns at once.
    fn is_ready(&self) -> bool {
        let flags = match self.interest.is_readable() {
            true => PollFlags::IN,
            false => PollFlags::OUT,
        };
        let at_once = Timespec::default();
        poll(&mut [PollFd::new(&self.stream, flags)], Some(&at_once)) == Ok(1)
    }
}
