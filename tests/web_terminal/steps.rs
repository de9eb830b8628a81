//! Reads and edits the list of steps.

use serde_json::json;

use crate::browser::Browser;

pub(crate) const STATES: &str =
    "[...document.querySelectorAll('#steps .state')].map((state) => state.textContent).join(' ')";

pub(crate) fn text_of(selector: &str) -> String {
    format!("document.querySelector({}).textContent", json!(selector))
}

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
        browser.click("#add");
        browser.fill("li:last-child .command", command);
    }
}

#[track_caller]
pub(crate) fn run_until(browser: &mut Browser, states: &str) {
    browser.click("#run");
    browser.until(STATES, json!(states));
}
