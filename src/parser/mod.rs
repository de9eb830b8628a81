//! The parser finds markers in a stream of bytes, however that is cut into chunks. It gives back the
//! markers and the text between them, without copying the text.
//!
//! ```
//! use exitmark::parser::{Parser, Pattern, Token};
//!
//! let mut parser = Parser::foreign(Pattern::uuid_line("__DONE__")?);
//! let (mut text, mut code) = (Vec::new(), None);
//! let mut take = |token: Token<'_>| match token {
//!     Token::Text(bytes) => text.extend_from_slice(bytes),
//!     Token::Foreign(marker) => code = marker.status().code(),
//!     _ => {}
//! };
//! parser.feed(b"out__DONE__abc-1:1", &mut take);
//! parser.feed(b"27\n", &mut take);
//! parser.finish(&mut take);
//! assert_eq!((&text[..], code), (&b"out\n"[..], Some(127)));
//! # Ok::<(), exitmark::parser::PatternError>(())
//! ```

mod foreign;
mod integration;

use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};

pub use self::foreign::{ForeignMarker, Pattern, PatternError};
pub use self::integration::Integration;
use crate::marker::{Format, Kind, MAX_BODY, Marker};

/// Each terminal on the way may put one carriage return before a line feed.
const MAX_RETURNS: usize = 4;
/// The search looks for only this many bytes of a marker's opening. So only a chunk's last two bytes
/// can be the cut-off start of a match.
const LEAD: usize = 3;

/// One piece of a parsed stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Token<'a> {
    /// Bytes that belong to no marker. Never empty.
    Text(&'a [u8]),
    /// A marker in the parser's [`Format`].
    Marker(Marker<'a>),
    /// A marker that matches the parser's [`Pattern`].
    Foreign(ForeignMarker<'a>),
    /// The text so far ended with a shell-integration sequence; see [`Parser::shell_integration`].
    Integration(Integration),
}

/// Finds markers in a byte stream, however it is cut into chunks.
///
/// Call [`feed`](Self::feed) with each chunk, then [`finish`](Self::finish). The parser holds back
/// only what may still become a marker, at most 13 KiB, and allocates nothing per chunk.
#[derive(Clone)]
pub struct Parser {
    scanner: Scanner,
    held: Vec<u8>,
    integration: Option<integration::Watcher>,
}

impl Parser {
    /// A parser for the markers that a [`Wrapper`](crate::wrap::Wrapper) prints.
    pub fn new(format: &Format) -> Self {
        let stop = format.stop();
        Self::with(format.opening().as_bytes(), Grammar::Own { stop })
    }

    /// A parser for the markers of some other wrapper.
    pub fn foreign(pattern: Pattern) -> Self {
        let prefix = pattern.prefix().to_vec();
        Self::with(&prefix, Grammar::Foreign(pattern))
    }

    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.scanner.grammar, Grammar::Foreign(_))
    }

    fn with(opening: &[u8], grammar: Grammar) -> Self {
        let (builder, lead) = (FinderBuilder::new(), &opening[..opening.len().min(LEAD)]);
        let finder = match lead {
            b"\x1b]7" => builder.build_forward_with_ranker(OscRarity, lead),
            _ => builder.build_forward(lead),
        };
        Self {
            scanner: Scanner {
                finder: finder.into_owned(),
                opening: opening.into(),
                grammar,
                searched: 0,
            },
            held: Vec::with_capacity(512),
            integration: None,
        }
    }

    /// Also reports OSC 133 and 633, with which shells mark the commands that a person types.
    /// Their bytes stay in the text.
    #[must_use]
    pub fn shell_integration(mut self, report: bool) -> Self {
        self.integration = report.then(integration::Watcher::default);
        self
    }

    /// Parses the next chunk, and gives `sink` each token in order.
    #[inline]
    pub fn feed(&mut self, chunk: &[u8], sink: impl FnMut(Token<'_>)) {
        let mut sink = watching(&mut self.integration, sink);
        let mut rest = chunk;
        // The last chunk ended in ESC, and this one shows that it was no marker. The two need not be
        // joined.
        let awaited = self.scanner.opening.get(self.held.len());
        if let ([_], Some(awaited), Some(next)) = (&self.held[..], awaited, chunk.first())
            && awaited != next
        {
            sink(Token::Text(&self.held));
            self.held.clear();
        }
        while !self.held.is_empty() && !rest.is_empty() {
            // Copy only a little at a time: what is held is nearly always settled by the next bytes.
            let old = self.held.len();
            let taken = rest.len().min(old.max(64));
            self.held.extend_from_slice(&rest[..taken]);
            let settled = self.scanner.scan(&self.held, false, &mut sink);
            if settled > old {
                rest = &rest[settled - old..];
                self.held.clear();
                self.scanner.searched = 0;
            } else {
                rest = &rest[taken..];
                self.held.drain(..settled);
            }
        }
        if !rest.is_empty() {
            let settled = self.scanner.scan(rest, false, &mut sink);
            if settled < rest.len() {
                self.held.extend_from_slice(&rest[settled..]);
            }
        }
    }

    /// Ends the stream. An unfinished marker comes out as text: its status may have been cut.
    pub fn finish(&mut self, sink: impl FnMut(Token<'_>)) {
        let mut sink = watching(&mut self.integration, sink);
        self.scanner.scan(&self.held, true, &mut sink);
        self.held.clear();
    }
}

// This is written by hand, because the bytes that are held back may be secret.
impl std::fmt::Debug for Parser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parser")
            .field("held", &self.held.len())
            .finish_non_exhaustive()
    }
}

#[inline]
fn watching(
    watcher: &mut Option<integration::Watcher>,
    mut sink: impl FnMut(Token<'_>),
) -> impl FnMut(Token<'_>) {
    #[inline(always)]
    move |token: Token<'_>| match (&mut *watcher, token) {
        (Some(watcher), Token::Text(text)) => watcher.feed(text, &mut sink),
        (_, token) => sink(token),
    }
}

/// Makes the search look for `]7`. Colour codes are full of ESC, and hyperlinks of `ESC ]`.
struct OscRarity;

impl HeuristicFrequencyRank for OscRarity {
    fn rank(&self, byte: u8) -> u8 {
        match byte {
            b']' => 0,
            b'7' => 1,
            _ => u8::MAX,
        }
    }
}

#[derive(Clone)]
enum Grammar {
    Own { stop: u8 },
    Foreign(Pattern),
}

/// What follows an opening.
enum Verdict<'a> {
    /// A marker, and its length after the opening.
    Marker(Token<'a>, usize),
    Lookalike,
    /// It is too early to tell. This many bytes are known to hold no terminator.
    Incomplete(usize),
}

#[derive(Clone)]
struct Scanner {
    /// Finds the opening's lead.
    finder: Finder<'static>,
    opening: Box<[u8]>,
    grammar: Grammar,
    /// Where to resume in the body of the candidate that the last scan stopped at.
    searched: usize,
}

impl Scanner {
    /// Emits all of `data` that is settled, and returns how much that is.
    #[inline]
    fn scan(&mut self, data: &[u8], last: bool, sink: &mut impl FnMut(Token<'_>)) -> usize {
        let opening = self.opening.len();
        let (mut emitted, mut from) = (0, 0);
        let settled = loop {
            let Some(found) = self.finder.find(&data[from..]) else {
                let unsure = if last { 0 } else { self.partial(&data[from..]) };
                break data.len() - unsure;
            };
            let start = from + found;
            let Some(body) = data[start..].strip_prefix(&*self.opening) else {
                if !last && self.opening.starts_with(&data[start..]) {
                    break start;
                }
                from = start + 1;
                continue;
            };
            let searched = std::mem::take(&mut self.searched);
            let verdict = match &mut self.grammar {
                Grammar::Own { stop } => judge(body, searched, *stop, last),
                Grammar::Foreign(pattern) => pattern.judge(body, searched),
            };
            match verdict {
                Verdict::Marker(token, length) => {
                    if start > emitted {
                        sink(Token::Text(&data[emitted..start]));
                    }
                    sink(token);
                    emitted = start + opening + length;
                    from = emitted;
                }
                Verdict::Incomplete(searched) if !last => {
                    self.searched = searched;
                    break start;
                }
                Verdict::Incomplete(_) | Verdict::Lookalike => from = start + 1,
            }
        };
        if settled > emitted {
            sink(Token::Text(&data[emitted..settled]));
        }
        settled
    }

    /// How many bytes at the end of `data` are a start of the lead.
    #[inline]
    fn partial(&self, data: &[u8]) -> usize {
        match (data, &*self.opening) {
            ([.., first, second], [one, two, ..]) if (first, second) == (one, two) => 2,
            ([.., last], [one, ..]) if last == one => 1,
            _ => 0,
        }
    }
}

#[inline]
fn judge(body: &[u8], searched: usize, stop: u8, last: bool) -> Verdict<'_> {
    if body.first().is_some_and(|byte| !byte.is_ascii_digit()) {
        return Verdict::Lookalike;
    }
    let window = &body[..body.len().min(MAX_BODY)];
    let Some(found) = window[searched..].iter().position(|&byte| byte < 0x20) else {
        return match window.len() {
            MAX_BODY => Verdict::Lookalike,
            length => Verdict::Incomplete(length),
        };
    };
    let end = searched + found;
    let Some(mut marker) = Marker::parse(&body[..end]) else {
        return Verdict::Lookalike;
    };
    let is_text = stop == b'\n';
    let line_end = match (is_text, body[end] == stop) {
        (true, _) => end,
        (false, false) => return Verdict::Lookalike,
        (false, true) if marker.kind() == Kind::Begin => end + 1,
        (false, true) => return Verdict::Marker(Token::Marker(marker), end + 1),
    };
    let after = body[line_end..].iter().take(MAX_RETURNS);
    let returns = after.take_while(|&&byte| byte == b'\r').count();
    match body.get(line_end + returns) {
        Some(b'\n') => {
            marker.added_returns = returns as u8;
            Verdict::Marker(Token::Marker(marker), line_end + returns + 1)
        }
        None if !last => Verdict::Incomplete(end),
        _ if is_text => Verdict::Lookalike,
        _ => Verdict::Marker(Token::Marker(marker), line_end),
    }
}
