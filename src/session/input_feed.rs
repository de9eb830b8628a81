//! Sends an [`InputStream`] over the link to the command that reads it.
//!
//! The other end is `wrap/helper/streams.sh`. A caller's command may stop reading at any time, and
//! must stay interruptible, so it gets one piece each time that the helper asks. One of our own
//! requests, such as an upload, always reads to the end, so it gets everything as fast as the link takes it.

use std::collections::VecDeque;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::input_stream::{InputStream, Next};
use super::link_reader::{self, LinkReader};

/// The first piece is small, since many commands never read theirs. Each later one is twice as large.
const FIRST_PIECE: usize = 48 * 1024;
const LARGEST_PIECE: usize = 768 * 1024;
/// No more than this can be unread on the other side: one piece, and the largest pipe.
const MOST_UNREAD: usize = LARGEST_PIECE + (1 << 20);
/// These many bytes make a line of base64 that any terminal takes.
const LINE: usize = 720;
/// The `sed` of busybox and BSD reads one line ahead, so an empty one follows.
const END_OF_PIECE: &[u8] = b"#@#\n\n";

pub(super) struct InputFeed {
    stream: InputStream,
    is_request: bool,
    /// The helper waits for input.
    is_wanted: bool,
    /// The command gets the end of its input next, whatever is left in the stream.
    is_cut: bool,
    /// A line for the link reader that goes before anything else.
    connect: Option<Bytes>,
    piece: usize,
    /// The last pieces, oldest first, of which the command may leave some unread.
    sent: VecDeque<Bytes>,
    /// For a request on a terminal: the last one or two bytes, which base64 cannot spell yet.
    remainder: Vec<u8>,
}

impl InputFeed {
    pub(super) fn new(stream: InputStream, is_request: bool) -> Self {
        Self {
            stream,
            is_request,
            is_wanted: false,
            is_cut: false,
            connect: None,
            piece: FIRST_PIECE,
            sent: VecDeque::new(),
            remainder: Vec::new(),
        }
    }

    /// The helper waits for the link reader to open this named pipe.
    pub(super) fn on_connect(&mut self, path: &str) {
        self.connect = Some(link_reader::connect(path));
        self.on_want();
    }

    pub(super) fn on_want(&mut self) {
        self.is_wanted = true;
    }

    /// Something else needs the shell, so a stream that may end early does.
    pub(super) fn give_way(&self) {
        self.stream.give_way();
    }

    /// An interrupt ends the input, unless the stream has failed. The command could take the end
    /// for that of its whole input, and go on before the interrupt has reached it.
    pub(super) fn on_interrupt(&mut self) {
        self.is_cut |= self.is_request || !self.stream.has_failed();
    }

    /// The command needs no more.
    pub(super) fn cut(&mut self) {
        self.is_cut = true;
    }

    /// Ctrl-C makes a terminal drop the input that waits in it, which may have held the end of a
    /// piece. So the helper gets one more, which does no harm if it reaches the shell.
    pub(super) fn on_input_dropped(&mut self) {
        (self.is_cut, self.is_wanted) = (true, true);
        self.sent.clear();
    }

    /// Whether the stream has failed, and the command has yet to be stopped for that.
    pub(super) fn needs_interrupt(&self) -> bool {
        self.stream.has_failed() && !self.is_cut
    }

    /// The command has ended, and left this many bytes unread. They go back into the stream.
    pub(super) fn on_unread(&mut self, mut count: usize) {
        while count > 0
            && let Some(piece) = self.sent.pop_back()
        {
            let unread = piece.slice(piece.len().saturating_sub(count)..);
            count -= unread.len();
            self.stream.put_back(unread);
        }
    }

    /// The next bytes for the link. Without a link `reader`, the link is a terminal.
    pub(super) fn next(&mut self, reader: Option<&LinkReader>) -> Option<Bytes> {
        if self.connect.is_some() || !self.is_wanted {
            return self.connect.take();
        }
        let next = match self.is_cut {
            true => Next::End,
            false => self.stream.take(self.piece),
        };
        let bytes = match next {
            Next::Nothing => return None,
            Next::Bytes(bytes) => bytes,
            Next::End => {
                self.is_wanted = false;
                return Some(reader.map_or_else(
                    || {
                        [lines(&self.remainder), END_OF_PIECE.into()]
                            .concat()
                            .into()
                    },
                    |_| link_reader::DISCONNECT.into(),
                ));
            }
        };
        self.piece = LARGEST_PIECE.min(2 * self.piece);
        Some(match (reader, self.is_request) {
            (Some(reader), true) => reader.input(&[&bytes]),
            (None, true) => {
                self.remainder.extend_from_slice(&bytes);
                let whole = self.remainder.len() / 3 * 3;
                lines(self.remainder.drain(..whole).as_slice()).into()
            }
            (reader, false) => {
                self.is_wanted = false;
                self.remember(bytes.clone());
                match reader {
                    Some(reader) => {
                        reader.input(&[format!("{}\n", bytes.len()).as_bytes(), &bytes])
                    }
                    None => [lines(&bytes), END_OF_PIECE.into()].concat().into(),
                }
            }
        })
    }

    fn remember(&mut self, piece: Bytes) {
        self.sent.push_back(piece);
        let mut length: usize = self.sent.iter().map(Bytes::len).sum();
        while let Some(oldest) = self.sent.front()
            && length - oldest.len() >= MOST_UNREAD
        {
            length -= oldest.len();
            self.sent.pop_front();
        }
    }
}

/// Spells bytes as lines that are comments to a shell. Any tail of one names no program either.
fn lines(bytes: &[u8]) -> Vec<u8> {
    let mut text = String::with_capacity(bytes.len() / LINE * 963 + 1024);
    for line in bytes.chunks(LINE) {
        text.push('#');
        STANDARD.encode_string(line, &mut text);
        text.push_str("#\n");
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::{InputFeed, InputStream};

    fn sent(feed: &mut InputFeed) -> String {
        let sent: Vec<_> = std::iter::from_fn(|| feed.next(None)).collect();
        String::from_utf8(sent.concat()).unwrap()
    }

    #[test]
    fn a_command_gets_a_piece_when_it_asks_and_the_next_gets_what_it_left() {
        let stream = InputStream::new();
        stream.push("abcdef".into());
        let mut first = InputFeed::new(stream.clone(), false);
        assert_eq!(sent(&mut first), "");
        first.on_want();
        assert_eq!(sent(&mut first), "#YWJjZGVm#\n#@#\n\n");
        stream.push("ghi".into());
        first.cut();
        first.on_want();
        assert_eq!(sent(&mut first), "#@#\n\n");
        first.on_unread(3);

        let mut second = InputFeed::new(stream, false);
        second.on_want();
        assert_eq!(sent(&mut second), "#ZGVmZ2hp#\n#@#\n\n");
    }

    #[test]
    fn a_request_gets_one_run_of_base64_however_the_stream_is_cut() {
        let stream = InputStream::new();
        let mut feed = InputFeed::new(stream.clone(), true);
        feed.on_want();
        stream.push("abcd".into());
        assert_eq!(sent(&mut feed), "#YWJj#\n");
        stream.push("e".into());
        stream.finish();
        assert_eq!(sent(&mut feed), "#ZGU=#\n#@#\n\n");
    }
}
