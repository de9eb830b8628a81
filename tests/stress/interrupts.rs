//! Interrupts, time-outs and deaths at any moment.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::wrap::Dialect;
use exitmark::{Command, Error, Event, Options, Outcome, Program, Shell, Status, Transport};

use crate::shells::{PATIENCE, open, options, program, say};
use crate::{count, random};

/// Whether the result says truly that the shell, or one of its subshells, died of SIGABRT or SIGSEGV.
fn reports_a_crash(shell: &Shell, result: &Result<Outcome, Error>) -> bool {
    let is_a_crash = |status: Status| matches!(status.code(), Some(134 | 139));
    match result {
        // The subshell that would have printed the status has died.
        Ok(outcome) if outcome.status() == Status::Unknown => {
            let text = outcome.text();
            text.contains("Aborted") || text.contains("Segmentation fault")
        }
        Ok(outcome) => is_a_crash(outcome.status()),
        Err(_) => shell.exit_status().is_some_and(is_a_crash),
    }
}

/// No shell may crash, except dash. About one interrupt in 17,000 corrupts its heap, as docs/limits.md
/// explains. That must be reported as a crash and stay rare, and a new shell then takes the remaining rounds.
fn interrupt_at_random(name: &str, transport: fn(Program) -> Transport, options: Options) {
    let mut rounds = 0..count(60, 2000);
    let allowed = if name == "sh" { count(1, 3) } else { 0 };
    let (mut random, mut crashes) = (random(), Vec::new());
    while !rounds.is_empty() {
        let shell = open(transport(program(name)), options.clone());
        crashes.extend(interrupt_until_a_crash(&shell, &mut rounds, &mut random));
        assert!(crashes.len() <= allowed, "{crashes:#?}");
    }
    if !crashes.is_empty() {
        // This is written past the test harness, which would hide it for a test that passes.
        let notice = format!("dash crashed: {crashes:?}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
}

/// Returns a description of the round in which the shell crashed, if it did.
fn interrupt_until_a_crash(
    shell: &Shell,
    rounds: &mut Range<usize>,
    random: &mut fastrand::Rng,
) -> Option<String> {
    let commands = 2 * rounds.len();
    let events = shell.events();
    let endings = std::thread::spawn(move || {
        let mut endings = HashMap::new();
        for event in events {
            if let Event::Finished { id, .. } | Event::Failed { id, .. } = event {
                *endings.entry(id).or_insert(0) += 1;
            }
        }
        endings
    });
    let (spin, subshell) = match shell.dialect() {
        Some(Dialect::Fish) => ("while :; end", ["sh -c 'exit ", "'"]),
        _ => ("while :; do :; done", ["(exit ", ")"]),
    };
    let exit = |code: u8| subshell.join(&code.to_string());
    for round in rounds {
        let (text, own) = match random.u8(..6) {
            0 => ("sleep 100".to_owned(), None),
            1 => (spin.to_owned(), None),
            2 => ("sh -c 'exit 7'".to_owned(), Some(7)),
            3 => (
                format!("{} # {}", exit(8), "'x".repeat(random.usize(..8000))),
                Some(8),
            ),
            // Slow to parse. Cut short there, it would succeed or wait for more.
            4 => (": a; ".repeat(150) + "false", Some(1)),
            _ => ("false".to_owned(), Some(1)),
        };
        let scale = random.choice([100, 1000, 5000]).unwrap();
        let moment = Duration::from_micros(random.u64(..scale));
        let result = if random.bool() {
            shell.run(Command::new(&text).timeout(moment))
        } else {
            let running = shell.start(&text).unwrap();
            let _ = running.wait_timeout(moment);
            running.interrupt();
            running.wait()
        };
        let context = format!("round {round}, {:.20} at {moment:?}: {result:?}", text);
        if reports_a_crash(shell, &result) {
            return Some(context);
        }
        match result {
            Ok(outcome) => {
                let code = outcome.status().code();
                let was_cancelled =
                    code.is_none() && outcome.timed_out() && outcome.duration().is_zero();
                let is_true =
                    matches!(code, Some(130 | 137 | 143)) || code.is_some() && code == own;
                assert!(
                    !outcome.still_running() && (is_true || was_cancelled),
                    "{context}"
                );
            }
            Err(Error::NoStatus {
                failure: Failure::Cancelled | Failure::NotDelivered,
                ..
            }) => {}
            Err(_) => panic!("{context}"),
        }
        let next = shell.run(format!("echo {round}; {}", exit(5)));
        if reports_a_crash(shell, &next) {
            return Some(format!("{context}, then {next:?}"));
        }
        let is_right =
            |next: &Outcome| next.text() == format!("{round}\n") && next.status().code() == Some(5);
        assert!(
            next.as_ref().is_ok_and(is_right),
            "{context}, then {next:?} and {:?}",
            shell.exit_status()
        );
    }
    shell.close();
    let endings = endings.join().unwrap();
    assert_eq!(
        (endings.len(), endings.values().max()),
        (commands, Some(&1))
    );
    None
}

fn on_a_terminal(name: &str) {
    interrupt_at_random(name, Transport::pty, options());
}
each_shell!(on_a_terminal: bash sh zsh mksh fish fish4);

fn watched(name: &str) {
    interrupt_at_random(name, Transport::pty, options().watched(true));
}
each_shell!(watched: bash zsh);

fn on_pipes(name: &str) {
    interrupt_at_random(name, Transport::pipes, options());
}
each_shell!(on_pipes: bash sh zsh ash ksh);

/// The later ones meet the shell as it reports the first.
fn ctrl_c_is_pressed_again(name: &str) {
    let shell = open(Transport::pty(program(name)), options());
    let up = exitmark::Regex::new("up\n").unwrap();
    let mut random = random();
    for round in 0..count(40, 2000) {
        let running = shell.start("sh -c 'echo up; exec sleep 100'").unwrap();
        running.wait_for(&up, PATIENCE).unwrap();
        let scale = random.choice([200, 1000, 3000]).unwrap();
        for _ in 0..random.u8(2..5) {
            // Refused once the command has ended.
            let _ = running.send("\x03");
            std::thread::sleep(Duration::from_micros(random.u64(..scale)));
        }
        let outcome = running.wait().unwrap();
        assert!(
            outcome.status().code() == Some(130) && !outcome.timed_out(),
            "round {round}: {outcome:?}"
        );
        assert_eq!(say(&shell, &format!("echo {round}")), format!("{round}\n"));
    }
}
// Such a Ctrl-C can crash dash, ash and PowerShell, and leave SIGINT blocked in ksh: see docs/limits.md.
each_shell!(ctrl_c_is_pressed_again: bash zsh mksh fish fish4);

#[test]
fn with_every_core_busy() {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let result = scope.spawn(|| on_a_terminal("bash")).join();
        is_done.store(true, Ordering::Relaxed);
        result.unwrap();
    });
}

#[test]
fn a_shell_killed_at_any_moment() {
    let mut random = random();
    for _ in 0..count(30, 1000) {
        let transport = if random.bool() {
            Transport::pty
        } else {
            Transport::pipes
        };
        let shell = open(transport(program("bash")), options());
        let pid = say(&shell, "echo $$").trim().parse().unwrap();
        let moment = Duration::from_micros(random.u64(..5000));
        let killer = std::thread::spawn(move || {
            std::thread::sleep(moment);
            rustix::process::kill_process(
                rustix::process::Pid::from_raw(pid).unwrap(),
                rustix::process::Signal::KILL,
            )
        });
        while let Ok(outcome) = shell.run("printf abc; false") {
            match outcome.status().code() {
                Some(1) => assert_eq!(outcome.bytes(), b"abc"),
                code => assert!(
                    code == Some(137) && b"abc".starts_with(outcome.bytes()),
                    "{outcome:?}"
                ),
            }
        }
        killer.join().unwrap().unwrap();
        assert_eq!(shell.close().code(), Some(137));
    }
}
