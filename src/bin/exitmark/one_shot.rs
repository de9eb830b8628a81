//! Opens a shell for a subcommand that does one piece of work, such as `put` or `attach`, and closes
//! it afterwards. A signal abandons the work, but the shell still gets time to clean up.

use std::process::ExitCode;
use std::time::Duration;

use exitmark::tokio::Shell;
use tokio::time::timeout;

use crate::connect::{Attempt, may_retry};
use crate::exit::{ExitResult, conclude};
use crate::runtime::{block_on, until_signal};

/// How long the shell gets to tidy up after work that has failed or was abandoned.
const PATIENCE: Duration = Duration::from_secs(5);

/// Does the work in the shell of the first attempt that gives one.
pub(crate) fn run(
    name: &str,
    attempts: Vec<Attempt>,
    work: impl AsyncFnOnce(&Shell) -> ExitResult,
) -> ExitCode {
    let subcommand = async {
        let mut opened = None;
        let result = until_signal(async {
            let shell = connect(name, attempts, &mut opened).await?;
            work(shell).await
        })
        .await;
        let Some(shell) = opened else {
            return result;
        };
        if !matches!(result, Ok(0)) && shell.dialect().is_some() {
            // This empty command waits behind any clean-up that the work queued when it was dropped.
            let _ = timeout(PATIENCE, shell.run("")).await;
        }
        shell.close().await;
        result
    };
    conclude(name, block_on(subcommand))
}

/// Keeps the shell in `opened` from the start, so that it can be closed if this is abandoned.
async fn connect<'a>(
    name: &str,
    attempts: Vec<Attempt>,
    opened: &'a mut Option<Shell>,
) -> exitmark::Result<&'a Shell> {
    let mut attempts = attempts.into_iter();
    while let Some(attempt) = attempts.next() {
        let shell = opened.insert(Shell::open(attempt.transport, attempt.options)?);
        match shell.ready().await {
            Ok(()) => break,
            Err(error) if attempts.len() > 0 && may_retry(name, &error) => shell.close().await,
            Err(error) => return Err(error),
        };
    }
    Ok(opened.as_ref().expect("there is always an attempt"))
}
