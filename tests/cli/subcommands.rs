//! The subcommands that do one thing and exit.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::built::Process;
use crate::exitmark;
use crate::sshd::Sshd;

#[test]
fn run_chain_and_serve_are_there() {
    let home = tempfile::tempdir().unwrap();
    let readme = ["run", "cd /usr", "pwd # a comment", "test -e nothing"];
    for (args, code, stdout) in [
        (&readme[..], 1, "/usr\n"),
        (&["chain", "echo a && exit 3 && echo b"], 3, "a\n"),
        (&["chain", "--allow", "echo", "echo a && ls"], 126, ""),
    ] {
        let output = exitmark(home.path(), args).output().unwrap();
        assert_eq!(
            (output.status.code(), &*output.stdout),
            (Some(code), stdout.as_bytes())
        );
    }
    let mut serve = exitmark(home.path(), &["serve"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(
        serve.stdin.take().unwrap(),
        r#"{{"type":"ping","sessionId":"a"}}"#
    )
    .unwrap();
    let pong = serve.wait_with_output().unwrap().stdout;
    assert_eq!(pong, b"{\"type\":\"pong\",\"sessionId\":\"a\"}\n");
}

#[test]
fn run_says_that_it_cannot_answer_a_question() {
    let home = tempfile::tempdir().unwrap();
    let mut run = exitmark(home.path(), &["run", "--transport=pty", "read name"]);
    run.stdin(Stdio::null());
    let mut run = Process(run.stderr(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(run.0.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("the command waits for keys")));
}

#[test]
#[ignore = "needs sshd"]
fn chain_takes_a_remote_shell_as_it_is() {
    let (folder, sshd) = (tempfile::tempdir().unwrap(), crate::sshd::Sshd::start(""));
    let (shell, line) = (sshd.ssh("-tt"), "[[ -d / ]] && printf abc");
    let args = ["chain", "--shell", &shell, "--allow=printf", line];
    assert_eq!(crate::succeeds(folder.path(), &args), b"abc");
}

#[test]
#[ignore = "needs sshd"]
fn a_time_out_stops_a_remote_command_that_has_no_terminal() {
    let (sshd, home) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let shell = sshd.ssh("-T");
    for subcommand in ["run", "chain"] {
        let args = [subcommand, "--timeout=2", "--shell", &shell, "sleep 600"];
        let output = exitmark(home.path(), &args).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(124), "{said}");
        assert!(!said.contains("not stopped"), "{said}");
    }
}
