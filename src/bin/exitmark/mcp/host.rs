//! The shell, which starts on its first use and again whenever it has ended.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use exitmark::tokio::Shell;
use exitmark::{Command, Error};
use tokio::sync::watch;

use crate::shell::ShellArgs;

/// Wide enough for most tables, and small enough for a screen to fit an answer.
const SIZE: (u16, u16) = (160, 40);
/// For the `cd` with which a shell starts.
const CD_TIME: Duration = Duration::from_secs(30);

/// The shell's last known folder.
pub(super) type Folder = Arc<watch::Sender<Option<PathBuf>>>;

pub(super) struct Host {
    args: ShellArgs,
    shell: Option<Shell>,
    /// The shell has answered, and has been sent to the folder.
    is_settled: bool,
    /// A shell has been replaced, and no answer has said so.
    has_restarted: bool,
    pub(super) folder: Folder,
}

impl Host {
    pub(super) fn new(args: ShellArgs) -> Self {
        Self {
            args,
            shell: None,
            is_settled: false,
            has_restarted: false,
            folder: Folder::default(),
        }
    }

    /// A shell that takes commands.
    ///
    /// `Options::restart` would not do: it cannot replace a shell that we have had to close, and
    /// knows no folder on another machine.
    pub(super) async fn shell(&mut self) -> Result<Shell, Error> {
        let shell = match self.living() {
            Some(shell) => shell.clone(),
            None => {
                self.has_restarted |= std::mem::take(&mut self.is_settled);
                let transport = self.args.transport().size(SIZE.0, SIZE.1);
                let shell = Shell::open(transport, self.args.options().timeout(CD_TIME))?;
                self.shell.insert(shell).clone()
            }
        };
        if !self.is_settled {
            match self.settle(&shell).await {
                Ok(()) => self.is_settled = true,
                Err(question @ Error::Question(_)) => return Err(question),
                Err(error) => {
                    self.shell = None;
                    return Err(error);
                }
            }
        }
        Ok(shell)
    }

    async fn settle(&self, shell: &Shell) -> Result<(), Error> {
        shell.ready().await?;
        let last = self.folder.borrow().clone();
        let cd = last.zip(shell.dialect()).map(|(folder, dialect)| {
            [
                b"cd ",
                &*dialect.quote(folder.as_os_str().as_encoded_bytes()),
            ]
            .concat()
        });
        // If the folder has gone, the shell stays where it is, and the answer names that one.
        let moved = shell.run(Command::new(cd.unwrap_or_default())).await?;
        self.folder.send_replace(moved.cwd().map(PathBuf::from));
        Ok(())
    }

    fn living(&self) -> Option<&Shell> {
        self.shell
            .as_ref()
            .filter(|shell| shell.exit_status().is_none())
    }

    /// The program that has not given a shell yet, as while `ssh` asks for a password.
    pub(super) fn login(&self) -> Option<&Shell> {
        self.living()
            .filter(|shell| !self.is_settled && shell.dialect().is_none())
    }

    pub(super) fn take_restart(&mut self) -> bool {
        std::mem::take(&mut self.has_restarted)
    }
}
