//! The handle with which another thread or task cancels a run. It remembers the commands that the
//! run has started, so that it can interrupt them even while nobody is reading the run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::adapter::handle::CommandHandle;
use crate::adapter::opaque_debug;

/// Cancels one run of a workflow, from any thread or task.
///
/// ```
/// # #[cfg(feature = "pty")] {
/// use exitmark::{Shell, workflow::Workflow};
///
/// let run = Workflow::new().step("wait", "sleep 600").start(&Shell::spawn("sh")?);
/// let handle = run.cancel_handle();
/// std::thread::spawn(move || handle.cancel());
/// assert!(run.wait().cancelled());
/// # }
/// # Ok::<(), exitmark::Error>(())
/// ```
#[derive(Clone)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_requested: bool,
    commands: Vec<Weak<CommandHandle>>,
}

impl Cancel {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// Interrupts the running steps and skips the rest. It returns at once; the run still reports
    /// every step and removes its scratch folder. Calling it again, or late, does nothing.
    pub fn cancel(&self) {
        let mut state = self.lock();
        if !std::mem::replace(&mut state.is_requested, true) {
            let commands = state.commands.iter().filter_map(Weak::upgrade);
            commands.for_each(|command| command.interrupt());
        }
    }

    pub(super) fn is_requested(&self) -> bool {
        self.lock().is_requested
    }

    /// Remembers `command` for a later cancel, or interrupts it now if the run is already
    /// cancelled.
    pub(super) fn register(&self, command: &Arc<CommandHandle>) {
        let mut state = self.lock();
        state.commands.retain(|other| other.strong_count() > 0);
        state.commands.push(Arc::downgrade(command));
        if state.is_requested {
            command.interrupt();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

opaque_debug!(Cancel);
