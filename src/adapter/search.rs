//! Searches a running command's plain text for a pattern, in bounded memory.

use regex::Regex;

use super::{BACKLOG, Match};
use crate::output::{Capture, SearchableText};

/// How far back into text that was already searched a match can still begin.
const WINDOW: usize = 64 * 1024;
/// The most output that is kept between two searches: half from its start, and half from its end.
const UNSEARCHED: usize = 2 * BACKLOG;

pub(super) struct Search {
    unsearched: Capture,
    /// The plain text since the last match.
    text: SearchableText,
}

impl Search {
    pub(super) fn new() -> Self {
        Self {
            unsearched: Capture::new(UNSEARCHED),
            text: SearchableText::default(),
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.unsearched.push(bytes);
    }

    pub(super) fn skip(&mut self, count: u64) {
        self.unsearched.skip(count);
    }

    /// The first match in the text since the last one, and its end. `None` for the end means that
    /// it reaches the end of the text so far, and so might still grow.
    pub(super) fn find(&mut self, pattern: &Regex) -> Option<(Match, Option<usize>)> {
        // More text is taken only when the text so far is used up, so that a flood does not pile up.
        let text = self.text.as_str();
        if pattern
            .find(text)
            .is_none_or(|found| found.end() == text.len())
        {
            let new = std::mem::replace(&mut self.unsearched, Capture::new(UNSEARCHED)).finish();
            self.text.discard(text.len().saturating_sub(UNSEARCHED));
            self.text.push(new.head());
            if new.dropped() > 0 {
                self.text.push(b"\n");
            }
            self.text.push(new.tail());
        }
        let text = self.text.as_str();
        let Some(found) = pattern.captures(text) else {
            self.text.discard(text.len().saturating_sub(WINDOW));
            return None;
        };
        let end = found
            .get(0)
            .map(|whole| whole.end())
            .filter(|&end| end < text.len());
        Some((Match::new(pattern, &found), end))
    }

    /// Moves the search past a match.
    pub(super) fn consume(&mut self, end: Option<usize>) {
        self.text.discard(end.unwrap_or(usize::MAX));
    }
}
