//! Commands that wait for someone: prompts, patterns, secrets, and large output.

use std::time::Duration;

use exitmark::session::Refusal;
use exitmark::{Error, Found, Match, Prompt, Regex, Running, Shell, State, Transport, Update};

use crate::shells::{
    Gate, PATIENCE, eventually, is_running, kill, open, options, pipes, program, pty, say, stop,
    time_out,
};

#[track_caller]
pub(crate) fn prompt_of(running: &mut Running) -> Prompt {
    match running.wait_timeout(PATIENCE).unwrap() {
        State::AwaitingInput(prompt) => prompt,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub(crate) fn expect(running: &mut Running, pattern: &str) -> Match {
    match running
        .wait_for(&Regex::new(pattern).unwrap(), PATIENCE)
        .unwrap()
    {
        Found::Match(found) => found,
        other => panic!("{pattern}: {other:?}"),
    }
}

/// Types keys at a command that ends without reading them.
#[track_caller]
pub(crate) fn leave_unread(shell: &Shell, keys: &str) {
    let gate = Gate::new();
    let mut running = shell.start(format!("echo up; {}", gate.command())).unwrap();
    expect(&mut running, "up\n");
    // In a watched shell these are a person's keys, which the shell keeps.
    shell.send(keys).unwrap();
    gate.open();
    assert!(running.wait().unwrap().success());
}

fn assert_waits(shell: &Shell, command: &str, text: &str, secret: bool, answer: &str) {
    let mut running = shell.start(command).unwrap();
    let prompt = prompt_of(&mut running);
    assert!(
        prompt.is_certain() && prompt.text().contains(text),
        "{command}: {prompt:?}"
    );
    assert_eq!(prompt.is_secret(), secret, "{command}");
    running.send(answer).unwrap();
    assert!(running.wait().unwrap().success(), "{command}");
}

fn assert_does_not_wait(shell: &Shell, command: &str) {
    let running = shell.start(command).unwrap();
    assert_eq!(
        running.wait_timeout(Duration::from_secs(1)).unwrap(),
        State::Running,
        "{command}"
    );
    running.interrupt();
    assert!(!running.wait().unwrap().still_running());
}

fn the_kernel_tells_who_waits(name: &str) {
    let shell = pty(name);
    assert_waits(
        &shell,
        "printf '\\033[1mName: '; read v",
        "Name: ",
        false,
        "x\r",
    );
    assert_waits(&shell, "cat", "", false, "\x04");
    assert_waits(&shell, "sh -c 'cat | sort'", "", false, "\x04");
    assert_waits(&shell, "bash -c 'read -sp PIN: v'", "PIN:", true, "x\r");
    assert_waits(
        &shell,
        "bash -c 'read -t 50 v </dev/tty' </dev/null",
        "",
        false,
        "x\r",
    );
    assert_waits(&shell, "f=$(mktemp); rm -i $f", "remove", false, "y\r");
    for command in [
        "sleep 100",
        "while :; do :; done",
        "printf 'Step: '; sleep 100",
        "sleep 100 | cat",
    ] {
        assert_does_not_wait(&shell, command);
    }
}
each_shell!(the_kernel_tells_who_waits: bash sh zsh);

fn real_programs(shell: &Shell) {
    let python = "/usr/bin/python3";
    assert_waits(
        shell,
        &format!("{python} -c 'import getpass; getpass.getpass()'"),
        "Password: ",
        true,
        "x\r",
    );
    assert_waits(
        shell,
        &format!("HOME=/nonexistent {python} -q"),
        ">>> ",
        false,
        "\x04",
    );
    assert_waits(shell, "seq 1000 | LESSHISTFILE=- less", ":", false, "q");
    for kind in ["PollSelector", "EpollSelector"] {
        let code =
            format!("import selectors as s; x = s.{kind}(); x.register(0, 1); x.select(); input()");
        assert_waits(shell, &format!("{python} -c '{code}'"), "", false, "\r");
    }
    assert_does_not_wait(
        shell,
        &format!("{python} -m http.server --bind 127.0.0.1 0"),
    );
}

#[test]
#[ignore = "needs python3 and less"]
fn real_programs_are_told_apart() {
    real_programs(&pty("bash"));
}

/// Root may look into any process, so the same test runs again as another user.
#[test]
#[ignore = "needs python3 and less"]
fn it_needs_no_root() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    let copy = folder.path().join("tests");
    // By another process: a descriptor open for writing here could leak into a fork, and block exec.
    let mut cp = std::process::Command::new("cp");
    assert!(
        cp.arg(std::env::current_exe().unwrap())
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    let mut again = std::process::Command::new(copy);
    again
        .args([
            "--ignored",
            "--exact",
            "interactive::real_programs_are_told_apart",
        ])
        .current_dir("/");
    if folder.path().metadata().unwrap().uid() == 0 {
        again.uid(65534).gid(65534);
    }
    let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}

#[test]
fn a_wait_that_has_ended_is_not_reported() {
    let shell = pty("bash");
    let reads = "sh -c 'echo $$; read v'; sleep 100";
    let mut running = shell.start(reads).unwrap();
    let reader = expect(&mut running, r"(\d+)\n");
    prompt_of(&mut running);
    kill(reader.get(1).unwrap());
    crate::shells::eventually("it sleeps", || {
        running.wait_timeout(Duration::ZERO).unwrap() == State::Running
    });
}

#[test]
fn a_secret_that_nothing_reads_is_not_run() {
    let (shell, folder) = (pty("bash"), tempfile::tempdir().unwrap());
    let gate = Gate::new();
    let running = shell.start(gate.command()).unwrap();
    running
        .send_secret(format!("touch {}/ran", folder.path().display()))
        .unwrap();
    let held = running.wait_timeout(Duration::from_secs(1));
    assert_eq!(held.unwrap(), State::Running);
    gate.open();
    running.wait().unwrap();
    assert_eq!(say(&shell, &format!("ls {}", folder.path().display())), "");
}

#[test]
fn a_copy_to_a_slow_writer_heeds_the_time_out() {
    struct Slow;
    impl std::io::Write for Slow {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            std::thread::sleep(Duration::from_micros(200));
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let shell = pty("bash");
    let running = shell
        .start(exitmark::Command::new("yes").timeout(Duration::from_millis(500)))
        .unwrap();
    assert!(running.copy_to(Slow).unwrap().still_running());
}

#[test]
fn pipes_take_no_input() {
    assert!(matches!(
        pipes("sh").send("x"),
        Err(Error::Refused(Refusal::NoTerminal))
    ));
}

fn unread_input_does_not_damage_the_next_command(name: &str) {
    let shell = pty(name);
    for stray in ["half a line '", "'open\r", "true\r"] {
        leave_unread(&shell, stray);
        assert_eq!(say(&shell, "echo next"), "next\n");
    }
}

each_shell!(unread_input_does_not_damage_the_next_command: bash sh zsh);

#[test]
fn patterns_match_across_chunks_and_colours() {
    let shell = pty("bash");
    let text = r"printf 'li'; sleep .1; printf 'sten \033[1mon\033[0m 8080\nlisten on 9\n'; read; echo end";
    let mut running = shell.start(text).unwrap();
    assert_eq!(
        expect(&mut running, r"listen on (?<port>\d+)").name("port"),
        Some("8080")
    );
    assert_eq!(expect(&mut running, r"listen on (\d+)").get(1), Some("9"));
    let never = Regex::new("never").unwrap();
    assert_eq!(
        running
            .wait_for(&never, Duration::from_millis(100))
            .unwrap(),
        Found::TimedOut
    );
    running.send("\r").unwrap();
    assert!(matches!(
        running.wait_for(&never, PATIENCE).unwrap(),
        Found::Finished(_)
    ));
    assert_eq!(expect(&mut running, "e.d").text(), "end");
    assert_eq!(
        running.take_output().text(),
        "listen on 8080\nlisten on 9\n\nend\n"
    );
    assert_eq!(running.take_output().text(), "");
}

#[test]
fn a_pattern_is_found_after_a_flood_and_the_skip_is_told() {
    let shell = open(
        Transport::pty(program("bash")),
        options().capture_limit(100),
    );
    let mut running = shell.start("seq 1000000; echo ready; read").unwrap();
    expect(&mut running, "1000000\nready\n");
    assert!(matches!(
        running.next_update().unwrap(),
        Update::Skipped(5_000_000..)
    ));
}

#[test]
fn all_output_can_go_to_a_writer() {
    let shell = open(
        Transport::pty(program("bash")),
        options().capture_limit(100),
    );
    let running = shell.start("seq 1000000").unwrap();
    // A late reader loses nothing: the command waits.
    std::thread::sleep(Duration::from_millis(300));
    let mut all = Vec::new();
    let outcome = running.copy_to(&mut all).unwrap();
    assert!(
        all == (1..=1_000_000)
            .map(|n| format!("{n}\n"))
            .collect::<String>()
            .into_bytes()
    );
    assert_eq!(outcome.stdout().dropped() as usize, all.len() - 100);
}

#[test]
fn a_secret_appears_nowhere() {
    let shell = open(Transport::pty(program("bash")), options().watched(true));
    let events = shell.events();
    let mut running = shell
        .start(r#"read v; printf "${v::3}"; sleep .2; echo "${v:3} ${#v}""#)
        .unwrap();
    prompt_of(&mut running);
    let secret = exitmark::Secret::from("hunter22");
    let mut seen = format!("{secret:?}");
    running.send_secret(secret).unwrap();
    let outcome = running.wait().unwrap();
    assert_eq!(outcome.text(), "[secret]\n[secret] 8\n");
    assert_eq!(say(&shell, "echo hunter22 hunt"), "[secret] hunt\n");
    assert!(matches!(
        running.send_secret("late"),
        Err(Error::Refused(Refusal::NotRunning(_)))
    ));
    seen += &format!("{shell:?} {running:?} {outcome:?}");
    shell.close();
    seen.extend(events.map(|event| format!("{event:?}")));
    assert!(!seen.contains("hunter2"), "{seen}");
}

#[cfg(feature = "tracing")]
#[test]
fn starts_ends_and_time_outs_are_logged_without_secrets() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    subscriber.with_writer(log.reopen().unwrap()).init();
    let shell = pty("bash");
    let running = shell.start("read v").unwrap();
    running.send_secret("swordfish").unwrap();
    running.wait().unwrap();
    say(&shell, "true");
    time_out(&shell, "echo up; sleep 99 # swordfish");
    let log = String::from_utf8_lossy(&std::fs::read(log).unwrap()).into_owned();
    for line in [
        "command started",
        "sleep 99 # [secret]",
        "command timed out",
        "command finished",
    ] {
        assert!(log.contains(line), "{line}");
    }
    assert!(!log.contains("swordfish"));
}

#[test]
fn taken_output_splits_no_character_or_sequence() {
    let shell = pty("bash");
    let pieces = r"stty -echo; printf 'a\033[3'; read; printf '1mred\303'; read; printf '\251\033'";
    let mut running = shell.start(pieces).unwrap();
    for expected in ["a", "red"] {
        prompt_of(&mut running);
        assert_eq!(running.take_output().text(), expected);
        running.send("\r").unwrap();
    }
    running.wait().unwrap();
    assert_eq!(running.take_output().bytes(), "é\x1b".as_bytes());
}

#[test]
fn an_interrupt_clears_a_program_that_stray_input_started() {
    let options = options().interrupt_grace(Duration::from_millis(300));
    let (shell, folder) = (
        open(Transport::pty(program("bash")), options),
        tempfile::tempdir().unwrap(),
    );
    say(&shell, &format!("cd {}", folder.path().display()));
    let line = "sh -c 'trap \"\" INT TERM; echo $$ >pid; exec sleep 100'\r";
    shell.send(line).unwrap();
    let pid = || std::fs::read_to_string(folder.path().join("pid")).unwrap_or_default();
    eventually("the shell runs the input", || pid().ends_with('\n'));
    let held_up = shell.start("echo never").unwrap();
    assert_eq!(
        held_up.wait_timeout(Duration::from_secs(1)).unwrap(),
        State::Running
    );
    held_up.interrupt();
    assert_eq!(say(&shell, "echo ok"), "ok\n");
    assert!(!is_running(&pid()));
}

fn a_killed_program_leaves_no_raw_terminal(name: &str) {
    let options = options().interrupt_grace(Duration::from_millis(300));
    let shell = open(Transport::pty(program(name)), options);
    let mut raw = shell
        .start("sh -c 'stty raw -echo; echo up; exec sleep 100' | cat; echo after")
        .unwrap();
    expect(&mut raw, "up");
    assert!(!stop(&mut raw).still_running());
    let modes = say(&shell, "stty -a");
    for mode in ["icanon", "echo", "isig", "icrnl"] {
        assert!(modes.split_whitespace().any(|set| set == mode), "{modes}");
    }
}
each_shell!(a_killed_program_leaves_no_raw_terminal: bash zsh dash ash ksh mksh);

#[test]
fn a_secret_is_kept_out_of_a_folders_name() {
    let (shell, folder) = (pty("bash"), tempfile::tempdir().unwrap());
    let command = format!(
        "read -s name; mkdir {0}/$name; cd {0}/$name",
        folder.path().display()
    );
    let running = shell.start(command).unwrap();
    running.send_secret("hunter2").unwrap();
    assert_eq!(
        running.wait().unwrap().cwd(),
        Some(&*folder.path().join("[secret]"))
    );
}
