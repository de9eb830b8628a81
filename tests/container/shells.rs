//! Live shells in a real container.

use std::ffi::OsString;
use std::time::Duration;

use exitmark::workflow::{ScratchError, Verdict, Workflow};
use exitmark::{Options, Running, Shell, Status, Transport, Update};

use crate::podman::{IMAGE, Podman, RUN_ARGS, stdout};

pub(crate) fn engine_words(podman: &Podman) -> String {
    let quote = |arg: &OsString| format!("'{}'", arg.to_str().unwrap().replace('\'', r"'\''"));
    let words: Vec<_> = podman.engine_args().iter().map(quote).collect();
    words.join(" ")
}

/// A podman in which a container named `box` is running.
fn running_box() -> Podman {
    let podman = Podman::start();
    let mut run = podman.command();
    run.args(["run", "--detach", "--name=box", "--network=none"]);
    stdout(run.args(RUN_ARGS).args([IMAGE, "sleep", "3600"]));
    podman
}

fn exec(podman: &Podman, flags: &str) -> String {
    format!("podman {} exec {flags} box sh", engine_words(podman))
}

fn interrupted(shell: &Shell, script: &str) -> Running {
    let running = shell.start(format!("sh -c '{script}'")).unwrap();
    assert!(matches!(running.next_update().unwrap(), Update::Output(..)));
    running.interrupt();
    running
}

fn runs_commands(shell: &Shell) {
    shell.run("cd /tmp && x=kept").unwrap().check().unwrap();
    let outcome = shell.run(r"printf '%s\r\n\377\n.' $x; (exit 3)").unwrap();
    assert_eq!(outcome.bytes(), b"kept\r\n\xff\n.");
    assert_eq!(outcome.status(), Status::Code(3));

    let report = Workflow::new()
        .scratch_folder(true)
        .step("write", "echo kept >f")
        .step("read", "grep kept /tmp/exitmark-*/f")
        .run(shell);
    assert!(report.success(), "{report:?}");
    assert_eq!(shell.run("ls; pwd").unwrap().text(), "/tmp\n");
}

fn takes_interrupts(shell: &Shell) {
    let outcome = interrupted(shell, "echo up; exec sleep 600")
        .wait()
        .unwrap();
    assert_eq!(outcome.status().code(), Some(130));
    let stubborn = r#"trap "" INT; echo up; exec sleep 600"#;
    let outcome = interrupted(shell, stubborn).wait().unwrap();
    assert!(
        !outcome.still_running() && !outcome.success(),
        "{outcome:?}"
    );

    let hasty = Workflow::new().timeout(Duration::from_millis(300));
    let report = hasty
        .scratch_folder(true)
        .step("wait", "sleep 600")
        .run(shell);
    assert_eq!(report.steps()[0].verdict(), Verdict::TimedOut);
    assert_eq!(report.scratch_error(), None);
    assert_eq!(shell.run("echo $x").unwrap().text(), "kept\n");
}

#[test]
#[ignore = "needs podman"]
fn exec_with_a_terminal() {
    let podman = running_box();
    let shell = Shell::spawn(exec(&podman, "-it")).unwrap();
    runs_commands(&shell);
    takes_interrupts(&shell);
    assert_eq!(shell.run("exit 5").unwrap().status(), Status::Code(5));
}

#[test]
#[ignore = "needs podman"]
fn exec_as_a_nested_shell() {
    let podman = running_box();
    let outer = Shell::spawn("bash --norc --noprofile").unwrap();
    let inner = outer.enter(exec(&podman, "-it")).unwrap();
    runs_commands(&inner);
    takes_interrupts(&inner);
    assert!(inner.leave().unwrap().success());
    assert_eq!(outer.run("echo ${x-outer}").unwrap().text(), "outer\n");
}

#[test]
#[ignore = "needs podman"]
fn exec_on_pipes() {
    let podman = running_box();
    let shell = Shell::open(Transport::pipes(exec(&podman, "-i")), Options::new()).unwrap();
    runs_commands(&shell);
    let outcome = shell.run("cat; echo out; echo err >&2").unwrap();
    assert_eq!(outcome.text(), "out\n");
    assert_eq!(outcome.stderr().text(), "err\n");

    takes_interrupts(&shell);
}

#[test]
#[ignore = "needs podman"]
fn a_new_container_with_a_terminal() {
    let podman = Podman::start();
    let shell = Shell::spawn(podman.container().terminal(true).argv().unwrap()).unwrap();
    runs_commands(&shell);
    takes_interrupts(&shell);
}

#[test]
#[ignore = "needs podman"]
fn a_scratch_folder_goes_after_its_remote_shell() {
    let podman = running_box();
    let transports = [
        Transport::pty(exec(&podman, "-it")),
        Transport::pipes(exec(&podman, "-i")),
    ];
    for transport in &transports {
        for step in ["exit 3", "kill -KILL $$"] {
            let shell = Shell::open(transport.clone(), Options::new()).unwrap();
            let workflow = Workflow::new().scratch_folder(true).step("fill", ": >f");
            let report = workflow.step(step, step).run(&shell);
            assert_eq!(report.steps()[1].verdict(), Verdict::Failed);
            let Some(ScratchError::NotRemoved { folder, .. }) = report.scratch_error() else {
                panic!("{report:?}");
            };
            let gone = r#"for _ in $(seq 600); do [ -e "$0" ] || exit 0; sleep 0.2; done; exit 1"#;
            stdout(
                podman
                    .command()
                    .args(["exec", "box", "sh", "-c", gone])
                    .arg(folder),
            );
        }
    }
}
