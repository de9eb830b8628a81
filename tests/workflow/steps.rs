//! Order, progress, failure, time-out and cancel.

use std::time::Duration;

use exitmark::session::{Failure, Refusal};
use exitmark::workflow::Verdict::{Cancelled, Failed, Skipped, Succeeded, TimedOut};
use exitmark::workflow::{Progress, Workflow};
use exitmark::{Command, Error, Options, Shell, Status};

use crate::support::{Home, SHELLS, WAITS, names, read_until_output, text, verdicts};

fn failing() -> Workflow {
    Workflow::new()
        .step("set", "x=kept")
        .step("fail", "printf $x; (exit 3)")
        .step("last", "echo $?")
}

#[test]
fn progress_tells_each_step_and_stops_at_a_failure() {
    for shell in Home::new().shells() {
        let mut run = failing().start(&shell);
        let mut told = String::new();
        for progress in &mut run {
            told += &match progress {
                Progress::Started(step) => format!("<{step} {}>", step.name()),
                Progress::Output { bytes, .. } => String::from_utf8(bytes.into()).unwrap(),
                Progress::Ended(ended) => format!("<{} {}>", ended.step(), ended.verdict()),
                other => panic!("{other:?}"),
            };
        }
        assert_eq!(
            told,
            "<step 1 of 3 set><step 1 of 3 succeeded><step 2 of 3 fail>kept\
             <step 2 of 3 failed><step 3 of 3 skipped>"
        );
        let report = run.wait();
        assert!(!report.success() && !report.cancelled());
        assert_eq!(report.first_failure().unwrap().status(), Status::Code(3));
        assert_eq!(text(&report, 1), "kept");
        assert_eq!(report.steps()[2].status(), Status::Unknown);
    }
}

#[test]
fn keep_going_runs_the_rest() {
    for shell in Home::new().shells() {
        let report = failing().keep_going(true).run(&shell);
        assert_eq!(verdicts(&report), [Succeeded, Failed, Succeeded]);
        assert_eq!(text(&report, 2), "3\n");
        assert!(!report.success());
    }
}

#[test]
fn no_steps_is_a_success() {
    let report = Workflow::new().run(&Shell::spawn("sh").unwrap());
    assert!(report.success() && report.steps().is_empty());
}

#[test]
fn each_step_has_its_own_time_out() {
    let patient = Command::new("sleep 0.4").timeout(Duration::from_secs(600));
    let workflow = Workflow::new()
        .timeout(Duration::from_millis(200))
        .keep_going(true)
        .step("slow", "sleep 600")
        .step("patient", patient);
    for shell in Home::new().shells() {
        assert_eq!(verdicts(&workflow.run(&shell)), [TimedOut, Succeeded]);
    }
}

#[test]
fn all_output_is_told_beyond_the_capture_limit() {
    let home = Home::new();
    let shell = home.open("sh", Options::new().capture_limit(100));
    let workflow = Workflow::new().step("flood", "head -c 3000000 /dev/zero");
    let sizes = workflow.start(&shell).map(|progress| match progress {
        Progress::Output { bytes, .. } => bytes.len(),
        _ => 0,
    });
    assert_eq!(sizes.sum::<usize>(), 3_000_000);
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_that_asks_can_be_answered() {
    let shell = Shell::spawn("sh").unwrap();
    let workflow = Workflow::new().step("ask", "read x; test $x = yes");
    let mut run = workflow.start(&shell);
    assert!(run.any(|progress| matches!(progress, Progress::AwaitingInput { .. })));
    shell.send("yes\r").unwrap();
    assert!(run.wait().success());
}

#[test]
fn a_cancelled_step_is_cancelled_whatever_its_status() {
    let home = Home::new();
    let shell = home.open(SHELLS[0], Options::new());
    let polite = "sh -c 'trap \"exit 0\" INT; echo up; while :; do sleep 0.05; done'";
    let mut run = Workflow::new().step("serve", polite).start(&shell);
    read_until_output(&mut run);
    run.cancel_handle().cancel();
    let report = run.wait();
    assert_eq!(
        (verdicts(&report), report.steps()[0].status().code()),
        (vec![Cancelled], Some(0))
    );
    assert!(report.cancelled() && !report.success());
}

#[test]
fn cancel_interrupts_from_another_thread() {
    let home = Home::new();
    let workflow = Workflow::new()
        .keep_going(true)
        .step("wait", format!(": >started; {WAITS}"))
        .step("never", ": >never");
    for shell in home.shells() {
        let run = workflow.start(&shell);
        let (handle, started) = (run.cancel_handle(), home.start.join("started"));
        let canceller = std::thread::spawn(move || {
            crate::support::eventually(|| std::fs::remove_file(&started).is_ok());
            handle.cancel();
            handle
        });
        let report = run.wait();
        assert_eq!(verdicts(&report), [Cancelled, Skipped]);
        assert!(report.cancelled());
        let later = shell.start("sleep 0.1").unwrap();
        canceller.join().unwrap().cancel();
        assert!(later.wait().unwrap().success());
    }
    assert!(names(&home.start).is_empty());
}

#[test]
fn a_run_that_is_cancelled_first_starts_nothing() {
    let shell = Shell::spawn("sh").unwrap();
    let run = failing().scratch_folder(true).start(&shell);
    run.cancel_handle().cancel();
    let report = run.wait();
    assert_eq!(verdicts(&report), [Skipped; 3]);
    assert!(report.cancelled() && !report.success());
}

#[test]
fn nothing_runs_after_the_shell_has_exited() {
    let home = Home::new();
    for (shell, restart) in SHELLS.into_iter().zip([true, false]) {
        let report = Workflow::new()
            .keep_going(true)
            .step("leave", "exit 0")
            .step("next", ": >next")
            .step("last", ": >last")
            .run(&home.open(shell, Options::new().restart(restart)));
        assert_eq!(verdicts(&report), [Succeeded, Failed, Skipped]);
        let error = report.steps()[1].error();
        assert!(matches!(error, Some(Error::Refused(Refusal::Closed))));
    }
    assert!(names(&home.start).is_empty());
}

#[test]
fn a_lost_link_gives_no_status_and_keeps_the_output() {
    let home = Home::new();
    let mut remote = home.remote();
    let workflow = Workflow::new()
        .step("die", "echo last words; kill -KILL $$")
        .step("next", "true");
    let report = workflow.run(&remote.shell);
    assert_eq!(verdicts(&report), [Failed, Skipped]);
    let lost = &report.steps()[0];
    assert_eq!(lost.status(), Status::Unknown);
    assert!(matches!(
        lost.error(),
        Some(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));
    assert_eq!(text(&report, 0), "last words\n");
    remote.process.wait().unwrap();
}

#[test]
fn a_step_that_cannot_be_stopped_ends_the_run() {
    let home = Home::new();
    let mut remote = home.remote();
    let go = home.start.join("go");
    let mut run = Workflow::new()
        .keep_going(true)
        .scratch_folder(true)
        .step(
            "stuck",
            r#"trap : INT; echo up; until [ -e "$OLDPWD/go" ]; do sleep 0.1; done"#,
        )
        .step("next", "true")
        .start(&remote.shell);
    read_until_output(&mut run);
    run.cancel_handle().cancel();
    let report = run.wait();
    std::fs::write(go, "").unwrap();
    assert_eq!(verdicts(&report), [Cancelled, Skipped]);
    assert!(report.steps()[0].outcome().unwrap().still_running());
    home.assert_restored(&remote.shell);
    remote.shell.close();
    remote.process.wait().unwrap();
}

#[test]
fn a_step_that_no_shell_takes_fails_with_the_cause() {
    let home = Home::new();
    let report = failing()
        .keep_going(true)
        .run(&home.open("true", Options::new()));
    assert_eq!(verdicts(&report), [Failed, Skipped, Skipped]);
    assert!(matches!(
        report.steps()[0].error(),
        Some(Error::Handshake(_))
    ));

    let workflow = Workflow::new().step("NUL", "a\0b").step("next", "true");
    let report = workflow
        .keep_going(true)
        .run(&home.open("sh", Options::new()));
    assert_eq!(verdicts(&report), [Failed, Succeeded]);
    assert!(
        report.steps()[0]
            .error()
            .unwrap()
            .to_string()
            .contains("NUL")
    );
}
