//! `exitmark run` in a pipeline: its input, its two outputs, and what it refuses.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::built::{Process, assert_ends, eventually};
use crate::exitmark;
use crate::sshd::Sshd;

struct Ran {
    code: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

fn run(home: &Path, args: &[&str], mut input: impl Read + Send + 'static) -> Ran {
    let mut command = exitmark(home, &["run"]);
    command.args(args);
    let command = command.stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // The copy fails when `run` ends before its input does.
    std::thread::spawn(move || io::copy(&mut input, &mut stdin));
    let output = child.wait_with_output().unwrap();
    Ran {
        code: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

#[test]
fn the_words_of_one_command_are_refused() {
    let home = tempfile::tempdir().unwrap();
    let ran = run(home.path(), &["echo", "touch ran"], io::empty());
    assert_eq!(ran.code, Some(2));
    for advice in [r#"run "echo 'touch ran'""#, "run 'echo;' 'touch ran'"] {
        assert!(ran.stderr.contains(advice), "{}", ran.stderr);
    }
    assert!(!home.path().join("ran").exists());
    let ran = run(home.path(), &["echo;", "touch ran"], io::empty());
    assert_eq!((ran.code, &*ran.stdout), (Some(0), &b"\n"[..]));
    assert!(home.path().join("ran").exists());
}

fn behaves_in_a_pipeline(shell: &[&str]) {
    let home = tempfile::tempdir().unwrap();
    let run = |args: &[&str], input: Box<dyn Read + Send>| {
        let ran = run(home.path(), &[shell, args].concat(), input);
        assert_eq!(ran.code, Some(0), "{shell:?} {args:?}: {}", ran.stderr);
        ran
    };
    let mut bytes = b"first\n~.\n".to_vec();
    bytes.extend((0..300_000).map(|_| fastrand::u8(..)));
    let input = Box::new(io::Cursor::new(bytes.clone()));
    let ran = run(&["read -r line", "cat; echo oo''ps >&2", "exit 0"], input);
    assert!(ran.stdout == bytes[6..], "{shell:?}: {}", ran.stderr);
    assert!(ran.stderr.contains("oops\n"), "{}", ran.stderr);

    let endless = || Box::new(io::repeat(b'y'));
    assert_eq!(run(&["head -c 3"], endless()).stdout, b"yyy");
    assert_eq!(
        run(&["-n", "cat; echo a; exit 0"], endless()).stdout,
        b"a\n"
    );
}

#[test]
fn input_and_both_outputs_pass_through_a_local_shell() {
    behaves_in_a_pipeline(&[]);
    behaves_in_a_pipeline(&["--shell", "sh"]);
}

#[test]
#[ignore = "needs sshd"]
fn input_and_both_outputs_pass_through_ssh() {
    let sshd = Sshd::start("");
    behaves_in_a_pipeline(&["--shell", &sshd.ssh("-tt -o LogLevel=INFO")]);
    behaves_in_a_pipeline(&["--shell", &sshd.ssh("")]);
}

#[test]
fn a_command_sees_a_terminal_only_if_one_is_asked_for() {
    let home = tempfile::tempdir().unwrap();
    let look = "for n in 0 1 2; do [ ! -t $n ] || printf $n; done";
    for (flag, terminals) in [
        ("--transport=auto", ""),
        ("--shell=env A=1 sh", ""),
        ("--transport=pty", "012"),
    ] {
        let output = exitmark(home.path(), &["run", flag, look]).output();
        assert_eq!(output.unwrap().stdout, terminals.as_bytes(), "{flag}");
    }
}

#[test]
#[ignore = "needs the other shells"]
fn on_a_terminal_no_shell_adds_its_prompt_or_its_redrawing_to_the_output() {
    let home = tempfile::tempdir().unwrap();
    for shell in [
        "bash",
        "sh",
        "zsh -f",
        "busybox ash",
        "env LC_ALL=C ksh",
        "env LC_ALL=C.UTF-8 ksh",
        "mksh",
        "fish",
        "pwsh -NoLogo",
    ] {
        let flags = ["-n", "--transport", "pty", "--shell", shell];
        let args = [&flags[..], &["echo a", "echo b"]].concat();
        let ran = run(home.path(), &args, io::empty());
        let printed = String::from_utf8_lossy(&ran.stdout);
        assert_eq!(printed, "a\nb\n", "{shell}: {}", ran.stderr);
    }
}

#[test]
fn joined_outputs_keep_their_order() {
    let home = tempfile::tempdir().unwrap();
    let (mut reader, writer) = io::pipe().unwrap();
    let text = "for n in $(seq 200); do echo a; echo b >&2; done";
    let mut command = exitmark(home.path(), &["run", "-n", text]);
    command.stdout(writer.try_clone().unwrap()).stderr(writer);
    let _run = Process(command.spawn().unwrap());
    drop(command);
    let all = io::read_to_string(&mut reader).unwrap();
    assert!(all.starts_with(&"a\nb\n".repeat(200)), "{all}");
}

#[test]
fn input_that_stays_open_holds_nothing_up() {
    let home = tempfile::tempdir().unwrap();
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"first\n").unwrap();
    let ran = run(home.path(), &["head -n 1", "echo next"], reader);
    assert_eq!(ran.stdout, b"first\nnext\n");
}

#[test]
fn json_has_all_of_a_long_output() {
    let home = tempfile::tempdir().unwrap();
    let ran = run(home.path(), &["--json", "seq 800000"], io::empty());
    let line: Value = serde_json::from_slice(&ran.stdout).unwrap();
    let numbers: String = (1..=800_000).map(|n| format!("{n}\n")).collect();
    assert!(line["output"] == numbers);
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_input_or_the_output() {
    let home = tempfile::tempdir().unwrap();
    let peak = "grep VmHWM /proc/$PPID/status >>peaks";
    let input = io::repeat(b'x').take(100_000_000);
    let ran = run(home.path(), &[peak, "cat", peak], input);
    assert_eq!(ran.stdout.len(), 100_000_000);
    let peaks = std::fs::read_to_string(home.path().join("peaks")).unwrap();
    let words = peaks.split_whitespace();
    let kilobytes: Vec<u64> = words.filter_map(|word| word.parse().ok()).collect();
    assert!(kilobytes[1] < kilobytes[0] + 20_000, "{peaks}");
}

#[test]
#[ignore = "needs sshd"]
fn the_error_for_an_unknown_host_has_its_fingerprint() {
    let (sshd, home) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let shell = sshd.ssh("-o StrictHostKeyChecking=ask");
    // Without a terminal of its own, `run` has nobody to ask.
    let mut command = crate::built::program("setsid", home.path());
    command.args(["--wait", env!("CARGO_BIN_EXE_exitmark")]);
    let output = command.args(["run", "--shell", &shell, "true"]).output();
    let output = output.unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(125), "{stderr}");
    assert!(stderr.contains(&sshd.fingerprint()), "{stderr}");
}

fn leaves_processes_as_a_script_does(shell: &[&str]) {
    let home = tempfile::tempdir().unwrap();
    let run = |text: &str| run(home.path(), &[shell, &[text]].concat(), io::empty()).stdout;
    assert_eq!(run("exec > >(sleep 0.1; cat); echo late"), b"late\n");
    let folder = home.path().display();
    // The folder's end is the server's too, should the test fail.
    let server =
        format!("cd {folder}; while [ -d {folder} -a ! -e go ]; do sleep 0.05; done; >done");
    run(&format!("nohup sh -c '{server}' >/dev/null 2>&1 &"));
    std::fs::write(home.path().join("go"), "").unwrap();
    eventually("the server", || home.path().join("done").metadata().ok());
    run(&format!(
        "sleep 600 >/dev/null 2>&1 & echo $! >{folder}/pid"
    ));
    assert_ends(&std::fs::read_to_string(home.path().join("pid")).unwrap());
}

#[test]
fn late_output_arrives_and_only_a_nohup_server_lives_on() {
    leaves_processes_as_a_script_does(&[]);
    leaves_processes_as_a_script_does(&["--transport=pty"]);
}

#[test]
#[ignore = "needs sshd"]
fn late_output_arrives_and_only_a_nohup_server_lives_on_over_ssh() {
    let sshd = Sshd::start("");
    leaves_processes_as_a_script_does(&["--shell", &sshd.ssh("-tt")]);
    leaves_processes_as_a_script_does(&["--shell", &sshd.ssh("-T")]);
}

#[test]
fn nothing_runs_as_a_user_who_does_not_exist() {
    let home = tempfile::tempdir().unwrap();
    let ran = run(
        home.path(),
        &["--user=no-such-user", "echo ran"],
        io::empty(),
    );
    assert_eq!((ran.code, &*ran.stdout), (Some(126), &b""[..]));
    assert!(ran.stderr.contains("no-such-user"), "{}", ran.stderr);
}

#[test]
fn each_of_many_commands_runs_once_though_some_fail() {
    let home = tempfile::tempdir().unwrap();
    let commands: Vec<_> = (1..=1100)
        .map(|n| format!("echo {n}; [ {} != 0 ]", n % 400))
        .collect();
    let commands: Vec<_> = commands.iter().map(String::as_str).collect();
    for (flag, last) in [("--keep-going", 1100), ("--transport=pty", 400)] {
        let ran = run(
            home.path(),
            &[&["-n", flag], &commands[..]].concat(),
            io::empty(),
        );
        let numbers: String = (1..=last).map(|n| format!("{n}\n")).collect();
        assert!(ran.stdout == numbers.as_bytes(), "{flag}: {}", ran.stderr);
        assert_eq!((ran.code, ran.stderr.lines().count()), (Some(1), last));
    }
}

#[test]
fn a_command_that_is_slow_to_stop_does_not_use_up_the_next_ones_time() {
    let home = tempfile::tempdir().unwrap();
    let stubborn = "sh -c 'trap \"\" INT TERM; sleep 600'";
    let args = ["-n", "--keep-going", "--timeout=3", stubborn, "echo next"];
    let ran = run(home.path(), &args, io::empty());
    assert_eq!((ran.code, &*ran.stdout), (Some(124), &b"next\n"[..]));
}

#[test]
fn tracing_shows_none_of_the_wrapper() {
    let home = tempfile::tempdir().unwrap();
    for shell in ["--shell=bash --norc", "--shell=sh"] {
        for option in ["set -x", "set -v"] {
            let args = ["-n", shell, option, "echo a", "sleep 0.1 &"];
            let ran = run(home.path(), &args, io::empty());
            assert_eq!(ran.stdout, b"a\n");
            let is_ours = |line: &&str| {
                ["echo a", "sleep", option]
                    .iter()
                    .all(|it| !line.contains(it))
            };
            let ours: Vec<_> = ran.stderr.lines().filter(is_ours).collect();
            assert!(ours.is_empty(), "{shell} {option}: {ours:#?}");
        }
    }
}
