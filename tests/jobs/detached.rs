//! Jobs that outlive their shell.

use std::path::PathBuf;
use std::process::Command as Process;

use exitmark::session::Failure;
use exitmark::{Error, JobError, JobToken, Shell, Status, Transport, Update};

use crate::shells::{both, eventually, is_running, open, options, pty, say};
use crate::sshd::Sshd;
use crate::support::{UNTIL_GO, expect, settle};

/// Removes a job's folder, and so ends the job, even if the test fails.
pub(crate) struct Kept(pub(crate) JobToken);

impl Kept {
    fn folder(&self) -> PathBuf {
        PathBuf::from("/var/tmp").join(self.0.to_string())
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.folder());
    }
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: exitmark::Result<T>) -> JobError {
    match result {
        Err(Error::Job(error)) => error,
        other => panic!("{other:?}"),
    }
}

/// Starts a job in `first`, lets `sever` end that shell, and follows the job to its end from `second`.
pub(crate) fn outlives(first: Shell, sever: impl FnOnce(Shell), second: impl FnOnce() -> Shell) {
    let folder = say(&first, "cd \"$(mktemp -d)\"; f() { echo $1; }; pwd");
    let mut job = first
        .detach(format!("f before; {UNTIL_GO}; f after; exit 42"))
        .unwrap();
    let kept = Kept(job.token().unwrap().to_string().parse().unwrap());
    expect(&mut job, "before\n");
    sever(first);
    assert!(matches!(
        job.wait(),
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));

    let second = second();
    let mut job = second.attach(&kept.0).unwrap();
    expect(&mut job, "before\n");
    assert_eq!(refusal(second.remove_job(&kept.0)), JobError::Running);
    say(&second, &format!("touch {}/go", folder.trim()));
    for outcome in [job.wait(), second.attach(&kept.0).unwrap().wait()] {
        let outcome = outcome.unwrap();
        assert_eq!(
            (outcome.text(), outcome.status()),
            ("before\nafter\n".into(), Status::Code(42))
        );
    }
    second.remove_job(&kept.0).unwrap();
    assert_eq!(refusal(second.attach(&kept.0)), JobError::Unknown);
    assert_eq!(refusal(second.remove_job(&kept.0)), JobError::Unknown);
    say(&second, &format!("rm -r {folder}"));
}

fn it_outlives_a_local_shell(name: &str) {
    for shell in both(name) {
        outlives(shell, drop, || pty("sh"));
    }
}
each_shell!(it_outlives_a_local_shell: bash sh zsh ash ksh mksh);

#[test]
#[ignore = "needs sshd"]
fn it_outlives_a_cut_connection() {
    let sshd = Sshd::start("");
    let terminal = || open(Transport::pty(sshd.ssh("-t")), options());
    let plain = || open(Transport::pipes(sshd.ssh("-T")), options());
    outlives(terminal(), |_held| sshd.cut_connections(), plain);
    outlives(plain(), |_held| sshd.cut_connections(), terminal);
}

#[test]
fn it_outlives_our_own_process() {
    const NAME: &str = "detached::it_outlives_our_own_process";
    if let Some(folder) = std::env::var_os("EXITMARK_TEST_FOLDER") {
        let shell = pty("bash");
        let job = exitmark::Command::new(format!("{UNTIL_GO}; echo alive")).cwd(folder);
        println!("\n{}", shell.detach(job).unwrap().token().unwrap());
        shell.run("kill -KILL $PPID").unwrap();
    }
    let shell = pty("sh");
    let folder = settle(&shell);
    let mut child = Process::new(std::env::current_exe().unwrap());
    child
        .args(["--exact", NAME, "--nocapture"])
        .env("EXITMARK_TEST_FOLDER", folder.path());
    let output = child.output().unwrap();
    assert_eq!(Status::from(output.status).code(), Some(137));
    let printed = String::from_utf8(output.stdout).unwrap();
    let kept = Kept(printed.lines().last().unwrap().parse().unwrap());
    let job = shell.attach(&kept.0).unwrap();
    say(&shell, "touch go");
    assert_eq!(job.wait().unwrap().check().unwrap().text(), "alive\n");
}

#[test]
fn another_shell_stops_it() {
    let kept = Kept(
        pty("bash")
            .detach("sleep 600")
            .unwrap()
            .token()
            .unwrap()
            .clone(),
    );
    let shell = pty("sh");
    let job = shell.attach(&kept.0).unwrap();
    job.interrupt();
    let outcome = job.wait().unwrap();
    assert!(outcome.interrupted() && outcome.status() == Status::Code(143));
}

#[test]
fn a_flood_keeps_its_end_and_counts_the_rest() {
    let shell = pty("bash");
    let job = shell
        .detach("head -c 30000000 /dev/zero; echo end")
        .unwrap();
    let kept = Kept(job.token().unwrap().clone());
    drop(job);
    eventually("its end", || kept.folder().join("marked").exists());
    let job = shell.attach(&kept.0).unwrap();
    let (mut skipped, mut read) = (0, 0);
    let outcome = loop {
        match job.next_update().unwrap() {
            Update::Skipped(count) => skipped += count,
            Update::Output(_, bytes) => read += bytes.len() as u64,
            Update::Finished(outcome) => break outcome,
            other => panic!("{other:?}"),
        }
    };
    assert!((6 << 20..=16 << 20).contains(&read), "{read}");
    assert_eq!(skipped + read, 30_000_004);
    assert_eq!(
        outcome.stdout().dropped() + outcome.bytes().len() as u64,
        30_000_004
    );
    assert!(outcome.success() && outcome.bytes().ends_with(b"\0end\n"));
}

/// `shell` must be on this machine, though it need not know.
pub(crate) fn opens_version_1(shell: &Shell) {
    let token: JobToken = " exitmark-job-1-0123456789abcdef0123456789abcdef\n"
        .parse()
        .unwrap();
    let folder = settle(shell);
    say(
        shell,
        &format!(
            "cp -R '{}/tests/jobs/fixtures/{token}' .",
            env!("CARGO_MANIFEST_DIR")
        ),
    );
    let outcome = shell.attach(&token).unwrap().wait().unwrap();
    assert_eq!(
        outcome.text(),
        "[... 1048576 bytes dropped ...]\nkept output\n"
    );
    assert_eq!(
        (outcome.stderr().text(), outcome.status()),
        ("warning\n".into(), Status::Code(143))
    );
    assert!(outcome.timed_out() && outcome.interrupted());

    // As a reboot leaves it: no status, no end mark, and a keeper's id that another process has.
    say(
        shell,
        &format!(
            "cd {token}; rm status std*; echo so far >stdout.0; echo $$ >keeper; mkfifo control; cd .."
        ),
    );
    let Err(Error::NoStatus {
        failure, partial, ..
    }) = shell.attach(&token).unwrap().wait()
    else {
        panic!("a status")
    };
    assert_eq!(
        (failure, partial.text()),
        (Failure::Job(JobError::Lost), "so far\n".into())
    );
    shell.remove_job(&token).unwrap();

    say(shell, &format!("mkdir other; ln -s other {token}"));
    assert_eq!(refusal(shell.attach(&token)), JobError::Unknown);
    assert_eq!(refusal(shell.remove_job(&token)), JobError::Unknown);
    assert!(folder.path().join("other").exists());
}

#[test]
fn a_folder_of_version_1_opens() {
    opens_version_1(&pty("bash"));
}

#[test]
fn a_job_whose_waiter_is_killed_is_lost() {
    let shell = pty("bash");
    let job = shell
        .detach("echo $BASHPID; exec sh -c 'kill -KILL $PPID; exec sleep 600'")
        .unwrap();
    let _kept = Kept(job.token().unwrap().clone());
    let Err(Error::NoStatus {
        failure, partial, ..
    }) = job.wait()
    else {
        panic!("a status")
    };
    assert_eq!(failure, Failure::Job(JobError::Lost));
    assert!(!is_running(&partial.text()));
}

#[test]
fn only_a_token_parses() {
    let digits = "0123456789abcdef0123456789abcdef";
    for text in [
        String::new(),
        format!("../exitmark-job-1-{digits}"),
        format!("exitmark-job-1-{digits}/.."),
        format!("exitmark-job-01-{digits}"),
        format!("exitmark-tied-{digits}"),
        format!("exitmark-job-1-$(reboot){}", &digits[9..]),
    ] {
        assert_eq!(
            text.parse::<JobToken>(),
            Err(JobError::NotAToken(text.clone()))
        );
    }
    assert_eq!(
        "exitmark-job-2-x".parse::<JobToken>(),
        Err(JobError::Newer(2))
    );
}
