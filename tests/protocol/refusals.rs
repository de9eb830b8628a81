//! Bad messages and limits: each gets an error that names the cause, and the rest goes on.

use exitmark::protocol::MAX_MESSAGE;
use serde_json::json;

use crate::client::{BASH, HELD, Serve};

#[test]
fn a_bad_message_is_named_and_the_shell_goes_on() {
    let mut serve = Serve::start(BASH);
    serve.run("n=42");
    let deep = "[".repeat(100_000);
    for line in [
        &b"{\"type\":"[..],
        b"hello",
        b"\"\xff\"",
        b"{} {}",
        deep.as_bytes(),
    ] {
        serve.write([line, b"\n"].concat());
        assert!(
            serve
                .expect_error("bad-json", None)
                .contains("invalid JSON")
        );
    }
    for (line, cause) in [
        ("[]", "object"),
        (r#"{"type":"ping"}"#, "`sessionId`"),
        (r#"{"type":"ping","sessionId":1}"#, "`sessionId`"),
        (r#"{"sessionId":"s"}"#, "`type`"),
    ] {
        serve.write(format!("{line}\n"));
        assert!(
            serve.expect_error("bad-message", None).contains(cause),
            "{line}"
        );
    }
    for (message, cause) in [
        (json!({"type": "command"}), "`command`"),
        (json!({"type": "command", "command": ["ls"]}), "`command`"),
        (json!({"type": "command", "command": "a\0b"}), "NUL"),
        (
            json!({"type": "command", "command": "", "commandId": 1}),
            "`commandId`",
        ),
        (
            json!({"type": "command", "command": "", "timeoutMs": "5"}),
            "`timeoutMs`",
        ),
        (
            json!({"type": "command", "command": "", "timeoutMs": -1}),
            "`timeoutMs`",
        ),
        (json!({"type": "input", "commandId": "running"}), "`data`"),
        (
            json!({"type": "input", "data": "", "secret": "yes"}),
            "`secret`",
        ),
        (json!({"type": "resize", "cols": 80}), "`rows`"),
        (json!({"type": "resize", "cols": 0, "rows": 24}), "`cols`"),
        (
            json!({"type": "resize", "cols": 80, "rows": 65_536}),
            "`rows`",
        ),
    ] {
        serve.send(message);
        let error = serve.expect_error("bad-message", None);
        assert!(error.contains(cause), "{error}");
        assert_eq!(serve.seen.last().unwrap()["sessionId"], "s");
    }
    serve.send(json!({"type": "dance"}));
    assert!(serve.expect_error("unknown-type", None).contains("dance"));
    serve.send(json!({"type": "command", "commandId": "c"}));
    serve.expect_error("bad-message", Some("c"));
    assert_eq!(serve.run("echo $n"), "42\n");
}

#[test]
fn crlf_a_bom_blank_lines_nulls_and_unknown_fields_are_accepted() {
    let mut serve = Serve::start(BASH);
    serve.write("\u{feff}{\"type\":\"ping\",\"sessionId\":\"p\",\"data\":7}\r\n\r\n\n \t\r\n");
    assert_eq!(
        serve.expect("pong"),
        json!({"type": "pong", "sessionId": "p"})
    );
    serve.send(json!({"type": "input", "data": "", "secret": null}));
    serve.send(json!({"type": "command", "command": "n=6", "commandId": null, "timeoutMs": null}));
    serve.send(json!({
        "type": "command", "command": "(exit $n)", "commandId": "c",
        "timeoutMs": 1e300, "colour": {"deep": [1]},
    }));
    assert_eq!(serve.exit_code("c"), 6);
}

#[test]
fn an_id_in_use_is_refused_and_its_command_is_not_affected() {
    let mut serve = Serve::start(BASH);
    serve.command("c", HELD);
    serve.command("c", "touch ran");
    assert!(
        serve
            .expect_error("duplicate-command-id", Some("c"))
            .contains("in use")
    );
    serve.release();
    assert_eq!(serve.exit_code("c"), 0);
    assert_eq!(serve.run("ls"), "go\n");
}

#[test]
fn the_limit_on_a_message_is_exact() {
    let mut serve = Serve::start(BASH);
    let ping = r#"{"type":"ping","sessionId":"s"}"#;
    let padded = |size: usize, end| [ping, &" ".repeat(size - ping.len()), end].concat();
    for end in ["\n", "\r\n"] {
        for excess in [1, 2, 100_000] {
            serve.write(padded(MAX_MESSAGE + excess, end));
            assert!(serve.expect_error("too-large", None).contains("16777216"));
        }
        serve.write(padded(MAX_MESSAGE, end));
        serve.expect("pong");
    }
}

#[test]
fn ids_and_input_have_limits() {
    let mut serve = Serve::start(BASH);
    let long = "x".repeat(4097);
    serve.command(&long, "true");
    assert!(
        serve
            .expect_error("too-large", Some(&long))
            .contains("`commandId`")
    );
    serve.send(json!({"type": "ping", "sessionId": long}));
    assert!(
        serve
            .expect_error("too-large", None)
            .contains("`sessionId`")
    );
    serve.send(json!({"type": "input", "data": "x".repeat((1 << 20) + 1)}));
    assert!(serve.expect_error("too-large", None).contains("input"));
    serve.command(&long[1..], "true");
    assert_eq!(serve.exit_code(&long[1..]), 0);
}

#[test]
fn the_queue_holds_1024_commands() {
    let mut serve = Serve::start(BASH);
    serve.command("running", &format!("echo >started; {HELD}"));
    serve.read_file("started");
    for id in 0..=1024 {
        serve.command(&id.to_string(), "true");
    }
    assert!(
        serve
            .expect_error("queue-full", Some("1024"))
            .contains("1024")
    );
    serve.release();
    assert_eq!((serve.exit_code("running"), serve.exit_code("0")), (0, 0));
}

#[test]
fn a_program_that_gives_no_shell_is_named() {
    let mut serve = Serve::start(&["--shell", "./no-such-shell"]);
    serve.command("c", "true");
    assert!(
        serve
            .expect_error("start-failed", Some("c"))
            .contains("no-such-shell")
    );

    let mut serve = Serve::start(&["--shell", "sh -c 'echo no entry; exit 9'"]);
    serve.command("c", "true");
    assert!(
        serve
            .expect_error("start-failed", None)
            .contains("no entry")
    );
    serve.expect_error("not-run", Some("c"));
    assert_eq!(serve.expect("exit")["exitCode"], 9);
}
