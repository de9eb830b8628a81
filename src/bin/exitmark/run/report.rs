//! Prints how a command ended: a status line on stderr, or with `--json` an object on stdout.

use std::io::{self, Write};

use exitmark::Outcome;
use serde_json::Value;

pub(super) fn status_line(command: &str, outcome: &Outcome) -> io::Result<()> {
    writeln!(io::stderr(), "{}", line(command, outcome))
}

pub(crate) fn line(command: &str, outcome: &Outcome) -> String {
    let mut status = match outcome.still_running() {
        true => "not stopped".to_owned(),
        false => outcome.status().to_string(),
    };
    if outcome.timed_out() {
        status.insert_str(0, "timed out, ");
    }
    // Quick commands of a batch can end in the same chunk of output, and so seem to take no time.
    let duration = match outcome.duration().as_secs_f64() * 1e3 {
        millis if millis < 1.0 => format!("{:.1}ms", millis.max(0.1)),
        _ => format!("{:.1?}", outcome.duration()),
    };
    format!("[{status}, {duration}] {}", on_one_line(command))
}

/// Escapes line ends and other control characters, which a terminal would act on.
pub(crate) fn on_one_line(command: &str) -> String {
    let escape = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    command.chars().map(escape).collect()
}

pub(super) fn json(command: &str, outcome: &Outcome) -> io::Result<()> {
    let line = object(command, outcome, outcome.text(), outcome.stderr().text());
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    writeln!(stdout, "{line}").and_then(|()| stdout.flush())
}

pub(crate) fn object(command: &str, outcome: &Outcome, stdout: String, stderr: String) -> Value {
    let mut line = serde_json::json!({
    "command": command,
    "exitCode": outcome.status().code(),
    "timedOut": outcome.timed_out(),
    "durationMs": u64::try_from(outcome.duration().as_millis()).unwrap_or(u64::MAX),
    "cwd": outcome.cwd().map(|cwd| cwd.to_string_lossy()),
    });
    line["output"] = stdout.into();
    if outcome.still_running() {
        line["stillRunning"] = true.into();
    }
    if !stderr.is_empty() {
        line["stderr"] = stderr.into();
    }
    line
}
