//! The plain-text view of terminal output.

use super::utf8::Decoder;

const ESC: u8 = 0x1b;
/// Ends any sequence.
const CANCEL: u8 = 0x18;

/// Turns terminal output into plain text, however it is cut into chunks.
///
/// Escape sequences and control characters go, but for tabs and line feeds. Text after a carriage
/// return replaces its line, so a progress bar leaves its last state. Invalid UTF-8 becomes U+FFFD.
/// A sequence that is never closed ends with its line.
///
/// ```
/// use exitmark::output::PlainText;
///
/// assert_eq!(PlainText::convert(b"10%\r\x1b[32m100%\x1b[0m\r\ndone"), "100%\ndone");
/// ```
#[derive(Default)]
pub struct PlainText {
    decoder: Decoder,
    parser: vte::Parser,
    /// This line has had an ESC.
    may_be_open: bool,
    page: Page,
}

impl PlainText {
    /// An empty text.
    pub fn new() -> Self {
        Self::default()
    }

    /// The plain text of a whole stream.
    pub fn convert(bytes: &[u8]) -> String {
        let mut text = Self::new();
        // In pieces, so that the decoder's copy stays small.
        bytes.chunks(64 * 1024).for_each(|chunk| text.push(chunk));
        text.finish()
    }

    /// Adds the stream's next bytes.
    pub fn push(&mut self, chunk: &[u8]) {
        // vte loses a character that a chunk splits.
        let whole = self.decoder.decode(chunk);
        let mut rest = whole.as_bytes();
        while let Some(at) = memchr::memchr(if self.may_be_open { b'\n' } else { ESC }, rest) {
            self.parser.advance(&mut self.page, &rest[..at]);
            if self.may_be_open {
                self.parser.advance(&mut self.page, &[CANCEL]);
            }
            self.may_be_open = !self.may_be_open;
            rest = &rest[at..];
        }
        self.parser.advance(&mut self.page, rest);
    }

    /// The text so far. Its last line may still change.
    pub fn as_str(&self) -> &str {
        &self.page.text
    }

    /// Ends the stream.
    pub fn finish(mut self) -> String {
        let rest = self.decoder.finish();
        self.parser.advance(&mut self.page, rest.as_bytes());
        self.page.text
    }

    /// Forgets the first `length` bytes of the text, or up to three more to end on a character.
    #[cfg(feature = "blocking")]
    pub(crate) fn discard(&mut self, length: usize) {
        let page = &mut self.page;
        let mut ends = length..page.text.len();
        let end = ends.find(|&at| page.text.is_char_boundary(at));
        let end = end.unwrap_or(page.text.len());
        page.text.drain(..end);
        page.line_start = page.line_start.saturating_sub(end);
    }
}

impl std::fmt::Debug for PlainText {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PlainText").field(&self.as_str()).finish()
    }
}

/// How many bytes at the end are the start of a character or of a short escape sequence.
#[cfg(feature = "blocking")]
pub(super) fn unfinished(bytes: &[u8]) -> usize {
    use regex::bytes::Regex;
    use std::sync::LazyLock;

    static OPEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\x1b(\[[0-?]*[ -/]*|[\]P][^\x07\x1b\n]*\x1b?|[ -/]*)$")
            .expect("a valid regex")
    });
    let last = &bytes[bytes.len().saturating_sub(4096)..];
    OPEN.find(last)
        .map_or_else(|| super::utf8::unfinished(last), |open| open.len())
}

#[derive(Default)]
struct Page {
    text: String,
    line_start: usize,
    /// The cursor has gone back to the start of the line.
    returned: bool,
}

impl Page {
    fn clear_line(&mut self) {
        self.text.truncate(self.line_start);
        self.returned = false;
    }
}

impl vte::Perform for Page {
    fn print(&mut self, c: char) {
        if c == '\x7f' {
            return;
        }
        if self.returned {
            self.clear_line();
        }
        self.text.push(c);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\r' => self.returned = true,
            b'\n' => {
                self.text.push('\n');
                self.line_start = self.text.len();
                self.returned = false;
            }
            0x08 if !self.returned && self.text.len() > self.line_start => {
                self.text.pop();
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, _: &[u8], _: bool, action: char) {
        let first = params.iter().flatten().next().copied().unwrap_or(0);
        match (action, first) {
            ('K', 0) if self.returned => self.clear_line(),
            ('K', 1 | 2) => self.clear_line(),
            ('G', 0 | 1) => self.returned = true,
            _ => {}
        }
    }
}
