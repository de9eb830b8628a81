//! The screen and named keys.

use serde_json::{Value, json};

use crate::client::{BASH, Serve};

fn screen(serve: &mut Serve, mut request: Value) -> Value {
    request["type"] = json!("screen");
    serve.send(request);
    serve.expect("screen")
}

#[test]
#[ignore = "needs less"]
fn a_pager_is_read_and_driven() {
    let mut serve = Serve::start(BASH);
    serve.send(json!({"type": "resize", "cols": 40, "rows": 4}));
    serve.command("c", "seq 100 | less");
    assert_eq!(
        screen(&mut serve, json!({"pattern": "3\n:"}))["reason"],
        "matched"
    );
    serve.send(json!({"type": "keys", "keys": ["Down"], "commandId": "c"}));
    screen(&mut serve, json!({"pattern": "4\n:"}));
    let wanted = json!({
        "type": "screen", "sessionId": "s", "lines": ["2", "3", "4", ":"],
        "cursor": {"row": 3, "col": 1}, "fullScreen": true, "highlighted": [],
    });
    assert_eq!(screen(&mut serve, json!({})), wanted);
    assert_eq!(
        screen(&mut serve, json!({"stillMs": 50}))["reason"],
        "still"
    );
    assert_eq!(
        screen(&mut serve, json!({"pattern": "never", "timeoutMs": 50}))["reason"],
        "timed-out"
    );
    serve.send(json!({"type": "screen", "pattern": "never"}));
    serve.send(json!({"type": "keys", "keys": ["q"]}));
    assert_eq!(serve.expect("screen")["reason"], "finished");
    assert_eq!(serve.exit_code("c"), 0);
}

#[test]
fn a_paste_at_the_prompt_runs_nothing() {
    let mut serve = Serve::start(BASH);
    serve.run("true");
    screen(&mut serve, json!({"pattern": "ready>"}));
    serve.send(json!({"type": "input", "data": "echo a\necho b\n", "paste": true}));
    let shown = screen(&mut serve, json!({"pattern": "echo b"}));
    assert_eq!(
        shown["lines"].as_array().unwrap()[..3],
        ["ready> echo a", "echo b", ""]
    );
}

#[test]
fn bad_requests_are_refused_whole() {
    let mut serve = Serve::start(BASH);
    serve.command("c", "read v; echo \"<$v>\"");
    for (request, cause) in [
        (
            json!({"type": "keys", "keys": ["x", "Entr"]}),
            "no key is named \"Entr\"",
        ),
        (
            json!({"type": "keys", "keys": "Enter"}),
            "a list of strings",
        ),
        (json!({"type": "screen", "pattern": "("}), "`pattern`"),
        (
            json!({"type": "screen", "pattern": "a", "stillMs": 1}),
            "not both",
        ),
    ] {
        serve.send(request);
        assert!(
            serve.expect_error("bad-message", None).contains(cause),
            "{cause}"
        );
    }
    serve.send(json!({"type": "keys", "keys": ["y", "Enter"]}));
    assert_eq!(
        (serve.exit_code("c"), serve.output("c").as_str()),
        (0, "y\n<y>\n")
    );
}
