//! The fields that change how one command runs, and fields that the server does not know.

use serde_json::json;

use crate::client::{ALL, HELD, SH, SH_PIPES, Serve};

#[test]
fn stderr_can_be_kept_apart_on_any_link() {
    for args in ALL {
        let mut serve = Serve::start(args);
        let command = "printf out; printf err >&2";
        serve.send(json!({"type": "command", "commandId": "a", "command": command, "separateStderr": true}));
        assert_eq!(serve.exit_code("a"), 0);
        let text = |is_stderr| {
            serve.text(|m| m["commandId"] == "a" && (m["stream"] == "stderr") == is_stderr)
        };
        assert_eq!([text(false), text(true)], ["out", "err"]);
    }
}

#[test]
fn keys_that_a_command_leaves_unread_are_reported_and_never_run() {
    let mut serve = Serve::start(&[SH, &["--unwatched"]].concat());
    serve.command("a", &format!("echo started; {HELD}"));
    serve.await_text("started");
    serve.send(json!({"type": "input", "commandId": "a", "data": "touch typed\r"}));
    serve.send(json!({"type": "ping"}));
    serve.expect("pong");
    serve.release();
    assert_eq!(serve.expect("command-complete")["inputUnread"], true);
    assert_eq!(serve.run("ls"), "go\n");
}

#[test]
fn a_command_for_an_unknown_user_does_not_run() {
    let mut serve = Serve::start(SH_PIPES);
    serve.send(
        json!({"type": "command", "commandId": "a", "command": "touch ran", "user": "no one"}),
    );
    assert_eq!(serve.exit_code("a"), 126);
    assert!(serve.output("a").contains("no such user") && !serve.path("ran").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn many_small_objects_in_an_unknown_field_take_little_memory() {
    let mut serve = Serve::start(SH_PIPES);
    let status = format!("/proc/{}/status", serve.process.0.id());
    let peak = || {
        let status = std::fs::read_to_string(&status).unwrap();
        let mut words = status
            .split_whitespace()
            .skip_while(|word| *word != "VmHWM:");
        1024 * words.nth(1).unwrap().parse::<usize>().unwrap()
    };
    serve.run("true");
    let (before, objects) = (peak(), [r#"{"a":123}"#].repeat(400_000).join(","));
    let fields = r#""type":"command","sessionId":"s","commandId":"a","command":"true""#;
    serve.write(format!("{{{fields},\"unknown\":[{objects}]}}\n"));
    assert_eq!(serve.exit_code("a"), 0);
    assert!(peak() - before < 4 * objects.len(), "{}", peak() - before);
}
