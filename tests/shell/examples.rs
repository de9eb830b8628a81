//! The `run` and `agent_tool` examples.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

fn example(name: &str) -> Command {
    let path = std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .join("examples")
        .join(name);
    assert!(
        path.exists(),
        "build the examples first: cargo build --all-features --examples"
    );
    Command::new(path)
}

fn run(args: &[&str]) -> (Vec<u8>, Option<i32>) {
    let output = example("run").args(args).output().unwrap();
    (output.stdout, output.status.code())
}

#[test]
fn run_passes_on_exact_bytes_and_the_first_failure() {
    for transport in ["pty", "pipes"] {
        let run = |args: &[&str]| run(&[&["--transport", transport], args].concat());
        assert_eq!(
            run(&["cd /usr", "pwd", "printf abc # note", "false", "echo no"]),
            (b"/usr\nabc".into(), Some(1))
        );
        assert_eq!(
            run(&[r"printf '\0\377\r\n\n'"]),
            (b"\0\xff\r\n\n".into(), Some(0))
        );
        assert_eq!(
            run(&["--keep-going", "(exit 3)", "false", "echo on"]),
            (b"on\n".into(), Some(3))
        );
        assert_eq!(run(&["--timeout", "0.5", "sleep 100"]).1, Some(124));
        assert_eq!(run(&["exit 7", "echo no"]).1, Some(7));
        assert_eq!(run(&["--shell", "no-such-shell", "true"]).1, Some(125));
    }
    assert_eq!(run(&["--timeout", "nan", "true"]).1, Some(2));
}

#[test]
fn run_prints_json() {
    let mut line: Value =
        serde_json::from_slice(&run(&["--json", r"cd /usr; printf '1\r2'; false"]).0).unwrap();
    assert!(line["durationMs"].take().is_u64());
    let command = r"cd /usr; printf '1\r2'; false";
    assert_eq!(
        line,
        json!({"command": command, "exitCode": 1, "timedOut": false, "durationMs": null, "cwd": "/usr", "output": "2"})
    );
}

#[test]
fn run_streams_and_ctrl_c_interrupts_the_command() {
    let mut child = example("run")
        .args(["--keep-going", "printf up; sleep 100", "echo no"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0; 2]).unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!std::io::read_to_string(stdout).unwrap().contains("no"));
}

#[test]
fn agent_tool_answers_each_call() {
    let mut child = example("agent_tool")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let calls = r#"run {"command": "read -p 'Go? ' v; echo $v$v"}
send {"text": "y\n", "wait_seconds": 60}
"#;
    (child.stdin.take().unwrap().write_all(calls.as_bytes())).unwrap();
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    for part in ["waiting for input at \"Go? \"", "exit code 0", "\nyy\n"] {
        assert!(printed.contains(part), "{printed}");
    }
}
