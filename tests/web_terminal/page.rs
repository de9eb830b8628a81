//! Runs steps from the page with the mouse and keyboard, and checks their results.

use serde_json::json;

use crate::browser::{Browser, SCREEN};
use crate::built::assert_ends;
use crate::server::Server;
use crate::step_list::{STATES, detail, run_until, set_steps, text_of};

#[track_caller]
fn assert_no_marker(browser: &mut Browser) {
    let screen = browser.eval(SCREEN).to_string();
    assert!(
        !screen.contains("__exitmark") && !screen.contains("7463;"),
        "{screen}"
    );
}

#[test]
#[ignore = "needs chromium"]
fn type_run_steps_fail_one_and_keep_going() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.until_drawn("demo $");
    browser.type_line("echo \"typed by hand: $((6 * 7))\"");
    browser.until_drawn("typed by hand: 42");
    assert_eq!(
        browser.eval(STATES),
        "waiting waiting waiting waiting waiting"
    );

    run_until(&mut browser, "done done done failed skipped");
    let (done, failed) = (detail(&mut browser, 3), detail(&mut browser, 4));
    assert!(
        done.starts_with("exit 0 · ") && done.ends_with(" s"),
        "{done}"
    );
    assert!(failed.starts_with("exit 1 · "), "{failed}");
    assert_eq!(
        browser.eval(&text_of("#summary")),
        "3 done, 1 failed, 1 skipped"
    );
    browser.until_drawn("batch 3demo $ grep -x 1001 data.txtdemo $");
    browser.save_screenshot("web-terminal");

    browser.click("#keep-going");
    run_until(&mut browser, "done done done failed done");
    browser.until_drawn("'All good'All good");
    assert_no_marker(&mut browser);
}

#[test]
#[ignore = "needs chromium"]
fn stop_ends_a_stubborn_step_a_flood_and_a_typed_command() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.click("#keep-going");
    for (command, drawn, status) in [
        (
            "sh -c 'trap \"\" INT TERM; echo $$ >pid; exec sleep 600'",
            "sleep 600",
            "exit 137",
        ),
        ("sh -c 'echo $$ >pid; exec yes'", "yyyyyyyyyy", "exit 130"),
    ] {
        set_steps(&mut browser, &[command, "touch ran"]);
        run_until(&mut browser, "running waiting");
        let pid = server.take_pid();
        browser.until_drawn(drawn);
        assert_no_marker(&mut browser);
        browser.click("#stop");
        browser.until(STATES, json!("cancelled skipped"));
        let detail = detail(&mut browser, 1);
        assert!(detail.starts_with(status), "{detail}");
        assert_eq!(browser.eval(&text_of("#summary")), "1 cancelled, 1 skipped");
        assert_ends(&pid);
        assert_no_marker(&mut browser);
    }
    assert!(!server.has_file("ran"));

    browser.type_line("sh -c 'echo $$ >pid; exec sleep 600'");
    let pid = server.take_pid();
    browser.click("#stop");
    assert_ends(&pid);
}

#[test]
#[ignore = "needs chromium"]
fn a_step_times_out_asks_for_input_or_ends_the_shell() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.until_drawn("demo $");
    let markup = "<img src=x id=injected>";
    let ask = format!("read -p '{markup}' answer; [ $answer = yes ]");
    set_steps(&mut browser, &["sleep 600", &ask, "exit 3", "touch ran"]);
    // The limit also covers the wait for the shell, so it leaves room for a slow machine.
    browser.fill("li:first-child .seconds", "5");
    browser.fill("li:nth-child(2) .name", markup);
    browser.click("#keep-going");
    run_until(&mut browser, "failed running waiting waiting");
    assert!(detail(&mut browser, 1).starts_with("timed out"));
    let asks = format!(
        "{}.endsWith('for input {markup}')",
        text_of("li:nth-child(2) .detail")
    );
    browser.until(&asks, json!(true));
    assert_eq!(
        browser.eval(&text_of("#summary")),
        format!("Step 2 of 4: {markup}")
    );
    assert_eq!(
        browser.eval("document.querySelectorAll('#injected').length"),
        0
    );

    browser.type_line("yes");
    browser.until(STATES, json!("failed done failed skipped"));
    assert!(detail(&mut browser, 3).starts_with("exit 3"));
    browser.until(&text_of("#link"), json!("the shell ended with exit code 3"));
    assert!(!server.has_file("ran"));
    assert_no_marker(&mut browser);

    browser.click("#reconnect");
    browser.type_line("echo new$((1 + 1))");
    browser.until_drawn("new2");
}
