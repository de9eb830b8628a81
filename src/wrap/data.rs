//! Encodes a long command, or a command's input, as lines that `receive.sh` reads. They bypass the
//! shell's line editor, which is slow and may rewrite what it reads.
//!
//! ```text
//! #echo~\0042a\0042\n#
//! #\c__________________42#
//!                            an empty line
//! ```
//!
//! The text between the two `#` is escaped for `printf %b`, with `~` for a space. The line with `\c`
//! gives the length of all that `receive.sh` should have kept. The first line without a `#` ends the
//! data.
//!
//! If the reader dies, the remaining lines reach the shell's prompt, where they do no harm. A whole
//! line is a comment, and any tail of one is a single word that ends in `#`, which names no program.
//! Lines are short and printable, and none starts with ssh's escape character.

use bytes::Bytes;

/// The script that reads the data on the shell's machine.
pub(super) const RECEIVER: &str = concat!(include_str!("modes.sh"), include_str!("receive.sh"));
/// With its last escape and its two `#`, a line stays under the 1,024 bytes that a macOS terminal
/// takes.
const LINE: usize = 960;
/// About this many bytes are encoded at a time.
const CHUNK: usize = 16 * 1024;
/// The length is padded to this width, which leaves room for at least one `_`.
const LENGTH_WIDTH: usize = 21;

/// These bytes end the data, whether or not all has been sent. At a prompt they do nothing. They are
/// two lines, because the `sed` of busybox and BSD reads one line ahead.
pub(crate) const END: &[u8] = b"\n\n";

/// An iterator that encodes as it goes. It yields only whole lines, so it can be dropped at any point.
pub(crate) struct Data {
    rest: Bytes,
    /// How many bytes the reader has kept so far. It keeps each line without its first `#`.
    kept: usize,
    is_done: bool,
}

impl Data {
    pub(crate) fn new(bytes: Bytes) -> Self {
        Self {
            rest: bytes,
            kept: 0,
            is_done: false,
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.is_done
    }

    fn push_line(&mut self, out: &mut Vec<u8>) {
        out.push(b'#');
        let start = out.len();
        let mut taken = 0;
        while taken < self.rest.len() && out.len() - start < LINE {
            escape(self.rest[taken], out);
            taken += 1;
        }
        out.extend_from_slice(b"#\n");
        self.kept += out.len() - start;
        self.rest = self.rest.slice(taken..);
    }
}

impl Iterator for Data {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        if self.is_done {
            return None;
        }
        let mut out = Vec::with_capacity(CHUNK + 2 * LINE);
        while !self.rest.is_empty() && out.len() < CHUNK {
            self.push_line(&mut out);
        }
        if self.rest.is_empty() {
            // An empty slice would keep the whole text alive.
            (self.is_done, self.rest) = (true, Bytes::new());
            let length = self.kept + r"\c#".len() + LENGTH_WIDTH;
            out.extend_from_slice(format!("#\\c{length:_>LENGTH_WIDTH$}#\n").as_bytes());
            out.extend_from_slice(END);
        }
        Some(out.into())
    }
}

#[inline]
fn escape(byte: u8, out: &mut Vec<u8>) {
    match byte {
        b'+'..=b':' | b'@'..=b'Z' | b'_' | b'a'..=b'z' => out.push(byte),
        b' ' => out.push(b'~'),
        b'\n' => out.extend_from_slice(br"\n"),
        _ => {
            let digit = |shift: u8| b'0' + (byte >> shift & 7);
            out.extend_from_slice(&[b'\\', b'0', digit(6), digit(3), digit(0)]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::Data;

    fn encoded(bytes: &[u8]) -> Vec<u8> {
        Data::new(bytes.to_vec().into()).flatten().collect()
    }

    fn received(wire: Vec<u8>) -> Option<Vec<u8>> {
        let mut reader = Command::new("/bin/sh")
            .args(["-c", super::RECEIVER, "sh", "go"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        reader.stdin.take().unwrap().write_all(&wire).unwrap();
        let output = reader.wait_with_output().unwrap();
        assert_eq!(output.stderr, b"go");
        assert!(output.status.success() || output.stdout.is_empty());
        output.status.success().then_some(output.stdout)
    }

    fn random(length: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(11);
        (0..length).map(|_| random.u8(..)).collect()
    }

    #[test]
    #[cfg(unix)]
    fn any_bytes_arrive() {
        for bytes in [
            vec![],
            b"\\c ~#\n\n".into(),
            vec![b' '; 1920],
            random(99_999),
        ] {
            assert_eq!(received(encoded(&bytes)), Some(bytes));
        }
    }

    #[test]
    #[cfg(unix)]
    fn nothing_arrives_if_anything_is_lost_or_added() {
        let wire = encoded(&random(1000));
        let second = wire.iter().position(|&byte| byte == b'\n').unwrap() + 1;
        let damaged = |at: usize, lost: usize, added: &[u8]| {
            received([&wire[..at], added, &wire[at + lost..]].concat())
        };
        assert_eq!(damaged(0, second, b""), None);
        assert_eq!(damaged(9, 1, b""), None);
        assert_eq!(damaged(9, 0, b"key"), None);
        assert_eq!(damaged(second, wire.len() - second, b"\n\n"), None);
        assert_eq!(damaged(second, 0, b"\x1b[?1;2c"), Some(random(1000)));
    }

    #[test]
    fn no_piece_of_a_line_is_a_command() {
        let wire = String::from_utf8(encoded(&random(99_999))).unwrap();
        for line in wire.trim_end().lines() {
            let word = line.strip_prefix('#').unwrap().strip_suffix('#').unwrap();
            let is_inert = |c: char| c.is_ascii_alphanumeric() || r"+,-./:@_~\".contains(c);
            assert!(line.len() < 1000 && word.chars().all(is_inert), "{line}");
        }
    }
}
