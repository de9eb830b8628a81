//! Shells within shells.

use std::time::Duration;

use exitmark::session::{Failure, HandshakeError, Refusal};
use exitmark::wrap::Dialect;
use exitmark::{Command, Error, Transport};

use crate::shells::{Gate, SLEEPER, open, options, program, pty, say, time_out};

/// The command that starts a shell without its start-up files.
fn starter(name: &str) -> &str {
    match name {
        "bash" => "bash --norc",
        "zsh" => "zsh -f",
        "ash" => "busybox ash",
        // It would wait for a lock on /dev/null, which any PowerShell on the machine may hold.
        "mksh" => "env -u HISTFILE mksh",
        "fish" => "fish --no-config",
        "fish4" => "fish4 --no-config",
        "pwsh" => "pwsh -NoProfile",
        other => other,
    }
}

fn entering_and_leaving(inner_name: &str) {
    let line = starter(inner_name);
    for watched in [false, true] {
        let outer = open(Transport::pty(program("bash")), options().watched(watched));
        say(&outer, "v=outer; cd /");
        let inner = outer.enter(format!("{line}; echo left; (exit 7)")).unwrap();
        assert_eq!(inner.run("cd /usr").unwrap().cwd(), Some("/usr".as_ref()));
        assert_eq!(
            inner.run("sh -c 'exit 3'").unwrap().status().code(),
            Some(3)
        );
        let slow = time_out(&inner, SLEEPER);
        assert_eq!(slow.status().code(), Some(130));
        assert!(matches!(
            outer.run("true"),
            Err(Error::Refused(Refusal::Nested))
        ));
        assert_eq!(inner.leave().unwrap().status().code(), Some(7));
        assert_eq!(outer.dialect(), Some(Dialect::Bash));
        assert_eq!(say(&outer, "echo $v $PWD"), "outer /\n");
    }
}
each_shell!(entering_and_leaving: bash sh zsh ash ksh mksh fish fish4 pwsh);

#[test]
fn three_levels_unwind_when_the_middle_is_dropped() {
    let outer = pty("sh");
    let middle = outer.enter("depth=1 bash --norc").unwrap();
    let inner = middle.enter("depth=2 sh").unwrap();
    assert_eq!(say(&inner, "echo $depth"), "2\n");
    drop(middle);
    assert_eq!(say(&outer, "echo ${depth-0}"), "0\n");
    assert!(matches!(
        inner.run("true"),
        Err(Error::Refused(Refusal::Closed))
    ));
    assert!(matches!(
        outer.leave(),
        Err(Error::Refused(Refusal::NotNested))
    ));
}

#[test]
fn a_failure_to_enter_is_reported_and_the_outer_shell_goes_on() {
    let outer = open(Transport::pty(program("bash")), options());
    let error = outer.enter("echo denied; (exit 5)").unwrap_err();
    let Error::Handshake(HandshakeError::Exited {
        status,
        last_output,
        ..
    }) = error
    else {
        panic!("{error}")
    };
    assert_eq!((status.code(), last_output.as_str()), (Some(5), "denied"));
    assert_eq!(say(&outer, "echo on"), "on\n");

    let outer = open(
        Transport::pty(program("bash")),
        options().handshake_timeout(Duration::from_secs(4)),
    );
    assert!(matches!(
        outer.enter("sleep 100"),
        Err(Error::Handshake(HandshakeError::TimedOut { .. }))
    ));
    assert_eq!(say(&outer, "echo on"), "on\n");
}

#[test]
fn commands_for_a_dead_inner_shell_never_run_in_the_outer() {
    let (outer, folder) = (pty("bash"), tempfile::tempdir().unwrap());
    let touch = format!("touch {}/wrong", folder.path().display());

    let inner = outer.enter("bash --norc").unwrap();
    let gate = Gate::new();
    let fatal = inner
        .start(gate.command() + "; echo bye; kill -9 $$")
        .unwrap();
    let queued = inner.start(&touch).unwrap();
    gate.open();
    let Err(Error::NoStatus {
        failure: Failure::Lost,
        partial,
        ..
    }) = fatal.wait()
    else {
        panic!("a status")
    };
    assert!(partial.text().starts_with("bye\n"));
    assert!(matches!(
        queued.wait(),
        Err(Error::NoStatus {
            failure: Failure::ShellExited,
            ..
        })
    ));
    assert!(inner.run(&touch).is_err() && inner.send(format!("{touch}\r")).is_err());
    assert_eq!(inner.leave().unwrap().status().code(), Some(137));

    let inner = outer.enter("sh").unwrap();
    assert_eq!(inner.run("exit 4").unwrap().status().code(), Some(4));
    assert_eq!(inner.leave().unwrap().status().code(), Some(4));
    assert_eq!(say(&outer, &format!("ls {}", folder.path().display())), "");
}

fn a_shell_with_a_stopped_job_is_left(name: &str) {
    let outer = pty("bash");
    let inner = outer.enter(starter(name)).unwrap();
    say(&inner, "cat &");
    say(&inner, "sleep 0.3; jobs");
    let left = inner.leave().unwrap();
    assert!(
        left.status().code().is_some_and(|code| code < 128),
        "{left:?}"
    );
    assert_eq!(say(&outer, "echo out"), "out\n");
}
each_shell!(a_shell_with_a_stopped_job_is_left: bash sh zsh ksh mksh fish);

#[test]
fn a_shell_that_will_not_exit_is_killed() {
    let outer = pty("sh");
    let inner = outer.enter("bash --norc").unwrap();
    say(&inner, "exit() { :; }");
    assert_eq!(inner.leave().unwrap().status().code(), Some(137));
}

#[test]
fn a_shell_that_has_replaced_itself_is_still_left() {
    let outer = pty("bash");
    let inner = outer.enter("sh").unwrap();
    let _replaced = inner
        .start(Command::new("exec bash --norc").timeout(Duration::from_millis(500)))
        .unwrap();
    assert_eq!(inner.leave().unwrap().status().code(), Some(0));
    assert_eq!(say(&outer, "echo out"), "out\n");
}
