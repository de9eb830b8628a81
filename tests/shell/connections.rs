//! Shells over a caller's own connection, blocking and async.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Connection, Error, Shell, Signal, Status};
use rustix::process::{Pid, kill_process_group};

use crate::interactive::expect;
use crate::shells::{PATIENCE, eventually, exists, kill, options, portable_sh, say};

fn piped(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command
        .args(words)
        .process_group(0)
        .env("HISTFILE", "/dev/null");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// A test run that was started in the background ignores SIGINT, and a shell would inherit that.
fn far_shell(name: &str) -> Command {
    piped(&format!("env --default-signal {name}"))
}

fn streams_of(child: &mut Child) -> Connection {
    Connection::new(child.stdout.take().unwrap(), child.stdin.take().unwrap())
        .stderr(child.stderr.take().unwrap())
}

fn signal_group(leader: u32, signal: Signal) {
    let signal = rustix::process::Signal::from_named_raw(signal.number()).unwrap();
    let _ = kill_process_group(Pid::from_raw(leader as i32).unwrap(), signal);
}

/// Every part but a terminal.
fn whole(name: &str) -> Shell {
    let mut child = far_shell(name).spawn().unwrap();
    let leader = child.id();
    let connection = streams_of(&mut child)
        .on_signal(move |signal| signal_group(leader, signal))
        .exit_status(move || child.wait().unwrap().into());
    Shell::over(connection, options()).unwrap()
}

fn stderr_stays_apart_and_an_exit_has_its_status(name: &str) {
    for code in [0, 6] {
        let shell = whole(name);
        let outcome = shell
            .run(format!("echo out; echo err >&2; exit {code}"))
            .unwrap();
        assert_eq!(
            (outcome.bytes(), outcome.stderr().bytes(), outcome.status()),
            (&b"out\n"[..], &b"err\n"[..], Status::Code(code))
        );
        assert_eq!(shell.close(), Status::Code(code));
    }
}
each_shell!(stderr_stays_apart_and_an_exit_has_its_status: bash sh zsh ksh);

fn a_clean_exit_needs_only_a_reader_and_a_writer(name: &str) {
    for (command, code) in [("exit 0", 0), ("exit", 0), ("exit 3", 3)] {
        let mut child = far_shell(name).spawn().unwrap();
        let (reader, writer) = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        let shell = Shell::connect(reader, writer, options()).unwrap();
        let status = shell.run(command).map(|outcome| outcome.status());
        assert_eq!(status.ok(), Some(Status::Code(code)), "{command}");
        child.wait().unwrap();
    }
}
each_shell!(a_clean_exit_needs_only_a_reader_and_a_writer: bash sh zsh mksh);

#[test]
fn the_far_end_tells_of_a_shell_that_could_not() {
    let killed = whole("sh").run("printf last; kill -9 $$").unwrap();
    assert_eq!(
        (killed.status(), killed.bytes()),
        (Status::Signal(Signal::KILL), &b"last"[..])
    );
}

fn a_signal_interrupts_without_a_terminal(name: &str) {
    let shell = whole(name);
    let mut running = shell
        .start("v=kept; sh -c 'echo up; exec sleep 100'; v=lost")
        .unwrap();
    expect(&mut running, "up\n");
    running.interrupt();
    let outcome = running.wait().unwrap();
    assert_eq!(outcome.status().code(), Some(130), "{outcome:?}");
    assert_eq!(say(&shell, "echo $v"), "kept\n");
}
each_shell!(a_signal_interrupts_without_a_terminal: bash sh);

#[test]
fn a_command_finds_the_size_that_was_set_before_it() {
    let (master, mut child) = portable_sh();
    let (reader, writer) = (
        master.try_clone_reader().unwrap(),
        master.take_writer().unwrap(),
    );
    let connection = Connection::new(reader, writer)
        .terminal(true)
        .on_resize(move |cols, rows| {
            std::thread::sleep(Duration::from_millis(50));
            let size = portable_pty::PtySize {
                cols,
                rows,
                ..Default::default()
            };
            master.resize(size).unwrap();
        });
    let shell = Shell::over(connection, options()).unwrap();
    for (cols, rows, seen) in [(100, 30, "30 100\n"), (0, 0, "2 10\n")] {
        shell.resize(50, 50).unwrap();
        shell.resize(cols, rows).unwrap();
        assert_eq!(say(&shell, "stty size"), seen);
    }
    say(&shell, "exit");
    child.wait().unwrap();
}

#[test]
fn closing_hangs_up_and_then_kills() {
    let shell = whole("sh");
    let pid = say(&shell, "trap '' HUP; echo $$");
    let mut running = shell.start("echo up; sleep 100").unwrap();
    expect(&mut running, "up\n");
    assert_eq!(shell.close(), Status::Unknown);
    assert!(matches!(
        running.wait(),
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));
    eventually("it is killed", || !exists(&pid));
}

#[test]
fn an_exit_is_seen_though_a_job_holds_the_streams() {
    let shell = whole("sh");
    // The job must outlive the hang-up that follows the shell's end.
    let job = say(&shell, "trap '' HUP; sleep 100 & echo $!");
    assert_eq!(shell.run("exit 6").unwrap().status(), Status::Code(6));
    shell.close();
    kill(&job);
}

/// Passes output on in small pieces, with a pause before each.
struct Slow<R>(R);

impl<R: Read> Read for Slow<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        std::thread::sleep(Duration::from_millis(50));
        self.0.read(&mut buffer[..500])
    }
}

#[test]
fn output_that_trails_the_status_is_not_lost() {
    let mut child = far_shell("sh").spawn().unwrap();
    let connection = Connection::new(
        Slow(child.stdout.take().unwrap()),
        child.stdin.take().unwrap(),
    )
    .exit_status(move || child.wait().unwrap().into());
    let shell = Shell::over(connection, options()).unwrap();
    let outcome = shell.run("head -c 30000 /dev/zero; exit 6").unwrap();
    assert_eq!(
        (outcome.bytes().len(), outcome.status()),
        (30_000, Status::Code(6))
    );
}

#[test]
fn a_reader_that_lags_holds_the_far_end_up_and_loses_nothing() {
    let (shell, folder) = (whole("bash"), tempfile::tempdir().unwrap());
    let done = folder.path().join("done");
    let command = format!("head -c 20000000 /dev/zero; touch {}", done.display());
    let running = shell.start(command).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    assert!(!done.exists());
    let mut all = Vec::new();
    assert!(running.copy_to(&mut all).unwrap().success());
    assert_eq!(all.len(), 20_000_000);
    let long = format!("v={}; echo ${{#v}}", "x".repeat(300_000));
    assert_eq!(say(&shell, &long), "300000\n");
}

struct Faulty;

impl Read for Faulty {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("a fault in the caller's reader")
    }
}

impl Write for Faulty {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        panic!("a fault in the caller's writer")
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_panic_in_any_part_hangs_nothing() {
    let (silent, _other_end) = UnixStream::pair().unwrap();
    let silent = || silent.try_clone().unwrap();
    for connection in [
        Connection::new(Faulty, io::sink()),
        Connection::new(silent(), Faulty),
        Connection::new(silent(), io::sink()).exit_status(|| panic!("a fault in the wait")),
    ] {
        let error = Shell::over(connection, options())
            .unwrap()
            .run("true")
            .unwrap_err();
        assert!(
            matches!(
                error,
                Error::Handshake(exitmark::session::HandshakeError::Exited { .. })
            ),
            "{error}"
        );
    }
    let mut child = far_shell("sh").spawn().unwrap();
    let connection = streams_of(&mut child).on_resize(|_, _| panic!("a fault in the resize"));
    let shell = Shell::over(connection, options()).unwrap();
    shell.resize(100, 30).unwrap();
    assert_eq!(say(&shell, "echo on"), "on\n");
    drop(shell);
    child.wait().unwrap();
}

#[test]
fn a_writer_that_blocks_holds_up_neither_a_signal_nor_closing() {
    struct Stuck(mpsc::Receiver<()>);
    impl Write for Stuck {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            self.0.recv().map(|()| 0).map_err(io::Error::other)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let ((_release, stuck), (tell, signals)) = (mpsc::channel(), mpsc::channel());
    let (silent, _other_end) = UnixStream::pair().unwrap();
    let connection =
        Connection::new(silent, Stuck(stuck)).on_signal(move |signal| tell.send(signal).unwrap());
    let shell = Shell::over(connection, options()).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(shell.close(), Status::Unknown);
    assert_eq!(signals.iter().collect::<Vec<_>>(), [Signal::HUP]);
}

#[cfg(feature = "async")]
mod asynchronous {
    use exitmark::Regex;
    use exitmark::tokio::{Connection, Shell};
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn every_part_works_as_it_does_blocking() {
        let mut child = tokio::process::Command::from(far_shell("bash"))
            .spawn()
            .unwrap();
        let (leader, (tell, sizes)) = (child.id().unwrap(), mpsc::channel());
        let connection = Connection::new(child.stdout.take().unwrap(), child.stdin.take().unwrap())
            .stderr(child.stderr.take().unwrap())
            .on_resize(move |cols, rows| {
                let tell = tell.clone();
                async move {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    tell.send((cols, rows)).unwrap();
                }
            })
            .on_signal(move |signal| async move { signal_group(leader, signal) })
            .exit_status(async move { child.wait().await.unwrap().into() });
        let shell = Shell::over(connection, options()).unwrap();
        shell.ready().await.unwrap();
        shell.resize(100, 30).unwrap();
        let outcome = shell.run("echo out; echo err >&2").await.unwrap();
        assert_eq!(
            [outcome.text(), outcome.stderr().text()],
            ["out\n", "err\n"]
        );
        assert_eq!(sizes.try_recv(), Ok((100, 30)));

        let running = shell.start("sh -c 'echo up; exec sleep 100'").unwrap();
        running
            .wait_for(&Regex::new("up\n").unwrap(), PATIENCE)
            .await
            .unwrap();
        running.interrupt();
        assert_eq!(running.wait().await.unwrap().status().code(), Some(130));
        let killed = shell.run("kill -9 $$").await.unwrap();
        assert_eq!(killed.status(), Status::Signal(Signal::KILL));
    }

    #[tokio::test]
    async fn closing_lets_go_of_a_stream_that_takes_nothing() {
        let (ours, mut theirs) = tokio::io::duplex(8);
        let (reader, writer) = tokio::io::split(ours);
        let shell = Shell::connect(reader, writer, options()).unwrap();
        theirs.read_u8().await.unwrap();
        assert_eq!(shell.close().await, Status::Unknown);
        let mut rest = Vec::new();
        let end = tokio::time::timeout(PATIENCE, theirs.read_to_end(&mut rest)).await;
        assert!(end.unwrap().is_ok());
    }
}
