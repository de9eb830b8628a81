//! A command is stopped, and the shell and its jobs are not.

use std::time::Duration;

use exitmark::Transport;

use crate::interactive::expect;
use crate::shells::{
    both, eventually, is_running, open, options, program, pty, say, stop, time_out,
};

fn a_time_out_interrupts_and_keeps_state(name: &str) {
    for shell in both(name) {
        say(
            &shell,
            "v=kept; f() { echo up; sleep 100; echo unreached; }",
        );
        let outcome = time_out(&shell, "f; echo unreached");
        assert!(outcome.timed_out() && !outcome.still_running());
        assert_eq!(outcome.status().code(), Some(130));
        assert!(
            outcome.text().starts_with("up\n") && !outcome.text().contains("unreached"),
            "{outcome:?}"
        );
        assert_eq!(
            outcome.check().unwrap_err().to_string(),
            "command timed out"
        );
        // A time-out also runs while a command waits for the shell to recover.
        say(&shell, "true");
        // The shell itself is busy, but not in builtins: there Ctrl-C can deadlock ash.
        let spin = "echo up; while case a in b) ;; esac; do case a in b) ;; esac; done";
        let busy = time_out(&shell, spin);
        assert!(
            busy.status().code().is_some_and(|code| code != 0),
            "{busy:?}"
        );
        assert_eq!(say(&shell, "echo $v"), "kept\n");
        assert_eq!(say(&shell, "g() { true; return; }; g; echo $?"), "0\n");
    }
}
each_shell!(a_time_out_interrupts_and_keeps_state: bash zsh dash ash ksh);

fn harder_means_spare_the_shell_and_its_jobs(name: &str) {
    for transport in [
        Transport::pty(program(name)),
        Transport::pipes(program(name)),
    ] {
        let shell = open(
            transport,
            options().interrupt_grace(Duration::from_millis(300)),
        );
        say(&shell, "sleep 100 &");
        for (ignored, looped) in [("INT", false), ("INT TERM QUIT", false), ("INT TERM", true)] {
            let stubborn = format!("sh -c 'trap \"\" {ignored}; echo up; sleep 100'");
            let text = if looped {
                format!("while :; do {stubborn}; done")
            } else {
                stubborn
            };
            let mut running = shell.start(text).unwrap();
            expect(&mut running, "up\n");
            let outcome = stop(&mut running);
            assert!(
                matches!(outcome.status().code(), Some(130 | 137 | 143)),
                "{ignored}: {outcome:?}"
            );
        }
        say(&shell, "kill -0 $!");
    }
}
each_shell!(harder_means_spare_the_shell_and_its_jobs: bash zsh dash ash);

/// Such a program has no process group of its own to signal.
fn a_program_in_the_shells_own_group_is_stopped(name: &str) {
    let stubborn = r#"sh -c 'trap "" INT TERM; echo up >&2; while :; do sleep 100; done'"#;
    let (job, commands) = match name {
        "pwsh" => (
            "(Start-Process env '--ignore-signal=INT sleep 600' -PassThru).Id",
            [stubborn.into(), format!("$v = {stubborn} | % {{ $_ }}")],
        ),
        "fish" | "fish4" => (
            "env --ignore-signal=INT sleep 600 & echo $last_pid",
            [
                format!("set v ({stubborn})"),
                format!("set v ({stubborn} | cat)"),
            ],
        ),
        _ => (
            "set +m; /usr/bin/env --ignore-signal=INT sleep 600 & echo $!",
            [stubborn.into(), format!("v=$({stubborn})")],
        ),
    };
    let options = options().interrupt_grace(Duration::from_millis(500));
    let shell = open(Transport::pty(program(name)), options);
    for command in commands {
        // Started just before, it is all but as young as the command's own processes.
        let said = say(&shell, job);
        let job = said.lines().last().unwrap();
        let mut running = shell.start(command.as_str()).unwrap();
        expect(&mut running, "up\n");
        eventually("the job ignores Ctrl-C", || is_sleep(job));
        let outcome = stop(&mut running);
        assert!(
            outcome.status().code().is_some_and(|code| code != 0),
            "{command}: {outcome:?}"
        );
        assert_eq!(say(&shell, "echo next"), "next\n");
        assert!(is_running(job), "{command}");
    }
}
each_shell!(a_program_in_the_shells_own_group_is_stopped: bash zsh dash ash ksh mksh fish fish4 pwsh);

/// Linux dates processes to 10 ms, and a quick shell starts all of these within that.
fn a_command_is_told_from_the_job_just_before_it(name: &str) {
    let options = options().interrupt_grace(Duration::from_millis(200));
    let shell = open(Transport::pty(program(name)), options);
    let stubborn = "/usr/bin/env --ignore-signal=INT,TERM";
    say(&shell, "set +m; trap : INT");
    for command in [
        format!(
            "{stubborn} sleep 100 | {stubborn} sleep 100 | {stubborn} sh -c 'echo up; sleep 100'"
        ),
        "echo up; while [ ! -e \"$flag\" ]; do :; done".into(),
    ] {
        for _ in 0..3 {
            let folder = tempfile::tempdir().unwrap();
            let flag = folder.path().join("flag");
            let job = say(
                &shell,
                &format!("flag={}; {stubborn} sleep 600 & echo $!", flag.display()),
            );
            let job = job.lines().last().unwrap();
            let mut running = shell.start(command.as_str()).unwrap();
            expect(&mut running, "up\n");
            eventually("the job ignores Ctrl-C", || is_sleep(job));
            if command.contains("$flag") {
                running.interrupt();
                assert!(running.wait().unwrap().still_running());
            } else {
                assert!(!stop(&mut running).still_running());
            }
            std::fs::write(flag, "").unwrap();
            assert_eq!(say(&shell, "echo next"), "next\n");
            assert!(is_running(job), "{command}");
        }
    }
}
each_shell!(a_command_is_told_from_the_job_just_before_it: bash dash);

fn is_sleep(pid: &str) -> bool {
    std::fs::read(format!("/proc/{pid}/comm")).unwrap() == b"sleep\n"
}

/// As when Ctrl-C cuts both hooks short.
fn fish_reports_an_end_that_its_hooks_missed(name: &str) {
    let shell = pty(name);
    let unhook = "for hook in __exitmark_cut __exitmark_prompt; \
        functions $hook | string replace -r -- '--on-event \\w+' '' | source; end";
    say(&shell, unhook);
    let text = r#"sh -c 'trap "trap - INT; echo once" INT; echo up; while :; do sleep 0.01; done'"#;
    let mut running = shell.start(text).unwrap();
    for (cue, presses) in [("up\n", 1), ("once\n", 2)] {
        expect(&mut running, cue);
        (0..presses).for_each(|_| running.send("\x03").unwrap());
    }
    assert_eq!(running.wait().unwrap().status().code(), Some(130));
    assert_eq!(say(&shell, "echo next"), "next\n");
}
each_shell!(fish_reports_an_end_that_its_hooks_missed: fish fish4);

/// The end is left to the prompt hook, which spins until Ctrl-C cuts it short.
fn zsh_reports_an_end_that_its_hook_missed(name: &str) {
    for more in ["", "\x03"] {
        let shell = pty(name);
        let text = "real=$functions[__exitmark_end]; __exitmark_end() { (( $# )) || return; \
            functions[__exitmark_end]=$real; echo hook; while :; do :; done }; \
            sh -c 'echo up; exec sleep 100'";
        let mut running = shell.start(text).unwrap();
        for cue in ["up\n", "hook\n"] {
            expect(&mut running, cue);
            running.send("\x03").unwrap();
        }
        if !more.is_empty() {
            expect(&mut running, "% ");
            // Refused once the command has ended.
            let _ = running.send(more);
        }
        assert_eq!(running.wait().unwrap().status().code(), Some(130));
        assert_eq!(say(&shell, "echo next"), "next\n");
    }
}
each_shell!(zsh_reports_an_end_that_its_hook_missed: zsh);

fn ctrl_c_twice_answers_no_shielded_read(name: &str) {
    let shell = pty(name);
    say(
        &shell,
        "ask() { trap '' INT; echo up; read x; echo \"got $x.\"; }",
    );
    let mut running = shell.start("ask").unwrap();
    expect(&mut running, "up\n");
    for _ in 0..2 {
        running.send("\x03").unwrap();
    }
    let _ = running.wait_timeout(Duration::from_secs(1));
    running.send("mine\n").unwrap();
    let outcome = running.wait().unwrap();
    assert!(outcome.text().ends_with("got mine.\n"), "{outcome:?}");
}
// Not ksh, which itself ends a `read` on a Ctrl-C that it ignores.
each_shell!(ctrl_c_twice_answers_no_shielded_read: bash zsh dash ash mksh);

fn fishs_hooks_end_no_running_command(name: &str) {
    let shell = pty(name);
    let text = "emit fish_postexec line; emit fish_prompt; read -P 'name? ' v; sh -c \"exit $v\"";
    let mut running = shell.start(text).unwrap();
    expect(&mut running, "name");
    running.send("\x1e7\r").unwrap();
    assert_eq!(running.wait().unwrap().status().code(), Some(7));
}
each_shell!(fishs_hooks_end_no_running_command: fish fish4);

#[test]
fn what_cannot_be_stopped_is_reported_and_does_not_hang() {
    let shell = open(
        Transport::pty(program("bash")),
        options().interrupt_grace(Duration::from_millis(100)),
    );
    say(&shell, "trap '' INT");
    let outcome = time_out(&shell, "echo up; while :; do :; done");
    assert!(outcome.timed_out() && outcome.still_running() && outcome.status().code().is_none());
}
