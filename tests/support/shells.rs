//! Real shells for tests.

#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "each test program uses its own part"
)]

use std::path::Path;
use std::time::Duration;

use exitmark::{Event, Options, Outcome, Program, Running, Shell, Transport};
use portable_pty::{Child, CommandBuilder, MasterPty};

#[path = "waiting.rs"]
mod waiting;

pub(crate) use waiting::{eventually, is_running};

/// Long enough for a loaded machine. No test waits this long unless it fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A shell that reads its start-up files. `EXITMARK_BASH` names another bash, and so on.
pub(crate) fn as_set_up(shell: &str) -> Program {
    let chosen = std::env::var_os(format!("EXITMARK_{}", shell.to_uppercase()));
    let usual = || Program::from(if shell == "ash" { "busybox ash" } else { shell });
    (chosen.map_or_else(usual, Program::new))
        .env("LANG", "C.UTF-8")
        .env("TERM", "xterm")
}

pub(crate) fn program(shell: &str) -> Program {
    let bare: &[&str] = match shell {
        "bash" => &["--norc", "--noprofile"],
        "zsh" => &["-f"],
        "fish" | "fish4" => &["--no-config"],
        "pwsh" => &["-NoProfile", "-NoLogo"],
        _ => &[],
    };
    match shell {
        // It would wait for a lock on /dev/null, which any PowerShell on the machine may hold.
        "mksh" => as_set_up(shell).env_remove("HISTFILE"),
        _ => as_set_up(shell).args(bare).env("HISTFILE", "/dev/null"),
    }
}

pub(crate) fn options() -> Options {
    Options::new().timeout(PATIENCE).handshake_timeout(PATIENCE)
}

pub(crate) fn open(transport: Transport, options: Options) -> Shell {
    let shell = Shell::open(transport, options).unwrap();
    shell.ready().unwrap();
    shell
}

pub(crate) fn pty(shell: &str) -> Shell {
    open(Transport::pty(program(shell)), options())
}

pub(crate) fn pipes(shell: &str) -> Shell {
    open(Transport::pipes(program(shell)), options())
}

/// The shell on a terminal, and on pipes if it works there.
pub(crate) fn both(name: &str) -> Vec<Shell> {
    if name.starts_with("fish") {
        vec![pty(name)]
    } else {
        vec![pty(name), pipes(name)]
    }
}

/// The text of a command that must succeed.
#[track_caller]
pub(crate) fn say(shell: &Shell, command: &str) -> String {
    let outcome = shell.run(command).unwrap();
    assert!(
        outcome.success(),
        "{command}: {}: {}",
        outcome.status(),
        outcome.text()
    );
    outcome.text()
}

/// Interrupts a command that must end. With a short grace, a slow death counts as unstoppable at first.
#[track_caller]
pub(crate) fn stop(running: &mut Running) -> Outcome {
    running.interrupt();
    let outcome = running.wait().unwrap();
    match outcome.still_running() {
        true => running.wait().unwrap(),
        false => outcome,
    }
}

/// Sleeps for long, and first prints `up` from the process that an interrupt will meet.
pub(crate) const SLEEPER: &str = "sh -c 'echo up; exec sleep 100'";

/// Runs a command into its time-out, after it has printed `up`. If the machine is too slow for that,
/// the command is run again with a longer limit.
#[track_caller]
pub(crate) fn time_out(shell: &Shell, command: &str) -> Outcome {
    let mut limit = Duration::from_millis(400);
    loop {
        let command = exitmark::Command::new(command).timeout(limit);
        let outcome = shell.run(command).unwrap();
        if outcome.text().contains("up") {
            assert!(outcome.timed_out(), "{outcome:?}");
            return outcome;
        }
        assert!(limit < PATIENCE, "it never got under way: {outcome:?}");
        limit *= 2;
    }
}

/// Keeps a command running, without reading, for as long as a test needs.
pub(crate) struct Gate(tempfile::TempDir);

impl Gate {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A command that ends once the gate is open.
    pub(crate) fn command(&self) -> String {
        let folder = self.0.path().display();
        format!("sh -c 'until [ -e {folder}/go ]; do sleep 0.02; done'")
    }

    pub(crate) fn open(&self) {
        std::fs::write(self.0.path().join("go"), "").unwrap();
    }
}

/// All that a person was shown, once the shell has closed.
pub(crate) fn view(events: impl Iterator<Item = Event>) -> String {
    let shown = events.filter_map(|event| match event {
        Event::Screen { bytes, .. } => Some(bytes),
        _ => None,
    });
    String::from_utf8(shown.flatten().collect()).unwrap()
}

/// `sh` on a terminal from `portable-pty`.
pub(crate) fn portable_sh() -> (Box<dyn MasterPty + Send>, Box<dyn Child + Send + Sync>) {
    portable("sh")
}

/// The same for a program and its arguments, parted by blanks.
pub(crate) fn portable(words: &str) -> (Box<dyn MasterPty + Send>, Box<dyn Child + Send + Sync>) {
    let mut command = CommandBuilder::from_argv(words.split(' ').map(Into::into).collect());
    command.env("HISTFILE", "/dev/null");
    let pair = portable_pty::native_pty_system()
        .openpty(Default::default())
        .unwrap();
    let child = pair.slave.spawn_command(command).unwrap();
    (pair.master, child)
}

#[track_caller]
pub(crate) fn kill(pid: &str) {
    let kill = format!("kill -KILL {}", pid.trim().parse::<u32>().unwrap());
    let status = std::process::Command::new("sh")
        .args(["-c", &kill])
        .status();
    assert!(status.unwrap().success());
}

pub(crate) fn exists(pid: &str) -> bool {
    Path::new("/proc").join(pid.trim()).exists()
}

/// A module of tests that call `$test` with each shell's name.
macro_rules! each_shell {
    ($test:ident: $($shell:ident)+) => {
        mod $test {
            $(each_shell!(@one $test $shell);)+
        }
    };
    (@one $test:ident bash) => { #[test] fn bash() { super::$test("bash") } };
    (@one $test:ident sh) => { #[test] fn sh() { super::$test("sh") } };
    (@one $test:ident zsh) => { #[test] #[ignore = "needs zsh"] fn zsh() { super::$test("zsh") } };
    (@one $test:ident dash) => { #[test] #[ignore = "needs dash"] fn dash() { super::$test("dash") } };
    (@one $test:ident ash) => { #[test] #[ignore = "needs busybox"] fn ash() { super::$test("ash") } };
    (@one $test:ident ksh) => { #[test] #[ignore = "needs ksh"] fn ksh() { super::$test("ksh") } };
    (@one $test:ident mksh) => { #[test] #[ignore = "needs mksh"] fn mksh() { super::$test("mksh") } };
    (@one $test:ident fish) => { #[test] #[ignore = "needs fish"] fn fish() { super::$test("fish") } };
    (@one $test:ident fish4) => { #[test] #[ignore = "needs fish 4 as fish4"] fn fish4() { super::$test("fish4") } };
    (@one $test:ident pwsh) => { #[test] #[ignore = "needs pwsh"] fn pwsh() { super::$test("pwsh") } };
}
