//! The output filter takes the markers out of a shell's output, and labels every other byte: as a
//! command's output, as the echo of a line that we typed, or as something between commands.
//!
//! ```
//! use exitmark::filter::{Filter, Piece};
//! use exitmark::marker::Format;
//! use exitmark::parser::Parser;
//!
//! let mut filter = Filter::new(Parser::new(&Format::text("MARK")?.with_id(0)));
//! let (mut screen, mut output) = (Vec::new(), Vec::new());
//! let mut take = |piece: Piece<'_>| {
//!     screen.extend_from_slice(piece.on_screen());
//!     if let Piece::Output { bytes, .. } = piece {
//!         output.extend_from_slice(bytes);
//!     }
//! };
//! filter.feed(b"$ ", &mut take);
//! filter.expect(1, b"printf hi");
//! filter.feed(b"the wrapper's echo\r\nMARK0000000000000000;1;B\r\n", &mut take);
//! filter.feed(b"hiMARK0000000000000000;1;E;0;/tmp\r\n", &mut take);
//! assert_eq!(output, b"hi");
//! assert_eq!(screen, b"$ printf hi\r\nhi");
//! # Ok::<(), exitmark::marker::InvalidPrefix>(())
//! ```

pub(crate) mod fragments;
mod line_ends;
pub(crate) mod redact;

pub use self::line_ends::LineEnds;
use crate::marker::{Kind, Marker};
use crate::parser::{ForeignMarker, Integration, Parser, Token};

/// A line editor prints this as it accepts a line. That is within the echo that is hidden, so it must
/// be passed on to a person's terminal separately.
pub(crate) const PASTE_MODE_OFF: &[u8] = b"\x1b[?2004l";

/// One labelled piece of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Piece<'a> {
    /// Prompts, and whatever else is printed while no tracked command runs.
    Between(&'a [u8]),
    /// What came back between typing a wrapper and the start of its command.
    Echo(&'a [u8]),
    /// The expected command has started.
    #[non_exhaustive]
    Started {
        /// Its begin marker.
        marker: Marker<'a>,
        /// What a person should see in place of the echo: the command as written.
        shown: &'a [u8],
    },
    /// A command's output, as the link delivered it. [`LineEnds`] undoes a terminal's CRLF.
    #[non_exhaustive]
    Output {
        /// The command's number.
        number: u64,
        /// The bytes.
        bytes: &'a [u8],
    },
    /// A running command has finished, as this marker tells. It comes once per command.
    Finished(Marker<'a>),
    /// A marker that neither starts nor finishes a command.
    Marker(Marker<'a>),
    /// A match of the parser's [`Pattern`](crate::parser::Pattern).
    Foreign(ForeignMarker<'a>),
    /// A shell-integration sequence has just passed.
    Integration(Integration),
}

impl<'a> Piece<'a> {
    /// This piece's part in the view for a person: prompt, the command as written, its output.
    pub fn on_screen(&self) -> &'a [u8] {
        match self {
            Self::Between(bytes) | Self::Output { bytes, .. } => bytes,
            Self::Started { shown, .. } => shown,
            _ => &[],
        }
    }
}

/// Takes the markers out of a stream, and labels everything else.
///
/// Call [`expect`](Self::expect) as you type each wrapper, [`feed`](Self::feed) with each chunk,
/// and [`finish`](Self::finish) at the end. Stale and repeated begin and end markers are dropped.
#[derive(Clone, Debug)]
pub struct Filter {
    parser: Parser,
    labels: Labels,
}

impl Filter {
    /// A filter for the markers that `parser` finds.
    pub fn new(parser: Parser) -> Self {
        Self {
            parser,
            labels: Labels::default(),
        }
    }

    /// Says that the wrapper for `command` is being typed under `number`.
    ///
    /// It does nothing over a [foreign](Parser::foreign) parser, whose markers never say where an
    /// echo ends. There all text is [`Piece::Between`].
    pub fn expect(&mut self, number: u64, command: &[u8]) {
        if self.parser.is_foreign() {
            return;
        }
        let labels = &mut self.labels;
        labels.expected = Some(number);
        labels.echoing = true;
        labels.command.clear();
        labels.command.extend_from_slice(command);
    }

    /// Labels the next chunk, and gives `sink` each piece in order.
    #[inline]
    pub fn feed(&mut self, chunk: &[u8], mut sink: impl FnMut(Piece<'_>)) {
        let labels = &mut self.labels;
        self.parser.feed(
            chunk,
            #[inline(always)]
            |token| labels.label(token, &mut sink),
        );
    }

    /// Ends the stream, and releases what was held back.
    pub fn finish(&mut self, mut sink: impl FnMut(Piece<'_>)) {
        let labels = &mut self.labels;
        self.parser.finish(|token| labels.label(token, &mut sink));
    }

    /// Says whether text outside a command is the echo of something that we typed.
    pub(crate) fn set_echoing(&mut self, echoing: bool) {
        self.labels.echoing = echoing;
    }

    /// Says that the running command is a shell: what it prints now is between commands.
    pub(crate) fn nest(&mut self) {
        self.labels.outer.extend(self.labels.running.take());
    }

    /// Undoes [`nest`](Self::nest).
    pub(crate) fn unnest(&mut self, number: u64) {
        self.labels.running = self.labels.outer.pop_if(|last| *last == number);
    }

    /// Stops waiting for the markers of the expected or running command.
    pub(crate) fn abandon(&mut self) {
        self.labels.expected = None;
        self.labels.running = None;
    }
}

#[derive(Clone, Default)]
struct Labels {
    expected: Option<u64>,
    running: Option<u64>,
    /// Running commands that are shells themselves, outermost first.
    outer: Vec<u64>,
    echoing: bool,
    command: Vec<u8>,
    shown: Vec<u8>,
    /// How much of `PASTE_MODE_OFF` the echo has matched.
    paste_matched: usize,
}

impl std::fmt::Debug for Labels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Labels")
            .field("expected", &self.expected)
            .field("running", &self.running)
            .finish_non_exhaustive()
    }
}

impl Labels {
    #[inline(always)]
    fn label(&mut self, token: Token<'_>, sink: &mut impl FnMut(Piece<'_>)) {
        match token {
            Token::Text(bytes) => sink(match self.running {
                Some(number) => Piece::Output { number, bytes },
                None if self.echoing => {
                    self.watch_echo(bytes);
                    Piece::Echo(bytes)
                }
                None => Piece::Between(bytes),
            }),
            Token::Marker(marker) => self.mark(marker, sink),
            Token::Foreign(marker) => sink(Piece::Foreign(marker)),
            Token::Integration(event) => sink(Piece::Integration(event)),
        }
    }

    #[inline(always)]
    fn mark(&mut self, marker: Marker<'_>, sink: &mut impl FnMut(Piece<'_>)) {
        let number = marker.number();
        match marker.kind() {
            Kind::Begin if self.expected == Some(number) => {
                self.running = self.expected.take();
                self.echoing = false;
                let shown = self.show(marker.added_returns() > 0);
                sink(Piece::Started { marker, shown });
            }
            Kind::Begin => {}
            kind @ (Kind::End | Kind::Prompt) => {
                if self.finishes(number) {
                    sink(Piece::Finished(marker));
                }
                if kind == Kind::Prompt {
                    sink(Piece::Marker(marker));
                }
            }
            kind => {
                self.echoing &= kind != Kind::Ready;
                sink(Piece::Marker(marker));
            }
        }
    }

    #[inline]
    fn finishes(&mut self, number: u64) -> bool {
        if let Some(depth) = self.outer.iter().position(|&outer| outer == number) {
            self.outer.truncate(depth);
            self.expected = None;
        } else if self.expected == Some(number) {
            // An interrupt has dropped the begin marker.
            self.expected = None;
        } else if self.running != Some(number) {
            return false;
        }
        self.running = None;
        self.echoing = false;
        true
    }

    fn watch_echo(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.paste_matched = match PASTE_MODE_OFF.get(self.paste_matched) {
                None => return,
                Some(&next) if next == byte => self.paste_matched + 1,
                Some(_) => usize::from(byte == 0x1b),
            };
        }
    }

    fn show(&mut self, crlf: bool) -> &[u8] {
        let newline: &[u8] = if crlf { b"\r\n" } else { b"\n" };
        self.shown.clear();
        for &byte in self.command.strip_suffix(b"\n").unwrap_or(&self.command) {
            match byte {
                b'\n' => self.shown.extend_from_slice(newline),
                b'\t' | 0x20..=0x7e | 0x80.. => self.shown.push(byte),
                // A command's text must not drive the viewer's terminal.
                control => self.shown.extend_from_slice(&[b'^', control ^ 0x40]),
            }
        }
        if std::mem::take(&mut self.paste_matched) == PASTE_MODE_OFF.len() {
            self.shown.extend_from_slice(PASTE_MODE_OFF);
        }
        self.shown.extend_from_slice(newline);
        &self.shown
    }
}
