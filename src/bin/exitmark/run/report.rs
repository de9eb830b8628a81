//! Prints how a command ended: a status line on stderr, or with `--json` an object on stdout.

use std::io::{self, Write};

use exitmark::Outcome;

pub(super) fn status_line(command: &str, outcome: &Outcome) -> io::Result<()> {
    let mut status = match outcome.still_running() {
        true => "not stopped".to_owned(),
        false => outcome.status().to_string(),
    };
    if outcome.timed_out() {
        status.insert_str(0, "timed out, ");
    }
    let (duration, command) = (outcome.duration(), on_one_line(command));
    writeln!(io::stderr(), "[{status}, {duration:.1?}] {command}")
}

/// Escapes line ends and other control characters, which a terminal would act on.
pub(super) fn on_one_line(command: &str) -> String {
    let escape = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    command.chars().map(escape).collect()
}

pub(super) fn json(command: &str, outcome: &Outcome) -> io::Result<()> {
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
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    writeln!(stdout, "{line}").and_then(|()| stdout.flush())
}
