//! Cuts stored text down to the size of one answer: its head and tail, one page, or the lines that
//! match a pattern. Wherever text is left out, a line says how much and how to read it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use regex::bytes::Regex;

use super::store::Store;

/// How many lines a search shows on each side of a match.
const CONTEXT: usize = 2;
/// A search shows this many bytes of a line.
const SHOWN_OF_LINE: usize = 400;
/// A search takes a longer line in pieces of this size.
const MAX_LINE: u64 = 1 << 20;

/// The text from `offset` to the end. If that is over `limit`, it gives the head and the tail.
pub(super) fn head_and_tail(
    store: &Store,
    id: u64,
    offset: u64,
    limit: usize,
) -> io::Result<String> {
    let all = store.read(offset, limit)?;
    if offset + all.len() as u64 == store.len() {
        return Ok(text(&all));
    }
    let head = head(&all, limit / 2);
    let head_end = offset + head.len() as u64;
    let mut tail_start = (store.len().saturating_sub(limit as u64 / 2)).max(head_end);
    if !store.dropped().is_empty() {
        tail_start = tail_start.max(store.dropped().end);
    }
    let end = store.read(tail_start, limit / 2)?;
    let tail = tail(&end);
    let count = store.len() - head_end - tail.len() as u64;
    Ok(with_gap(head, id, head_end, count) + &text(tail))
}

/// At most `limit` bytes from `offset` on.
pub(super) fn page(store: &Store, id: u64, offset: u64, limit: usize) -> io::Result<String> {
    let offset = store.next_kept(offset);
    let all = store.read(offset, limit)?;
    if offset + all.len() as u64 == store.len() {
        return Ok(text(&all));
    }
    // A short read has reached the dropped bytes, and the next page must start beyond them.
    let page = if all.len() < limit {
        &all
    } else {
        head(&all, limit)
    };
    let end = offset + page.len() as u64;
    Ok(with_gap(page, id, end, store.len() - end))
}

fn with_gap(before: &[u8], id: u64, offset: u64, count: u64) -> String {
    let mut text = text(before);
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text + &format!(
        "[... {count} bytes left out: call `read` with id {id} and offset {offset} ...]\n"
    )
}

/// At most `limit` bytes, in whole lines if that costs less than half, and else in whole characters.
fn head(bytes: &[u8], limit: usize) -> &[u8] {
    let head = &bytes[..limit.min(bytes.len())];
    match memchr::memrchr(b'\n', head) {
        Some(end) if end >= limit / 2 => &head[..=end],
        _ => &head[..head.len() - head.utf8_chunks().last().map_or(0, |it| it.invalid().len())],
    }
}

/// The same for the end of a text, which may start within a line or a character.
fn tail(bytes: &[u8]) -> &[u8] {
    match memchr::memchr(b'\n', bytes) {
        Some(end) if end < bytes.len() / 2 => &bytes[end + 1..],
        _ => {
            &bytes[bytes
                .iter()
                .take_while(|&&byte| byte & 0xc0 == 0x80)
                .count()..]
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The result of a search.
#[derive(Default)]
pub(super) struct Matches {
    /// The lines as `grep -n` prints them. Each group starts with its offset.
    pub(super) text: String,
    pub(super) count: u64,
    /// The offset of the first matching line that did not fit.
    pub(super) more_at: Option<u64>,
}

/// Finds the lines from `offset` on that match, and shows about `limit` bytes of them.
pub(super) fn search(
    store: &Store,
    pattern: &Regex,
    offset: u64,
    limit: usize,
) -> io::Result<Matches> {
    let mut reader = BufReader::with_capacity(64 * 1024, Cursor { store, offset: 0 });
    let mut found = Matches::default();
    // The lines before this one that have not been shown, each with its offset and number.
    let mut before: VecDeque<(u64, u64, Vec<u8>)> = VecDeque::new();
    let (mut line, mut number, mut start) = (Vec::new(), 1, 0);
    let (mut shown_up_to, mut lines_after) = (None, 0);
    while (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
        let end = reader.get_ref().offset - reader.buffer().len() as u64;
        let is_whole = line.pop_if(|last| *last == b'\n').is_some();
        let position = pattern
            .find(&line)
            .filter(|_| end > offset)
            .map(|it| it.start());
        found.count += u64::from(position.is_some());
        match position {
            Some(_) if found.text.len() >= limit => {
                found.more_at.get_or_insert(start);
                lines_after = 0;
            }
            Some(position) => {
                let first = before.front().map_or(start, |&(start, ..)| start);
                if shown_up_to != Some(first) {
                    found.text += &format!("[offset {first}]\n");
                }
                for (_, number, line) in before.drain(..) {
                    found.text += &format!("{number}-{}\n", around(&line, 0));
                }
                found.text += &format!("{number}:{}\n", around(&line, position));
                (shown_up_to, lines_after) = (Some(end), CONTEXT);
            }
            None if lines_after > 0 => {
                found.text += &format!("{number}-{}\n", around(&line, 0));
                (shown_up_to, lines_after) = (Some(end), lines_after - 1);
            }
            None => {
                before.push_back((start, number, std::mem::take(&mut line)));
                if before.len() > CONTEXT {
                    line = before.pop_front().unwrap_or_default().2;
                }
            }
        }
        (start, number) = (end, number + u64::from(is_whole));
        line.clear();
    }
    Ok(found)
}

/// The part of a long line around `position`.
fn around(line: &[u8], position: usize) -> String {
    let last_start = line.len().saturating_sub(SHOWN_OF_LINE);
    let start = position.saturating_sub(SHOWN_OF_LINE / 4).min(last_start);
    let part = head(tail(&line[start..]), SHOWN_OF_LINE);
    let dots = |is_cut| if is_cut { "[...]" } else { "" };
    format!(
        "{}{}{}",
        dots(start > 0),
        text(part),
        dots(start < last_start)
    )
}

/// Reads all that a store has kept.
struct Cursor<'a> {
    store: &'a Store,
    offset: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.offset = self.store.next_kept(self.offset);
        let bytes = self.store.read(self.offset, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}
