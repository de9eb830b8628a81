//! Runs a command as a job in a private tmux server, and ends as the job does.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use clap::Parser;
use exitmark::tmux::{Job, NewPane, Report};
use exitmark::{Error, Status};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// As `env` and `timeout` report a failure of their own.
const NO_STATUS: u8 = 125;
const BROKEN_PIPE: u8 = 141;

/// Runs a command in a tmux pane, streams its output, and exits with its code: 128+n for signal n,
/// and 125 if it has none
#[derive(Parser)]
struct Args {
    /// Print one JSON object at the end, instead of the output
    #[arg(long)]
    json: bool,
    /// Shell code for /bin/sh
    command: OsString,
}

fn main() -> ExitCode {
    let code = run(&Args::parse()).unwrap_or_else(|error| {
        if matches!(&error, Error::Io(cause) if cause.kind() == io::ErrorKind::BrokenPipe) {
            return BROKEN_PIPE;
        }
        eprintln!("tmux_job: {error}");
        NO_STATUS
    });
    code.into()
}

fn run(args: &Args) -> exitmark::Result<u8> {
    // Before the job starts, so that no signal can come between the two.
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let job = Job::start(NewPane::script(&args.command))?;
    let caught = Arc::new(OnceLock::new());
    std::thread::spawn({
        let (job, caught) = (job.clone(), Arc::clone(&caught));
        move || {
            if let Some(signal) = signals.forever().next() {
                caught.get_or_init(|| signal);
                job.close();
                // From here, since the main thread may be stuck on a reader that has stopped.
                std::process::exit(128 + signal);
            }
        }
    });

    let printed = if args.json {
        print_json(&job.wait())
    } else {
        stream(&job)
    };
    let report = job.close();
    if let Some(signal) = caught.get() {
        std::process::exit(128 + signal);
    }
    printed?;
    let code = report.status().code().and_then(|code| code.try_into().ok());
    if code.is_none() {
        eprintln!("tmux_job: no exit status: {}", report.reason());
    }
    Ok(code.unwrap_or(NO_STATUS))
}

fn stream(job: &Job) -> exitmark::Result<()> {
    let mut stdout = io::stdout().lock();
    while let Some(bytes) = job.next_output()? {
        stdout.write_all(&bytes)?;
        stdout.flush()?;
    }
    Ok(())
}

fn print_json(report: &Report) -> exitmark::Result<()> {
    let output = report.output();
    if output.dropped() > 0 {
        eprintln!(
            "tmux_job: finalOutput lacks {} bytes in its middle",
            output.dropped()
        );
    }
    let object = serde_json::json!({
        "reason": report.reason().to_string(),
        "exitCode": match report.status() {
            Status::Code(code) => Some(code),
            _ => None,
        },
        "signal": report.status().signal().map(|signal| signal.to_string()),
        "finalOutput": String::from_utf8_lossy(output.bytes()),
    });
    Ok(writeln!(io::stdout(), "{object}")?)
}
