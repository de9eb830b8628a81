//! Stands in for a terminal, whose answers some shells wait for.

use std::time::{Duration, Instant};

use super::keyboard::Keyboard;
use super::millis;

/// How long a watcher's real terminal gets to answer first.
const REAL_TERMINAL: Duration = millis(400);
/// A shell that stays silent for this long after Ctrl-C still waits for its answer.
const LOST_ANSWER: Duration = millis(500);
/// The longest wait for queries that a prompt is expected to make.
const EXPECTED: Duration = millis(300);
const MAX_OWED: usize = 16;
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
/// Those that a shell itself waits for.
const SHELLS_OWN: usize = 3;

/// Who else may answer a query.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rival {
    Nobody,
    /// The terminal of a person who sees it, if there really is one.
    Watcher,
    Link,
}

#[derive(Default)]
pub(super) struct Queries {
    /// The last four bytes of output.
    window: [u8; 4],
    owed: Vec<&'static [u8]>,
    due: Option<Instant>,
    /// The answers for a command, once that reads.
    offered: Vec<&'static [u8]>,
    /// The watcher let the last query go unanswered, so there is no use in waiting.
    is_watcher_mute: bool,
    /// The answer to a query that nothing was printed after.
    last: Option<&'static [u8]>,
    repeat_at: Option<Instant>,
    has_answered: bool,
    /// How long the next command waits for the prompt's queries.
    awaited_until: Option<Instant>,
}

impl Queries {
    pub(super) fn deadline(&self) -> Option<Instant> {
        let answer = self.due.or(self.repeat_at);
        answer.into_iter().chain(self.awaited_until).min()
    }

    /// Ctrl-C ends a shell's wait for an answer, which it then takes for the next prompt's. That
    /// one's own answer would reach the next command, unless it is typed first.
    pub(super) fn await_next(&mut self, now: Instant) {
        self.awaited_until = self.has_answered.then(|| now + EXPECTED);
    }

    /// Whether a command must wait. An answer that followed its line could land in its output.
    pub(super) fn is_awaited(&self) -> bool {
        self.awaited_until.is_some() || self.due.is_some()
    }

    /// Ctrl-C makes a terminal drop the input that has not been read, an answer too.
    pub(super) fn on_ctrl_c(&mut self, now: Instant) {
        if self.last.is_some() && self.due.is_none() {
            self.repeat_at.get_or_insert(now + LOST_ANSWER);
        }
    }

    pub(super) fn on_real_reply(&mut self) {
        (self.due, self.awaited_until, self.is_watcher_mute) = (None, None, false);
        self.owed.clear();
    }

    /// Takes output whose queries, if any, are not the shell's.
    #[inline]
    pub(super) fn pass_over(&mut self) {
        (self.last, self.repeat_at) = (None, None);
    }

    pub(super) fn on_output(
        &mut self,
        now: Instant,
        bytes: &[u8],
        rival: Rival,
        to: &mut Keyboard,
    ) {
        self.pass_over();
        for &byte in bytes {
            self.window.rotate_left(1);
            self.window[3] = byte;
            let mut known = ANSWERS[..SHELLS_OWN].iter();
            let found = known.find(|(query, _)| self.window.ends_with(query));
            self.last = found.map(|&(_, answer)| answer);
            if rival != Rival::Link && self.owed.len() < MAX_OWED {
                self.owed.extend(self.last);
            }
        }
        if self.owed.is_empty() {
            return;
        }
        if rival == Rival::Watcher && !self.is_watcher_mute {
            self.due.get_or_insert(now + REAL_TERMINAL);
        } else {
            self.pay(to);
        }
    }

    /// Takes the output at which a command has paused, of which the last bytes are `new`. Says
    /// whether there is something to answer.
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

    pub(super) fn on_timer(&mut self, now: Instant, to: &mut Keyboard) {
        if self.due.is_some_and(|due| due <= now) {
            self.is_watcher_mute = true;
            self.pay(to);
        }
        self.awaited_until.take_if(|until| *until <= now);
        let is_due = self.repeat_at.take_if(|at| *at <= now).is_some();
        if let Some(answer) = self.last.filter(|_| is_due) {
            to.press(answer);
        }
    }

    fn pay(&mut self, to: &mut Keyboard) {
        (self.due, self.awaited_until, self.has_answered) = (None, None, true);
        self.owed.drain(..).for_each(|answer| to.press(answer));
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
