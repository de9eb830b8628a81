//! Wraps the marker parser as a tokio decoder and as a reader, for callers who read a shell's
//! output in a loop of their own.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, ReadBuf};

use crate::Status;
use crate::marker::Kind;
use crate::parser::{Integration, Parser, Token};
use crate::session::share;

/// An owned [`Token`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// Bytes that belong to no marker.
    Text(Bytes),
    /// A [`Marker`](crate::marker::Marker).
    #[non_exhaustive]
    Marker {
        /// The number that it carries.
        number: u64,
        /// What it says.
        kind: Kind,
        /// The status that it carries, if any.
        status: Status,
        /// The folder that it names, if any.
        cwd: Option<PathBuf>,
    },
    /// A [`ForeignMarker`](crate::parser::ForeignMarker).
    #[non_exhaustive]
    Foreign {
        /// Its group `id`.
        id: Bytes,
        /// Its group `status`.
        status: Status,
    },
    /// A shell-integration sequence has just passed.
    Integration(Integration),
}

/// A [`tokio_util::codec::Decoder`] that cuts a stream into text and markers. At the end of the
/// stream, an unfinished marker comes out as text.
#[derive(Debug)]
pub struct Decoder {
    parser: Parser,
    frames: VecDeque<Frame>,
}

impl Decoder {
    /// A decoder for the markers that `parser` finds.
    pub fn new(parser: Parser) -> Self {
        Self {
            parser,
            frames: VecDeque::new(),
        }
    }
}

fn frame(token: Token<'_>, chunk: &Bytes) -> Frame {
    match token {
        Token::Text(bytes) => Frame::Text(share(chunk, bytes)),
        Token::Marker(marker) => Frame::Marker {
            number: marker.number(),
            kind: marker.kind(),
            status: marker.status(),
            cwd: marker.cwd(),
        },
        Token::Foreign(marker) => Frame::Foreign {
            id: Bytes::copy_from_slice(marker.id()),
            status: marker.status(),
        },
        Token::Integration(event) => Frame::Integration(event),
    }
}

impl tokio_util::codec::Decoder for Decoder {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, source: &mut BytesMut) -> io::Result<Option<Frame>> {
        if self.frames.is_empty() {
            let chunk = source.split().freeze();
            self.parser
                .feed(&chunk, |token| self.frames.push_back(frame(token, &chunk)));
        }
        Ok(self.frames.pop_front())
    }

    fn decode_eof(&mut self, source: &mut BytesMut) -> io::Result<Option<Frame>> {
        if let Some(frame) = self.decode(source)? {
            return Ok(Some(frame));
        }
        self.parser
            .finish(|token| self.frames.push_back(frame(token, &Bytes::new())));
        Ok(self.frames.pop_front())
    }
}

/// A reader that gives another's bytes without the markers.
#[derive(Debug)]
pub struct Strip<R> {
    reader: R,
    parser: Parser,
    text: BytesMut,
    /// How the reader ended, to be told after the last text.
    end: Option<io::Result<()>>,
}

impl<R> Strip<R> {
    /// Removes from `reader` the markers that `parser` finds.
    pub fn new(reader: R, parser: Parser) -> Self {
        Self {
            reader,
            parser,
            text: BytesMut::new(),
            end: None,
        }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Strip<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        while this.text.is_empty() && out.remaining() > 0 {
            if let Some(end) = this.end.take() {
                return Poll::Ready(end);
            }
            let mut chunk = ReadBuf::new(out.initialize_unfilled());
            let result = ready!(Pin::new(&mut this.reader).poll_read(cx, &mut chunk));
            let keep = |token: Token<'_>| {
                if let Token::Text(bytes) = token {
                    this.text.extend_from_slice(bytes);
                }
            };
            if result.is_ok() && !chunk.filled().is_empty() {
                this.parser.feed(chunk.filled(), keep);
            } else {
                this.parser.finish(keep);
                this.end = Some(result);
            }
        }
        let count = this.text.len().min(out.remaining());
        out.put_slice(&this.text[..count]);
        this.text.advance(count);
        Poll::Ready(Ok(()))
    }
}
