//! Joins the pieces of a command's output within one chunk, so that they become a single event. Usually
//! there is only one piece, and then nothing is copied.

use std::ops::Range;

use bytes::Bytes;

/// Every call must be given the same chunk.
#[derive(Default)]
pub(super) enum OutputBuffer {
    #[default]
    Nothing,
    /// The output is one slice of the chunk.
    Slice(Range<usize>),
    Joined(Vec<u8>),
}

impl OutputBuffer {
    #[inline]
    pub(super) fn add(&mut self, chunk: &[u8], bytes: &[u8]) {
        let start = bytes.as_ptr().addr().wrapping_sub(chunk.as_ptr().addr());
        match self {
            Self::Nothing if start < chunk.len() => *self = Self::Slice(start..start + bytes.len()),
            Self::Joined(joined) => joined.extend_from_slice(bytes),
            _ => self.join(chunk, bytes),
        }
    }

    #[cold]
    fn join(&mut self, chunk: &[u8], bytes: &[u8]) {
        let mut joined = Vec::with_capacity(chunk.len() + bytes.len());
        if let Self::Slice(part) = self {
            joined.extend_from_slice(&chunk[part.clone()]);
        }
        joined.extend_from_slice(bytes);
        *self = Self::Joined(joined);
    }

    #[inline(always)]
    pub(super) fn take(&mut self, chunk: Bytes) -> Option<Bytes> {
        match std::mem::take(self) {
            Self::Nothing => None,
            Self::Slice(part) if part.len() == chunk.len() => Some(chunk),
            Self::Slice(part) => Some(chunk.slice(part)),
            Self::Joined(joined) => Some(joined.into()),
        }
    }
}
