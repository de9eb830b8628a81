//! Shells as their users have set them up.

use std::io::Write;
use std::time::Duration;

use exitmark::marker::Format;
use exitmark::session::{Failure, HandshakeError};
use exitmark::{Command, Error, Options, Shell, Transport};
use tempfile::TempDir;

use crate::shells::{
    SLEEPER, as_set_up, eventually, options, portable, program, pty, say, time_out,
};

const EVERY_SHELL: &[&str] = &[
    "alias test='echo ran >>~/log; false'",
    "test() { echo ran >>~/log; false; }",
    "readonly TMOUT=900 HISTFILE=/dev/null",
    "readonly PAGER=less GIT_PAGER=less",
    "readonly PS1='> ' PS2='> '",
];
const ZSH: &[&str] = &[
    "alias -g n='2>/dev/null' o=x s=x 1=x 0=x",
    "emulate sh",
    "emulate ksh",
    "setopt ignore_braces",
    "setopt local_options local_traps ksh_arrays rc_quotes warn_create_global no_unset",
];

fn start_up_files_change_nothing(name: &str) {
    let own = if name == "zsh" { ZSH } else { &[] };
    for rc in EVERY_SHELL.iter().chain(own) {
        let (shell, _home) = with_rc(name, rc, options());
        let code = |command: Command| shell.run(command).unwrap().status().code();
        assert_eq!(code("sh -c 'exit 4'".into()), Some(4), "{rc}");
        assert_eq!(
            say(&shell, "echo $? <&2; ls ~/log 2>&- || :"),
            "4\n",
            "{rc}"
        );
        assert_eq!(code(Command::new("exit 5").subshell(true)), Some(5), "{rc}");
        let slow = time_out(&shell, SLEEPER);
        assert_eq!(slow.status().code(), Some(130), "{rc}");
        assert_eq!(code("exit 3".into()), Some(3), "{rc}");
    }
}
each_shell!(start_up_files_change_nothing: bash zsh dash ash ksh mksh);

/// A shell whose start-up file is `rc`, and its home.
fn with_rc(name: &str, rc: &str, options: Options) -> (Shell, TempDir) {
    let home = tempfile::tempdir().unwrap();
    for file in [".bashrc", ".zshrc", "env"] {
        std::fs::write(home.path().join(file), format!("{rc}\n")).unwrap();
    }
    let program = as_set_up(name)
        .env("HOME", home.path())
        .env("ENV", home.path().join("env"))
        .cwd(home.path());
    (Shell::open(Transport::pty(program), options).unwrap(), home)
}

#[track_caller]
fn assert_refused(error: Error, cause: &str) {
    let is_unfit = matches!(
        error,
        Error::Handshake(HandshakeError::Unfit { .. })
            | Error::NoStatus {
                failure: Failure::Unfit { .. },
                ..
            }
    );
    assert!(is_unfit && error.to_string().contains(cause), "{error:?}");
}

fn an_unfit_shell_is_refused_with_the_cause(name: &str) {
    let restricted = Transport::pty(program(name).arg("-r"));
    let error = Shell::open(restricted, options()).unwrap().run("true");
    assert_refused(error.unwrap_err(), "restricted");
    let mut set_ups = vec![("stty opost olcuc", "olcuc")];
    if matches!(name, "bash" | "zsh") {
        set_ups.push(("builtin() { :; }", "named builtin"));
    }
    for (rc, cause) in set_ups {
        for watched in [false, true] {
            let (shell, _home) = with_rc(name, rc, options().watched(watched));
            assert_refused(shell.run("true").unwrap_err(), cause);
        }
    }
}
each_shell!(an_unfit_shell_is_refused_with_the_cause: bash zsh ksh mksh);

fn a_shell_that_becomes_unfit_runs_nothing_more(name: &str) {
    for (change, cause) in [
        ("stty opost olcuc", "olcuc"),
        ("builtin() { :; }", "named builtin"),
        ("set -r", "restricted"),
    ] {
        let (shell, home) = with_rc(name, "", options());
        say(&shell, "true");
        for (command, started) in [(change, true), ("touch ran", false)] {
            let error = shell.run(command).unwrap_err();
            let Error::NoStatus { partial, .. } = &error else {
                panic!("{error:?}");
            };
            assert_eq!(partial.started(), started, "{command}");
            assert_refused(error, cause);
        }
        assert!(!home.path().join("ran").exists());
    }
}
each_shell!(a_shell_that_becomes_unfit_runs_nothing_more: bash);

#[test]
#[ignore = "needs tmux"]
fn a_shell_within_tmux_is_refused() {
    let rc = "exec tmux -f /dev/null -S ~/socket new-session env -u ENV sh \\; set destroy-unattached on";
    for format in [Format::invisible(), Format::text("MARK").unwrap()] {
        let (shell, _home) = with_rc("bash", rc, options().format(format));
        assert_refused(shell.run("seq 200").unwrap_err(), "tmux");
    }
}

#[test]
#[ignore = "needs zsh, zsh-autosuggestions and zsh-syntax-highlighting"]
fn zsh_works_with_its_common_plug_ins() {
    let rc = "for it in zsh-autosuggestions zsh-syntax-highlighting; source /usr/share/$it/$it.zsh || exit";
    for watched in [false, true] {
        let (shell, _home) = with_rc("zsh", rc, options().watched(watched));
        assert_eq!(say(&shell, "echo 'a (b'"), "a (b\n");
        assert_eq!(
            say(&shell, &format!("echo c #{}", "-".repeat(99_000))),
            "c\n"
        );
    }
}

fn the_history_holds_only_what_a_person_typed(name: &str) {
    let options: &[&str] = match name {
        "zsh" => &[
            "",
            "setopt inc_append_history",
            "setopt share_history",
            "unset HISTFILE",
        ],
        _ => &[""],
    };
    for option in options {
        let rc = format!(
            "echo 'echo old' >~/history; HISTFILE=~/history HISTSIZE=99 SAVEHIST=99\n{option}"
        );
        let (shell, home) = with_rc(name, &rc, crate::shells::options().watched(true));
        say(&shell, &format!("true #{}", "-".repeat(2000)));
        let listing = if name.starts_with("fish") {
            "history"
        } else {
            "fc -l 1"
        };
        shell
            .send(format!("echo mine\r{listing} >new; mv new listed\r"))
            .unwrap();
        let read = |file: &str| std::fs::read_to_string(home.path().join(file));
        eventually("the history is listed", || read("listed").is_ok());
        let listed = read("listed").unwrap();
        let has_file = !name.starts_with("fish") && *option != "unset HISTFILE";
        let counts = ["exitmark", "echo mine", "echo old"].map(|text| listed.matches(text).count());
        assert_eq!(counts, [0, 1, has_file.into()], "{option}: {listed}");
        shell.run("exit").unwrap();
        if has_file {
            let saved = read("history").unwrap();
            let counts =
                ["exitmark", "echo mine", "echo old"].map(|text| saved.matches(text).count());
            assert_eq!(counts, [0, 1, 1], "{option}: {saved}");
        }
    }
}
each_shell!(the_history_holds_only_what_a_person_typed: bash zsh fish fish4);

/// Ctrl-C may meet fish as it starts the pipeline, or only some of its programs.
fn an_early_interrupt_is_no_success(name: &str) {
    let shell = pty(name);
    for round in 0..60 {
        say(&shell, "true");
        let running = shell.start("sleep 5 | cat; echo end").unwrap();
        running
            .wait_timeout(Duration::from_micros(round * 100))
            .unwrap();
        running.interrupt();
        let outcome = match running.wait() {
            Err(Error::NoStatus {
                failure: Failure::Cancelled,
                ..
            }) => continue,
            result => result.unwrap(),
        };
        assert!(
            !outcome.success() && !outcome.text().contains("end"),
            "{round}: {outcome:?}"
        );
    }
}
each_shell!(an_early_interrupt_is_no_success: fish fish4);

#[test]
#[ignore = "needs zsh"]
fn zsh_that_prints_exit_values_shows_no_error_of_ours() {
    let (shell, _home) = with_rc("zsh", "setopt print_exit_value", options().watched(true));
    let events = shell.events();
    assert_eq!(shell.run("false").unwrap().status().code(), Some(1));
    say(&shell, "true");
    shell.close();
    let all: String = events.map(|event| format!("{event:?}")).collect();
    assert!(
        all.contains("exit 1") && !all.contains("write error"),
        "{all}"
    );
}

fn a_late_answer_of_the_terminal_does_not_spoil_the_set_up(name: &str) {
    /// Gives the cursor's position once, just before the set-up.
    struct Late(Box<dyn Write + Send>, bool);
    impl Write for Late {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            let is_set_up = String::from_utf8_lossy(bytes).contains("__exitmark_setup");
            if is_set_up && !std::mem::replace(&mut self.1, true) {
                self.0.write_all(b"\x1b[12;20R")?;
            }
            self.0.write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            self.0.flush()
        }
    }
    let (master, mut child) = portable(match name {
        "bash" => "bash --norc",
        "zsh" => "zsh -f",
        "ash" => "busybox ash",
        _ => name,
    });
    let writer = master.take_writer().unwrap();
    let reader = master.try_clone_reader().unwrap();
    let shell = Shell::connect(reader, Late(writer, false), options()).unwrap();
    assert_eq!(shell.run("echo ready").unwrap().text(), "ready\n");
    child.kill().unwrap();
    child.wait().unwrap();
}
each_shell!(a_late_answer_of_the_terminal_does_not_spoil_the_set_up: bash zsh dash ash ksh mksh);
