//! Holds the last lines of the plain text as rows, so that a cursor can move among them and change
//! them. Unlike on a terminal, no line wraps, and lines that scroll off the top stay in the text.

use std::collections::VecDeque;

use super::row::Row;

/// How many lines up a cursor can go, and how far down it can be put.
pub(super) const REACH: usize = 200;
/// The most columns that one sequence adds to a line.
pub(super) const MAX_COLUMNS: usize = 256;
/// The height of the screen, until output shows it to be higher.
const HEIGHT: usize = 24;

/// Line numbers count from the first line that the grid ever had, which may no longer be in `rows`.
pub(super) struct Grid {
    /// Each row, and the offset in the text of the line feed that comes before it.
    rows: VecDeque<(Row, usize)>,
    /// The number of the first line in `rows`.
    first: usize,
    /// The first line that has changed since the text was written, and where that starts.
    dirty: Option<(usize, usize)>,
    /// The text before the grid ends in the middle of a line, so the grid must begin with a line feed.
    owes_line_feed: bool,
    line: usize,
    col: usize,
    /// The first line that the cursor can still reach.
    floor: usize,
    /// The first line on the screen.
    top: usize,
    height: usize,
    /// The rows of the screen from this one on do not scroll. They are a status line, and no output.
    status_row: usize,
    saved: (usize, usize),
}

impl Grid {
    /// A grid of the last lines of `text`, with the cursor at their end.
    pub(super) fn over(text: &str) -> Self {
        let mut feeds = memchr::memrchr_iter(b'\n', text.as_bytes());
        let start = feeds.nth(REACH).map_or(0, |at| at + 1);
        let mut grid = Self::after(&text[..start]);
        for c in text[start..].chars() {
            match c {
                '\n' => grid.line_feed(),
                _ => grid.print(c),
            }
        }
        grid
    }

    /// An empty grid below `text`.
    pub(super) fn after(text: &str) -> Self {
        Self {
            rows: VecDeque::new(),
            first: 0,
            dirty: Some((0, text.len())),
            owes_line_feed: !text.is_empty() && !text.ends_with('\n'),
            line: 0,
            col: 0,
            floor: 0,
            top: 0,
            height: HEIGHT,
            status_row: usize::MAX,
            saved: (0, 0),
        }
    }

    pub(super) fn print(&mut self, c: char) {
        let col = self.col;
        if let Some(row) = self.row(true) {
            self.col = row.put(col, c);
        }
    }

    pub(super) fn line_feed(&mut self) {
        self.row(true);
        self.height = self.height.max((self.line + 1).saturating_sub(self.top));
        if self.screen_row() + 1 == self.height.min(self.status_row) {
            self.top += 1;
        }
        (self.line, self.col) = (self.line + 1, 0);
        self.floor = self.floor.max(self.line.saturating_sub(REACH));
        self.row(true);
    }

    pub(super) fn up(&mut self, count: usize) {
        self.line = self.line.saturating_sub(count).max(self.floor);
    }

    pub(super) fn down(&mut self, count: usize) {
        self.line = (self.line + count)
            .min(self.top + self.height - 1)
            .max(self.line);
    }

    pub(super) fn col(&self) -> usize {
        self.col
    }

    pub(super) fn go_to_col(&mut self, col: usize) {
        let row = self.rows.get(self.line - self.first);
        self.col = col.min(row.map_or(0, |(row, _)| row.len()) + MAX_COLUMNS);
    }

    /// Programs reach the last row by asking for one far beyond any screen, so that means the last.
    pub(super) fn go_to_row(&mut self, row: usize) {
        let row = if row < REACH { row } else { self.height - 1 };
        self.line = (self.top + row).max(self.floor);
    }

    pub(super) fn set_status_row(&mut self, row: usize) {
        self.status_row = row;
        self.top = self.top.max((self.line + 1).saturating_sub(row));
    }

    pub(super) fn save(&mut self) {
        self.saved = (self.line, self.col);
    }

    pub(super) fn restore(&mut self) {
        (self.line, self.col) = (self.saved.0.max(self.floor), self.saved.1);
    }

    pub(super) fn erase(&mut self, from: usize, to: usize) {
        self.row(false)
            .into_iter()
            .for_each(|row| row.erase(from, to));
    }

    pub(super) fn splice(&mut self, removed: usize, inserted: usize) {
        let col = self.col;
        self.row(false)
            .into_iter()
            .for_each(|row| row.splice(col, removed, inserted));
    }

    pub(super) fn erase_below(&mut self) {
        let col = self.col;
        if let Some(row) = self.row(false) {
            row.erase(col, usize::MAX);
            self.rows.truncate(self.line - self.first + 1);
        }
    }

    /// Replaces `removed` lines at the cursor with `inserted` empty ones.
    pub(super) fn splice_lines(&mut self, removed: usize, inserted: usize) {
        if self.row(false).is_some() {
            let at = self.line - self.first;
            let start = self.rows[at].1;
            self.rows.drain(at..(at + removed).min(self.rows.len()));
            let room = (2 * REACH).saturating_sub(self.rows.len() - at);
            (0..inserted.min(room)).for_each(|_| self.rows.insert(at, (Row::default(), start)));
            self.row(true);
        }
    }

    /// Brings `text` up to date, and forgets the rows that are out of reach.
    pub(super) fn write_to(&mut self, text: &mut String) {
        let Some((dirty, start)) = self.dirty.filter(|_| !self.rows.is_empty()) else {
            return;
        };
        self.dirty = None;
        text.truncate(start);
        for ((row, start), line) in self.rows.range_mut(dirty - self.first..).zip(dirty..) {
            *start = text.len();
            if line > 0 || self.owes_line_feed {
                text.push('\n');
            }
            row.write_to(text);
        }
        let last = self.first + self.rows.len() - 1;
        self.rows.drain(..self.floor.min(last) - self.first);
        self.first = self.floor.min(last);
    }

    fn screen_row(&self) -> usize {
        self.line.saturating_sub(self.top)
    }

    /// The cursor's row, to be changed. With `may_add`, missing rows down to it are added.
    fn row(&mut self, may_add: bool) -> Option<&mut Row> {
        let at = self.line - self.first;
        if self.screen_row() >= self.status_row || !may_add && at >= self.rows.len() {
            return None;
        }
        // A new row is written after the last old one, so that one counts as changed.
        let changed = at.min(self.rows.len().saturating_sub(1));
        if self
            .dirty
            .is_none_or(|(line, _)| self.first + changed < line)
        {
            self.dirty = Some((self.first + changed, self.rows[changed].1));
        }
        self.rows
            .resize_with(self.rows.len().max(at + 1), Default::default);
        Some(&mut self.rows[at].0)
    }
}
