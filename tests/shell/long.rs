//! Long commands, which the shell reads as data.

use std::io::{Read, Write};
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Command, Error, Event, Program, Shell, Transport};

use crate::shells::{both, open, options, portable_sh, program, pty, say, view};

/// Every line would do harm as a command of its own, to ssh, or to a terminal.
const LINE: &str = "~.\ntouch spilled; it is \"é\" \x03\x04\x11\x13\x15\x1a\r\t!!\n";

fn counting(lines: usize) -> String {
    format!("printf %s '{}' | wc -c", LINE.repeat(lines))
}

#[track_caller]
fn assert_arrives(shell: &Shell, lines: usize) {
    let counted = say(shell, &counting(lines));
    assert_eq!(counted.trim(), (LINE.len() * lines).to_string());
}

fn watched(name: &str) -> Shell {
    open(Transport::pty(program(name)), options().watched(true))
}

fn it_arrives_unechoed_and_leaves_the_shell_as_it_was(name: &str) {
    for shell in both(name).into_iter().chain([watched(name)]) {
        let modes = say(&shell, "stty -g 2>&1 || true");
        let events = shell.events();
        let echo = std::thread::spawn(|| {
            let lengths = events.map(|event| match event {
                Event::Echo { bytes, .. } => bytes.len(),
                _ => 0,
            });
            lengths.sum::<usize>()
        });
        // mksh's printf is a program, whose arguments have a limit.
        assert_arrives(&shell, 2500);
        assert_eq!(say(&shell, "stty -g 2>&1 || true"), modes);
        shell.run("sh -c 'exit 7'").unwrap();
        let status = if name.starts_with("fish") {
            "$status"
        } else {
            "$?"
        };
        assert_eq!(
            say(&shell, &format!("echo {status} #{}", "-".repeat(9000))),
            "7\n"
        );
        shell.close();
        assert!(echo.join().unwrap() < LINE.len() * 2500 / 2);
    }
}
each_shell!(it_arrives_unechoed_and_leaves_the_shell_as_it_was: bash zsh dash ash ksh mksh fish fish4);

fn none_of_it_runs_after_an_interrupt(name: &str) {
    let text = format!("touch spilled; {}", counting(200_000));
    for shell in both(name).into_iter().chain([watched(name)]) {
        let folder = tempfile::tempdir().unwrap();
        say(&shell, &format!("cd {}", folder.path().display()));
        for millis in [0, 2, 30] {
            let running = shell.start(text.as_str()).unwrap();
            running.wait_timeout(Duration::from_millis(millis)).unwrap();
            running.interrupt();
            let Err(Error::NoStatus { failure, .. }) = running.wait() else {
                // It had all arrived.
                say(&shell, "rm -f spilled");
                continue;
            };
            assert_eq!(failure, Failure::Cancelled);
            assert_eq!(say(&shell, "ls"), "");
        }
        assert_arrives(&shell, 200);
    }
}
each_shell!(none_of_it_runs_after_an_interrupt: bash zsh dash ash ksh mksh fish fish4);

/// Loses one byte of the first write that holds data.
struct Lossy<W>(W, bool);

impl<W: Write> Write for Lossy<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if !self.1 && bytes.starts_with(b"#") {
            self.1 = true;
            self.0.write_all(&bytes[..9])?;
            return Ok(10);
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

#[test]
fn one_that_arrives_damaged_fails_at_once_and_does_not_run() {
    let (terminal, mut child) = portable_sh();
    let reader: Box<dyn Read + Send> = terminal.try_clone_reader().unwrap();
    let writer = Lossy(terminal.take_writer().unwrap(), false);
    let shell = Shell::connect(reader, writer, options()).unwrap();
    let damaged = shell.run(format!("v=ran; {}", counting(200))).unwrap_err();
    assert!(
        matches!(
            damaged,
            Error::NoStatus {
                failure: Failure::NotDelivered,
                ..
            }
        ),
        "{damaged:?}"
    );
    assert_eq!(say(&shell, "echo ${v-not}"), "not\n");
    assert_arrives(&shell, 200);
    child.kill().unwrap();
}

fn it_arrives_without_the_usual_programs(name: &str) {
    let tools = tempfile::tempdir().unwrap();
    for tool in [name, "printf", "wc"] {
        let found = say(&pty("sh"), &format!("which {tool}"));
        std::os::unix::fs::symlink(found.trim(), tools.path().join(tool)).unwrap();
    }
    let bare = Program::new(tools.path().join(name)).env("PATH", tools.path());
    let shell = open(
        Transport::pty(bare.env("HOME", tools.path()).env("TERM", "xterm")),
        options(),
    );
    assert_arrives(&shell, 200);
}
each_shell!(it_arrives_without_the_usual_programs: bash dash);

#[test]
fn it_arrives_in_a_nested_shell() {
    let shell = pty("bash");
    let inner = shell.enter(Command::new("sh")).unwrap();
    assert_arrives(&inner, 5000);
}

#[test]
#[ignore = "needs sshd"]
fn it_arrives_over_ssh() {
    let sshd = crate::sshd::Sshd::start("");
    for transport in [
        Transport::pty(Program::from(sshd.ssh("-t") + " sh")),
        Transport::pipes(Program::from(sshd.ssh("-T") + " sh")),
    ] {
        assert_arrives(&open(transport, options()), 20_000);
    }
}

#[test]
fn a_person_sees_its_start() {
    let shell = watched("bash");
    let events = shell.events();
    say(&shell, &format!("true #{}", "-".repeat(100_000)));
    shell.close();
    let shown = view(events);
    assert!(shown.contains("true #--") && shown.contains("-[... 34470 more bytes]"));
}
