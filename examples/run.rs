//! `exitmark run` as a program of its own, which needs fewer features.

#[path = "../src/bin/exitmark/ending.rs"]
mod ending;
#[path = "../src/bin/exitmark/run.rs"]
mod run;
#[path = "../src/bin/exitmark/shell.rs"]
mod shell;

fn main() -> std::process::ExitCode {
    run::main(&clap::Parser::parse())
}
