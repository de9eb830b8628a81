//! `exitmark serve`: speaks the JSON protocol as lines on stdin and stdout.
//!
//! The library's router does the work. This file moves its messages, makes the shells wait for a slow
//! client, and ends them once stdin has ended.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use clap::Parser;
use exitmark::protocol::{MAX_MESSAGE, Router};
use exitmark::tokio::Shell;
use tokio::time::{Instant, sleep_until, timeout};

use crate::runtime;
use crate::shell::ShellArgs;
use crate::stdio::{Lines, Stdout};

/// With this much unwritten, the shells are made to wait.
const OUTPUT_BACKLOG: usize = 64 * 1024;
/// With this much, stdin waits too. Until then a client that is not reading can still interrupt.
const ANSWER_BACKLOG: usize = 4 << 20;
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
    /// Send only what commands print, with no prompt or echo. This is several times faster
    #[arg(long)]
    unwatched: bool,
}

pub(crate) fn main(args: Args) -> ExitCode {
    runtime::run("serve", serve(args))
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    /// Stdin has ended, and commands may finish.
    Grace,
    /// The shells are being ended, and their last messages written.
    Closing,
}

async fn serve(args: Args) -> io::Result<()> {
    let shell = args.shell;
    let router = Router::new(shell.options(), move |_, options| {
        Shell::open(shell.transport(), options)
    });
    let mut router = router.watched(!args.unwatched);
    // Of a line that is too long, this keeps just enough for the router to refuse it.
    let mut lines = Lines::new(MAX_MESSAGE + "\r\n".len());
    let mut stdout = Stdout::new();
    let mut unsent = BytesMut::new();
    let (mut phase, mut deadline) = (Phase::Serving, Instant::now());
    while phase == Phase::Serving || !router.is_empty() || !unsent.is_empty() {
        let takes_lines = phase == Phase::Serving && unsent.len() < ANSWER_BACKLOG;
        let mut message = None;
        tokio::select! {
            next = router.recv(), if unsent.len() < OUTPUT_BACKLOG => message = Some(next),
            line = lines.next(), if takes_lines => match line? {
                Some(line) => message = router.handle_json(&line),
                None => {
                    router.close_when_idle();
                    phase = Phase::Grace;
                    deadline = Instant::now() + Duration::from_secs(args.grace.into());
                }
            },
            count = stdout.write(&unsent), if !unsent.is_empty() => {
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
