//! `exitmark serve` as a program of its own, which needs fewer features.

#[path = "../src/bin/exitmark/runtime.rs"]
mod runtime;
#[path = "../src/bin/exitmark/serve.rs"]
mod serve;
#[path = "../src/bin/exitmark/shell.rs"]
mod shell;
#[path = "../src/bin/exitmark/stdio.rs"]
mod stdio;

fn main() -> std::process::ExitCode {
    serve::main(clap::Parser::parse())
}
