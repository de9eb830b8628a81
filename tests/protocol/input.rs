//! Keys, secrets and the terminal's size.

use serde_json::json;

use crate::client::{BASH, PIPES, Serve, TERMINALS};

#[test]
#[cfg(target_os = "linux")]
fn a_waiting_command_is_announced_and_answered() {
    for shell in TERMINALS {
        let mut serve = Serve::start(shell);
        serve.command("c", "printf 'Name: '; read name; echo \"hello $name\"");
        let wanted = json!({
            "type": "awaiting-input", "sessionId": "s", "commandId": "c",
            "prompt": "Name: ", "secret": false, "certain": true,
        });
        assert_eq!(serve.expect("awaiting-input"), wanted);
        serve.send(json!({"type": "input", "data": "Ada\r"}));
        assert_eq!(serve.exit_code("c"), 0);
        assert_eq!(serve.output("c"), "Name: Ada\nhello Ada\n");
    }
}

#[test]
fn a_password_prompt_asks_for_a_secret() {
    for shell in TERMINALS {
        let mut serve = Serve::start(shell);
        serve.command("c", "stty -echo; printf 'Password: '; read word; stty echo");
        let waiting = serve.expect("awaiting-input");
        assert_eq!(waiting["prompt"], "Password: ");
        assert_eq!(waiting["secret"], true);
    }
}

#[test]
fn a_secret_arrives_and_is_in_no_message() {
    for shell in TERMINALS {
        let mut serve = Serve::start(shell);
        serve.command("c", "read word; echo \"got $word\"; echo \"$word\" >word");
        serve.send(json!({"type": "input", "data": "hunter2", "secret": true}));
        assert_eq!(serve.exit_code("c"), 0);
        assert_eq!(serve.read_file("word"), "hunter2\n");
        assert_eq!(serve.output("c"), "[secret]\ngot [secret]\n");
        assert!(!json!(serve.seen).to_string().contains("hunter2"));
    }
}

#[test]
fn resize_sets_the_size_and_may_be_the_first_message() {
    let mut serve = Serve::start(BASH);
    for (cols, rows) in [(132, 43), (61, 17)] {
        serve.send(json!({"type": "resize", "cols": cols, "rows": rows}));
        assert_eq!(serve.run("stty size"), format!("{rows} {cols}\n"));
    }
}

#[test]
fn pipes_refuse_input_and_ignore_resize() {
    for shell in PIPES {
        let mut serve = Serve::start(shell);
        serve.run("true");
        serve.send(json!({"type": "resize", "cols": 100, "rows": 30}));
        serve.send(json!({"type": "input", "data": "touch typed\n"}));
        serve.expect_error("no-terminal", None);
        assert_eq!(serve.run("ls"), "");
    }
}

#[test]
fn input_for_what_has_ended_is_refused() {
    let mut serve = Serve::start(BASH);
    serve.command("old", "true");
    assert_eq!(serve.exit_code("old"), 0);
    serve.send(json!({"type": "input", "data": "hunter2", "secret": true}));
    serve.expect_error("not-running", None);
    serve.command("new", "read v");
    serve.command("queued", "echo $v");
    for id in ["old", "queued"] {
        serve.send(json!({"type": "input", "data": "wrong\r", "commandId": id}));
        serve.expect_error("not-running", None);
    }
    serve.send(json!({"type": "input", "data": "right", "secret": true, "brief": true, "commandId": "new"}));
    assert_eq!([serve.exit_code("new"), serve.exit_code("queued")], [0, 0]);
    assert_eq!(
        [serve.output("new"), serve.output("queued")],
        ["[secret]\n", "right\n"]
    );
    assert!(!serve.run("history").contains("hunter2"));
}

#[test]
fn flags_of_input_that_do_not_go_together_type_nothing() {
    let mut serve = Serve::start(BASH);
    serve.command("asks", "read v");
    for (secret, brief, paste) in [(false, true, false), (true, false, true)] {
        serve.send(json!({"type": "input", "data": "hunter2\r", "secret": secret, "brief": brief, "paste": paste}));
        serve.expect_error("bad-message", None);
    }
    serve.send(json!({"type": "input", "data": "plain\r", "commandId": "asks"}));
    assert_eq!(serve.exit_code("asks"), 0);
    assert_eq!(serve.run("echo $v"), "plain\n");
}

#[test]
fn an_exit_code_of_0_after_a_kill_is_told_as_cut_short() {
    let mut serve = Serve::start(BASH);
    serve.run("trap : INT");
    serve.command(
        "c",
        "sh -c 'trap \"\" INT; echo u\"\"p; exec sleep 600'; true",
    );
    serve.await_text("up");
    serve.send(json!({"type": "interrupt"}));
    let complete = serve.expect("command-complete");
    assert_eq!(
        (&complete["exitCode"], &complete["cutShort"]),
        (&json!(0), &json!(true))
    );
}

#[test]
fn an_unfit_shell_tells_which_command_may_have_run() {
    let mut serve = Serve::start(BASH);
    for (command, code) in [("set -r", "unknown-status"), ("true", "not-run")] {
        serve.command("c", command);
        serve.expect_error(code, Some("c"));
    }
}

#[test]
fn a_limited_wait_and_an_interrupt_are_told() {
    let mut serve = Serve::start(BASH);
    serve.command("server", "sh -c 'echo u\"\"p; exec sleep 600'");
    serve.await_text("up");
    serve.send(
        json!({"type": "command", "commandId": "c", "command": "touch ran", "queueTimeoutMs": 50}),
    );
    assert!(
        serve
            .expect_error("queue-timeout", Some("c"))
            .contains("sleep 600")
    );
    serve.send(json!({"type": "interrupt"}));
    let complete = serve.expect("command-complete");
    assert_eq!(
        (&complete["exitCode"], &complete["interrupted"]),
        (&json!(130), &json!(true))
    );
    assert_eq!(serve.run("ls"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn running_is_told_to_those_who_ask_at_the_start_and_when_a_wait_ends_by_itself() {
    let mut serve = Serve::start(BASH);
    serve.run("true");
    assert!(serve.seen.iter().all(|it| it["type"] != "running"));

    let command = "sh -c 'echo $$ >pid; read line'; sleep 600";
    let running = json!({"type": "running", "commandId": "c", "sessionId": "s"});
    serve.send(
        json!({"type": "command", "command": command, "commandId": "c", "reportRunning": true}),
    );
    assert_eq!(serve.expect("running"), running);
    serve.expect("awaiting-input");
    // The one signal whose victim bash does not announce.
    let kill = format!("kill -PIPE {}", serve.read_file("pid"));
    let killed = std::process::Command::new("sh")
        .args(["-c", &kill])
        .status();
    assert!(killed.unwrap().success());
    assert_eq!(serve.expect("running"), running);
}
