//! Turns labelled bytes into events: secrets out, line ends exact, and the view for a person.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use super::debris::around_debris;
use super::{CommandId, Event, Refusal, Stream};
use crate::filter::LineEnds;
use crate::filter::redact::Redactor;
use crate::marker::{Format, path_from_bytes};

/// Enough of the latest output for a prompt or an error message.
const TAIL: usize = 400;
const MAX_SECRETS: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Label {
    Output(CommandId),
    Echo,
    Between,
}

#[derive(Default)]
struct Lane {
    line_ends: LineEnds,
    redactor: Redactor,
    /// The label of what the redactor holds.
    held: Option<Label>,
}

#[derive(Default)]
pub(super) struct Outlet {
    watched: bool,
    /// How this session's markers start.
    opening: Bytes,
    events: VecDeque<Event>,
    lanes: [Lane; 2],
    /// Longest first.
    secrets: Vec<Vec<u8>>,
    tail: Vec<u8>,
}

impl Outlet {
    pub(super) fn new(watched: bool, format: &Format) -> Self {
        Self {
            watched,
            opening: format.opening().into(),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub(super) fn push(&mut self, event: Event) {
        self.events.push_back(event);
    }

    /// Hides each line of `secret` from now on, as typed and as a terminal echoes it.
    pub(super) fn hide(&mut self, secret: &[u8]) -> Result<(), Refusal> {
        let mut secrets = self.secrets.clone();
        for line in secret.split(|byte| matches!(byte, b'\r' | b'\n')) {
            let echoed = line.iter().flat_map(|&byte| match byte {
                b'\t' | 0x20.. => vec![byte],
                control => vec![b'^', control ^ 0x40],
            });
            secrets.extend([echoed.collect(), line.to_vec()]);
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        secrets.dedup();
        if secrets.iter().map(Vec::len).sum::<usize>() > MAX_SECRETS {
            return Err(Refusal::TooLarge {
                what: "the session's secrets",
                limit: MAX_SECRETS,
            });
        }
        self.secrets = secrets;
        Ok(())
    }

    #[inline]
    pub(super) fn text(&mut self, label: Label, stream: Stream, bytes: Bytes) {
        if label != Label::Between {
            return self.redact(label, stream, bytes);
        }
        let opening = self.opening.clone();
        for stretch in around_debris(&bytes, &opening) {
            self.redact(label, stream, bytes.slice_ref(stretch));
        }
    }

    #[inline]
    fn redact(&mut self, label: Label, stream: Stream, bytes: Bytes) {
        if self.secrets.is_empty() {
            return self.emit(label, stream, bytes);
        }
        if self.lanes[stream as usize].held != Some(label) {
            self.flush_redactor(stream);
        }
        let lane = &mut self.lanes[stream as usize];
        lane.held = Some(label);
        let safe = lane.redactor.redact(&self.secrets, &bytes, false);
        self.emit(label, stream, safe.into());
    }

    /// A command's output starts on `stream`.
    pub(super) fn begin(&mut self, stream: Stream, added_returns: u8) {
        self.flush_redactor(stream);
        self.lanes[stream as usize].line_ends = LineEnds::new(added_returns);
    }

    /// Releases all that is held back, as a command or the session ends.
    pub(super) fn flush(&mut self, id: Option<CommandId>) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.flush_redactor(stream);
            let mut returns = Vec::new();
            self.lanes[stream as usize].line_ends.finish(&mut returns);
            if let (Some(id), false) = (id, returns.is_empty()) {
                let bytes = returns.into();
                self.push(Event::Output { id, stream, bytes });
            }
        }
    }

    /// Shows the person something that the shell did not print.
    pub(super) fn show(&mut self, bytes: &[u8]) {
        if self.watched {
            self.push(Event::Screen {
                id: None,
                stream: Stream::Stdout,
                bytes: self.without_secrets(bytes).into(),
            });
        }
    }

    pub(super) fn without_secrets(&self, bytes: &[u8]) -> Vec<u8> {
        Redactor::default().redact(&self.secrets, bytes, true)
    }

    /// A folder as an event may name it.
    pub(super) fn folder(&self, cwd: PathBuf) -> PathBuf {
        if self.secrets.is_empty() {
            return cwd;
        }
        let name = self.without_secrets(cwd.as_os_str().as_encoded_bytes());
        path_from_bytes(name)
    }

    /// The end of what has been printed since [`forget_tail`](Self::forget_tail), echo aside.
    pub(super) fn tail(&self) -> &[u8] {
        &self.tail
    }

    pub(super) fn forget_tail(&mut self) {
        self.tail.clear();
    }

    fn flush_redactor(&mut self, stream: Stream) {
        let lane = &mut self.lanes[stream as usize];
        if let Some(label) = lane.held.take() {
            let rest = lane.redactor.redact(&self.secrets, &[], true);
            self.emit(label, stream, rest.into());
        }
    }

    #[inline]
    fn emit(&mut self, label: Label, stream: Stream, mut bytes: Bytes) {
        if bytes.is_empty() {
            return;
        }
        let id = match label {
            Label::Echo => return self.push(Event::Echo { stream, bytes }),
            Label::Output(id) => Some(id),
            Label::Between => None,
        };
        let kept = TAIL.saturating_sub(bytes.len()).min(self.tail.len());
        self.tail.drain(..self.tail.len() - kept);
        self.tail
            .extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL)..]);
        if self.watched {
            let bytes = bytes.clone();
            self.push(Event::Screen { id, stream, bytes });
        }
        let Some(id) = id else {
            return self.push(Event::Between { stream, bytes });
        };
        let line_ends = &mut self.lanes[stream as usize].line_ends;
        if !line_ends.is_exact() {
            let mut exact = Vec::with_capacity(bytes.len() + 1);
            line_ends.restore(&bytes, &mut exact);
            if exact.is_empty() {
                return;
            }
            bytes = exact.into();
        }
        self.events.push_back(Event::Output { id, stream, bytes });
    }
}

/// A short stretch of output without escape sequences and control characters, but for line ends.
pub(super) fn readable(bytes: &[u8]) -> String {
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
    readable(&bytes[bytes.len().saturating_sub(TAIL)..])
        .trim()
        .replace('\r', "")
}

/// The line that the cursor is on, as a person would read it.
pub(super) fn last_line(bytes: &[u8]) -> String {
    let start = memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
    let line = readable(&bytes[start..]);
    let drawn = line.rsplit('\r').find(|drawn| !drawn.is_empty());
    drawn.unwrap_or_default().to_owned()
}

/// Whether a line ends as shells' prompts do, and as those of few other programs.
pub(super) fn is_shell_prompt(line: &str) -> bool {
    ["$ ", "# ", "% "].iter().any(|end| line.ends_with(end))
}
