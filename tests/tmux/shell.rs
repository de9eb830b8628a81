//! The blocking shell on a private server.

use std::path::Path;
use std::time::Duration;

use exitmark::{Command, Options, Program, Shell, State, Status, Transport};

use crate::support::{PATIENCE, eventually, is_running, numbers, tmux};

fn open(options: Options) -> Shell {
    Shell::open(Transport::tmux(Program::default_shell()), options).unwrap()
}

fn text(shell: &Shell, command: &str) -> String {
    shell.run(command).unwrap().check().unwrap().text()
}

#[test]
#[ignore = "needs tmux"]
fn commands_give_their_status_and_exact_output() {
    for watched in [false, true] {
        let shell = open(Options::new().watched(watched));
        text(&shell, "v='#{pane_id}; \"$x\" ~ é'");
        let outcome = shell
            .run("printf '%s\\r\\n\\377' \"$v\"\n(exit 3)")
            .unwrap();
        assert_eq!(outcome.status(), Status::Code(3));
        assert_eq!(outcome.bytes(), b"#{pane_id}; \"$x\" ~ \xc3\xa9\r\n\xff");
        let long = "y".repeat(100_000);
        let echoed = text(&shell, &format!("printf %s {long}"));
        let rest = echoed.replace('y', "");
        assert_eq!(
            (echoed.len(), &*rest),
            (long.len(), ""),
            "watched: {watched}"
        );
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_command_that_ends_the_shell_keeps_its_status_and_output() {
    for _ in 0..10 {
        let shell = open(Options::new());
        let outcome = shell.run("exec sh -c 'seq 20000; exit 7'").unwrap();
        assert_eq!(outcome.status(), Status::Code(7));
        assert!(outcome.bytes() == numbers(20_000).as_bytes());
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_killed_server_gives_no_status() {
    let shell = open(Options::new());
    let socket = text(&shell, "printf %s \"${TMUX%%,*}\"");
    let running = shell.start("sleep 600").unwrap();
    tmux(Path::new(&socket), &["kill-server"]);
    assert!(matches!(
        running.wait(),
        Err(exitmark::Error::NoStatus { .. })
    ));
}

#[test]
#[ignore = "needs tmux"]
fn a_command_is_asked_typed_into_and_interrupted() {
    let shell = open(Options::new().interrupt_grace(Duration::from_millis(200)));
    let running = shell.start("head -n 1 | od -An -tx1 | tr -d ' '").unwrap();
    let state = running.wait_timeout(PATIENCE).unwrap();
    assert!(matches!(state, State::AwaitingInput(_)), "{state:?}");
    running.send(b"a\0\xff\n").unwrap();
    assert!(running.wait().unwrap().text().ends_with("6100ff0a\n"));

    let stubborn = Command::new("sh -c \"trap '' INT; sleep 600\"");
    let outcome = shell
        .run(stubborn.timeout(Duration::from_millis(500)))
        .unwrap();
    assert!(outcome.timed_out() && !outcome.success());
    assert_eq!(text(&shell, "echo ok"), "ok\n");
}

#[test]
#[ignore = "needs tmux"]
fn the_size_is_set_and_changed() {
    let transport = Transport::tmux("sh").size(100, 30);
    let shell = Shell::open(transport, Options::new()).unwrap();
    assert_eq!(text(&shell, "stty size"), "30 100\n");
    shell.resize(120, 40).unwrap();
    eventually("it is resized", || text(&shell, "stty size") == "40 120\n");
}

#[test]
#[ignore = "needs tmux"]
fn a_shell_that_has_died_is_restarted_in_its_folder() {
    let shell = open(Options::new().restart(true));
    text(&shell, "cd /usr");
    assert_eq!(shell.run("exit 3").unwrap().status(), Status::Code(3));
    assert_eq!(text(&shell, "pwd"), "/usr\n");
}

#[test]
#[ignore = "needs tmux"]
fn dropping_cleans_up() {
    let shell = open(Options::new());
    let variable = text(&shell, "printf %s \"$TMUX\"");
    let fields: Vec<&str> = variable.split(',').collect();
    text(&shell, "sleep 600 >/dev/null 2>&1 &");
    let child = text(&shell, "echo $!");
    drop(shell);
    assert!(!Path::new(fields[0]).parent().unwrap().exists());
    eventually("both end", || !is_running(fields[1]) && !is_running(&child));
}

#[test]
#[ignore = "needs tmux"]
fn the_answer_to_a_query_does_not_spoil_the_next_command() {
    let shell = open(Options::new().timeout(PATIENCE));
    for query in [r"printf '\033[c'; sleep 0.2", r"printf '\033[6n'"] {
        shell.run(query).unwrap();
        assert_eq!(shell.run("echo next").unwrap().bytes(), b"next\n");
    }
}
