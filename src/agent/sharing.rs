//! The calls through which people and other programs share the model's main shell, as they do in a
//! named session.

use std::io;
use std::time::Instant;

use super::calls::{AsyncAgent, LEAST_QUEUEING};
use super::shared_terminal::Shown;
use super::shell::Phase;
use super::{MAIN_SHELL, environment};
use crate::asynchronous::{Running, Shell};
use crate::{Command, Error, Result};

impl AsyncAgent {
    /// The shell in which the model's next command would run, for work of your own such as a file
    /// transfer. It is started if need be.
    ///
    /// # Errors
    ///
    /// If there is no shell, or its login asks a [question](Error::Question).
    pub async fn shell(&self) -> Result<Shell> {
        let ready = self.ready(MAIN_SHELL, Instant::now() + LEAST_QUEUEING);
        ready.await.map_err(|cause| {
            self.state().read(
                |state| match state.shells.get(MAIN_SHELL).map(|it| &it.phase) {
                    Some(Phase::Asking(prompt)) => Error::Question(prompt.clone()),
                    _ => io::Error::other(cause).into(),
                },
            )
        })
    }

    /// Queues a command of your own in that [shell](Self::shell). The allow-list does not apply, and
    /// the model sees neither its text nor its output. Until it ends, the model finds the shell busy.
    /// Its outcome holds no output, so read that with [`Running::next_update`].
    ///
    /// # Errors
    ///
    /// If there is no shell, or the command is refused.
    pub async fn start(&self, command: Command, shown: Shown<'_>) -> Result<Running> {
        let shell = self.shell().await?;
        self.state()
            .update(|state| state.terminal.start(&shell, command, shown))
    }

    /// Waits for the next bytes of a terminal on which a person can watch the main shell. Start with
    /// an `offset` of 0, and go on with the offset that comes back. The last 256 KiB are kept, and
    /// lines end in a bare line feed.
    pub async fn watch(&self, offset: u64) -> (Vec<u8>, u64) {
        let next = self
            .state()
            .wait(None, |state, _| state.terminal.since(offset).into());
        next.await.unwrap_or((Vec::new(), offset))
    }

    /// Takes the keys of a person who [watches](Self::watch). They go to the running command, or to
    /// the login. At a password prompt they are hidden from the model. While nothing runs, they make
    /// up a line that runs as [your own command](Self::start).
    ///
    /// # Errors
    ///
    /// If the shell does not take the keys.
    pub fn type_keys(&self, keys: &[u8]) -> Result<()> {
        self.state().update(|state| {
            self.start_shell(state, MAIN_SHELL)
                .map_err(io::Error::other)?;
            state.on_persons_keys(keys)
        })
    }

    /// Gives the main shell's terminal the columns and rows of a person's, or with `None` its usual size.
    pub fn resize(&self, size: Option<(u16, u16)>) {
        let (cols, rows) = size.unwrap_or(environment::SIZE);
        let shell = (self.state()).read(|state| state.shells.get(MAIN_SHELL)?.outermost().cloned());
        // This fails only for a shell that has ended, which needs no size.
        let _ = shell.map(|shell| shell.resize(cols, rows));
    }
}
