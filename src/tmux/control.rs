//! Parses the output of tmux's control mode (`tmux -C`) into events. It does no I/O.
//!
//! ```
//! use exitmark::tmux::control::{Event, Parser};
//!
//! let mut parser = Parser::new();
//! let mut output = Vec::new();
//! for chunk in [&b"%output %3 hi\\01"[..], b"5\\012\n"] {
//!     parser.feed(chunk, |event| {
//!         if let Event::Output { pane: 3, bytes } = event {
//!             output.extend_from_slice(bytes);
//!         }
//!     });
//! }
//! assert_eq!(output, b"hi\r\n");
//! ```

use memchr::memchr;

/// The longest line that a [`Parser`] takes by default, in bytes. tmux's `%output` lines are far
/// shorter.
pub const MAX_LINE: usize = 1 << 20;

/// One line from tmux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A pane's program wrote something.
    Output {
        /// The pane's id, without its `%`.
        pane: u32,
        /// What it wrote, with tmux's escapes undone.
        bytes: &'a [u8],
    },
    /// The reply to a command starts.
    Begin {
        /// tmux's number for the command.
        number: u64,
        /// Whether this client wrote the command, and not a hook or the command line.
        requested: bool,
    },
    /// A line of a reply, whatever it looks like.
    Reply(&'a [u8]),
    /// The reply is complete.
    End {
        /// The number from [`Begin`](Self::Begin).
        number: u64,
        /// Whether the command failed. The reply then says why.
        failed: bool,
    },
    /// Any other notification, such as `%exit`.
    Notification {
        /// Its name, without the `%`.
        name: &'a [u8],
        /// The rest of the line.
        arguments: &'a [u8],
    },
    /// A line that is not part of the protocol, such as the client's own error message.
    Other(&'a [u8]),
    /// A line was longer than the limit, and has been dropped.
    TooLong,
}

/// Turns chunks into [`Event`]s, which do not depend on how the stream was cut.
///
/// It holds at most one unfinished line and one decoded line.
#[derive(Clone, Debug)]
pub struct Parser {
    limit: usize,
    unfinished: Vec<u8>,
    is_skipping: bool,
    decoded: Vec<u8>,
    open: Option<Guard>,
}

/// The numbers on a `%begin` line, which the matching `%end` or `%error` repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Guard {
    time: u64,
    number: u64,
    flags: u64,
}

impl Default for Parser {
    fn default() -> Self {
        Self::with_limit(MAX_LINE)
    }
}

impl Parser {
    /// A parser for lines of up to [`MAX_LINE`] bytes.
    pub fn new() -> Self {
        Self::default()
    }

    /// A parser for lines of up to `limit` bytes.
    pub fn with_limit(limit: usize) -> Self {
        Self {
            limit,
            unfinished: Vec::new(),
            is_skipping: false,
            decoded: Vec::new(),
            open: None,
        }
    }

    /// Takes the next chunk, and gives `emit` an event for each line that it completes.
    pub fn feed(&mut self, mut chunk: &[u8], mut emit: impl FnMut(Event<'_>)) {
        while let Some(at) = memchr(b'\n', chunk) {
            let line = &chunk[..at];
            if self.unfinished.is_empty() && !self.is_skipping && at <= self.limit {
                emit(self.read_line(line));
            } else {
                self.hold(line);
                self.release(&mut emit);
            }
            chunk = &chunk[at + 1..];
        }
        self.hold(chunk);
    }

    /// Ends the stream. A last line without its line feed is given as it stands.
    pub fn finish(&mut self, mut emit: impl FnMut(Event<'_>)) {
        if self.is_skipping {
            emit(Event::TooLong);
        } else if !self.unfinished.is_empty() {
            emit(Event::Other(&self.unfinished));
        }
        *self = Self::with_limit(self.limit);
    }

    fn hold(&mut self, bytes: &[u8]) {
        self.is_skipping |= bytes.len() > self.limit - self.unfinished.len();
        if self.is_skipping {
            self.unfinished.clear();
        } else {
            self.unfinished.extend_from_slice(bytes);
        }
    }

    fn release(&mut self, emit: &mut impl FnMut(Event<'_>)) {
        if std::mem::take(&mut self.is_skipping) {
            return emit(Event::TooLong);
        }
        let mut line = std::mem::take(&mut self.unfinished);
        emit(self.read_line(&line));
        line.clear();
        self.unfinished = line;
    }

    fn read_line<'a>(&'a mut self, line: &'a [u8]) -> Event<'a> {
        let (word, arguments) = split_word(line);
        if let Some(open) = self.open {
            // A reply may hold a pane's text, so only the matching guard closes it.
            if !matches!(word, b"%end" | b"%error") || Guard::read(arguments) != Some(open) {
                return Event::Reply(line);
            }
            self.open = None;
            return Event::End {
                number: open.number,
                failed: word == b"%error",
            };
        }
        let event = match word {
            b"%begin" => {
                self.open = Guard::read(arguments);
                self.open.map(|guard| Event::Begin {
                    number: guard.number,
                    requested: guard.flags & 1 == 1,
                })
            }
            b"%output" => self.read_output(arguments),
            [b'%', name @ ..] => Some(Event::Notification { name, arguments }),
            _ => None,
        };
        event.unwrap_or(Event::Other(line))
    }

    fn read_output(&mut self, arguments: &[u8]) -> Option<Event<'_>> {
        let (pane, mut rest) = split_word(arguments);
        let pane = decimal(pane.strip_prefix(b"%")?)?.try_into().ok()?;
        self.decoded.clear();
        while let Some(at) = memchr(b'\\', rest) {
            self.decoded.extend_from_slice(&rest[..at]);
            let (byte, length) = match rest[at + 1..] {
                [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                    ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
                }
                _ => (b'\\', 1),
            };
            self.decoded.push(byte);
            rest = &rest[at + length..];
        }
        self.decoded.extend_from_slice(rest);
        let bytes = &self.decoded;
        Some(Event::Output { pane, bytes })
    }
}

impl Guard {
    fn read(arguments: &[u8]) -> Option<Self> {
        let mut numbers = arguments.split(|&byte| byte == b' ').map(decimal);
        Some(Self {
            time: numbers.next()??,
            number: numbers.next()??,
            flags: numbers.next()??,
        })
    }
}

fn split_word(line: &[u8]) -> (&[u8], &[u8]) {
    memchr(b' ', line).map_or((line, &[]), |at| (&line[..at], &line[at + 1..]))
}

fn decimal(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
