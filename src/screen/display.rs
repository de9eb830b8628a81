//! Works out a command's screen from its output, with a terminal emulator.
//!
//! Most commands are never asked for their screen. So the end of the output is only kept, and the emulator
//! starts at the first request.

use std::collections::VecDeque;

use avt::{Cell, Color, ScreenKind, Terminal};
use bytes::Bytes;

use super::{Highlight, Position, Screen, keys};
use crate::output::utf8::Decoder;
use crate::sys::Size;

/// How much output is kept until the emulator starts.
const REPLAY: usize = 256 * 1024;
/// What each chunk counts for beyond its bytes, so that tiny ones are bounded too.
const CHUNK_COST: usize = 32;
/// A larger terminal's screen is cut to this.
const MAX_SIDE: u16 = 1000;

#[derive(Default)]
pub(crate) struct Display {
    unread: VecDeque<Bytes>,
    unread_cost: usize,
    emulator: Option<Box<Emulator>>,
}

struct Emulator {
    terminal: Terminal,
    decoder: Decoder,
}

impl Display {
    pub(crate) fn push(&mut self, bytes: Bytes) {
        if let Some(emulator) = &mut self.emulator {
            return emulator.feed(&bytes);
        }
        self.unread_cost += bytes.len() + CHUNK_COST;
        self.unread.push_back(bytes);
        while self.unread_cost > REPLAY
            && self.unread.len() > 1
            && let Some(oldest) = self.unread.pop_front()
        {
            self.unread_cost -= oldest.len() + CHUNK_COST;
        }
    }

    /// Takes the terminal's new size, if the emulator has started.
    pub(crate) fn resize(&mut self, size: Size) {
        if let Some(emulator) = &mut self.emulator {
            let (cols, rows) = fit(size);
            emulator.terminal.resize(cols, rows);
        }
    }

    pub(crate) fn screen(&mut self, size: Size) -> Screen {
        let terminal = self.terminal(size);
        let rows = || terminal.screen().visible_rows();
        let cursor = terminal.cursor();
        let usual = usual_background(rows().flat_map(|row| row.cells()));
        let highlights = rows().enumerate().flat_map(|(row, cells)| {
            let runs = cells.cells().split(move |cell| background(cell) == usual);
            runs.map(move |run| Highlight {
                row,
                text: text_of(run).trim().to_owned(),
            })
        });
        Screen {
            lines: rows().map(|row| row.text().trim_end().to_owned()).collect(),
            cursor: Position {
                row: cursor.row,
                col: cursor.col.min(terminal.size().0 - 1),
            },
            full_screen: terminal.active_screen_kind() == ScreenKind::Alternate,
            highlighted: highlights.filter(|it| !it.text.is_empty()).collect(),
        }
    }

    /// What each of these keys sends, in the mode that the program has set. The error is an unknown name.
    pub(crate) fn keys(
        &mut self,
        size: Size,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<String>, String> {
        let is_application = self.terminal(size).cursor_key_app_mode();
        let encode = |name: &str| keys::encode(name, is_application).ok_or_else(|| name.to_owned());
        names
            .into_iter()
            .map(|name| encode(name.as_ref()))
            .collect()
    }

    pub(crate) fn paste(&mut self, size: Size, text: &str) -> String {
        keys::paste(text, self.terminal(size).bracketed_paste_mode())
    }

    fn terminal(&mut self, size: Size) -> &Terminal {
        let (cols, rows) = fit(size);
        let emulator = self.emulator.get_or_insert_with(|| {
            let terminal = Terminal::new(cols, rows).expect("a size is never 0");
            Box::new(Emulator {
                terminal,
                decoder: Decoder::default(),
            })
        });
        std::mem::take(&mut self.unread)
            .iter()
            .for_each(|bytes| emulator.feed(bytes));
        &emulator.terminal
    }
}

impl Emulator {
    /// An unwatched terminal adds no carriage returns. Only curses, which is known by these two
    /// modes, means a line feed to keep its column.
    fn feed(&mut self, bytes: &[u8]) {
        for line in self.decoder.decode(bytes).split_inclusive('\n') {
            let terminal = &mut self.terminal;
            terminal.feed(line);
            let is_full_screen = terminal.active_screen_kind() == ScreenKind::Alternate;
            if line.ends_with('\n') && !(is_full_screen && terminal.cursor_key_app_mode()) {
                terminal.feed('\r');
            }
        }
    }
}

fn fit(size: Size) -> (usize, usize) {
    (
        size.cols.min(MAX_SIDE).into(),
        size.rows.min(MAX_SIDE).into(),
    )
}

/// What is behind a character: whether it is inverted, and its background colour.
type Background = (bool, Option<Color>);

fn background(cell: &Cell) -> Background {
    (cell.pen().is_inverse(), cell.pen().background())
}

/// The background that more than half of the cells have, or else the default one.
fn usual_background<'a>(cells: impl Iterator<Item = &'a Cell>) -> Background {
    let mut counts: Vec<(Background, usize)> = Vec::new();
    let mut total = 0;
    for cell in cells {
        total += 1;
        match counts
            .iter()
            .position(|(known, _)| *known == background(cell))
        {
            Some(index) => counts[index].1 += 1,
            // A picture has no usual colour.
            None if counts.len() < 16 => counts.push((background(cell), 1)),
            None => {}
        }
    }
    let most = counts.into_iter().find(|&(_, count)| count * 2 > total);
    most.map_or((false, None), |(background, _)| background)
}

fn text_of(cells: &[Cell]) -> String {
    cells
        .iter()
        .filter(|cell| cell.width() > 0)
        .map(Cell::char)
        .collect()
}
