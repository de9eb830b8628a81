//! Checks a command line, and runs it with a status for each part of `a && b && c`. Standard output
//! is exactly the steps' bytes.

mod display;
mod place;
mod steps;
mod stop;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use exitmark::check::{AllowList, Refusal};
use exitmark::workflow::{Progress, Report, StepReport, Verdict, Workflow};
use exitmark::wrap::Dialect;
use exitmark::{Options, Outcome, Shell};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::display::Display;
use self::place::Place;
use self::steps::Steps;
use self::stop::Stop;
use crate::ending::{Ending, code_of, conclude, seconds};

const REFUSED: u8 = 126;

/// Runs COMMAND_LINE in one shell, with a status for each part of `a && b && c`
///
/// Exits with the failing step's code: 124 on time-out, 125 if it has none, 126 when refused.
#[derive(Parser)]
pub(crate) struct Args {
    /// Refuse the line unless all that it would run is listed, builtins such as cd included
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    allow: Option<Vec<String>>,
    /// Run nothing: check the line, and list its steps on stderr, with the reason for each ordering
    #[arg(long)]
    check: bool,
    /// Refuse the line if it reads a file that neither exists nor can be made by an earlier step
    #[arg(long)]
    check_inputs: bool,
    /// Run up to N independent steps side by side. Files, output and exit code are as under sh
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    parallel: Option<u16>,
    #[command(flatten)]
    place: place::Args,
    /// Interrupt a step after this long
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    command_line: String,
}

pub(crate) fn main(args: &Args) -> ExitCode {
    match chain(args) {
        Err(error) if error.is::<Refusal>() => {
            eprintln!("chain: {error}");
            if let Some(refusal) = error.downcast_ref::<Refusal>().filter(|_| args.check) {
                eprintln!("hint: {}", refusal.hint());
            }
            REFUSED.into()
        }
        ending => conclude("chain", ending),
    }
}

fn chain(args: &Args) -> Ending {
    // Before anything starts, the shell's name is all there is to go by. Without one, this lets the least
    // through if it is the only check, and else leaves bash's syntax to the shell's own answer.
    let guess = if args.check {
        Dialect::Posix
    } else {
        Dialect::Bash
    };
    let steps = checked_steps(args, args.place.likely_dialect().unwrap_or(guess))?;
    if args.check {
        eprint!("{}", steps.listing());
        if args.allow.is_none() && !args.check_inputs {
            eprintln!("chain: without --allow, nothing is refused");
        }
        if !args.check_inputs {
            return Ok(0);
        }
    }

    let signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let place = Place::new(&args.place)?;
    // Output is passed on, and need not be kept.
    let shell = place.open(Options::new().capture_limit(0))?;
    let stop = Stop::listen(signals, shell, place);
    let result = run(args, &stop);
    stop.clean_up();
    stop.code().map_or(result, Ok)
}

fn checked_steps(args: &Args, dialect: Dialect) -> Result<Steps<'_>, Refusal> {
    let text = &args.command_line;
    if let Some(programs) = &args.allow {
        let programs = programs.iter().map(|name| name.trim());
        let list = AllowList::new(programs.filter(|name| !name.is_empty()));
        list.dialect(dialect).check(text)?;
    }
    Ok(Steps::new(text, dialect, args.parallel))
}

fn run(args: &Args, stop: &Stop) -> Ending {
    let shell = &stop.shell;
    shell.ready()?;
    let dialect = shell.dialect().ok_or("the shell has ended")?;
    let steps = checked_steps(args, dialect)?;
    if args.check_inputs && !has_inputs(&steps, shell, dialect)? {
        return Ok(REFUSED);
    }
    if args.check {
        return Ok(0);
    }
    // `ssh -tt` brings a terminal of its own.
    let has_terminal =
        stop.place.terminal || shell.run("if test -t 1; then echo; fi")?.stdout().dropped() > 0;
    let mut run = steps.workflow().timeout(args.timeout).start(shell);
    stop.run.get_or_init(|| run.cancel_handle());

    let mut display = Display::new(args.parallel.is_some());
    for progress in &mut run {
        // Only on a terminal. After a mere guess, the shell itself might read the Ctrl-D and exit.
        if matches!(&progress, Progress::AwaitingInput { prompt, .. } if prompt.is_certain()) {
            shell.send("\x04")?;
        }
        display.show(&progress)?;
    }
    let report = run.wait();
    // So that an EXIT trap runs, as under `sh -c`. On a terminal, the shell's farewell would show.
    let mut outcomes = report.steps().iter().filter_map(StepReport::outcome);
    if !has_terminal && !outcomes.any(Outcome::still_running) {
        let exit = Workflow::new().step("exit", "exit").timeout(args.timeout);
        for progress in exit
            .start(shell)
            .filter(|progress| matches!(progress, Progress::Output { .. }))
        {
            display.show(&progress)?;
        }
    }
    Ok(exit_code(&report))
}

/// Reports each input file that is missing, and returns whether the line may run.
fn has_inputs(steps: &Steps<'_>, shell: &Shell, dialect: Dialect) -> exitmark::Result<bool> {
    let Some(plan) = steps.plan() else {
        eprintln!("chain: the inputs of a {dialect} line cannot be checked");
        return Ok(true);
    };
    let missing = plan.missing_inputs(shell)?;
    missing.iter().for_each(|input| eprintln!("chain: {input}"));
    Ok(missing.is_empty())
}

fn exit_code(report: &Report) -> u8 {
    let timed_out = (report.steps().iter()).any(|step| step.verdict() == Verdict::TimedOut);
    code_of(report.last_status(), timed_out)
}
