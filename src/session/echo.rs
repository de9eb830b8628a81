//! Tells a terminal's echo of our lines from what background processes print at the same time.
//!
//! Both arrive between typing a line and the shell's answer to it. Without a line editor the echo is
//! the line itself, so whatever else has arrived is output that the caller must not lose. If the echo
//! is not as expected, everything counts as echo, since part of the wrapper could otherwise be shown.

use bytes::Bytes;
use memchr::memmem;

/// More than this is not held back while the answer is awaited.
const MAX_HELD: usize = 1 << 20;
/// A piece of the echo is found by this many of its first bytes.
const ANCHOR: usize = 12;
const CTRL_U: u8 = 0x15;
/// This is how a terminal erases one character.
const RUBOUT: &[u8] = b"\x08 \x08";

#[derive(Default)]
pub(super) struct EchoSplitter {
    /// The lines that were written since the shell last answered.
    typed: Vec<Bytes>,
    held: Vec<Bytes>,
    held_size: usize,
}

impl EchoSplitter {
    pub(super) fn on_typed(&mut self, line: Bytes) {
        self.typed.push(line);
    }

    /// Holds some output back, and says whether it is time to [release](Self::release) it.
    pub(super) fn hold(&mut self, bytes: Bytes) -> bool {
        self.held_size += bytes.len();
        self.held.push(bytes);
        self.held_size > MAX_HELD
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.held.is_empty() && self.typed.is_empty()
    }

    /// Gives `sink` all that was held, in order, and tells it which pieces are echo.
    pub(super) fn release(&mut self, mut sink: impl FnMut(bool, Bytes)) {
        // The terminal adds a carriage return to each line feed.
        let echoed = |line: &Bytes| line.len() + memchr::memchr_iter(b'\n', line).count();
        let is_only_echo = self.held_size <= self.typed.iter().map(echoed).sum();
        let split = (!is_only_echo).then(|| split(self.held.concat().into(), &self.typed.concat()));
        match split.flatten() {
            Some(pieces) => (pieces.into_iter()).for_each(|(is_echo, bytes)| sink(is_echo, bytes)),
            None => self.held.drain(..).for_each(|bytes| sink(true, bytes)),
        }
        self.typed.clear();
        self.held.clear();
        self.held_size = 0;
    }
}

/// Cuts `printed` into pieces of echo and of other output, if it holds the whole echo of `typed`.
fn split(mut printed: Bytes, typed: &[u8]) -> Option<Vec<(bool, Bytes)>> {
    let mut pieces = Vec::new();
    for part in typed.split(|&key| key == CTRL_U) {
        let lines: Vec<&[u8]> = part.split(|&key| key == b'\n').collect();
        let echo = lines.join(&b"\r\n"[..]);
        let mut rest = &echo[..];
        // A long echo is written in blocks, and other output can come between them.
        while !rest.is_empty() {
            let start = memmem::find(&printed, &rest[..rest.len().min(ANCHOR)])?;
            pieces.push((false, printed.split_to(start)));
            let length = (printed.iter().zip(rest))
                .take_while(|(a, b)| a == b)
                .count();
            pieces.push((true, printed.split_to(length)));
            rest = &rest[length..];
        }
        while printed.starts_with(RUBOUT) {
            pieces.push((true, printed.split_to(RUBOUT.len())));
        }
    }
    pieces.push((false, printed));
    let is_ours = |bytes: &Bytes| memmem::find(bytes, b"exitmark").is_some();
    let shows_wrapper = (pieces.iter()).any(|(is_echo, bytes)| !is_echo && is_ours(bytes));
    (!shows_wrapper).then_some(pieces)
}

#[cfg(test)]
mod tests {
    use super::EchoSplitter;

    const LINE: &str = " __exitmark_run 1 2 'echo a'; __exitmark_end\n";

    fn other_output(typed: &'static str, printed: &'static str) -> String {
        let (mut splitter, mut all, mut other) = (EchoSplitter::default(), Vec::new(), Vec::new());
        splitter.on_typed(typed.into());
        splitter.hold(printed.into());
        splitter.release(|is_echo, bytes| {
            other.extend(bytes.iter().filter(|_| !is_echo));
            all.extend(bytes);
        });
        assert!(all == printed.as_bytes() && splitter.is_empty());
        String::from_utf8(other).unwrap()
    }

    #[test]
    fn output_around_and_within_the_echo_is_kept() {
        let printed = "7\r\n __exitmark_run 1 2 8\r\n'echo a'; __exitmark_end\r\n9";
        assert_eq!(other_output(LINE, printed), "7\r\n8\r\n9");
        assert_eq!(
            other_output("ab\x15 c\n", "1ab\x08 \x08\x08 \x08 c\r\n2"),
            "12"
        );
    }

    #[test]
    fn a_trace_or_a_redrawn_line_is_all_echo() {
        let traced = " __exitmark_run 1 2 'echo a'; __exitmark_end\r\n+ __exitmark_run 1 2\r\n";
        assert_eq!(other_output(LINE, traced), "");
        let redrawn = "\r< 1 2 'echo a'; __exitmark_end                          \r\n";
        assert_eq!(other_output(LINE, redrawn), "");
    }
}
