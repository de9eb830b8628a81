//! Checks that the page says why it has no shell, and keeps the terminal's text.

use serde_json::json;

use crate::browser::{Browser, SCREEN};
use crate::guards::admitted;
use crate::server::Server;
use crate::step_list::text_of;

#[track_caller]
fn until_told(browser: &mut Browser, link: &str, notice: &str) {
    browser.until(&text_of("#link"), json!(link));
    let told = browser.eval(&text_of("#notice"));
    assert!(told.as_str().unwrap().contains(notice), "{told}");
}

#[test]
#[ignore = "needs chromium"]
fn output_outlasts_its_shell_and_a_stopped_server_is_named() {
    let mut server = Server::start(&[]);
    let mut browser = Browser::open(&server.url);
    browser.type_line(r"echo first$((1 + 1)); printf '\e[?1049h'; exit");
    until_told(&mut browser, "the shell ended with exit code 0", "");
    browser.click("#reconnect");
    until_told(&mut browser, "live", "This is a new shell");
    browser.type_line("echo second$((1 + 1))");
    browser.until_drawn("second2demo $");
    let screen = browser.eval(SCREEN);
    assert!(screen.to_string().contains("first2"), "{screen}");

    server.stop();
    until_told(&mut browser, "the server has stopped", "Start it again");
    browser.click("#reconnect");
    until_told(&mut browser, "the server has stopped", "Start it again");

    let _successor = server.successor();
    browser.click("#reconnect");
    until_told(&mut browser, "the server refuses", "Open the address");
    assert_eq!(browser.eval(SCREEN), screen);
}

#[test]
#[ignore = "needs chromium"]
fn one_terminal_too_many_and_a_program_that_is_no_shell_are_explained() {
    let server = Server::start(&[]);
    let _sockets: Vec<_> = (0..16).map(|_| admitted(&server).unwrap()).collect();
    let mut browser = Browser::open(&server.url);
    until_told(&mut browser, "the server refuses", "Too many terminals");

    for (shell, cause) in [("/nope/sh", "/nope/sh"), ("sh -c 'exit 7'", "exit code 7")] {
        let server = Server::start(&["--shell", shell]);
        browser.visit(&server.url);
        until_told(&mut browser, "the shell did not start", cause);
    }
}
