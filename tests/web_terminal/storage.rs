//! Checks that steps and results survive a reload, and that every stored format still opens.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::server::Server;
use crate::step_list::{STATES, add_step, detail, run_until, set_steps, summary, text_of};

const FIELDS: &str = "[...document.querySelectorAll('#editor :is(input, textarea)')]
    .map((field) => field.type === 'checkbox' ? field.checked : field.value)";
const NEW_SHELL: &str = "This is a new shell, without the last one's folder and variables.";

#[test]
#[ignore = "needs chromium"]
fn steps_outlast_a_reload_the_back_button_and_the_server() {
    let mut server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.until(&text_of("#link"), json!("live"));
    assert_eq!(browser.eval(&text_of("#notice")), "");
    set_steps(&mut browser, &["true", "sleep 600", "removed"]);
    browser.fill("li:nth-child(2) .name", "<b>Wait");
    browser.fill("li:nth-child(2) .seconds", "700");
    browser.click("#keep-going");
    browser.click("li:last-child .remove");
    let fields = json!([
        "New step",
        "60",
        "true",
        "<b>Wait",
        "700",
        "sleep 600",
        true
    ]);
    let cut_off = format!("{NEW_SHELL} Step 2, “<b>Wait”, was cut off.");

    for way in ["reload", "back", "restart"] {
        run_until(&mut browser, "done running");
        match way {
            "reload" => browser.reload(),
            "back" => browser.leave_and_return(&format!("http://{}/style.css", server.address)),
            _ => {
                server.stop();
                server = server.successor();
                browser.visit(&server.url);
            }
        }
        assert_eq!(browser.eval(FIELDS), fields, "{way}");
        browser.until(&text_of("#notice"), json!(cut_off));
        assert_eq!(browser.eval(STATES), "done cut off", "{way}");
    }
    browser.reload();
    browser.until(&text_of("#notice"), json!(NEW_SHELL));
}

#[test]
#[ignore = "needs chromium"]
fn a_reload_during_a_run_warns_first_and_keeps_the_results() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    set_steps(&mut browser, &["true", "(exit 3)", "sleep 600", "true"]);
    browser.click("#keep-going");
    run_until(&mut browser, "done failed running waiting");
    // The second reload has no run to warn about.
    for _ in 0..2 {
        browser.reload();
        assert_eq!(browser.leave_warnings, 1);
        assert_eq!(browser.eval(STATES), "done failed cut off skipped");
        assert!(detail(&mut browser, 2).starts_with("exit 3"));
        assert_eq!(
            summary(&mut browser),
            "1 done, 1 failed, 1 cut off, 1 skipped"
        );
    }
}

/// Stores a text under a key, reloads, and returns the page's fields and its notice.
fn open_stored(browser: &mut Browser, key: &str, stored: &str) -> (Value, Value) {
    browser.eval(&format!(
        "localStorage.clear(); localStorage['{key}'] = {}",
        json!(stored)
    ));
    browser.reload();
    browser.until(&text_of("#link"), json!("live"));
    (browser.eval(FIELDS), browser.eval(&text_of("#notice")))
}

#[test]
#[ignore = "needs chromium"]
fn every_stored_format_opens_whole_before_and_after_an_edit() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    for (key, stored) in [
        ("exitmark.steps.v1", include_str!("steps-v1.json")),
        ("exitmark.steps.v2", include_str!("steps-v2.json")),
    ] {
        let fields = json!(["Build", "90", "make\nmake check", "", "", "true", true]);
        assert_eq!(
            open_stored(&mut browser, key, stored),
            (fields, json!(NEW_SHELL))
        );
        add_step(&mut browser, "ls");
        browser.reload();
        let edited = json!([
            "Build",
            "90",
            "make\nmake check",
            "",
            "",
            "true",
            "New step",
            "60",
            "ls",
            true
        ]);
        assert_eq!(browser.eval(FIELDS), edited, "{key}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn stored_results_open() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let results = json!(include_str!("results-v1.json"));
    browser.eval(&format!(
        "sessionStorage['exitmark.results.v1'] = {results}"
    ));
    open_stored(
        &mut browser,
        "exitmark.steps.v2",
        include_str!("steps-v2.json"),
    );
    assert_eq!(browser.eval(STATES), "done cut off");
    assert_eq!(detail(&mut browser, 1), "exit 0 · 1.5 s");
}

#[test]
#[ignore = "needs chromium"]
fn unreadable_steps_are_explained_and_an_edit_does_not_destroy_them() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    for key in ["exitmark.steps.v1", "exitmark.steps.v2"] {
        for damaged in ["{", r#"{"steps":[null]}"#] {
            let (fields, notice) = open_stored(&mut browser, key, damaged);
            assert_eq!(fields[0], "Make a folder");
            assert!(notice.to_string().contains("cannot be read"), "{notice}");
            add_step(&mut browser, "ls");
            let is_kept = format!("Object.values(localStorage).includes({})", json!(damaged));
            assert_eq!(browser.eval(&is_kept), true, "{key}");
        }
    }
}
