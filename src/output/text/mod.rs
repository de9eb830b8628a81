//! Turns terminal output into plain text.
//!
//! A parser splits the bytes into text, control characters and escape sequences, and applies each to
//! a canvas. One canvas, in `page`, overwrites text as a terminal would. The other, in `searchable`,
//! keeps everything that was ever shown.

mod grid;
mod page;
mod row;
#[cfg(feature = "blocking")]
mod searchable;

use self::page::Page;
#[cfg(feature = "blocking")]
pub(crate) use self::searchable::SearchableText;
use super::utf8::Decoder;

const ESC: u8 = 0x1b;
/// This control character ends any open escape sequence.
const CANCEL: u8 = 0x18;

/// Turns terminal output into plain text, however it is cut into chunks.
///
/// The text follows the cursor, so redrawn progress bars leave their last frame. Text after a
/// carriage return replaces its line. No line is wrapped, and a cleared screen keeps what was on it.
/// Titles go, and so does what a full-screen program drew, once it has left. Of the control
/// characters, tabs and line feeds stay. Invalid UTF-8 becomes U+FFFD. A sequence that is never
/// closed ends with its line.
///
/// ```
/// use exitmark::output::PlainText;
///
/// assert_eq!(PlainText::convert(b"10%\r\x1b[32m100%\x1b[0m\r\ndone"), "100%\ndone");
/// assert_eq!(PlainText::convert(b"a 1%\nb 1%\n\x1b[2Aa 99%\nb 99%\n"), "a 99%\nb 99%\n");
/// ```
#[derive(Default)]
pub struct PlainText(Reader<Page>);

impl PlainText {
    /// An empty text.
    pub fn new() -> Self {
        Self::default()
    }

    /// The plain text of a whole stream.
    pub fn convert(bytes: &[u8]) -> String {
        let mut text = Self::new();
        text.push(bytes);
        text.finish()
    }

    /// Adds the stream's next bytes.
    pub fn push(&mut self, chunk: &[u8]) {
        // The chunk is taken in pieces, so that the decoder's copy and the grid stay small.
        for piece in chunk.chunks(64 * 1024) {
            self.0.push(piece);
            self.0.canvas_mut().settle();
        }
    }

    /// The text so far. Its last 200 lines may still change.
    pub fn as_str(&self) -> &str {
        &self.0.canvas().text
    }

    /// Takes the text so far, which then cannot be redrawn. The stream goes on, even from the middle
    /// of a character or a sequence.
    pub fn take(&mut self) -> String {
        std::mem::take(self.0.canvas_mut()).text
    }

    /// Whether a program has taken the whole screen, as editors and pagers do.
    pub fn is_full_screen(&self) -> bool {
        self.0.canvas().is_full_screen()
    }

    /// Ends the stream.
    pub fn finish(mut self) -> String {
        let rest = self.0.decoder.finish();
        self.push(rest.as_bytes());
        self.0.painter.canvas.text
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

/// A text that characters and escape sequences are applied to.
trait Canvas {
    /// The text has no control character but tabs, and is not empty.
    fn print(&mut self, text: &str);
    fn control(&mut self, byte: u8);
    fn escape(&mut self, byte: u8);
    /// Applies a CSI sequence. `numbers` are its first two parameters, with 0 for a missing one.
    fn sequence(&mut self, numbers: [usize; 2], is_private: bool, action: char);
}

/// Parses a stream for a canvas.
#[derive(Default)]
struct Reader<C> {
    decoder: Decoder,
    parser: vte::Parser,
    /// The parser has begun this line, and may be within a sequence.
    may_be_open: bool,
    painter: Painter<C>,
}

#[derive(Default)]
struct Painter<C> {
    canvas: C,
    /// The output is within a window title of the kind that screen and tmux take. vte does not know those.
    is_title: bool,
}

impl<C: Canvas> Reader<C> {
    fn push(&mut self, chunk: &[u8]) {
        // vte loses a character that a chunk splits.
        let whole = self.decoder.decode(chunk);
        let mut rest: &str = &whole;
        while !rest.is_empty() {
            if !self.may_be_open {
                rest = paint_simple(&mut self.painter.canvas, rest);
            }
            let (line, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            self.parser.advance(&mut self.painter, line.as_bytes());
            self.may_be_open = after.is_empty() && !line.is_empty();
            if !after.is_empty() {
                self.parser.advance(&mut self.painter, &[CANCEL]);
            }
            rest = after;
        }
    }

    fn canvas(&self) -> &C {
        &self.painter.canvas
    }

    fn canvas_mut(&mut self) -> &mut C {
        &mut self.painter.canvas
    }
}

/// Applies plain text, line ends and colours without the parser, since nearly all output is only that.
/// Gives the rest, from the first byte that needs the parser.
fn paint_simple<'a>(canvas: &mut impl Canvas, mut rest: &'a str) -> &'a str {
    loop {
        // In UTF-8, the C1 controls start with 0xc2.
        let is_special = |byte: u8| matches!(byte, 0..=0x08 | 0x0a..=0x1f | 0x7f | 0xc2);
        let text;
        (text, rest) = rest.split_at(rest.bytes().position(is_special).unwrap_or(rest.len()));
        if !text.is_empty() {
            canvas.print(text);
        }
        let length = match rest.as_bytes() {
            [control @ (b'\n' | b'\r'), ..] => {
                canvas.control(*control);
                1
            }
            [ESC, b'[', b'K', ..] => {
                canvas.sequence([0, 0], false, 'K');
                3
            }
            [ESC, b'[', colour @ ..] => {
                match colour.iter().position(|byte| !matches!(byte, b'0'..=b';')) {
                    Some(end) if colour[end] == b'm' => end + 3,
                    _ => return rest,
                }
            }
            _ => return rest,
        };
        rest = &rest[length..];
    }
}

impl<C: Canvas> vte::Perform for Painter<C> {
    #[inline]
    fn print(&mut self, c: char) {
        if c != '\x7f' && !self.is_title {
            self.canvas.print(c.encode_utf8(&mut [0; 4]));
        }
    }

    fn execute(&mut self, byte: u8) {
        self.is_title = false;
        match byte {
            b'\t' => self.canvas.print("\t"),
            _ => self.canvas.control(byte),
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        if intermediates.is_empty() {
            self.is_title = byte == b'k';
            self.canvas.escape(byte);
        }
    }

    #[inline]
    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], _: bool, action: char) {
        if action != 'm' {
            let mut numbers = params.iter().map(|param| param.first().copied());
            let numbers = [(); 2].map(|()| numbers.next().flatten().unwrap_or(0).into());
            self.canvas
                .sequence(numbers, !intermediates.is_empty(), action);
        }
    }
}
