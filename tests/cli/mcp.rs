//! `exitmark mcp`, used as it is meant to be.

use exitmark::Regex;
use serde_json::json;

use crate::built::{assert_ends, program};
use crate::client::{Client, assert_has, assert_refused, assert_says, text};
use crate::sshd::Sshd;

#[test]
#[ignore = "needs mcp-python and git"]
fn the_official_client_does_a_real_job() {
    let home = tempfile::tempdir().unwrap();
    let mut python = program("mcp-python", home.path());
    python.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/cli/real_job.py"
    ));
    let output = python.arg(env!("CARGO_BIN_EXE_exitmark")).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(output.stdout, b"Greet by name\n");
}

#[test]
fn an_answer_has_the_status_the_folder_and_clean_text() {
    let mut client = Client::start(&[]);
    client.say("cd /usr; greet() { printf '\\033[1m10%%\\r%s\\033[0m\\n' \"$1\"; }");
    let answer = client.run("greet héllo; (exit 3)");
    let fields = json!({
        "id": 2, "state": "finished", "exitCode": 3, "cwd": "/usr", "output": "héllo\n",
        "isError": false,
    });
    assert_has(&answer, fields);
    let shape =
        r"^\[Command 2 finished with exit code 3 after [\d.]+ s\]\n\[Folder: /usr\]\nhéllo\n$";
    assert!(
        Regex::new(shape).unwrap().is_match(text(&answer["text"])),
        "{answer}"
    );
    let counted = client.call("run", json!({"command": "wc -c", "stdin": "a\t$b"}));
    assert_eq!(text(&counted["output"]).trim(), "4");
}

#[test]
fn long_output_keeps_head_and_tail_and_the_rest_can_be_read() {
    let mut client = Client::start(&["--max-output", "1001"]);
    let gap = Regex::new(r"\[\.\.\. (\d+) bytes left out: .* id (\d+) and offset (\d+) \.\.\.\]\n")
        .unwrap();
    let lines: String = (1..=2000).map(|n| format!("{n}\n")).collect();
    for (command, whole) in [
        ("seq 2000", lines),
        ("printf '€%.0s' $(seq 2000)", "€".repeat(2000)),
    ] {
        let first = client.say(command);
        let tail = gap.split(&first).nth(1).unwrap();
        assert!(tail.len() > 400 && whole.ends_with(tail), "{first}");
        let (mut page, mut read) = (first.clone(), String::new());
        while let Some(found) = gap.captures(&page) {
            assert!(page.len() - found[0].len() <= 1002);
            let [id, offset] = [2, 3].map(|group| found[group].parse::<usize>().unwrap());
            read += &page[..offset - read.len()];
            let next = client.call("read", json!({"id": id, "offset": offset}));
            page = text(&next["output"]).to_owned();
        }
        assert_eq!(read + &page, whole);
    }
    assert_refused(&client.call("read", json!({"offset": 6001})), "6000 bytes");

    let flood = client.say("echo first; head -c 9000000 /dev/zero | tr '\\0' x; echo last");
    assert!(flood.starts_with("first\nxx") && flood.ends_with("xxlast\n"));
}

#[test]
fn questions_are_answered_and_passwords_hidden() {
    let mut client = Client::start(&[]);
    let asks = client.run("read -p 'Name: ' name; read -sp 'Word: ' word; echo $name $word");
    assert_has(
        &asks,
        json!({"state": "waiting-for-input", "prompt": "Name: ", "secret": false}),
    );
    let asks = client.call("send", json!({"text": "Ada\n", "wait_seconds": 60}));
    assert_says(&asks, "is waiting for a password at \"Word: \"");
    let done = client.call(
        "send",
        json!({"text": "hunter2", "secret": true, "wait_seconds": 60}),
    );
    assert_has(&done, json!({"exitCode": 0, "output": "Ada [secret]\n"}));
    assert_refused(
        &client.call("send", json!({"text": "touch typed\n"})),
        "finished",
    );

    client.run("read -t 1; echo $$ >pid; sleep 600");
    client.line_in("pid");
    crate::built::eventually("the wait to be over", || {
        (client.call("read", json!({"wait_seconds": 0}))["state"] == "running").then_some(())
    });
    assert!(!client.home.path().join("typed").exists());
}

#[test]
fn until_does_not_match_what_an_answer_has_given() {
    let mut client = Client::start(&[]);
    let asks = client.run("while read -p 'more> ' line; do sleep 0.3; echo got $line; done");
    assert_eq!(asks["output"], "more> ");
    let next = client.call(
        "send",
        json!({"text": "a\n", "until": "more>", "wait_seconds": 60}),
    );
    assert_eq!(next["output"], "a\ngot a\nmore> ");
}

#[test]
fn jobs_run_beside_commands_and_their_end_is_told() {
    let mut client = Client::start(&[]);
    client.say("word=up");
    let job = |command: &str| json!({"command": command, "background": true, "until": "^up$"});
    let server = client.call("run", job("echo $word; sleep 600"));
    assert_has(
        &server,
        json!({"id": 2, "state": "running", "output": "up\n"}),
    );
    client.call(
        "run",
        job("echo up; until [ -e go ]; do sleep 0.05; done; echo down; exit 4"),
    );

    let mut answer = client.run("touch go");
    while !text(&answer["text"]).contains("Meanwhile: Job 3") {
        answer = client.run("sleep 0.1");
        assert!(answer["id"].as_u64() < Some(600), "{answer}");
    }
    let jobs = client.call("jobs", json!({}));
    assert_has(&jobs["jobs"][0], json!({"id": 2, "state": "running"}));
    assert_has(&jobs["jobs"][1], json!({"id": 3, "exitCode": 4}));
    assert_has(
        &client.call("read", json!({"id": 3})),
        json!({"output": "down\n"}),
    );
    let stopped = client.call("stop", json!({"id": 2}));
    assert_has(&stopped, json!({"state": "finished", "interrupted": true}));
}

#[test]
fn a_job_has_a_terminal_of_its_own() {
    let mut client = Client::start(&[]);
    let job = |command: &str, until: &str| json!({"command": command, "background": true, "until": until});
    client.say("echo error one >log");
    let follower = client.call("run", job("tail -f log | grep error", "one\n"));
    assert_has(
        &follower,
        json!({"state": "running", "output": "error one\n"}),
    );
    client.call(
        "run",
        job("echo up; read -r word; echo got $word; cat", "up"),
    );
    client.call("send", json!({"text": "it\n", "until": "got it"}));
    assert_says(&client.call("screen", json!({})), "up\nit\ngot it");
    let ended = client.call(
        "send",
        json!({"keys": ["Ctrl-D"], "until": "never", "wait_seconds": 60}),
    );
    assert_has(&ended, json!({"exitCode": 0}));
}

#[test]
fn only_the_last_commands_are_kept_but_every_running_job() {
    let mut client = Client::start(&[]);
    client.call(
        "run",
        json!({"command": "sleep 600", "background": true, "wait_seconds": 0}),
    );
    (0..110).for_each(|_| drop(client.say("true")));
    assert_refused(&client.call("read", json!({"id": 2})), "no command 2");
    assert_has(
        &client.call("read", json!({"id": 20})),
        json!({"exitCode": 0}),
    );
    assert_has(
        &client.call("read", json!({"id": 1, "wait_seconds": 0})),
        json!({"state": "running"}),
    );
}

#[test]
fn cancelling_a_call_ends_only_its_wait() {
    let mut client = Client::start(&[]);
    let sleeper = "sh -c 'echo up; echo $$ >pid; exec sleep 600'";
    let run = client.begin("run", json!({"command": sleeper, "wait_seconds": 600}));
    let behind = client.begin("run", json!({"command": "touch ran", "wait_seconds": 600}));
    let pid = client.line_in("pid");
    for id in [behind, run] {
        client.notify("notifications/cancelled", json!({"requestId": id}));
    }
    assert_refused(&client.run("true"), "Command 1");
    let read = client.begin("read", json!({"wait_seconds": 600}));
    client.notify("notifications/cancelled", json!({"requestId": read}));
    assert_has(
        &client.call("read", json!({"wait_seconds": 0.5})),
        json!({"state": "running", "output": "up\n"}),
    );
    client.call("stop", json!({}));
    assert_ends(&pid);
    assert_eq!(client.say("ls"), "pid\n");
}

#[test]
fn no_process_outlives_the_client() {
    for by_signal in [false, true] {
        let mut client = Client::start(&[]);
        let sleeper =
            |file: &str| format!("sh -c 'trap \"\" HUP TERM; echo $$ >{file}; exec sleep 600'");
        // In the background, to ignore SIGHUP is to ask to outlive the shell, as `nohup` does.
        let stray = sleeper("stray").replace("HUP ", "");
        client.say(&format!("echo $$ >shell; {stray} &"));
        client.call(
            "run",
            json!({"command": sleeper("job"), "background": true, "wait_seconds": 0}),
        );
        client.begin(
            "run",
            json!({"command": sleeper("front"), "wait_seconds": 600}),
        );
        let pids = ["shell", "stray", "job", "front"].map(|file| client.line_in(file));
        match by_signal {
            true => client.process.terminate(),
            false => drop(client.process.0.stdin.take()),
        }
        assert_eq!(
            client.process.wait().code(),
            Some(if by_signal { 143 } else { 0 })
        );
        pids.iter().for_each(|pid| assert_ends(pid));
    }
}

#[test]
fn the_allow_list_covers_commands_jobs_and_keys() {
    let mut client = Client::start(&["--allow", "read, echo,sleep"]);
    assert!(text(&client.greeting["instructions"]).contains("sleep"));
    for background in [false, true] {
        let call = json!({"command": "echo $(touch ran)", "background": background});
        assert_refused(
            &client.call("run", call),
            "`touch` is not on the allow-list",
        );
    }
    client.call("run", json!({"command": "sleep 600", "wait_seconds": 0}));
    let keys = json!({"text": "touch ran\n", "wait_seconds": 0});
    assert_refused(&client.call("send", keys), "waits for input");
    client.call("stop", json!({}));

    for (command, typed) in [("read a", "y\ntouch ran\n"), ("read -n1 a", "ytouch ran\n")] {
        client.run(command);
        let answer = client.call("send", json!({"text": typed, "wait_seconds": 60}));
        assert_says(&answer, "did not read");
        assert_eq!(client.say("echo $a"), "y\n");
    }
    client.run("read -sn1 a");
    let secret = json!({"text": "ytouch ran", "secret": true});
    client.call("send", secret);
    client.say("echo free");
    assert!(!client.home.path().join("ran").exists());
}

#[test]
#[ignore = "needs sshd"]
fn a_shell_over_ssh_asks_for_its_passphrase_and_restarts_in_its_folder() {
    let sshd = Sshd::start("open sesame");
    let mut client = Client::start(&["--shell", &sshd.ssh("-tt")]);
    let log_in = |client: &mut Client| {
        assert_refused(&client.run("true"), "passphrase");
        let sent = client.call("send", json!({"text": "open sesame", "secret": true}));
        assert_says(&sent, "The shell is ready");
    };
    log_in(&mut client);
    assert_ne!(client.say("cd /usr; echo $SSH_CONNECTION"), "\n");
    let job = client.call(
        "run",
        json!({"command": "pwd", "background": true, "wait_seconds": 60}),
    );
    assert_has(&job, json!({"exitCode": 0, "output": "/usr\n"}));
    assert_says(
        &client.run("read -p 'Name: ' name"),
        "may be waiting for input at \"Name: \"",
    );
    client.call("stop", json!({}));

    client.run("exec true");
    log_in(&mut client);
    let again = client.run("pwd");
    assert_has(&again, json!({"output": "/usr\n"}));
    assert_says(&again, "had to restart");

    let pids = [true, false].map(|background| {
        let command = "sh -c 'echo $$; exec sleep 600'";
        let call = json!({"command": command, "background": background, "until": r"\d\n"});
        client.call("run", call)["output"].take()
    });
    drop(client.process.0.stdin.take());
    pids.iter().for_each(|pid| assert_ends(text(pid)));
}
