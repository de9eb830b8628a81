//! Jobs that outlive their shell.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command as Process;
use std::time::{Duration, SystemTime};

use exitmark::session::Failure;
use exitmark::{
    Command, DetachedJob, Error, JobError, JobState, JobToken, Shell, Status, Transport,
};

use crate::shells::{both, eventually, is_running, open, options, pty, say};
use crate::sshd::Sshd;
use crate::support::{UNTIL_GO, expect, names, settle};

/// Removes a job's folder, and so ends the job, even if the test fails.
pub(crate) struct Kept(pub(crate) JobToken);

impl Kept {
    pub(crate) fn folder(&self) -> PathBuf {
        PathBuf::from("/var/tmp").join(self.0.to_string())
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.folder());
    }
}

pub(crate) fn detach(shell: &Shell, command: impl Into<Command>) -> Kept {
    Kept(shell.detach(command).unwrap().token().unwrap().clone())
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
    let job = first
        .detach(format!("f before; {UNTIL_GO}; f after; exit 42"))
        .unwrap();
    let kept = Kept(job.token().unwrap().to_string().parse().unwrap());
    expect(&job, "before\n");
    sever(first);
    assert!(matches!(
        job.wait(),
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));

    let second = second();
    let job = second.attach(&kept.0).unwrap();
    expect(&job, "before\n");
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

/// PowerShell waits for every process that holds a request's stderr, and a job's reporter lives long.
#[test]
#[ignore = "needs sshd, fish and pwsh"]
fn a_remote_fish_or_powershell_follows_it_and_stays_free() {
    let (sshd, local) = (Sshd::start(""), pty("sh"));
    for (name, flag) in [("fish", "--no-config"), ("pwsh", "-NoProfile")] {
        let folder = settle(&local);
        let kept = detach(&local, format!("echo before; {UNTIL_GO}; exit 42"));
        let path = say(&local, &format!("command -v {name}"));
        let login = format!("{} exec {} {flag}", sshd.ssh("-tt"), path.trim());
        let shell = open(Transport::pty(login), options());
        let job = shell.attach(&kept.0).unwrap();
        expect(&job, "before\n");
        say(&shell, &format!("touch {}/go", folder.path().display()));
        assert_eq!(job.wait().unwrap().status(), Status::Code(42), "{name}");
    }
}

#[test]
fn it_outlives_our_own_process() {
    const NAME: &str = "detached::it_outlives_our_own_process";
    if let Some(folder) = std::env::var_os("EXITMARK_TEST_FOLDER") {
        let shell = pty("bash");
        let job = Command::new(format!("{UNTIL_GO}; echo alive")).cwd(folder);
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
fn it_keeps_its_whole_log() {
    let shell = pty("bash");
    let kept = detach(&shell, "seq 3000000");
    eventually("its end", || kept.folder().join("status").exists());
    let outcome = shell.attach(&kept.0).unwrap().wait().unwrap();
    let expected: String = (1..=3_000_000).map(|n| format!("{n}\n")).collect();
    assert!(outcome.success() && outcome.bytes() == expected.as_bytes());
}

#[test]
#[ignore = "stores 1 GiB"]
fn past_the_limit_it_goes_on_and_its_reader_is_told_the_limit() {
    let shell = pty("bash");
    let kept = detach(&shell, "head -c 1100000000 /dev/zero; exit 3");
    let status = kept.folder().join("status");
    let watch = format!("until [ -e {} ]; do sleep 0.1; done", status.display());
    let watch = Command::new(watch).timeout(Duration::from_secs(600));
    assert!(shell.run(watch).unwrap().success());
    let state = listed(&shell, &kept).state();
    assert_eq!(state, JobState::Finished(Status::Code(3)));

    // Reading it all would take long, so the parts are measured, and only the last ones are left.
    let mut stored = 0;
    for name in names(&kept.folder()) {
        if let Some(start) = name.strip_prefix("stdout.") {
            let path = kept.folder().join(&name);
            stored += path.metadata().unwrap().len();
            if start.parse::<u64>().unwrap() < 1020 << 20 {
                std::fs::remove_file(path).unwrap();
            }
        }
    }
    assert!((1 << 30..1_100_000_000).contains(&stored), "{stored}");
    let error = shell.attach(&kept.0).unwrap().wait().unwrap_err();
    assert!(error.to_string().contains("1073741824 bytes"), "{error}");
}

#[test]
fn it_keeps_what_a_server_prints_after_its_end() {
    let shell = pty("bash");
    let _folder = settle(&shell);
    let kept = detach(&shell, format!("({UNTIL_GO}; echo later) &"));
    let output = || shell.attach(&kept.0).unwrap().wait().unwrap().text();
    assert_eq!(output(), "");
    say(&shell, "touch go");
    eventually("its output", || output() == "later\n");
}

#[test]
fn its_duration_is_its_own_whenever_it_is_attached_to() {
    let shell = pty("bash");
    let kept = detach(&shell, "sleep 2");
    eventually("its end", || kept.folder().join("status").exists());
    let outcome = shell.attach(&kept.0).unwrap().wait().unwrap();
    assert!(outcome.duration() >= Duration::from_secs(2), "{outcome:?}");
}

#[test]
fn its_files_never_look_old_while_it_runs() {
    let shell = pty("bash");
    let kept = detach(&shell, "seq 300000; sleep 600");
    eventually("two parts", || {
        names(&kept.folder())
            .iter()
            .any(|it| it.starts_with("stdout.1"))
    });
    let folder = kept.folder().display().to_string();
    say(
        &shell,
        &format!("touch -t 200001010000 {folder} {folder}/*"),
    );
    let old = format!("find {folder} -mtime +1");
    eventually("new times", || say(&shell, &old).is_empty());
}

fn listed(shell: &Shell, kept: &Kept) -> DetachedJob {
    let mut own = shell.jobs().unwrap();
    own.retain(|job| *job.token() == kept.0);
    assert_eq!(own.len(), 1);
    own.remove(0)
}

/// `shell` must be on this machine, though it need not know.
pub(crate) fn lists_jobs(shell: &Shell) {
    let before = SystemTime::now() - Duration::from_secs(2);
    let command = Command::new("sleep 600 | cat # tangerine").env("KEY", "tangerine");
    let kept = detach(shell, command.cwd("/usr"));
    let job = listed(shell, &kept);
    assert_eq!(job.state(), JobState::Running);
    assert_eq!(job.programs(), ["sleep", "cat"]);
    assert_eq!(job.cwd(), Some("/usr".as_ref()));
    assert!(job.started() >= Some(before));
    let attached = shell.attach(&kept.0).unwrap();
    attached.interrupt();
    let status = attached.wait().unwrap().status();
    assert_eq!(listed(shell, &kept).state(), JobState::Finished(status));
    std::fs::remove_file(kept.folder().join("status")).unwrap();
    eventually("its loss", || {
        listed(shell, &kept).state() == JobState::Lost
    });
}

#[test]
fn it_is_listed_with_its_state() {
    lists_jobs(&pty("bash"));
}

/// Runs the supervisor of the first release by hand, as that release's shell did.
pub(crate) fn follows_a_running_job_of_version_1(shell: &Shell) {
    let token = format!("exitmark-job-1-{:032x}", fastrand::u128(..));
    let kept = Kept(token.parse().unwrap());
    let start = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/jobs/fixtures/version-1/start.sh"
    );
    let started = Process::new("sh")
        .arg(start)
        .arg(kept.folder())
        .process_group(0)
        .status();
    assert!(started.unwrap().success());
    let job = shell.attach(&kept.0).unwrap();
    expect(&job, "up\n");
    let entry = listed(shell, &kept);
    assert_eq!((entry.state(), entry.started()), (JobState::Running, None));
    assert_eq!(refusal(shell.remove_job(&kept.0)), JobError::Running);
    job.interrupt();
    let outcome = job.wait().unwrap();
    assert_eq!(
        (outcome.text(), outcome.status()),
        ("up\n".into(), Status::Code(143))
    );
    shell.remove_job(&kept.0).unwrap();
}

#[test]
fn a_running_job_of_version_1_is_followed_and_stopped() {
    follows_a_running_job_of_version_1(&pty("bash"));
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
        "[... 1048576 bytes dropped ...]\nkept output\nleft behind\n"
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
        format!("exitmark-background-{digits}"),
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
