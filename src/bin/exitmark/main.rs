//! The `exitmark` command. It uses the library's public API alone.
//!
//! The examples `run`, `serve` and `chain` build these same files with fewer features, so those
//! files import only `connect`, `exit`, `runtime`, `shell` and `stdio`.
//! The feature `cli-run` builds `run` alone.

#[cfg(not(unix))]
compile_error!("the exitmark command needs a Unix system; the library does not");

#[cfg(feature = "cli")]
mod chain;
mod connect;
#[cfg(feature = "cli")]
mod detached;
mod exit;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod one_shot;
mod run;
#[cfg(feature = "cli")]
mod runtime;
#[cfg(feature = "cli")]
mod serve;
#[cfg(feature = "cli")]
mod session;
mod shell;
#[cfg(feature = "cli")]
mod stdio;
#[cfg(feature = "cli")]
mod transfer;

use std::process::ExitCode;

use clap::Parser;

#[cfg(feature = "cli")]
use self::session::InSession;

/// Runs commands in a live shell, and tells each one's true exit status and exact output
#[derive(Parser)]
#[command(version)]
enum Subcommand {
    #[cfg(not(feature = "cli"))]
    Run(run::Args),
    #[cfg(feature = "cli")]
    Run(InSession<run::Args>),
    #[cfg(feature = "cli")]
    Chain(chain::Args),
    #[cfg(feature = "cli")]
    Put(InSession<transfer::Put>),
    #[cfg(feature = "cli")]
    Get(InSession<transfer::Get>),
    #[cfg(feature = "cli")]
    Detach(detached::Detach),
    #[cfg(feature = "cli")]
    Attach(detached::Attach),
    #[cfg(feature = "cli")]
    Jobs(detached::Jobs),
    #[cfg(feature = "cli")]
    Remove(detached::Remove),
    #[cfg(feature = "cli")]
    Mcp(InSession<mcp::Args>),
    #[cfg(feature = "cli")]
    Serve(serve::Args),
    /// Lists the named sessions: each one's name, its host's process id, and its shell
    #[cfg(feature = "cli")]
    Sessions,
    /// Lets you watch a named session and type into it. Ctrl-] leaves it
    #[cfg(feature = "cli")]
    Join(session::Named),
    /// Ends a named session, with its shell and its jobs
    #[cfg(feature = "cli")]
    Close(session::Named),
    /// Prints a script that completes this command's arguments in your shell
    #[cfg(feature = "cli")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    #[cfg(feature = "cli")]
    if let Some(code) = session::run_internal() {
        return code;
    }
    match Subcommand::parse() {
        #[cfg(not(feature = "cli"))]
        Subcommand::Run(args) => run::main(&args),
        #[cfg(feature = "cli")]
        Subcommand::Run(args) => session::run(&args),
        #[cfg(feature = "cli")]
        Subcommand::Chain(args) => chain::main(&args),
        #[cfg(feature = "cli")]
        Subcommand::Put(args) => args.copy("put", |put| &mut put.shell, transfer::put),
        #[cfg(feature = "cli")]
        Subcommand::Get(args) => args.copy("get", |get| &mut get.shell, transfer::get),
        #[cfg(feature = "cli")]
        Subcommand::Detach(args) => detached::detach(&args),
        #[cfg(feature = "cli")]
        Subcommand::Attach(args) => detached::attach(&args),
        #[cfg(feature = "cli")]
        Subcommand::Jobs(args) => detached::jobs(&args),
        #[cfg(feature = "cli")]
        Subcommand::Remove(args) => detached::remove(&args),
        #[cfg(feature = "cli")]
        Subcommand::Mcp(args) => session::mcp(args),
        #[cfg(feature = "cli")]
        Subcommand::Serve(args) => serve::main(args),
        #[cfg(feature = "cli")]
        Subcommand::Sessions => session::list(),
        #[cfg(feature = "cli")]
        Subcommand::Join(args) => session::join(&args),
        #[cfg(feature = "cli")]
        Subcommand::Close(args) => session::close(&args),
        #[cfg(feature = "cli")]
        Subcommand::Completions { shell } => print_completions(shell),
    }
}

#[cfg(feature = "cli")]
fn print_completions(shell: clap_complete::Shell) -> ExitCode {
    use std::io::Write;

    let (mut command, mut script) = (<Subcommand as clap::CommandFactory>::command(), Vec::new());
    clap_complete::generate(shell, &mut command, "exitmark", &mut script);
    let written = std::io::stdout().write_all(&script);
    exit::conclude("completions", written.map(|()| 0).map_err(Into::into))
}
