//! Reads and edits the page's list of steps, as a person would.

use serde_json::{Value, json};

use crate::browser::Browser;

/// Every step's state, joined by spaces.
pub(crate) const STATES: &str =
    "[...document.querySelectorAll('#steps .state')].map((state) => state.textContent).join(' ')";

pub(crate) const COMMANDS: &str =
    "[...document.querySelectorAll('#steps .command')].map((field) => field.value)";
/// A program that runs until the test creates the file `go`. It first writes the file `pid`.
pub(crate) const UNTIL_GO: &str = "sh -c 'echo $$ >pid; until [ -e go ]; do sleep 0.1; done'";

/// Returns JavaScript that gives an element's text.
pub(crate) fn text_of(selector: &str) -> String {
    format!("document.querySelector({}).textContent", json!(selector))
}

pub(crate) fn summary(browser: &mut Browser) -> Value {
    browser.eval(&text_of("#summary"))
}

/// Returns the text beside a step's state. The first step is 1.
pub(crate) fn detail(browser: &mut Browser, step: usize) -> String {
    let detail = browser.eval(&text_of(&format!("li:nth-child({step}) .detail")));
    detail.as_str().unwrap().to_owned()
}

/// Replaces the steps with these commands.
pub(crate) fn set_steps(browser: &mut Browser, commands: &[&str]) {
    while browser.eval(STATES) != "" {
        browser.click(".remove");
    }
    for command in commands {
        add_step(browser, command);
    }
}

pub(crate) fn add_step(browser: &mut Browser, command: &str) {
    browser.click("#add");
    browser.fill("li:last-child .command", command);
}

#[track_caller]
pub(crate) fn run_until(browser: &mut Browser, states: &str) {
    browser.click("#run");
    browser.until(STATES, json!(states));
}
