//! Watches for a command that is waiting for input.
//!
//! On a local terminal the kernel can say whether a process is blocked in a read, so this decides when
//! to ask it, and keeps the last answer. On any link, it also times how long the command has been
//! silent.

use std::time::{Duration, Instant};

use super::{Foreground, after, millis};

/// The kernel has no event for a process blocking on a terminal, so it is asked at this pace, and
/// only while a command runs or waits.
pub(super) const PACE: Duration = millis(150);
/// Nearly every question is printed. So a silent command is inspected more seldom: the pause grows with
/// its silence, up to this.
const LONGEST_DELAY: Duration = millis(4000);
/// A read must be seen twice, this far apart, since input or an end marker may be on its way.
const CONFIRM: Duration = millis(40);
/// A command that has printed within this time is at work, even if it also reads.
const STILL: Duration = millis(140);
/// Output is judged only after this pause, so that a flood of it costs nothing.
const PAUSE: Duration = millis(10);
const AFTER_QUESTION: Duration = millis(700);
/// If this many inspections find the shell neither at its prompt nor behind a program, it is busy
/// itself.
const INSPECTIONS_FOR_PROMPT: u8 = 25;

#[derive(Default)]
pub(super) struct TerminalMonitor {
    inspect_at: Option<Instant>,
    /// How much later the next inspection may be, if nothing urgent waits for it.
    delay: Duration,
    inspections: u8,
    seen: Option<Foreground>,
    /// How many inspections in a row have found the terminal being read.
    times_read: u8,
    last_activity: Option<Instant>,
    /// How much has been printed since the last pause.
    unjudged: usize,
    /// The output paused at what looks like a question.
    seems_to_ask: bool,
    /// A wait for input has been reported, and goes on.
    is_reported: bool,
}

impl TerminalMonitor {
    /// Starts afresh, because a command was typed, has started, or was given input.
    pub(super) fn restart(&mut self, now: Instant) {
        self.inspect_at_once(now);
        self.inspect_at = Some(now + PACE);
    }

    pub(super) fn inspect_at_once(&mut self, now: Instant) {
        *self = Self {
            inspect_at: Some(now),
            last_activity: Some(now),
            ..Self::default()
        };
    }

    #[inline]
    pub(super) fn on_output(&mut self, now: Instant, length: usize) {
        (self.last_activity, self.delay) = (Some(now), Duration::ZERO);
        self.unjudged = self.unjudged.saturating_add(length);
        // A program that draws a spinner may listen for keys all the while.
        (self.is_reported, self.seems_to_ask, self.times_read) = (false, false, 0);
    }

    pub(super) fn pause_at(&self) -> Option<Instant> {
        self.quiet_at(PAUSE).filter(|_| self.unjudged > 0)
    }

    /// Notes that the output has paused, and returns how much of it is new.
    pub(super) fn on_pause(&mut self, seems_to_ask: bool) -> usize {
        self.seems_to_ask = seems_to_ask;
        std::mem::take(&mut self.unjudged)
    }

    /// When silence will be taken as a sign that the command waits for input.
    pub(super) fn hint_at(&self, silence: Duration) -> Option<Instant> {
        self.quiet_at(if self.seems_to_ask {
            silence.min(AFTER_QUESTION)
        } else {
            silence
        })
    }

    pub(super) fn inspect_now(&mut self, now: Instant) {
        (self.inspect_at, self.delay) = (Some(now), Duration::ZERO);
    }

    pub(super) fn inspect_at(&self, may_delay: bool) -> Option<Instant> {
        let delay = may_delay.then_some(self.delay);
        Some(self.inspect_at? + delay.unwrap_or_default())
    }

    /// Notes that an inspection is asked for. With `is_urgent`, a command is waiting for its result.
    pub(super) fn on_inspect(&mut self, now: Instant, is_urgent: bool) {
        self.inspect_at = Some(now + if is_urgent { CONFIRM } else { PACE });
        let silence = self.last_activity.map(|since| now - since);
        self.delay = LONGEST_DELAY.min(silence.unwrap_or_default().saturating_sub(PACE));
        self.inspections = self.inspections.saturating_add(u8::from(is_urgent));
    }

    pub(super) fn has_inspected_in_vain(&self) -> bool {
        self.inspections >= INSPECTIONS_FOR_PROMPT
    }

    /// Takes the result of an inspection, and says whether the terminal is surely being read.
    pub(super) fn on_seen(&mut self, now: Instant, seen: &Foreground, has_command: bool) -> bool {
        // Where the kernel cannot tell, an idle shell in the foreground is taken to be reading.
        self.times_read = match seen.reading.unwrap_or(seen.is_shell && !has_command) {
            true => self.times_read.saturating_add(1),
            false => 0,
        };
        let still_at = self.quiet_at(STILL).filter(|&at| has_command && now < at);
        if self.times_read == 1 {
            self.inspect_at = Some(now + CONFIRM).max(still_at);
            self.delay = Duration::ZERO;
        }
        self.is_reported &= !self.has_resumed(seen);
        self.seen = Some(seen.clone());
        self.times_read > 1 && still_at.is_none()
    }

    /// Whether an inspection shows that the reported wait for input is over.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_counts_once_it_is_seen_twice_with_no_output_between() {
        let (now, mut monitor) = (Instant::now(), TerminalMonitor::default());
        let reading = Foreground {
            reading: Some(true),
            ..Foreground::default()
        };
        monitor.restart(now);
        assert!(!monitor.on_seen(now + PACE, &reading, true));
        monitor.on_output(now + PACE, 1);
        assert!(!monitor.on_seen(now + 2 * PACE, &reading, true));
        assert!(monitor.on_seen(now + 3 * PACE, &reading, true));
    }

    #[test]
    fn a_silent_command_is_inspected_more_seldom_unless_something_waits() {
        let (now, mut monitor) = (Instant::now(), TerminalMonitor::default());
        monitor.restart(now);
        let later = now + 10 * LONGEST_DELAY;
        monitor.on_inspect(later, false);
        assert_eq!(monitor.inspect_at(true), Some(later + PACE + LONGEST_DELAY));
        assert_eq!(monitor.inspect_at(false), Some(later + PACE));
    }
}
