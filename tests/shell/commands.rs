//! Commands arrive undamaged, run as if typed, and give exact results.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use exitmark::marker::Format;
use exitmark::session::{Failure, Refusal};
use exitmark::{Command, Error, Transport, Update};

use crate::interactive::expect;
use crate::shells::{SLEEPER, both, open, options, program, pty, say, stop, time_out};

fn any_bytes_arrive(name: &str) {
    let mut random = fastrand::Rng::with_seed(7);
    let watched = open(Transport::pty(program(name)), options().watched(true));
    for shell in both(name).into_iter().chain([watched]) {
        for round in 0..25 {
            let awkward = b"'\"\\$`!%\n\r\t ^~#;\x01\x03\x04\x15\x1b\x7f\xc3\xa9\xff";
            let mut byte = || {
                if random.bool() {
                    random.u8(1..)
                } else {
                    awkward[random.usize(..awkward.len())]
                }
            };
            let text: Vec<u8> = (0..round * round * 2).map(|_| byte()).collect();
            let mut command = b"printf %s '".to_vec();
            for &byte in &text {
                match byte {
                    b'\'' => command.extend(br"'\''"),
                    b'\\' => command.extend(br"'\\'"),
                    _ => command.push(byte),
                }
            }
            command.push(b'\'');
            // Shells differ on bytes that are no characters, unless the locale has none of those.
            if round == 0 && !name.starts_with("fish") {
                say(&shell, "LC_ALL=C");
            }
            let outcome = shell.run(&command).unwrap();
            assert_eq!(
                outcome.bytes().escape_ascii().to_string(),
                text.escape_ascii().to_string()
            );
        }
    }
}
each_shell!(any_bytes_arrive: bash sh zsh dash ash ksh mksh fish fish4);

fn any_command_may_follow_a_syntax_error(name: &str) {
    for shell in both(name) {
        for broken in [
            "echo 'open",
            "echo \"open",
            "echo $(open",
            "echo \"$(echo \"$(open",
            "if",
            "a |",
            "case a in ${",
            "[[ a;; ",
            "{ a",
        ] {
            assert!(!shell.run(broken).unwrap().success(), "{broken}");
            assert_eq!(
                say(&shell, &format!("echo ok #{}", "-".repeat(2000))),
                "ok\n"
            );
        }
    }
}
each_shell!(any_command_may_follow_a_syntax_error: bash zsh dash ash ksh mksh fish);

fn any_command_may_follow_open_ended_text(name: &str) {
    for shell in both(name) {
        for open in [
            "echo a \\",
            "echo a \\\n",
            "echo a\n\\\n",
            "cat <<Z\na",
            "cat <<Z",
            "echo a # \\",
        ] {
            say(&shell, "true");
            shell.run(open).unwrap();
            assert_eq!(say(&shell, "echo ok"), "ok\n", "{open}");
        }
    }
}
each_shell!(any_command_may_follow_open_ended_text: bash zsh dash ash ksh);

fn the_wrapper_leaves_no_trace_or_prompt(name: &str) {
    for shell in both(name) {
        let log = tempfile::NamedTempFile::new().unwrap();
        say(&shell, "set -x");
        let traced = shell.run("echo a").unwrap();
        assert_eq!(
            (traced.text() + &traced.stderr().text()).lines().count(),
            2,
            "{traced:?}"
        );
        shell.run("set +x").unwrap();
        for command in [
            &format!("exec >{} 2>&1", log.path().display()),
            "printf A",
            "printf B",
            "true",
        ] {
            say(&shell, command);
        }
        assert_eq!(std::fs::read_to_string(log).unwrap(), "AB");
    }
}
each_shell!(the_wrapper_leaves_no_trace_or_prompt: bash zsh dash);

fn a_probe_never_answers_a_read_that_a_trap_shields(name: &str) {
    for trap in ["''", "'echo cleanup'", "echo", "'echo; echo not now'"] {
        let shell = open(
            Transport::pty(program(name)),
            options().interrupt_grace(Duration::from_millis(400)),
        );
        say(
            &shell,
            &format!("ask() {{ echo up; read x && echo \"got $x\"; }}; trap {trap} INT"),
        );
        let outcome = time_out(&shell, "ask");
        assert!(
            !outcome.text().contains("got") && !outcome.status().success(),
            "{outcome:?}"
        );
    }
}
each_shell!(a_probe_never_answers_a_read_that_a_trap_shields: bash zsh dash);

fn a_background_process_loses_no_output_while_commands_are_typed(name: &str) {
    let shell = pty(name);
    let events = shell.events();
    let lines = std::thread::spawn(|| {
        let printed = events.filter_map(|event| match event {
            exitmark::Event::Output { bytes, .. } | exitmark::Event::Between { bytes, .. } => {
                Some(bytes)
            }
            _ => None,
        });
        printed.flatten().filter(|&byte| byte == b'@').count()
    });
    let folder = tempfile::tempdir().unwrap();
    let done = folder.path().join("done");
    let noise = "n=0; while [ $((n += 1)) -le 20000 ]; do printf @; done";
    say(
        &shell,
        &format!("(sh -c '{noise}; touch {}' &)", done.display()),
    );
    while !done.exists() {
        say(&shell, "true");
    }
    say(&shell, "true");
    shell.close();
    assert_eq!(lines.join().unwrap(), 20_000);
}
each_shell!(a_background_process_loses_no_output_while_commands_are_typed: bash sh zsh);

#[test]
fn read_only_hooks_are_worked_around() {
    let hardened = "readonly PROMPT_COMMAND=: HISTIGNORE=x HISTFILE=/dev/null TMOUT=900";
    let rc = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&rc, hardened).unwrap();
    let shell = open(
        Transport::pty(
            exitmark::Program::new("bash")
                .arg("--rcfile")
                .arg(rc.path()),
        ),
        options(),
    );
    assert_eq!(
        [say(&shell, "echo a"), say(&shell, "echo b")],
        ["a\n", "b\n"]
    );
    let slow = time_out(&shell, SLEEPER);
    assert_eq!(
        (slow.status().code(), say(&shell, "echo c").as_str()),
        (Some(130), "c\n")
    );
}

fn a_megabyte_command(name: &str) {
    for shell in both(name) {
        let line = "0123456789 it's \\ \"é\"\n";
        let command = format!("wc -c <<'END'\n{}END", line.repeat(45_000));
        assert_eq!(
            say(&shell, &command).trim(),
            (line.len() * 45_000).to_string()
        );
    }
}
each_shell!(a_megabyte_command: bash zsh dash);

fn any_folder_name(name: &str) {
    for shell in both(name) {
        for odd in [
            &b"a;b%41 c"[..],
            b"bell\x07\x1b]0;x\nnew\r",
            b"back\\n\xc3\xa9",
            b"-\n",
        ] {
            let root = tempfile::tempdir().unwrap();
            let folder = root.path().join(OsStr::from_bytes(odd));
            std::fs::create_dir(&folder).unwrap();
            let outcome = shell
                .run(format!("cd {}/*", root.path().display()))
                .unwrap();
            assert_eq!((outcome.cwd(), outcome.bytes()), (Some(&*folder), &b""[..]));
            say(&shell, "cd /");
        }
    }
}
each_shell!(any_folder_name: bash zsh dash ash ksh mksh fish fish4);

fn options_behave_as_typed(name: &str) {
    for shell in both(name) {
        say(&shell, "set -a; a=1");
        assert!(!say(&shell, "env; set +a").contains("__exitmark_code"));
        say(&shell, "set -v");
        let verbose = shell.run("echo a").unwrap();
        assert!(
            !(verbose.text() + &verbose.stderr().text()).contains("exitmark"),
            "{verbose:?}"
        );
        shell.run("set +v").unwrap();
        // A failure that errexit excuses must not end the shell by way of `eval`.
        for command in [
            "set -e; false && true",
            "! true",
            "test -d /nope && echo a # why",
        ] {
            assert_eq!(shell.run(command).unwrap().status().code(), Some(1));
        }
        assert_eq!(say(&shell, "echo $?"), "1\n");
        assert_eq!(
            shell
                .run("(exit 6); echo unreached")
                .unwrap()
                .status()
                .code(),
            Some(6)
        );
        assert!(shell.exit_status().is_some());
    }
}
each_shell!(options_behave_as_typed: bash zsh dash ash ksh mksh);

fn descriptors_are_the_scripts_own(name: &str) {
    for shell in both(name) {
        let folder = tempfile::tempdir().unwrap();
        say(&shell, &format!("cd {}", folder.path().display()));
        say(&shell, "exec 3>a 4>a 5>a 6>a 7>a 8>a 9>b; echo seven >&7");
        say(
            &shell,
            "echo nine >&9; exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-",
        );
        assert_eq!(say(&shell, "cat a b"), "seven\nnine\n");
        say(&shell, "exec >/dev/null 2>&1");
        assert_eq!(
            shell.run("echo a; (exit 4)").unwrap().status().code(),
            Some(4)
        );
    }
}
each_shell!(descriptors_are_the_scripts_own: bash zsh dash ash ksh mksh);

fn a_subshell_protects_the_shell(name: &str) {
    for shell in both(name) {
        let apart = |text: &str| shell.run(Command::new(text).subshell(true)).unwrap();
        say(&shell, "cd /usr");
        let exited = apart("cd /; echo a; exit 3 # why");
        assert_eq!(
            (exited.text().as_str(), exited.status().code()),
            ("a\n", Some(3))
        );
        if !name.starts_with("fish") {
            assert_eq!(apart("set -e; false; echo unreached").text(), "");
            say(&shell, "v=kept; set -e");
            assert_eq!(apart("echo $v; false; echo unreached").text(), "kept\n");
            assert!(say(&shell, "echo $-").contains('e'));
        }
        assert_eq!(say(&shell, "pwd"), "/usr\n");
    }
}
each_shell!(a_subshell_protects_the_shell: bash zsh dash ash ksh mksh fish);

fn exec_is_survived(name: &str) {
    let shell = pty(name);
    let mut running = shell.start("exec env 'PS1=new$ ' sh").unwrap();
    expect(&mut running, r"new\$ ");
    let replaced = stop(&mut running);
    assert_eq!(
        (replaced.status().code(), replaced.still_running()),
        (None, false)
    );
    assert_eq!(say(&shell, "echo back"), "back\n");

    // Without an interrupt, and in a way that the text does not give away.
    let hidden = Command::new("e=exec; eval $e bash --norc").timeout(Duration::from_millis(500));
    let _running = shell.start(hidden).unwrap();
    assert_eq!(say(&shell, "echo ${BASH_VERSION+again}"), "again\n");
}
each_shell!(exec_is_survived: bash zsh dash ash ksh mksh fish);

fn a_hook_lost_in_mid_command(name: &str) {
    let shell = pty(name);
    let text = format!("unset PROMPT_COMMAND precmd_functions; PS1='> '; {SLEEPER}");
    let outcome = time_out(&shell, &text);
    assert_eq!(outcome.status().code(), Some(130));
    assert_eq!(say(&shell, "echo back"), "back\n");
}
each_shell!(a_hook_lost_in_mid_command: bash zsh dash ash);

fn line_ends_stay_exact_whatever_stty_says(name: &str) {
    let shell = pty(name);
    for modes in ["sane", "-opost", "raw", "sane -echo"] {
        say(&shell, &format!("stty {modes}"));
        assert_eq!(
            shell.run(r"printf 'a\nb\r\nc\r'").unwrap().bytes(),
            b"a\nb\r\nc\r",
            "{modes}"
        );
    }
}
each_shell!(line_ends_stay_exact_whatever_stty_says: bash zsh dash ash ksh mksh fish);

fn text_markers_pass_a_link_that_strips_escapes(name: &str) {
    let format = Format::text("@@done:").unwrap();
    let shell = open(
        Transport::pty(program(name)),
        options().format(format.clone()),
    );
    assert_eq!(
        shell.run("printf '@@done:a\\r\\n@@do'").unwrap().bytes(),
        b"@@done:a\r\n@@do"
    );
    assert!(!say(&shell, "set").contains("@@done:0"));
    if !name.starts_with("fish") {
        let shell_line = if name == "ash" { "busybox ash" } else { name };
        let stripping = exitmark::Program::new("sh").args([
            "-c",
            &format!("{shell_line} | stdbuf -o0 tr -d '\\033\\007'"),
        ]);
        let shell = open(Transport::pipes(stripping), options().format(format));
        let outcome = shell.run("printf abc; (exit 9)").unwrap();
        assert_eq!(
            (outcome.bytes(), outcome.status().code()),
            (&b"abc"[..], Some(9))
        );
    }
}
each_shell!(text_markers_pass_a_link_that_strips_escapes: bash zsh dash ash ksh mksh fish);

#[test]
fn results_read_well() {
    let shell = open(Transport::pty(program("bash")), options().capture_limit(40));
    let failed = shell.run("(exit 2)").unwrap().check().unwrap_err();
    assert_eq!(failed.to_string(), "command failed with exit code 2");
    assert_eq!(say(&shell, "# after a failure"), "");
    assert_eq!(say(&shell, r"printf '1%%\r\033[1m99%%\033[0m\n'"), "99%\n");
    let long = shell.run("seq 1000").unwrap();
    assert_eq!(
        (long.stdout().dropped(), long.bytes().len()),
        (3893 - 40, 40)
    );
    assert!(
        long.text().contains("\n[... 3853 bytes dropped ...]\n")
            && long.text().ends_with("\n1000\n")
    );
    assert_eq!(say(&shell, "echo $PAGER $GIT_PAGER"), "cat cat\n");
    assert!(matches!(
        shell.run("a\0b"),
        Err(Error::Refused(Refusal::Unsendable(_)))
    ));
}

#[test]
fn a_late_finish_is_reported_under_its_own_id() {
    let shell = pty("bash");
    say(&shell, "true");
    let mut slow = shell
        .start(Command::new("echo a; read; echo b; (exit 6)").timeout(Duration::from_millis(200)))
        .unwrap();
    while slow.next_update().unwrap() != Update::TimedOut {}
    assert!(slow.wait().unwrap().still_running());
    let blocked = shell
        .run(Command::new("echo never").timeout(Duration::from_millis(100)))
        .unwrap();
    assert!(blocked.timed_out() && !blocked.started());
    let next = shell.start("echo next").unwrap();
    assert!(matches!(
        next.send("x"),
        Err(Error::Refused(Refusal::NotRunning(_)))
    ));
    expect(&mut slow, "a\n");
    slow.send("\r").unwrap();
    let late = slow.wait().unwrap();
    assert_eq!(
        (late.text().as_str(), late.status().code()),
        ("a\n\nb\n", Some(6))
    );
    assert_eq!(next.wait().unwrap().text(), "next\n");
}

#[test]
fn a_queued_command_can_be_cancelled_and_the_queue_is_bounded() {
    let shell = open(Transport::pty(program("bash")), options().queue_limit(2));
    let first = shell.start("sleep 100").unwrap();
    let (second, _third) = (
        shell.start("echo 2").unwrap(),
        shell.start("echo 3").unwrap(),
    );
    assert!(matches!(
        shell.start("echo 4"),
        Err(Error::Refused(Refusal::QueueFull(2)))
    ));
    second.interrupt();
    assert!(matches!(
        second.wait(),
        Err(Error::NoStatus {
            failure: Failure::Cancelled,
            ..
        })
    ));
    first.interrupt();
    assert_eq!(say(&shell, "echo 5"), "5\n");
}
