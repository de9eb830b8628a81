//! Named shells, from their first use to their end.

use serde_json::json;

use crate::built::assert_ends;
use crate::client::{ALL, BASH, HELD, SH, Serve};

#[test]
fn a_command_that_ends_the_shell_completes_before_exit() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command("c", &format!("n=old; {HELD}; exit 3"));
        serve.command("queued", "true");
        serve.send(json!({"type": "ping"}));
        serve.expect("pong");
        serve.release();
        assert_eq!(serve.exit_code("c"), 3);
        serve.expect_error("not-run", Some("queued"));
        assert_eq!(
            serve.expect("exit"),
            json!({"type": "exit", "sessionId": "s", "exitCode": 3})
        );
        assert_eq!(serve.run("echo ${n-new}"), "new\n");
    }
}

#[test]
fn a_killed_shell_names_its_signal() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command("c", "kill -KILL $$");
        assert_eq!(serve.exit_code("c"), 137);
        let wanted =
            json!({"type": "exit", "sessionId": "s", "exitCode": 137, "signal": "SIGKILL"});
        assert_eq!(serve.expect("exit"), wanted);
    }
}

#[test]
fn a_closed_name_is_free_at_once_and_the_old_shell_is_heard_first() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        let pid = serve.run("n=old; echo $$");
        serve.command("c", "echo >started; sleep 600");
        serve.read_file("started");
        serve.send(json!({"type": "close"}));
        serve.command("c", "echo ${n-new}");
        assert_ne!(serve.exit_code("c"), 0);
        serve.expect("exit");
        assert_eq!(serve.exit_code("c"), 0);
        assert!(serve.output("c").ends_with("new\n"));
        assert_ends(&pid);
    }
}

#[test]
fn a_command_cut_short_by_close_is_never_a_success() {
    let mut serve = Serve::start(SH);
    serve.command("c", &format!("trap 'exit 0' HUP; echo >started; {HELD}"));
    serve.read_file("started");
    serve.send(json!({"type": "close"}));
    let end = serve.until(|m| m["commandId"] == "c" && m["type"] != "output");
    assert!(
        end["code"] == "unknown-status" || end["exitCode"].as_i64() > Some(0),
        "{end}"
    );
}

#[test]
fn ping_interrupt_and_close_start_no_shell() {
    let mut serve = Serve::start(BASH);
    for kind in ["interrupt", "close", "ping"] {
        serve.send(json!({"type": kind}));
    }
    serve.close_stdin();
    serve.read_to_end();
    assert_eq!(serve.seen, [json!({"type": "pong", "sessionId": "s"})]);
}

#[test]
fn sixty_four_shells_keep_apart_and_one_more_is_refused() {
    let mut serve = Serve::start(SH);
    serve.command("flood", "yes | head -c 1000000; sleep 600");
    for name in 1..=64 {
        let command = format!("n=$((${{n-0}} + {name})); (exit $n)");
        let name = name.to_string();
        serve.send(
            json!({"type": "command", "sessionId": name, "commandId": "c", "command": command}),
        );
    }
    let mut codes = Vec::new();
    for _ in 1..=64 {
        let end = serve.until(|m| m["commandId"] == "c" && m["type"] != "output");
        if end["sessionId"] == "64" {
            assert_eq!(end["code"], "too-many-shells");
        } else {
            assert_eq!(end["sessionId"], end["exitCode"].to_string());
            codes.extend(end["exitCode"].as_i64());
        }
    }
    codes.sort_unstable();
    assert_eq!(codes, Vec::from_iter(1..64));
}

#[test]
fn shells_inherit_folder_and_environment_and_get_a_term() {
    let mut serve = Serve::start(&[]);
    let output = serve.run("echo $LANG $TERM; touch here");
    assert_eq!(output, "C.UTF-8 xterm-256color\n");
    assert!(serve.path("here").exists());
}
