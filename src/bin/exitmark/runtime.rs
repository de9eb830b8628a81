//! Runs a subcommand on a tokio runtime, and ends it when SIGHUP, SIGINT or SIGTERM comes.

use std::io;
use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};

/// Runs `work`, and then ends its shells.
pub(crate) fn block_on<T, E: From<io::Error>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // This does not wait for a write to a client that has stopped reading.
    runtime.shutdown_background();
    result
}

/// Gives the code of `work`. If a signal comes first, it drops `work` and gives that signal's code.
pub(crate) async fn until_signal<E: From<io::Error>>(
    work: impl Future<Output = Result<u8, E>>,
) -> Result<u8, E> {
    let mut hang_up = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = work => result,
        _ = hang_up.recv() => Ok(129),
        _ = interrupt.recv() => Ok(130),
        _ = terminate.recv() => Ok(143),
    }
}

/// Runs a server on standard input and output, until it ends or a signal comes.
pub(crate) fn run(name: &str, serve: impl Future<Output = io::Result<()>>) -> ExitCode {
    let code = block_on(until_signal(async { serve.await.map(|()| 0) }));
    code.map_or_else(
        |error| {
            eprintln!("{name}: {error}");
            ExitCode::FAILURE
        },
        ExitCode::from,
    )
}
