//! The trait for a connection to one shell. A pseudo-terminal, pipes, a tmux pane and a caller's own
//! connection each implement it, so the driver and the event loops work with any of them.

use std::io;
use std::path::Path;
use std::task::Waker;
use std::time::Instant;

use super::Result;
use crate::Status;
use crate::session::{Action, Foreground, Link, Session};
use crate::sys::{Descriptor, Interest, Size};

/// A connection to one started shell. No method blocks for long. Dropping it leaves nothing behind.
///
/// An event loop learns that there is work from the port's descriptors, its timer, or a waker.
pub(crate) trait Port: Send {
    fn link(&self) -> Link;

    /// What to wait on. A descriptor's place in this list is its *slot*; the list never changes.
    fn descriptors(&self) -> Vec<Descriptor> {
        Vec::new()
    }

    /// What to wait for on a slot, given that the driver `wants` output or has input left to write.
    fn interest(&self, _slot: usize, wants: Interest) -> Interest {
        wants
    }

    /// Reads from a slot into the session, once. It gives the status if the shell has ended and
    /// its last output has been passed on, and `WouldBlock` if there was nothing to read.
    fn read(
        &mut self,
        _slot: usize,
        _buffer: &mut [u8],
        _session: &mut Session,
        _now: Instant,
    ) -> io::Result<Option<Status>> {
        Err(io::ErrorKind::WouldBlock.into())
    }

    /// Types some of `bytes`, and says how many.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize>;

    /// Writes what the port itself has buffered, and says whether some is left.
    fn flush(&mut self) -> bool {
        false
    }

    /// When [`poll`](Self::poll) is due at the latest.
    fn timer(&self) -> Option<Instant> {
        None
    }

    /// The event loop is about to sleep. Wake `waker` when there is work that no descriptor shows.
    fn register_waker(&mut self, _waker: &Waker, _wants: Interest) {}

    /// Does the work that no descriptor shows. The event loop calls this whenever it wakes up. It
    /// gives the status as [`read`](Self::read) does.
    fn poll(&mut self, _session: &mut Session, _now: Instant, _may_read: bool) -> Option<Status> {
        None
    }

    /// Carries out a signal or an inspection.
    fn act(&mut self, action: &Action) -> Option<Foreground>;

    fn resize(&mut self, size: Size) -> io::Result<()>;

    /// Sets the terminal's height in pixels, where that can be done. A resize sets it back to 0.
    fn set_pixel_height(&mut self, _height: u16) {}

    /// What hanging up does to the processes that the shell has left running. `local_shell` is the
    /// shell's process id, if it runs on this machine.
    fn leftovers(&mut self, local_shell: Option<u32>) -> Leftovers;

    /// Asks the shell to end. The port tells when it has.
    fn hang_up(&mut self, has_command: bool);

    /// Ends it now.
    fn kill(&mut self) -> Status;
}

/// Starts a shell again: in the given folder and at the given size, or else as at first.
pub(crate) type Reopen =
    Box<dyn FnMut(Option<&Path>, Option<Size>) -> Result<Box<dyn Port>> + Send>;

/// What becomes of a shell's other processes when its port hangs up.
pub(crate) enum Leftovers {
    /// They stay, as the shell itself does.
    Stay,
    /// They end with the shell. This holds whether there are any, if the port can tell.
    End(Option<bool>),
}
