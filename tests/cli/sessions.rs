//! Named sessions: `run`, `put`, `get` and `mcp` with `--session`, and `sessions`, `join` and `close`.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::built::{Process, assert_ends, eventually};
use crate::client::{Client, assert_has, assert_refused, text};
use crate::sshd::Sshd;
use crate::{exitmark, fails, succeeds};

/// The session `work` of one home folder. A host ends by itself when that folder is deleted.
struct Work<'a>(&'a Path);

impl Work<'_> {
    fn command(&self, args: &[&str]) -> Command {
        exitmark(self.0, &[&["run", "--session", "work"], args].concat())
    }

    fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    #[track_caller]
    fn say(&self, args: &[&str]) -> String {
        let args = [&["run", "--session", "work"], args].concat();
        String::from_utf8(succeeds(self.0, &args)).unwrap()
    }

    fn listed(&self) -> String {
        String::from_utf8(succeeds(self.0, &["sessions"])).unwrap()
    }

    fn host(&self) -> String {
        self.listed().split('\t').nth(1).unwrap().to_owned()
    }

    fn folder(&self) -> PathBuf {
        let mut machines = fs::read_dir(self.0.join(".local/state/exitmark")).unwrap();
        machines.next().unwrap().unwrap().path()
    }

    /// Starts a command that sleeps, and gives its client and the sleeper's process id.
    fn sleep(&self) -> (Process, String) {
        let mut command = self.command(&["sh -c 'echo $$; exec sleep 600'"]);
        command.stdin(Stdio::null()).stderr(Stdio::piped());
        let mut client = Process(command.spawn().unwrap());
        let mut line = [0; 32];
        let length = client.0.stdout.as_mut().unwrap().read(&mut line).unwrap();
        (
            client,
            String::from_utf8_lossy(&line[..length]).into_owned(),
        )
    }
}

fn kill(signal: &str, pid: impl std::fmt::Display) {
    let kill = format!("kill -{signal} {pid}");
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_session_lasts_until_it_is_closed() {
    let home = TempDir::new().unwrap();
    let work = Work(home.path());
    let job = work.say(&["cd /usr; v=5; sleep 600 & echo $!"]);
    let failed = work.run(&[r#"echo "$PWD $v"; (exit 3)"#, "echo no"]);
    assert_eq!(
        (&*failed.stdout, failed.status.code()),
        (&b"/usr 5\n"[..], Some(3))
    );
    for slip in ["exit 4", "set -eu; echo $NOPE", "set -e; false; echo no"] {
        let slipped = work.run(&[slip]);
        assert!(
            !slipped.status.success() && slipped.stdout.is_empty(),
            "{slipped:?}"
        );
        assert_eq!(work.say(&["echo $v"]), "5\n");
    }
    assert_eq!(work.say(&["trap 'v=6' EXIT", "echo $v"]), "6\n");
    let other = succeeds(home.path(), &["run", "--session", "z", "echo [$v]"]);
    assert_eq!(other, b"[]\n");
    assert_eq!(work.listed().lines().count(), 2);

    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let socket = work.folder().join("work");
    assert!(fs::metadata(&socket).unwrap().file_type().is_socket());
    assert_eq!((mode(&work.folder()), mode(&socket)), (0o700, 0o600));

    succeeds(home.path(), &["close", "work"]);
    assert_ends(job.lines().last().unwrap());
    assert!(work.listed().starts_with("z\t") && !socket.exists());
    fails(home.path(), &["close", "work"], "no session named work");
    fails(home.path(), &["join", "work"], "no session named work");

    let host = work.host();
    drop(home);
    assert_ends(&host);
}

#[test]
fn a_command_has_the_callers_streams() {
    let home = TempDir::new().unwrap();
    let work = Work(home.path());
    let apart = work.run(&["test -t 1 || echo out; echo err >&2; cat"]);
    assert_eq!(apart.stdout, b"out\n");
    assert!(apart.stderr.starts_with(b"err\n"), "{apart:?}");

    let bytes = Vec::from_iter((0..300_000_u32).map(|n| (n * 7 % 256) as u8));
    fs::write(home.path().join("in"), &bytes).unwrap();
    let input = fs::File::open(home.path().join("in")).unwrap();
    assert!(work.command(&["cat"]).stdin(input).output().unwrap().stdout == bytes);

    let line: Value = serde_json::from_str(&work.say(&["--json", "echo a; echo b >&2"])).unwrap();
    assert_has(
        &line,
        json!({"exitCode": 0, "output": "a\n", "stderr": "b\n"}),
    );
    assert_eq!(
        work.run(&["--timeout", "0.5", "sleep 600"]).status.code(),
        Some(124)
    );
}

#[test]
fn a_caller_that_is_interrupted_or_killed_leaves_the_shell_free() {
    let home = TempDir::new().unwrap();
    let work = Work(home.path());
    work.say(&["v=kept"]);
    for (signal, code) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
        let (mut client, sleeper) = work.sleep();
        kill(signal, client.0.id());
        assert_eq!(client.wait().code(), code);
        assert_ends(&sleeper);
        assert_eq!(work.say(&["echo $v"]), "kept\n");
    }
}

#[test]
fn calls_that_start_one_name_at_once_get_one_session() {
    // This home is too long for a socket's address.
    let root = TempDir::new().unwrap();
    let home = root.path().join("h".repeat(100));
    fs::create_dir(&home).unwrap();
    let work = Work(&home);
    let shells = std::thread::scope(|scope| {
        let calls = [(); 6].map(|()| scope.spawn(|| work.say(&["echo $$ $PWD"])));
        calls.map(|call| call.join().unwrap())
    });
    assert!(shells.iter().all(|it| *it == shells[0]), "{shells:?}");
    assert!(shells[0].ends_with("hhh\n"), "{shells:?}");
}

#[test]
fn a_killed_host_is_reported_once_and_leaves_nothing() {
    let home = TempDir::new().unwrap();
    let work = Work(home.path());
    let (mut client, sleeper) = work.sleep();
    let host = work.host();
    kill("KILL", &host);
    assert_eq!(client.wait().code(), Some(125));
    assert_ends(&host);
    assert_ends(&sleeper);
    fails(
        home.path(),
        &["run", "--session", "work", "touch ran"],
        "was killed",
    );
    assert!(work.listed().is_empty() && !home.path().join("ran").exists());
    assert_eq!(work.say(&["echo new"]), "new\n");
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let home = TempDir::new().unwrap();
    let work = Work(home.path());
    let run_in = |shell| ["run", "--session", "work", "--shell", shell, "touch ran"];
    fails(home.path(), &run_in("/nope/sh"), "/nope/sh");
    assert_eq!(work.listed(), "");
    work.run(&["exec true"]);
    let next = work.run(&["true"]);
    assert!(
        String::from_utf8_lossy(&next.stderr).contains("restarted"),
        "{next:?}"
    );
    fails(home.path(), &run_in("sh"), "another --shell");
    let bad_name = exitmark(home.path(), &["close", "../work"])
        .output()
        .unwrap();
    assert_eq!(bad_name.status.code(), Some(2));
    fs::set_permissions(work.folder(), fs::Permissions::from_mode(0o755)).unwrap();
    fails(home.path(), &["sessions"], "other users can reach it");
    assert!(!home.path().join("ran").exists());
}

fn assert_copies_files(home: &Path, there: &Path) {
    let bytes = Vec::from_iter((0..200_000_u32).map(|n| (n * 13 % 256) as u8));
    fs::write(home.join("data"), &bytes).unwrap();
    Work(home).say(&[&format!("cd {}", there.display())]);
    succeeds(home, &["put", "--session", "work", "data"]);
    assert!(fs::read(there.join("data")).unwrap() == bytes);
    assert!(succeeds(home, &["get", "--session", "work", "data", "-"]) == bytes);
    fails(home, &["get", "--session", "work", "missing"], "missing");
    assert_eq!(Work(home).say(&["ls -A"]), "data\n");
}

#[test]
fn files_go_to_the_sessions_folder() {
    let (home, there) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    assert_copies_files(home.path(), there.path());
}

#[test]
#[ignore = "needs sshd"]
fn a_person_answers_the_login_of_a_remote_session() {
    let sshd = Sshd::start("open sesame");
    let (home, there) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let start = [
        "run",
        "--session",
        "work",
        "--shell",
        &sshd.ssh("-tt"),
        "true",
    ];
    fails(home.path(), &start, "exitmark join");
    let mut person = Person::join(home.path());
    person.sees("passphrase");
    person.types("open sesame\r");
    person.sees("$ ");
    person.leaves();
    assert_ne!(Work(home.path()).say(&["echo $SSH_CONNECTION"]), "\n");
    assert_copies_files(home.path(), there.path());
}

#[test]
#[ignore = "needs sshd"]
fn a_remote_session_without_a_terminal_takes_files() {
    let sshd = Sshd::start("");
    let (home, there) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    Work(home.path()).say(&["--shell", &sshd.ssh("-T"), "true"]);
    assert_copies_files(home.path(), there.path());
}

#[test]
fn a_person_watches_a_model_and_types_the_password_that_it_never_sees() {
    let mut client = Client::start(&["--session", "work", "--allow", "read,echo"]);
    let home = client.home.path().to_owned();
    let asks = client.run("read -rsp 'Password: ' word; echo got $word");
    let mut person = Person::join(&home);
    person.sees("word\r\nPassword: ");
    person.types("tangerine\r");
    let done = client.call("read", json!({"id": asks["id"], "until": "never"}));
    assert_has(&done, json!({"exitCode": 0, "output": "got [secret]\n"}));

    person.types("mine=$((6 * 7)); echo is $mine\r");
    person.sees("is 42\r\n$ ");
    person.leaves();
    assert_eq!(client.say("echo $mine"), "42\n");
    assert_refused(&client.run("touch ran"), "allow-list");
    assert!(!text(&client.call("jobs", json!({}))["text"]).contains("mine"));

    drop(client.process.0.stdin.take());
    assert!(client.process.wait().success());
    assert_eq!(Work(&home).say(&["echo $mine"]), "42\n");
}

/// `exitmark join work` on a terminal.
struct Person {
    child: Box<dyn portable_pty::Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    seen: Arc<Mutex<Vec<u8>>>,
}

impl Person {
    fn join(home: &Path) -> Self {
        let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_exitmark"));
        command.args(["join", "work"]);
        command.env_clear();
        command.env("HOME", home);
        let seen = Arc::<Mutex<Vec<u8>>>::default();
        let (mut screen, filled) = (terminal.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut piece) {
                filled.lock().unwrap().extend(&piece[..count]);
            }
        });
        Self {
            child: terminal.slave.spawn_command(command).unwrap(),
            keyboard: terminal.master.take_writer().unwrap(),
            seen,
        }
    }

    #[track_caller]
    fn sees(&self, words: &str) {
        let has_words = || String::from_utf8_lossy(&self.seen.lock().unwrap()).contains(words);
        eventually(words, || has_words().then_some(()));
    }

    fn types(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn leaves(mut self) {
        self.types("\x1d");
        assert!(eventually("join to end", || self.child.try_wait().unwrap()).success());
    }
}

#[test]
fn the_completions_and_the_version_are_printed() {
    let home = TempDir::new().unwrap();
    let script = succeeds(home.path(), &["completions", "bash"]);
    let ask = "COMP_WORDS=(exitmark run --ses) COMP_CWORD=2; _exitmark exitmark --ses run; echo $COMPREPLY";
    let script = format!("{}\n{ask}", String::from_utf8(script).unwrap());
    let completed = Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(completed.stdout, b"--session\n");
    let version = format!("exitmark {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(succeeds(home.path(), &["--version"]), version.as_bytes());
}

#[test]
fn the_first_example_of_the_manual_works() {
    let page = include_str!("../../docs/sessions.md");
    let example = page
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("sh")
        .unwrap();
    let script = format!("exitmark() {{ \"$0\" \"$@\"; }}{example}");
    let home = TempDir::new().unwrap();
    let mut shell = crate::built::program("sh", home.path());
    shell.args(["-ec", &script, env!("CARGO_BIN_EXE_exitmark")]);
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(output.stdout, b"hello from /usr\n");
}
