//! Keeps the last few hundred bytes of output, and makes them readable. The session uses them to
//! recognise a prompt, and error messages quote them.

use std::sync::LazyLock;

use regex::Regex;

/// This many bytes are enough for a prompt or an error message.
const LENGTH: usize = 400;

/// The last [`LENGTH`] bytes. The buffer grows well past that before it is cut, so that a small push
/// rarely has to move bytes.
#[derive(Clone, Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    #[inline]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        if bytes.len() >= LENGTH {
            self.0.clear();
        } else if self.0.len() >= 4 * LENGTH {
            self.0.drain(..self.0.len() - self.bytes().len());
        }
        self.0.extend_from_slice(end(bytes));
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        end(&self.0)
    }

    /// The line that the cursor is on.
    pub(crate) fn line(&self) -> String {
        last_line(self.bytes())
    }
}

/// The last bytes, from the start of a character.
#[inline]
fn end(bytes: &[u8]) -> &[u8] {
    if bytes.len() <= LENGTH {
        return bytes;
    }
    let end = &bytes[bytes.len() - LENGTH..];
    let cut = end[..3]
        .iter()
        .take_while(|byte| matches!(byte, 0x80..0xc0));
    &end[cut.count()..]
}

/// A short stretch of output without escape sequences and control characters, but for line ends.
pub(crate) fn readable(bytes: &[u8]) -> String {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        let sequences = r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P][^\x07\x1b]*|[ -/]*[0-~])";
        Regex::new(&format!(r"{sequences}|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"))
            .expect("a valid regex")
    });
    let text = String::from_utf8_lossy(bytes);
    INVISIBLE.replace_all(&text, "").into_owned()
}

/// The end of some output, for an error message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    readable(end(bytes)).trim().replace('\r', "")
}

pub(crate) fn last_line(bytes: &[u8]) -> String {
    let start = memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
    let line = readable(&bytes[start..]);
    let drawn = line.rsplit('\r').find(|drawn| !drawn.is_empty());
    drawn.unwrap_or_default().to_owned()
}
