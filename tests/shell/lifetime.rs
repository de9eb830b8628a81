//! Starting, ending and restarting a shell.

use std::time::Duration;

use exitmark::session::{Failure, HandshakeError, Refusal};
use exitmark::{Error, Event, Program, Shell, Signal, Status, Transport};

use crate::interactive::expect;
use crate::shells::{
    Gate, SLEEPER, eventually, exists, is_running, open, options, pipes, program, pty, say,
    time_out,
};

fn script(text: &str) -> Program {
    Program::new("sh").args(["-c", text])
}

#[test]
fn bad_programs_are_clear_errors() {
    let error = |program: Program| Shell::spawn(program).unwrap_err().to_string();
    assert!(
        error("no-such-shell".into()).starts_with("cannot start \"no-such-shell\": No such file")
    );
    assert!(error("bash 'open".into()).ends_with("a quote is not closed"));
    assert!(error("".into()).ends_with("no program is named"));
    assert!(error(Program::new("sh").cwd("/no/such")).ends_with("there is no folder /no/such"));
    let ended = error(script("echo no entry; exit 5"));
    assert!(
        ended.contains("exit code 5") && ended.contains("no entry"),
        "{ended}"
    );
    let refused = Shell::open(Transport::pipes("fish"), options()).unwrap_err();
    assert!(refused.to_string().contains("needs a terminal"));
}

#[test]
fn a_program_that_is_no_shell_times_out() {
    let shell = Shell::open(
        Transport::pty("cat"),
        options().handshake_timeout(Duration::from_millis(500)),
    )
    .unwrap();
    assert!(matches!(
        shell.run("true"),
        Err(Error::Handshake(HandshakeError::TimedOut { .. }))
    ));
}

fn the_handshake_survives_a_rough_start(name: &str) {
    let starts = [
        "echo Welcome; sleep 1",
        "read first",
        "head -c 9 >/dev/null",
        "head -c 150 >/dev/null",
    ];
    for start in starts {
        let shell = open(
            Transport::pty(script(&format!("{start}; exec {name}"))),
            options(),
        );
        assert_eq!(say(&shell, "echo up"), "up\n", "{start}");
    }
}
each_shell!(the_handshake_survives_a_rough_start: sh zsh ksh);

#[test]
fn a_question_before_the_shell_is_not_answered_by_a_probe() {
    let asking = "read -r -t 0.1; read -rsp 'Password: ' p; [ \"$p\" = sesame ] && exec sh";
    let shell = Shell::open(
        Transport::pty(Program::new("bash").args(["-c", asking])),
        options(),
    )
    .unwrap();
    let Err(Error::Question(prompt)) = shell.ready() else {
        panic!("no question")
    };
    assert_eq!((prompt.text(), prompt.is_secret()), ("Password: ", true));
    shell.send_secret("sesame").unwrap();
    shell.ready().unwrap();
    assert_eq!(say(&shell, "echo in"), "in\n");
}

fn a_shell_that_ends_fails_its_queue(name: &str) {
    for shell in [pty(name), pipes(name)] {
        let gate = Gate::new();
        let fatal = shell
            .start(gate.command() + "; printf last; kill -9 $$")
            .unwrap();
        let queued = shell.start("echo never").unwrap();
        gate.open();
        let outcome = fatal.wait().unwrap();
        assert_eq!(
            (outcome.status(), outcome.bytes()),
            (Status::Signal(Signal::KILL), &b"last"[..])
        );
        assert!(matches!(
            queued.wait(),
            Err(Error::NoStatus {
                failure: Failure::ShellExited,
                ..
            })
        ));
        assert!(matches!(
            shell.run("true"),
            Err(Error::Refused(Refusal::Closed))
        ));
    }
}
each_shell!(a_shell_that_ends_fails_its_queue: bash sh zsh);

fn behind_a_relay_only_the_shell_is_believed(name: &str) {
    let relayed = || {
        open(
            Transport::pipes(script(&format!("{name}; exit $?"))),
            options(),
        )
    };
    assert_eq!(relayed().run("exit 3").unwrap().status(), Status::Code(3));
    let traced = relayed().run("set -x; exit 3").unwrap();
    assert!(!traced.stderr().text().contains("__exitmark"), "{traced:?}");
    assert_eq!(
        relayed().run("set -e; (exit 4)").unwrap().status(),
        Status::Code(4)
    );
    assert!(matches!(
        relayed().run("kill -9 $$"),
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));
    assert!(
        !relayed()
            .run("kill -HUP $$; sleep 9")
            .is_ok_and(|outcome| outcome.success())
    );
}
each_shell!(behind_a_relay_only_the_shell_is_believed: bash sh zsh ksh mksh);

fn an_exit_behind_a_relay_keeps_its_code_after_an_interrupt(name: &str) {
    let shell = open(
        Transport::pty(script(&format!("{name}; exit $?"))),
        options(),
    );
    time_out(&shell, SLEEPER);
    assert_eq!(shell.run("exit 3").unwrap().status(), Status::Code(3));
}
each_shell!(an_exit_behind_a_relay_keeps_its_code_after_an_interrupt: bash sh zsh ksh mksh);

fn dropping_leaves_no_process(name: &str) {
    for shell in [pty(name), pipes(name)] {
        say(&shell, "sleep 100 >/dev/null 2>&1 &");
        let job = say(&shell, "echo $!");
        let own = say(&shell, "trap '' HUP; echo $$");
        let mut running = shell.start("sh -c 'echo $$; exec sleep 100'").unwrap();
        let program = expect(&mut running, r"(\d+)\n").get(1).unwrap().to_owned();
        drop(shell);
        assert!(!exists(&own), "not even as a zombie");
        eventually("the job ends", || !is_running(&job));
        eventually("the command ends", || !is_running(&program));
        assert!(!running.wait().is_ok_and(|outcome| outcome.success()));
    }
}
each_shell!(dropping_leaves_no_process: bash sh);

#[test]
fn a_dead_shell_restarts_in_its_last_folder() {
    for transport in [
        Transport::pty(program("bash")),
        Transport::pipes(program("bash")),
    ] {
        let shell = open(transport, options().restart(true));
        let events = shell.events();
        say(&shell, "cd /usr; v=1");
        assert_eq!(shell.run("exit 3").unwrap().status().code(), Some(3));
        let after = shell.run("echo $PWD ${v-gone}").unwrap();
        assert_eq!(
            (after.text().as_str(), after.restarted()),
            ("/usr gone\n", true)
        );
        assert!(!shell.run("true").unwrap().restarted());
        shell.close();
        assert!(matches!(
            shell.run("true"),
            Err(Error::Refused(Refusal::Closed))
        ));
        assert_eq!(
            events
                .filter(|event| matches!(event, Event::Restarted { .. }))
                .count(),
            1
        );
    }
}

#[test]
fn a_restart_that_fails_is_an_error_and_the_last() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("sh");
    std::os::unix::fs::symlink("/bin/sh", &link).unwrap();
    let shell = open(Transport::pty(Program::new(&link)), options().restart(true));
    std::fs::remove_file(link).unwrap();
    assert_eq!(shell.run("exit 3").unwrap().status().code(), Some(3));
    assert!(matches!(
        shell.run("true"),
        Err(Error::NoStatus {
            failure: Failure::ShellExited,
            ..
        })
    ));
    assert!(matches!(
        shell.run("true"),
        Err(Error::Refused(Refusal::Closed))
    ));
}

#[test]
fn an_unattended_shell_goes_on_reading() {
    let (shell, folder) = (pty("bash"), tempfile::tempdir().unwrap());
    let done = folder.path().join("done");
    say(
        &shell,
        &format!("{{ seq 300000; touch {}; }} &", done.display()),
    );
    eventually("the job gets rid of its output", || done.exists());
}

#[test]
fn threads_share_a_shell() {
    let shell = pty("bash");
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let shell = shell.clone();
            scope.spawn(move || {
                for round in 0..200 {
                    assert_eq!(
                        say(&shell, &format!("echo {thread}.{round}")),
                        format!("{thread}.{round}\n")
                    );
                }
            });
        }
    });
}

#[test]
fn closing_sends_one_hang_up() {
    let folder = tempfile::tempdir().unwrap();
    for round in 0..20 {
        let log = folder.path().join(round.to_string());
        let shell = pty("sh");
        let command = format!(
            "trap 'echo hup >>{}; n=0' HUP; n=-1000000000; echo set; while [ $((n += 1)) -lt 2000 ]; do :; done; exit",
            log.display()
        );
        let mut running = shell.start(command).unwrap();
        expect(&mut running, "set\n");
        shell.close();
        assert_eq!(std::fs::read_to_string(log).unwrap(), "hup\n");
    }
}

#[test]
fn a_restart_runs_the_same_program_from_another_folder() {
    let (first, last) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink("/bin/sh", first.path().join("mine")).unwrap();
    std::os::unix::fs::symlink("/bin/false", last.path().join("mine")).unwrap();
    let by_path = Program::new("mine").env("PATH", ".:/usr/bin:/bin");
    for program in [Program::new("./mine"), by_path].map(|program| program.cwd(first.path())) {
        for transport in [Transport::pty(program.clone()), Transport::pipes(program)] {
            let shell = open(transport, options().restart(true));
            say(&shell, &format!("cd {}", last.path().display()));
            assert_eq!(shell.run("exit 3").unwrap().status(), Status::Code(3));
            assert_eq!(shell.run("true").unwrap().cwd(), Some(last.path()));
        }
    }
}

#[test]
fn a_program_gets_its_own_words_variables_and_signals() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    // Written by a child: a file that this process has open for writing cannot be run.
    let write = "echo 'KEPT=$1 exec sh' >bare; chmod +x bare; echo >plain";
    say(
        &pipes("sh"),
        &format!("cd {}; {write}", folder.path().display()),
    );
    let bare = Program::new("./bare").arg("a b").cwd(folder.path());
    let shell = Shell::spawn(bare.env("ADDED", "é=1").env_remove("HOME")).unwrap();
    assert_eq!(
        say(&shell, "echo $KEPT/$ADDED/${HOME-none}"),
        "a b/é=1/none\n"
    );
    // Rust's runtime has this process ignore SIGPIPE.
    let masks = say(&pipes("sh"), "exec grep '^SigBlk' /proc/self/status");
    assert_eq!(masks, "SigBlk:\t0000000000000000\n");
    assert_eq!(
        shell.run("sh -c 'kill -PIPE $$'").unwrap().status().code(),
        Some(141)
    );

    let error = |program: Program| Shell::spawn(program).unwrap_err().to_string();
    let plain = folder.path().join("plain");
    assert_eq!(plain.metadata().unwrap().permissions().mode() & 0o111, 0);
    assert!(error(Program::new(plain)).contains("Permission denied"));
    assert!(error(Program::new("sh").arg("a\0")).contains("NUL"));
    assert!(error(Program::new("sh").arg("a".repeat(1 << 20))).contains("too long"));
}

/// A job that undoes the shell's order to ignore SIGINT, as node does, and that has been orphaned.
const SERVER: &str =
    "(env --default-signal=INT sh -c 'echo $$ >server; exec sleep 100' >/dev/null 2>&1 &)
    until [ -s server ]; do sleep 0.01; done; cat server";

fn an_interrupt_on_pipes_spares_a_job_that_handles_it(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let shell = open(
        Transport::pipes(program(name).cwd(folder.path())),
        options(),
    );
    let orphan = say(&shell, SERVER);
    say(&shell, "env --default-signal=INT sleep 100 &");
    let job = say(&shell, "echo $!");
    let mut running = shell
        .start("sh -c 'echo up; sleep 100; true' | cat")
        .unwrap();
    expect(&mut running, "up\n");
    running.interrupt();
    assert!(!running.wait().unwrap().success());
    say(&shell, "sleep 0.1");
    assert!(is_running(&job) && is_running(&orphan));
}
each_shell!(an_interrupt_on_pipes_spares_a_job_that_handles_it: bash sh zsh);

#[test]
fn waits_of_no_length_do_not_stop_the_reading() {
    for (limit, pause) in [(0, 1_000_000), (0, 0), (1000, 1_000_000)] {
        let shell = pty("bash");
        let running = shell.start("head -c 300000 /dev/zero").unwrap();
        let start = std::time::Instant::now();
        let outcome = loop {
            match running.wait_timeout(Duration::from_nanos(limit)).unwrap() {
                exitmark::State::Finished(outcome) => break outcome,
                _ => assert!(start.elapsed() < crate::shells::PATIENCE / 2),
            }
            std::thread::sleep(Duration::from_nanos(pause));
        };
        assert_eq!(outcome.bytes().len(), 300_000);
    }
}

#[test]
fn closing_an_idle_shell_always_gives_the_same_status() {
    for _ in 0..20 {
        for shell in [pty("bash"), pipes("bash"), pipes("sh")] {
            say(&shell, "true");
            assert_eq!(shell.close(), Status::Signal(Signal::HUP));
        }
    }
}

#[test]
#[ignore = "needs python3"]
fn closing_does_not_wait_for_ever_on_a_shell_that_cannot_be_collected() {
    // Only a tracer learns of its tracee's end, until it lets go. 0x4206 is PTRACE_SEIZE.
    let hold = "import ctypes, sys; print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0), flush=True); input()";
    let (shell, other) = (pty("bash"), pty("sh"));
    let allow = "exec python3 -c 'import ctypes, os; ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1)); print(os.getpid(), flush=True); input()'";
    let mut held = shell.start(allow).unwrap();
    let pid = expect(&mut held, r"(\d+)\r?\n").get(1).unwrap().to_owned();
    let mut tracer = other.start(format!("python3 -c '{hold}' {pid}")).unwrap();
    expect(&mut tracer, "^0\n");
    assert_eq!(shell.close(), Status::Unknown);
    tracer.send("\r").unwrap();
    eventually("it is collected after all", || !exists(&pid));
}
