//! What goes over a checked link. `docs/remote.md` gives the reasons.
//!
//! To the shell, a line goes in *frames*, which `fetch.sh` reads once [`CALL`] has started it. A frame
//! is one word of the letters `a` to `p`, each for four bits: its index, its attempt, some bytes of the
//! line, and six letters that make the whole leave [`REMAINDER`]. The shell answers a sound one with
//! those six. A frame without bytes runs the line. No flipped bit makes a control key of such a letter,
//! and at a prompt a frame names no program.
//!
//! From the shell, `checked.sh` prints a marker between two *fences*, four times, each on a line of its
//! own after a checksum. A fence is control bytes, which no terminal shows.

use bytes::Bytes;

use super::code;
use crate::marker::Format;

/// Erases the line, and has the shell read frames. No flipped bit makes a redirection of it.
pub(crate) const CALL: &[u8] = b"\x15 __exitmark_\n";
pub(crate) const CALL_ANSWER: &str = "=ready=";
/// How much of a line is in a frame, which so has at most 233 bytes.
pub(crate) const PIECE: usize = 112;
pub(crate) const FENCE: usize = 24;
/// Neither terminals nor flow control act on these.
pub(crate) const FENCE_BYTES: &[u8] = b"\x01\x02\x06\x10\x14\x15\x16\x17\x19\x1c\x1e\x1f";

/// Times 97, it still fits the 32 bits of mksh's numbers.
const PRIME: u64 = 16_777_213;
const REMAINDER: u64 = 7463;

/// The line that defines what [`CALL`] starts.
pub(crate) fn opener() -> Bytes {
    let line = code(include_str!("fetch.sh")).trim_end().replace('\n', " ");
    format!("\x15 {line}\n").into()
}

/// What is put in frames for the line of this `number`.
pub(crate) fn numbered(number: u64, line: &[u8]) -> Bytes {
    let head = format!(r"\: {number};");
    [head.as_bytes(), line.trim_ascii_end()].concat().into()
}

/// A frame, and the shell's answer to it.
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

/// The fences before and after the markers of a session. They have no run of six bytes in common.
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

/// The fields of a marker, if this line is a sound copy of one.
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

/// The settings and the code that follow a dialect's file.
pub(crate) fn script(format: &Format) -> String {
    let spell = |fence: [u8; FENCE]| fence.map(|byte| format!(r"\{byte:03o}")).concat();
    let [hide, show] = fences(format).map(spell);
    format!("__exitmark_hide='{hide}' __exitmark_show='{show}'\n")
        + &code(include_str!("checked.sh"))
}
