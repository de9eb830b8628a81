//! Turns a command's bytes into plain text, stores it, and remembers how much has been given out.
//!
//! The newest text is *pending*: the program can still redraw it, as a progress bar does. It is
//! stored when an answer needs it, or when there is a lot of it.

use std::io;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::excerpt;
use super::store::{DiskUsage, Store};
use crate::output::PlainText;

const MAX_PENDING: usize = 256 * 1024;
/// How far a pattern can reach back into text that has already been searched.
const SEARCH_OVERLAP: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Transcript {
    pending: PlainText,
    store: Store,
    /// The offset up to which answers have given the text.
    given: u64,
    /// Output has come since the last answer.
    has_new_output: bool,
    /// The stored text ends within a hunk of a diff.
    ends_in_hunk: bool,
    /// A hunk's header has ended in CRLF, so something on the way adds those carriage returns.
    has_added_returns: bool,
}

impl Transcript {
    pub(super) fn new(usage: DiskUsage) -> Self {
        Self {
            store: Store::new(usage),
            ..Self::default()
        }
    }

    /// Plain text has no carriage returns. In the changed lines of a diff they may be the only
    /// difference, so there they become `^M`, as in git's pager.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.has_new_output = true;
        let mut start = 0;
        for at in memchr::memchr_iter(b'\r', bytes) {
            self.pending.push(&bytes[start..at]);
            start = at;
            if self.is_at_changed_line() {
                self.pending.push(b"^M");
                start += 1;
            }
        }
        self.pending.push(&bytes[start..]);
        if self.pending.as_str().len() > MAX_PENDING {
            self.store_pending();
        }
    }

    fn is_at_changed_line(&mut self) -> bool {
        let text = self.pending.as_str();
        let line = text.rsplit('\n').next().unwrap_or_default();
        self.has_added_returns |= line.starts_with("@@ ") && is_hunk_header(line);
        !self.has_added_returns && line.starts_with(['+', '-', '<', '>']) && self.is_in_hunk()
    }

    fn is_in_hunk(&self) -> bool {
        for line in self.pending.as_str().lines().rev() {
            if !line.starts_with([' ', '+', '-', '<', '>', '\\']) {
                return is_hunk_header(line);
            } else if line.ends_with("^M") {
                return true;
            }
        }
        self.ends_in_hunk
    }

    fn store_pending(&mut self) {
        self.ends_in_hunk = self.is_in_hunk();
        self.store.push(&self.pending.take());
    }

    /// Ends the text, when its command has ended.
    pub(super) fn finish(&mut self) {
        self.store.push(&std::mem::take(&mut self.pending).finish());
    }

    pub(super) fn is_full_screen(&self) -> bool {
        self.pending.is_full_screen()
    }

    pub(super) fn has_new_output(&self) -> bool {
        self.has_new_output
    }

    /// Notes that an answer has shown the command's screen in place of its text.
    pub(super) fn on_screen_shown(&mut self) {
        self.has_new_output = false;
    }

    /// The text that has been stored, without what is pending.
    pub(super) fn store(&self) -> &Store {
        &self.store
    }

    /// All the text so far. What a full-screen program draws is no part of it.
    pub(super) fn stored(&mut self) -> &Store {
        if !self.is_full_screen() {
            self.store_pending();
        }
        &self.store
    }

    /// The text that no answer has given yet, cut down to `limit`.
    pub(super) fn take_new(&mut self, id: u64, limit: usize) -> io::Result<String> {
        let given = self.given;
        let text = excerpt::head_and_tail(self.stored(), id, given, limit)?;
        (self.given, self.has_new_output) = (self.store.len(), false);
        Ok(text)
    }

    /// Whether `pattern` matches text that no answer has given. `from` is where the search goes on
    /// at the next call, and starts at 0.
    pub(super) fn matches(&self, pattern: &Regex, from: &mut u64) -> bool {
        *from = self.given.max(*from);
        if !self.has_new_output {
            return false;
        }
        loop {
            *from = self.store.next_kept(*from);
            let mut text = self.store.read(*from, 4 * MAX_PENDING).unwrap_or_default();
            let stored = text.len();
            let is_last = stored == 0 || *from + stored as u64 >= self.store.len();
            if is_last {
                text.extend_from_slice(self.pending.as_str().as_bytes());
            }
            if pattern.is_match(&text) {
                return true;
            }
            // The next piece starts with a line if it can, so that `^` keeps its meaning.
            let keep_from = stored.saturating_sub(SEARCH_OVERLAP);
            let line = memchr::memrchr(b'\n', &text[..keep_from]);
            *from += match line.map_or(keep_from, |end| end + 1) {
                0 if !is_last => stored,
                searched => searched,
            } as u64;
            if is_last {
                return false;
            }
        }
    }
}

/// Whether a line starts a hunk, in the unified format or in that of plain `diff`.
fn is_hunk_header(line: &str) -> bool {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(@@+ -[0-9]|[0-9,]+[acd][0-9,]+$)").expect("a valid regex"));
    HEADER.is_match(line.as_bytes())
}
