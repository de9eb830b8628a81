//! A command's text, given out in pieces of a limited size.

/// How much of its end is kept. It is more than one capture of the library's.
const KEPT: usize = 8 << 20;

/// Offsets count bytes from the start of all the text, kept or not.
#[derive(Default)]
pub(super) struct Log {
    text: String,
    /// The offset of `text`.
    start: usize,
    /// How far answers have got.
    told: usize,
}

impl Log {
    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        let excess = boundary(&self.text, self.text.len().saturating_sub(KEPT));
        self.text.drain(..excess);
        self.start += excess;
    }

    /// What is new; past `limit`, its head and its tail.
    pub(super) fn take(&mut self, id: u64, limit: usize) -> String {
        let (gone, from) = self.locate(self.told);
        let new = &self.text[from..];
        self.told = self.start + self.text.len();
        if new.len() <= limit {
            return gone + new;
        }
        let (head, tail) = (head(new, limit / 2), tail(new, limit / 2));
        let gap = gap(
            id,
            self.start + from + head.len(),
            new.len() - head.len() - tail.len(),
        );
        gone + &join(head, &gap) + tail
    }

    /// At most `limit` bytes from `offset` on.
    pub(super) fn page(&self, id: u64, offset: usize, limit: usize) -> Result<String, String> {
        let end = self.start + self.text.len();
        if offset > end {
            return Err(format!(
                "`offset` is past the end of the output, which has {end} bytes"
            ));
        }
        let (gone, from) = self.locate(offset);
        let rest = &self.text[from..];
        if rest.len() <= limit {
            return Ok(gone + rest);
        }
        let head = head(rest, limit);
        let gap = gap(id, self.start + from + head.len(), rest.len() - head.len());
        Ok(gone + &join(head, &gap))
    }

    /// A line about what is no longer kept from `offset` on, if any; and where the rest is.
    fn locate(&self, offset: usize) -> (String, usize) {
        match offset.checked_sub(self.start) {
            Some(index) => (String::new(), boundary(&self.text, index)),
            None => (
                format!(
                    "[... {} bytes are no longer kept ...]\n",
                    self.start - offset
                ),
                0,
            ),
        }
    }
}

fn gap(id: u64, offset: usize, length: usize) -> String {
    format!("[... {length} bytes left out: call `read` with id {id} and offset {offset} ...]\n")
}

fn join(text: &str, line: &str) -> String {
    format!(
        "{text}{}{line}",
        if text.ends_with('\n') { "" } else { "\n" }
    )
}

/// At most `limit` bytes, in whole lines if that costs less than half.
pub(super) fn head(text: &str, limit: usize) -> &str {
    let head = &text[..boundary(text, limit)];
    match head.rfind('\n') {
        Some(end) if end >= limit / 2 => &head[..=end],
        _ => head,
    }
}

fn tail(text: &str, limit: usize) -> &str {
    // A character has at most 4 bytes.
    let tail = &text[boundary(text, text.len() - limit + 3)..];
    match tail.find('\n') {
        Some(end) if end < limit / 2 => &tail[end + 1..],
        _ => tail,
    }
}

/// The start of the character at `index`.
fn boundary(text: &str, index: usize) -> usize {
    let mut starts = (0..=index.min(text.len())).rev();
    starts.find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}
