//! Checks `executeCommand`, the client's call for scripts. Its promise must always settle.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::server::Server;
use crate::step_list::text_of;

/// Returns the `code` with which a promise rejects.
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
        "exitCode": 4, "output": "é\r\n", "interrupted": false, "cwd": "/",
        "durationMs": result["durationMs"].as_u64().unwrap(),
    });
    assert_eq!(result, wanted);

    browser.eval("void (window.slow = executeCommand('sleep 600', 2000).catch((error) => error))");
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
        ("'true', 60000, {signal: AbortSignal.abort()}", "cancelled"),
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
    assert_eq!(cut["result"], json!({"output": "42\r\n"}));
}

#[test]
#[ignore = "needs chromium"]
fn output_is_whole_or_the_promise_names_the_limit() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let long = "executeCommand('printf a%03000000d 7').then(({output}) =>
        [output.length, output[0], output.at(-1)])";
    assert_eq!(browser.eval(long), json!([3_000_001, "a", "7"]));

    let over = "executeCommand('seq 1000; (exit 3)', null, {outputLimit: 100})
        .catch(({code, message, result}) => [code, message, result.exitCode])";
    let message = "the output is over the limit of 100 UTF-16 units";
    assert_eq!(browser.eval(over), json!(["too-large", message, 3]));

    let streamed = "window.pieces = [];
        executeCommand('seq 2', null, {outputLimit: 1, onOutput: (text) => pieces.push(text)})
            .then(({output}) => [output, pieces.join('')])";
    assert_eq!(browser.eval(streamed), json!(["", "1\r\n2\r\n"]));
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
