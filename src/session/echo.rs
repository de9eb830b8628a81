//! Tells a terminal's echo of our lines from what background processes print at the same time.
//!
//! Both arrive between typing a line and the shell's answer to it. Without a line editor the echo is
//! the line itself, so whatever else has arrived is output that the caller must not lose. A shell can also
//! print our line by itself: as a trace, or in ksh and ash by a line editor that cannot be turned off. The
//! output is then judged row by row, which is less exact.

use bytes::Bytes;
use memchr::memmem;

use crate::output::tail::readable;

/// More than this is not held back while the answer is awaited.
const MAX_HELD: usize = 1 << 20;
/// A piece of the echo is found by this many of its first bytes.
const ANCHOR: usize = 12;
/// By default, `set -x` starts each line with this.
const TRACE_PREFIX: &[u8] = b"+";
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
        // Nearly always, the echo is all that has come, in one piece.
        if self.held == self.typed {
            self.held.drain(..).for_each(|bytes| sink(true, bytes));
        } else {
            let pieces = split(self.held.concat().into(), &self.typed.concat());
            (pieces.into_iter()).for_each(|(is_echo, bytes)| sink(is_echo, bytes));
        }
        self.typed.clear();
        self.held.clear();
        self.held_size = 0;
    }
}

/// Cuts `printed` into pieces, and says of each whether it is an echo of `typed`.
fn split(printed: Bytes, typed: &[u8]) -> Vec<(bool, Bytes)> {
    split_exactly(printed.clone(), typed).unwrap_or_else(|| split_by_rows(printed, typed))
}

/// Finds the terminal's own echo, wherever other output has come between its bytes. Gives `None` if the
/// shell has traced our lines, or has drawn them in its own way as ksh and ash do.
fn split_exactly(mut printed: Bytes, typed: &[u8]) -> Option<Vec<(bool, Bytes)>> {
    (count_names(&printed) <= count_names(typed)).then_some(())?;
    let mut pieces = Vec::new();
    for line in lines(typed) {
        let mut rest = line;
        // Other output can come between the blocks of an echo, and a full terminal drops its echo.
        while !rest.is_empty()
            && let Some(start) = find_start(&printed, rest)
        {
            let other = printed.split_to(start);
            let is_row_break = rest != line && other.ends_with(b"\n") && text_of(&other).is_empty();
            (!is_row_break).then_some(())?;
            push_other(&mut pieces, other, typed)?;
            let same = (printed.iter().zip(rest))
                .take_while(|(a, b)| a == b)
                .count();
            rest = &rest[same..];
            let end = if rest.is_empty() {
                echo_of_last_key(&printed[same..])
            } else {
                0
            };
            pieces.push((true, printed.split_to(same + end)));
        }
        (rest.is_empty() || rest == line).then_some(())?;
    }
    push_other(&mut pieces, printed, typed)?;
    Some(pieces)
}

/// Adds what has come beside an exact echo. Gives `None` if it shows that the shell has drawn our lines
/// itself.
fn push_other(pieces: &mut Vec<(bool, Bytes)>, mut other: Bytes, typed: &[u8]) -> Option<()> {
    (count_names(&other) == 0 && !is_redrawn(&other)).then_some(())?;
    // A line editor that starts sends escape sequences, and may cut the echo short in its first bytes.
    let last = other.split_off(memchr::memrchr(b'\n', &other).map_or(0, |at| at + 1));
    pieces.extend([
        (false, other),
        (starts_a_line(&text_of(&last), typed), last),
    ]);
    Some(())
}

/// Where `echo` starts in `printed`, even if other output has come within its first bytes.
fn find_start(printed: &[u8], echo: &[u8]) -> Option<usize> {
    let find = |part: &[u8]| memmem::find(printed, &part[..part.len().min(ANCHOR)]);
    let if_cut_at = |cut: usize| memmem::rfind(&printed[..find(&echo[cut..])?], &echo[..cut]);
    match find(echo) {
        Some(0) => Some(0),
        whole => (1..echo.len().min(ANCHOR))
            .filter_map(if_cut_at)
            .chain(whole)
            .min(),
    }
}

/// How many bytes at the start of `printed` are the echo of Enter or of Ctrl-U.
fn echo_of_last_key(printed: &[u8]) -> usize {
    let returns = printed.iter().take_while(|&&byte| byte == b'\r').count();
    match printed.get(returns) {
        Some(b'\n') => returns + 1,
        _ => (printed.chunks(RUBOUT.len()).take_while(|it| *it == RUBOUT)).count() * RUBOUT.len(),
    }
}

/// Says of each row whether it belongs to a trace of our lines, or to a line editor's drawing of them.
fn split_by_rows(printed: Bytes, typed: &[u8]) -> Vec<(bool, Bytes)> {
    let rows = printed.split_inclusive(|&byte| byte == b'\n');
    // The trace of one of our functions goes on with steps that do not name it.
    let is_step = |row: &[u8]| row.starts_with(TRACE_PREFIX);
    let is_traced = rows.clone().any(|row| is_step(row) && count_names(row) > 0);
    let (mut rows, mut pieces) = (rows.peekable(), Vec::new());
    // The end of the row before, if that was ours.
    let mut drawn = Vec::new();
    while let Some(row) = rows.next() {
        let text = text_of(row);
        let is_marked = count_names(row) > 0 || is_traced && is_step(row) || is_redrawn(row);
        // ash breaks a line at the terminal's edge, even if nothing is left of it.
        let continues =
            !drawn.is_empty() && memmem::find(typed, &[&*drawn, &text].concat()).is_some();
        let starts = match text.is_empty() {
            // ksh moves to a new row before it redraws a line that the terminal has echoed already.
            true => rows
                .peek()
                .map_or(!row.ends_with(b"\n"), |next| is_redrawn(next)),
            false => starts_a_line(&text, typed),
        };
        let is_ours = is_marked || continues || starts;
        drawn.clear();
        if is_ours {
            drawn.extend(&text[text.len().saturating_sub(ANCHOR)..]);
        }
        pieces.push((is_ours, printed.slice_ref(row)));
    }
    pieces
}

/// How often the word "exitmark" occurs, which is part of every name in the wrapper.
fn count_names(bytes: &[u8]) -> usize {
    memmem::find_iter(bytes, b"exitmark").count()
}

fn is_redrawn(bytes: &[u8]) -> bool {
    bytes.contains(&RUBOUT[0])
}

fn lines(typed: &[u8]) -> impl Iterator<Item = &[u8]> {
    typed.split(|&key| key == CTRL_U || key == b'\n')
}

fn starts_a_line(text: &[u8], typed: &[u8]) -> bool {
    lines(typed).any(|line| line.starts_with(text))
}

/// A row without its escape sequences and its line end.
fn text_of(row: &[u8]) -> Vec<u8> {
    readable(row).trim_matches(['\r', '\n']).into()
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
    fn output_can_come_at_any_place_in_the_echo() {
        for at in 0..LINE.len() - 1 {
            let printed = format!("@{}@{}@", &LINE[..at], &LINE[at..]);
            assert_eq!(other_output(LINE, printed.leak()), "@@@", "{at}");
        }
    }

    #[test]
    fn a_terminal_may_leave_line_feeds_as_they_are_or_drop_the_echo() {
        assert_eq!(other_output("a b\n", "1\na b\n2\n"), "1\n2\n");
        assert_eq!(other_output(LINE, "1\n2\n"), "1\n2\n");
    }

    #[test]
    fn a_trace_or_a_redrawn_line_is_all_echo() {
        let traced = " __exitmark_run 1 2 'echo a'; __exitmark_end\r\n+ __exitmark_run 1 2\r\n";
        assert_eq!(other_output(LINE, traced), "");
        let redrawn = "\r< 1 2 'echo a'; __exitmark_end                          \r\n";
        assert_eq!(other_output(LINE, redrawn), "");
    }

    #[test]
    fn lines_beside_a_trace_or_a_redrawn_line_are_kept() {
        let verbose = format!("1\n{LINE}2\n{LINE}3\n");
        assert_eq!(other_output(LINE, verbose.leak()), "1\n2\n3\n");
        let traced = format!("{LINE}1\n+ __exitmark_run 1 2\n+ return 0\n2\n");
        assert_eq!(other_output(LINE, traced.leak()), "1\n2\n");
        let redrawn = "+1\n_\x08__exitmark_run 1 2\x08 'echo a'; __exitmark_end\n2";
        assert_eq!(other_output(LINE, redrawn), "+1\n2");
    }

    #[test]
    fn the_line_feed_that_starts_a_redrawing_is_echo() {
        let printed = format!("\n{LINE}1\n\n\n _\x08__exitmark_run 1 2\n");
        assert_eq!(other_output(LINE, printed.leak()), "\n1\n\n");
    }

    #[test]
    fn an_echo_that_is_cut_short_and_drawn_again_is_all_echo() {
        for at in 0..LINE.len() {
            let printed = format!("1\n{}{LINE}2\n", &LINE[..at]);
            assert_eq!(other_output(LINE, printed.leak()), "1\n2\n", "{at}");
        }
    }

    #[test]
    fn a_short_first_row_is_echo() {
        let printed = "1\n __exit\r\nmark_run 1 2 'echo a'; __exitmark_end\n2\n";
        assert_eq!(other_output(LINE, printed), "1\n2\n");
    }

    #[test]
    fn a_line_that_is_broken_into_rows_is_echo_at_any_width() {
        let text = LINE.trim_end();
        for width in 12..text.len() {
            let rows = text.as_bytes().chunks(width);
            let mut drawn = rows.collect::<Vec<_>>().join(&b"\r\n"[..]);
            drawn.extend(b"\r\n".iter().filter(|_| text.len().is_multiple_of(width)));
            let drawn = String::from_utf8(drawn).unwrap();
            for echo in ["", LINE] {
                let printed = format!("1\n{echo}{drawn}\n2\n");
                assert_eq!(other_output(LINE, printed.leak()), "1\n2\n", "{width}");
            }
        }
    }
}
