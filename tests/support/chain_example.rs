//! The `chain` example as a program.

use std::path::Path;
use std::process::{Command, Stdio};

/// The example, to be run in `folder` with its output captured.
pub(crate) fn chain(folder: &Path, args: &[&str]) -> Command {
    let tests = std::env::current_exe().unwrap();
    let program = tests.ancestors().nth(2).unwrap().join("examples/chain");
    assert!(
        program.is_file(),
        "first run `cargo build --all-features --example chain`"
    );
    let mut command = Command::new(program);
    command.args(args).current_dir(folder);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Reads the `up` that a running example's step prints, and sends the example SIGINT.
pub(crate) fn interrupt_once_up(child: &mut std::process::Child) {
    let mut up = [0; 3];
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut up).unwrap();
    assert_eq!(&up, b"up\n");
    let kill = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}
