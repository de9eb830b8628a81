//! The scratch folder goes, and the shell comes back, however a run ends.

use std::time::Duration;

use exitmark::workflow::Verdict::{Cancelled, Failed, Skipped, Succeeded, TimedOut};
use exitmark::workflow::{ScratchError, Workflow};
use exitmark::{Options, Shell};

use crate::support::{Home, SHELLS, WAITS, names, read_until_output, text, verdicts};

fn scratch() -> Workflow {
    Workflow::new().scratch_folder(true)
}

/// The steps are the same in every dialect.
fn every_ending(home: &Home, shell: &Shell) {
    let report = scratch()
        .step(
            "fill",
            "sh -c 'mkdir d; echo kept >d/f; ls -ld .; chmod 500 d'",
        )
        .step("move", "cd d")
        .step("read", "cat f")
        .run(shell);
    assert!(report.success(), "{report:?}");
    assert!(text(&report, 0).starts_with("drwx------"));
    assert_eq!(text(&report, 2), "kept\n");
    let folder = report.steps()[0].outcome().unwrap().cwd().unwrap();
    assert_eq!(folder.parent(), Some(&*home.tmp));
    home.assert_restored(shell);

    let report = scratch().step("fail", "sh -c 'exit 3'").run(shell);
    assert_eq!(verdicts(&report), [Failed]);
    home.assert_restored(shell);

    let hasty = scratch().timeout(Duration::from_millis(200));
    assert_eq!(verdicts(&hasty.step("wait", WAITS).run(shell)), [TimedOut]);
    home.assert_restored(shell);

    let waiting = scratch().step("wait", WAITS);
    let mut run = waiting.start(shell);
    read_until_output(&mut run);
    assert_eq!(home.scratch_folders(), 1);
    run.cancel_handle().cancel();
    let report = run.wait();
    assert_eq!(verdicts(&report), [Cancelled]);
    assert_eq!(report.scratch_error(), None);
    home.assert_restored(shell);

    read_until_output(&mut waiting.start(shell));
    home.assert_restored(shell);
    assert!(names(&home.start).is_empty());
}

fn every_ending_in(shell: &str) {
    let home = Home::new();
    every_ending(&home, &home.open(shell, Options::new()));
}

#[test]
fn in_bash_and_sh() {
    let home = Home::new();
    home.shells().for_each(|shell| every_ending(&home, &shell));
}

#[test]
fn in_a_nested_shell() {
    let home = Home::new();
    let outer = home.open(SHELLS[0], Options::new());
    every_ending(&home, &outer.enter("sh").unwrap());
}

#[test]
#[ignore = "needs zsh, ksh, mksh and busybox"]
fn in_other_posix_shells() {
    for shell in ["zsh -f", "ksh", "mksh", "busybox sh"] {
        every_ending_in(shell);
    }
}

#[test]
#[ignore = "needs fish"]
fn in_fish() {
    every_ending_in("fish --no-config");
}

#[test]
#[ignore = "needs pwsh"]
fn in_powershell() {
    every_ending_in("pwsh -NoLogo -NoProfile");
}

#[test]
fn whatever_a_step_does_to_the_shell() {
    let home = Home::new();
    for step in [
        "set -eu",
        "set -x",
        "PATH=/nowhere",
        "cd() { :; }; rm() { :; }",
        "exec >/dev/null 2>&1",
        r#"rmdir "$PWD""#,
    ] {
        for shell in home.shells() {
            let report = scratch().step(step, step).run(&shell);
            assert!(report.success(), "{report:?}");
            home.assert_restored(&shell);
        }
    }
}

#[test]
fn when_a_step_ends_the_shell() {
    let home = Home::new();
    for step in ["exit 3", "kill -KILL $$"] {
        for shell in home.shells() {
            let report = scratch().step("fill", ": >f").step(step, step).run(&shell);
            assert_eq!(verdicts(&report), [Succeeded, Failed]);
            assert_eq!((report.scratch_error(), home.scratch_folders()), (None, 0));
        }
    }
    let shell = home.open("sh", Options::new().restart(true));
    assert_eq!(
        verdicts(&scratch().step("end", "exit 3").run(&shell)),
        [Failed]
    );
    home.assert_restored(&shell);
}

#[test]
fn no_step_runs_without_the_folder() {
    let home = Home::new();
    std::fs::remove_dir(&home.tmp).unwrap();
    for shell in home.shells() {
        shell.run("set -e").unwrap();
        let report = scratch().step("write", ": >f").run(&shell);
        assert_eq!(verdicts(&report), [Skipped]);
        let error = report.scratch_error().unwrap();
        assert!(matches!(error, ScratchError::NotMade { .. }));
        assert!(error.to_string().contains("tmp it's"), "{error}");
        assert!(!report.success() && shell.run("true").unwrap().success());
    }
    assert!(names(&home.start).is_empty());
}

#[test]
fn an_earlier_folder_that_has_gone_is_reported() {
    let home = Home::new();
    let shell = home.open("sh", Options::new());
    let report = scratch().step("remove", r#"rmdir "$OLDPWD""#).run(&shell);
    assert!(matches!(
        report.scratch_error(),
        Some(ScratchError::NotReturned { folder, .. }) if *folder == home.start
    ));
    assert_eq!(home.scratch_folders(), 0);
}

#[test]
fn a_secret_in_the_folders_names_changes_nothing() {
    let home = Home::new();
    let shell = home.open(SHELLS[0], Options::new());
    let asking = shell.start("read v").unwrap();
    asking.send_secret("it's").unwrap();
    asking.wait().unwrap();
    let report = scratch().step("fill", "touch f").run(&shell);
    assert!(report.success(), "{report:?}");
    assert!(!format!("{report:?}").contains("it's"));
    shell.run("touch here").unwrap().check().unwrap();
    assert!(home.start.join("here").exists() && names(&home.tmp).is_empty());
}
