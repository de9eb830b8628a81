//! Parses the markers that other tools print, such as `DONE:$?`, by a pattern that the caller gives.
//! This lets a program that has its own wrapper use the streaming parser.

use regex::bytes::{CaptureLocations, Regex};

use super::{Token, Verdict};
use crate::Status;
use crate::marker::exit_code;

const MAX_PREFIX: usize = 256;
const MAX_LINE: usize = 1024;

/// The marker of some other wrapper: a fixed prefix, then a regex.
#[derive(Clone, Debug)]
pub struct Pattern {
    prefix: Vec<u8>,
    regex: Regex,
    groups: CaptureLocations,
    id_group: Option<usize>,
    status_group: usize,
}

impl Pattern {
    /// `prefix`, followed directly by a match of `regex`.
    ///
    /// The regex names the exit code as the group `status`, and may name a group `id`. It sees the
    /// rest of the line without its ending, or up to and including a BEL, and only once that has
    /// arrived, within 1,024 bytes. Only the prefix and the match leave the stream.
    ///
    /// # Errors
    ///
    /// If the prefix is not 1 to 256 bytes, or the regex is invalid or has no `status` group.
    pub fn new(prefix: impl AsRef<[u8]>, regex: &str) -> Result<Self, PatternError> {
        let prefix = prefix.as_ref().to_vec();
        if !(1..=MAX_PREFIX).contains(&prefix.len()) {
            return Err(PatternError::PrefixLength);
        }
        // The regex is compiled alone first, so that one like `a)|(b` cannot escape from the anchor.
        let regex = Regex::new(regex)
            .and_then(|_| Regex::new(&format!(r"\A(?:{regex})")))
            .map_err(|error| PatternError::Regex(error.to_string()))?;
        let group = |name: &str| regex.capture_names().position(|found| found == Some(name));
        Ok(Self {
            prefix,
            groups: regex.capture_locations(),
            id_group: group("id"),
            status_group: group("status").ok_or(PatternError::NoStatusGroup)?,
            regex,
        })
    }

    /// The common `PREFIX<uuid>:<code>` at the end of a line, as in
    /// `__NEURO_ORCH_CMD_DONE__6f1c0e52-8a:127`. The id may be any letters, digits, `-` and `_`.
    ///
    /// # Errors
    ///
    /// If the prefix is not 1 to 256 bytes.
    pub fn uuid_line(prefix: &str) -> Result<Self, PatternError> {
        Self::new(prefix, r"(?<id>[0-9A-Za-z_-]{1,128}):(?<status>-?[0-9]+)$")
    }

    pub(super) fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    pub(super) fn judge<'a>(&mut self, body: &'a [u8], searched: usize) -> Verdict<'a> {
        let window = &body[..body.len().min(MAX_LINE)];
        let Some(found) = memchr::memchr2(b'\n', 0x07, &window[searched..]) else {
            return match window.len() {
                MAX_LINE => Verdict::Lookalike,
                length => Verdict::Incomplete(length),
            };
        };
        let mut line = &body[..=searched + found];
        while let [before @ .., b'\r' | b'\n'] = line {
            line = before;
        }
        let Some(whole) = self.regex.captures_read(&mut self.groups, line) else {
            return Verdict::Lookalike;
        };
        let group = |index: usize| self.groups.get(index).map(|(from, to)| &line[from..to]);
        let status = match group(self.status_group) {
            None | Some([]) => Status::Unknown,
            Some(digits) => match exit_code(digits) {
                Some(code) => Status::Code(code),
                None => return Verdict::Lookalike,
            },
        };
        let id = self.id_group.and_then(group).unwrap_or_default();
        Verdict::Marker(Token::Foreign(ForeignMarker { id, status }), whole.end())
    }
}

/// Why a [`Pattern`] cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// The prefix is empty or too long.
    #[error("a marker's prefix must be 1 to {MAX_PREFIX} bytes")]
    PrefixLength,
    /// The regex does not compile.
    #[error("invalid marker regex: {0}")]
    Regex(String),
    /// The regex does not say where the exit code is.
    #[error("the marker regex has no group named `status`")]
    NoStatusGroup,
}

/// A match of a [`Pattern`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForeignMarker<'a> {
    id: &'a [u8],
    status: Status,
}

impl<'a> ForeignMarker<'a> {
    /// The group `id`; empty if the pattern has none.
    pub fn id(&self) -> &'a [u8] {
        self.id
    }

    /// The group `status`; unknown if it matched nothing.
    pub fn status(&self) -> Status {
        self.status
    }
}
