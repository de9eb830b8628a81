//! Everything that goes to the shell: our own lines, and the caller's keys kept out of their way.

use std::collections::VecDeque;

use bytes::Bytes;

use super::{CommandId, Refusal};
use crate::wrap::data::Data;

const MAX_INPUT: usize = 1 << 20;
pub(super) const CTRL_C: u8 = 0x03;

#[derive(Default)]
pub(super) struct Keyboard {
    /// Keys that go out first.
    keys: VecDeque<Bytes>,
    lines: VecDeque<Bytes>,
    /// Goes out last, and is encoded only as the link takes it.
    data: Option<Data>,
    held: VecDeque<Held>,
    /// The size of `keys` and `held`.
    waiting: usize,
}

/// The caller's keys, until the right reader is there.
pub(super) struct Held {
    pub(super) keys: Bytes,
    /// The command that was running, or about to start, when they came.
    pub(super) target: Option<CommandId>,
    pub(super) is_secret: bool,
}

impl Keyboard {
    pub(super) fn next(&mut self) -> Option<Bytes> {
        let keys = self.keys.pop_front();
        keys.inspect(|keys| self.waiting -= keys.len())
            .or_else(|| self.lines.pop_front())
            .or_else(|| self.data.as_mut()?.next())
    }

    pub(super) fn type_line(&mut self, line: impl Into<Bytes>) {
        self.lines.push_back(line.into());
    }

    pub(super) fn send_data(&mut self, data: Data) {
        self.data = Some(data);
    }

    pub(super) fn is_typing(&self) -> bool {
        !self.lines.is_empty() || self.data.as_ref().is_some_and(|data| !data.is_done())
    }

    pub(super) fn stop_typing(&mut self) {
        self.lines.clear();
        self.data = None;
    }

    pub(super) fn press(&mut self, keys: impl Into<Bytes>) {
        let keys = keys.into();
        // Only a shell that asks its terminal without ever reading the answers gets this far.
        if self.waiting <= 2 * MAX_INPUT {
            self.waiting += keys.len();
            self.keys.push_back(keys);
        }
    }

    /// Drops the keys that have not gone out, as a terminal does on Ctrl-C.
    pub(super) fn discard_keys(&mut self) {
        self.waiting -= self.keys.drain(..).map(|keys| keys.len()).sum::<usize>();
    }

    pub(super) fn check_room(&self, length: usize) -> Result<(), Refusal> {
        if self.waiting + length > MAX_INPUT {
            return Err(Refusal::TooLarge {
                what: "the input that waits to be read",
                limit: MAX_INPUT,
            });
        }
        Ok(())
    }

    pub(super) fn hold(&mut self, held: Held) {
        self.waiting += held.keys.len();
        self.held.push_back(held);
    }

    #[inline]
    pub(super) fn first_held(&self) -> Option<&Held> {
        self.held.front()
    }

    pub(super) fn take_held(&mut self) -> Option<Held> {
        let held = self.held.pop_front();
        held.inspect(|held| self.waiting -= held.keys.len())
    }

    pub(super) fn holds_secret(&self) -> bool {
        self.held.iter().any(|held| held.is_secret)
    }

    /// Drops held keys, which the shell would otherwise run as a command.
    pub(super) fn forget(&mut self, is_stale: impl Fn(&Held) -> bool) {
        let stale = self.held.iter().filter(|held| is_stale(held));
        self.waiting -= stale.map(|held| held.keys.len()).sum::<usize>();
        self.held.retain(|held| !is_stale(held));
    }
}
