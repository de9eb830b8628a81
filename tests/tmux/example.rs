//! The `tmux_job` example, as its user sees it.

#[allow(dead_code, reason = "each test program uses its own part")]
#[path = "../support/built.rs"]
mod built;

use std::io::Read;

use serde_json::{Value, json};

use self::built::{Process, example};
use crate::support::eventually;

fn tmux_job(args: &[&str]) -> (Vec<u8>, Option<i32>) {
    let home = tempfile::tempdir().unwrap();
    let output = example("tmux_job", home.path())
        .args(args)
        .output()
        .unwrap();
    (output.stdout, output.status.code())
}

#[test]
#[ignore = "needs tmux"]
fn it_streams_the_output_and_exits_with_the_code() {
    let ran = tmux_job(&[r"echo a; printf '\377'; exit 7"]);
    assert_eq!(ran, (b"a\n\xff".into(), Some(7)));
}

#[test]
#[ignore = "needs tmux"]
fn json_has_the_code_or_the_signal() {
    for (end, code, signal, own) in [
        ("exit 1", json!(1), json!(null), 1),
        ("kill $$", json!(null), json!("SIGTERM"), 143),
    ] {
        let (stdout, exit) = tmux_job(&["--json", &format!("echo hi; {end}")]);
        let expected = json!({"reason": "COMMAND_COMPLETED", "exitCode": code, "signal": signal, "finalOutput": "hi\n"});
        assert_eq!(
            (serde_json::from_slice::<Value>(&stdout).unwrap(), exit),
            (expected, Some(own))
        );
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_closed_reader_ends_it_and_leaves_no_socket() {
    let home = tempfile::tempdir().unwrap();
    let mut command = example("tmux_job", home.path());
    let mut job = Process(
        command
            .env("TMPDIR", home.path())
            .arg("yes")
            .spawn()
            .unwrap(),
    );
    job.0
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 2])
        .unwrap();
    assert_eq!(job.wait().code(), Some(141));
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs tmux"]
fn being_killed_leaves_no_folder() {
    let home = tempfile::tempdir().unwrap();
    let mut command = example("tmux_job", home.path());
    command.env("TMPDIR", home.path()).arg("echo up; sleep 600");
    let mut job = Process(command.spawn().unwrap());
    let mut stdout = job.0.stdout.take().unwrap();
    stdout.read_exact(&mut [0; 3]).unwrap();
    let entries = || home.path().read_dir().unwrap().count();
    assert_eq!(entries(), 1);
    job.0.kill().unwrap();
    eventually("the folder is removed", || entries() == 0);
}
