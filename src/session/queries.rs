//! Stands in for a terminal. fish 4 stalls until it learns the terminal's attributes, and
//! PowerShell until it learns the cursor's position.

use std::time::{Duration, Instant};

use super::{Phase, State, millis};
use crate::wrap::habits::Asks;

/// How long a watcher's real terminal gets to answer first.
const REAL_TERMINAL: Duration = millis(400);
/// A shell that stays silent for this long after Ctrl-C still waits for its answer.
const LOST_ANSWER: Duration = millis(500);
/// The longest wait for queries that a prompt is expected to make.
const EXPECTED: Duration = millis(300);
const MAX_OWED: usize = 16;
const ANSWERS: [(&[u8], &[u8]); 3] = [
    (b"\x1b[c", b"\x1b[?1;2c"),
    (b"\x1b[0c", b"\x1b[?1;2c"),
    (b"\x1b[6n", b"\x1b[1;1R"),
];

#[derive(Default)]
pub(super) struct Queries {
    /// The last four bytes of output.
    window: [u8; 4],
    owed: Vec<&'static [u8]>,
    due: Option<Instant>,
    /// The watcher let the last query go unanswered, so there is no use in waiting.
    unanswered: bool,
    /// The answer to a query that nothing was printed after.
    last: Option<&'static [u8]>,
    repeat_at: Option<Instant>,
    has_answered: bool,
    /// How long the next command waits for the prompt's queries.
    awaited_until: Option<Instant>,
}

impl Queries {
    pub(super) fn timer(&self) -> Option<Instant> {
        let answer = self.due.or(self.repeat_at);
        answer.into_iter().chain(self.awaited_until).min()
    }

    /// Ctrl-C ends fish's wait for an answer, which it then takes for the next prompt's. That one's own
    /// answer would reach the next command, unless it is typed first.
    pub(super) fn await_next(&mut self, now: Instant) {
        self.awaited_until = self.has_answered.then(|| now + EXPECTED);
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.awaited_until.is_some()
    }

    /// Ctrl-C makes a terminal drop the input that has not been read, an answer too.
    pub(super) fn on_ctrl_c(&mut self, now: Instant) {
        if self.last.is_some() && self.due.is_none() {
            self.repeat_at.get_or_insert(now + LOST_ANSWER);
        }
    }

    pub(super) fn on_real_reply(&mut self) {
        self.unanswered = false;
        self.awaited_until = None;
        self.owed.clear();
        self.due = None;
    }
}

impl State {
    #[inline]
    pub(super) fn on_possible_query(&mut self, bytes: &[u8], on_screen: bool) {
        let dialect = match &self.phase {
            Phase::Greeting(handshake) if handshake.is_searching() => None,
            Phase::Greeting(handshake) => handshake.answered_by().or(self.dialect()),
            _ => self.dialect(),
        };
        let may_ask = match dialect.map(|dialect| dialect.habits().asks) {
            None | Some(Asks::Always) => true,
            Some(Asks::AtItsPrompt) => self
                .active
                .as_ref()
                .is_none_or(|active| active.started.is_none() || active.may_have_lost_its_end()),
            Some(Asks::Never) => false,
        };
        (self.queries.last, self.queries.repeat_at) = (None, None);
        if may_ask {
            self.answer_queries(bytes, on_screen);
        }
    }

    fn answer_queries(&mut self, bytes: &[u8], on_screen: bool) {
        let queries = &mut self.queries;
        for &byte in bytes {
            queries.window.rotate_left(1);
            queries.window[3] = byte;
            queries.last = ANSWERS
                .iter()
                .find(|(query, _)| queries.window.ends_with(query))
                .map(|&(_, answer)| answer);
            if !self.link.answers_queries && queries.owed.len() < MAX_OWED {
                queries.owed.extend(queries.last);
            }
        }
        if queries.owed.is_empty() {
            return;
        }
        if on_screen && self.options.watched && !queries.unanswered {
            queries.due.get_or_insert(self.now + REAL_TERMINAL);
        } else {
            self.pay_answers();
        }
    }

    pub(super) fn on_query_timer(&mut self) {
        if self.queries.due.is_some_and(|due| due <= self.now) {
            self.queries.unanswered = true;
            self.pay_answers();
        }
        let queries = &mut self.queries;
        queries.awaited_until.take_if(|until| *until <= self.now);
        let is_due = queries.repeat_at.take_if(|at| *at <= self.now).is_some();
        if let Some(answer) = queries.last.filter(|_| is_due) {
            self.keyboard.press(answer);
        }
    }

    fn pay_answers(&mut self) {
        (self.queries.due, self.queries.awaited_until) = (None, None);
        self.queries.has_answered = true;
        for answer in self.queries.owed.drain(..) {
            self.keyboard.press(answer);
        }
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
