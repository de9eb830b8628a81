//! Sends the session's lines over a link that can damage bytes.
//!
//! Each line is split into frames with a checksum, and a frame is sent again if the shell does not
//! acknowledge it. A last, empty frame commits the line, and only then does the shell run it. Everything
//! else that is typed goes slowly enough not to overflow the far end's input buffer.
//!
//! ```text
//! Calling ─► Piece(0) ─► … ─► Committing ─► the next line
//!    ▲          an unanswered piece is sent again
//!    └── Resetting, by Ctrl-C ◄── an unanswered call or commit, or too many such pieces
//! ```

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::output::tail::Tail;
use crate::session::write_queue::Progress;
use crate::session::{CTRL_C, heuristics, millis};
use crate::wrap::checked::{self, CALL, CALL_ANSWER, PIECE};

/// At most `WINDOW` bytes outside frames may be on their way without an echo. After `ECHO` they are
/// taken to have arrived.
const WINDOW: usize = 96;
const ECHO: Duration = millis(250);
const MOST_RESENDS: u32 = 5;
const MOST_RESETS: u32 = 4;
/// How long a console may sit at `login:` before the shell is taken to be gone.
const AT_LOGIN: Duration = millis(2000);

pub(super) struct FrameSender {
    /// Bytes that are sent as they are, before any frame.
    plain: VecDeque<Bytes>,
    lines: VecDeque<Line>,
    last_number: u64,
    /// This number tells a frame's acknowledgement from that of an earlier copy, which would not prove
    /// that the shell has read everything.
    attempt: u32,
    round_trip: Duration,
    unechoed: usize,
    typed_at: Instant,
    heard: Tail,
    at_login_since: Option<Instant>,
}

struct Line {
    text: Bytes,
    /// The shell does not have our frame reader yet, or may have a damaged copy of it.
    is_first: bool,
    stage: Stage,
    /// When this stage's bytes were sent, and the acknowledgement that is expected for them.
    sent: Option<(Instant, String)>,
    resends: u32,
    resets: u32,
    may_have_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Calling,
    Piece(usize),
    Committing,
    Resetting,
}

/// Something answers on the link, but it is not the shell that had our frame reader.
pub(super) struct Gone;

impl FrameSender {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            plain: VecDeque::new(),
            lines: VecDeque::new(),
            last_number: 0,
            attempt: 0,
            round_trip: millis(150),
            unechoed: 0,
            typed_at: now,
            heard: Tail::default(),
            at_login_since: None,
        }
    }

    /// Queues bytes for a shell that does not have our frame reader. Earlier lines are dropped, since
    /// none may run after these.
    pub(super) fn type_plain(&mut self, bytes: Bytes) {
        self.lines.clear();
        self.plain.push_back(bytes);
    }

    pub(super) fn deliver(&mut self, line: &[u8], is_first: bool) {
        self.last_number += 1;
        self.plain.extend(is_first.then(checked::opener));
        self.lines.push_back(Line {
            text: checked::numbered(self.last_number, line),
            is_first,
            stage: Stage::Calling,
            sent: None,
            resends: 0,
            resets: 0,
            may_have_run: false,
        });
    }

    /// Whether the last line is sure not to have run.
    fn is_typing(&self) -> bool {
        !self.plain.is_empty() || self.lines.back().is_some_and(|line| !line.may_have_run)
    }

    pub(super) fn progress(&self) -> Progress {
        match (self.is_typing(), self.lines.is_empty()) {
            (true, _) => Progress::Unsent,
            (false, false) => Progress::Unconfirmed,
            (false, true) => Progress::Delivered,
        }
    }

    /// Drops all that is unsent. If the shell may be in the middle of a line, Ctrl-C ends that.
    pub(super) fn cancel(&mut self) {
        let is_begun = |line: &Line| line.sent.is_some() || line.stage != Stage::Calling;
        let is_reading = self.is_typing() && self.lines.front().is_some_and(is_begun);
        self.lines.clear();
        self.plain.clear();
        self.plain.extend(is_reading.then(|| vec![CTRL_C].into()));
    }

    /// Calls `take` for as many bytes as the far end has room for, and counts them as unechoed.
    pub(super) fn pace(
        &mut self,
        now: Instant,
        take: impl FnOnce(usize) -> Option<Bytes>,
    ) -> Option<Bytes> {
        let bytes = take(WINDOW - self.unechoed).filter(|bytes| !bytes.is_empty())?;
        (self.unechoed, self.typed_at) = (self.unechoed + bytes.len(), now);
        Some(bytes)
    }

    pub(super) fn next(&mut self, now: Instant) -> Option<Bytes> {
        if let Some(mut rest) = self.plain.pop_front() {
            let bytes = self.pace(now, |room| Some(rest.split_to(room.min(rest.len()))));
            if !rest.is_empty() {
                self.plain.push_front(rest);
            }
            return bytes;
        }
        let line = self.lines.front_mut().filter(|line| line.sent.is_none())?;
        if self.at_login_since.is_some() {
            return None;
        }
        self.attempt = self.attempt.wrapping_add(1);
        let (bytes, answer) = match line.stage {
            Stage::Calling => (CALL.into(), CALL_ANSWER.into()),
            Stage::Piece(index) => {
                checked::frame(index, self.attempt, line.text.chunks(PIECE).nth(index)?)
            }
            Stage::Committing => checked::frame(0, self.attempt, &[]),
            Stage::Resetting => (vec![CTRL_C].into(), String::new()),
        };
        line.may_have_run |= line.stage == Stage::Committing;
        line.sent = Some((now, answer));
        self.heard.clear();
        Some(bytes)
    }

    pub(super) fn on_text(&mut self, now: Instant, bytes: &[u8]) {
        self.unechoed = self.unechoed.saturating_sub(bytes.len());
        // An answer may straddle two chunks, or be followed by more than the tail keeps.
        let recent = [self.heard.bytes(), bytes].concat();
        self.heard.push(bytes);
        self.at_login_since = heuristics::is_login(self.heard.bytes()).then_some(now);
        let Some(line) = self.lines.front_mut() else {
            return;
        };
        let is_answered = |(_, answer): &mut (Instant, String)| {
            !answer.is_empty() && memchr::memmem::find(&recent, answer.as_bytes()).is_some()
        };
        let Some((sent_at, _)) = line.sent.take_if(is_answered) else {
            return;
        };
        self.round_trip = (now - sent_at).max(self.round_trip * 7 / 8);
        line.resends = 0;
        line.stage = match line.stage {
            Stage::Calling | Stage::Resetting => Stage::Piece(0),
            Stage::Piece(index) if (index + 1) * PIECE < line.text.len() => Stage::Piece(index + 1),
            Stage::Piece(_) => Stage::Committing,
            Stage::Committing => return drop(self.lines.pop_front()),
        };
    }

    /// Notes a marker. Any marker but a prompt's proves that the committed line is running.
    pub(super) fn on_marker(&mut self, is_prompt: bool) {
        self.heard.clear();
        self.at_login_since = None;
        if !is_prompt && self.lines.front().is_some_and(|line| line.may_have_run) {
            self.lines.pop_front();
        }
    }

    /// When to conclude that the shell is gone, if the console shows `login:`.
    pub(super) fn logged_out_at(&self) -> Option<Instant> {
        Some(self.at_login_since? + AT_LOGIN)
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let echo = (self.unechoed > 0).then_some(self.typed_at + ECHO);
        echo.into_iter().chain(self.answer_due()).min()
    }

    fn answer_due(&self) -> Option<Instant> {
        let line = self.lines.front()?;
        let usual = (self.round_trip * 3).max(millis(100));
        let wait = match line.stage {
            Stage::Calling => usual.max(millis(500)) * (1 << line.resets.min(2)),
            Stage::Piece(_) => usual * (1 << line.resends),
            // This wait is long, because if only the acknowledgement was lost, the Ctrl-C of a reset
            // will hit the command.
            Stage::Committing => (usual * 3).max(millis(2000)),
            Stage::Resetting => usual,
        };
        Some(line.sent.as_ref()?.0 + wait)
    }

    pub(super) fn on_timer(&mut self, now: Instant) -> Result<(), Gone> {
        if self.typed_at + ECHO <= now {
            self.unechoed = 0;
        }
        let is_due = self.answer_due().is_some_and(|due| due <= now);
        let Some(line) = self.lines.front_mut().filter(|_| is_due) else {
            return Ok(());
        };
        line.sent = None;
        match line.stage {
            Stage::Piece(_) if line.resends < MOST_RESENDS => line.resends += 1,
            Stage::Resetting => {
                (line.stage, line.resends) = (Stage::Calling, 0);
                self.plain.extend(line.is_first.then(checked::opener));
            }
            _ if line.resets == MOST_RESETS && !line.is_first => return Err(Gone),
            _ => {
                // A silent link may only have stalled, so that reset is not counted. The command's
                // time-out limits the wait.
                let is_heard = !self.heard.bytes().is_empty();
                (line.stage, line.resets) = (Stage::Resetting, line.resets + u32::from(is_heard));
            }
        }
        Ok(())
    }
}
