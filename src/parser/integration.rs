//! Recognises shell-integration sequences (OSC 133 and 633), by which a shell tells its terminal where
//! prompts and commands begin and end. They are reported, and stay in the text.

use std::path::PathBuf;

use super::Token;
use crate::Status;
use crate::marker::{exit_code, hex_byte, path_from_bytes, percent_decode};

/// A longer sequence passes through unreported.
const MAX_SEQUENCE: usize = 16 * 1024;
const ESC: u8 = 0x1b;

/// A shell-integration sequence. Any program can print one, so it never completes a command that a
/// session tracks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Integration {
    /// `A`: a prompt starts.
    PromptStart,
    /// `B`: the prompt ends, and the person types.
    PromptEnd,
    /// `C`: a command starts.
    CommandStart,
    /// `D`: a command finished. Without a code, the status is unknown.
    CommandEnd(Status),
    /// The shell's folder, from `633;P;Cwd=` or from the OSC 7 that goes with OSC 133.
    Folder(PathBuf),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    Escape,
    Payload,
    PayloadEscape,
}

/// Looks for the sequences as the text passes, and holds none of it back.
#[derive(Clone, Default)]
pub(super) struct Watcher {
    state: State,
    payload: Vec<u8>,
}

impl Watcher {
    pub(super) fn feed(&mut self, text: &[u8], sink: &mut impl FnMut(Token<'_>)) {
        let (mut emitted, mut at) = (0, 0);
        while at < text.len() {
            if self.state == State::Text {
                let Some(skipped) = memchr::memchr(ESC, &text[at..]) else {
                    break;
                };
                at += skipped;
            }
            let found = self.step(text[at]);
            at += 1;
            if let Some(found) = found {
                sink(Token::Text(&text[emitted..at]));
                sink(Token::Integration(found));
                emitted = at;
            }
        }
        if emitted < text.len() {
            sink(Token::Text(&text[emitted..]));
        }
    }

    fn step(&mut self, byte: u8) -> Option<Integration> {
        self.state = match (self.state, byte) {
            (State::Payload, 0x07) | (State::PayloadEscape, b'\\') => {
                self.state = State::Text;
                return read(&self.payload);
            }
            (State::Payload, ESC) => State::PayloadEscape,
            (State::Payload, 0x20..) if self.payload.len() < MAX_SEQUENCE => {
                self.payload.push(byte);
                State::Payload
            }
            (State::Escape | State::PayloadEscape, b']') => {
                self.payload.clear();
                State::Payload
            }
            (_, ESC) => State::Escape,
            _ => State::Text,
        };
        None
    }
}

fn read(payload: &[u8]) -> Option<Integration> {
    if let Some(url) = payload.strip_prefix(b"7;file://") {
        let path = percent_decode(&url[memchr::memchr(b'/', url)?..]);
        return Some(Integration::Folder(path_from_bytes(path)));
    }
    let mut fields = payload.split(|&byte| byte == b';');
    let osc = fields
        .next()
        .filter(|osc| matches!(*osc, b"133" | b"633"))?;
    Some(match fields.next()? {
        b"A" => Integration::PromptStart,
        b"B" => Integration::PromptEnd,
        b"C" => Integration::CommandStart,
        b"D" => {
            let code = fields.next().and_then(exit_code);
            Integration::CommandEnd(code.map_or(Status::Unknown, Status::Code))
        }
        // A nonce may follow. A `;` in the name itself is escaped.
        b"P" if osc == b"633" => {
            let folder = fields.next()?.strip_prefix(b"Cwd=")?;
            Integration::Folder(path_from_bytes(unescape(folder)))
        }
        _ => return None,
    })
}

/// OSC 633 writes `\\` for a backslash and `\xHH` for any byte.
fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', b'x', digits @ ..] => hex_byte(digits).map_or((first, 1), |byte| (byte, 4)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}
