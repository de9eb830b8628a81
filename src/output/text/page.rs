//! Applies characters and escape sequences to the plain text as a terminal would, so that a line
//! that is redrawn keeps only its last state.

use super::Canvas;
use super::grid::{Grid, MAX_COLUMNS};

/// Text is only appended to until a cursor moves within it. Most output never does that.
#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    line_start: usize,
    grid: Option<Grid>,
    /// The cursor has just gone back to the start of its line, so new text replaces the line.
    is_returned: bool,
    /// The cursor has just been put at the top left, so erasing what is below clears the screen.
    is_home: bool,
    last: char,
    /// While a full-screen program runs: the main screen's grid, and the text's length at its start.
    main: Option<(Grid, usize)>,
}

impl Page {
    /// Writes the changes in the grid back to the text.
    pub(super) fn settle(&mut self) {
        if let Some(grid) = &mut self.grid {
            grid.write_to(&mut self.text);
        }
    }

    pub(super) fn is_full_screen(&self) -> bool {
        self.main.is_some()
    }

    fn grid(&mut self) -> &mut Grid {
        let grid = self.grid.get_or_insert_with(|| Grid::over(&self.text));
        if std::mem::take(&mut self.is_returned) {
            grid.go_to_col(0);
        }
        self.is_home = false;
        grid
    }

    fn erase_line(&mut self) {
        match &mut self.grid {
            Some(grid) => grid.erase(0, usize::MAX),
            None => self.text.truncate(self.line_start),
        }
    }

    /// Clears the screen. Earlier output stays in the text, unless a full-screen program drew it.
    fn clear(&mut self) {
        self.settle();
        if let Some((_, length)) = self.main {
            self.text.truncate(length);
        }
        (self.grid, self.is_returned) = (Some(Grid::after(&self.text)), false);
    }

    fn set_full_screen(&mut self, is_on: bool) {
        if is_on && self.main.is_none() {
            self.grid();
            self.settle();
            self.main = self.grid.take().map(|grid| (grid, self.text.len()));
            self.clear();
        } else if let Some((grid, length)) = self.main.take_if(|_| !is_on) {
            self.text.truncate(length);
            (self.grid, self.is_returned) = (Some(grid), false);
        }
    }

    fn move_by(&mut self, action: char, [first, second]: [usize; 2]) {
        let (count, grid) = (first.max(1), self.grid());
        let col = grid.col();
        match action {
            'A' | 'F' => grid.up(count),
            'B' | 'E' | 'e' => grid.down(count),
            'H' | 'f' | 'd' => grid.go_to_row(count - 1),
            _ => {}
        }
        match action {
            'C' | 'a' => grid.go_to_col(col + count),
            'D' => grid.go_to_col(col.saturating_sub(count)),
            'E' | 'F' => grid.go_to_col(0),
            'G' | '`' => grid.go_to_col(count - 1),
            'H' | 'f' => grid.go_to_col(second.max(1) - 1),
            _ => grid.go_to_col(col),
        }
        self.is_home = matches!(action, 'H' | 'f') && first <= 1 && second <= 1;
    }

    fn edit(&mut self, action: char, first: usize) {
        let (count, grid) = (first.max(1), self.grid());
        let col = grid.col();
        match (action, first) {
            ('K', 0) => grid.erase(col, usize::MAX),
            ('K', 1) => grid.erase(0, col + 1),
            ('J', 0) => grid.erase_below(),
            ('X', _) => grid.erase(col, col + count),
            ('P', _) => grid.splice(count, 0),
            ('@', _) => grid.splice(0, count.min(MAX_COLUMNS)),
            ('M', _) => grid.splice_lines(count, 0),
            ('L', _) => grid.splice_lines(0, count),
            _ => {}
        }
    }
}

impl Canvas for Page {
    #[inline]
    fn print(&mut self, text: &str) {
        if self.is_returned {
            self.erase_line();
            self.grid.iter_mut().for_each(|grid| grid.go_to_col(0));
        }
        (self.is_returned, self.is_home) = (false, false);
        self.last = text.chars().next_back().unwrap_or_default();
        match &mut self.grid {
            Some(grid) => text.chars().for_each(|c| grid.print(c)),
            None => self.text.push_str(text),
        }
    }

    fn control(&mut self, byte: u8) {
        match (byte, &mut self.grid) {
            (b'\r', _) => self.is_returned = true,
            (b'\n', None) => {
                self.text.push('\n');
                (self.line_start, self.is_returned) = (self.text.len(), false);
            }
            (b'\n', _) => self.grid().line_feed(),
            (0x08, _) if !self.is_returned => self.move_by('D', [1, 0]),
            _ => {}
        }
    }

    fn escape(&mut self, byte: u8) {
        match byte {
            b'7' => self.grid().save(),
            b'8' => self.grid().restore(),
            b'M' => self.grid().up(1),
            b'c' => self.clear(),
            _ => {}
        }
    }

    #[inline]
    fn sequence(&mut self, [first, second]: [usize; 2], is_private: bool, action: char) {
        match (action, first) {
            ('h' | 'l', 47 | 1047 | 1049) if is_private => self.set_full_screen(action == 'h'),
            _ if is_private => {}
            ('G', 0 | 1) => self.is_returned = true,
            ('K', 0) if self.is_returned => self.erase_line(),
            ('K' | 'J', 0) if self.grid.is_none() && !self.is_returned => {}
            // Programs send a carriage return before or after erasing a line, so the next text is
            // not indented.
            ('K', 2) => {
                self.erase_line();
                self.is_returned = true;
            }
            ('J', 0) if self.is_home => self.clear(),
            ('J', 2) => self.clear(),
            ('b', _) if self.last >= ' ' => {
                self.print(&self.last.to_string().repeat(first.clamp(1, MAX_COLUMNS)));
            }
            ('r', _) => self
                .grid()
                .set_status_row(if second == 0 { usize::MAX } else { second }),
            ('s', 0) => self.grid().save(),
            ('u', 0) => self.grid().restore(),
            ('A'..='H' | 'a' | 'd' | 'e' | 'f' | '`', _) => self.move_by(action, [first, second]),
            ('J'..='M' | 'P' | 'X' | '@', _) => self.edit(action, first),
            _ => {}
        }
    }
}
