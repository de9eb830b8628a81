//! A client of `serve` that knows the protocol only as JSON.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::built::{PATIENCE, Process, eventually, example};

pub(crate) const BASH: &[&str] = &["--shell", "bash --norc --noprofile"];
pub(crate) const SH: &[&str] = &["--shell", "sh"];
pub(crate) const BASH_PIPES: &[&str] = &["--shell", "bash", "--transport", "pipes"];
pub(crate) const SH_PIPES: &[&str] = &["--shell", "sh", "--transport", "pipes"];
pub(crate) const TERMINALS: [&[&str]; 2] = [BASH, SH];
pub(crate) const PIPES: [&[&str]; 2] = [BASH_PIPES, SH_PIPES];
pub(crate) const ALL: [&[&str]; 4] = [BASH, SH, BASH_PIPES, SH_PIPES];

/// Runs until the test calls [`Serve::release`].
pub(crate) const HELD: &str = "until [ -e go ]; do sleep 0.05; done";

pub(crate) struct Serve {
    pub(crate) process: Process,
    /// Without a buffer, so that a test that does not ask is a client that does not read.
    lines: Receiver<String>,
    pub(crate) seen: Vec<Value>,
    home: TempDir,
}

impl Serve {
    pub(crate) fn start(args: &[&str]) -> Self {
        println!("serve {args:?}");
        let home = TempDir::new().unwrap();
        let mut command = example("serve", home.path());
        command.args(args).env("PS1", "ready> ");
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = sync_channel(0);
        std::thread::spawn(move || {
            let mut lines = stdout.lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Self {
            process: Process(child),
            lines,
            seen: Vec::new(),
            home,
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.home.path().canonicalize().unwrap().join(name)
    }

    /// Waits for a command to write a whole line to this file.
    pub(crate) fn read_file(&self, name: &str) -> String {
        eventually(name, || {
            let text = std::fs::read_to_string(self.path(name)).ok();
            text.filter(|text| text.ends_with('\n'))
        })
    }

    pub(crate) fn release(&self) {
        std::fs::write(self.path("go"), "").unwrap();
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let stdin = self.process.0.stdin.as_mut().unwrap();
        stdin.write_all(bytes.as_ref()).unwrap();
    }

    /// Sends to the shell `s`, unless the message names another.
    pub(crate) fn send(&mut self, mut message: Value) {
        if message.get("sessionId").is_none() {
            message["sessionId"] = json!("s");
        }
        self.write(format!("{message}\n"));
    }

    pub(crate) fn command(&mut self, id: &str, command: &str) {
        self.send(json!({"type": "command", "commandId": id, "command": command}));
    }

    /// Starts a command, and waits for its time-out. On a slow machine the time can run out before the
    /// command starts, and it is then sent again with more.
    #[track_caller]
    pub(crate) fn time_out(&mut self, id: &str, command: &str) {
        for limit in (0..10).map(|step| 50.5 * f64::from(1 << step)) {
            self.send(
                json!({"type": "command", "commandId": id, "command": command, "timeoutMs": limit}),
            );
            let error = self.expect("error");
            assert_eq!(error["commandId"], id);
            if error["code"] != "queue-timeout" {
                return assert_eq!(error["code"], "timeout");
            }
        }
        panic!("the command never started");
    }

    pub(crate) fn close_stdin(&mut self) {
        self.process.0.stdin = None;
    }

    /// Closes the reading end of stdout, once the next line has come.
    pub(crate) fn close_stdout(&mut self) {
        self.lines = sync_channel(0).1;
    }

    #[track_caller]
    fn receive(&mut self, deadline: Instant) -> Option<Value> {
        let patience = deadline.checked_duration_since(Instant::now());
        match self
            .lines
            .recv_timeout(patience.expect("a flood without the awaited message"))
        {
            Ok(line) => self.seen.push(serde_json::from_str(&line).unwrap()),
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => panic!("silence after {:?}", self.last()),
        }
        self.seen.last().cloned()
    }

    fn last(&self) -> &[Value] {
        &self.seen[self.seen.len().saturating_sub(5)..]
    }

    /// Reads on, up to the first message that fits.
    #[track_caller]
    pub(crate) fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        while let Some(message) = self.receive(deadline) {
            if fits(&message) {
                return message;
            }
        }
        panic!("serve ended after {:?}", self.last());
    }

    /// The next message that tells of more than progress, which must be of this type.
    #[track_caller]
    pub(crate) fn expect(&mut self, kind: &str) -> Value {
        let is_progress = |m: &Value| m["type"] == "output" || m["type"] == "awaiting-input";
        let message = self.until(|m| m["type"] == kind || !is_progress(m));
        assert_eq!(message["type"], kind, "{message}");
        message
    }

    #[track_caller]
    pub(crate) fn expect_error(&mut self, code: &str, id: Option<&str>) -> String {
        let error = self.expect("error");
        assert_eq!(error["code"], code, "{error}");
        assert_eq!(error["commandId"].as_str(), id, "{error}");
        error["error"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn exit_code(&mut self, id: &str) -> i64 {
        let complete = self.expect("command-complete");
        assert_eq!(complete["commandId"], id);
        complete["exitCode"].as_i64().unwrap()
    }

    /// Runs a command that must succeed, and gives its output with plain line ends.
    #[track_caller]
    pub(crate) fn run(&mut self, command: &str) -> String {
        let id = format!("run{}", self.seen.len());
        self.command(&id, command);
        assert_eq!(self.exit_code(&id), 0, "{command}");
        self.output(&id)
    }

    #[track_caller]
    pub(crate) fn await_text(&mut self, text: &str) {
        while !self.text(|_| true).contains(text) {
            self.until(|_| true);
        }
    }

    pub(crate) fn read_to_end(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        while self.receive(deadline).is_some() {}
    }

    pub(crate) fn output(&self, id: &str) -> String {
        self.text(|m| m["commandId"] == id).replace("\r\n", "\n")
    }

    /// The data of the `output` messages that fit.
    pub(crate) fn text(&self, fits: impl Fn(&Value) -> bool) -> String {
        let outputs = self
            .seen
            .iter()
            .filter(|m| m["type"] == "output" && fits(m));
        outputs.map(|m| m["data"].as_str().unwrap()).collect()
    }
}
