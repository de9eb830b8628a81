//! Runs each argument in turn in one shell. Standard output is exactly the commands' bytes.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use clap::Parser;
use exitmark::{Command, Outcome, Shell, Stream, Update};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::ending::{Ending, NO_STATUS, code_of, conclude, seconds};
use crate::shell::ShellArgs;

/// Runs each COMMAND in turn in one shell, and exits with the first failure's code (124 on time-out)
#[derive(Parser)]
pub(crate) struct Args {
    #[command(flatten)]
    shell: ShellArgs,
    /// Interrupt a command after this long
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    /// Go on after a failure
    #[arg(long)]
    keep_going: bool,
    /// Print a line of JSON per command instead of its output
    #[arg(long)]
    json: bool,
    /// Shell code; quote each, as in 'ls -l'
    #[arg(required = true, value_name = "COMMAND")]
    commands: Vec<OsString>,
}

pub(crate) fn main(args: &Args) -> ExitCode {
    conclude("run", run(args))
}

fn run(args: &Args) -> Ending {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    // Without `--json` the output is passed on, and need not be kept.
    let limit = if args.json { 1 << 20 } else { 0 };
    let shell = Shell::open(
        args.shell.transport(),
        args.shell
            .options()
            .timeout(args.timeout)
            .capture_limit(limit),
    )?;
    let signalled = Arc::new(AtomicU8::new(0));
    let (for_signals, flag) = (shell.clone(), Arc::clone(&signalled));
    std::thread::spawn(move || {
        for signal in &mut signals {
            flag.store(128 + signal as u8, Ordering::Relaxed);
            match signal {
                SIGINT if for_signals.dialect().is_some() => for_signals.interrupt(),
                _ => drop(for_signals.close()),
            }
        }
    });
    let result = run_all(args, &shell, &signalled);
    shell.close();
    match signalled.load(Ordering::Relaxed) {
        code @ 1.. if result.is_err() || code != 130 => Ok(code),
        _ => result,
    }
}

fn run_all(args: &Args, shell: &Shell, signalled: &AtomicU8) -> Ending {
    shell.ready()?;
    let mut first_failure = None;
    for text in &args.commands {
        if let code @ 1.. = signalled.load(Ordering::Relaxed) {
            return Ok(first_failure.unwrap_or(code));
        }
        let shown = text.to_string_lossy();
        let outcome = match run_one(shell, Command::new(text.as_encoded_bytes()), args.json) {
            Ok(outcome) => outcome,
            Err(exitmark::Error::Io(error)) => return Err(error.into()),
            Err(error) => {
                if let exitmark::Error::NoStatus { partial, .. } = &error {
                    report(args, &shown, partial)?;
                }
                eprintln!("run: {}: {error}", shown.escape_debug());
                return Ok(first_failure.unwrap_or(NO_STATUS));
            }
        };
        report(args, &shown, &outcome)?;
        if !outcome.success() {
            first_failure.get_or_insert(code_of(outcome.status(), outcome.timed_out()));
            if !args.keep_going || outcome.still_running() {
                break;
            }
        }
    }
    Ok(first_failure.unwrap_or(0))
}

fn run_one(shell: &Shell, command: Command, quiet: bool) -> exitmark::Result<Outcome> {
    if quiet {
        return shell.run(command);
    }
    let running = shell.start(command.interrupt_on_timeout(true))?;
    let mut stdout = io::stdout().lock();
    let mut has_asked = false;
    loop {
        match running.next_update()? {
            Update::Output(Stream::Stdout, bytes) => {
                stdout.write_all(&bytes).and_then(|()| stdout.flush())?
            }
            Update::Output(Stream::Stderr, bytes) => io::stderr().write_all(&bytes)?,
            Update::AwaitingInput(prompt) if prompt.is_certain() && !has_asked => {
                has_asked = true;
                eprintln!("\nrun: it waits for input, and `run` passes none on; Ctrl-C stops it");
            }
            Update::Finished(outcome) => return Ok(outcome),
            Update::Unstoppable => return running.wait(),
            _ => {}
        }
    }
}

fn report(args: &Args, command: &str, outcome: &Outcome) -> io::Result<()> {
    if !args.json {
        let timed_out = if outcome.timed_out() {
            "timed out, "
        } else {
            ""
        };
        let (status, duration) = (outcome.status(), outcome.duration());
        let command: String = command
            .chars()
            .flat_map(|c| {
                if c.is_control() {
                    c.escape_default().collect()
                } else {
                    vec![c]
                }
            })
            .collect();
        let status: String = match outcome.still_running() {
            true => "not stopped".into(),
            false => status.to_string(),
        };
        return writeln!(
            io::stderr(),
            "[{timed_out}{status}, {duration:.1?}] {command}"
        );
    }
    let mut line = serde_json::json!({
        "command": command,
        "exitCode": outcome.status().code(),
        "timedOut": outcome.timed_out(),
        "durationMs": u64::try_from(outcome.duration().as_millis()).unwrap_or(u64::MAX),
        "cwd": outcome.cwd().map(|cwd| cwd.to_string_lossy()),
        "output": outcome.text(),
    });
    if outcome.still_running() {
        line["stillRunning"] = true.into();
    }
    if !outcome.stderr().bytes().is_empty() {
        line["stderr"] = outcome.stderr().text().into();
    }
    writeln!(io::stdout(), "{line}")
}
