//! A shell for one piece of work, which a signal abandons.

use std::process::ExitCode;
use std::time::Duration;

use exitmark::tokio::Shell;
use tokio::time::timeout;

use crate::ending::{Ending, conclude};
use crate::service::{block_on, until_signal};
use crate::shell::ShellArgs;

/// How long the shell gets to tidy up after work that has failed or was abandoned.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) fn run(
    name: &str,
    args: &ShellArgs,
    work: impl AsyncFnOnce(&Shell) -> Ending,
) -> ExitCode {
    let errand = async {
        let shell = Shell::open(args.transport(), args.options())?;
        let ending = until_signal(async {
            shell.ready().await?;
            work(&shell).await
        })
        .await;
        if !matches!(ending, Ok(0)) && shell.dialect().is_some() {
            // It waits behind whatever the work has queued as it was dropped.
            let _ = timeout(PATIENCE, shell.run("")).await;
        }
        shell.close().await;
        ending
    };
    conclude(name, block_on(errand))
}
