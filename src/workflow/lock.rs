//! Records which runs are using which shell. Runs can normally share a shell, but a run with a
//! scratch folder changes the shell's working folder, and so needs an exclusive lock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::CommandId;
use crate::adapter::handle::Handle;

/// Identifies a shell by its session's address and, if it is nested, by the command that started
/// it.
type ShellKey = (usize, Option<CommandId>);

/// The shell of each lock that is held, and whether the lock is exclusive.
static LOCKS: Mutex<Vec<(ShellKey, bool)>> = Mutex::new(Vec::new());

/// A run's lock on a shell. It keeps the shell alive, so that no other shell can get the same
/// address.
pub(super) struct ShellLock(Handle);

impl ShellLock {
    /// Takes the lock, or returns `None` if it conflicts with another run's.
    pub(super) fn new(shell: &Handle, is_exclusive: bool) -> Option<Self> {
        let mut locks = lock();
        let clashes =
            |&(other, is_too): &(ShellKey, bool)| other == key(shell) && (is_too || is_exclusive);
        if locks.iter().any(clashes) {
            return None;
        }
        locks.push((key(shell), is_exclusive));
        Some(Self(shell.clone()))
    }
}

impl Drop for ShellLock {
    fn drop(&mut self) {
        let mut locks = lock();
        if let Some(at) = locks.iter().position(|&(other, _)| other == key(&self.0)) {
            locks.swap_remove(at);
        }
    }
}

fn key(shell: &Handle) -> ShellKey {
    (Arc::as_ptr(&shell.driver).addr(), shell.outer())
}

fn lock() -> MutexGuard<'static, Vec<(ShellKey, bool)>> {
    LOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}
