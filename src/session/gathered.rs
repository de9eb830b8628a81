//! A command's output within one chunk, gathered so that it becomes one event.

use std::ops::Range;

use bytes::Bytes;

/// Each call takes the same chunk.
#[derive(Default)]
pub(super) enum Gathered {
    #[default]
    Nothing,
    /// One stretch of the chunk, which needs no copy.
    Stretch(Range<usize>),
    Joined(Vec<u8>),
}

impl Gathered {
    #[inline]
    pub(super) fn add(&mut self, chunk: &[u8], bytes: &[u8]) {
        let start = bytes.as_ptr().addr().wrapping_sub(chunk.as_ptr().addr());
        match self {
            Self::Nothing if start < chunk.len() => {
                *self = Self::Stretch(start..start + bytes.len())
            }
            Self::Joined(joined) => joined.extend_from_slice(bytes),
            _ => self.join(chunk, bytes),
        }
    }

    #[cold]
    fn join(&mut self, chunk: &[u8], bytes: &[u8]) {
        let mut joined = Vec::with_capacity(chunk.len() + bytes.len());
        if let Self::Stretch(stretch) = self {
            joined.extend_from_slice(&chunk[stretch.clone()]);
        }
        joined.extend_from_slice(bytes);
        *self = Self::Joined(joined);
    }

    #[inline(always)]
    pub(super) fn take(&mut self, chunk: Bytes) -> Option<Bytes> {
        match std::mem::take(self) {
            Self::Nothing => None,
            Self::Stretch(stretch) if stretch.len() == chunk.len() => Some(chunk),
            Self::Stretch(stretch) => Some(chunk.slice(stretch)),
            Self::Joined(joined) => Some(joined.into()),
        }
    }
}
