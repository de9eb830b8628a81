//! Puts a shell's output in an order that the session can follow while the shell runs ahead.
//!
//! The session deals with one command at a time, and tells its filters which one comes next. But one
//! chunk may hold several commands of a batch, and stdout and stderr may be at different commands. So
//! chunks are cut before each marker, and a stream that is ahead waits for the other.

use std::collections::VecDeque;

use bytes::Bytes;
use memchr::memmem;

use super::Stream;

/// A stream cannot be ahead by more than its link buffers. Past this, the other must have lost a marker.
const MOST_WAITING: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Sequencer {
    waiting: [VecDeque<Bytes>; 2],
    size: usize,
}

impl Sequencer {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.size == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.size > MOST_WAITING
    }

    pub(super) fn push(&mut self, stream: Stream, chunk: Bytes) {
        self.size += chunk.len();
        self.waiting[stream as usize].push_back(chunk);
    }

    /// The next bytes of a stream, which end before the second marker that starts with `opening`.
    pub(super) fn next(&mut self, stream: Stream, opening: &[u8]) -> Option<Bytes> {
        let waiting = &mut self.waiting[stream as usize];
        let chunk = waiting.front_mut()?;
        let next_marker = memmem::find(chunk.get(1..).unwrap_or_default(), opening);
        let piece = match next_marker {
            Some(at) => chunk.split_to(at + 1),
            None => waiting.pop_front()?,
        };
        self.size -= piece.len();
        Some(piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_piece_holds_the_start_of_two_markers() {
        let mut sequencer = Sequencer::default();
        sequencer.push(Stream::Stdout, "a<1>b<2><3".into());
        sequencer.push(Stream::Stdout, ">c".into());
        assert_eq!(sequencer.next(Stream::Stderr, b"<"), None);
        let pieces: Vec<_> = std::iter::from_fn(|| sequencer.next(Stream::Stdout, b"<")).collect();
        assert_eq!(pieces, ["a", "<1>b", "<2>", "<3", ">c"]);
        assert!(sequencer.is_empty());
    }
}
