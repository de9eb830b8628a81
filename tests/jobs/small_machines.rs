//! Jobs on machines whose tools are not GNU's. `scripts/test` also runs all the tests of jobs with
//! uutils and with busybox.

use std::time::Duration;

use exitmark::Command;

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
