//! Checks the keyboard and the mouse, and what a step shows while it waits.

use std::process::Command;

use serde_json::json;

use crate::browser::{Browser, SCREEN};
use crate::server::Server;
use crate::step_list::{STATES, detail, run_until, set_steps, text_of};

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
    let cause = detail(&mut browser, 1);
    assert!(
        cause.contains("holds the shell") && cause.contains("Quit the program"),
        "{cause}"
    );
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
fn a_step_behind_another_shell_says_what_to_do() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    set_steps(&mut browser, &["true", "true"]);
    browser.click("#terminal");
    browser.type_line("bash");
    browser.type_line("echo inner$((1 + 1))");
    browser.until_drawn("inner2");
    run_until(&mut browser, "waiting for the terminal waiting");
    assert!(detail(&mut browser, 1).contains("type exit"));
    browser.save_screenshot("another-shell");
    browser.type_line("exit");
    browser.until(STATES, json!("done done"));
}

#[test]
#[ignore = "needs chromium"]
fn a_step_that_no_longer_asks_is_running() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    // The second question is given up at a signal, so without any input or output.
    let asks = "read -sn1 -p 'Go? '; until [ -e go ]; do sleep 0.1; done; \
                sh -c 'trap \"exec sleep 600\" USR1; echo $$ >pid; read -p \"Sure? \" answer'";
    set_steps(&mut browser, &[asks]);
    browser.click("#run");
    browser.until(&text_of(".detail"), json!("waiting for input Go?"));
    browser.press("y");
    browser.until(&text_of(".result"), json!("running "));
    server.create("go");
    browser.until(&text_of(".detail"), json!("waiting for input Go? Sure?"));
    let kill = format!("kill -USR1 {}", server.take_pid());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    browser.until(&text_of(".result"), json!("running "));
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
