//! Queues the keys that a caller types into a job, until the job has room for them.
//!
//! A job's terminal is not its controlling terminal, so the kernel does not turn Ctrl-C into a signal.
//! The supervisor does that, and must be told. Where the machine could open no terminal, the job reads
//! a pipe, and this file stands in for what a terminal does with Enter and Ctrl-D.

use std::collections::VecDeque;

use crate::session::Refusal;

const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
/// How many keys may wait for one job.
const MAX_WAITING: usize = 1 << 20;
/// A terminal drops what a line has beyond this.
const MAX_LINE: usize = 4095;
const MAX_BATCH: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Keyboard {
    keys: VecDeque<u8>,
    /// The job reads a pipe and not a terminal.
    pub(super) is_pipe: bool,
    /// A request with the first keys is under way.
    pub(super) is_sending: bool,
}

/// Keys to write at one go.
pub(super) struct Batch {
    pub(super) bytes: Vec<u8>,
    /// What to tell the supervisor once they are written.
    pub(super) message: Option<&'static str>,
    /// How many of the queued keys this stands for.
    pub(super) len: usize,
}

impl Keyboard {
    pub(super) fn push(&mut self, keys: &[u8]) -> Result<(), Refusal> {
        let too_large = |what, limit| Err(Refusal::TooLarge { what, limit });
        let mut lines = keys.split(|key| matches!(key, b'\r' | b'\n'));
        if lines.any(|line| line.len() > MAX_LINE) {
            return too_large("a line that is typed into a job", MAX_LINE);
        }
        if self.keys.len() + keys.len() > MAX_WAITING {
            return too_large("the keys that wait for the job", MAX_WAITING);
        }
        self.keys.extend(keys);
        Ok(())
    }

    /// The first keys, up to one that the supervisor must hear of. They stay in the queue.
    pub(super) fn next_batch(&self) -> Option<Batch> {
        if self.keys.is_empty() || self.is_sending {
            return None;
        }
        let (mut bytes, mut message, mut len) = (Vec::new(), None, 0);
        for &key in self.keys.iter().take(MAX_BATCH) {
            len += 1;
            message = match key {
                CTRL_C => Some("ctrl-c"),
                CTRL_D if self.is_pipe => Some("end-of-input"),
                _ => None,
            };
            match (self.is_pipe, key) {
                (true, CTRL_C | CTRL_D) => {}
                (true, b'\r') => bytes.push(b'\n'),
                _ => bytes.push(key),
            }
            if message.is_some() {
                break;
            }
        }
        Some(Batch {
            bytes,
            message,
            len,
        })
    }

    /// Forgets the first keys, which have been typed.
    pub(super) fn consume(&mut self, count: usize) {
        self.keys.drain(..count);
    }
}
