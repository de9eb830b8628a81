//! `exitmark run`: runs each argument in turn in one shell.
//!
//! In a pipeline it behaves as `ssh` does. Piped input reaches the commands, stdout is exactly their
//! stdout, and they see a terminal only if our own stdout is one.

mod output;
pub(crate) mod report;
mod signals;
pub(crate) mod streams;
pub(crate) mod terminal;

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use exitmark::{Command, Error, Outcome, Shell};

use self::output::Printer;
use self::signals::Signals;
use self::streams::Streams;
use crate::connect::{attempts, may_retry};
use crate::exit::{ExitResult, NO_STATUS, code_of, conclude, seconds};
use crate::shell::ShellArgs;

const BAD_ARGUMENTS: u8 = 2;
pub(crate) const INTERRUPTED: u8 = 130;
/// How long a login may take when a person can be asked for a password. sshd allows as much.
const ATTENDED_LOGIN: Duration = Duration::from_secs(120);
/// The most commands in one batch, which is well within a shell's queue.
const MAX_BATCH: usize = 500;
const EXAMPLES: &str = "Examples:
  exitmark run 'cd /usr' 'ls -l'
  tar c . | exitmark run --shell 'ssh host' 'tar x -C /srv'";

/// Runs commands one after another in one shell
///
/// Stdin is streamed to the commands, and stdout is exactly what they print. A line on stderr tells how
/// each one ended. The exit code is that of the first failure, 124 after a time-out, or 125 if there is
/// no status, as when the connection is lost.
#[derive(Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) shell: ShellArgs,
    /// Interrupt a command that runs for longer than this
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = seconds)]
    pub(crate) timeout: Duration,
    /// Run the remaining commands after one has failed
    #[arg(long)]
    pub(crate) keep_going: bool,
    /// Print each command's result, with its output, as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Leave stdin unread, and give the commands an empty input
    #[arg(short = 'n', long)]
    pub(crate) no_stdin: bool,
    /// Run as this user of the shell's machine, if sudo, doas or su allows that without a password
    #[arg(long, value_name = "NAME")]
    pub(crate) user: Option<String>,
    /// The commands. Each argument is a whole command, so quote it: 'ls -l'
    #[arg(required = true, value_name = "COMMAND")]
    pub(crate) commands: Vec<OsString>,
}

/// A shell that has answered.
struct Connection {
    shell: Shell,
    has_terminal: bool,
}

pub(crate) fn main(args: &Args) -> ExitCode {
    refuse_unquoted(args).unwrap_or_else(|| conclude("run", run(args)))
}

/// Gives the code to exit with, if the arguments look like the words of one command.
pub(crate) fn refuse_unquoted(args: &Args) -> Option<ExitCode> {
    eprintln!("run: {}", unquoted_command(&args.commands)?);
    Some(BAD_ARGUMENTS.into())
}

/// Notices `run ls ./deploy.sh`, which is how people call ssh and docker, and would run deploy.sh here.
fn unquoted_command(commands: &[OsString]) -> Option<String> {
    let words: Vec<_> = commands.iter().map(|it| it.to_string_lossy()).collect();
    let (first, rest) = words.split_first()?;
    let ends_a_word = |c: char| c.is_whitespace() || ";&|<>".contains(c);
    if rest.is_empty() || first.is_empty() || first.contains(ends_a_word) {
        return None;
    }
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let rest: Vec<_> = rest.iter().map(|word| quote(word)).collect();
    let rest = rest.join(" ");
    let (one, several) = (
        quote(&format!("{first} {rest}")),
        quote(&format!("{first};")),
    );
    Some(format!(
        "each argument is a command of its own, but these look like the words of one. Nothing has run.\n  \
         For one command, quote it:               exitmark run {one}\n  \
         For several, end the first one with ';': exitmark run {several} {rest}"
    ))
}

fn run(args: &Args) -> ExitResult {
    let signals = Signals::listen()?;
    let result = match connect(args, &signals) {
        Ok(connection) => execute(args, &connection, &signals),
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::Interrupted => Ok(INTERRUPTED),
        Err(error) => Err(error.into()),
    };
    match signals.exit_code() {
        Some(code) if result.is_err() || code != INTERRUPTED => Ok(code),
        _ => result,
    }
}

/// Opens the shell, and has the person answer whatever its login asks.
fn connect(args: &Args, signals: &Signals) -> exitmark::Result<Connection> {
    let person = terminal::open();
    let mut options = args.shell.options().timeout(args.timeout);
    if person.is_some() {
        options = options.handshake_timeout(ATTENDED_LOGIN);
    }
    if !args.json {
        // The output is passed on, and need not be kept.
        options = options.capture_limit(0);
    }
    let wants_terminal = io::stdout().is_terminal() && !args.json;
    let mut attempts = attempts(&args.shell, options, wants_terminal).into_iter();
    while let Some(attempt) = attempts.next() {
        let transport = match terminal::size() {
            Some((cols, rows)) => attempt.transport.size(cols, rows),
            None => attempt.transport,
        };
        let shell = Shell::open(transport, attempt.options)?;
        let has_terminal = attempt.has_terminal;
        signals.act_on(&shell);
        let Err(error) = log_in(&shell, person.as_ref().filter(|_| has_terminal)) else {
            return Ok(Connection {
                shell,
                has_terminal,
            });
        };
        shell.close();
        if attempts.len() == 0 || signals.exit_code().is_some() || !may_retry("run", &error) {
            return Err(error);
        }
    }
    unreachable!("there is always an attempt, and the last one returns")
}

fn log_in(shell: &Shell, person: Option<&std::fs::File>) -> exitmark::Result<()> {
    loop {
        match (shell.ready(), person) {
            (Err(Error::Question(question)), Some(person)) => {
                terminal::ask(person, &question, shell)?
            }
            (result, _) => return result,
        }
    }
}

/// Runs the commands, and closes the shell.
fn execute(args: &Args, connection: &Connection, signals: &Signals) -> ExitResult {
    let streams = Streams::new(args, connection);
    let result = streams.and_then(|streams| {
        let mut printer = Printer::new(&connection.shell, &streams, args.json);
        let code = run_all(args, &streams, &mut printer, signals)?;
        printer.close()?;
        Ok(code)
    });
    connection.shell.close();
    result
}

/// Runs the commands in batches, since each round trip may be slow. A batch ends at its first failure.
/// With `--keep-going`, the commands that it did not get to make up the next one.
fn run_all(
    args: &Args,
    streams: &Streams,
    printer: &mut Printer<'_>,
    signals: &Signals,
) -> ExitResult {
    let report = match args.json {
        true => report::json,
        false => report::status_line,
    };
    let to_command = |text: &OsString| {
        let command = Command::new(text.as_encoded_bytes()).interrupt_on_timeout(true);
        streams.connect(args.user.iter().fold(command, Command::user))
    };
    let (mut rest, mut first_failure) = (&args.commands[..], None);
    let mut preparation = streams.preparation();
    while !rest.is_empty() {
        if let Some(code) = signals.exit_code() {
            return Ok(first_failure.unwrap_or(code));
        }
        let commands = rest.iter().take(MAX_BATCH).map(to_command);
        let mut has_failed = false;
        let batch = match printer.start(preparation.take(), commands) {
            Ok(batch) => batch,
            Err(error) => return Ok(give_up(&rest[0], &error, first_failure)),
        };
        for running in batch {
            let shown = rest[0].to_string_lossy();
            let outcome = match printer.follow(&running) {
                Ok(outcome) if has_failed && !outcome.started() => break,
                Ok(outcome) => outcome,
                Err(Error::NoStatus { partial, .. }) if has_failed && !partial.started() => break,
                Err(Error::Io(error)) => return Err(error.into()),
                Err(error) => {
                    if let Error::NoStatus { partial, .. } = &error
                        && partial.started()
                    {
                        report(&shown, partial)?;
                    }
                    let code = first_failure.or(signals.exit_code());
                    return Ok(give_up(&rest[0], &error, code));
                }
            };
            rest = &rest[1..];
            report(&shown, &outcome)?;
            streams.check_input()?;
            if !outcome.success() {
                let code = code_of(outcome.status(), outcome.timed_out());
                let code = *first_failure.get_or_insert(code);
                if !may_go_on(&outcome, args.keep_going) {
                    return Ok(code);
                }
                has_failed = true;
            }
        }
    }
    Ok(first_failure.unwrap_or(0))
}

/// Says why a command has no result, and gives the code to exit with.
fn give_up(command: &OsStr, error: &Error, code: Option<u8>) -> u8 {
    let command = report::on_one_line(&command.to_string_lossy());
    eprintln!("run: {command}: {error}");
    code.unwrap_or(NO_STATUS)
}

/// Whether the next command runs after one that has failed.
pub(crate) fn may_go_on(failed: &Outcome, keep_going: bool) -> bool {
    // Ctrl-C that came as a key ends the whole run, as the signal does.
    let is_cancelled = failed.interrupted() && !failed.timed_out();
    keep_going && !failed.still_running() && !is_cancelled
}
