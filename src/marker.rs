//! Markers are what the wrapper prints so that the session knows where a command's output begins and
//! ends, and with what status. This file defines their form, and parses the fields of one.
//!
//! A marker is `OPEN id ; number ; kind [; fields] STOP`. `docs/markers.md` gives the grammar.

use std::path::PathBuf;

use crate::{Signal, Status};

/// The most bytes between a marker's id and its end: a 4,096-byte folder name with every byte
/// escaped, and the other fields. Anything longer is ordinary output.
pub(crate) const MAX_BODY: usize = 3 * 4096 + 128;

const OSC: &str = "\x1b]7463;";

/// What the markers of one session look like.
///
/// Each new format has a random id, so that neither a command's output nor another session's
/// markers are taken for this session's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    text_prefix: Option<String>,
    id: u64,
}

impl Format {
    /// The default: a private escape sequence, which a terminal ignores if it ever sees one.
    pub fn invisible() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self {
            text_prefix: None,
            id: high ^ low,
        }
    }

    /// Plain text that starts with `prefix`, for links that strip escape sequences.
    ///
    /// Output that could be the start of `prefix` is held back until the next byte, so choose a
    /// first character that prompts do not end with.
    ///
    /// # Errors
    ///
    /// Unless `prefix` is 2 to 64 ASCII letters, digits or characters of `_-.:@=+`.
    pub fn text(prefix: &str) -> Result<Self, InvalidPrefix> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.:@=+".contains(c);
        if !(2..=64).contains(&prefix.len()) || !prefix.chars().all(allowed) {
            return Err(InvalidPrefix(prefix.to_owned()));
        }
        Ok(Self {
            text_prefix: Some(prefix.to_owned()),
            ..Self::invisible()
        })
    }

    /// Replaces the random id, for callers with their own source of randomness, and for tests.
    #[must_use]
    pub fn with_id(self, id: u64) -> Self {
        Self { id, ..self }
    }

    /// The bytes that come before the id.
    pub(crate) fn before_id(&self) -> &str {
        self.text_prefix.as_deref().unwrap_or(OSC)
    }

    /// The bytes that every marker starts with, id included.
    pub(crate) fn opening(&self) -> String {
        format!("{}{:016x};", self.before_id(), self.id)
    }

    /// The byte that ends a marker.
    pub(crate) fn stop(&self) -> u8 {
        if self.text_prefix.is_some() {
            b'\n'
        } else {
            0x07
        }
    }
}

impl Default for Format {
    fn default() -> Self {
        Self::invisible()
    }
}

/// The prefix given to [`Format::text`] cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the marker prefix {0:?} is not 2 to 64 ASCII letters, digits or characters of _-.:@=+")]
pub struct InvalidPrefix(String);

/// What a [`Marker`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A shell answered the probe.
    Hello,
    /// The wrapper's functions are in place.
    Ready,
    /// A command's output starts here.
    Begin,
    /// A command's output ends here.
    End,
    /// The shell is back at its prompt. It carries the last command's number and status, and so
    /// stands in for an [`End`](Self::End) that the shell skipped.
    Prompt,
    /// The shell has read everything typed so far.
    Sync,
    /// The shell is exiting.
    Exit,
    /// The shell is set up in a way that the wrapper cannot work with; see [`Marker::cause`].
    Unfit,
    /// It carries data from the crate's helper script, such as a piece of a reply. It can come at
    /// any time, even within a command's output.
    Data,
}

/// One marker, borrowed from the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker<'a> {
    number: u64,
    kind: Kind,
    status: Status,
    detail: &'a [u8],
    pub(crate) added_returns: u8,
}

impl<'a> Marker<'a> {
    /// Reads what stands between the id and the stop byte.
    #[inline]
    pub(crate) fn parse(body: &'a [u8]) -> Option<Self> {
        let (number, rest) = field(body)?;
        let (number, (letter, rest)) = (decimal(number)?, rest.split_first()?);
        let kind = match letter {
            b'B' => Kind::Begin,
            b'E' => Kind::End,
            b'P' => Kind::Prompt,
            b'H' => Kind::Hello,
            b'R' => Kind::Ready,
            b'S' => Kind::Sync,
            b'X' => Kind::Exit,
            b'F' => Kind::Unfit,
            b'D' => Kind::Data,
            _ => return None,
        };
        let (status, detail) = match kind {
            Kind::Begin => (rest.is_empty().then_some(Status::Unknown)?, rest),
            _ => {
                let (status, detail) = field(rest.strip_prefix(b";")?)?;
                (shell_status(status)?, detail)
            }
        };
        field(detail).is_none().then_some(Self {
            number,
            kind,
            status,
            detail,
            added_returns: 0,
        })
    }

    /// The number of the command, set-up or probe that this marker answers.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// What the marker says.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The status that it carries, if any.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The shell's working folder, where the marker names it.
    pub fn cwd(&self) -> Option<PathBuf> {
        let is_other = matches!(
            self.kind,
            Kind::Hello | Kind::Exit | Kind::Unfit | Kind::Data
        );
        if is_other || self.detail.is_empty() {
            return None;
        }
        Some(path_from_bytes(percent_decode(self.detail)))
    }

    /// For a [`Kind::Unfit`], what stands in the way, in words for people.
    pub fn cause(&self) -> Option<&'a str> {
        let cause = str::from_utf8(self.detail).ok();
        cause.filter(|_| self.kind == Kind::Unfit)
    }

    /// For a [`Kind::Begin`], how many carriage returns the link puts before each line feed: 1
    /// through an ordinary terminal, 0 through pipes.
    pub fn added_returns(&self) -> u8 {
        self.added_returns
    }

    pub(crate) fn detail(&self) -> &'a [u8] {
        self.detail
    }
}

/// Splits a field off at the first `;`.
#[inline]
fn field(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.iter().position(|&byte| byte == b';')?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

/// Parses decimal digits. `str::parse` would also take a sign.
#[inline]
pub(crate) fn decimal(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0_u64, |value, &byte| {
        let digit = char::from(byte).to_digit(10)?;
        value.checked_mul(10)?.checked_add(digit.into())
    })
}

/// An exit code in decimal. Those of Windows programs can be negative.
#[inline]
pub(crate) fn exit_code(field: &[u8]) -> Option<i32> {
    match field.strip_prefix(b"-") {
        Some(digits) => i32::try_from(-i64::try_from(decimal(digits)?).ok()?).ok(),
        None => i32::try_from(decimal(field)?).ok(),
    }
}

#[inline]
fn shell_status(field: &[u8]) -> Option<Status> {
    match field {
        b"?" => Some(Status::Unknown),
        [b's', number @ ..] => Some(Status::Signal(Signal::from_number(exit_code(number)?))),
        _ => exit_code(field).map(Status::Code),
    }
}

/// The byte that two hexadecimal digits at the start of `digits` spell.
pub(crate) fn hex_byte(digits: &[u8]) -> Option<u8> {
    let digit = |index: usize| char::from(*digits.get(index)?).to_digit(16);
    u8::try_from(digit(0)? * 16 + digit(1)?).ok()
}

pub(crate) fn percent_decode(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, after @ ..] = rest {
        let escaped = (*first == b'%').then(|| hex_byte(after)).flatten();
        bytes.push(escaped.unwrap_or(*first));
        rest = &after[if escaped.is_some() { 2 } else { 0 }..];
    }
    bytes
}

pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}
