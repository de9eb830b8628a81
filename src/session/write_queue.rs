//! Queues the bytes that are ready to be written to the shell.
//!
//! Keys go first, so that Ctrl-C never waits behind a long command. Then come the session's own lines,
//! then a long payload, and last the running command's stream of input.

use std::collections::VecDeque;

use bytes::Bytes;

#[cfg(feature = "blocking")]
use super::input_feed::InputFeed;
#[cfg(feature = "blocking")]
use super::link_reader::LinkReader;
use crate::wrap::data::Data;
use crate::wrap::typed;

/// Only a shell that queries its terminal and never reads the answers can reach this limit.
const MAX_KEYS: usize = 2 << 20;

/// One of the session's own lines. A plain link treats all kinds alike, but a checked link does not.
pub(super) enum Line {
    /// A line for a shell that has the wrapper.
    Call(Bytes),
    /// The probe, which must work in a shell that has nothing of ours.
    Probe(Bytes),
    /// The whole set-up.
    Setup(Bytes),
}

/// How far the lines have got that a layer below the session has taken over.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Progress {
    #[default]
    Delivered,
    /// The last line may have run, or may have to be sent again.
    Unconfirmed,
    /// The last line has surely not run.
    Unsent,
}

#[derive(Default)]
pub(super) struct WriteQueue {
    keys: VecDeque<Bytes>,
    key_count: usize,
    /// The last thing typed was a key that does not end a line.
    is_within_line: bool,
    lines: VecDeque<Line>,
    /// A long payload. It is encoded only as fast as the link takes it.
    data: Option<Data>,
    #[cfg(feature = "blocking")]
    pub(super) feed: Option<InputFeed>,
    #[cfg(feature = "blocking")]
    pub(super) link_reader: Option<LinkReader>,
    progress: Progress,
    /// The session has stopped typing, and a layer below has yet to learn of that.
    is_cancelled: bool,
}

impl WriteQueue {
    /// Takes the next keys, but at most `limit` bytes of them.
    #[inline]
    pub(super) fn take_keys(&mut self, limit: usize) -> Option<Bytes> {
        let first = self.keys.front_mut().filter(|_| limit > 0)?;
        let keys = match first.len() > limit {
            true => first.split_to(limit),
            false => self.keys.pop_front()?,
        };
        self.key_count -= keys.len();
        Some(keys)
    }

    #[inline]
    pub(super) fn take_line(&mut self) -> Option<Line> {
        self.lines.pop_front()
    }

    /// Takes the next bytes for a plain link, other than keys.
    pub(super) fn take_text(&mut self) -> Option<Bytes> {
        let text = match self.take_line() {
            Some(Line::Call(line) | Line::Probe(line) | Line::Setup(line)) => Some(line),
            None => self.data.as_mut().and_then(Data::next),
        };
        #[cfg(feature = "blocking")]
        let text = match (text, self.link_reader.as_ref()) {
            (Some(text), Some(reader)) => Some(reader.for_shell(text)),
            (None, reader) => self.feed.as_mut()?.next(reader),
            (text, None) => text,
        };
        text
    }

    pub(super) fn take_cancellation(&mut self) -> bool {
        std::mem::take(&mut self.is_cancelled)
    }

    pub(super) fn set_progress(&mut self, progress: Progress) {
        self.progress = progress;
    }

    pub(super) fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// How many bytes of keys wait to be written.
    pub(super) fn key_count(&self) -> usize {
        self.key_count
    }

    pub(super) fn has_link_reader(&self) -> bool {
        #[cfg(feature = "blocking")]
        return self.link_reader.is_some();
        #[cfg(not(feature = "blocking"))]
        false
    }

    pub(super) fn push(&mut self, line: Line) {
        self.is_within_line = false;
        self.lines.push_back(line);
    }

    /// Queues a line for a shell that has the wrapper.
    pub(super) fn type_line(&mut self, line: impl Into<Bytes>) {
        self.push(Line::Call(line.into()));
    }

    pub(super) fn send_data(&mut self, data: Data) {
        self.data = Some(data);
    }

    /// Whether the last line is sure not to have reached the shell.
    pub(super) fn is_typing(&self) -> bool {
        let has_data = self.data.as_ref().is_some_and(|data| !data.is_done());
        !self.lines.is_empty() || has_data || self.progress == Progress::Unsent
    }

    /// Whether the last line has not been sent, or may have to be sent again.
    pub(super) fn is_delivering(&self) -> bool {
        self.is_typing() || self.progress == Progress::Unconfirmed
    }

    /// Drops the lines and the payload that have not been written.
    pub(super) fn stop_typing(&mut self) {
        self.lines.clear();
        (self.data, self.progress, self.is_cancelled) = (None, Progress::Delivered, true);
    }

    pub(super) fn press(&mut self, keys: impl Into<Bytes>) {
        let keys = keys.into();
        if self.key_count <= MAX_KEYS && !keys.is_empty() {
            self.is_within_line = !matches!(keys.last(), Some(b'\r' | b'\n'));
            self.key_count += keys.len();
            self.keys.push_back(keys);
        }
    }

    /// Presses keys so that they get past this many programs that have ssh's escape character.
    pub(super) fn press_escaped(&mut self, keys: Bytes, layers: usize) {
        match layers {
            0 => self.press(keys),
            _ => self.press(typed::escape_tildes(&keys, layers, !self.is_within_line)),
        }
    }

    /// Drops the keys that have not been written, as a terminal does at Ctrl-C.
    pub(super) fn discard_keys(&mut self) {
        self.keys.clear();
        self.key_count = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::{Progress, WriteQueue};

    #[test]
    fn keys_can_be_taken_in_pieces() {
        let mut writes = WriteQueue::default();
        writes.press("abc");
        assert_eq!(writes.take_keys(0), None);
        assert_eq!(writes.take_keys(2).unwrap(), "ab");
        assert_eq!(writes.key_count(), 1);
        assert_eq!(writes.take_keys(2).unwrap(), "c");
        assert!(!writes.has_keys());
    }

    #[test]
    fn a_line_is_unsent_until_the_layer_below_says_otherwise() {
        let mut writes = WriteQueue::default();
        writes.type_line("a\n");
        assert!(writes.is_typing() && writes.take_line().is_some());
        writes.set_progress(Progress::Unconfirmed);
        assert!(!writes.is_typing() && writes.is_delivering());
        writes.stop_typing();
        assert!(!writes.is_delivering() && writes.take_cancellation());
    }
}
