//! Describes what a poll asks of a job's folder, and what comes back.
//!
//! A job's supervisor stores its output and status in a folder, whose format `docs/jobs.md` gives. The
//! types here are the same whether that folder is read directly or through the shell.

use std::time::Duration;

use crate::Stream;

pub(super) const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];
/// How the files of each stream are named.
pub(super) const STREAM_NAMES: [&str; 2] = ["stdout", "stderr"];

/// One request for a job's state and its new output.
pub(super) struct Poll {
    /// A line to send to the supervisor first.
    pub(super) message: Option<String>,
    /// How much of each stream has been read already.
    pub(super) offsets: [u64; 2],
    /// The most to read of each stream.
    pub(super) max_bytes: u64,
    /// Whether the files before those offsets are to be deleted.
    pub(super) deletes_read_parts: bool,
}

/// The answer to a [`Poll`].
#[derive(Default)]
pub(super) struct Report {
    pub(super) state: State,
    /// `None` for a stream that has no files.
    pub(super) chunks: [Option<Chunk>; 2],
}

/// The next bytes of one stream.
pub(super) struct Chunk {
    /// The offset that was asked for.
    pub(super) asked: u64,
    /// The offset of `bytes`. It is past `asked` if what lies between is no longer stored.
    pub(super) start: u64,
    pub(super) bytes: Vec<u8>,
    /// How much of the stream has been written so far.
    pub(super) end: u64,
}

/// What the small files of a folder say. They are read before the streams are measured.
#[derive(Default, PartialEq)]
pub(super) struct State {
    /// The supervisor is alive, so more may be stored.
    pub(super) is_supervised: bool,
    /// The content of the file `status`.
    pub(super) status: Option<String>,
    /// How long a detached job ran, in whole seconds.
    pub(super) duration: Option<Duration>,
    pub(super) is_timed_out: bool,
    pub(super) is_stopped: bool,
    pub(super) is_unstoppable: bool,
    /// The job has ended, but a process that it left running can still print.
    pub(super) is_open: bool,
    /// A stream has passed the limit, and the rest of it is not stored.
    pub(super) is_full: bool,
}

impl State {
    /// Takes note of a file, if it is one whose existence says something.
    pub(super) fn note_file(&mut self, name: &str) {
        match name {
            "is-late" => self.is_timed_out = true,
            "is-stopped" => self.is_stopped = true,
            "is-unstoppable" => self.is_unstoppable = true,
            "is-open" => self.is_open = true,
            "is-full" => self.is_full = true,
            _ => {}
        }
    }
}
