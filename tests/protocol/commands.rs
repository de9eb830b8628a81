//! A command's status, time-out and interruption.

use serde_json::json;

use crate::client::{ALL, BASH, HELD, Serve, TERMINALS};

#[test]
fn completion_has_status_duration_and_folder() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command(
            "any \"string\" ✓",
            "mkdir 'a b'; cd 'a b'; sleep 1; (exit 7)",
        );
        let complete = serve.expect("command-complete");
        assert!(complete["durationMs"].as_u64().unwrap() > 0);
        let wanted = json!({
            "type": "command-complete", "sessionId": "s", "commandId": "any \"string\" ✓",
            "exitCode": 7, "durationMs": complete["durationMs"], "cwd": serve.path("a b"),
        });
        assert_eq!(complete, wanted);
    }
}

#[test]
fn a_signal_is_128_plus_its_number() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command("c", "sh -c 'kill -KILL $$'");
        assert_eq!(serve.exit_code("c"), 137);
    }
}

#[test]
fn commands_run_in_order_and_an_id_is_free_once_complete() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command("", "n=3");
        serve.command("b", "(exit $n)");
        assert_eq!((serve.exit_code(""), serve.exit_code("b")), (0, 3));
        serve.command("b", "(exit 4)");
        assert_eq!(serve.exit_code("b"), 4);
    }
}

#[test]
fn without_an_id_nothing_is_reported() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        // A command whose time runs out before it starts does not run, so it is sent again with more.
        let has_run = (0..10).map(|step| 100 << step).any(|limit: u32| {
            let command = format!(
                "sleep {}; n=42; echo seen$n; false",
                f64::from(limit) / 500.
            );
            serve.send(json!({"type": "command", "command": command, "timeoutMs": limit}));
            serve.run("echo $n") == "42\n"
        });
        assert!(has_run);
        assert!(
            serve
                .text(|m| m.get("commandId").is_none())
                .contains("seen42")
        );
    }
}

#[test]
fn a_timed_out_command_goes_on_and_completes() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        let command = format!("{HELD}; echo late; (exit 5)");
        serve.time_out("c", &command);
        serve.command("c", "true");
        serve.expect_error("duplicate-command-id", Some("c"));
        serve.release();
        assert_eq!(serve.exit_code("c"), 5);
        assert_eq!(serve.output("c"), "late\n");
    }
}

#[test]
fn interrupt_stops_the_running_command_only() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command("c", "sh -c 'echo >started; exec sleep 600'");
        serve.command("next", "echo ok");
        serve.read_file("started");
        serve.send(json!({"type": "interrupt"}));
        assert_eq!((serve.exit_code("c"), serve.exit_code("next")), (130, 0));
    }
}

#[test]
fn interrupt_with_an_id_touches_no_other_command() {
    let mut serve = Serve::start(BASH);
    serve.command("running", HELD);
    serve.command("queued", "touch ran");
    serve.send(json!({"type": "interrupt", "commandId": "long gone"}));
    serve.send(json!({"type": "interrupt", "commandId": "queued"}));
    serve.expect_error("cancelled", Some("queued"));
    serve.release();
    assert_eq!(serve.exit_code("running"), 0);
    assert_eq!(serve.run("ls"), "go\n");
}

#[test]
fn a_command_that_cannot_be_stopped_says_so_and_may_complete() {
    // The loop runs in the shell itself, which is never killed.
    let mut serve = Serve::start(BASH);
    serve.command("c", "trap '' INT TERM; mkfifo fifo; echo >started; until [ -e go ]; do read -t 0.1 <>fifo; done; true");
    serve.read_file("started");
    serve.send(json!({"type": "interrupt"}));
    serve.expect_error("unstoppable", Some("c"));
    serve.release();
    assert_eq!(serve.exit_code("c"), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn an_unknown_status_is_an_error() {
    for shell in TERMINALS {
        let mut serve = Serve::start(shell);
        serve.command("c", "exec sh");
        serve.expect("awaiting-input");
        serve.send(json!({"type": "interrupt"}));
        serve.expect_error("unknown-status", Some("c"));
        assert_eq!(serve.run("echo ok"), "ok\n");
    }
}

#[test]
fn a_command_has_its_own_folder_variables_input_and_options() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.send(json!({
            "type": "command", "commandId": "a", "command": "echo $(wc -c) $PWD $V",
            "cwd": "/usr", "env": {"V": "$x"}, "stdin": "\u{0}\u{3}é",
        }));
        assert_eq!(serve.exit_code("a"), 0);
        assert_eq!(serve.output("a").trim(), "4 /usr $x");
        let command = "set -e; v=1";
        serve.send(json!({"type": "command", "command": command, "scopedOptions": true}));
        assert_eq!(serve.run("false; echo $v"), "1\n");

        serve.send(json!({"type": "command", "commandId": "b", "command": ":", "env": {"V": 1}}));
        assert!(serve.expect_error("bad-message", Some("b")).contains("env"));
        serve.send(json!({"type": "command", "commandId": "c", "command": ":", "env": {"a;": ""}}));
        assert!(serve.expect_error("bad-message", Some("c")).contains("a;"));

        serve.command("last", "exit 3");
        assert_eq!(serve.expect("command-complete")["endedShell"], true);
    }
}

#[test]
fn a_command_whose_time_runs_out_in_the_queue_never_runs() {
    let mut serve = Serve::start(crate::client::BASH);
    serve.time_out("a", HELD);
    serve.send(json!({"type": "command", "commandId": "b", "command": "touch b", "timeoutMs": 10}));
    assert!(
        serve
            .expect_error("queue-timeout", Some("b"))
            .contains("did not run")
    );
    serve.release();
    assert_eq!(serve.exit_code("a"), 0);
    serve.run("test ! -e b");
}

#[test]
fn unwatched_output_is_exactly_what_commands_print() {
    for shell in ALL {
        let mut serve = Serve::start(&[shell, &["--unwatched"]].concat());
        serve.run("true");
        serve.seen.clear();
        serve.run(r"printf 'a\nb\r\n'");
        serve.run(&format!("({HELD}; echo late) & :"));
        serve.release();
        serve.await_text("late\n");
        assert!(serve.text(|_| true).starts_with("a\nb\r\n"));
        assert!(!serve.text(|_| true).contains("printf"));
    }
    let mut serve = Serve::start(&["--unwatched"]);
    serve.command("c", r"printf 'a\nb\n'; read");
    serve.send(json!({"type": "screen", "pattern": "b"}));
    let screen = serve.expect("screen");
    assert_eq!([&screen["lines"][0], &screen["lines"][1]], ["a", "b"]);
}
