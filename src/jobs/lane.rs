//! Reads one stream of a job from its parts, up to the end mark.

use std::ops::Range;

use super::folder::part_name;
use crate::Stream;
use crate::filter::redact::Redactor;

pub(super) struct Lane {
    pub(super) stream: Stream,
    /// How much of the stream has been taken.
    offset: u64,
    /// How much the visit under way was asked for.
    asked: u64,
    mark: Vec<u8>,
    /// The end of what was taken, which may be the start of the mark.
    held: Vec<u8>,
    redactor: Redactor,
    is_ended: bool,
}

impl Lane {
    pub(super) fn new(stream: Stream, name: &str) -> Self {
        Self {
            stream,
            offset: 0,
            asked: 0,
            mark: format!("\x01{name}\x02").into_bytes(),
            held: Vec::new(),
            redactor: Redactor::default(),
            is_ended: false,
        }
    }

    pub(super) fn is_ended(&self) -> bool {
        self.is_ended
    }

    /// The part to read on from.
    fn next<'a>(&self, parts: &'a [Range<u64>]) -> Option<&'a Range<u64>> {
        let part = parts.iter().find(|part| part.end > self.offset);
        part.filter(|_| !self.is_ended)
    }

    pub(super) fn is_behind(&self, parts: &[Range<u64>]) -> bool {
        self.next(parts).is_some()
    }

    /// The last part is never spent, since the keeper adds to it.
    pub(super) fn spent<'a>(&'a self, parts: &'a [Range<u64>]) -> impl Iterator<Item = String> {
        let read = parts.windows(2).filter(|pair| pair[1].start <= self.offset);
        read.map(|pair| part_name(self.stream, pair[0].start))
    }

    /// Takes what it asks for out of `budget`.
    pub(super) fn ask(
        &mut self,
        parts: &[Range<u64>],
        budget: &mut u64,
    ) -> Option<(String, Range<u64>)> {
        self.asked = 0;
        let part = self.next(parts).filter(|_| *budget > 0)?;
        let from = self.offset.checked_sub(part.start)?;
        self.asked = (part.end - self.offset).min(*budget);
        *budget -= self.asked;
        Some((part_name(self.stream, part.start), from..from + self.asked))
    }

    /// Gives the output in what a visit has brought, or `None` if that is not what was asked for.
    pub(super) fn take(&mut self, data: &[u8], secrets: &[Vec<u8>]) -> Option<Vec<u8>> {
        (data.len() as u64 == std::mem::take(&mut self.asked)).then_some(())?;
        self.offset += data.len() as u64;
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(data);
        if let Some(end) = memchr::memmem::find(&bytes, &self.mark) {
            bytes.truncate(end);
            self.is_ended = true;
        } else if let Some(start) = memchr::memrchr(self.mark[0], &bytes)
            && self.mark.starts_with(&bytes[start..])
        {
            self.held = bytes.split_off(start);
        }
        Some(self.redactor.redact(secrets, &bytes, self.is_ended))
    }

    /// Moves past what is no longer stored, and says how much that is.
    pub(super) fn skip(&mut self, parts: &[Range<u64>]) -> Option<u64> {
        let start = self.next(parts)?.start;
        let count = start.checked_sub(self.offset).filter(|&count| count > 0)?;
        self.offset = start;
        Some(count)
    }

    /// Gives all that is held back.
    pub(super) fn flush(&mut self, secrets: &[Vec<u8>]) -> Vec<u8> {
        (self.redactor).redact(secrets, &std::mem::take(&mut self.held), true)
    }
}
