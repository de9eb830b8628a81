//! Defines the formats of a checked link, which is one that may lose or damage bytes, such as a serial
//! line. Commands go out in frames with a checksum, and markers come back in several copies.
//!
//! A line goes to the shell in frames, which `fetch.sh` reads once [`CALL`] has started it. A frame is
//! one word of the letters `a` to `p`, each of which stands for four bits. It holds its index, the
//! number of the attempt, some bytes of the line, and six check letters that make the whole leave
//! [`REMAINDER`]. The shell acknowledges an intact frame by printing those six letters. A frame without
//! bytes makes it run the line. No flipped bit turns such a letter into a control key, and a frame that
//! reaches a prompt names no program.
//!
//! In the other direction, `checked.sh` prints each marker four times, each copy on its own line after
//! a checksum. Before and after the copies it prints a fence: a run of control bytes that no terminal
//! shows.

use bytes::Bytes;

use super::code;
use crate::marker::Format;

/// These keys erase the line and make the shell read frames. No flipped bit turns them into a
/// redirection.
pub(crate) const CALL: &[u8] = b"\x15 __exitmark_\n";
pub(crate) const CALL_ANSWER: &str = "=ready=";
/// A frame carries this many bytes of a line, which makes it at most 233 bytes long.
pub(crate) const PIECE: usize = 112;
pub(crate) const FENCE: usize = 24;
/// A fence is made of these bytes, on which neither terminals nor flow control act.
pub(crate) const FENCE_BYTES: &[u8] = b"\x01\x02\x06\x10\x14\x15\x16\x17\x19\x1c\x1e\x1f";

/// The modulus of the checksums. Multiplied by 97, it still fits mksh's 32-bit numbers.
const PRIME: u64 = 16_777_213;
const REMAINDER: u64 = 7463;

/// Returns the line that defines the function which [`CALL`] starts.
pub(crate) fn opener() -> Bytes {
    let line = code(include_str!("fetch.sh")).trim_end().replace('\n', " ");
    format!("\x15 {line}\n").into()
}

/// Puts `number` before a line, so that the shell can tell if it gets the same line twice.
pub(crate) fn numbered(number: u64, line: &[u8]) -> Bytes {
    let head = format!(r"\: {number};");
    [head.as_bytes(), line.trim_ascii_end()].concat().into()
}

/// Returns a frame, and the acknowledgement that the shell will print for it.
pub(crate) fn frame(index: usize, attempt: u32, piece: &[u8]) -> (Bytes, String) {
    let mut digits: Vec<u64> = vec![index as u64 % 16, u64::from(attempt) % 16];
    digits.extend(
        piece
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15].map(u64::from)),
    );
    let shifted = digits.iter().chain(&[0; 6]);
    let so_far = shifted.fold(1, |sum, digit| (sum * 16 + digit) % PRIME);
    let check = (PRIME + REMAINDER - so_far) % PRIME;
    digits.extend((0..6).rev().map(|place| check >> (4 * place) & 15));
    let word: String = digits
        .iter()
        .map(|&it| char::from(b'a' + it as u8))
        .collect();
    let answer = format!("={}=", &word[word.len() - 6..]);
    ((word + "\n").into(), answer)
}

/// Returns the fences that go before and after this session's markers. They share no run of six bytes.
pub(crate) fn fences(format: &Format) -> [[u8; FENCE]; 2] {
    let mut state = checksum(format.opening().as_bytes());
    [0, 1].map(|parity: usize| {
        std::array::from_fn(|place: usize| {
            state = (state * 48_271 + 1) % PRIME;
            // Every sixth byte tells which fence this is, and the next where in it.
            FENCE_BYTES[match place % 6 {
                0 => parity,
                1 => 2 + place / 6,
                _ => 6 + (state >> 8) as usize % 6,
            }]
        })
    })
}

/// Returns the fields of a marker, if this line is an undamaged copy of one.
pub(crate) fn sound(line: &[u8]) -> Option<&[u8]> {
    let (sum, fields) = line.split_at(memchr::memchr(b';', line)?);
    let fields = &fields[1..];
    let is_text = !fields.iter().any(u8::is_ascii_control);
    (is_text && sum == checksum(fields).to_string().as_bytes()).then_some(fields)
}

fn checksum(text: &[u8]) -> u64 {
    let letters = text.iter().filter(|byte| (b' '..=b'~').contains(byte));
    letters.fold(1, |sum, &byte| (sum * 97 + u64::from(byte - b' ')) % PRIME)
}

/// Returns the settings and the code that follow a dialect's script on a checked link.
pub(crate) fn script(format: &Format) -> String {
    let spell = |fence: [u8; FENCE]| fence.map(|byte| format!(r"\{byte:03o}")).concat();
    let [hide, show] = fences(format).map(spell);
    format!("__exitmark_hide='{hide}' __exitmark_show='{show}'\n")
        + &code(include_str!("checked.sh"))
}
