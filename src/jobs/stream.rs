//! Puts one output stream of a job together from the chunks that polls bring.
//!
//! When a job ends, its supervisor writes an end mark into each stream. The reader removes that mark,
//! and knows by it that it has all that the job itself wrote. It also hides the session's secrets.

use super::folder::Chunk;
use crate::filter::redact::Redactor;

pub(super) struct StreamReader {
    /// How much of the stream has been taken.
    offset: u64,
    /// How much of it is known to be stored, or `None` if it has no files.
    end: Option<u64>,
    end_mark: Vec<u8>,
    has_end_mark: bool,
    /// The last bytes that were taken, if they may be the start of the end mark.
    held: Vec<u8>,
    redactor: Redactor,
}

impl StreamReader {
    pub(super) fn new(job_name: &str) -> Self {
        Self {
            offset: 0,
            end: None,
            end_mark: format!("\x01{job_name}\x02").into_bytes(),
            has_end_mark: false,
            held: Vec::new(),
            redactor: Redactor::default(),
        }
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    pub(super) fn end(&self) -> Option<u64> {
        self.end
    }

    pub(super) fn has_end_mark(&self) -> bool {
        self.has_end_mark
    }

    pub(super) fn is_behind(&self) -> bool {
        self.end > Some(self.offset)
    }

    /// The stream's files have gone, or it never had any.
    pub(super) fn on_missing(&mut self) {
        self.end = self.end.map(|_| self.offset);
    }

    /// Moves past output that is no longer stored, and says how much that is.
    pub(super) fn skip(&mut self, chunk: &Chunk) -> Option<u64> {
        let is_gone = (chunk.asked..chunk.start).contains(&self.offset);
        is_gone.then(|| chunk.start - std::mem::replace(&mut self.offset, chunk.start))
    }

    /// Gives the output in `chunk` that is new. A chunk may repeat earlier ones, or follow one that
    /// was lost, since a remote job also reports by itself.
    pub(super) fn take(&mut self, chunk: &Chunk, secrets: &[Vec<u8>]) -> Vec<u8> {
        self.end = Some(chunk.end);
        let known = self.offset.checked_sub(chunk.start);
        let new = known.and_then(|known| chunk.bytes.get(usize::try_from(known).ok()?..));
        let new = new.unwrap_or_default();
        self.offset += new.len() as u64;
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(new);
        if !self.has_end_mark {
            self.remove_end_mark(&mut bytes);
        }
        self.redactor.redact(secrets, &bytes, false)
    }

    fn remove_end_mark(&mut self, bytes: &mut Vec<u8>) {
        if let Some(start) = memchr::memmem::find(bytes, &self.end_mark) {
            bytes.drain(start..start + self.end_mark.len());
            self.has_end_mark = true;
        } else if let Some(start) = memchr::memrchr(self.end_mark[0], bytes)
            && self.end_mark.starts_with(&bytes[start..])
        {
            self.held = bytes.split_off(start);
        }
    }

    /// Gives all that is held back.
    pub(super) fn flush(&mut self, secrets: &[Vec<u8>]) -> Vec<u8> {
        (self.redactor).redact(secrets, &std::mem::take(&mut self.held), true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(asked: u64, start: u64, bytes: &[u8]) -> Chunk {
        Chunk {
            asked,
            start,
            bytes: bytes.to_vec(),
            end: start + bytes.len() as u64,
        }
    }

    #[test]
    fn the_end_mark_is_removed_wherever_it_is_split() {
        let stream = b"a\x01b\x01job\x02late";
        for split in 0..stream.len() {
            let (mut reader, at) = (StreamReader::new("job"), split as u64);
            let mut output = reader.take(&chunk(0, 0, &stream[..split]), &[]);
            output.extend(reader.take(&chunk(at, at, &stream[split..]), &[]));
            assert_eq!(output, b"a\x01blate");
            assert!(reader.has_end_mark());
        }
    }

    #[test]
    fn a_repeat_is_ignored_and_a_lost_chunk_is_not_skipped() {
        let mut reader = StreamReader::new("job");
        assert_eq!(reader.take(&chunk(0, 0, b"ab"), &[]), b"ab");
        assert_eq!(reader.take(&chunk(1, 1, b"bc"), &[]), b"c");
        let after_a_loss = chunk(5, 5, b"f");
        assert_eq!(reader.skip(&after_a_loss), None);
        assert_eq!(reader.take(&after_a_loss, &[]), b"");
        assert!(reader.is_behind());
        assert_eq!(reader.skip(&chunk(3, 5, b"f")), Some(2));
    }
}
