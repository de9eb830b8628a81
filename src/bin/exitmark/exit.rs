//! Decides which code the program exits with, and prints the error that goes with it. It also parses
//! the time limits that subcommands take.

use std::error::Error;
use std::io;
use std::process::ExitCode;
use std::time::Duration;

use exitmark::Status;

const TIMED_OUT: u8 = 124;
/// The code for when there is no status to pass on, because the shell did not start or was lost.
pub(crate) const NO_STATUS: u8 = 125;
const BROKEN_PIPE: u8 = 141;

/// What a subcommand ends with: the code to exit with, or an error to print.
pub(crate) type ExitResult = Result<u8, Box<dyn Error>>;

pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    (text.parse().ok())
        .and_then(|number| Duration::try_from_secs_f64(number).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0".into())
}

pub(crate) fn code_of(status: Status, timed_out: bool) -> u8 {
    match status.code() {
        _ if timed_out => TIMED_OUT,
        Some(code) => u8::try_from(code).unwrap_or(u8::MAX),
        None => NO_STATUS,
    }
}

/// Turns a subcommand's result into the exit code. An error is printed after the subcommand's `name`.
pub(crate) fn conclude(name: &str, result: ExitResult) -> ExitCode {
    let code = result.unwrap_or_else(|error| {
        let cause = match error.downcast_ref() {
            Some(exitmark::Error::Io(cause)) => Some(cause),
            _ => error.downcast_ref(),
        };
        if cause.map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            // Any filter ends silently with this code when its reader has seen enough.
            return BROKEN_PIPE;
        }
        eprintln!("{name}: {error}");
        NO_STATUS
    });
    code.into()
}
