//! Keys, clicks and fingers; and what a step shows while it waits.

use serde_json::json;

use crate::browser::{Browser, SCREEN};
use crate::server::Server;
use crate::steps::{STATES, detail, run_until, set_steps, text_of};

const FOCUS: &str = "document.activeElement.id || document.activeElement.className";
const TERMINAL: &str = "xterm-helper-textarea";

#[test]
#[ignore = "needs chromium"]
fn the_keyboard_alone_leaves_the_terminal() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.until_drawn("demo $");
    assert!(browser.eval(&text_of("#hint")).to_string().contains("F6"));
    for (key, focus) in [
        ("Tab", TERMINAL),
        ("F6", "run"),
        ("Tab", "stop"),
        ("F6", TERMINAL),
    ] {
        browser.press(key);
        assert_eq!(browser.eval(FOCUS), focus, "{key}");
    }
    browser.type_line("exit");
    browser.until(FOCUS, json!("reconnect"));
    browser.press("F6");
    assert_eq!(browser.eval(FOCUS), TERMINAL);
    browser.press("Tab");
    assert_ne!(browser.eval(FOCUS), TERMINAL);
}

#[test]
#[ignore = "needs chromium"]
fn enter_in_a_field_runs_nothing_and_a_double_click_acts_once() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    set_steps(&mut browser, &["echo ran >>log", "true", "true"]);
    for field in [".name", ".seconds"] {
        browser.fill(field, "77");
        browser.press("Enter");
        assert_eq!(browser.eval(FOCUS), "command");
    }
    browser.click("#keep-going");
    browser.press("Enter");

    browser.click("li:nth-child(2) .remove");
    browser.click_as("li:nth-child(2) .remove", 2);
    run_until(&mut browser, "done done");
    browser.click_as("#run", 2);
    // It waits behind any step that has been sent.
    assert_eq!(
        browser.eval("executeCommand('cat log')")["output"],
        "ran\r\n"
    );
}

#[test]
#[ignore = "needs chromium and less"]
fn a_step_behind_a_pager_waits_and_is_not_run() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    set_steps(&mut browser, &["echo ran >>log", "true"]);
    browser.click("#terminal");
    browser.type_line("seq 700 900 | less");
    browser.until_drawn("701702");
    browser.fill(".seconds", "2");
    run_until(&mut browser, "not run skipped");
    assert!(detail(&mut browser, 1).contains("holds the shell"));
    assert_eq!(browser.eval(&text_of("#summary")), "1 not run, 1 skipped");

    browser.fill(".seconds", "600");
    run_until(&mut browser, "waiting for the terminal waiting");
    browser.press("q");
    browser.until(STATES, json!("done done"));
    assert_eq!(
        browser.eval("executeCommand('cat log')")["output"],
        "ran\r\n"
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_step_that_no_longer_asks_is_running() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let asks = "read -sn1 -p 'Go? '; until [ -e go ]; do sleep 0.1; done; \
                read -t 4 -p 'Sure? '; sleep 600";
    set_steps(&mut browser, &[asks]);
    browser.click("#run");
    browser.until(&text_of(".detail"), json!("waiting for input Go?"));
    browser.press("y");
    browser.until(&text_of(".result"), json!("running "));
    std::fs::write(server.home.path().join("go"), "").unwrap();
    browser.until(&text_of(".detail"), json!("waiting for input Go? Sure?"));
    browser.until(&text_of(".result"), json!("running "));
}

#[test]
#[ignore = "needs chromium"]
fn a_phone_gets_a_readable_header_and_large_targets() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.resize(320, 568);
    browser.type_line("exit");
    browser.until(&text_of("#link"), json!("the shell ended with exit code 0"));
    let misfits = "[...document.querySelectorAll('button, #steps input, .command, .bar label')]
        .filter((target) => {
            const box = target.getBoundingClientRect();
            return box.width < 44 || box.height < 44 || box.left < 0 || box.right > 320;
        }).map((target) => target.outerHTML)";
    assert_eq!(browser.eval(misfits), json!([]));
    let lines = "Math.round(document.querySelector('#link').offsetHeight / (13 * 1.4))";
    assert!(browser.eval(lines).as_u64().unwrap() <= 2);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 320);
}

#[test]
#[ignore = "needs chromium"]
fn lines_are_straight_on_pipes() {
    let server = Server::start(&["--transport", "pipes"]);
    let mut browser = Browser::open(&server.url);
    browser.eval("executeCommand('seq 101 103')");
    browser.until(
        &format!("{SCREEN}.includes('\\n101\\n102\\n103\\n')"),
        json!(true),
    );
}
