//! Jobs that have a terminal of their own.

use exitmark::session::Refusal;
use exitmark::{Command, Error, Job, Shell, Status};

use crate::detached::detach;
use crate::shells::{both, eventually, pipes, pty, say};
use crate::support::{UNTIL_GO, expect, names, replace_program, settle};

fn start(shell: &Shell, text: &str) -> Job {
    shell.background(Command::new(text).terminal(true)).unwrap()
}

/// This holds with a terminal, and with the pipe that stands in for one.
pub(crate) fn takes_keys(shell: &Shell) {
    let job = start(
        shell,
        "sh -c 'read -r word; printf \"<%s>\" \"$word\"; cat >/dev/null; exit 3'",
    );
    // These are sent before it has started.
    job.send("a \\n'é").unwrap();
    job.send("\r").unwrap();
    assert_eq!(expect(&job, "<(.*)>"), "a \\n'é");
    job.send("\x04").unwrap();
    assert_eq!(job.wait().unwrap().status(), Status::Code(3));
    assert!(matches!(
        job.send("x"),
        Err(Error::Refused(Refusal::NotRunning(_)))
    ));

    let job = start(shell, "sh -c 'echo up; exec sleep 600'");
    expect(&job, "up");
    job.send("\x03").unwrap();
    assert!(matches!(
        job.wait().unwrap().status().code(),
        Some(130 | 143 | 1)
    ));
}

fn it_takes_keys_and_keeps_the_shells_state(name: &str) {
    for shell in both(name) {
        let folder = settle(&shell);
        takes_keys(&shell);
        say(
            &shell,
            r#"v=1; f() { [ -t 0 ] && [ -t 1 ] && [ -t 2 ] && printf '%s\n\377' $v; }"#,
        );
        assert_eq!(start(&shell, "f").wait().unwrap().bytes(), b"1\n\xff");
        assert_eq!(names(folder.path()), [""; 0]);
    }
}
each_shell!(it_takes_keys_and_keeps_the_shells_state: bash sh zsh ash ksh mksh);

fn it_takes_keys(name: &str) {
    takes_keys(&pty(name));
}
each_shell!(it_takes_keys: fish fish4 pwsh);

#[test]
fn a_pipeline_prints_at_once_and_ctrl_c_is_a_signal() {
    let shell = pipes("bash");
    let job = start(&shell, "(echo error one; sleep 600) | grep error");
    expect(&job, "error one\n");
    job.send("\x03").unwrap();
    assert_eq!(job.wait().unwrap().status().code(), Some(130));
}

#[test]
fn in_raw_mode_ctrl_c_is_a_key() {
    let job_shell = pty("bash");
    let job = start(
        &job_shell,
        "/bin/stty raw -echo; echo up; head -c 3 | od -An -tx1",
    );
    expect(&job, "up");
    job.send("\x03\0a").unwrap();
    assert_eq!(
        job.wait().unwrap().check().unwrap().text(),
        "up\n 03 00 61\n"
    );
}

#[test]
fn keys_wait_for_a_job_that_is_slow_to_read_them() {
    let shell = pty("bash");
    let _folder = settle(&shell);
    let job = start(
        &shell,
        &format!("/bin/stty -echo; echo up; {UNTIL_GO}; wc -c"),
    );
    expect(&job, "up");
    job.send("123456789\r".repeat(50_000) + "\x04").unwrap();
    for too_much in ["x".repeat(5000), "\r".repeat(2 << 20)] {
        let refused = job.send(too_much);
        assert!(matches!(
            refused,
            Err(Error::Refused(Refusal::TooLarge { .. }))
        ));
    }
    say(&shell, "touch go");
    assert_eq!(expect(&job, r"(\d+)\n"), "500000");
}

#[test]
fn a_secret_reaches_it_and_is_hidden() {
    let shell = pty("bash");
    let job = start(&shell, "read -r word; echo ${#word} $word");
    job.send_secret("tangerine").unwrap();
    assert_eq!(job.wait().unwrap().text(), "[secret]\n9 [secret]\n");
}

#[cfg(feature = "screen")]
#[test]
fn it_has_a_screen_that_follows_the_shells_size() {
    use crate::shells::PATIENCE;

    let shell = pty("bash");
    let _folder = settle(&shell);
    shell.resize(50, 10).unwrap();
    let text = r"show() { printf '\033[2J\033[3;2H%s.' $(/bin/stty size | tr ' ' x); }
        trap show WINCH; show; until [ -e go ]; do sleep 0.02; done; read -r line";
    let job = start(&shell, text);
    for (size, cols) in [(" 10x50.", 60), (" 10x60.", 60)] {
        let pattern = exitmark::Regex::new(size).unwrap();
        job.wait_for_screen(&pattern, PATIENCE).unwrap();
        assert_eq!(job.screen().lines()[2], size);
        shell.resize(cols, 10).unwrap();
    }
    say(&shell, "touch go");
    job.press(["Enter"]).unwrap();
    assert!(job.wait().unwrap().success());
}

#[test]
fn a_detached_one_takes_keys_from_whoever_attaches() {
    let kept = detach(
        &pty("bash"),
        Command::new("read -r word; echo got $word").terminal(true),
    );
    let shell = pty("sh");
    let job = shell.attach(&kept.0).unwrap();
    job.send("it\r").unwrap();
    assert_eq!(job.wait().unwrap().text(), "it\ngot it\n");
}

#[test]
fn it_keeps_the_output_of_what_it_leaves_running() {
    let shell = pty("bash");
    let folder = settle(&shell);
    let outcome = start(&shell, &format!("(echo late; {UNTIL_GO}) &")).wait();
    assert_eq!(outcome.unwrap().check().unwrap().text(), "late\n");
    say(&shell, "touch go");
    eventually("no folder", || names(folder.path()) == ["go"]);
}

#[test]
#[ignore = "needs python3"]
fn python_opens_it_where_script_cannot_and_else_it_reads_a_pipe() {
    let shell = pty("bash");
    let folder = settle(&shell);
    for (broken, has_terminal) in [("script", true), ("python3", false)] {
        replace_program(&shell, folder.path(), broken, "exit 127");
        takes_keys(&shell);
        let outcome = start(&shell, "[ -t 0 ]").wait().unwrap();
        assert_eq!(outcome.success(), has_terminal);
    }
}

#[test]
fn a_job_without_one_refuses_keys() {
    let shell = pty("bash");
    let refused = shell.background("sleep 600").unwrap().send("x");
    assert!(matches!(
        refused,
        Err(Error::Refused(Refusal::JobHasNoTerminal))
    ));
}
