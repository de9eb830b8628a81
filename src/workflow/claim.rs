//! Which runs are using a shell. One with a scratch folder must have it to itself.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::CommandId;
use crate::adapter::handle::Handle;

/// The session, by its address, and the command within which the shell runs.
type ShellKey = (usize, Option<CommandId>);

/// Each claim's shell, and whether it is exclusive.
static CLAIMS: Mutex<Vec<(ShellKey, bool)>> = Mutex::new(Vec::new());

/// It holds on to the shell, so that no other can get the same address.
pub(super) struct Claim(Handle);

impl Claim {
    /// `None` if another run's claim stands in the way.
    pub(super) fn new(shell: &Handle, is_exclusive: bool) -> Option<Self> {
        let mut claims = lock();
        let clashes =
            |&(other, is_too): &(ShellKey, bool)| other == key(shell) && (is_too || is_exclusive);
        if claims.iter().any(clashes) {
            return None;
        }
        claims.push((key(shell), is_exclusive));
        Some(Self(shell.clone()))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = lock();
        if let Some(at) = claims.iter().position(|&(other, _)| other == key(&self.0)) {
            claims.swap_remove(at);
        }
    }
}

fn key(shell: &Handle) -> ShellKey {
    (Arc::as_ptr(&shell.driver).addr(), shell.outer())
}

fn lock() -> MutexGuard<'static, Vec<(ShellKey, bool)>> {
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}
