//! Everything that goes to the shell: our own lines, and the caller's keys kept out of their way.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;

use super::courier::Courier;
#[cfg(feature = "blocking")]
use super::input_feed::InputFeed;
#[cfg(feature = "blocking")]
use super::link_reader::LinkReader;
use super::{CommandId, Refusal};
use crate::wrap::data::Data;
use crate::wrap::typed;

const MAX_INPUT: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Keyboard {
    /// Keys that go out first.
    keys: VecDeque<Bytes>,
    lines: VecDeque<Bytes>,
    /// Goes out last, and is encoded only as the link takes it.
    data: Option<Data>,
    /// On a checked link, takes the lines.
    pub(super) courier: Option<Box<Courier>>,
    /// Sends the running command's stream of input, after all else.
    #[cfg(feature = "blocking")]
    pub(super) feed: Option<InputFeed>,
    #[cfg(feature = "blocking")]
    pub(super) link_reader: Option<LinkReader>,
    held: VecDeque<Held>,
    /// The size of `keys` and `held`.
    waiting: usize,
    /// The last thing typed was a key that ends no line.
    is_within_line: bool,
}

/// The caller's keys, until the right reader is there.
pub(super) struct Held {
    pub(super) keys: Bytes,
    /// The command that was running, or about to start, when they came.
    pub(super) target: Option<CommandId>,
    pub(super) is_secret: bool,
    /// They are for that command or for nobody. A person's keys are for whoever reads them.
    pub(super) is_for_command: bool,
}

impl Keyboard {
    pub(super) fn new(now: Instant, is_checked: bool) -> Self {
        Self {
            courier: is_checked.then(|| Box::new(Courier::new(now))),
            ..Self::default()
        }
    }

    pub(super) fn next(&mut self, now: Instant) -> Option<Bytes> {
        let keys = match (&mut self.courier, self.keys.front_mut()) {
            (None, None) => return self.next_lines(),
            (Some(courier), None) => return courier.next(now),
            (None, Some(keys)) => std::mem::take(keys),
            (Some(courier), Some(keys)) => courier.pace(now, keys)?,
        };
        if self.keys.front().is_some_and(Bytes::is_empty) {
            self.keys.pop_front();
        }
        self.waiting -= keys.len();
        Some(keys)
    }

    fn next_lines(&mut self) -> Option<Bytes> {
        let lines = (self.lines.pop_front()).or_else(|| self.data.as_mut()?.next());
        #[cfg(feature = "blocking")]
        let lines = match (lines, self.link_reader.as_ref()) {
            (Some(lines), Some(reader)) => Some(reader.for_shell(lines)),
            (None, reader) => self.feed.as_mut()?.next(reader),
            (lines, None) => lines,
        };
        lines
    }

    pub(super) fn has_link_reader(&self) -> bool {
        #[cfg(feature = "blocking")]
        return self.link_reader.is_some();
        #[cfg(not(feature = "blocking"))]
        false
    }

    pub(super) fn type_line(&mut self, line: impl Into<Bytes>) {
        self.is_within_line = false;
        match &mut self.courier {
            Some(courier) => courier.deliver(&line.into(), false),
            None => self.lines.push_back(line.into()),
        }
    }

    /// Types a line for a reader that is not known to have the wrapper.
    pub(super) fn type_plain(&mut self, line: impl Into<Bytes>) {
        match &mut self.courier {
            Some(courier) => courier.type_plain(line.into()),
            None => self.lines.push_back(line.into()),
        }
    }

    pub(super) fn send_data(&mut self, data: Data) {
        self.data = Some(data);
    }

    /// Whether the last line has yet to go out.
    pub(super) fn is_typing(&self) -> bool {
        let has_data = self.data.as_ref().is_some_and(|data| !data.is_done());
        !self.lines.is_empty()
            || has_data
            || self.courier.as_deref().is_some_and(Courier::is_typing)
    }

    /// The same, or it may have to go out again.
    pub(super) fn is_delivering(&self) -> bool {
        self.is_typing() || self.courier.as_deref().is_some_and(Courier::is_delivering)
    }

    pub(super) fn stop_typing(&mut self) {
        self.lines.clear();
        self.data = None;
        self.courier.iter_mut().for_each(|courier| courier.cancel());
    }

    pub(super) fn press(&mut self, keys: impl Into<Bytes>) {
        let keys = keys.into();
        // Only a shell that asks its terminal without ever reading the answers gets this far.
        if self.waiting <= 2 * MAX_INPUT && !keys.is_empty() {
            self.is_within_line = !matches!(keys.last(), Some(b'\r' | b'\n'));
            self.waiting += keys.len();
            self.keys.push_back(keys);
        }
    }

    /// Presses keys so that they get past this many programs with ssh's escape character.
    pub(super) fn press_escaped(&mut self, keys: Bytes, layers: usize) {
        match layers {
            0 => self.press(keys),
            _ => self.press(typed::escape_tildes(&keys, layers, !self.is_within_line)),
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

    /// Drops held keys, which the shell would otherwise run as a command. Says whether there were any.
    pub(super) fn forget(&mut self, is_stale: impl Fn(&Held) -> bool) -> bool {
        let stale = self.held.iter().filter(|held| is_stale(held));
        let length: usize = stale.map(|held| held.keys.len()).sum();
        self.waiting -= length;
        self.held.retain(|held| !is_stale(held));
        length > 0
    }
}
