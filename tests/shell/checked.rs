//! A checked link, over a line that damages bytes as a serial one does.

use std::sync::atomic::Ordering;

use exitmark::session::Failure;
use exitmark::{Command, Error, Event, Regex, Shell, Transport};

use crate::board::{Board, Line, board, far_shell};
use crate::shells::{PATIENCE, eventually, kill, open, options, program, say};

fn commands_run_whole_and_once_through_noise(name: &str) {
    let line = Line {
        bytes_per_fault: Some(1500),
        overflows: false,
    };
    let (board, shell) = board(far_shell(name), line);
    shell.ready().unwrap();
    board.is_noisy.store(true, Ordering::SeqCst);
    let mut meant = String::new();
    for number in 0..25 {
        let text = format!("{number}-{}", "build/tmp".repeat(9));
        let outcome = shell.run(format!("echo {text} >>log; (exit {})", 100 + number));
        let outcome = outcome.unwrap();
        assert_eq!(outcome.status().code(), Some(100 + number));
        assert!(outcome.cwd().is_none_or(|cwd| cwd == board.folder.path()));
        assert!(!outcome.text().contains(';'), "{outcome:?}");
        meant += &(text + "\n");
    }
    let log = std::fs::read_to_string(board.folder.path().join("log"));
    assert_eq!(log.unwrap(), meant);
    assert_eq!(board.folder.path().read_dir().unwrap().count(), 1);
}
each_shell!(commands_run_whole_and_once_through_noise: bash dash ash);

fn typing_fits_a_small_buffer(name: &str) {
    let line = Line {
        bytes_per_fault: None,
        overflows: true,
    };
    let (_board, shell) = board(far_shell(name), line);
    let long = format!("printf %s '{}' | wc -c", "é~\n".repeat(500));
    assert_eq!(say(&shell, &long).trim(), "2000");
    let running = shell.start("head -n 1 | wc -c").unwrap();
    running.send(format!("{}\r", "k".repeat(900))).unwrap();
    assert!(running.wait().unwrap().text().ends_with("901\n"));
}
each_shell!(typing_fits_a_small_buffer: bash ash);

fn a_checked_shell_is_as_any_other(name: &str) {
    let up = Regex::new("up\n").unwrap();
    for watched in [false, true] {
        let options = options().checked(true).watched(watched);
        let shell = open(Transport::pty(program(name)), options);
        let events = shell.events();
        let bytes = shell.run(r"cd /usr; printf 'a\r\n\001\002\377\037'; (exit 3) # note");
        let bytes = bytes.unwrap();
        assert_eq!(bytes.bytes(), b"a\r\n\x01\x02\xff\x1f");
        assert_eq!(bytes.cwd(), Some("/usr".as_ref()));
        assert_eq!(say(&shell, "echo $?; unalias -a; set -eu"), "3\n");
        assert!(!shell.run("false && true").unwrap().success());
        say(&shell, "set +e -x");
        assert!(!say(&shell, "echo traced; set +x").contains("exitmark"));
        let running = shell.start("sh -c 'echo up; exec sleep 60'").unwrap();
        running.wait_for(&up, PATIENCE).unwrap();
        running.interrupt();
        assert_eq!(running.wait().unwrap().status().code(), Some(130));
        // A slow test may let all of it be sent first.
        eventually("a cancelled command", || {
            say(&shell, "unset v");
            let long = shell.start(format!("v=ran #{}", "-".repeat(9000))).unwrap();
            long.interrupt();
            long.wait().is_err()
        });
        assert_eq!(say(&shell, "echo ${v-not}"), "not\n");
        if name == "bash" {
            let failed = shell.run(Command::new("set -e; false").scoped_options(true));
            assert_eq!(failed.unwrap().status().code(), Some(1));
        }
        let input: Vec<u8> = (0..=255).collect();
        let copied = shell.run(Command::new("cat").stdin(input.clone())).unwrap();
        assert_eq!(copied.bytes(), input);
        if name == "bash" {
            say(&shell, "PATH=/none");
            let read = shell.run(Command::new("read v; echo $v").stdin("own\n"));
            assert_eq!(read.unwrap().text(), "own\n");
        }
        assert!(shell.run("exit 4").unwrap().ended_shell());
        for event in events {
            if let Event::Screen { bytes, .. } = event {
                let shown = String::from_utf8_lossy(&bytes);
                assert!(
                    !shown.contains("exitmark") && !shown.contains("=ready="),
                    "{shown}"
                );
            }
        }
    }
}
each_shell!(a_checked_shell_is_as_any_other: bash dash ash ksh mksh);

#[test]
#[ignore = "needs zsh"]
fn any_other_shell_or_link_is_refused() {
    for (transport, cause) in [
        (Transport::pty(program("zsh")), "bash or a POSIX shell"),
        (Transport::pipes(program("sh")), "needs a terminal"),
    ] {
        let shell = Shell::open(transport, options().checked(true)).unwrap();
        let error = shell.ready().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// Logs each name that it is given, and starts a shell for `root`.
const GETTY: &str = r#"while printf 'board login: '; read -r name; do
    echo "[$name]" >>names; [ "$name" != root ] || { sh; echo 'Booting...'; }; done"#;

fn logged_in(script: &str) -> (Board, Shell) {
    let (board, shell) = board(script, Line::default());
    match shell.ready() {
        Err(Error::Question(prompt)) => assert_eq!(prompt.text(), "board login: "),
        other => panic!("{other:?}"),
    }
    shell.send("root\r").unwrap();
    shell.ready().unwrap();
    (board, shell)
}

#[test]
fn a_console_at_its_login_is_asked_with_a_bare_enter_and_a_reboot_is_an_error() {
    let (board, shell) = logged_in(GETTY);
    match shell.run("echo down; kill -KILL $$") {
        Err(Error::NoStatus {
            failure: Failure::Lost,
            partial,
            ..
        }) => {
            assert!(partial.text().starts_with("down\n"));
        }
        other => panic!("{other:?}"),
    }
    let names = std::fs::read_to_string(board.folder.path().join("names"));
    assert_eq!(names.unwrap(), "[]\n[root]\n");
}

#[test]
fn a_reboot_between_commands_is_an_error_and_runs_nothing() {
    let (at_login, shell) = logged_in(GETTY);
    kill(&say(&shell, "echo $$"));
    eventually("the end", || shell.exit_status().is_some());
    assert!(shell.run("touch ran").is_err());

    let (at_prompt, shell) = board("sh; touch booted; exec sh", Line::default());
    kill(&say(&shell, "echo $$"));
    eventually("the reboot", || {
        at_prompt.folder.path().join("booted").exists()
    });
    let error = shell.run("touch ran").unwrap_err();
    assert!(
        matches!(
            error,
            Error::NoStatus {
                failure: Failure::ShellExited,
                ..
            }
        ),
        "{error}"
    );
    for board in [at_login, at_prompt] {
        assert!(!board.folder.path().join("ran").exists());
    }
}

#[test]
fn the_handshake_gets_through_noise() {
    let line = Line {
        bytes_per_fault: Some(3000),
        overflows: true,
    };
    let (board, shell) = board("exec sh", line);
    board.is_noisy.store(true, Ordering::SeqCst);
    assert_eq!(shell.run("(exit 10)").unwrap().status().code(), Some(10));
}

#[test]
fn a_damaged_call_stays_out_of_the_history() {
    let shell = open(
        Transport::pty(program("bash")),
        options().checked(true).watched(true),
    );
    shell.send(" _exitmark_\r __exitmrk_\recho mine\r").unwrap();
    let history = say(&shell, "history");
    assert!(
        history.contains("mine") && !history.contains("_exitm"),
        "{history}"
    );
}

#[test]
fn a_command_does_not_run_with_a_part_of_its_input() {
    let shell = open(Transport::pty(program("bash")), options().checked(true));
    let count = || Command::new("wc -c").stdin("x".repeat(2000));
    assert_eq!(shell.run(count()).unwrap().text(), "2000\n");
    // This stands for the Ctrl-C that resets a slow link, and hits the shell as it stores a piece.
    say(&shell, r#"eval "real$(declare -f __exitmark_store)""#);
    for lost in ["0", "1", "$(($2 - 1))"] {
        let store = format!(r#"[ "$1" = {lost} ] || real__exitmark_store "$@""#);
        say(&shell, &format!("__exitmark_store() {{ {store}; }}"));
        let outcome = shell.run(count()).unwrap();
        assert_eq!(outcome.status().code(), Some(1), "{lost}: {outcome:?}");
    }
}
