//! `exitmark chain` as a program of its own, which needs fewer features.

#[path = "../src/bin/exitmark/chain/mod.rs"]
mod chain;
#[path = "../src/bin/exitmark/exit.rs"]
mod exit;

fn main() -> std::process::ExitCode {
    chain::main(&clap::Parser::parse())
}
