//! Quotes text for each dialect. What we type becomes short words of printable ASCII, which no terminal
//! or line editor alters.

use std::fmt::Write;

/// With the rest of its line, a word stays under the 1,024 bytes that a macOS terminal takes.
const MAX_WORD: usize = 680;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    /// The `$'...'` of bash and zsh.
    AnsiC,
    /// Single quotes around escapes, which the wrapper decodes with `printf %b`.
    Printf,
    /// No quotes, but fish's backslash escapes.
    Fish,
    /// Single quotes around percent-encoded text.
    Percent,
}

impl Quoting {
    /// Returns one or more quoted words that spell `text` when they are joined. The widgets of a line
    /// `editor` act on blanks, brackets, quotes and dots, so for an editor those are escaped too.
    pub(super) fn words(self, text: &[u8], editor: bool) -> Vec<String> {
        let (open, close) = match self {
            Self::AnsiC => ("$'", "'"),
            Self::Printf | Self::Percent => ("'", "'"),
            Self::Fish => ("''", ""),
        };
        let mut words = Vec::new();
        let mut word = String::from(open);
        let mut push = |unit: Result<char, u8>| {
            if word.len() >= MAX_WORD {
                words.push(std::mem::replace(&mut word, open.into()) + close);
            }
            self.escape(unit, editor, &mut word);
        };
        for chunk in text.utf8_chunks() {
            chunk.valid().chars().map(Ok).for_each(&mut push);
            chunk.invalid().iter().copied().map(Err).for_each(&mut push);
        }
        words.push(word + close);
        words
    }

    /// Returns `text` in single quotes. This is for use within a command's text, where any byte may
    /// stand.
    pub(super) fn literal(self, text: &[u8]) -> Vec<u8> {
        let mut quoted = vec![b'\''];
        for chunk in text.utf8_chunks() {
            for c in chunk.valid().chars() {
                let escaped = match (self, c) {
                    (Self::Fish, '\'' | '\\') => format!(r"\{c}"),
                    // PowerShell takes typographic quotes for plain ones.
                    (Self::Percent, '\'' | '\u{2018}'..='\u{201b}') => format!("{c}{c}"),
                    (_, '\'') => r"'\''".to_owned(),
                    _ => c.to_string(),
                };
                quoted.extend(escaped.bytes());
            }
            quoted.extend(chunk.invalid());
        }
        quoted.push(b'\'');
        quoted
    }

    /// Returns the escape by which the dialect's script prints this byte in a marker.
    pub(super) fn marker_byte(self, byte: u8) -> String {
        match self {
            Self::Printf => format!(r"\0{byte:03o}"),
            _ => format!(r"\{byte:03o}"),
        }
    }

    /// Appends a character, or a byte that is not part of one.
    fn escape(self, unit: Result<char, u8>, editor: bool, word: &mut String) {
        let mut buffer = [0; 4];
        let bytes: &[u8] = match unit {
            Ok(c) if self.is_plain(c, editor) => return word.push(c),
            Ok('\n') if self != Self::Percent => return word.push_str(r"\n"),
            Ok('\'') if self == Self::Printf => return word.push_str(r"'\''"),
            Ok(c @ (' ' | '$' | ';' | '|')) if self == Self::Fish => return word.extend(['\\', c]),
            // If it were spelled as bytes, fish would not count it as one character.
            Ok(c) if self == Self::Fish && !c.is_ascii() && !is_private_to_fish(c) => {
                let _ = write!(word, r"\U{:08x}", u32::from(c));
                return;
            }
            Ok(c) => c.encode_utf8(&mut buffer).as_bytes(),
            Err(byte) => &[byte],
        };
        for byte in bytes {
            // Writing to a `String` cannot fail.
            let _ = match self {
                Self::AnsiC => write!(word, r"\x{byte:02x}"),
                Self::Printf => write!(word, r"\0{byte:03o}"),
                Self::Fish if byte.is_ascii() => write!(word, r"\x{byte:02x}"),
                Self::Fish => write!(word, r"\X{byte:02x}"),
                Self::Percent => write!(word, "%{byte:02X}"),
            };
        }
    }

    fn is_plain(self, c: char, editor: bool) -> bool {
        let special = match self {
            // The shells that take the other quotings have no widgets, or none that touch a string.
            Self::AnsiC if editor => return c.is_ascii_alphanumeric() || "_-/=,:+@".contains(c),
            // `!` could start a history expansion.
            Self::AnsiC | Self::Printf => r"\'!",
            Self::Percent => "'%",
            Self::Fish => return c.is_ascii_alphanumeric() || "_-./=,:+@".contains(c),
        };
        matches!(c, ' '..='~') && !special.contains(c)
    }
}

/// fish keeps these code points for its own use, and refuses them in `\U`.
fn is_private_to_fish(c: char) -> bool {
    matches!(c, '\u{f600}'..='\u{f6ff}' | '\u{fdd0}'..='\u{fdef}')
}
