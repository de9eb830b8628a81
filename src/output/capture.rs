//! Collects a stream's bytes. If there are more than a limit, it keeps the start and the end, and
//! counts what it dropped between them.

use bytes::Bytes;

/// Collects a stream's first and last bytes, within a limit.
///
/// ```
/// let mut capture = exitmark::output::Capture::new(4);
/// capture.push(b"abcdefg");
/// let output = capture.finish();
/// assert_eq!((output.head(), output.dropped(), output.tail()), (&b"ab"[..], 3, &b"fg"[..]));
/// ```
#[derive(Clone, Debug)]
pub struct Capture {
    limit: usize,
    /// Once the limit is reached, the part after the first `head` bytes is a ring buffer.
    bytes: Vec<u8>,
    head: usize,
    /// Where the ring's oldest byte is.
    oldest: usize,
    dropped: u64,
}

impl Capture {
    /// Keeps at most `limit` bytes: half from the start and half from the end.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            bytes: Vec::new(),
            head: limit / 2,
            oldest: 0,
            dropped: 0,
        }
    }

    /// Adds the stream's next bytes.
    pub fn push(&mut self, chunk: &[u8]) {
        let room = self.limit - self.bytes.len();
        let (fitting, over) = chunk.split_at(room.min(chunk.len()));
        if self.bytes.capacity() - self.bytes.len() < fitting.len() {
            // Few, large steps leave the allocator few holes. Pages that stay unused cost nothing.
            let step = if self.bytes.len() < 64 * 1024 { 2 } else { 64 };
            let more = self.bytes.len().saturating_mul(step - 1).min(256 << 20);
            self.bytes.reserve_exact(more.clamp(fitting.len(), room));
        }
        self.bytes.extend_from_slice(fitting);
        if over.is_empty() {
            return;
        }
        self.dropped += over.len() as u64;
        let ring = &mut self.bytes[self.head..];
        let mut rest = &over[over.len().saturating_sub(ring.len())..];
        while !rest.is_empty() {
            let length = rest.len().min(ring.len() - self.oldest);
            ring[self.oldest..][..length].copy_from_slice(&rest[..length]);
            self.oldest = (self.oldest + length) % ring.len();
            rest = &rest[length..];
        }
    }

    /// How many bytes it holds.
    #[cfg(feature = "blocking")]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Drops all but the first `head` and the last `tail` bytes. Later bytes are kept as before.
    #[cfg(feature = "blocking")]
    pub(crate) fn shorten(&mut self, head: usize, tail: usize) {
        debug_assert_eq!(self.oldest, 0, "the ring has not wrapped");
        let head = self.head.min(head);
        let Some(tail_start) = (self.bytes.len().checked_sub(tail)).filter(|&at| at > head) else {
            return;
        };
        // There is only one gap, so the new one must reach the old one.
        if self.dropped == 0 || tail_start >= self.head {
            self.bytes.drain(head..tail_start);
            self.dropped += (tail_start - head) as u64;
            self.head = head;
        }
    }

    /// Counts bytes that never came. There is only one gap, so the tail so far goes too.
    #[cfg(feature = "blocking")]
    pub(crate) fn skip(&mut self, count: u64) {
        self.head = self.head.min(self.bytes.len());
        self.dropped += count + (self.bytes.len() - self.head) as u64;
        self.bytes.truncate(self.head);
        self.oldest = 0;
    }

    /// What was kept.
    pub fn finish(mut self) -> Output {
        let cut = if self.dropped == 0 {
            self.bytes.len()
        } else {
            self.head
        };
        self.bytes[cut..].rotate_left(self.oldest);
        self.bytes.shrink_to_fit();
        Output {
            bytes: self.bytes.into(),
            cut,
            dropped: self.dropped,
        }
    }
}

/// The captured bytes of one stream. It is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    bytes: Bytes,
    cut: usize,
    dropped: u64,
}

impl Output {
    /// The exact bytes: [`head`](Self::head), then [`tail`](Self::tail).
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes before the dropped ones; all of them if none were dropped.
    pub fn head(&self) -> &[u8] {
        &self.bytes[..self.cut]
    }

    /// The bytes after the dropped ones.
    pub fn tail(&self) -> &[u8] {
        &self.bytes[self.cut..]
    }

    /// How many bytes were left out between head and tail.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// A part of [`bytes`](Self::bytes) that can outlive this, without a copy.
    #[cfg(feature = "blocking")]
    pub(crate) fn share(&self, part: &[u8]) -> Bytes {
        self.bytes.slice_ref(part)
    }

    /// Takes away a last character or escape sequence that is not complete.
    #[cfg(feature = "blocking")]
    pub(crate) fn split_off_unfinished(&mut self) -> Bytes {
        let last = if self.dropped == 0 {
            self.head()
        } else {
            self.tail()
        };
        let end = self.bytes.len() - super::text::unfinished(last);
        self.cut = self.cut.min(end);
        self.bytes.split_off(end)
    }

    /// The [plain text](super::PlainText), with a line that says where and how much was dropped.
    #[cfg(feature = "text")]
    pub fn text(&self) -> String {
        use super::{PlainText, utf8};

        if self.dropped == 0 {
            return PlainText::convert(&self.bytes);
        }
        let (head, tail) = (self.head(), self.tail());
        let head = &head[..head.len() - utf8::unfinished(head)];
        let split = tail
            .iter()
            .take(3)
            .take_while(|&&byte| utf8::is_continuation(byte));
        let tail = &tail[split.count()..];
        let dropped = self.dropped + (self.bytes.len() - head.len() - tail.len()) as u64;
        let (head, tail) = (PlainText::convert(head), PlainText::convert(tail));
        let line_end = if head.is_empty() || head.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        format!("{head}{line_end}[... {dropped} bytes dropped ...]\n{tail}")
    }
}
