//! The `exitmark` command. It uses the library's public API alone.
//!
//! The examples `run`, `serve` and `chain` build these same files with fewer features, so those
//! files import only `connect`, `ending`, `service` and `shell`. The feature `cli-run` builds `run` alone.

#[cfg(not(unix))]
compile_error!("the exitmark command needs a Unix system; the library does not");

#[cfg(feature = "cli")]
mod chain;
mod connect;
#[cfg(feature = "cli")]
mod detached;
mod ending;
#[cfg(feature = "cli")]
mod errand;
#[cfg(feature = "cli")]
mod mcp;
mod run;
#[cfg(feature = "cli")]
mod serve;
#[cfg(feature = "cli")]
mod service;
mod shell;
#[cfg(feature = "cli")]
mod transfer;

use std::process::ExitCode;

use clap::Parser;

/// Runs commands in a live shell, and tells each one's true exit status and exact output
#[derive(Parser)]
#[command(version)]
enum Subcommand {
    Run(run::Args),
    #[cfg(feature = "cli")]
    Chain(chain::Args),
    #[cfg(feature = "cli")]
    Put(transfer::Put),
    #[cfg(feature = "cli")]
    Get(transfer::Get),
    #[cfg(feature = "cli")]
    Detach(detached::Detach),
    #[cfg(feature = "cli")]
    Attach(detached::Attach),
    #[cfg(feature = "cli")]
    Remove(detached::Remove),
    #[cfg(feature = "cli")]
    Mcp(mcp::Args),
    #[cfg(feature = "cli")]
    Serve(serve::Args),
}

fn main() -> ExitCode {
    match Subcommand::parse() {
        Subcommand::Run(args) => run::main(&args),
        #[cfg(feature = "cli")]
        Subcommand::Chain(args) => chain::main(&args),
        #[cfg(feature = "cli")]
        Subcommand::Put(args) => transfer::put(&args),
        #[cfg(feature = "cli")]
        Subcommand::Get(args) => transfer::get(&args),
        #[cfg(feature = "cli")]
        Subcommand::Detach(args) => detached::detach(&args),
        #[cfg(feature = "cli")]
        Subcommand::Attach(args) => detached::attach(&args),
        #[cfg(feature = "cli")]
        Subcommand::Remove(args) => detached::remove(&args),
        #[cfg(feature = "cli")]
        Subcommand::Mcp(args) => mcp::main(args),
        #[cfg(feature = "cli")]
        Subcommand::Serve(args) => serve::main(args),
    }
}
