//! The `chain` subcommand. It checks a command line, runs it as a workflow, and reports a status
//! for each part of `a && b && c`. Standard output carries exactly what the steps print.

mod display;
mod late_output;
mod shutdown;
mod steps;
mod target;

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
use self::late_output::LateOutput;
use self::shutdown::Shutdown;
use self::steps::Steps;
use self::target::Target;
use crate::exit::{ExitResult, code_of, conclude, seconds};

const REFUSED: u8 = 126;

/// Run a command line, and report a status for each part of `a && b && c`
///
/// Progress goes to stderr, and stdout carries only what the steps print. The exit code is the
/// line's own, or 124 after a time-out, 125 if there is no status, and 126 if the line is refused.
#[derive(Parser)]
pub(crate) struct Args {
    /// Refuse the line unless every program in it is listed here, including builtins such as cd
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    allow: Option<Vec<String>>,
    /// Run nothing, but check the line and list its steps on stderr, with the reason for their
    /// order
    #[arg(long)]
    check: bool,
    /// Refuse the line if it reads a file that does not exist and that no earlier step makes
    #[arg(long)]
    check_inputs: bool,
    /// Run up to N steps at once, if `;` or a newline separates them and their files are
    /// independent. Output keeps the order of the line
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    parallel: Option<u16>,
    #[command(flatten)]
    target: target::Args,
    /// Interrupt a step that takes longer than this many seconds
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    /// The whole command line as one argument, such as 'make && make test'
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

fn chain(args: &Args) -> ExitResult {
    // Before the shell has started, only its name hints at its dialect. If the name says nothing,
    // `--check` assumes the strictest dialect, since no later check follows. A real run assumes
    // bash, and checks again once the shell has answered.
    let guess = if args.check {
        Dialect::Posix
    } else {
        Dialect::Bash
    };
    let steps = checked_steps(args, args.target.likely_dialect().unwrap_or(guess))?;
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
    let target = Target::new(&args.target)?;
    // Output is passed on, and need not be kept.
    let shell = target.open(Options::new().capture_limit(0))?;
    let shutdown = Shutdown::listen(signals, shell, target);
    let result = run(args, &shutdown);
    shutdown.clean_up();
    shutdown.code().map_or(result, Ok)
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

fn run(args: &Args, shutdown: &Shutdown) -> ExitResult {
    let shell = &shutdown.shell;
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
    let has_terminal = shutdown.target.terminal
        || shell.run("if test -t 1; then echo; fi")?.stdout().dropped() > 0;
    let mut late_output = LateOutput::collect(shell.events());
    let mut run = steps.workflow().timeout(args.timeout).start(shell);
    shutdown.run.get_or_init(|| run.cancel_handle());

    let mut display = Display::new(args.parallel.is_some());
    let mut show = |progress: &Progress| {
        let length = match progress {
            Progress::Output { bytes, .. } => bytes.len(),
            _ => 0,
        };
        late_output.show_before(length, &mut display)?;
        display.show(progress)
    };
    for progress in &mut run {
        // A step that reads the terminal is sent end-of-file. That needs certainty, because after a
        // wrong guess the shell itself would read the Ctrl-D and exit.
        if matches!(&progress, Progress::AwaitingInput { prompt, .. } if prompt.is_certain()) {
            shell.send("\x04")?;
        }
        show(&progress)?;
    }
    let report = run.wait();
    // The shell is told to exit so that an EXIT trap runs, as under `sh -c`. That is left out on a
    // terminal, where the shell's own "exit" message would show.
    let mut outcomes = report.steps().iter().filter_map(StepReport::outcome);
    if !has_terminal && !outcomes.any(Outcome::still_running) {
        let exit = Workflow::new().step("exit", "exit").timeout(args.timeout);
        for progress in exit
            .start(shell)
            .filter(|progress| matches!(progress, Progress::Output { .. }))
        {
            show(&progress)?;
        }
    }
    shell.close();
    late_output.finish(&mut display)?;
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
