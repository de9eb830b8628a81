//! Turns the name of a key, or a text to paste, into the bytes that an xterm would send.

/// The bytes that stand for a key.
#[derive(Clone, Copy)]
enum Code {
    Char(char),
    /// `ESC [` and a letter, or `ESC O` in application mode.
    Cursor(char),
    /// `ESC O` and a letter.
    Letter(char),
    /// `ESC [`, a number and `~`.
    Number(u8),
}

const NAMES: [(&str, Code); 29] = [
    ("Enter", Code::Char('\r')),
    ("Return", Code::Char('\r')),
    ("Tab", Code::Char('\t')),
    ("Space", Code::Char(' ')),
    ("Backspace", Code::Char('\x7f')),
    ("Escape", Code::Char('\x1b')),
    ("Esc", Code::Char('\x1b')),
    ("Up", Code::Cursor('A')),
    ("Down", Code::Cursor('B')),
    ("Right", Code::Cursor('C')),
    ("Left", Code::Cursor('D')),
    ("Home", Code::Cursor('H')),
    ("End", Code::Cursor('F')),
    ("Insert", Code::Number(2)),
    ("Delete", Code::Number(3)),
    ("PageUp", Code::Number(5)),
    ("PageDown", Code::Number(6)),
    ("F1", Code::Letter('P')),
    ("F2", Code::Letter('Q')),
    ("F3", Code::Letter('R')),
    ("F4", Code::Letter('S')),
    ("F5", Code::Number(15)),
    ("F6", Code::Number(17)),
    ("F7", Code::Number(18)),
    ("F8", Code::Number(19)),
    ("F9", Code::Number(20)),
    ("F10", Code::Number(21)),
    ("F11", Code::Number(23)),
    ("F12", Code::Number(24)),
];

const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;

/// Encodes a name from the table or one character, after any of `Ctrl-`, `Alt-` and `Shift-`.
pub(super) fn encode(mut name: &str, is_application: bool) -> Option<String> {
    let mut held = 0;
    while let Some((modifier, rest)) = name
        .split_once(['-', '+'])
        .filter(|(_, rest)| !rest.is_empty())
    {
        held |= find(&[("Shift", SHIFT), ("Alt", ALT), ("Ctrl", CTRL)], modifier)?;
        name = rest;
    }
    let code = name
        .parse()
        .ok()
        .map(Code::Char)
        .or_else(|| find(&NAMES, name))?;
    Some(match (code, held) {
        (Code::Char('\t'), SHIFT) => "\x1b[Z".to_owned(),
        (Code::Char(c), _) => {
            let c = if held & SHIFT == 0 {
                c
            } else {
                c.to_ascii_uppercase()
            };
            let c = if held & CTRL == 0 { c } else { control(c)? };
            if held & ALT == 0 {
                c.into()
            } else {
                format!("\x1b{c}")
            }
        }
        (Code::Cursor(letter), 0) if !is_application => format!("\x1b[{letter}"),
        (Code::Cursor(letter) | Code::Letter(letter), 0) => format!("\x1bO{letter}"),
        (Code::Cursor(letter) | Code::Letter(letter), _) => format!("\x1b[1;{}{letter}", held + 1),
        (Code::Number(number), 0) => format!("\x1b[{number}~"),
        (Code::Number(number), _) => format!("\x1b[{number};{}~", held + 1),
    })
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    let found = table
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|&(_, value)| value)
}

fn control(c: char) -> Option<char> {
    match c {
        '@'..='_' | 'a'..='z' | ' ' => Some(char::from(c as u8 & 0x1f)),
        '/' => Some('\x1f'),
        '\x7f' => Some('\x08'),
        _ => None,
    }
}

/// Encodes a paste. Control characters are left out, since they would be keys, and ESC could end the brackets early.
pub(super) fn paste(text: &str, is_bracketed: bool) -> String {
    let mut text = text.replace("\r\n", "\r").replace('\n', "\r");
    text.retain(|c| matches!(c, '\r' | '\t') || !c.is_control());
    if is_bracketed {
        format!("\x1b[200~{text}\x1b[201~")
    } else {
        text
    }
}
