//! Types no faster than the pane's program reads.
//!
//! tmux takes any amount of input, and keeps feeding it to the terminal while it is not reading
//! the echo. Linux then delays that echo, and it turns up inside the command's output.

use std::io;
use std::time::{Duration, Instant};

use super::watch::Watch;

/// How much is typed between two looks, and how much may be unread at each. Together they stay
/// within a terminal's buffer.
const WINDOW: usize = 2048;
const FIRST_RETRY: Duration = Duration::from_millis(1);
const LAST_RETRY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Pace {
    typed: usize,
    wait: Duration,
    /// When to look again at a terminal that was full.
    pub(super) retry_at: Option<Instant>,
}

impl Pace {
    pub(super) fn type_some(&mut self, watch: &mut Watch, bytes: &[u8]) -> io::Result<usize> {
        if self.typed == WINDOW {
            if !watch.is_caught_up() || self.retry_at.is_some() {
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
            watch.catch_up();
        }
        Ok(count)
    }
}
