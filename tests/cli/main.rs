//! The `exitmark` command. `run`, `serve` and `chain` are tested in depth as their examples.
#![cfg(unix)]

#[path = "../support/built.rs"]
#[expect(dead_code, reason = "no example is run here")]
mod built;
mod client;
#[path = "../support/sshd.rs"]
mod sshd;

mod mcp;
mod mcp_mistakes;
mod subcommands;

use std::path::Path;
use std::process::Command;

fn exitmark(home: &Path, args: &[&str]) -> Command {
    let mut command = built::program(env!("CARGO_BIN_EXE_exitmark"), home);
    command.args(args);
    command
}
