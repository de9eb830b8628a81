//! A command's own folder, environment, input and options.

use std::time::Duration;

use exitmark::session::{Failure, Refusal};
use exitmark::wrap::WrapError;
use exitmark::{Command, Error, Outcome, Program, Shell, Transport};

use crate::shells::{both, open, options, program, pty, say, view};

const AWKWARD: &str = "-it's \"$x\" `y` $(touch ran) \\ * é\n";

/// The shell on each link, watched too, in a folder of its own that is also its `TMPDIR`.
fn each_link(name: &str, test: impl Fn(&Shell, &std::path::Path)) {
    let watched = open(Transport::pty(program(name)), options().watched(true));
    for shell in both(name).into_iter().chain([watched]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().display();
        say(&shell, &format!("cd {path}; export TMPDIR={path}"));
        test(&shell, folder.path());
    }
}

#[track_caller]
fn ends(shell: &Shell, command: Command, code: i32) -> Outcome {
    let outcome = shell.run(command).unwrap();
    assert_eq!(outcome.status().code(), Some(code), "{outcome:?}");
    outcome
}

fn scoped(text: &str) -> Command {
    Command::new(text).scoped_options(true)
}

fn random(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(13);
    (0..length).map(|_| random.u8(..)).collect()
}

fn a_folder_and_variables_are_text_and_hold_for_one_command(name: &str) {
    each_link(name, |shell, folder| {
        std::fs::create_dir(folder.join(AWKWARD)).unwrap();
        let command = Command::new("printenv V W\ntouch here # note")
            .cwd(AWKWARD)
            .env("V", AWKWARD)
            .env("W", "");
        let outcome = ends(shell, command, 0);
        assert_eq!(outcome.bytes(), format!("{AWKWARD}\n\n").as_bytes());
        assert_eq!(outcome.cwd(), Some(folder));
        assert!(folder.join(AWKWARD).join("here").exists());
        ends(shell, Command::new("printenv V"), 1);
        ends(shell, Command::new("exit 4").cwd("/"), 4);
        ends(shell, Command::new("# nothing").cwd("/"), 0);

        let missing = shell.run(Command::new("true\ntouch ran").cwd("nowhere"));
        let missing = missing.unwrap();
        assert!(!missing.success() && !missing.ended_shell());
        assert!((missing.text() + &missing.stderr().text()).contains("nowhere"));
        assert_eq!(say(shell, "find . -name ran"), "");
    });
}
each_shell!(a_folder_and_variables_are_text_and_hold_for_one_command: bash zsh dash ash ksh mksh fish fish4);

fn variables_are_neither_traced_nor_evaluated(name: &str) {
    each_link(name, |shell, folder| {
        say(shell, "typeset -i N; CDPATH=/; mkdir usr; set -x");
        shell.run("sh -c 'exit 3'").unwrap();
        let command = Command::new("echo $?; pwd; printenv N | wc -c").cwd("usr");
        let outcome = ends(shell, command.env("N", "a[$(touch ran)]"), 0);
        let shown = outcome.text() + &outcome.stderr().text();
        let lines: Vec<_> = shown.lines().filter(|line| !line.contains('+')).collect();
        assert_eq!(lines, ["3", &format!("{}/usr", folder.display()), "16"]);
        assert!(
            !shown.contains("ran") && !shown.contains("exitmark"),
            "{shown}"
        );
    });
}
each_shell!(variables_are_neither_traced_nor_evaluated: bash zsh);

#[test]
#[ignore = "needs pwsh"]
fn powershell_takes_a_folder_and_variables_and_refuses_input() {
    let shell = pty("pwsh");
    let command = Command::new("$PWD.Path; $env:V").cwd("/usr");
    let outcome = ends(&shell, command.env("V", "it's $x"), 0);
    assert_eq!(outcome.text(), "/usr\nit's $x\n");
    let missing = ends(&shell, Command::new("'r' + 'an'").cwd("/nowhere"), 1);
    assert!(!missing.text().contains("ran"));
    for (text, code) in [
        ("sh -c 'exit 3' # note", 3),
        ("sh -c 'exit 3'; 'fine'", 0),
        ("sh -c 'exit 3'; Get-Item /nowhere", 1),
        ("exit 4", 4),
        ("touch /nowhere/ran |", 1),
    ] {
        let outcome = ends(&shell, Command::new(text).subshell(true), code);
        assert!(!outcome.text().contains("cannot touch"), "{outcome:?}");
    }
    let refused = shell.run(Command::new("cat").stdin("a")).unwrap_err();
    assert!(refused.to_string().contains("cannot be given its input"));
    assert_eq!(ends(&shell, scoped("1"), 0).text(), "1\n");
}

#[test]
fn what_no_shell_could_take_is_refused() {
    let shell = pty("sh");
    let refusal = |command: Command| match shell.run(command) {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("{other:?}"),
    };
    for (name, value) in [("", ""), ("1a", ""), ("a;b", ""), ("a=b", ""), ("a", "\0")] {
        let wanted = Refusal::Unsendable(WrapError::Variable(name.into()));
        assert_eq!(refusal(Command::new(":").env(name, value)), wanted);
    }
    let wanted = Refusal::Unsendable(WrapError::NulInFolder);
    assert_eq!(refusal(Command::new(":").cwd("a\0")), wanted);
    let huge = Command::new(":").stdin(vec![0; (64 << 20) + 1]);
    assert!(matches!(refusal(huge), Refusal::TooLarge { .. }));
}

fn input_arrives_exactly_and_leaves_no_file(name: &str) {
    each_link(name, |shell, folder| {
        let long = format!("cat >got #{}", "-".repeat(9000));
        for (text, bytes) in [
            ("cat >got", random(100_000)),
            ("cat >got", vec![]),
            (&long, random(9)),
        ] {
            let command = Command::new(text);
            assert_eq!(ends(shell, command.stdin(bytes.clone()), 0).bytes(), b"");
            assert!(std::fs::read(folder.join("got")).unwrap() == bytes);
        }
        // mksh has a temporary file of its own.
        let list = "ls | grep -v '^sh'";
        let listed = ends(shell, Command::new(list).stdin("touch ran\n"), 0);
        assert_eq!(listed.text(), "got\n");
        ends(shell, Command::new("read v").stdin("kept\nmore"), 0);
        assert_eq!(say(shell, "echo $v"), "kept\n");
        let both = Command::new("cat; pwd").stdin("in ").cwd("/usr");
        assert_eq!(ends(shell, both, 0).text(), "in /usr\n");
        assert!(!shell.run(Command::new(")").stdin("a")).unwrap().success());
        assert_eq!(say(shell, list), "got\n");

        say(shell, "export TMPDIR=/nowhere");
        assert_eq!(ends(shell, Command::new("cat").stdin("a"), 0).text(), "a");
    });
}
each_shell!(input_arrives_exactly_and_leaves_no_file: bash zsh dash ash ksh mksh fish fish4);

fn a_command_with_input_can_be_interrupted_at_any_time(name: &str) {
    each_link(name, |shell, _| {
        let long = [0, 5, 40, 400].map(|millis| (20_000, millis));
        // One of these meets the removal of the file.
        for (lines, millis) in long.into_iter().chain((5..25).map(|millis| (999, millis))) {
            let command = Command::new("sleep 60").stdin("touch ran\n".repeat(lines));
            let running = shell.start(command).unwrap();
            running.wait_timeout(Duration::from_millis(millis)).unwrap();
            running.interrupt();
            match running.wait() {
                Err(Error::NoStatus { failure, .. }) => assert_eq!(failure, Failure::Cancelled),
                other => assert!(!other.unwrap().success()),
            }
            assert_eq!(ends(shell, Command::new("ls").stdin("a"), 0).text(), "");
        }
    });
}
each_shell!(a_command_with_input_can_be_interrupted_at_any_time: bash zsh dash fish);

#[test]
#[ignore = "needs sshd"]
fn all_of_them_reach_a_shell_over_ssh_and_one_within_it() {
    let sshd = crate::sshd::Sshd::start("");
    let link = |flag: &str| Program::from(sshd.ssh(flag) + " bash --norc");
    let terminal = open(Transport::pty(link("-t")), options());
    let inner = terminal.enter("sh").unwrap();
    for shell in [&inner, &open(Transport::pipes(link("-T")), options())] {
        let command = scoped("set -u; wc -c; echo $V $PWD").stdin(random(300_000));
        let outcome = ends(shell, command.cwd("/usr").env("V", "v"), 0);
        assert_eq!(outcome.text(), "300000\nv /usr\n");
    }
}

fn options_end_with_the_command(name: &str) {
    each_link(name, |shell, _| {
        let is_terminal = shell.run("test -t 1").unwrap().success();
        let state = "echo $- $(set -o | grep pipefail); false; echo $unset";
        let before = say(shell, state);
        let pipefail = if name == "dash" { "" } else { "-o pipefail" };
        ends(
            shell,
            scoped(&format!("set -eux {pipefail}; v=1; cd /usr")),
            0,
        );
        let after = shell.run(state).unwrap();
        assert_eq!((after.text(), after.stderr().text()), (before, "".into()));
        assert_eq!(say(shell, "echo $v $PWD"), "1 /usr\n");

        say(shell, "set -u");
        ends(shell, scoped("set +u; sh -c 'exit 3'"), 3);
        let flags = ends(shell, scoped("echo $? $-"), 0).text();
        assert!(flags.starts_with("3 ") && flags.contains('u'), "{flags}");

        // The program itself says that it runs, since ash can crash at a Ctrl-C while it prints a trace.
        let traced = scoped("set -x; sh -c 'echo on$0; exec sleep 60' $v");
        let running = shell.start(traced).unwrap();
        running
            .wait_for(
                &exitmark::Regex::new("on1\n").unwrap(),
                crate::shells::PATIENCE,
            )
            .unwrap();
        running.interrupt();
        assert!(!running.wait().unwrap().success());
        assert_eq!(
            say(shell, "echo $-").contains('x'),
            name == "mksh" && is_terminal
        );
    });
}
each_shell!(options_end_with_the_command: bash zsh dash ash ksh mksh);

fn errexit_ends_the_command_and_not_the_shell(name: &str) {
    each_link(name, |shell, folder| {
        std::fs::write(folder.join("sourced"), "sh -c 'exit 5'\necho no\n").unwrap();
        say(shell, "trap 'echo trapped' ERR; trap ': own' URG");
        for text in [
            "sh -c 'exit 5'",
            "f() { sh -c 'exit 5'; echo no; }; g() { f; echo no; }; g",
            "for i in 1 2; do sh -c 'exit 5'; echo no; done",
            "(sh -c 'exit 5'; echo no)",
            "w=$(sh -c 'exit 5')",
            ". ./sourced",
            "eval \"sh -c 'exit 5'; echo no\"",
            "set -o pipefail; sh -c 'exit 5' | cat",
            "cat >/dev/null <<E\nx\nE\n{ sh -c 'exit 5'; echo no; } >&2",
        ] {
            let command = scoped(&format!("set -e\nv=$((v + 1))\n{text}\necho no"));
            let outcome = ends(shell, command, 5);
            assert_eq!(outcome.text() + &outcome.stderr().text(), "", "{text}");
            say(shell, "bare() { true; return; }; bare");
        }
        say(shell, "trap ': own' CHLD");
        ends(shell, scoped("set -e; false"), 1);
        assert_eq!(say(shell, "trap; trap - CHLD").matches(": own").count(), 2);
        let spared = "set -e; false || true; ! true; if false; then :; fi; false && true; echo $v";
        assert_eq!(ends(shell, scoped(spared), 0).text(), "9\n");
        assert_eq!(ends(shell, scoped("false; echo on"), 0).text(), "on\n");
        ends(shell, scoped("set -e; false && true"), 1);
        ends(shell, scoped("set -e; nowhere-command"), 127);
        assert_eq!(say(shell, "false; echo on"), "trapped\non\n");

        say(shell, "trap - ERR; set -e");
        ends(shell, scoped("false; echo no"), 1);
        let last = ends(shell, Command::new("sh -c 'exit 6'"), 6);
        assert!(last.ended_shell());
    });
}
each_shell!(errexit_ends_the_command_and_not_the_shell: bash zsh);

#[test]
fn errexit_ends_a_command_in_bash_whatever_has_become_of_the_prompt_hook() {
    for (set_up, step) in [
        ("readonly PROMPT_COMMAND=:", ":"),
        ("export PROMPT_COMMAND=:", ":"),
        (":", "unset PROMPT_COMMAND"),
    ] {
        for watched in [false, true] {
            let shell = open(Transport::pty(program("bash")), options().watched(watched));
            say(&shell, &format!("unset PROMPT_COMMAND; {set_up}"));
            for _ in 0..2 {
                let text = format!("set -eu; {step}; sh -c 'exit 5'; echo no");
                assert_eq!(ends(&shell, scoped(&text), 5).text(), "", "{set_up}");
                assert_eq!(
                    say(&shell, "echo on $none; false; trap -p ERR"),
                    "on\n",
                    "{set_up}"
                );
            }
        }
    }
}

fn fish_needs_no_path_for_input_and_a_subshell_has_no_arguments(name: &str) {
    let shell = pty(name);
    assert_eq!(
        ends(&shell, Command::new("echo $argv").cwd("/"), 0).text(),
        "\n"
    );
    say(&shell, "set -gx PATH /none");
    let outcome = ends(&shell, Command::new("read v; echo $v").stdin("y\n"), 0);
    assert_eq!(outcome.text(), "y\n");
}
each_shell!(fish_needs_no_path_for_input_and_a_subshell_has_no_arguments: fish fish4);

fn an_outcome_says_that_its_command_ended_the_shell(name: &str) {
    for shell in both(name) {
        assert!(!ends(&shell, Command::new("sh -c 'exit 3'"), 3).ended_shell());
        assert!(ends(&shell, Command::new("exit 3"), 3).ended_shell());
    }
}
each_shell!(an_outcome_says_that_its_command_ended_the_shell: bash zsh dash fish);

#[test]
fn a_watcher_sees_neither_input_nor_variables() {
    let shell = open(Transport::pty(program("bash")), options().watched(true));
    let events = shell.events();
    ends(
        &shell,
        Command::new("wc -c").stdin("hunter2").env("V", "hunter2"),
        0,
    );
    shell.close();
    let shown = view(events);
    assert!(
        shown.contains("wc -c") && !shown.contains("hunter2"),
        "{shown}"
    );
}

fn nothing_asks_in_a_non_interactive_shell(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let shell = Transport::pty(program(name).env("EDITOR", "vim"));
    let shell = open(shell, options().non_interactive(true));
    let git = "git -c user.name=a -c user.email=a@localhost -c credential.helper=";
    say(
        &shell,
        &format!("cd {}; git init -q", folder.path().display()),
    );
    for (text, complaint) in [
        (
            &*format!("{git} commit --allow-empty"),
            "empty commit message",
        ),
        (
            &format!("echo url=https://localhost | {git} credential fill"),
            "prompts disabled",
        ),
        ("python3 -c 'input(\"Continue? [Y/n] \")'", "EOFError"),
    ] {
        let outcome = shell.run(text).unwrap();
        assert!(outcome.text().contains(complaint), "{outcome:?}");
    }
    let exported = say(&shell, "printenv DEBIAN_FRONTEND PIP_NO_INPUT EDITOR");
    assert_eq!(exported, "noninteractive\n1\nfalse\n");
    assert_eq!(
        ends(&shell, Command::new("cat").stdin("own"), 0).text(),
        "own"
    );
    assert_eq!(say(&shell.enter("sh").unwrap(), "cat; echo in"), "in\n");
}
each_shell!(nothing_asks_in_a_non_interactive_shell: bash zsh dash fish);

fn input_that_cannot_be_stored_says_so_and_shows_nothing(name: &str) {
    let shell = open(Transport::pty(program(name)), options().watched(true));
    say(&shell, "ulimit -f 8");
    let events = shell.events();
    let refused = shell.run(Command::new("cat").stdin("x".repeat(100_000)));
    assert!(refused.unwrap_err().to_string().contains("temporary file"));
    std::thread::sleep(Duration::from_millis(100));
    assert_eq!(say(&shell, "echo a"), "a\n");
    shell.close();
    let shown = view(events);
    assert!(
        shown.contains("echo a") && !shown.contains("exitmark"),
        "{shown}"
    );
}
each_shell!(input_that_cannot_be_stored_says_so_and_shows_nothing: bash zsh dash);
