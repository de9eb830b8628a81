//! Ending on a signal, and leaving nothing behind.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use exitmark::Shell;
use exitmark::workflow::Cancel;
use signal_hook::iterator::Signals;

use super::place::Place;

/// Longer than all means of interrupting a step take together.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Stop {
    pub(crate) shell: Shell,
    pub(crate) place: Place,
    pub(crate) run: OnceLock<Cancel>,
    signal: OnceLock<i32>,
}

impl Stop {
    /// The first signal cancels the run. A second, or one before the run, ends all at once.
    pub(crate) fn listen(mut signals: Signals, shell: Shell, place: Place) -> Arc<Self> {
        let stop = Arc::new(Self {
            shell,
            place,
            run: OnceLock::new(),
            signal: OnceLock::new(),
        });
        let own = Arc::clone(&stop);
        thread::spawn(move || {
            for signal in &mut signals {
                let is_first = own.signal.set(signal).is_ok();
                match own.run.get() {
                    Some(run) if is_first => run.cancel(),
                    _ => own.exit(),
                }
                // The main thread may be stuck on a reader that has stopped.
                let own = Arc::clone(&own);
                thread::spawn(move || {
                    thread::sleep(PATIENCE);
                    own.exit()
                });
            }
        });
        stop
    }

    /// The exit code for the signal that came, if one did.
    pub(crate) fn code(&self) -> Option<u8> {
        self.signal.get().map(|&signal| 128 + signal as u8)
    }

    pub(crate) fn clean_up(&self) {
        self.shell.close();
        // Last, and so after the client has gone: it could otherwise still create the container.
        self.place.clear();
    }

    fn exit(&self) -> ! {
        self.clean_up();
        std::process::exit(self.code().unwrap_or(1).into())
    }
}
