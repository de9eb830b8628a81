//! Acts on the signals that `run` gets. SIGINT interrupts the command, SIGTERM and SIGHUP close the
//! shell, and SIGWINCH passes on the terminal's new size.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use exitmark::Shell;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};

use super::terminal;

#[derive(Clone, Default)]
pub(super) struct Signals(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    shell: Option<Shell>,
    exit_code: Option<u8>,
}

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let mut incoming =
            signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGWINCH])?;
        let signals = Self::default();
        let own = signals.clone();
        std::thread::spawn(move || incoming.forever().for_each(|signal| own.handle(signal)));
        Ok(signals)
    }

    /// Makes this the shell that signals act on. If one has come already, the shell is closed.
    pub(super) fn act_on(&self, shell: &Shell) {
        self.lock().shell = Some(shell.clone());
        if self.exit_code().is_some() {
            shell.close();
        }
    }

    /// The code to exit with, once a signal has asked `run` to end.
    pub(super) fn exit_code(&self) -> Option<u8> {
        self.lock().exit_code
    }

    fn handle(&self, signal: i32) {
        if signal != SIGWINCH {
            self.lock().exit_code = Some(128 + signal as u8);
        }
        let Some(shell) = self.lock().shell.clone() else {
            return;
        };
        match signal {
            // A shell that has gone needs no size.
            SIGWINCH => drop(terminal::size().map(|(cols, rows)| shell.resize(cols, rows))),
            SIGINT if shell.dialect().is_some() => shell.interrupt(),
            _ => drop(shell.close()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
