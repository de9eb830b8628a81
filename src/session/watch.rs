//! Paces the looks at a local terminal, keeps what they found, and times silence.

use std::time::{Duration, Instant};

use super::{Foreground, after, millis};

/// The kernel has no event for a process blocking on a terminal, so it is asked at this pace, and
/// only while a command runs or waits.
pub(super) const PACE: Duration = millis(150);
/// Nearly every question is printed. So the looks at a silent command are further apart, by as long
/// as its silence has lasted, up to this.
const MOST_SLACK: Duration = millis(4000);
/// One look proves nothing: input, or an end marker, may be on its way.
const CONFIRM: Duration = millis(40);
/// A command that has printed within this time is at work, even if it also reads.
const STILL: Duration = millis(140);
/// Output is judged only once it pauses, so that a flood pays nothing for that.
const PAUSE: Duration = millis(10);
const AFTER_QUESTION: Duration = millis(700);
/// A shell that is neither at its prompt nor behind a program for this many looks is busy itself.
const LOOKS_FOR_PROMPT: u8 = 25;

#[derive(Default)]
pub(super) struct Watch {
    look_at: Option<Instant>,
    /// How much later that look may be.
    slack: Duration,
    looks: u8,
    seen: Option<Foreground>,
    /// How many looks in a row found the terminal being read.
    times_read: u8,
    last_activity: Option<Instant>,
    /// How much has been printed since the last pause.
    unjudged: usize,
    /// The output paused at what looks like a question.
    seems_to_ask: bool,
    /// A wait for input has been reported, and goes on.
    is_reported: bool,
}

impl Watch {
    /// A command was typed, started, or was given input.
    pub(super) fn restart(&mut self, now: Instant) {
        self.look_at_once(now);
        self.look_at = Some(now + PACE);
    }

    pub(super) fn look_at_once(&mut self, now: Instant) {
        *self = Self {
            look_at: Some(now),
            last_activity: Some(now),
            ..Self::default()
        };
    }

    #[inline]
    pub(super) fn on_output(&mut self, now: Instant, length: usize) {
        (self.last_activity, self.slack) = (Some(now), Duration::ZERO);
        self.unjudged = self.unjudged.saturating_add(length);
        // A program that draws a spinner may listen for keys all the while.
        (self.is_reported, self.seems_to_ask, self.times_read) = (false, false, 0);
    }

    pub(super) fn pause_at(&self) -> Option<Instant> {
        self.quiet_at(PAUSE).filter(|_| self.unjudged > 0)
    }

    /// The output has paused. Gives how much of it is new.
    pub(super) fn on_pause(&mut self, seems_to_ask: bool) -> usize {
        self.seems_to_ask = seems_to_ask;
        std::mem::take(&mut self.unjudged)
    }

    /// When silence is taken for a wait for input.
    pub(super) fn hint_at(&self, silence: Duration) -> Option<Instant> {
        self.quiet_at(if self.seems_to_ask {
            silence.min(AFTER_QUESTION)
        } else {
            silence
        })
    }

    pub(super) fn look_now(&mut self, now: Instant) {
        (self.look_at, self.slack) = (Some(now), Duration::ZERO);
    }

    pub(super) fn look_at(&self, may_slacken: bool) -> Option<Instant> {
        let slack = may_slacken.then_some(self.slack);
        Some(self.look_at? + slack.unwrap_or_default())
    }

    /// A look is being asked for. With `is_urgent`, only that keeps a command from being typed.
    pub(super) fn on_look(&mut self, now: Instant, is_urgent: bool) {
        self.look_at = Some(now + if is_urgent { CONFIRM } else { PACE });
        let silence = self.last_activity.map(|since| now - since);
        self.slack = MOST_SLACK.min(silence.unwrap_or_default().saturating_sub(PACE));
        self.looks = self.looks.saturating_add(u8::from(is_urgent));
    }

    pub(super) fn has_looked_in_vain(&self) -> bool {
        self.looks >= LOOKS_FOR_PROMPT
    }

    /// Takes what a look found, and says whether the terminal is surely being read.
    pub(super) fn on_seen(&mut self, now: Instant, seen: &Foreground, has_command: bool) -> bool {
        // Where the kernel cannot tell, an idle shell in front of its terminal is taken to read it.
        self.times_read = match seen.reading.unwrap_or(seen.is_shell && !has_command) {
            true => self.times_read.saturating_add(1),
            false => 0,
        };
        let still_at = self.quiet_at(STILL).filter(|&at| has_command && now < at);
        if self.times_read == 1 {
            self.look_at = Some(now + CONFIRM).max(still_at);
            self.slack = Duration::ZERO;
        }
        self.is_reported &= !self.has_resumed(seen);
        self.seen = Some(seen.clone());
        self.times_read > 1 && still_at.is_none()
    }

    /// Whether a look shows that the wait which was reported is over.
    pub(super) fn has_resumed(&self, seen: &Foreground) -> bool {
        self.is_reported && seen.reading == Some(false)
    }

    pub(super) fn seen(&self) -> Option<&Foreground> {
        self.seen.as_ref()
    }

    /// When there will have been no output or input for this long.
    pub(super) fn quiet_at(&self, silence: Duration) -> Option<Instant> {
        self.last_activity.map(|since| after(since, silence))
    }

    pub(super) fn is_reported(&self) -> bool {
        self.is_reported
    }

    pub(super) fn on_report(&mut self) {
        self.is_reported = true;
    }
}
