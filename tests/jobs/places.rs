//! Jobs and files over ssh, in a container and in a nested shell.

use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Command, Error, Shell, State, Status, Transfer, Transport, Update};

use crate::detached::{follows_a_running_job_of_version_1, lists_jobs, opens_version_1, outlives};
use crate::files::{ODD_NAME, round_trip};
use crate::podman::{IMAGE, Podman, RUN_ARGS, stdout};
use crate::shells::{eventually, is_running, open, options, pty, say, view};
use crate::sshd::Sshd;
use crate::support::{UNTIL_GO, expect, finish, names, random, settle};

fn has_jobs_and_files(shell: &Shell) {
    say(
        shell,
        "cd \"$(mktemp -d)\"; export TMPDIR=\"$PWD/a \\\\'b\"; mkdir \"$TMPDIR\"; f() { cat -- \"$1\"; }",
    );
    let bytes = random(700_000);
    round_trip(shell, ODD_NAME, &bytes[..1000]);
    round_trip(shell, b"file", &bytes);

    let server = shell.background("echo up; sleep 600; echo on").unwrap();
    let job = shell
        .background(format!("{UNTIL_GO}; f file; f file; exit 3"))
        .unwrap();
    expect(&server, "up\n");
    assert_eq!(shell.run("touch go; sh -c 'exit 7'").unwrap().bytes(), b"");
    let outcome = job.wait().unwrap();
    assert!(outcome.bytes() == bytes.repeat(2) && outcome.status() == Status::Code(3));
    server.interrupt();
    let outcome = server.wait().unwrap();
    assert_eq!(
        (outcome.text(), outcome.status().code()),
        ("up\n".into(), Some(143))
    );
    assert_eq!(finish(shell, Command::new("cat").stdin("in")).text(), "in");
    assert_eq!(say(shell, "echo $?"), "7\n");
    crate::terminal::takes_keys(shell);
    eventually("no folder", || say(shell, "ls -A \"$TMPDIR\"").is_empty());
    say(shell, "rm -r \"$PWD\"; cd /; unset TMPDIR");
}

fn over_ssh(sshd: &Sshd) -> Shell {
    open(Transport::pty(sshd.ssh("-t")), options())
}

#[test]
#[ignore = "needs sshd"]
fn over_ssh_with_and_without_a_terminal() {
    let sshd = Sshd::start("");
    for shell in [
        over_ssh(&sshd),
        open(Transport::pipes(sshd.ssh("-T")), options()),
    ] {
        has_jobs_and_files(&shell);
        lists_jobs(&shell);
        follows_a_running_job_of_version_1(&shell);
        opens_version_1(&shell);
    }
    has_jobs_and_files(&open(
        Transport::pty(sshd.ssh("-t")),
        options().watched(true),
    ));
}

#[test]
#[ignore = "needs sshd"]
fn a_remote_job_reports_while_a_command_holds_the_shell() {
    let sshd = Sshd::start("");
    for shell in [
        over_ssh(&sshd),
        open(Transport::pipes(sshd.ssh("-T")), options()),
    ] {
        let folder = settle(&shell);
        let bytes = random(100_000);
        std::fs::write(folder.path().join("file"), &bytes).unwrap();
        let wait = "until [ -e held ]; do sleep 0.02; done";
        let job = shell
            .background(format!("{wait}; cat file; exit 3"))
            .unwrap();
        let flood = shell.background("yes").unwrap();
        let counting = "n=0; touch held; until [ -e go ]; do echo $((n += 1)); sleep 0.01; done";
        let front = shell.start(counting).unwrap();
        let outcome = job.wait().unwrap();
        assert!(outcome.bytes() == bytes && outcome.status() == Status::Code(3));
        expect(&flood, "y\n");
        flood.interrupt();

        std::fs::write(folder.path().join("go"), "").unwrap();
        let counted = front.wait().unwrap().check().unwrap().text();
        let expected: String = (1..=counted.lines().count())
            .map(|n| format!("{n}\n"))
            .collect();
        assert_eq!(counted, expected);
        let outcome = flood.wait().unwrap();
        assert!(outcome.interrupted(), "{:?}", outcome.status());
        let text = outcome.text();
        let strays: Vec<_> = text.lines().filter(|line| *line != "y").take(5).collect();
        assert_eq!(strays, [""; 0]);
    }
}

#[test]
#[ignore = "needs sshd"]
fn remote_jobs_are_stopped_while_a_command_holds_the_shell() {
    let sshd = Sshd::start("");
    let outer = pty("bash");
    for shell in [
        over_ssh(&sshd),
        open(Transport::pipes(sshd.ssh("-T")), options()),
        outer.enter(sshd.ssh("-t")).unwrap(),
    ] {
        let folder = settle(&shell);
        let spared = shell.background(UNTIL_GO).unwrap();
        let jobs = [(); 2].map(|()| shell.background("sleep 600").unwrap());
        let front = shell.start(format!("echo up; {UNTIL_GO}")).unwrap();
        expect(&front, "up");
        jobs.iter().for_each(|job| job.interrupt());
        for job in jobs {
            let outcome = job.wait().unwrap();
            assert!(outcome.interrupted() && outcome.status().code() == Some(143));
        }
        std::fs::write(folder.path().join("go"), "").unwrap();
        assert_eq!(front.wait().unwrap().check().unwrap().text(), "up\n");
        assert!(spared.wait().unwrap().success());
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_neighbours_output_does_not_reach_a_remote_job() {
    let sshd = Sshd::start("");
    let shell = over_ssh(&sshd);
    say(&shell, "while :; do echo noise; sleep 0.001; done &");
    let expected: String = (1..=200_000).map(|n| format!("{n}\n")).collect();
    assert!(finish(&shell, "seq 200000").bytes() == expected.as_bytes());
}

#[test]
#[ignore = "needs sshd"]
fn keys_and_interrupts_pass_over_the_polls_of_a_remote_job() {
    let sshd = Sshd::start("");
    let shell = over_ssh(&sshd);
    // A flood keeps the shell at one poll after another.
    let flood = shell.background("yes").unwrap();
    for round in 0..5 {
        expect(&flood, "y");
        assert!(matches!(
            flood.next_update().unwrap(),
            Update::Output(..) | Update::Skipped(_)
        ));
        assert_eq!(
            flood.wait_timeout(Duration::from_millis(30)).unwrap(),
            State::Running
        );
        let front = shell.start("read -r line; echo \"<$line>\"").unwrap();
        front.send(format!("{round}\r")).unwrap();
        assert!(
            front
                .wait()
                .unwrap()
                .text()
                .ends_with(&format!("<{round}>\n"))
        );
        let front = shell.start("sleep 600").unwrap();
        shell.interrupt();
        assert!(!front.wait().is_ok_and(|outcome| outcome.still_running()));
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_cut_connection_ends_jobs_and_uploads_and_leaves_no_file() {
    let sshd = Sshd::start("");
    for transport in [
        Transport::pty(sshd.ssh("-t")),
        Transport::pipes(sshd.ssh("-T")),
    ] {
        let shell = open(transport, options());
        let folder = settle(&shell);
        say(&shell, "echo old >file");
        let left = finish(&shell, "trap '' HUP; sleep 600 & echo $!").text();
        let job = shell
            .background("trap '' HUP; sh -c 'echo $$; exec sleep 600'")
            .unwrap();
        let child = expect(&job, r"(\d+)\n");
        let file = Transfer::new("file").on_progress(|done, _| {
            if done > 0 {
                sshd.cut_connections();
            }
        });
        assert!(shell.upload(&random(5_000_000)[..], file).is_err());
        assert!(matches!(
            job.wait(),
            Err(Error::NoStatus {
                failure: Failure::Lost,
                ..
            })
        ));
        eventually("their end", || !is_running(&child) && !is_running(&left));
        eventually("no file", || names(folder.path()) == ["file"]);
        assert_eq!(std::fs::read(folder.path().join("file")).unwrap(), b"old\n");
    }
}

#[test]
fn in_a_nested_shell() {
    let outer = pty("bash");
    let folder = settle(&outer);
    let outer_job = outer.background(format!("{UNTIL_GO}; echo outer")).unwrap();
    let inner = outer.enter("sh").unwrap();
    std::fs::write(folder.path().join("go"), "").unwrap();
    assert_eq!(outer_job.wait().unwrap().text(), "outer\n");
    has_jobs_and_files(&inner);

    let job = inner.background("sh -c 'echo $$; exec sleep 600'").unwrap();
    let child = expect(&job, r"(\d+)\n");
    inner.leave().unwrap();
    assert!(matches!(
        job.wait(),
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));
    eventually("its end", || !is_running(&child));
    outlives(
        outer.enter("sh").unwrap(),
        |inner| drop(inner.leave()),
        || outer.clone(),
    );
}

#[test]
#[ignore = "needs sshd"]
fn in_a_nested_shell_over_ssh() {
    let (sshd, outer) = (Sshd::start(""), pty("bash"));
    has_jobs_and_files(&outer.enter(sshd.ssh("-t")).unwrap());
}

#[test]
#[ignore = "needs podman"]
fn in_a_container_that_has_only_busybox() {
    let podman = Podman::start();
    let mut run = podman.command();
    run.args(["run", "--detach", "--name=box", "--network=none"]);
    stdout(run.args(RUN_ARGS).args([IMAGE, "sleep", "3600"]));
    let exec = |flags: &str| {
        let program = exitmark::Program::new("podman").args(podman.engine_args());
        program.args(["exec", flags, "box", "sh"])
    };
    let terminal = open(Transport::pty(exec("-it")), options());
    let plain = open(Transport::pipes(exec("-i")), options());
    has_jobs_and_files(&terminal);
    has_jobs_and_files(&plain);
    outlives(terminal, drop, || plain);
}

#[test]
#[ignore = "needs sshd"]
fn a_person_sees_nothing_of_the_polls_of_a_remote_job() {
    let sshd = Sshd::start("");
    let shell = open(Transport::pty(sshd.ssh("-tt")), options().watched(true));
    let events = shell.events();
    say(&shell, r"PS1='top\n$ '; printf abc");
    let job = shell.background("sleep 1").unwrap();
    assert!(job.wait().unwrap().success());
    say(&shell, "echo last");
    shell.close();
    let mut text = exitmark::output::PlainText::new();
    text.push(view(events).as_bytes());
    let text = text.finish();
    assert!(text.contains("\nabctop\n$ echo last\nlast\n"), "{text}");
}

#[test]
#[ignore = "needs sshd"]
fn a_line_that_is_empty_again_holds_no_poll_back() {
    let sshd = Sshd::start("");
    let shell = open(Transport::pty(sshd.ssh("-tt")), options().watched(true));
    let job = shell.background("sleep 1").unwrap();
    job.wait_timeout(Duration::from_millis(500)).unwrap();
    shell.send("é\x7f").unwrap();
    assert!(job.wait().unwrap().success());
}
