//! A command that was stopped does not go on, and its outcome says what was done to it.

use std::io::Read;
use std::time::Duration;

use exitmark::{Options, Program, Running, Shell, State, Transport};

use crate::interactive::expect;
use crate::shells::{
    SLEEPER, eventually, is_running, open, options, portable_sh, program, say, stop, time_out,
};
use crate::sshd::Sshd;

fn hasty() -> Options {
    options().interrupt_grace(Duration::from_millis(300))
}

fn stubborn(ignored: &str) -> String {
    format!("sh -c 'trap \"\" {ignored}; echo pid $$.; exec sleep 100'")
}

fn pid_of(running: &mut Running) -> String {
    expect(running, r"pid (\d+)\.").get(1).unwrap().to_owned()
}

fn the_rest_of_a_stopped_command_does_not_run(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let start = || program(name).cwd(folder.path());
    let mut shells = vec![
        open(Transport::pty(start()), hasty()),
        open(Transport::pty(start()), hasty().watched(true)),
    ];
    let repeat = match name {
        "fish" | "fish4" => "while true; STUBBORN; touch after; end",
        "pwsh" => "while ($true) { STUBBORN; touch after }",
        _ => {
            shells.push(open(Transport::pipes(start()), hasty()));
            "while :; do STUBBORN; touch after; done"
        }
    };
    for shell in shells {
        for (text, ignored) in [
            ("STUBBORN; touch after", "INT"),
            ("STUBBORN || touch after", "INT TERM"),
            // The job's group has outlived its leader.
            ("/bin/true | STUBBORN; touch after", "INT"),
            ("/bin/true | STUBBORN; touch after", "INT TERM"),
            (repeat, "INT"),
        ] {
            let mut running = shell
                .start(text.replace("STUBBORN", &stubborn(ignored)))
                .unwrap();
            let pid = pid_of(&mut running);
            let outcome = stop(&mut running);
            let code = outcome.status().code();
            assert!(matches!(code, Some(130 | 137 | 143)), "{text}: {outcome:?}");
            assert!(outcome.interrupted() && !outcome.rest_may_have_run());
            assert_eq!(say(&shell, "sh -c 'echo next'"), "next\n");
            assert!(!folder.path().join("after").exists(), "{text}");
            eventually("the program is gone", || !is_running(&pid));
        }
    }
}
each_shell!(the_rest_of_a_stopped_command_does_not_run: bash zsh dash ash ksh mksh fish fish4 pwsh);

/// A shell that survives SIGINT through a trap still runs the command around an interrupted substitution.
fn what_runs_after_an_interrupted_substitution_is_reported(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let shell = open(Transport::pipes(program(name).cwd(folder.path())), hasty());
    let slow = "sh -c 'echo $$ >pid; exec sleep 100'";
    say(&shell, &format!(r#"f() {{ touch "after$({slow})"; }}"#));
    for (text, can_go_on) in [
        (r#"touch "after$(SLOW)""#, true),
        (r#"touch "after`SLOW`" missing/file"#, true),
        (r#"echo >"after$(SLOW)""#, true),
        ("f", true),
        ("x=$(SLOW); touch after", false),
        ("for x in $(echo a b); do SLOW; touch after; done", false),
    ] {
        let mut running = shell.start(text.replace("SLOW", slow)).unwrap();
        eventually("the program runs", || {
            std::fs::remove_file(folder.path().join("pid")).is_ok()
        });
        let outcome = stop(&mut running);
        let has_run = std::fs::remove_file(folder.path().join("after")).is_ok();
        assert!(!outcome.success(), "{text}: {outcome:?}");
        assert_eq!(outcome.rest_may_have_run(), has_run, "{text}: {outcome:?}");
        assert!(can_go_on || !has_run, "{text}");
    }
}
each_shell!(what_runs_after_an_interrupted_substitution_is_reported: bash zsh dash ash ksh mksh);

/// Bash gets there by itself, when Ctrl-C meets a pipeline as it starts.
#[test]
#[ignore = "needs python3"]
fn a_job_is_stopped_though_its_shell_has_the_terminal() {
    let shell = open(Transport::pty(program("bash")), hasty());
    let older = say(&shell, "{ sleep 100 & } 2>/dev/null; echo $!");
    let text = "/usr/bin/python3 -c 'import os, time
os.tcsetpgrp(0, os.getppid())
print(f\"pid {os.getpid()}.\")
time.sleep(100)'; echo AFTER";
    let mut running = shell.start(text).unwrap();
    let pid = pid_of(&mut running);
    let outcome = stop(&mut running);
    assert!(
        outcome.cut_short() && !outcome.still_running(),
        "{outcome:?}"
    );
    assert!(!outcome.text().contains("AFTER"), "{outcome:?}");
    eventually("the program is gone", || !is_running(&pid));
    assert!(is_running(&older));
}

#[test]
#[ignore = "needs python3"]
fn nothing_follows_an_interpreter_that_was_stopped() {
    let shell = open(Transport::pty(program("bash")), hasty());
    let text = "HOME=/nonexistent /usr/bin/python3 -q; echo AFTER";
    let mut running = shell.start(text).unwrap();
    expect(&mut running, ">>> ");
    let outcome = stop(&mut running);
    assert!(!outcome.still_running());
    assert!(
        !outcome.text().contains("AFTER") && !outcome.status().success(),
        "{outcome:?}"
    );
}

#[test]
fn an_interrupt_is_told_also_when_the_status_is_0() {
    let shell = open(Transport::pty(program("bash")), options());
    assert!(!shell.run("true").unwrap().interrupted());
    let polite = "sh -c 'trap \"exit 0\" INT; echo pid $$.; while :; do sleep 0.05; done'";
    let mut running = shell.start(polite).unwrap();
    pid_of(&mut running);
    running.interrupt();
    let outcome = running.wait().unwrap();
    assert!(outcome.success() && outcome.interrupted() && !outcome.output_may_be_missing());
}

fn assert_goes_on_and_says_so(shell: &Shell) {
    let mut running = shell.start(stubborn("INT") + "; echo AFTER").unwrap();
    pid_of(&mut running);
    let outcome = stop(&mut running);
    assert!(
        outcome.text().ends_with("AFTER\n") && outcome.status().success(),
        "{outcome:?}"
    );
    assert!(outcome.interrupted() && outcome.cut_short() && outcome.rest_may_have_run());
    assert_eq!(
        outcome.check().unwrap_err().to_string(),
        "command was interrupted"
    );
}

#[test]
fn a_shell_that_traps_sigint_goes_on_and_says_so() {
    let shell = open(Transport::pty(program("bash")), hasty());
    say(&shell, "trap : INT");
    assert_goes_on_and_says_so(&shell);
}

#[test]
fn what_cannot_be_stopped_is_still_running_and_has_not_failed() {
    let shell = open(Transport::pty(program("bash")), hasty());
    // The loop runs in the shell itself, which is never killed.
    let text = "trap '' INT TERM; echo pid $$.; while :; do read -t 0.1; done";
    let mut running = shell.start(text).unwrap();
    pid_of(&mut running);
    running.interrupt();
    assert_eq!(
        running.wait().unwrap().check().unwrap_err().to_string(),
        "command is still running"
    );
}

#[test]
#[ignore = "needs sshd"]
fn a_remote_shell_goes_on_and_says_so() {
    let sshd = Sshd::start("");
    let shell = open(Transport::pty(sshd.ssh("-t")), hasty());
    say(&shell, "ulimit -c 0");
    assert_goes_on_and_says_so(&shell);
}

#[test]
#[ignore = "needs sshd"]
fn a_remote_command_gets_ctrl_c_whatever_its_text() {
    let sshd = Sshd::start("");
    let shell = open(Transport::pty(sshd.ssh("-t")), options());
    let text = format!("{SLEEPER} && exec bash");
    assert_eq!(time_out(&shell, &text).status().code(), Some(130));
}

fn nothing_escalates_while_output_is_unread(name: &str) {
    for transport in [Transport::pty, Transport::pipes] {
        let shell = open(transport(program(name)), hasty());
        let running = shell.start("yes").unwrap();
        running.next_update().unwrap();
        std::thread::sleep(Duration::from_secs(1));
        running.interrupt();
        // Long enough for every means.
        std::thread::sleep(Duration::from_secs(2));
        assert_eq!(running.wait().unwrap().status().code(), Some(130));
        assert_eq!(say(&shell, "echo next"), "next\n");
    }
}
each_shell!(nothing_escalates_while_output_is_unread: bash zsh dash);

#[test]
fn output_that_ctrl_c_may_have_discarded_is_told() {
    struct Serial(Box<dyn Read + Send>);
    impl Read for Serial {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            let count = self.0.read(&mut buffer[..64])?;
            // 115,200 baud.
            std::thread::sleep(Duration::from_micros(87) * count as u32);
            Ok(count)
        }
    }
    let (master, mut child) = portable_sh();
    let reader = Serial(master.try_clone_reader().unwrap());
    let shell = Shell::connect(reader, master.take_writer().unwrap(), options()).unwrap();
    let mut running = shell.start("seq 2500").unwrap();
    expect(&mut running, "\n300\n");
    running.interrupt();
    let outcome = running.wait().unwrap();
    let is_whole = outcome.text().contains("\n2499\n2500\n");
    assert!(
        is_whole || outcome.output_may_be_missing() && !outcome.success(),
        "{outcome:?}"
    );
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn the_first_command_is_told_from_a_start_up_files_job() {
    for transport in [Transport::pty, Transport::pipes] {
        let home = tempfile::tempdir().unwrap();
        let rc = home.path().join("rc");
        std::fs::write(&rc, "set +m; env --ignore-signal=INT sleep 600 & job=$!").unwrap();
        let bash = Program::new("bash")
            .arg("--rcfile")
            .arg(&rc)
            .env("BASH_ENV", &rc);
        let shell = Shell::open(transport(bash), hasty()).unwrap();
        let mut running = shell
            .start(format!("set +m; {}", stubborn("INT TERM")))
            .unwrap();
        pid_of(&mut running);
        assert!(!stop(&mut running).still_running());
        assert!(is_running(&say(&shell, "echo $job")));
    }
}

fn assert_unread_keys_are_dropped(shell: &Shell) {
    let folder = tempfile::tempdir().unwrap();
    let line = format!("touch {}/ran\r", folder.path().display());
    for (ignored, lines, is_typed) in [
        ("USR1", 1, false),
        ("USR1", 1, true),
        ("INT", 1, false),
        ("USR1", 5000, false),
    ] {
        let mut running = shell.start(stubborn(ignored)).unwrap();
        pid_of(&mut running);
        running.send(line.repeat(lines)).unwrap();
        if is_typed {
            running.send("\x03").unwrap();
        } else {
            running.interrupt();
        }
        assert!(matches!(
            running.wait_timeout(crate::shells::PATIENCE).unwrap(),
            State::Finished(_)
        ));
        assert_eq!(
            say(shell, &format!("ls {}", folder.path().display())),
            "",
            "{ignored} {lines} {is_typed}"
        );
    }
}

fn unread_keys_do_not_run_after_an_interrupt(name: &str) {
    assert_unread_keys_are_dropped(&open(Transport::pty(program(name)), hasty()));
}
each_shell!(unread_keys_do_not_run_after_an_interrupt: bash zsh dash fish);

#[test]
#[ignore = "needs sshd, zsh and fish"]
fn unread_keys_do_not_run_over_ssh() {
    let (sshd, folder) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let path = folder.path().display();
    let assert_dropped = |shell: &Shell| {
        let mut running = shell.start(stubborn("USR1")).unwrap();
        pid_of(&mut running);
        running.send(format!("touch {path}/ran\r")).unwrap();
        expect(&mut running, "ran");
        stop(&mut running);
        assert_eq!(say(shell, &format!("ls {path}")), "");
    };
    let ssh = |shell: &str| format!("{} '{shell}'", sshd.ssh("-t"));
    for shell in ["bash --norc", "sh", "zsh -f", "fish --no-config"] {
        assert_dropped(&open(Transport::pty(ssh(shell)), options()));
    }
    assert_dropped(&open(Transport::pty(ssh("sh")), options().checked(true)));
    let outer = open(Transport::pty(program("bash")), options());
    assert_dropped(&outer.enter(ssh("sh")).unwrap());
    // A shell on our own terminal leaves that as it is.
    let modes = say(&outer.enter("sh").unwrap(), "stty -a");
    assert!(modes.contains(" noflsh"), "{modes}");
}

#[cfg(feature = "tmux")]
#[test]
#[ignore = "needs tmux"]
fn unread_keys_do_not_run_in_tmux() {
    assert_unread_keys_are_dropped(&open(Transport::tmux(program("bash")), hasty()));
}
