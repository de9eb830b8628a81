//! `exitmark mcp` copes with what real clients do: extra arguments, a bare environment, bad messages.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tempfile::TempDir;

use crate::client::{Client, assert_has, assert_refused, text};

#[test]
fn an_added_argument_is_ignored_and_a_misspelt_one_is_not() {
    let mut client = Client::start(&[]);
    let added = json!({"command": "echo hi", "wait_for_previous": true, "wait_seconds": "30"});
    assert_has(&client.call("run", added), json!({"output": "hi\n"}));
    for (name, value, cause) in [
        ("backgroud", json!(true), "did you mean `background`"),
        ("waitSeconds", json!(1), "did you mean `wait_seconds`"),
        ("cwd", json!("/usr"), "use `cd`"),
        (
            "wait_seconds",
            json!("soon"),
            "`wait_seconds` must be a number",
        ),
    ] {
        let call = json!({"command": "touch ran", name: value});
        assert_refused(&client.call("run", call), cause);
    }
    assert_eq!(client.say("ls"), "");
}

#[test]
fn a_bare_environment_gets_a_locale_a_terminal_type_and_the_users_path() {
    let home = TempDir::new().unwrap();
    let tools = home.path().join("tools");
    fs::create_dir(&tools).unwrap();
    fs::write(tools.join("café"), "#!/bin/sh\necho found\n").unwrap();
    fs::set_permissions(tools.join("café"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(home.path().join(".profile"), "PATH=$HOME/tools:$PATH\n").unwrap();
    let mut command = crate::exitmark(home.path(), &["mcp", "--cwd", "~/tools"]);
    command.env_remove("LANG").current_dir("/");
    let mut client = Client::connect(command, home);
    assert_eq!(
        client.say("ls; café; echo $TERM"),
        "café\nfound\nxterm-256color\n"
    );
    assert_refused(&Client::start(&["--cwd", "/nope"]).run("true"), "/nope");
}

#[test]
fn a_message_that_cannot_be_parsed_gets_an_error_with_its_id() {
    let mut client = Client::start(&[]);
    let deep = "[".repeat(200) + &"]".repeat(200);
    let large = format!("\"{}\"", "x".repeat(17 << 20));
    for (id, command, cause) in [
        (101, r#""echo \ud83d""#, "invalid JSON"),
        (102, &deep, "invalid JSON"),
        (103, &large, "limit of 16777216 bytes"),
    ] {
        let params = format!(r#"{{"name":"run","arguments":{{"command":{command}}}}}"#);
        let line =
            format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":{id}}}"#);
        writeln!(client.process.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        let error = client.response(id)["error"].take();
        assert!(text(&error["message"]).contains(cause), "{error}");
    }
    assert_eq!(client.say("echo fine"), "fine\n");
}

#[cfg(target_os = "linux")]
fn peak_memory(client: &Client) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", client.process.0.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM"));
    line.unwrap()
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<usize>()
        .unwrap()
        * 1024
}

#[test]
#[cfg(target_os = "linux")]
fn a_message_of_many_small_objects_takes_little_memory() {
    let mut client = Client::start(&[]);
    client.say("true");
    let before = peak_memory(&client);
    let extra = vec![r#"{"a":100}"#; 400_000].join(",");
    let params = format!(r#"{{"name":"run","arguments":{{"command":"echo hi","x":[{extra}]}}}}"#);
    let line = format!(r#"{{"jsonrpc":"2.0","id":100,"method":"tools/call","params":{params}}}"#);
    writeln!(client.process.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    assert_has(&client.answer(100), json!({"output": "hi\n"}));
    assert!(peak_memory(&client) - before < 5 * line.len());
}

#[test]
fn a_client_that_reads_no_answers_is_not_read_from_either() {
    let home = TempDir::new().unwrap();
    let mut command = crate::exitmark(home.path(), &["mcp"]);
    let mut server =
        crate::built::Process(command.stdin(std::process::Stdio::piped()).spawn().unwrap());
    let mut stdin = server.0.stdin.take().unwrap();
    let (sent, count) = std::sync::mpsc::channel();
    // Each of these gets an error that repeats its id, so 500 of them would leave 50 MB unread.
    let line = format!("{{\"id\":\"{}\"}}\n", "x".repeat(100_000));
    std::thread::spawn(move || {
        (0..500)
            .map_while(|_| stdin.write_all(line.as_bytes()).ok())
            .try_for_each(|()| sent.send(()))
    });
    let pause = std::time::Duration::from_secs(1);
    assert!(std::iter::from_fn(|| count.recv_timeout(pause).ok()).count() < 100);
}

#[test]
fn the_check_in_the_manual_works() {
    let home = TempDir::new().unwrap();
    let mut command = crate::exitmark(home.path(), &["mcp"]);
    command.stdin(std::process::Stdio::piped());
    let mut server = crate::built::Process(command.spawn().unwrap());
    let page = include_str!("../../docs/mcp.md").lines();
    for message in page.filter(|line| line.starts_with(r#"{"jsonrpc""#)) {
        writeln!(server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    let stdout = std::io::BufReader::new(server.0.stdout.take().unwrap());
    let answer = std::io::BufRead::lines(stdout).nth(1).unwrap().unwrap();
    assert!(answer.contains(r#""output":"hello\n""#), "{answer}");
}
