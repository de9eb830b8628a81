//! Speaks the JSON protocol as lines on standard input and output.

use std::io::{self, BufRead, Read};
use std::process::ExitCode;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use clap::Parser;
use exitmark::protocol::{MAX_MESSAGE, Router};
use exitmark::tokio::Shell;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use crate::service;
use crate::shell::ShellArgs;

/// With this much unwritten, the shells are made to wait.
const OUTPUT_BACKLOG: usize = 64 * 1024;
/// With this much, stdin waits too. Until then a client that is not reading can still interrupt.
const ANSWER_BACKLOG: usize = 4 << 20;
/// The most that is written at once, so that a slow reader is seen to make progress.
const CHUNK: usize = 16 * 1024;
/// After the end of stdin and the grace, how long the client may go without reading.
const PATIENCE: Duration = Duration::from_secs(5);

/// Runs shells for a client that writes JSON lines to stdin and reads them from stdout
#[derive(Parser)]
pub(crate) struct Args {
    #[command(flatten)]
    shell: ShellArgs,
    /// At the end of stdin, how long commands get to finish before their shells are ended
    #[arg(long, value_name = "SECONDS", default_value_t = 2)]
    grace: u32,
}

pub(crate) fn main(args: Args) -> ExitCode {
    service::run("serve", serve(args))
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    /// Stdin has ended, and commands may finish.
    Grace,
    /// The shells are being ended, and their last messages written.
    Closing,
}

async fn serve(Args { shell, grace }: Args) -> io::Result<()> {
    let mut router = Router::new(shell.options(), move |_, options| {
        Shell::open(shell.transport(), options)
    });
    let (sender, mut lines) = mpsc::channel(1);
    // Not tokio's stdin, whose pending read would keep the runtime from ending.
    std::thread::spawn(move || {
        read_lines(&sender).or_else(|error| sender.blocking_send(Err(error)))
    });
    let mut stdout = tokio::io::stdout();
    let mut unsent = BytesMut::new();
    let (mut phase, mut deadline) = (Phase::Serving, Instant::now());
    while phase == Phase::Serving || !router.is_empty() || !unsent.is_empty() {
        let takes_lines = phase == Phase::Serving && unsent.len() < ANSWER_BACKLOG;
        let mut message = None;
        tokio::select! {
            next = router.recv(), if unsent.len() < OUTPUT_BACKLOG => message = Some(next),
            line = lines.recv(), if takes_lines => match line {
                Some(line) => message = router.handle_json(&line?),
                None => {
                    router.close_when_idle();
                    phase = Phase::Grace;
                    deadline = Instant::now() + Duration::from_secs(grace.into());
                }
            },
            count = stdout.write(&unsent[..unsent.len().min(CHUNK)]), if !unsent.is_empty() => {
                unsent.advance(count?);
                if phase == Phase::Closing {
                    deadline = Instant::now() + PATIENCE;
                }
            }
            () = sleep_until(deadline), if phase != Phase::Serving => {
                if phase == Phase::Closing && !unsent.is_empty() {
                    return Err(not_reading());
                }
                router.close_all();
                (phase, deadline) = (Phase::Closing, Instant::now() + PATIENCE);
            }
        }
        if let Some(message) = message {
            unsent.extend_from_slice((message.to_json() + "\n").as_bytes());
        }
    }
    let flushed = timeout(PATIENCE, stdout.flush()).await;
    flushed.map_err(|_| not_reading())?
}

fn not_reading() -> io::Error {
    io::Error::other("stdin has ended and nothing reads stdout; the last messages are dropped")
}

/// Of a line that is too long, it keeps just enough for the router to refuse it.
fn read_lines(lines: &mpsc::Sender<io::Result<Vec<u8>>>) -> io::Result<()> {
    const LONGEST: usize = MAX_MESSAGE + "\r\n".len();
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        (&mut stdin)
            .take(LONGEST as u64)
            .read_until(b'\n', &mut line)?;
        if line.len() == LONGEST && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
        }
        if line.is_empty() || lines.blocking_send(Ok(line)).is_err() {
            return Ok(());
        }
    }
}
