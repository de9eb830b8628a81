//! With scoped options, what would end the shell ends only the command.

use exitmark::{Command, Outcome, Shell, Transport};

use crate::shells::{PATIENCE, both, open, options, program, say};
use crate::sshd::Sshd;

fn scoped(shell: &Shell, text: &str) -> Outcome {
    let outcome = shell.run(Command::new(text).scoped_options(true));
    outcome.unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn is_terminal(shell: &Shell) -> bool {
    shell.run("test -t 1").unwrap().success()
}

/// The shell on each local link, watched too.
fn shells(name: &str) -> Vec<Shell> {
    let watched = open(Transport::pty(program(name)), options().watched(true));
    both(name).into_iter().chain([watched]).collect()
}

/// Runs each slip, which must end with its status, or with any failure, and change nothing.
fn assert_survives(shell: &Shell, slips: &[(&str, Option<i32>)]) {
    let set_up = "cd /usr; plain=1; export shared=2; greet() { echo hello; }";
    assert!(scoped(shell, set_up).success());
    say(shell, "sleep 100 >/dev/null 2>&1 &");
    for &(slip, code) in slips {
        let outcome = scoped(shell, &format!("{slip}\necho went on"));
        let printed = outcome.text() + &outcome.stderr().text();
        let is_right = code.map_or(!outcome.success(), |_| outcome.status().code() == code);
        assert!(is_right && !outcome.ended_shell(), "{slip}: {outcome:?}");
        assert!(!printed.contains("went on"), "{slip}: {printed}");
        assert!(!printed.contains("exitmark"), "{slip}: {printed}");
        let state = r#"echo "$? $PWD $plain $shared $(greet)$NOPE"; false; jobs %% >/dev/null"#;
        let code = outcome.status().code().unwrap();
        assert_eq!(
            say(shell, state),
            format!("{code} /usr 1 2 hello\n"),
            "{slip}"
        );
    }
}

const EXITS: &[(&str, Option<i32>)] = &[
    ("cd nowhere || exit 1", Some(1)),
    ("exit 0", Some(0)),
    ("exit 200", Some(200)),
    ("sh -c 'exit 4' || exit", Some(4)),
    (
        "f() { exit 3; echo went on; }; f >/dev/null; echo went on",
        Some(3),
    ),
    ("for i in 1 2; do exit 3; echo went on; done", Some(3)),
    ("eval 'exit 3'; echo went on", Some(3)),
    ("(exit 5); exit $(($? + 1))", Some(6)),
    ("v=$(exit 5); exit $(($? + 1))", Some(6)),
];

const ERRORS: &[(&str, Option<i32>)] = &[
    ("set -euo pipefail; echo $NOPE", Some(1)),
    ("set -eu; f() { local plain=9; echo $NOPE; }; f", Some(1)),
    ("set -e; . ./missing", None),
    ("set -e; eval 'echo )'", None),
    ("set -e\nfi", None),
    ("set -e; readonly fixed; fixed=1", Some(1)),
    ("set -e; trap 'echo failed' ERR; sh -c 'exit 5'", Some(5)),
    ("set -e; trap 'echo bye' EXIT; sh -c 'exit 5'", Some(5)),
    ("set -eu; trap 'echo bye' EXIT; echo $NOPE", Some(1)),
    ("set -e; (sh -c 'exit 5'; echo went on)", Some(5)),
];

fn exit_ends_only_the_command(name: &str) {
    for shell in shells(name) {
        if name != "ksh" || is_terminal(&shell) {
            assert_survives(&shell, EXITS);
            assert!(shell.run("f").unwrap().ended_shell());
        }
    }
}
each_shell!(exit_ends_only_the_command: bash zsh dash ash ksh mksh);

fn an_error_of_the_shell_ends_only_the_command(name: &str) {
    for shell in shells(name) {
        assert_survives(&shell, ERRORS);
        if is_terminal(&shell) {
            assert_survives(&shell, &[("set -e; echo ${NOPE?}", None)]);
            assert!(!scoped(&shell, "echo ${NOPE?}").success());
        }
    }
}
each_shell!(an_error_of_the_shell_ends_only_the_command: bash zsh);

#[test]
#[ignore = "needs sshd and zsh"]
fn a_shell_over_ssh_survives_too() {
    let sshd = Sshd::start("");
    for shell in ["bash --norc", "zsh -f"] {
        let ssh = |flag: &str| format!("{} {shell}", sshd.ssh(flag));
        for transport in [Transport::pty(ssh("-tt")), Transport::pipes(ssh("-T"))] {
            let shell = open(transport, options());
            assert_survives(&shell, &[EXITS, ERRORS].concat());
            say(&shell, "kill $!");
            // The status comes from our own EXIT trap, which must be back.
            let last = shell.run("set -e; sh -c 'exit 7'").unwrap();
            assert_eq!(
                (last.status().code(), last.ended_shell()),
                (Some(7), true),
                "{last:?}"
            );
        }
    }
}

fn an_exit_trap_runs_when_its_command_ends(name: &str) {
    for shell in shells(name) {
        if name == "ksh" && !is_terminal(&shell) {
            assert_eq!(scoped(&shell, "trap 'echo bye' EXIT").text(), "bye\n");
            continue;
        }
        for (text, printed, code) in [
            ("(trap 'echo bye' EXIT; exit 2); echo $?", "bye\n2\n", 0),
            ("trap 'echo bye $?' EXIT; echo hi", "hi\nbye 0\n", 0),
            ("trap 'echo bye $?' EXIT; sh -c 'exit 4'", "bye 4\n", 4),
            ("trap 'echo bye $?; false' 0 TERM; exit 3", "bye 3\n", 3),
            ("trap 'echo bye; exit 5' EXIT", "bye\n", 5),
            ("trap 'echo bye; exit 5' EXIT; exit 3", "bye\n", 5),
            ("trap 'echo bye' EXIT; trap - EXIT", "", 0),
            ("trap 'cd /' EXIT; cd /usr", "", 0),
            ("pwd", "/\n", 0),
        ] {
            let outcome = scoped(&shell, text);
            // mksh is made to leave the command by an interrupt, at which it prints an empty line.
            let output = match name {
                "mksh" => outcome.text().replace("\n\n", "\n"),
                _ => outcome.text(),
            };
            let result = (output, outcome.status().code());
            assert_eq!(result, (printed.to_owned(), Some(code)), "{text}");
        }
        let complaint = scoped(&shell, "trap 'echo bye >&2' EXIT");
        assert_eq!(complaint.text() + &complaint.stderr().text(), "bye\n");
        assert!(!shell.run("exit").unwrap().text().contains("bye"));
    }
}
each_shell!(an_exit_trap_runs_when_its_command_ends: bash zsh dash ash ksh mksh);

fn an_exit_trap_runs_after_an_interrupt(name: &str) {
    let up = exitmark::Regex::new("up\n").unwrap();
    for shell in shells(name) {
        let text = "set -e; trap 'echo bye' EXIT; sh -c 'echo up; exec sleep 100'";
        let running = shell.start(Command::new(text).scoped_options(true));
        let running = running.unwrap();
        running.wait_for(&up, PATIENCE).unwrap();
        running.interrupt();
        let outcome = running.wait().unwrap();
        assert!(outcome.text().ends_with("bye\n"), "{outcome:?}");
        assert!(!outcome.success() && !outcome.ended_shell(), "{outcome:?}");
    }
}
each_shell!(an_exit_trap_runs_after_an_interrupt: bash zsh);

#[test]
fn other_traps_work_as_usual_in_bash() {
    for shell in both("bash") {
        for (text, printed) in [
            (
                "f() { trap 'echo out; trap - RETURN' RETURN; echo in; }; f",
                "in\nout\n",
            ),
            (
                "trap 'echo failed $?' ERR; f() { false; }; f; echo on",
                "failed 1\non\n",
            ),
            ("trap ': own' EXIT; trap -p EXIT", "trap -- ': own' EXIT\n"),
            ("trap -p RETURN", ""),
        ] {
            assert_eq!(scoped(&shell, text).text(), printed);
        }
        assert_eq!(say(&shell, "type -t trap"), "builtin\n");
    }
}
