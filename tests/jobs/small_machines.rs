//! Jobs on machines whose tools are not GNU's. `scripts/test` also runs all the tests of jobs with
//! uutils and with busybox.

use std::time::Duration;

use exitmark::{Command, InputStream};

use crate::shells::{pty, say};
use crate::support::{expect, finish, replace_program, settle};

#[test]
fn output_that_comes_in_many_small_writes_is_whole() {
    let text = "for n in $(seq 200); do echo $n; sleep 0.005; done; exit 3";
    let outcome = finish(&pty("bash"), text);
    let expected: String = (1..=200).map(|n| format!("{n}\n")).collect();
    assert_eq!(
        (outcome.text(), outcome.status().code()),
        (expected, Some(3))
    );
}

#[test]
fn times_hold_where_sleep_takes_whole_seconds_only() {
    let shell = pty("bash");
    let folder = settle(&shell);
    let sleep = say(&shell, "command -v sleep");
    let script = format!(
        "case $1 in *[!0-9]*) exit 1 ;; esac; exec {} $1",
        sleep.trim()
    );
    replace_program(&shell, folder.path(), "sleep", &script);

    // A `sleep` that fails at once would end the time-out, or the grace, at once.
    let limited = |text, millis| {
        let command = Command::new(text).timeout(Duration::from_millis(millis));
        command.interrupt_on_timeout(true)
    };
    let outcome = finish(&shell, limited("sleep 1", 59_500));
    assert!(outcome.success() && !outcome.timed_out());
    let outcome = finish(&shell, limited("sleep 600", 500));
    assert!(outcome.timed_out() && outcome.status().code() == Some(143));

    let job = shell
        .background("trap 'exit 5' TERM; echo up; sleep 600 & wait")
        .unwrap();
    expect(&job, "up");
    job.interrupt();
    assert_eq!(job.wait().unwrap().status().code(), Some(5));
}

#[test]
fn the_terminal_gets_its_settings_back_from_the_stty_of_uutils() {
    let shell = pty("sh");
    let folder = settle(&shell);
    // Version 0.2 cannot read what `-g` prints, and it ignores its standard input.
    let script =
        r#"case $1 in *:*) exit 1 ;; -F) ;; *) exec </dev/tty ;; esac; exec /bin/stty "$@""#;
    replace_program(&shell, folder.path(), "stty", script);
    let before = say(&shell, "/bin/stty -a");
    let input = "x".repeat(10_000);
    let stream = InputStream::from_reader(std::io::Cursor::new(input.clone())).unwrap();
    let count = || Command::new("wc -c");
    for command in [count().stdin(input), count().stdin_stream(&stream)] {
        assert_eq!(shell.run(command).unwrap().text().trim(), "10000");
        assert_eq!(say(&shell, "/bin/stty -a"), before);
    }
    crate::files::round_trip(&shell, b"file", b"bytes");
    assert_eq!(say(&shell, "/bin/stty -a"), before);

    let text = r#"until [ "$(/bin/stty size)" = '10 50' ]; do sleep 0.02; done"#;
    let job = shell.background(Command::new(text).terminal(true)).unwrap();
    shell.resize(50, 10).unwrap();
    assert!(job.wait().unwrap().success());
}
