//! Decodes UTF-8 that arrives in chunks, where a chunk may end in the middle of a character.

/// Turns chunks into text without splitting a character. Invalid bytes become U+FFFD.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decoder {
    /// The start of a character.
    held: Vec<u8>,
}

impl Decoder {
    pub(crate) fn decode(&mut self, chunk: &[u8]) -> String {
        self.held.extend_from_slice(chunk);
        let whole = self.held.len() - unfinished(&self.held);
        let text = String::from_utf8_lossy(&self.held[..whole]).into_owned();
        self.held.drain(..whole);
        text
    }

    pub(crate) fn finish(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.held)).into_owned()
    }
}

pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// How many bytes at the end are the valid start of a character that is not complete.
pub(super) fn unfinished(bytes: &[u8]) -> usize {
    let last = &bytes[bytes.len().saturating_sub(3)..];
    let Some(start) = last.iter().rposition(|&byte| !is_continuation(byte)) else {
        return 0;
    };
    match str::from_utf8(&last[start..]) {
        Err(error) if error.error_len().is_none() => last.len() - start,
        _ => 0,
    }
}
