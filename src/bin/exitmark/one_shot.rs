//! Opens a shell for a subcommand that does one piece of work, such as `put` or `attach`, and closes
//! it afterwards. A signal abandons the work, but the shell still gets time to clean up.

use std::process::ExitCode;
use std::time::Duration;

use exitmark::tokio::Shell;
use tokio::time::timeout;

use crate::exit::{ExitResult, conclude};
use crate::runtime::{block_on, until_signal};
use crate::shell::ShellArgs;

/// How long the shell gets to tidy up after work that has failed or was abandoned.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) fn run(
    name: &str,
    args: &ShellArgs,
    work: impl AsyncFnOnce(&Shell) -> ExitResult,
) -> ExitCode {
    let subcommand = async {
        let shell = Shell::open(args.transport(), args.options())?;
        let result = until_signal(async {
            shell.ready().await?;
            work(&shell).await
        })
        .await;
        if !matches!(result, Ok(0)) && shell.dialect().is_some() {
            // This empty command waits behind any clean-up that the work queued when it was dropped.
            let _ = timeout(PATIENCE, shell.run("")).await;
        }
        shell.close().await;
        result
    };
    conclude(name, block_on(subcommand))
}
