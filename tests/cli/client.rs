//! A bare MCP client, which can do what the official ones hide.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::built::{PATIENCE, Process, eventually};

pub(crate) struct Client {
    pub(crate) process: Process,
    pub(crate) home: TempDir,
    /// The server's answer to `initialize`.
    pub(crate) greeting: Value,
    lines: Receiver<Value>,
    early: HashMap<u64, Value>,
    last_id: u64,
}

impl Client {
    pub(crate) fn start(args: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        let command = crate::exitmark(home.path(), &[&["mcp"], args].concat());
        Self::connect(command, home)
    }

    pub(crate) fn connect(mut command: std::process::Command, home: TempDir) -> Self {
        let mut process = Process(command.stdin(Stdio::piped()).spawn().unwrap());
        let stdout = BufReader::new(process.0.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            let mut lines = stdout.lines().map(Result::unwrap);
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut client = Self {
            process,
            home,
            greeting: Value::Null,
            lines,
            early: HashMap::new(),
            last_id: 0,
        };
        let hello = json!({
            "protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        let id = client.request("initialize", hello);
        client.greeting = client.response(id)["result"].take();
        client.notify("notifications/initialized", json!({}));
        client
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let stdin = self.process.0.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"method": method, "params": params}));
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    #[track_caller]
    pub(crate) fn response(&mut self, id: u64) -> Value {
        while !self.early.contains_key(&id) {
            let message = self.lines.recv_timeout(PATIENCE).unwrap();
            self.early.insert(message["id"].as_u64().unwrap(), message);
        }
        self.early.remove(&id).unwrap()
    }

    pub(crate) fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// An answer's fields, with its `text` and `isError` among them.
    #[track_caller]
    pub(crate) fn answer(&mut self, id: u64) -> Value {
        let mut result = self.response(id)["result"].take();
        let mut answer = result["structuredContent"].take();
        answer["text"] = result["content"][0]["text"].take();
        answer["isError"] = result["isError"].take();
        assert!(!answer.to_string().contains("__exitmark"), "{answer}");
        answer
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.answer(id)
    }

    #[track_caller]
    pub(crate) fn run(&mut self, command: &str) -> Value {
        self.call("run", json!({"command": command}))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub(crate) fn say(&mut self, command: &str) -> String {
        let answer = self.run(command);
        assert_has(&answer, json!({"state": "finished", "exitCode": 0}));
        text(&answer["output"]).to_owned()
    }

    /// Waits for a command to write a line to this file.
    #[track_caller]
    pub(crate) fn line_in(&self, name: &str) -> String {
        let read = || std::fs::read_to_string(self.home.path().join(name)).ok();
        eventually(name, || read().filter(|line| line.ends_with('\n')))
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
pub(crate) fn assert_has(answer: &Value, fields: Value) {
    for (name, wanted) in fields.as_object().unwrap() {
        assert_eq!(&answer[name], wanted, "{name} in {answer}");
    }
}

#[track_caller]
pub(crate) fn assert_says(answer: &Value, words: &str) {
    assert!(
        text(&answer["text"]).contains(words),
        "{words:?} in {answer}"
    );
}

#[track_caller]
pub(crate) fn assert_refused(answer: &Value, cause: &str) {
    assert_has(answer, json!({"state": "refused", "isError": true}));
    assert_says(answer, cause);
}
