//! Checks what an edit does to the steps and their results, in its own tab and in another one.

use serde_json::json;

use crate::browser::Browser;
use crate::server::Server;
use crate::step_list::{COMMANDS, STATES, UNTIL_GO, add_step, run_until, set_steps, summary};

#[test]
#[ignore = "needs chromium"]
fn every_kind_of_edit_clears_the_summary() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    set_steps(&mut browser, &["true", "true"]);
    for (field, text) in [(".name", "First"), (".seconds", "90"), (".command", ":")] {
        run_until(&mut browser, "done done");
        assert_eq!(summary(&mut browser), "2 done");
        browser.fill(field, text);
        assert_eq!(summary(&mut browser), "", "{field}");
    }
    for (states, button) in [
        ("done done", ".remove"),
        ("done", "#undo"),
        ("done done", "#add"),
    ] {
        run_until(&mut browser, states);
        assert_ne!(summary(&mut browser), "");
        browser.click(button);
        assert_eq!(summary(&mut browser), "", "{button}");
    }
    browser.reload();
    assert_eq!(summary(&mut browser), "");
}

#[test]
#[ignore = "needs chromium"]
fn removed_steps_come_back_in_their_places_with_their_results() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let commands = ["true", "false", "echo third"];
    set_steps(&mut browser, &commands);
    // This forgets the removal of the sample steps.
    browser.reload();
    run_until(&mut browser, "done failed skipped");
    browser.click("li:nth-child(2) .remove");
    browser.click("li:nth-child(1) .remove");
    assert_eq!(browser.eval(COMMANDS), json!(["echo third"]));
    browser.save_screenshot("undo");
    browser.click("#undo");
    browser.click("#undo");
    assert_eq!(
        browser.eval("document.querySelector('#undo').offsetWidth"),
        0
    );
    for _ in 0..2 {
        assert_eq!(browser.eval(COMMANDS), json!(commands));
        assert_eq!(browser.eval(STATES), "done failed skipped");
        browser.reload();
    }
}

#[test]
#[ignore = "needs chromium"]
fn two_tabs_share_their_steps_and_keep_their_own_results() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let first = browser.tab();
    set_steps(&mut browser, &["mkdir once", UNTIL_GO]);
    run_until(&mut browser, "done running");

    browser.open_tab(&server.url);
    let second = browser.tab();
    run_until(&mut browser, "failed skipped");
    add_step(&mut browser, "echo added");
    let commands = json!(["mkdir once", UNTIL_GO, "echo added"]);

    browser.switch_to(&first);
    browser.until(COMMANDS, commands.clone());
    assert_eq!(browser.eval(STATES), "done running waiting");
    server.create("go");
    browser.until(STATES, json!("done done waiting"));
    assert_eq!(summary(&mut browser), "2 done");
    browser.fill(".name", "Renamed");

    browser.switch_to(&second);
    browser.until("document.querySelector('.name').value", json!("Renamed"));
    assert_eq!(browser.eval(COMMANDS), commands);
    assert_eq!(browser.eval(STATES), "failed skipped waiting");
}

#[test]
#[ignore = "needs chromium"]
fn another_tabs_change_to_a_running_step_shows_when_the_run_ends() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let first = browser.tab();
    set_steps(&mut browser, &["true", UNTIL_GO, "touch old"]);
    run_until(&mut browser, "done running waiting");

    browser.open_tab(&server.url);
    browser.fill("li:last-child .command", "touch new");
    browser.click(".remove");

    browser.switch_to(&first);
    browser.until(
        "localStorage['exitmark.steps.v2'].includes('\"true\"')",
        json!(false),
    );
    assert_eq!(
        browser.eval(COMMANDS),
        json!(["true", UNTIL_GO, "touch old"])
    );
    server.create("go");
    browser.until(COMMANDS, json!([UNTIL_GO, "touch new"]));
    assert_eq!(browser.eval(STATES), "done waiting");
    assert_eq!(summary(&mut browser), "");
    assert!(server.has_file("old") && !server.has_file("new"));
}
