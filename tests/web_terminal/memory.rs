//! What outlasts the page, and the server.

use serde_json::json;

use crate::browser::Browser;
use crate::server::Server;
use crate::steps::{STATES, run_until, set_steps, text_of};

const FIELDS: &str = "[...document.querySelectorAll('#editor :is(input, textarea)')]
    .map((field) => field.type === 'checkbox' ? field.checked : field.value)";
const NEW_SHELL: &str = "This is a new shell, without the last one's folder and variables.";

#[test]
#[ignore = "needs chromium"]
fn steps_outlast_a_reload_the_back_button_and_the_server() {
    let mut server = Server::start_with(&[]);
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
                server = Server::start_with(&[]);
                browser.visit(&server.url);
            }
        }
        assert_eq!(browser.eval(FIELDS), fields, "{way}");
        browser.until(&text_of("#notice"), json!(cut_off));
        assert_eq!(browser.eval(STATES), "waiting cut off", "{way}");
    }
    browser.reload();
    browser.until(&text_of("#notice"), json!(NEW_SHELL));
}

#[test]
#[ignore = "needs chromium"]
fn stored_steps_open_or_the_page_says_why_not() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let mut open = |stored: &str| {
        browser.eval(&format!(
            "localStorage['exitmark.steps.v1'] = {}",
            json!(stored)
        ));
        browser.reload();
        browser.until(&text_of("#link"), json!("live"));
        (browser.eval(FIELDS), browser.eval(&text_of("#notice")))
    };
    let fields = json!(["Build", "90", "make\nmake check", "", "", "true", true]);
    assert_eq!(
        open(include_str!("steps-v1.json")),
        (fields, json!(NEW_SHELL))
    );
    for damaged in ["{", r#"{"steps":[null]}"#] {
        let (fields, notice) = open(damaged);
        assert_eq!(fields[0], "Make a folder");
        assert!(notice.to_string().contains("cannot be read"), "{notice}");
    }
}
