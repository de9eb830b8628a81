//! Answers the queries that programs send to their terminal, such as for the cursor's position.
//!
//! fish and PowerShell wait for those answers before they read a line, and so do some commands. There
//! may be no real terminal to give them. If a person watches, their terminal gets the chance to answer
//! first.

use std::time::{Duration, Instant};

use super::millis;
use super::write_queue::WriteQueue;

/// How long a watcher's real terminal gets to answer first.
const REAL_TERMINAL: Duration = millis(400);
/// A shell that stays silent for this long after Ctrl-C still waits for its answer.
const LOST_ANSWER: Duration = millis(500);
/// The longest wait for queries that a prompt is expected to make.
const EXPECTED: Duration = millis(300);
const MAX_UNANSWERED: usize = 16;
/// Each query with its answer: the cursor is at the top left, and text is white on black.
const ANSWERS: [(&[u8], &[u8]); 10] = [
    (b"\x1b[c", b"\x1b[?1;2c"),
    (b"\x1b[0c", b"\x1b[?1;2c"),
    (b"\x1b[6n", b"\x1b[1;1R"),
    (b"\x1b[5n", b"\x1b[0n"),
    (b"\x1b[>c", b"\x1b[>0;0;0c"),
    (b"\x1b[>0c", b"\x1b[>0;0;0c"),
    (b"\x1b]10;?\x1b\\", b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    (b"\x1b]11;?\x1b\\", b"\x1b]11;rgb:0000/0000/0000\x1b\\"),
    (b"\x1b]10;?\x07", b"\x1b]10;rgb:ffff/ffff/ffff\x07"),
    (b"\x1b]11;?\x07", b"\x1b]11;rgb:0000/0000/0000\x07"),
];
/// Shells themselves wait only for this many of the queries, from the top of the list.
const SHELLS_OWN: usize = 3;

/// Who else may answer a query.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OtherAnswerer {
    Nobody,
    /// The terminal of a person who watches. There may not really be one.
    Watcher,
    Link,
}

#[derive(Default)]
pub(super) struct TerminalQueries {
    /// The last four bytes of output.
    window: [u8; 4],
    unanswered: Vec<&'static [u8]>,
    due: Option<Instant>,
    /// The answers to a command's queries. They are sent only once the command reads.
    offered: Vec<&'static [u8]>,
    /// The watcher let the last query go unanswered, so there is no use in waiting.
    is_watcher_mute: bool,
    /// The answer to the last query, if nothing was printed after that.
    last: Option<&'static [u8]>,
    repeat_at: Option<Instant>,
    has_answered: bool,
    /// How long the next command waits for the prompt's queries.
    awaited_until: Option<Instant>,
}

impl TerminalQueries {
    pub(super) fn deadline(&self) -> Option<Instant> {
        let answer = self.due.or(self.repeat_at);
        answer.into_iter().chain(self.awaited_until).min()
    }

    /// Has the next command wait for the next prompt's query. Ctrl-C ends a shell's wait for an answer,
    /// and the shell then takes that answer for the next query's. The spare answer must be typed before
    /// the command, or the command would read it.
    pub(super) fn await_next(&mut self, now: Instant) {
        self.awaited_until = self.has_answered.then(|| now + EXPECTED);
    }

    /// Whether a command must wait, because an answer that followed its line could land in its output.
    pub(super) fn is_awaited(&self) -> bool {
        self.awaited_until.is_some() || self.due.is_some()
    }

    /// Plans to repeat the last answer, since Ctrl-C makes a terminal drop the input that has not been
    /// read.
    pub(super) fn on_ctrl_c(&mut self, now: Instant) {
        if self.last.is_some() && self.due.is_none() {
            self.repeat_at.get_or_insert(now + LOST_ANSWER);
        }
    }

    pub(super) fn on_real_reply(&mut self) {
        (self.due, self.awaited_until, self.is_watcher_mute) = (None, None, false);
        self.unanswered.clear();
    }

    /// Notes output whose queries, if it has any, do not come from the shell.
    #[inline]
    pub(super) fn pass_over(&mut self) {
        (self.last, self.repeat_at) = (None, None);
    }

    pub(super) fn on_output(
        &mut self,
        now: Instant,
        bytes: &[u8],
        other: OtherAnswerer,
        to: &mut WriteQueue,
    ) {
        self.pass_over();
        for &byte in bytes {
            self.window.rotate_left(1);
            self.window[3] = byte;
            let mut known = ANSWERS[..SHELLS_OWN].iter();
            let found = known.find(|(query, _)| self.window.ends_with(query));
            self.last = found.map(|&(_, answer)| answer);
            if other != OtherAnswerer::Link && self.unanswered.len() < MAX_UNANSWERED {
                self.unanswered.extend(self.last);
            }
        }
        if self.unanswered.is_empty() {
            return;
        }
        if other == OtherAnswerer::Watcher && !self.is_watcher_mute {
            self.due.get_or_insert(now + REAL_TERMINAL);
        } else {
            self.send_answers(to);
        }
    }

    /// Finds the queries in the last `new` bytes of the output at which a command has paused. Says
    /// whether there are any.
    pub(super) fn on_pause(&mut self, printed: &[u8], new: usize) -> bool {
        let ends = printed.len().saturating_sub(new) + 1..=printed.len();
        let answer = |end: usize| {
            ANSWERS
                .iter()
                .find(|(query, _)| printed[..end].ends_with(query))
        };
        self.offered = ends.filter_map(answer).map(|&(_, answer)| answer).collect();
        !self.offered.is_empty()
    }

    pub(super) fn take_offered(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.offered).concat()
    }

    pub(super) fn on_timer(&mut self, now: Instant, to: &mut WriteQueue) {
        if self.due.is_some_and(|due| due <= now) {
            self.is_watcher_mute = true;
            self.send_answers(to);
        }
        self.awaited_until.take_if(|until| *until <= now);
        let is_due = self.repeat_at.take_if(|at| *at <= now).is_some();
        if let Some(answer) = self.last.filter(|_| is_due) {
            to.press(answer);
        }
    }

    fn send_answers(&mut self, to: &mut WriteQueue) {
        (self.due, self.awaited_until, self.has_answered) = (None, None, true);
        self.unanswered
            .drain(..)
            .for_each(|answer| to.press(answer));
    }
}

/// Whether input is a terminal's own report, and not a key.
pub(super) fn is_terminal_reply(input: &[u8]) -> bool {
    match input {
        [0x1b, b'[', b'?' | b'>', ..] | [0x1b, b'P' | b']', _, _, ..] | b"\x1b[I" | b"\x1b[O" => {
            true
        }
        [0x1b, b'[', position @ .., b'R'] => position.contains(&b';'),
        _ => false,
    }
}
