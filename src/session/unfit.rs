//! Recognises, from its output, a link that exitmark cannot work over: one that changes or swallows
//! markers. The session then fails with the reason, and does not wait for a time-out.
//!
//! Settings within a shell that stand in the way are reported by the shell itself, in a marker.

use memchr::memmem;

use crate::marker::Format;

pub(super) const CAPITALS: &str = "its terminal turns output into capitals, as after `stty olcuc`";
pub(super) const FULL_SCREEN: &str = "it runs within a program that redraws the whole screen, such as \
    tmux or screen";

/// Whether `output` holds a marker that the parser passed over for being in capitals.
pub(super) fn is_in_capitals(output: &[u8], format: &Format) -> bool {
    let opening = format.opening();
    let capitals = opening.to_ascii_uppercase();
    capitals != opening && memmem::find(output, capitals.as_bytes()).is_some()
}

/// Whether `output` leaves the terminal on its alternate screen; `None` if it does not switch.
pub(super) fn is_full_screen(output: &[u8]) -> Option<bool> {
    let [on, off] = [b"\x1b[?1049h", b"\x1b[?1049l"].map(|mode| memmem::rfind(output, mode));
    on.or(off).map(|_| on > off)
}
