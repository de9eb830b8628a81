//! Keys that are sent to a command go to that command or nowhere.

use std::path::Path;

use exitmark::session::Refusal;
use exitmark::{Error, Regex, Running, Shell, Transport};

use crate::shells::{Gate, PATIENCE, open, options, program, pty, say};
use crate::sshd::Sshd;

fn started(shell: &Shell, command: &str) -> Running {
    let running = shell.start(format!("echo started; {command}")).unwrap();
    (running.wait_for(&Regex::new("started").unwrap(), PATIENCE)).unwrap();
    running
}

fn drops_what_is_not_read(shell: &Shell, folder: &Path) {
    let touch = format!("touch {}/typed", folder.display());
    let lines = format!("{touch}\r");
    for keys in [&lines, &touch, &format!("\x04\x04{lines}{lines}")] {
        let gate = Gate::new();
        let deaf = started(shell, &gate.command());
        deaf.send(keys).unwrap();
        gate.open();
        let outcome = deaf.wait().unwrap();
        assert!(outcome.success() && outcome.input_unread(), "{keys:?}");
        assert_eq!(say(shell, "echo next"), "next\n");
    }

    let reader = started(shell, "sh -c 'read -r line; exit 4'");
    reader.send("all of it\r").unwrap();
    let outcome = reader.wait().unwrap();
    assert!(outcome.status().code() == Some(4) && !outcome.input_unread());

    // This one takes a second to die of Ctrl-C, so the keys behind that are typed.
    let script =
        "trap \"sleep 1; trap - INT; kill -INT $$\" INT; echo set; while :; do sleep 0.1; done";
    let slow = started(shell, &format!("sh -c '{script}'"));
    (slow.wait_for(&Regex::new("set").unwrap(), PATIENCE)).unwrap();
    slow.send(format!("\x03{lines}")).unwrap();
    let is_reported = slow.wait().unwrap().input_unread();
    // ksh empties the terminal by itself after Ctrl-C, so it has nothing to report.
    assert!(is_reported || say(shell, "set").contains("KSH_VERSION"));
    assert_eq!(say(shell, "echo next"), "next\n");
    assert!(!folder.join("typed").exists());
}

fn unread_keys(name: &str) {
    drops_what_is_not_read(&pty(name), tempfile::tempdir().unwrap().path());
}
each_shell!(unread_keys: bash sh zsh ash ksh mksh fish fish4);

/// Without line mode, one read of the terminal can return several lines.
fn the_next_command_is_not_taken_for_keys(name: &str) {
    let shell = pty(name);
    assert!(shell.run("stty -icanon").unwrap().success());
    for number in 0..50 {
        let running = shell.start(format!("echo {number}")).unwrap();
        assert_eq!(running.wait().unwrap().text(), format!("{number}\n"));
    }
}
each_shell!(the_next_command_is_not_taken_for_keys: bash sh zsh ash ksh mksh fish fish4 pwsh);

#[test]
#[ignore = "needs sshd"]
fn keys_and_secrets_that_a_remote_command_leaves_never_run() {
    let (sshd, folder) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let shell = open(Transport::pty(sshd.ssh("-tt")), options());
    drops_what_is_not_read(&shell, folder.path());

    let gate = Gate::new();
    let deaf = started(&shell, &format!("printf 'Password: '; {}", gate.command()));
    (deaf.wait_for(&Regex::new("Password").unwrap(), PATIENCE)).unwrap();
    let secret = format!("touch {}/secret", folder.path().display());
    deaf.send_secret(secret).unwrap();
    (deaf.wait_for(&Regex::new(r"\[secret\]").unwrap(), PATIENCE)).unwrap();
    gate.open();
    assert!(deaf.wait().unwrap().input_unread());
    assert_eq!(say(&shell, "echo next"), "next\n");
    assert!(!folder.path().join("secret").exists());
}

#[test]
#[ignore = "needs sshd and pwsh"]
fn keys_that_a_powershell_command_leaves_never_run() {
    let (sshd, folder) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let pwsh = say(&pty("sh"), "command -v pwsh");
    let login = format!("{} exec {} -NoProfile", sshd.ssh("-tt"), pwsh.trim());
    let touch = format!("touch {}/typed", folder.path().display());
    let up = Regex::new("up").unwrap();
    for shell in [pty("pwsh"), open(Transport::pty(login), options())] {
        // PowerShell keeps the terminal raw until a program has started, so the program says when that is.
        let start = |program: &str| {
            let running = shell.start(program.replacen('\'', "'echo up; ", 1));
            let running = running.unwrap();
            running.wait_for(&up, PATIENCE).unwrap();
            running
        };
        for keys in [format!("\x04{touch}\r{touch}\r"), touch.clone()] {
            let gate = Gate::new();
            let deaf = start(&gate.command());
            deaf.send(&keys).unwrap();
            gate.open();
            let outcome = deaf.wait().unwrap();
            assert!(outcome.success() && outcome.input_unread(), "{keys:?}");
            assert_eq!(say(&shell, "echo next"), "next\n");
        }

        let reader = start("sh -c 'read -r line; exit 4'");
        reader.send("all of it\r").unwrap();
        let outcome = reader.wait().unwrap();
        assert!(outcome.status().code() == Some(4) && !outcome.input_unread());

        let stopped = start("sh -c 'exec sleep 600'");
        stopped.send(format!("{touch}\r\x03{touch}\r")).unwrap();
        assert!(!stopped.wait().unwrap().success());
        assert_eq!(say(&shell, "echo next"), "next\n");
    }
    assert!(!folder.path().join("typed").exists());
}

#[test]
fn in_a_watched_shell_a_commands_keys_are_dropped_and_a_persons_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let transport = Transport::pty(program("bash").cwd(folder.path()));
    let (shell, gate) = (open(transport, options().watched(true)), Gate::new());
    let deaf = started(&shell, &gate.command());
    deaf.send("touch programs\r").unwrap();
    shell.send("touch persons\r").unwrap();
    gate.open();
    assert!(deaf.wait().unwrap().input_unread());
    assert_eq!(say(&shell, "echo *"), "persons\n");
}

#[test]
fn a_console_that_stays_logged_in_takes_keys_again_afterwards() {
    let (master, mut child) = crate::shells::portable_sh();
    let (reader, writer) = (master.try_clone_reader(), master.take_writer());
    let shell = Shell::connect(reader.unwrap(), writer.unwrap(), options()).unwrap();
    say(&shell, "true");
    // Dropping the writer types Ctrl-D, which ends a shell that is at its prompt.
    shell.close();
    crate::shells::eventually("the shell has ended", || {
        child.try_wait().unwrap().is_some()
    });
}

#[test]
fn keys_for_the_prompt_still_reach_it() {
    let shell = pty("bash");
    started(&shell, "true").wait().unwrap();
    shell.send("typed=yes\r").unwrap();
    assert_eq!(say(&shell, "echo $typed"), "yes\n");
}

#[test]
fn a_line_that_the_terminal_would_cut_is_refused() {
    let shell = pty("bash");
    let counter = started(&shell, "head -n 1 >/dev/tty; echo");
    counter.send("x".repeat(3000)).unwrap();
    let refused = counter.send("x".repeat(3000) + "\r");
    assert!(matches!(
        refused,
        Err(Error::Refused(Refusal::TooLarge { limit: 4095, .. }))
    ));
    counter.send("x".repeat(1095) + "\r").unwrap();
    // The terminal's echo, and then the program's copy.
    assert_eq!(counter.wait().unwrap().text().matches('x').count(), 8190);
}
