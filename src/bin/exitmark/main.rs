//! The `exitmark` command. It uses the library's public API alone.
//!
//! The examples `run`, `serve` and `chain` build these same files with fewer features, so those
//! files import only `ending` and `shell`.

#[cfg(not(unix))]
compile_error!("the exitmark command needs a Unix system; the library does not");

mod chain;
mod ending;
mod run;
mod serve;
mod shell;

use std::process::ExitCode;

use clap::Parser;

/// Runs commands in a live shell, and tells each one's true exit status and exact output
#[derive(Parser)]
#[command(version)]
enum Subcommand {
    Run(run::Args),
    Chain(chain::Args),
    Serve(serve::Args),
}

fn main() -> ExitCode {
    match Subcommand::parse() {
        Subcommand::Run(args) => run::main(&args),
        Subcommand::Chain(args) => chain::main(&args),
        Subcommand::Serve(args) => serve::main(args),
    }
}
