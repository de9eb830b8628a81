//! Queues what a running command does until its caller reads it.
//!
//! There are two ways to read, and each sees all of the output: `next_update` pops the queue, and
//! `take_output` takes what has come since its last call. Most callers use only one. So once output
//! has been read in one way, it is kept for the other only up to about [`BACKLOG`] bytes.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use super::{BACKLOG, ITEM_COST, READ_SIZE, Update};
use crate::Stream;
use crate::output::{Capture, Output};

enum Item {
    Output(Stream, BytesMut),
    Other(Box<Update>),
}

impl Item {
    fn cost(&self) -> usize {
        match self {
            Self::Output(_, bytes) => ITEM_COST + bytes.len(),
            Self::Other(_) => ITEM_COST,
        }
    }
}

pub(super) struct Updates {
    items: VecDeque<Item>,
    /// How many items at the front `take_output` has returned already.
    taken: usize,
    /// The cost of all items, and of those that have not been read in either way.
    cost: usize,
    unread_cost: usize,
    /// How many bytes of each stream have not been read in either way.
    unread_bytes: [usize; 2],
    /// Chunks that a reader took and gave back. They come before the items.
    returned: Vec<(Stream, Bytes)>,
    /// The bytes that left the queue without `next_update` seeing them, which it reports next.
    skipped: u64,
    /// The output that left the queue without `take_output` seeing it.
    untaken: Capture,
    /// Limits what `take_output` returns. If there is a limit, unread output may be skipped too.
    capture_limit: Option<usize>,
    /// The caller waits for something other than output, so the shell must not wait for the caller.
    is_not_reading: bool,
    /// How many copies to a writer are going on. Their output is never skipped.
    pub(super) copies: usize,
}

impl Updates {
    pub(super) fn new(capture_limit: Option<usize>) -> Self {
        Self {
            items: VecDeque::new(),
            taken: 0,
            cost: 0,
            unread_cost: 0,
            unread_bytes: [0; 2],
            returned: Vec::new(),
            skipped: 0,
            untaken: Capture::new(capture_limit.unwrap_or(usize::MAX)),
            capture_limit,
            is_not_reading: false,
            copies: 0,
        }
    }

    /// Whether the shell must wait for the reader.
    pub(super) fn is_full(&self) -> bool {
        match self.copies {
            0 => !self.is_not_reading && self.unread_cost >= BACKLOG,
            _ => self.cost >= BACKLOG,
        }
    }

    /// Says whether the caller waits for something other than output, and whether that is new.
    pub(super) fn set_not_reading(&mut self, is_not_reading: bool) -> bool {
        std::mem::replace(&mut self.is_not_reading, is_not_reading) != is_not_reading
    }

    pub(super) fn unread_cost(&self) -> usize {
        self.unread_cost
    }

    pub(super) fn unread_bytes(&self, stream: Stream) -> usize {
        let returned = self.returned.iter().filter(|(own, _)| *own == stream);
        self.unread_bytes[stream as usize] + returned.map(|(_, it)| it.len()).sum::<usize>()
    }

    /// From now on, behaves as if there were a capture limit.
    pub(super) fn limit(&mut self, capture_limit: usize) {
        let old = std::mem::replace(&mut self.untaken, Capture::new(capture_limit)).finish();
        self.untaken.push(old.head());
        if old.dropped() > 0 {
            self.untaken.skip(old.dropped());
        }
        self.untaken.push(old.tail());
        self.capture_limit = Some(capture_limit);
    }

    pub(super) fn push_output(&mut self, stream: Stream, bytes: &[u8]) {
        self.unread_bytes[stream as usize] += bytes.len();
        let is_last_unread = self.items.len() > self.taken;
        match self.items.back_mut() {
            // Small chunks are joined, so that they cost little more than their bytes.
            Some(Item::Output(own, last))
                if is_last_unread && *own == stream && last.len() + bytes.len() <= READ_SIZE =>
            {
                last.extend_from_slice(bytes);
                self.grow(bytes.len());
            }
            _ => self.push_item(Item::Output(stream, bytes.into())),
        }
    }

    pub(super) fn push(&mut self, update: Update) {
        self.push_item(Item::Other(Box::new(update)));
    }

    fn push_item(&mut self, item: Item) {
        let cost = item.cost();
        self.items.push_back(item);
        self.grow(cost);
    }

    /// Accounts for new content, and skips the oldest items if there are too many and they may go.
    fn grow(&mut self, cost: usize) {
        self.cost += cost;
        self.unread_cost += cost;
        let may_skip_unread = self.is_not_reading && self.capture_limit.is_some();
        while self.cost > BACKLOG && self.copies == 0 && (self.taken > 0 || may_skip_unread) {
            self.skipped += match self.pop_item() {
                Some(Update::Output(_, bytes)) => bytes.len() as u64,
                Some(Update::Skipped(count)) => count,
                _ => 0,
            };
        }
    }

    pub(super) fn put_back(&mut self, stream: Stream, bytes: Bytes) {
        self.returned.push((stream, bytes));
    }

    pub(super) fn pop(&mut self) -> Option<Update> {
        if let Some((stream, bytes)) = self.returned.pop() {
            return Some(Update::Output(stream, bytes));
        }
        match std::mem::take(&mut self.skipped) {
            0 => self.pop_item(),
            skipped => Some(Update::Skipped(skipped)),
        }
    }

    fn pop_item(&mut self) -> Option<Update> {
        let item = self.items.pop_front()?;
        self.cost -= item.cost();
        if let Some(taken) = self.taken.checked_sub(1) {
            self.taken = taken;
        } else {
            self.unread_cost -= item.cost();
            if let Item::Output(stream, bytes) = &item {
                self.unread_bytes[*stream as usize] -= bytes.len();
            }
            capture(&mut self.untaken, &item);
            if self.capture_limit.is_none() && self.untaken.len() > BACKLOG {
                self.untaken.shorten(BACKLOG / 4, BACKLOG / 4);
            }
        }
        Some(match item {
            Item::Output(stream, bytes) => Update::Output(stream, bytes.freeze()),
            Item::Other(update) => *update,
        })
    }

    /// The output since the last call. While more `may_follow`, an unfinished character or escape
    /// sequence at its end is held back for the next call.
    pub(super) fn take_output(&mut self, may_follow: bool) -> Output {
        let next = Capture::new(self.capture_limit.unwrap_or(usize::MAX));
        let mut output = std::mem::replace(&mut self.untaken, next);
        (self.items.range(self.taken..)).for_each(|item| capture(&mut output, item));
        (self.taken, self.unread_cost, self.unread_bytes) = (self.items.len(), 0, [0; 2]);
        self.grow(0);
        let mut output = output.finish();
        if may_follow {
            self.untaken.push(&output.split_off_unfinished());
        }
        output
    }
}

fn capture(capture: &mut Capture, item: &Item) {
    match item {
        Item::Output(_, bytes) => capture.push(bytes),
        Item::Other(update) => {
            if let Update::Skipped(count) = **update {
                capture.skip(count);
            }
        }
    }
}
