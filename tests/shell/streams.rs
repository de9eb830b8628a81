//! Streamed input and stderr kept apart, on every kind of link.

use std::fs::DirEntry;
use std::io::{self, Read};

use exitmark::session::Refusal;
use exitmark::{Command, Error, InputStream, Regex, Shell, Transport};

use crate::shells::{PATIENCE, both, eventually, open, options, pty, say, stop};
use crate::sshd::Sshd;

fn random(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(21);
    (0..length).map(|_| random.u8(..)).collect()
}

fn stream(bytes: impl Into<Vec<u8>>) -> InputStream {
    InputStream::from_reader(io::Cursor::new(bytes.into())).unwrap()
}

fn apart(text: &str) -> Command {
    Command::new(text).separate_stderr(true)
}

fn takes_a_stream(shell: &Shell, is_fish: bool) {
    let folder = tempfile::tempdir().unwrap();
    let (file, bytes) = (folder.path().join("f"), random(3_000_000));
    let copy = Command::new(format!("cat >{}; cd /usr", file.display()));
    let copied = shell.run(copy.stdin_stream(&stream(&bytes[..]))).unwrap();
    assert_eq!((copied.text().as_str(), copied.success()), ("", true));
    assert!(std::fs::read(&file).unwrap() == bytes);
    assert_eq!(say(shell, "pwd"), "/usr\n");

    // What one command leaves is there for the next, and none of it reaches the shell.
    let lines: String = (0..40_000).map(|n| format!("touch {n}\n")).collect();
    let shared = stream(lines.as_str());
    let run = |text: &str| shell.run(Command::new(text).stdin_stream(&shared)).unwrap();
    assert_eq!(run("sh -c 'exit 3'").status().code(), Some(3));
    let status = if is_fish { "echo $status" } else { "echo $?" };
    assert_eq!(run(status).text(), "3\n");
    assert_eq!(run("dd bs=1 count=8 2>/dev/null").text(), "touch 0\n");
    assert!(run("cat").bytes() == &lines.as_bytes()[8..]);
    assert_eq!(run("cat").text(), "");

    // Input that never ends holds nothing up, whether it flows or not.
    let endless = InputStream::from_reader(io::repeat(b'x')).unwrap();
    let head = shell.run(Command::new("head -c 3").stdin_stream(&endless));
    assert_eq!(head.unwrap().text(), "xxx");
    let silent = shell.run(Command::new("echo no").stdin_stream(&InputStream::new()));
    assert_eq!(silent.unwrap().text(), "no\n");

    let deaf = Command::new("sh -c 'head -c 1; echo; echo asleep; exec sleep 600'");
    let deaf = shell.start(deaf.stdin_stream(&endless)).unwrap();
    deaf.wait_for(&Regex::new("asleep").unwrap(), PATIENCE)
        .unwrap();
    let stopped = stop(&mut deaf.clone());
    assert!(!stopped.still_running() && !stopped.success());
    assert_eq!(say(shell, "echo free"), "free\n");
}

fn keeps_stderr_apart(shell: &Shell) {
    let both = shell.run(apart("echo out; printf 'e\\r\\nrr' >&2; cd /usr"));
    let both = both.unwrap();
    assert_eq!(both.bytes(), b"out\n");
    assert_eq!(both.stderr().bytes(), b"e\r\nrr");
    assert_eq!(say(shell, "pwd"), "/usr\n");

    let flood = shell.run(apart("sh -c 'seq 100000 >&2 & seq 100000; wait'"));
    let flood = flood.unwrap();
    let numbers: String = (1..=100_000).map(|n| format!("{n}\n")).collect();
    assert!(flood.bytes() == numbers.as_bytes());
    assert!(flood.stderr().bytes() == numbers.as_bytes());

    // A background process keeps the pipe open.
    let server = shell.run(apart("sh -c 'sleep 600 & echo $!; echo up >&2'"));
    let server = server.unwrap();
    assert_eq!(server.stderr().text(), "up\n");
    say(shell, &format!("kill {}", server.text()));

    let slow = shell.start(apart("sh -c 'echo slow >&2; exec sleep 600'"));
    let slow = slow.unwrap();
    slow.wait_for(&Regex::new("slow").unwrap(), PATIENCE)
        .unwrap();
    let stopped = stop(&mut slow.clone());
    assert!(!stopped.still_running() && !stopped.success());
    assert!(stopped.stderr().text().starts_with("slow\n"));

    let last = shell.run(apart("echo last >&2; exit 3")).unwrap();
    assert!(last.stderr().text().starts_with("last\n"), "{last:?}");
}

fn streamed_input(name: &str) {
    for shell in both(name) {
        takes_a_stream(&shell, name.starts_with("fish"));
    }
}
each_shell!(streamed_input: bash sh zsh ash ksh mksh fish fish4);

fn stderr_apart(name: &str) {
    keeps_stderr_apart(&pty(name));
}
each_shell!(stderr_apart: bash sh zsh ash ksh mksh fish fish4);

#[test]
#[ignore = "needs sshd"]
fn both_work_over_ssh_with_and_without_a_terminal() {
    let sshd = Sshd::start("");
    for transport in [
        Transport::pty(sshd.ssh("-tt")),
        Transport::pipes(sshd.ssh("-tt")),
        Transport::pipes(sshd.ssh("-T")),
    ] {
        let shell = open(transport, options());
        takes_a_stream(&shell, false);
        keeps_stderr_apart(&shell);
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_command_may_empty_the_temporary_folder() {
    let sshd = Sshd::start("");
    for flag in ["-tt", "-T"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().display();
        let shell = open(Transport::pipes(sshd.ssh(flag)), options());
        say(&shell, &format!("export TMPDIR={path}"));
        // The helper inherits these descriptors, and uses the same numbers for its own pipes.
        let log = tempfile::NamedTempFile::new().unwrap();
        let open_log = format!("exec 6>>{} 7>&6; echo mine >&6", log.path().display());
        say(&shell, &open_log);

        let text = format!("rm -rf {path}/*; cat; echo err >&2");
        let outcome = shell.run(apart(&text).stdin_stream(&stream("in")));
        let outcome = outcome.unwrap();
        assert_eq!([outcome.text(), outcome.stderr().text()], ["in", "err\n"]);

        // Unlike `rm *`, this removes the hidden folder of our named pipes too.
        let purge = format!("find {path} -mindepth 1 -delete");
        let purged = shell.run(apart(&format!("cat; {purge}")).stdin_stream(&stream("in")));
        assert_eq!(purged.unwrap().text(), "in");
        let results = shell.run_batch([apart(&purge), apart("echo next >&2")]);
        let next = results.unwrap().pop().unwrap().unwrap();
        assert!(
            next.success() && next.stderr().text() == "next\n",
            "{next:?}"
        );
        let setting = format!("TMPDIR={path}");
        eventually("the helper's processes are gone", || {
            !is_in_any_environment(&setting)
        });
        assert_eq!(std::fs::read_to_string(log.path()).unwrap(), "mine\n");
    }
}

fn is_in_any_environment(setting: &str) -> bool {
    let read = |entry: io::Result<DirEntry>| std::fs::read(entry.ok()?.path().join("environ")).ok();
    (std::fs::read_dir("/proc").unwrap().filter_map(read)).any(|all| {
        all.split(|&byte| byte == 0)
            .any(|it| it == setting.as_bytes())
    })
}

#[test]
fn both_work_in_a_nested_shell() {
    let outer = pty("bash");
    let inner = outer.enter("sh").unwrap();
    takes_a_stream(&inner, false);
    keeps_stderr_apart(&inner);
}

#[test]
fn a_source_that_fails_stops_the_command_and_is_no_end_of_input() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk has gone"))
        }
    }
    for shell in both("bash") {
        let input = InputStream::from_reader(b"half".chain(Broken)).unwrap();
        let outcome = shell.run(Command::new("cat >/dev/null && echo whole").stdin_stream(&input));
        let outcome = outcome.unwrap();
        assert!(outcome.interrupted() && !outcome.text().contains("whole"));
        assert_eq!(input.take_error().unwrap().to_string(), "the disk has gone");
    }
}

#[test]
fn keys_cannot_be_typed_into_a_stream() {
    let (shell, input) = (pty("bash"), InputStream::new());
    let cat = shell.start(Command::new("echo up; cat").stdin_stream(&input));
    let cat = cat.unwrap();
    cat.wait_for(&Regex::new("up").unwrap(), PATIENCE).unwrap();
    let refused = cat.send("x");
    assert!(matches!(
        refused,
        Err(Error::Refused(Refusal::InputIsStreamed))
    ));
    input.finish();
    assert_eq!(cat.wait().unwrap().text(), "up\n");
}
