//! `exitmark run` as a program of its own, which needs fewer features.

#[path = "../src/bin/exitmark/connect.rs"]
mod connect;
#[path = "../src/bin/exitmark/exit.rs"]
mod exit;
#[path = "../src/bin/exitmark/run/mod.rs"]
mod run;
#[path = "../src/bin/exitmark/shell.rs"]
mod shell;

fn main() -> std::process::ExitCode {
    run::main(&clap::Parser::parse())
}
