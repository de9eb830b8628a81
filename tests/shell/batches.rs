//! Several commands in one round trip.

use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Batch, Command, Error, Outcome, Regex, Result, Shell, Transport};

use crate::shells::{PATIENCE, both, open, options, program, say};
use crate::sshd::Sshd;

/// Each result as its status and output, or as why it has none.
fn summary(results: Vec<Result<Outcome>>) -> Vec<String> {
    let summarise = |result: Result<Outcome>| match result {
        Ok(outcome) => format!("{} {}", outcome.status().code().unwrap(), outcome.text()),
        Err(Error::NoStatus { failure, .. }) => format!("{failure:?}"),
        Err(error) => panic!("{error}"),
    };
    results.into_iter().map(summarise).collect()
}

fn run(shell: &Shell, batch: impl Into<Batch>) -> Vec<String> {
    summary(shell.run_batch(batch).unwrap())
}

fn wait_until_up(command: &exitmark::Running) {
    (command.wait_for(&Regex::new("up").unwrap(), PATIENCE)).unwrap();
}

fn gives_each_result(shell: &Shell) {
    let commands = ["cd /usr", "pwd", "sh -c 'echo 3; exit 3'", "printf end"];
    assert_eq!(
        run(shell, commands),
        ["0 ", "0 /usr\n", "3 3\n", "Cancelled"]
    );
    let all = Batch::new(commands).keep_going(true);
    assert_eq!(run(shell, all), ["0 ", "0 /usr\n", "3 3\n", "0 end"]);

    // More than is sent ahead at once, with a long command and a slow one among them.
    let long = "x".repeat(2000);
    let mut words: Vec<String> = (0..200).map(|number| number.to_string()).collect();
    (words[0], words[7]) = (long.clone(), long);
    let mut commands: Vec<String> = words.iter().map(|word| format!("echo {word}")).collect();
    commands[20] += "; sleep 0.3";
    let expected: Vec<String> = words.iter().map(|word| format!("0 {word}\n")).collect();
    assert!(run(shell, commands) == expected);

    let with_input = [
        Command::new("echo a"),
        Command::new("cat").stdin("b"),
        Command::new("pwd").cwd("/"),
        Command::new("pwd"),
    ];
    assert_eq!(
        run(shell, with_input),
        ["0 a\n", "0 b", "0 /\n", "0 /usr\n"]
    );

    let loud = |n: usize| {
        Command::new(format!("sh -c 'echo out{n}; echo err{n} >&2'")).separate_stderr(true)
    };
    for (n, result) in (shell.run_batch((0..9).map(loud)).unwrap().into_iter()).enumerate() {
        let outcome = result.unwrap();
        let streams = [outcome.text(), outcome.stderr().text()];
        assert_eq!(streams, [format!("out{n}\n"), format!("err{n}\n")]);
    }
    assert_eq!(say(shell, "echo next"), "next\n");
}

fn is_cancelled_by_an_interrupt(shell: &Shell) {
    let folder = tempfile::tempdir().unwrap();
    let touch = format!("touch {}/ran", folder.path().display());
    let polite = "sh -c 'trap \"exit 0\" INT; echo up; while :; do sleep 0.05; done'";
    for (slow, interrupted) in [("echo up; sleep 100", 1), (polite, 2)] {
        let batch = Batch::new(["true", slow, &touch]).keep_going(true);
        let commands = shell.start_batch(batch).unwrap();
        wait_until_up(&commands[1]);
        commands[interrupted].interrupt();
        assert!(commands[1].wait().unwrap().interrupted());
        assert_eq!(summary(vec![commands[2].wait()]), ["Cancelled"]);
        assert_eq!(say(shell, "echo next"), "next\n");
        assert!(!folder.path().join("ran").exists());
    }

    // `cat` would swallow the next command, if that were in the terminal.
    let reader = Command::new("cat; sleep 100").timeout(Duration::from_millis(500));
    let batch = Batch::new([Command::new("true"), reader, Command::new("echo after")]);
    let results = shell.run_batch(batch.keep_going(true)).unwrap();
    let reader = results[1].as_ref().unwrap();
    assert!(reader.timed_out() && !reader.text().contains("after"));
    assert_eq!(summary(results)[2], "0 after\n");
}

fn leaves_the_shell_as_single_commands_do(shell: &Shell) {
    let commands = Batch::new(["true", "(exit 4)", "echo $?", "(exit 5)"]).keep_going(true);
    assert_eq!(run(shell, commands), ["0 ", "4 ", "0 4\n", "5 "]);
    assert_eq!(run(shell, ["echo $?", "(exit 6)", "true"])[0], "0 5\n");
    assert_eq!(say(shell, "echo $?"), "6\n");

    let traced = run(shell, ["true", "set -x", "true", "set +x", "echo end"]);
    assert!(
        traced
            .iter()
            .all(|it| it.starts_with("0 ") && !it.contains("exitmark")),
        "{traced:?}"
    );

    let strict = run(shell, ["set -e", "true", "false && true", "echo never"]);
    assert_eq!(strict, ["0 ", "0 ", "1 ", "Cancelled"]);
    let ended = run(shell, ["true", "exit 7", "true"]);
    assert!(
        ended[1].starts_with("7 ") && ended[2] == "ShellExited",
        "{ended:?}"
    );
}

fn spares_what_an_earlier_command_left_running(shell: &Shell) {
    let commands = shell.start_batch(["sleep 100 &", "echo up; sleep 100", "true"]);
    let commands = commands.unwrap();
    wait_until_up(&commands[1]);
    commands[1].interrupt();
    commands[1].wait().unwrap();
    say(shell, "kill $!");
}

fn stops_a_stream_of_quick_commands_with_true_results(shell: &Shell) {
    let folder = tempfile::tempdir().unwrap();
    let file = |n: usize| folder.path().join(n.to_string());
    let touch = |n| format!("touch {}; sleep 0.02", file(n).display());
    let commands = shell.start_batch((0..1000).map(touch)).unwrap();
    commands[3].wait().unwrap();
    shell.interrupt();
    for (n, command) in commands.iter().enumerate() {
        match command.wait() {
            Ok(outcome) => assert!(file(n).exists() || !outcome.success()),
            Err(Error::NoStatus {
                failure: Failure::Cancelled | Failure::NotDelivered,
                ..
            }) => assert!(!file(n).exists()),
            Err(error) => panic!("{n}: {error}"),
        }
    }
    assert_eq!(say(shell, "echo next"), "next\n");
    assert!(!file(999).exists());
}

fn check(name: &str, shell: &Shell) {
    gives_each_result(shell);
    is_cancelled_by_an_interrupt(shell);
    if name == "bash" {
        spares_what_an_earlier_command_left_running(shell);
        stops_a_stream_of_quick_commands_with_true_results(shell);
    }
}

fn local(name: &str) {
    for shell in both(name) {
        check(name, &shell);
        if name != "fish" {
            leaves_the_shell_as_single_commands_do(&shell);
        }
    }
}
each_shell!(local: bash sh zsh ash ksh mksh fish);

/// Only a remote shell is sent the commands ahead.
#[test]
#[ignore = "needs sshd and every shell"]
fn over_ssh_with_and_without_a_terminal() {
    let sshd = Sshd::start("");
    for line in [
        "bash --norc",
        "dash",
        "zsh -f",
        "busybox ash",
        "ksh",
        "mksh",
    ] {
        let name = line.split(' ').next().unwrap();
        let ssh = |flag| format!("{} exec {line}", sshd.ssh(flag));
        for transport in [Transport::pty(ssh("-tt")), Transport::pipes(ssh("-T"))] {
            eprintln!("{transport:?}");
            check(name, &open(transport.clone(), options()));
            // This takes a new shell, since mksh on pipes cannot report an `exit` after an interrupt.
            leaves_the_shell_as_single_commands_do(&open(transport, options()));
        }
    }
}

#[test]
fn a_refused_batch_runs_nothing() {
    let shell = open(Transport::pipes(program("sh")), options());
    assert!(shell.run_batch(["v=set", "echo \0"]).is_err());
    let error = shell.run_batch(vec!["v=set"; 1025]).unwrap_err();
    assert!(
        error.to_string().contains("at most 1024 commands"),
        "{error}"
    );
    assert!(shell.run_batch([""; 0]).unwrap().is_empty());
    assert_eq!(say(&shell, "echo ${v-unset}"), "unset\n");
}

/// Counts the writes that follow a read, each of which would cost a round trip on a slow link.
#[derive(Default)]
struct RoundTrips {
    count: AtomicUsize,
    reads: AtomicUsize,
}

struct Counted<T>(T, Arc<RoundTrips>);

impl<T: Read> Read for Counted<T> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer);
        self.1.reads.fetch_add(1, Ordering::SeqCst);
        count
    }
}

impl<T: Write> Write for Counted<T> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let has_read = self.1.reads.swap(0, Ordering::SeqCst) > 0;
        self.1.count.fetch_add(has_read.into(), Ordering::SeqCst);
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

#[test]
fn a_hundred_commands_take_a_few_round_trips() {
    let mut sh = std::process::Command::new("sh");
    let mut sh = (sh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    let trips = Arc::new(RoundTrips::default());
    let reader = Counted(sh.stdout.take().unwrap(), Arc::clone(&trips));
    let writer = Counted(sh.stdin.take().unwrap(), Arc::clone(&trips));
    let shell = Shell::connect(reader, writer, options()).unwrap();
    say(&shell, "true");
    say(&shell, "true");
    trips.count.store(0, Ordering::SeqCst);
    assert_eq!(run(&shell, vec!["echo a"; 100]), vec!["0 a\n"; 100]);
    assert!(trips.count.load(Ordering::SeqCst) < 20);
    shell.close();
    sh.wait().unwrap();
}
