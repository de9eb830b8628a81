//! `exitmark chain` as a program of its own, which needs fewer features.

#[path = "../src/bin/exitmark/chain/mod.rs"]
mod chain;
#[path = "../src/bin/exitmark/ending.rs"]
mod ending;

fn main() -> std::process::ExitCode {
    chain::main(&clap::Parser::parse())
}
