//! `exitmark run` as a person uses it. A shell of the library stands in for the person's terminal.

use exitmark::{Found, Options, Program, Regex, Running, Shell, Transport};
use tempfile::TempDir;

use crate::built::PATIENCE;
use crate::sshd::Sshd;

/// A shell on a terminal of 250 by 50, in which `$run` is `exitmark run`.
fn terminal() -> (Shell, TempDir) {
    let home = TempDir::new().unwrap();
    let program = Program::new("sh")
        .env("run", concat!(env!("CARGO_BIN_EXE_exitmark"), " run"))
        .env("HOME", home.path())
        .cwd(home.path());
    let transport = Transport::pty(program).size(250, 50);
    (Shell::open(transport, Options::new()).unwrap(), home)
}

#[track_caller]
fn expect(running: &Running, pattern: &str) {
    let found = running.wait_for(&Regex::new(pattern).unwrap(), PATIENCE);
    let is_found = matches!(found.unwrap(), Found::Match(_));
    assert!(is_found, "{pattern}: {}", running.take_output().text());
}

#[test]
fn the_command_gets_the_size_and_follows_a_resize() {
    let (shell, _home) = terminal();
    let text = r#"$run 'stty size; until [ "$(stty size)" = "30 100" ]; do sleep 0.05; done'"#;
    let running = shell.start(text).unwrap();
    expect(&running, "50 250");
    shell.resize(100, 30).unwrap();
    assert!(running.wait().unwrap().success());
}

#[test]
fn a_person_answers_a_question_and_gets_the_terminal_back() {
    let (shell, home) = terminal();
    let modes = shell.run("stty -g").unwrap().text();
    for (redirection, answer) in [("", "Ada"), (">f", "Bo")] {
        let text = format!(r#"$run 'printf Name? >&2; read a; echo "$a$a"' {redirection}"#);
        let running = shell.start(text).unwrap();
        expect(&running, r"Name\?");
        running.send(format!("{answer}\r")).unwrap();
        let outcome = running.wait().unwrap();
        assert!(outcome.success());
        assert_eq!(outcome.text().contains("AdaAda"), redirection.is_empty());
        assert_eq!(shell.run("stty -g").unwrap().text(), modes);
    }
    assert_eq!(std::fs::read(home.path().join("f")).unwrap(), b"BoBo\n");
}

#[test]
fn the_ctrl_c_key_stops_the_command_and_those_after_it() {
    let (shell, home) = terminal();
    let text = r#"$run --keep-going 'sh -c "echo up; exec sleep 600"' 'touch ran'"#;
    let running = shell.start(text).unwrap();
    expect(&running, "up");
    running.send("\x03").unwrap();
    assert_eq!(running.wait().unwrap().status().code(), Some(130));
    assert!(!home.path().join("ran").exists());
}

#[test]
#[ignore = "needs sshd"]
fn a_person_answers_the_questions_of_a_login() {
    let ((shell, home), sshd) = (terminal(), Sshd::start("open sesame"));
    let ssh = sshd.ssh("-o StrictHostKeyChecking=ask");
    let running = shell.start(format!("$run --shell '{ssh}' 'echo in' >f"));
    let running = running.unwrap();
    expect(&running, &regex::escape(&sshd.fingerprint()));
    expect(&running, r"yes/no.*\? ");
    running.send("yes\r").unwrap();
    expect(&running, "passphrase.*: ");
    running.send("open sesame\r").unwrap();
    let outcome = running.wait().unwrap();
    assert!(outcome.success(), "{}", outcome.text());
    assert!(!outcome.text().contains("sesame"));
    assert_eq!(std::fs::read(home.path().join("f")).unwrap(), b"in\n");
}
