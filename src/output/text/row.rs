//! Holds one line of text as columns, so that a cursor can overwrite it even where characters are
//! wide or have no width.

use unicode_width::UnicodeWidthChar;

const TAB_STOP: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    /// Skipped or erased. At the end of a row it is nothing, and elsewhere a space.
    Blank,
    Char(char),
    /// A further column of the wide character or the tab before it.
    Rest,
}

#[derive(Default)]
pub(super) struct Row {
    cells: Vec<Cell>,
    /// Characters without a width, such as accents, with the column that each comes before.
    marks: Vec<(usize, char)>,
}

impl Row {
    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    /// Writes a character, and gives the column after it.
    pub(super) fn put(&mut self, col: usize, c: char) -> usize {
        let end = match c {
            '\t' => (col + 1).next_multiple_of(TAB_STOP),
            _ => col + c.width().unwrap_or(0),
        };
        let is_over_text = col < self.len();
        match c {
            _ if end == col => {
                let at = self.marks.partition_point(|&(before, _)| before <= col);
                self.marks.insert(at, (col, c));
            }
            '\t' if is_over_text => {}
            // That is how most programs erase.
            ' ' if is_over_text => self.erase(col, end),
            _ => {
                self.erase(col, end);
                self.cells.resize(self.len().max(end), Cell::Blank);
                self.cells[col..end].fill(Cell::Rest);
                self.cells[col] = Cell::Char(c);
            }
        }
        end
    }

    /// Blanks these columns, and all of any character that they cut.
    pub(super) fn erase(&mut self, mut from: usize, mut to: usize) {
        if from >= self.len() {
            return;
        }
        while self.cells[from] == Cell::Rest {
            from -= 1;
        }
        to = to.min(self.len());
        while self.cells.get(to) == Some(&Cell::Rest) {
            to += 1;
        }
        self.cells[from..to].fill(Cell::Blank);
        let after = |col: usize| self.marks.partition_point(|&(before, _)| before <= col);
        self.marks.drain(after(from)..after(to));
        while self.cells.pop_if(|last| *last == Cell::Blank).is_some() {}
    }

    /// Replaces `removed` columns with `inserted` blank ones, and moves the rest along.
    pub(super) fn splice(&mut self, col: usize, removed: usize, inserted: usize) {
        if removed > 0 || self.cells.get(col) == Some(&Cell::Rest) {
            self.erase(col, col + removed);
        }
        if col + removed < self.len() {
            let blanks = std::iter::repeat_n(Cell::Blank, inserted);
            self.cells.splice(col..col + removed, blanks);
            let moved = self.marks.iter_mut().filter(|(before, _)| *before > col);
            moved.for_each(|(before, _)| *before = before.saturating_sub(removed) + inserted);
        }
    }

    pub(super) fn write_to(&self, text: &mut String) {
        let mut marks = self.marks.iter().peekable();
        for (col, cell) in self.cells.iter().enumerate() {
            while let Some(&(_, mark)) = marks.next_if(|(before, _)| *before <= col) {
                text.push(mark);
            }
            match *cell {
                Cell::Blank => text.push(' '),
                Cell::Char(c) => text.push(c),
                Cell::Rest => {}
            }
        }
        text.extend(marks.map(|&(_, mark)| mark));
    }
}
