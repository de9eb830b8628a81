//! How `serve` ends, and clients that do not read.

use serde_json::json;

use crate::built::assert_ends;
use crate::client::{ALL, BASH, BASH_PIPES, PIPES, Serve};

/// Leaves a background job and a command that ignores hang-ups, and gives them and their shell.
fn start_stubborn_processes(serve: &mut Serve) -> [String; 3] {
    serve.run("echo $$ >shell; sleep 600 & echo $! >job");
    serve.command(
        "c",
        "sh -c 'trap \"\" HUP INT TERM; echo $$ >command; exec sleep 600'",
    );
    ["shell", "job", "command"].map(|name| serve.read_file(name))
}

#[test]
fn piped_lines_get_their_results() {
    for shell in ALL {
        // Longer than the test's patience, so it also shows that an idle shell is not waited for.
        let mut serve = Serve::start(&[shell, &["--grace", "600"]].concat());
        serve.command("a", "sleep 0.2; echo one");
        serve.command("b", "(exit 2)");
        serve.write(r#"{"type":"command","sessionId":"s","command":"echo unnamed >last"}"#);
        serve.close_stdin();
        assert_eq!((serve.exit_code("a"), serve.exit_code("b")), (0, 2));
        serve.expect("exit");
        assert!(serve.process.wait().success());
        assert_eq!(serve.output("a"), "one\n");
        assert_eq!(serve.read_file("last"), "unnamed\n");
    }
}

#[test]
fn the_end_of_an_idle_shell_on_pipes_is_always_a_hang_up() {
    for shell in PIPES.repeat(10) {
        let mut serve = Serve::start(shell);
        serve.run("true");
        serve.close_stdin();
        let exit = serve.expect("exit");
        assert_eq!(exit["signal"], "SIGHUP", "{exit}");
    }
}

#[test]
fn the_end_of_stdin_answers_every_command_and_leaves_no_process() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        let pids = start_stubborn_processes(&mut serve);
        serve.command("queued", "true");
        serve.close_stdin();
        assert_ne!(serve.exit_code("c"), 0);
        serve.expect_error("not-run", Some("queued"));
        serve.expect("exit");
        assert!(serve.process.wait().success());
        pids.iter().for_each(|pid| assert_ends(pid));
    }
}

#[test]
fn sigterm_leaves_no_process() {
    let mut serve = Serve::start(BASH);
    let pids = start_stubborn_processes(&mut serve);
    serve.process.terminate();
    assert_eq!(serve.process.wait().code(), Some(143));
    pids.iter().for_each(|pid| assert_ends(pid));
}

#[test]
fn a_closed_stdout_ends_serve_and_its_shells() {
    let mut serve = Serve::start(BASH);
    let pid = serve.run("echo $$");
    serve.close_stdout();
    serve.command("c", "yes");
    assert_eq!(serve.process.wait().code(), Some(1));
    assert_ends(&pid);
}

#[test]
fn a_client_that_pauses_holds_its_shell_back_and_loses_nothing() {
    let mut serve = Serve::start(BASH_PIPES);
    let text = format!("{}\n", "x".repeat(999)).repeat(8_000);
    std::fs::write(serve.path("text"), &text).unwrap();
    serve.command("c", "echo >started; cat text; touch finished");
    serve.read_file("started");
    // Another shell still takes orders, which also gives the first one time to run ahead.
    let command = "sleep 2; echo >other";
    serve.send(json!({"type": "command", "sessionId": "t", "command": command}));
    serve.read_file("other");
    assert!(!serve.path("finished").exists());
    assert_eq!(serve.exit_code("c"), 0);
    assert!(serve.output("c") == text);
}

#[test]
fn a_client_that_never_reads_again_cannot_keep_serve_alive() {
    let mut serve = Serve::start(BASH);
    serve.command("c", "echo $$ >shell; yes");
    let pid = serve.read_file("shell");
    // Their answers alone fill the pipe, however slowly `yes` starts.
    for _ in 0..100 {
        serve.send(json!({"type": "ping", "sessionId": "p".repeat(4000)}));
    }
    serve.close_stdin();
    assert_eq!(serve.process.wait().code(), Some(1));
    assert_ends(&pid);
}
