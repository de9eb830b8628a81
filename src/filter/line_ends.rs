//! Undoes a terminal's translation of LF to CRLF, so that a command's output is exactly the bytes that
//! it wrote.

/// Gives back a command's exact bytes, where a terminal has put carriage returns before each line
/// feed. A CRLF that the command printed itself stays a CRLF.
#[derive(Clone, Debug, Default)]
pub struct LineEnds {
    added: usize,
    /// How many carriage returns ended the last chunk. They are held back, since a line feed may
    /// follow.
    held: usize,
}

impl LineEnds {
    /// For a link that adds this many returns, as
    /// [`Marker::added_returns`](crate::marker::Marker::added_returns) tells.
    pub fn new(added_returns: u8) -> Self {
        Self {
            added: added_returns.into(),
            held: 0,
        }
    }

    /// Whether [`restore`](Self::restore) would only copy.
    #[inline]
    pub(crate) fn is_exact(&self) -> bool {
        self.added == 0
    }

    /// Appends the exact form of `chunk` to `out`.
    pub fn restore(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        let mut line_start = out.len();
        self.finish(out);
        let mut from = 0;
        for at in memchr::memchr_iter(b'\n', chunk) {
            out.extend_from_slice(&chunk[from..at]);
            self.take_returns(out, line_start);
            out.push(b'\n');
            line_start = out.len();
            from = at + 1;
        }
        out.extend_from_slice(&chunk[from..]);
        self.held = self.take_returns(out, line_start);
    }

    /// Appends the carriage returns that ended the output.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        out.resize(out.len() + std::mem::take(&mut self.held), b'\r');
    }

    fn take_returns(&self, out: &mut Vec<u8>, line_start: usize) -> usize {
        let last = out[line_start..].iter().rev().take(self.added);
        let count = last.take_while(|&&byte| byte == b'\r').count();
        out.truncate(out.len() - count);
        count
    }
}
