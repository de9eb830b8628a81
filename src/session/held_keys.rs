//! Holds the caller's keys and secrets until the right program is there to read them.
//!
//! Keys that were typed too early would land in the middle of one of our lines, and keys that were
//! typed too late would be run by the shell. `machine/keys.rs` decides when they may go.

use std::collections::VecDeque;

use bytes::Bytes;

use super::{CommandId, Refusal};

/// How many bytes of keys may wait, here and in the write queue together.
const MAX_WAITING: usize = 1 << 20;
/// Enter, Ctrl-C, Ctrl-D and Ctrl-U each empty the terminal's line.
const LINE_ENDS: &[u8] = b"\r\n\x03\x04\x15";
/// A terminal in canonical mode silently drops whatever a line has beyond this length.
const LONGEST_LINE: usize = match cfg!(any(target_os = "macos", target_os = "freebsd")) {
    true => 1023,
    false => 4095,
};

/// The keys of one call.
pub(super) struct Held {
    pub(super) keys: Bytes,
    /// The command that was running, or about to start, when they came.
    pub(super) target: Option<CommandId>,
    pub(super) is_secret: bool,
    /// They are for that command or for nobody. A person's keys are for whoever reads them.
    pub(super) is_for_command: bool,
}

#[derive(Default)]
pub(super) struct HeldKeys {
    queue: VecDeque<Held>,
    size: usize,
    /// How many bytes have been accepted since the last key that ended a line.
    line_length: usize,
}

impl HeldKeys {
    /// Refuses `more` bytes, if too many would be waiting with them.
    pub(super) fn check_room(&self, more: usize) -> Result<(), Refusal> {
        if self.size + more > MAX_WAITING {
            return Err(Refusal::TooLarge {
                what: "the input that waits to be read",
                limit: MAX_WAITING,
            });
        }
        Ok(())
    }

    /// Counts keys towards the current line. With `refuses`, a line that would be cut is an error.
    pub(super) fn count_line(&mut self, keys: &[u8], refuses: bool) -> Result<(), Refusal> {
        let (mut length, mut longest) = (self.line_length, 0);
        for key in keys {
            length = if LINE_ENDS.contains(key) {
                0
            } else {
                length + 1
            };
            longest = length.max(longest);
        }
        if longest > LONGEST_LINE && refuses {
            return Err(Refusal::TooLarge {
                what: "a line that is typed into a terminal",
                limit: LONGEST_LINE,
            });
        }
        self.line_length = length;
        Ok(())
    }

    pub(super) fn start_line(&mut self) {
        self.line_length = 0;
    }

    pub(super) fn push(&mut self, held: Held) {
        debug_assert!(!held.keys.is_empty());
        self.size += held.keys.len();
        self.queue.push_back(held);
    }

    #[inline]
    pub(super) fn first(&self) -> Option<&Held> {
        self.queue.front()
    }

    pub(super) fn pop(&mut self) -> Option<Held> {
        let held = self.queue.pop_front();
        held.inspect(|held| self.size -= held.keys.len())
    }

    pub(super) fn has_secret(&self) -> bool {
        self.queue.iter().any(|held| held.is_secret)
    }

    /// Drops the keys that match, and says whether there were any.
    pub(super) fn discard(&mut self, matches: impl Fn(&Held) -> bool) -> bool {
        let dropped = self.queue.iter().filter(|held| matches(held));
        let size: usize = dropped.map(|held| held.keys.len()).sum();
        self.size -= size;
        self.queue.retain(|held| !matches(held));
        size > 0
    }
}

#[cfg(test)]
mod tests {
    use super::{Held, HeldKeys, LONGEST_LINE, MAX_WAITING};

    #[test]
    fn discarded_keys_make_room() {
        let mut held = HeldKeys::default();
        held.push(Held {
            keys: vec![b'x'; MAX_WAITING].into(),
            target: None,
            is_secret: true,
            is_for_command: true,
        });
        assert!(held.has_secret() && held.check_room(1).is_err());
        assert!(!held.discard(|keys| !keys.is_secret));
        assert!(held.discard(|keys| keys.is_secret));
        assert!(held.check_room(MAX_WAITING).is_ok());
    }

    #[test]
    fn a_line_is_counted_across_calls_and_a_refusal_counts_for_nothing() {
        let mut held = HeldKeys::default();
        assert!(held.count_line(&[b'x'; LONGEST_LINE - 1], true).is_ok());
        assert!(held.count_line(b"xx", true).is_err());
        assert!(held.count_line(b"x\rxx", true).is_ok());
    }
}
