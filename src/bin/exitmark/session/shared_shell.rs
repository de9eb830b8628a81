//! Gives each client of a named session its shell, and notices when that shell has been replaced or
//! could never be started.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use exitmark::agent::Agent;
use exitmark::asynchronous::Shell;

use crate::shell::ShellArgs;

/// A session's shell, as all of its clients share it.
pub(super) struct SharedShell {
    pub(super) agent: Agent,
    pub(super) args: ShellArgs,
    /// The shell that a client last got. If that has ended, the next client is told.
    last: Mutex<Option<Shell>>,
    has_never_started: AtomicBool,
}

impl SharedShell {
    pub(super) fn new(agent: Agent, args: ShellArgs) -> Self {
        let (last, has_never_started) = Default::default();
        Self {
            agent,
            args,
            last,
            has_never_started,
        }
    }

    /// Whether the first attempt to start the shell has failed for good.
    pub(super) fn has_never_started(&self) -> bool {
        self.has_never_started.load(Ordering::SeqCst)
    }

    /// Gives the shell, and says whether it replaces one that has ended.
    pub(super) async fn ready(&self) -> Result<(Shell, bool), Box<dyn Error>> {
        let result = self.agent.as_async().shell().await;
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        match result {
            Ok(shell) => {
                let old = last.replace(shell.clone());
                Ok((shell, old.is_some_and(|old| old.exit_status().is_some())))
            }
            Err(error @ exitmark::Error::Question(_)) => {
                let advice = "Nothing has run. Answer it with `exitmark join`, and try again";
                Err(format!("{error}\n{advice}").into())
            }
            Err(error) => {
                self.has_never_started
                    .store(last.is_none(), Ordering::SeqCst);
                Err(error.into())
            }
        }
    }
}
