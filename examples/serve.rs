//! Speaks the JSON protocol as lines on standard input and output.

mod support;

use std::io::{self, BufRead, Read};
use std::process::ExitCode;

use clap::Parser;
use exitmark::Options;
use exitmark::protocol::{MAX_MESSAGE, Router, ServerMessage};
use exitmark::tokio::Shell;
use tokio::io::{AsyncWriteExt, Stdout};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

/// Runs shells for a client that writes JSON lines to stdin and reads them from stdout
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    shell: support::ShellArgs,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let result = runtime.and_then(|runtime| {
        let result = runtime.block_on(serve_until_signal(args));
        // Ends the shells, without waiting for a write to a client that has stopped reading.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        eprintln!("serve: {error}");
        ExitCode::FAILURE
    })
}

async fn serve_until_signal(args: Args) -> io::Result<ExitCode> {
    let mut hang_up = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = serve(args) => result.map(|()| ExitCode::SUCCESS),
        _ = hang_up.recv() => Ok(129.into()),
        _ = interrupt.recv() => Ok(130.into()),
        _ = terminate.recv() => Ok(143.into()),
    }
}

async fn serve(args: Args) -> io::Result<()> {
    let mut router = Router::new(Options::new(), move |_, options| {
        Shell::open(args.shell.transport(), options)
    });
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || read_lines(&sender));
    let mut stdout = tokio::io::stdout();
    loop {
        let message = tokio::select! {
            message = router.recv() => Some(message),
            line = lines.recv() => match line {
                Some(line) => router.handle_json(&line),
                None => break,
            },
        };
        if let Some(message) = message {
            send(&mut stdout, &message).await?;
        }
    }
    router.close_all();
    while !router.is_empty() {
        send(&mut stdout, &router.recv().await).await?;
    }
    Ok(())
}

async fn send(stdout: &mut Stdout, message: &ServerMessage) -> io::Result<()> {
    stdout
        .write_all((message.to_json() + "\n").as_bytes())
        .await?;
    stdout.flush().await
}

/// Of a line that is too long, it keeps just enough for the router to refuse it.
fn read_lines(lines: &mpsc::Sender<Vec<u8>>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        (&mut stdin)
            .take(MAX_MESSAGE as u64 + 1)
            .read_until(b'\n', &mut line)?;
        if line.len() > MAX_MESSAGE && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
        }
        if line.is_empty() || lines.blocking_send(line).is_err() {
            return Ok(());
        }
    }
}
