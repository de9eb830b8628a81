//! Slows down typing into a pane, so that it goes no faster than the pane's program reads.
//!
//! tmux takes any amount of input, and keeps feeding it to the terminal while it is not reading
//! the echo. Linux then delays that echo, and it turns up inside the command's output.

use std::io;
use std::time::{Duration, Instant};

use super::watch::PaneWatcher;

/// How much is typed between two checks of the terminal, and how much may be unread at each check.
/// Together they fit in a terminal's input buffer.
const WINDOW: usize = 2048;
const FIRST_RETRY: Duration = Duration::from_millis(1);
const LAST_RETRY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Throttle {
    typed: usize,
    wait: Duration,
    /// When to check again a terminal that was full.
    pub(super) retry_at: Option<Instant>,
}

impl Throttle {
    pub(super) fn type_some(&mut self, watch: &mut PaneWatcher, bytes: &[u8]) -> io::Result<usize> {
        if self.typed == WINDOW {
            if !watch.is_input_confirmed() || self.retry_at.is_some() {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let unread = watch
                .open_terminal()
                .and_then(|fd| rustix::io::ioctl_fionread(fd).ok());
            if unread.is_some_and(|unread| unread >= WINDOW as u64) {
                self.wait = (self.wait * 2).clamp(FIRST_RETRY, LAST_RETRY);
                self.retry_at = Some(Instant::now() + self.wait);
                return Err(io::ErrorKind::WouldBlock.into());
            }
            *self = Self::default();
        }
        let count = watch.type_some(&bytes[..bytes.len().min(WINDOW - self.typed)])?;
        self.typed += count;
        if self.typed == WINDOW {
            watch.request_confirmation();
        }
        Ok(count)
    }
}
