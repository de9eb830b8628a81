//! Checks that Stop and Ctrl-C cancel a step, and leave a terminal that can be used.

use serde_json::json;

use crate::browser::{Browser, SCREEN};
use crate::server::Server;
use crate::step_list::{STATES, detail, run_until, set_steps, summary};

const EXITS_WITH_0: &str = "sh -c 'trap \"exit 0\" INT; echo $$ >pid; while :; do sleep 0.1; done'";

#[test]
#[ignore = "needs chromium"]
fn a_stopped_step_is_cancelled_even_if_it_exits_with_0() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    set_steps(&mut browser, &[EXITS_WITH_0, "touch ran"]);
    run_until(&mut browser, "running waiting");
    server.take_pid();
    browser.click("#stop");
    browser.until(STATES, json!("cancelled skipped"));
    assert!(detail(&mut browser, 1).starts_with("exit 0"));
    assert_eq!(summary(&mut browser), "1 cancelled, 1 skipped");
}

#[test]
#[ignore = "needs chromium"]
fn ctrl_c_cancels_the_step_and_ends_a_run_that_keeps_going() {
    for transport in ["pty", "pipes"] {
        let server = Server::start(&["--transport", transport]);
        let mut browser = Browser::open(&server.url);
        browser.click("#keep-going");
        for command in ["sh -c 'echo $$ >pid; exec sleep 600'", EXITS_WITH_0] {
            // A step that only has the exit code of Ctrl-C is an ordinary failure.
            set_steps(&mut browser, &["(exit 130)", command, "touch ran"]);
            run_until(&mut browser, "failed running waiting");
            server.take_pid();
            browser.press_ctrl('c');
            browser.until(STATES, json!("failed cancelled skipped"));
        }
        assert!(!server.has_file("ran"));
    }
}

#[test]
#[ignore = "needs chromium and vim"]
fn stopping_a_full_screen_program_resets_the_terminal() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.type_line("echo before$((1 + 1))");
    browser.until_drawn("before2");
    let modes = "[terminal.modes.mouseTrackingMode, terminal.modes.sendFocusMode,
        terminal.modes.applicationCursorKeysMode, terminal.buffer.active.type]";
    for command in [
        "vim -n -N -u NONE -i NONE -c 'set mouse=a'",
        r#"sh -c 'printf "\033[?1049;1003;1006;1004;1h"; exec sleep 600'"#,
    ] {
        set_steps(&mut browser, &[command]);
        run_until(&mut browser, "running");
        browser.until("terminal.modes.mouseTrackingMode !== 'none'", json!(true));
        browser.click("#stop");
        browser.until(STATES, json!("cancelled"));
        browser.until(modes, json!(["none", false, false, "normal"]));

        browser.click("#terminal");
        browser.type_line("echo $$ >pid");
        server.take_pid();
        let screen = browser.eval(SCREEN).to_string();
        assert!(
            screen.contains("before2") && !screen.contains("not found"),
            "{screen}"
        );
    }
    // The reset must not undo what the next prompt switches on.
    browser.until("terminal.modes.bracketedPasteMode", json!(true));
    browser.save_screenshot("after-vim");
}

#[test]
#[ignore = "needs chromium and vim"]
fn stopping_a_waiting_step_leaves_the_persons_own_program_alone() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.type_line("vim -n -N -u NONE -i NONE -c 'set mouse=a'");
    let has_mouse = "terminal.modes.mouseTrackingMode !== 'none'";
    browser.until(has_mouse, json!(true));
    set_steps(&mut browser, &["true"]);
    run_until(&mut browser, "waiting for the terminal");
    browser.click("#stop");
    browser.until(STATES, json!("cancelled"));
    browser.type_line(":echo 6 * 7");
    browser.until_drawn("42");
    assert_eq!(browser.eval(has_mouse), true);
}
