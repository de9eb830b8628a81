//! Handles Ctrl-C and other signals during a run: cancels the steps, closes the shell, and removes
//! the container.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use exitmark::Shell;
use exitmark::workflow::Cancel;
use signal_hook::iterator::Signals;

use super::target::Target;

/// How long a cancelled run may take to end. Every way of interrupting a step has been tried by
/// then.
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

pub(crate) struct Shutdown {
    pub(crate) shell: Shell,
    pub(crate) target: Target,
    pub(crate) run: OnceLock<Cancel>,
    signal: OnceLock<i32>,
}

impl Shutdown {
    /// Starts a thread that handles signals. The first one cancels the run. A second one, or one
    /// that comes before the run has started, ends the process at once.
    pub(crate) fn listen(mut signals: Signals, shell: Shell, target: Target) -> Arc<Self> {
        let shutdown = Arc::new(Self {
            shell,
            target,
            run: OnceLock::new(),
            signal: OnceLock::new(),
        });
        let own = Arc::clone(&shutdown);
        thread::spawn(move || {
            for signal in &mut signals {
                let is_first = own.signal.set(signal).is_ok();
                match own.run.get() {
                    Some(run) if is_first => run.cancel(),
                    _ => own.exit(),
                }
                // The main thread may be stuck writing to a reader that has stopped, so the wait is
                // limited.
                let own = Arc::clone(&own);
                thread::spawn(move || {
                    thread::sleep(CANCEL_LIMIT);
                    own.exit()
                });
            }
        });
        shutdown
    }

    /// The exit code for the signal that came, if one did.
    pub(crate) fn code(&self) -> Option<u8> {
        self.signal.get().map(|&signal| 128 + signal as u8)
    }

    pub(crate) fn clean_up(&self) {
        self.shell.close();
        // The container is removed last, because the engine's client could otherwise still create
        // it.
        self.target.remove_container();
    }

    fn exit(&self) -> ! {
        self.clean_up();
        std::process::exit(self.code().unwrap_or(1).into())
    }
}
