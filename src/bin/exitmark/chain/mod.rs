//! Checks a command line, and runs it with a status for each part of `a && b && c`. Standard output
//! is exactly the steps' bytes.

mod display;
mod place;
mod stop;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use exitmark::check::{AllowList, split_chain};
use exitmark::workflow::{Progress, Report, StepReport, Verdict, Workflow};
use exitmark::wrap::Dialect;
use exitmark::{Options, Outcome};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::display::{Display, one_line};
use self::place::Place;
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
    /// Run nothing: check the line, and list its steps on stderr
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    place: place::Args,
    /// Interrupt a step after this long
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    command_line: String,
}

pub(crate) fn main(args: &Args) -> ExitCode {
    match chain(args) {
        Err(refusal) if refusal.is::<exitmark::check::Refusal>() => {
            eprintln!("chain: {refusal}");
            REFUSED.into()
        }
        ending => conclude("chain", ending),
    }
}

fn chain(args: &Args) -> Ending {
    // Before anything starts, the shell's name is all there is to go by.
    let steps = checked_steps(args, args.place.likely_dialect())?;
    if args.check {
        for (step, number) in steps.iter().zip(1..) {
            eprintln!("[{number}/{}] {}", steps.len(), one_line(step));
        }
        if args.allow.is_none() {
            eprintln!("chain: without --allow, nothing is refused");
        }
        return Ok(0);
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

fn checked_steps(args: &Args, dialect: Dialect) -> Result<Vec<&str>, exitmark::check::Refusal> {
    let text = &args.command_line;
    if let Some(programs) = &args.allow {
        let programs = programs.iter().map(|name| name.trim());
        let list = AllowList::new(programs.filter(|name| !name.is_empty()));
        list.dialect(dialect).check(text)?;
    }
    Ok(match dialect {
        Dialect::Bash | Dialect::Zsh | Dialect::Posix => split_chain(text),
        _ => vec![text],
    })
}

fn run(args: &Args, stop: &Stop) -> Ending {
    let shell = &stop.shell;
    shell.ready()?;
    let dialect = shell.dialect().ok_or("the shell has ended")?;
    let workflow = (checked_steps(args, dialect)?.into_iter())
        .fold(Workflow::new(), |workflow, step| workflow.step(step, step));
    let mut run = workflow.timeout(args.timeout).start(shell);
    stop.run.get_or_init(|| run.cancel_handle());

    let mut display = Display::new();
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
    if !stop.place.terminal && !outcomes.any(Outcome::still_running) {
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

fn exit_code(report: &Report) -> u8 {
    let Some(failure) = report.first_failure() else {
        return 0;
    };
    code_of(failure.status(), failure.verdict() == Verdict::TimedOut)
}
