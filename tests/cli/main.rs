//! The `exitmark` command. `serve` and `chain` are tested in depth as their examples.
#![cfg(unix)]

#[path = "../support/built.rs"]
#[expect(dead_code, reason = "no example is run here")]
mod built;
mod client;
#[path = "../support/sshd.rs"]
mod sshd;

mod detached;
mod files;
mod manual;
mod mcp;
mod mcp_clients;
mod mcp_mistakes;
mod mcp_shells;
mod run;
mod run_on_terminal;
mod sessions;
mod subcommands;

use std::path::Path;
use std::process::Command;

fn exitmark(home: &Path, args: &[&str]) -> Command {
    let mut command = built::program(env!("CARGO_BIN_EXE_exitmark"), home);
    command.args(args);
    command
}

/// Its stdout.
#[track_caller]
fn succeeds(home: &Path, args: &[&str]) -> Vec<u8> {
    let output = exitmark(home, args).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{args:?}: {stderr}");
    output.stdout
}

#[track_caller]
fn fails(home: &Path, args: &[&str], cause: &str) {
    let output = exitmark(home, args).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(125), "{args:?}: {stderr}");
    assert!(stderr.contains(cause), "{args:?}: {stderr}");
}
