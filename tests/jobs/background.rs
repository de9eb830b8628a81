//! Jobs that end with their shell, on this machine.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use exitmark::session::{Failure, Refusal};
use exitmark::{Command, Error, Event, JobError, Shell, State, Status, Transport, Update};

use crate::shells::{
    PATIENCE, both, eventually, is_running, open, options, pipes, program, pty, say,
};
use crate::support::{UNTIL_GO, expect, finish, names, random, settle};

fn has_the_shells_state_and_leaves_it_alone(name: &str) {
    for shell in both(name) {
        say(
            &shell,
            "cd /usr; v='a  b'; f() { printf '%s\\r\\n\\377' \"$v $PWD\"; }; true &",
        );
        let last = say(&shell, "wait; jobs; echo $!");
        shell.run("sh -c 'exit 7'").unwrap();
        let outcome = finish(&shell, "f; v=changed; cd /; exit 3 # it's over");
        assert_eq!(outcome.bytes(), b"a  b /usr\r\n\xff");
        assert_eq!(outcome.status(), Status::Code(3));
        let state = say(&shell, "echo \"$? $v $PWD $!\"; jobs");
        assert_eq!(
            state,
            format!("7 a  b /usr {}", last.lines().last().unwrap()) + "\n"
        );

        assert_eq!(finish(&shell, "set -e; false; echo on").bytes(), b"");
        assert_eq!(
            finish(&shell, "cat; sh -c 'kill -9 $PPID'; sleep 9")
                .status()
                .code(),
            Some(137)
        );
        assert!(!finish(&shell, "echo 'open").success());
        assert!(finish(&shell, "").success());
    }
}
each_shell!(has_the_shells_state_and_leaves_it_alone: bash sh zsh ash ksh mksh);

fn has_the_folder_and_environment(name: &str) {
    let shell = pty(name);
    let is_fish = name != "pwsh";
    say(
        &shell,
        if is_fish {
            "cd /usr; set -x V 'a b'"
        } else {
            "cd /usr; $env:V = 'a b'"
        },
    );
    shell.run("sh -c 'exit 1'").unwrap();
    let outcome = finish(
        &shell,
        Command::new("printenv V W; /bin/pwd; exit 3").env("W", "'w"),
    );
    assert_eq!(
        (outcome.text(), outcome.status()),
        ("a b\n'w\n/usr\n".into(), Status::Code(3))
    );
    assert_eq!(finish(&shell, "sh -c 'exit 5'").status(), Status::Code(5));
    if is_fish {
        assert_eq!(finish(&shell, "count $argv").text(), "0\n");
    }
    let last = say(&shell, if is_fish { "echo $status" } else { "$?" });
    assert_eq!(last, if is_fish { "1\n" } else { "False\n" });

    let job = shell.background("sh -c 'echo $$; exec sleep 600'").unwrap();
    let child = expect(&job, r"(\d+)\n");
    job.interrupt();
    assert!(job.wait().unwrap().interrupted() && !is_running(&child));
}
each_shell!(has_the_folder_and_environment: fish fish4 pwsh);

fn takes_its_own_folder_environment_and_input(name: &str) {
    for shell in both(name) {
        let input = random(5000);
        let command = Command::new("echo \"$V $PWD\"; cat")
            .cwd("/usr")
            .env("V", "$(x) '");
        let outcome = finish(&shell, command.stdin(input.clone()));
        assert_eq!(outcome.bytes(), [b"$(x) ' /usr\n", &input[..]].concat());
        let outcome = finish(&shell, Command::new("echo ran").cwd("/missing"));
        let all = outcome.text() + &outcome.stderr().text();
        assert!(
            !outcome.success() && all.contains("missing") && !all.contains("ran"),
            "{all}"
        );
    }
}
each_shell!(takes_its_own_folder_environment_and_input: bash sh zsh);

fn is_not_disturbed_by_the_users_options(name: &str) {
    for shell in both(name) {
        say(
            &shell,
            "alias wait=false echo=false; IFS=1; PATH=/none; set -euCf",
        );
        assert_eq!(finish(&shell, "printf fine").text(), "fine");
        assert_eq!(shell.run("printf alive").unwrap().text(), "alive");
    }
}
each_shell!(is_not_disturbed_by_the_users_options: bash sh zsh);

fn has_the_shells_aliases_and_errexit(name: &str) {
    // A script has no aliases.
    let shell = pty(name);
    say(&shell, "alias greet='echo hello'");
    assert_eq!(finish(&shell, "greet").text(), "hello\n");
    for shell in both(name) {
        assert_eq!(finish(&shell, "false; echo on").text(), "on\n");
        say(&shell, "set -e");
        let outcome = finish(&shell, "sh -c 'exit 4'; echo on");
        assert_eq!(
            (outcome.status(), outcome.text()),
            (Status::Code(4), String::new())
        );
        assert_eq!(say(&shell, "echo alive"), "alive\n");
    }
}
each_shell!(has_the_shells_aliases_and_errexit: bash sh zsh ash ksh mksh);

fn jobs_and_files_work_wherever_the_shells_descriptors_lead(name: &str) {
    let shells = both(name).into_iter().map(|shell| (shell, "exec >log"));
    for (shell, change) in shells.chain([(pty(name), "exec </dev/tty >log")]) {
        let folder = settle(&shell);
        say(&shell, change);
        let outcome = finish(&shell, Command::new("cat; exit 3").stdin("own"));
        assert_eq!(
            (outcome.status(), outcome.text()),
            (Status::Code(3), "own".into())
        );
        crate::files::round_trip(&shell, b"file", b"bytes");
        say(&shell, "echo logged");
        let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
        assert_eq!(log, "logged\n", "{change}");
    }
}
each_shell!(jobs_and_files_work_wherever_the_shells_descriptors_lead: bash sh zsh ksh mksh);

fn a_stop_escalates_and_reaches_its_children(name: &str) {
    for shell in both(name) {
        let other = shell.background("sleep 600").unwrap();
        let job = shell.background("echo up; sleep 600; echo on").unwrap();
        expect(&job, "up\n");
        job.interrupt();
        let outcome = job.wait().unwrap();
        assert_eq!(outcome.status().code(), Some(143));
        assert!(outcome.interrupted() && !outcome.text().contains("on"));

        let stubborn = "trap '' TERM; exec 3>&1; setsid sleep 600 & own_session=$!
            orphan=$(sh -c 'sleep 600 >&3 & echo $!'); echo $own_session $orphan; while :; do sleep 1; done";
        let job = shell.background(stubborn).unwrap();
        let children = expect(&job, r"(\d+ \d+)\n");
        job.interrupt();
        assert_eq!(job.wait().unwrap().status().code(), Some(137));
        assert!(!children.split(' ').any(is_running), "{children}");
        assert_eq!(other.wait_timeout(Duration::ZERO).unwrap(), State::Running);
    }
}
each_shell!(a_stop_escalates_and_reaches_its_children: bash sh zsh ash ksh mksh);

fn an_interrupt_of_the_foreground_spares_it(name: &str) {
    for shell in both(name) {
        let _folder = settle(&shell);
        let job = shell
            .background(format!("echo up; {UNTIL_GO}; echo done"))
            .unwrap();
        let front = shell
            .start("sh -c 'trap \"\" INT QUIT; echo up; exec sleep 600'")
            .unwrap();
        assert!(matches!(front.next_update().unwrap(), Update::Output(..)));
        // It reports while the foreground is busy.
        expect(&job, "up\n");
        shell.interrupt();
        assert!(!front.wait().unwrap().still_running());
        say(&shell, "touch go");
        assert_eq!(job.wait().unwrap().check().unwrap().text(), "up\ndone\n");
    }
}
each_shell!(an_interrupt_of_the_foreground_spares_it: bash sh zsh);

fn dropping_the_shell_ends_it_and_leaves_no_file(name: &str) {
    for shell in both(name) {
        let folder = settle(&shell);
        let job = shell
            .background("trap '' HUP TERM; sh -c 'echo $$; exec sleep 600'")
            .unwrap();
        let child = expect(&job, r"(\d+)\n");
        let [own] = &names(folder.path())[..] else {
            panic!("one folder")
        };
        let mode = folder
            .path()
            .join(own)
            .metadata()
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o777, 0o700);
        // This one is still starting.
        let _unborn = shell.background("sleep 600").unwrap();
        drop(shell);
        eventually("its end", || !is_running(&child));
        assert_eq!(names(folder.path()), [""; 0]);
        let Err(Error::NoStatus {
            failure: Failure::Lost,
            partial,
            ..
        }) = job.wait()
        else {
            panic!("a status")
        };
        assert_eq!(partial.text(), child + "\n");
    }
}
each_shell!(dropping_the_shell_ends_it_and_leaves_no_file: bash sh);

#[test]
fn it_starts_in_its_turn_even_before_the_shell_is_ready() {
    let shell = Shell::open(Transport::pty(program("bash")), options()).unwrap();
    let _first = shell.start("v=1").unwrap();
    let job = shell.background("echo $v").unwrap();
    say(&shell, "v=2");
    assert_eq!(job.wait().unwrap().text(), "1\n");

    let _front = shell.start("sleep 600").unwrap();
    let queued = shell.background("echo never").unwrap();
    queued.interrupt();
    let Err(Error::NoStatus {
        failure, partial, ..
    }) = queued.wait()
    else {
        panic!("it ran")
    };
    assert_eq!((failure, partial.started()), (Failure::Cancelled, false));
}

#[test]
fn a_time_out_is_told_and_stops_it_only_if_asked() {
    let shell = open(Transport::pty(program("bash")), options());
    let folder = settle(&shell);
    let brief = |text: &str| Command::new(text).timeout(Duration::from_millis(50));
    let job = shell.background(brief(UNTIL_GO)).unwrap();
    let outcome = job.wait().unwrap();
    assert!(outcome.timed_out() && outcome.still_running());
    std::fs::write(folder.path().join("go"), "").unwrap();
    assert_eq!(job.wait().unwrap().status(), Status::Code(0));

    let outcome = finish(&shell, brief("sleep 600").interrupt_on_timeout(true));
    assert!(outcome.timed_out() && outcome.status().code() == Some(143));
    assert!(finish(&shell, Command::new("true").timeout(Duration::MAX)).success());
}

fn it_keeps_what_its_children_print_after_it(name: &str) {
    for shell in both(name) {
        let folder = settle(&shell);
        let events = shell.events();
        // The child prints once the job's own process has gone, and again once the job has finished.
        let text = format!(
            "sh -c 'echo $PPID' >pid; (while kill -0 $(cat pid) 2>&-; do sleep 0.02; done
            printf 'late\\1'; {UNTIL_GO}; echo later) & exit 3"
        );
        let outcome = finish(&shell, text);
        assert_eq!(outcome.bytes(), b"late\x01");
        assert_eq!(outcome.status(), Status::Code(3));
        say(&shell, "touch go");
        eventually("no folder", || names(folder.path()) == ["go", "pid"]);
        shell.close();
        let is_later = |event| matches!(event, Event::Between { bytes, .. } if bytes == "later\n");
        assert!(events.into_iter().any(is_later));
    }
}
each_shell!(it_keeps_what_its_children_print_after_it: bash sh zsh);

#[test]
fn a_server_that_it_leaves_running_does_not_hold_its_result_up() {
    let shell = pty("bash");
    let text = "while :; do echo served; sleep 0.01; done & echo $! >&2";
    let job = shell.background(text).unwrap();
    let server = expect(&job, r"(\d+)\n");
    assert!(job.wait().unwrap().success() && is_running(&server));
    job.interrupt();
    eventually("its end", || !is_running(&server));
}

#[test]
fn stderr_is_apart_where_the_shells_is() {
    let text = "printf out; printf err >&2";
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let shell = pipes("bash");
    shell
        .background(text)
        .unwrap()
        .copy_apart(&mut stdout, &mut stderr)
        .unwrap();
    shell
        .start(text)
        .unwrap()
        .copy_apart(&mut stdout, &mut stderr)
        .unwrap();
    assert_eq!([stdout, stderr], [b"outout", b"errerr"]);
    assert_eq!(finish(&pty("bash"), text).text(), "outerr");
}

#[test]
fn stderr_is_apart_if_it_asks() {
    let shell = pty("bash");
    for has_terminal in [false, true] {
        let command = Command::new("printf out; printf err >&2").terminal(has_terminal);
        let outcome = finish(&shell, command.separate_stderr(true));
        assert_eq!([outcome.text(), outcome.stderr().text()], ["out", "err"]);
    }
}

#[test]
fn a_stream_of_input_is_refused() {
    let command = Command::new("cat").stdin_stream(&exitmark::InputStream::new());
    let error = pty("sh").background(command).unwrap_err();
    assert!(error.to_string().contains("a job cannot read"), "{error}");
}

#[test]
fn a_flood_waits_for_its_reader_and_loses_nothing() {
    let shell = pty("bash");
    let folder = settle(&shell);
    let job = shell.background("seq 4000000").unwrap();
    let parts = || {
        let own = folder.path().join(names(folder.path()).first()?);
        Some(
            names(&own)
                .iter()
                .filter(|name| name.starts_with("stdout."))
                .count(),
        )
    };
    eventually("a full store", || parts() >= Some(8));
    // However long this takes, the job must not get any further meanwhile.
    assert!(finish(&shell, "seq 1000000 >/dev/null").success());
    assert!(parts() <= Some(8));
    let mut copy = Vec::new();
    assert!(job.copy_to(&mut copy).unwrap().success());
    assert!(
        copy == std::process::Command::new("seq")
            .arg("4000000")
            .output()
            .unwrap()
            .stdout
    );

    let outcome = finish(&shell, "head -c 30000000 /dev/zero");
    assert_eq!(outcome.bytes().len(), 30_000_000);
    assert_eq!(names(folder.path()), [""; 0]);
}

#[test]
fn a_hundred_at_once_keep_their_own_output() {
    let shell = pty("bash");
    let folder = settle(&shell);
    say(&shell, "mkfifo gate");
    let start = |n| {
        shell.background(format!(
            "exec <>gate; echo {n}; read -rn1; seq {n}; exit {n}"
        ))
    };
    let mut jobs: Vec<_> = (0..100).map(|n| start(n).unwrap()).collect();
    jobs.iter_mut().for_each(|job| drop(expect(job, "\n")));
    say(&shell, "printf %100s >gate");
    for (n, job) in jobs.into_iter().enumerate() {
        let expected: String = [n]
            .into_iter()
            .chain(1..=n)
            .map(|n| format!("{n}\n"))
            .collect();
        let outcome = job.wait().unwrap();
        assert_eq!(
            (outcome.text(), outcome.status()),
            (expected, Status::Code(n as i32))
        );
    }
    assert_eq!(names(folder.path()), ["gate"]);
}

#[test]
#[ignore = "needs vite"]
fn a_dev_server_serves_while_commands_run() {
    let shell = pty("bash");
    let _folder = settle(&shell);
    say(&shell, "echo first >index.html");
    let server = shell.background("vite --host 127.0.0.1 --port 0").unwrap();
    let address = expect(&server, r"http://(127\.0\.0\.1:\d+)/");
    for word in ["first", "second"] {
        assert_eq!(
            say(&shell, &format!("echo {word} | tee {word}.txt")),
            format!("{word}\n")
        );
        let (mut socket, mut reply) = (TcpStream::connect(&address).unwrap(), String::new());
        write!(
            socket,
            "GET /{word}.txt HTTP/1.0\r\nHost: {address}\r\n\r\n"
        )
        .unwrap();
        socket.read_to_string(&mut reply).unwrap();
        assert!(reply.ends_with(&format!("\r\n{word}\n")), "{reply}");
    }
    server.interrupt();
    assert!(server.wait().unwrap().interrupted());
    assert!(TcpStream::connect(&address).is_err());
}

#[test]
fn its_events_are_a_commands_and_hold_no_secret() {
    let shell = open(Transport::pty(program("bash")), options().watched(true));
    let asking = shell.start("read -rs word").unwrap();
    asking.send_secret("hunter2").unwrap();
    asking.wait().unwrap();
    let events = shell.events();
    let job = shell
        .background("printf hunt; sleep 0.1; echo er2 $word")
        .unwrap();
    assert_eq!(job.wait().unwrap().text(), "[secret] [secret]\n");
    shell.close();
    let mut story = String::new();
    for event in events {
        match event {
            Event::Started { id, .. } if id == job.id() => story += "<",
            Event::Output { id, bytes, .. } if id == job.id() => {
                story += str::from_utf8(&bytes).unwrap()
            }
            Event::Finished { id, .. } if id == job.id() => story += ">",
            Event::Screen { bytes, .. } => assert!(!format!("{bytes:?}").contains("exitmark")),
            Event::Started { .. } | Event::Output { .. } | Event::Finished { .. } => {
                panic!("{event:?}")
            }
            _ => {}
        }
    }
    assert_eq!(story, "<[secret] [secret]\n>");
}

#[test]
fn a_job_that_cannot_be_kept_says_why() {
    let shell = pty("bash");
    let folder = settle(&shell);
    let failure = |job: exitmark::Job| match job.wait() {
        Err(Error::NoStatus {
            failure: Failure::Job(error),
            partial,
            ..
        }) => (error, partial.started()),
        other => panic!("{other:?}"),
    };
    let job = shell.background("sh -c 'echo $$; exec sleep 600'").unwrap();
    let child = expect(&job, r"(\d+)\n");
    std::fs::remove_dir_all(folder.path().join(&names(folder.path())[0])).unwrap();
    assert_eq!(failure(job), (JobError::Lost, true));
    eventually("its end", || !is_running(&child));

    say(
        &shell,
        "printf '#!/bin/sh\\necho no pipes here; exit 1' >mkfifo; chmod +x mkfifo; PATH=$PWD:$PATH",
    );
    let refused = failure(shell.background("true").unwrap());
    assert!(
        matches!(&refused, (JobError::Unavailable { cause, .. }, false) if cause == "no pipes here"),
        "{refused:?}"
    );
    assert_eq!(names(folder.path()), ["mkfifo"]);
    assert!(matches!(
        shell.background("\0"),
        Err(Error::Refused(Refusal::Unsendable(_)))
    ));
}

#[test]
fn there_is_a_limit_to_jobs() {
    let shell = open(Transport::pty(program("sh")), options().queue_limit(5000));
    let _front = shell
        .start(Command::new("sleep 600").timeout(PATIENCE))
        .unwrap();
    (0..1024).for_each(|_| drop(shell.background("true").unwrap()));
    assert!(matches!(
        shell.background("true"),
        Err(Error::Refused(Refusal::TooManyJobs(1024)))
    ));
}

fn it_cannot_take_the_terminal(name: &str) {
    let shell = pty(name);
    for text in ["/bin/cat /dev/tty", "stty -echo </dev/tty"].repeat(5) {
        let job = shell.background(text).unwrap();
        assert_eq!(say(&shell, "echo next"), "next\n");
        let outcome = job.wait().unwrap();
        assert_eq!(outcome.status().code(), Some(1), "{text}: {outcome:?}");
    }
}
each_shell!(it_cannot_take_the_terminal: bash sh zsh ash ksh mksh fish);

fn its_signals_are_its_own(name: &str) {
    let shell = pty(name);
    let code = |text| finish(&shell, text).status().code();
    assert_eq!(code("kill 0; sleep 9"), Some(143));
    if matches!(name, "bash" | "zsh" | "mksh") {
        assert_eq!(code("sh -c 'kill -INT $$'"), Some(130));
    }
}
each_shell!(its_signals_are_its_own: bash sh zsh ash ksh mksh);

fn a_syntax_error_in_a_child_fish_is_a_failure(name: &str) {
    let shell = pty(name);
    assert!(!finish(&shell, "x=1").success());
    assert!(
        !shell
            .run(Command::new("x=1").cwd("/usr"))
            .unwrap()
            .success()
    );
}
each_shell!(a_syntax_error_in_a_child_fish_is_a_failure: fish fish4);
