//! The plain text in which `wait_for` searches. Nothing in it is overwritten, so a pattern can match
//! any state of a line that is redrawn, such as a progress bar at 50%.

use super::grid::MAX_COLUMNS;
use super::{Canvas, Reader};

/// Where the cursor leaves its line or goes back in it, the text starts a new line.
#[derive(Default)]
pub(crate) struct SearchableText(Reader<Log>);

#[derive(Default)]
struct Log {
    text: String,
    /// The line has text, though that may have been discarded.
    has_text: bool,
    has_left_line: bool,
}

impl SearchableText {
    pub(crate) fn push(&mut self, chunk: &[u8]) {
        self.0.push(chunk);
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0.canvas().text
    }

    /// Forgets the first `length` bytes of the text, or up to three more to end on a character.
    pub(crate) fn discard(&mut self, length: usize) {
        let text = &mut self.0.canvas_mut().text;
        let end = (length..text.len()).find(|&at| text.is_char_boundary(at));
        text.drain(..end.unwrap_or(text.len()));
    }
}

impl Canvas for Log {
    fn print(&mut self, text: &str) {
        if self.has_left_line && self.has_text {
            self.text.push('\n');
        }
        (self.has_text, self.has_left_line) = (true, false);
        self.text.push_str(text);
    }

    fn control(&mut self, byte: u8) {
        match byte {
            b'\r' => self.has_left_line = true,
            b'\n' => {
                self.text.push('\n');
                self.has_text = false;
            }
            0x08 if self.has_text && !self.has_left_line && !self.text.ends_with('\n') => {
                self.text.pop();
            }
            _ => {}
        }
    }

    fn escape(&mut self, byte: u8) {
        self.has_left_line |= matches!(byte, b'8' | b'M' | b'c');
    }

    fn sequence(&mut self, [first, _]: [usize; 2], is_private: bool, action: char) {
        let count = first.clamp(1, MAX_COLUMNS);
        match (action, first) {
            _ if is_private => {}
            ('C', _) => self.print(&" ".repeat(count)),
            // Columns are not tracked here, so a move to a column becomes one space.
            ('G', 2..) => self.print(" "),
            ('b', _) => {
                if let Some(last @ ' '..) = self.text.chars().next_back() {
                    self.print(&last.to_string().repeat(count));
                }
            }
            ('A'..='H' | 'd' | 'f' | 'u', _) | ('J' | 'K', 1 | 2) => self.has_left_line = true,
            _ => {}
        }
    }
}
