//! With default settings the wrapper harms nothing: not the user's files, secrets, keys or shell.

use std::fs;
use std::path::Path;

use exitmark::{Command, Event, Program, Regex, Shell, Status, Stream, Transport};

use crate::shells::{PATIENCE, as_set_up, both, open, options, pipes, program, pty, say, stop};
use crate::sshd::Sshd;

fn at_home(program: Program, home: &Path) -> Transport {
    Transport::pty(program.env("HOME", home).cwd(home))
}

/// Starts a command, and waits until it has printed "up".
fn start(shell: &Shell, text: &str) -> exitmark::Running {
    let running = shell.start(text).unwrap();
    (running.wait_for(&Regex::new("up\n").unwrap(), PATIENCE)).unwrap();
    running
}

fn the_history_file_is_untouched(name: &str) {
    let (file, rc) = match name {
        "bash" => (".bash_history", ""),
        "zsh" => (
            ".zsh_history",
            "HISTFILE=~/.zsh_history SAVEHIST=9999 HISTSIZE=9999; setopt share_history",
        ),
        "pwsh" => (
            ".local/share/powershell/PSReadLine/ConsoleHost_history.txt",
            "",
        ),
        _ => (".sh_history", ""),
    };
    let home = tempfile::tempdir().unwrap();
    let (file, lines) = (home.path().join(file), "echo old\n".repeat(5000));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, &lines).unwrap();
    fs::write(home.path().join(".zshrc"), rc).unwrap();
    let shell = open(at_home(as_set_up(name), home.path()), options());
    say(&shell, "echo new");
    let _ = shell.run("exit");
    let left = fs::read_to_string(file).unwrap();
    assert!(
        left == lines,
        "{} lines, the last {:?}",
        left.lines().count(),
        left.lines().last()
    );
}
each_shell!(the_history_file_is_untouched: bash zsh ksh pwsh);

#[test]
#[ignore = "needs zsh"]
fn a_zsh_that_another_program_starts_keeps_none_of_our_lines() {
    let home = tempfile::tempdir().unwrap();
    let rc = "HISTFILE=~/saved SAVEHIST=99 HISTSIZE=99; setopt inc_append_history";
    fs::write(home.path().join(".zshrc"), rc).unwrap();
    fs::write(home.path().join("saved"), "echo old\n").unwrap();
    let shell = open(at_home("env zsh".into(), home.path()), options());
    say(&shell, "echo new");
    shell.run("exit").unwrap();
    let left = fs::read_to_string(home.path().join("saved")).unwrap();
    assert_eq!(left, "echo old\n");
}

#[test]
fn bash_saves_none_of_our_lines_at_its_prompt_and_cuts_no_history() {
    for watched in [false, true] {
        let home = tempfile::tempdir().unwrap();
        let (file, lines) = (home.path().join("saved"), "echo old\n".repeat(5000));
        fs::write(&file, &lines).unwrap();
        let size = if watched { "" } else { "HISTFILESIZE=9999" };
        let rc = format!(
            "HISTFILE=~/saved {size} PROMPT_COMMAND='history -a'; alias history='history '"
        );
        fs::write(home.path().join(".bashrc"), rc).unwrap();
        let shell = open(
            at_home(as_set_up("bash"), home.path()),
            options().watched(watched),
        );
        say(&shell, "echo new");
        shell.run("exit").unwrap();
        let left = fs::read_to_string(file).unwrap();
        assert!(left == lines, "{watched}: {:?}", left.lines().last());
    }
}

fn a_variable_shows_in_no_command_line(name: &str) {
    let listing = "sh -c 'cat /proc/[0-9]*/cmdline 2>/dev/null; echo; printenv TOKEN'";
    let token = format!("tangerine-{name}-{}", std::process::id());
    let shell = pty(name);
    let listed = shell.run(Command::new(listing).env("TOKEN", &token));
    assert_eq!(listed.unwrap().text().matches(&token).count(), 1);
    assert!(!say(&shell, "printenv").contains(&token));
}
each_shell!(a_variable_shows_in_no_command_line: bash zsh dash ash ksh mksh fish fish4 pwsh);

#[test]
#[ignore = "needs sshd, zsh and fish"]
fn a_tilde_gets_through_any_number_of_sshs() {
    let sshd = Sshd::start("");
    let keys_arrive = |shell: &Shell| {
        let running = start(shell, "sh -c 'echo up; head -n 3 | sed s/^/got/'");
        for keys in ["~.\n~", "~a", "~\n", "~?\n"] {
            running.send(keys).unwrap();
        }
        let printed = running.wait().unwrap().text();
        assert!(printed.ends_with("got~.\ngot~~a~\ngot~?\n"), "{printed}");
    };
    for (flags, remote) in [
        ("-tt", "zsh -f"),
        ("-tt", "fish --no-config"),
        ("-tt -e none", "sh"),
    ] {
        let ssh = format!("env {} {remote}", sshd.ssh(flags));
        let shell = open(Transport::pty(ssh), options());
        keys_arrive(&shell);
        keys_arrive(
            &shell
                .enter(format!("{} bash --norc", sshd.ssh("-tt")))
                .unwrap(),
        );
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_farewell_is_no_output_of_the_command() {
    let sshd = Sshd::start("");
    let ssh = sshd.ssh("-tt").replace("LogLevel=ERROR", "LogLevel=INFO");
    for program in [program("bash"), format!("{ssh} bash --noprofile -l").into()] {
        for (text, code) in [("echo a; exit 0", 0), ("echo a; false; leave", 1)] {
            let shell = open(Transport::pty(program.clone()), options());
            say(&shell, "leave() { exit; }");
            let events = shell.events();
            let last = shell.run(text).unwrap();
            assert_eq!((&*last.text(), last.status()), ("a\n", Status::Code(code)));
            shell.close();
            for event in events {
                if let Event::Between {
                    stream: Stream::Stdout,
                    bytes,
                    ..
                } = event
                {
                    assert!(!String::from_utf8_lossy(&bytes).contains("closed"));
                }
            }
        }
    }
}

fn nothing_follows_the_output_of_an_exit(name: &str) {
    let last = pty(name).run("echo a; exit 3").unwrap();
    assert_eq!(
        (last.bytes(), last.status()),
        (&b"a\n"[..], Status::Code(3))
    );
}
each_shell!(nothing_follows_the_output_of_an_exit: bash zsh dash ash ksh mksh fish);

fn a_hang_up_adds_nothing_to_the_output(name: &str) {
    let shell = pty(name);
    say(&shell, "true");
    // A shell that is waiting at its prompt is the one that tidies up.
    std::thread::sleep(std::time::Duration::from_millis(200));
    let events = shell.events();
    shell.close();
    for event in events {
        if let Event::Between { bytes, .. } = event {
            assert!(bytes.is_empty(), "{bytes:?}");
        }
    }
}
each_shell!(a_hang_up_adds_nothing_to_the_output: bash fish fish4);

#[test]
fn exit_works_as_usual_in_bash() {
    let shell = pty("bash");
    let text = "(trap 'true; exit' EXIT; exit 3); echo $?; (false; exit) 2>&-; echo $?";
    assert_eq!(say(&shell, text), "3\n1\n");
    let last = shell.run("trap 'echo bye $? >&2' EXIT; exit 4").unwrap();
    assert_eq!((&*last.text(), last.status()), ("bye 4\n", Status::Code(4)));
}

fn a_suspended_command_is_no_success(name: &str) {
    let shell = pty(name);
    for text in [
        "sh -c 'echo up; exec sleep 100'",
        "sh -c 'echo up; exec sleep 100' | cat",
    ] {
        let running = start(&shell, text);
        running.send("\x1a").unwrap();
        let status = running.wait().unwrap().status();
        assert!(
            status == Status::Unknown || status.code() == Some(148),
            "{status}"
        );
        say(&shell, "true");
    }
}
each_shell!(a_suspended_command_is_no_success: bash zsh dash ksh mksh fish fish4);

#[test]
fn a_read_only_prompt_command_is_no_hang() {
    for text in [
        "readonly PROMPT_COMMAND",
        r#"eval "readonly PROMPT_"COMMAND"#,
    ] {
        let shell = pty("bash");
        for text in ["true", "true", text, "true", "true"] {
            say(&shell, text);
        }
        assert_eq!(
            shell.run("sh -c 'kill -INT $$'").unwrap().status().code(),
            Some(130)
        );
    }
}

#[test]
fn children_see_an_exported_prompt_command_as_the_user_set_it() {
    for watched in [false, true] {
        let shell = open(Transport::pty(program("bash")), options().watched(watched));
        say(&shell, "export PROMPT_COMMAND=true");
        for _ in 0..2 {
            assert_eq!(say(&shell, "printenv PROMPT_COMMAND"), "true\n");
            assert!(!say(&shell, "env").contains("__exitmark"));
            assert_eq!(
                shell.run("sh -c 'kill -INT $$'").unwrap().status().code(),
                Some(130)
            );
        }
        say(&shell, r#"export PROMPT_COMMAND='PS1="$ "'"#);
        assert_eq!(
            shell.run("sh -c 'kill -INT $$'").unwrap().status().code(),
            Some(130)
        );
    }
}

#[test]
#[ignore = "needs zsh"]
fn a_widget_that_closes_quotes_is_no_hang() {
    let home = tempfile::tempdir().unwrap();
    let rc = r#"pair() { LBUFFER+=$KEYS; RBUFFER=$KEYS$RBUFFER }; zle -N pair; bindkey "'" pair '"' pair"#;
    fs::write(home.path().join(".zshrc"), rc).unwrap();
    for watched in [false, true] {
        let shell = open(
            at_home(as_set_up("zsh"), home.path()),
            options().watched(watched),
        );
        for padding in [0, 0, 200, 2000] {
            assert_eq!(
                say(&shell, &format!("echo 'a'{}", " ".repeat(padding))),
                "a\n"
            );
        }
        say(&shell, "unsetopt zle");
        assert_eq!(say(&shell, "echo b"), "b\n");
    }
}

fn an_interrupt_on_pipes_spares_a_shell_whose_trap_was_reset(name: &str) {
    let shell = pipes(name);
    for reset in ["trap - 2", "trap -- - TERM INT", "f() { trap - 2; }; f"] {
        say(&shell, reset);
        let stopped = stop(&mut start(&shell, "sh -c 'echo up; exec sleep 100'"));
        assert!(!stopped.success() && !stopped.ended_shell(), "{reset}");
    }
    say(&shell, "trap 'echo own' INT; trap - TERM");
    assert!(say(&shell, "trap").contains("echo own"));
}
each_shell!(an_interrupt_on_pipes_spares_a_shell_whose_trap_was_reset: bash zsh dash ash ksh mksh);

fn an_upload_keeps_the_last_argument(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    for shell in both(name) {
        say(&shell, "echo last/word");
        shell.upload(&b"x"[..], folder.path().join("f")).unwrap();
        assert_eq!(say(&shell, "echo $_"), "last/word\n");
    }
}
each_shell!(an_upload_keeps_the_last_argument: bash zsh);
