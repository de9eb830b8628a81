//! `executeCommand`, whose promises always settle.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::server::Server;
use crate::steps::text_of;

/// The `code` with which a promise rejects.
fn rejection(browser: &mut Browser, promise: &str) -> Value {
    browser.eval(&format!(
        "{promise}.then(() => 'resolved', (error) => error.code)"
    ))
}

#[test]
#[ignore = "needs chromium"]
fn every_promise_settles() {
    let mut server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let result = browser.eval("executeCommand('cd /; echo é; (exit 4)')");
    let wanted = json!({
        "exitCode": 4, "output": "é\r\n", "truncated": false, "cwd": "/",
        "durationMs": result["durationMs"].as_u64().unwrap(),
    });
    assert_eq!(result, wanted);
    let long = r"executeCommand('printf %03000000d 7').then(({output, truncated}) =>
        [output.length, output.at(-1), truncated])";
    assert_eq!(browser.eval(long), json!([1 << 20, "7", true]));

    browser.eval("void (window.slow = executeCommand('sleep 600', 200).catch((error) => error))");
    assert_eq!(
        browser.eval("executeCommand('echo next')")["output"],
        "next\r\n"
    );
    assert_eq!(browser.eval("slow")["code"], "timeout");

    for (arguments, code) in [
        ("", "bad-message"),
        (r"'a\0b'", "bad-message"),
        (r"'\ud83d'", "bad-message"),
        ("'true', -1", "bad-message"),
        ("'true', NaN", "bad-message"),
        ("'é'.repeat(600000)", "too-large"),
        ("'true', 1000, {signal: AbortSignal.abort()}", "cancelled"),
    ] {
        let promise = format!("executeCommand({arguments})");
        assert_eq!(rejection(&mut browser, &promise), code, "{arguments}");
    }

    let behind_exit = "[executeCommand('exit'), executeCommand('true')][1]";
    assert_eq!(rejection(&mut browser, behind_exit), "not-run");
    assert_eq!(rejection(&mut browser, "executeCommand('true')"), "not-run");

    browser.until("document.querySelector('#reconnect').hidden", json!(false));
    browser.click("#reconnect");
    browser
        .eval("void (window.cut = executeCommand('echo $((6 * 7)); sleep 600').catch((e) => e))");
    browser.until_drawn("42");
    server.process.terminate();
    let cut = browser.eval("cut");
    assert_eq!(cut["code"], "closed");
    assert_eq!(
        cut["result"],
        json!({"output": "42\r\n", "truncated": false})
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_shell_that_cannot_start_rejects_and_is_explained() {
    let server = Server::start(&["--shell", "./no-such-shell"]);
    let mut browser = Browser::open(&server.url);
    assert_eq!(
        rejection(&mut browser, "executeCommand('true')"),
        "start-failed"
    );
    let notice = browser.eval("document.querySelector('#notice').textContent");
    assert!(
        notice.as_str().unwrap().contains("no-such-shell"),
        "{notice}"
    );
    assert_eq!(browser.eval(&text_of("#link")), "the shell did not start");
}
