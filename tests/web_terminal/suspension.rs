//! Checks that a step which Ctrl-Z suspends says so, and can be resumed or stopped.

use serde_json::json;

use crate::browser::Browser;
use crate::built::assert_ends;
use crate::server::Server;
use crate::step_list::{STATES, detail, run_until, set_steps, summary};

/// A program that writes the file `pid`, and then exits with the code that is typed. It starts no
/// other process, since Ctrl-Z cannot suspend a shell that is in the middle of `vfork`.
const ASKS: &str = "sh -c 'echo $$ >pid; read code; exit $code'";

/// Runs a command and a second step, presses Ctrl-Z, and returns the suspended process's id.
#[track_caller]
fn suspend(browser: &mut Browser, server: &Server, command: &str) -> String {
    set_steps(browser, &[command, "touch ran"]);
    run_until(browser, "running waiting");
    let pid = server.take_pid();
    browser.press_ctrl('z');
    browser.until(STATES, json!("suspended waiting"));
    pid
}

#[track_caller]
fn resume_and_answer(browser: &mut Browser, code: &str) {
    browser.click("#resume");
    browser.until(STATES, json!("running waiting"));
    browser.type_line(code);
}

#[test]
#[ignore = "needs chromium"]
fn a_resumed_step_gets_its_programs_result() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    suspend(&mut browser, &server, ASKS);
    assert_eq!(summary(&mut browser), "Step 1 of 2 is suspended");
    browser.save_screenshot("suspended");
    browser.type_line("echo meanwhile$((1 + 1))");
    browser.until_drawn("meanwhile2");
    resume_and_answer(&mut browser, "0");
    browser.until(STATES, json!("done done"));

    suspend(&mut browser, &server, ASKS);
    resume_and_answer(&mut browser, "3");
    browser.until(STATES, json!("failed skipped"));
    assert!(detail(&mut browser, 1).starts_with("exit 3"));
}

#[test]
#[ignore = "needs chromium"]
fn a_step_that_the_shell_resumes_only_in_part_is_not_done() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    for rest in ["&& touch rest", "; true"] {
        suspend(&mut browser, &server, &format!("{ASKS} {rest}"));
        resume_and_answer(&mut browser, "0");
        browser.until(STATES, json!("cut off skipped"));
        assert!(detail(&mut browser, 1).contains("may not have run"));
    }
    assert!(!server.has_file("rest") && !server.has_file("ran"));
}

#[test]
#[ignore = "needs chromium, zsh, dash and fish"]
fn each_shell_stops_a_suspended_program_and_does_not_hide_its_failure() {
    // The `fg` of dash does not print this job as it was typed, and zsh and fish lose its status.
    for (shell, resumed) in [
        ("bash --norc", "failed skipped"),
        ("zsh -f", "cut off skipped"),
        ("dash", "cut off skipped"),
        ("fish -N", "cut off skipped"),
    ] {
        let server = Server::start(&["--shell", shell]);
        let mut browser = Browser::open(&server.url);
        let pid = suspend(&mut browser, &server, ASKS);
        browser.click("#stop");
        browser.until(STATES, json!("cancelled skipped"));
        assert_ends(&pid);

        suspend(&mut browser, &server, ASKS);
        resume_and_answer(&mut browser, "3");
        browser.until(STATES, json!(resumed));
    }
}

#[test]
#[ignore = "needs chromium"]
fn stop_spares_a_job_that_the_person_has_suspended_since() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    suspend(&mut browser, &server, ASKS);
    browser.type_line("sh -c 'echo $$ >pid; exec sleep 600'");
    server.take_pid();
    browser.press_ctrl('z');
    browser.click("#stop");
    browser.until(STATES, json!("cancelled skipped"));
    assert!(detail(&mut browser, 1).contains("may still be suspended"));
    let jobs = browser.eval("executeCommand('jobs -s')")["output"].to_string();
    assert!(jobs.contains("sleep 600"), "{jobs}");
}

#[test]
#[ignore = "needs chromium"]
fn a_job_that_the_person_takes_over_gets_no_invented_result() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    suspend(&mut browser, &server, ASKS);
    browser.type_line("echo $$ >pid; fg; echo $$ >pid");
    server.take_pid();
    browser.type_line("0");
    server.take_pid();
    browser.click("#resume");
    browser.until(STATES, json!("cut off skipped"));

    suspend(&mut browser, &server, ASKS);
    browser.type_line("kill -KILL $$");
    browser.until(STATES, json!("cut off skipped"));
}

#[test]
#[ignore = "needs chromium"]
fn a_step_that_ignores_ctrl_z_or_only_has_its_exit_code_is_not_suspended() {
    let server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    let ignores = "sh -c 'trap \"\" TSTP; echo $$ >pid; read line'";
    set_steps(&mut browser, &[ignores, "(exit 148)"]);
    run_until(&mut browser, "running waiting");
    server.take_pid();
    browser.press_ctrl('z');
    browser.type_line("");
    browser.until(STATES, json!("done failed"));
}
