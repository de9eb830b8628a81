//! `exitmark mcp` survives what models do.

use serde_json::json;

use crate::client::{Client, assert_has, assert_refused, assert_says, text};

#[test]
fn errexit_and_broken_syntax_end_only_their_command() {
    let mut client = Client::start(&[]);
    let strict = client.run("set -euo pipefail; kept=yes; false; echo no");
    assert_has(&strict, json!({"exitCode": 1, "output": ""}));
    for broken in ["echo 'open", "echo \"open", "if true; then", "echo a |"] {
        assert_has(
            &client.run(broken),
            json!({"state": "finished", "exitCode": 2}),
        );
    }
    assert_eq!(client.say("false; echo $kept$unset"), "yes\n");
}

fn assert_state_survives_slips(client: &mut Client) {
    client.say("cd /usr; plain=1; export shared=2; greet() { echo hello; }");
    let job = json!({"command": "sleep 600", "background": true, "wait_seconds": 0});
    let job = client.call("run", job)["id"].take();
    for slip in [
        "set -euo pipefail; echo $NOPE",
        "cd nowhere || exit 1",
        "set -e; source ./missing",
    ] {
        assert_has(&client.run(slip), json!({"exitCode": 1}));
        assert_eq!(
            client.say("echo $PWD $plain $shared $(greet)"),
            "/usr 1 2 hello\n"
        );
    }
    assert_eq!(client.say("trap 'echo bye' EXIT; echo hi"), "hi\nbye\n");
    let read = client.call("read", json!({"id": job, "wait_seconds": 0}));
    assert_has(&read, json!({"state": "running"}));
}

#[test]
fn state_survives_a_slip() {
    assert_state_survives_slips(&mut Client::start(&[]));
}

#[test]
#[ignore = "needs sshd"]
fn state_survives_a_slip_over_ssh() {
    let sshd = crate::sshd::Sshd::start("");
    assert_state_survives_slips(&mut Client::start(&["--shell", &sshd.ssh("-tt")]));
}

#[test]
fn a_shell_that_ends_is_restarted_in_its_folder_and_the_answer_says_so() {
    let mut client = Client::start(&[]);
    client.say("mkdir \"it's here\"; cd it*");
    for (ending, code) in [("kill -9 $$", 137), ("exec true", 0)] {
        client.say("lost=yes");
        let ended = client.run(ending);
        assert_has(&ended, json!({"exitCode": code}));
        assert_says(&ended, "The shell has ended");
        let next = client.run("echo ${PWD##*/}$lost");
        assert_has(&next, json!({"output": "it's here\n"}));
        assert_says(&next, "had to restart");
        assert!(client.run("true")["notes"].is_null());
    }
    client.run("rmdir \"$PWD\"; exec true");
    let home = client.home.path().canonicalize().unwrap();
    assert_has(&client.run("true"), json!({"exitCode": 0, "cwd": home}));
}

#[test]
#[ignore = "needs zsh, fish and pwsh"]
fn every_dialect_restarts_in_a_folder_of_any_name() {
    for shell in ["sh", "zsh -f", "fish", "pwsh -NoLogo"] {
        let mut client = Client::start(&["--shell", shell]);
        // PowerShell takes a backslash for a slash.
        let name = if shell == "fish" {
            r"a\'; $b"
        } else {
            "a'; $b"
        };
        let folder = client.home.path().canonicalize().unwrap().join(name);
        std::fs::create_dir(&folder).unwrap();
        client.say("cd a*");
        client.run(match shell.starts_with("pwsh") {
            true => "[Environment]::Exit(0)",
            false => "exec true",
        });
        assert_has(&client.run("true"), json!({"exitCode": 0, "cwd": folder}));
    }
}

#[test]
#[ignore = "needs vim and less"]
fn an_editor_or_a_pager_shows_its_screen() {
    let mut client = Client::start(&[]);
    let editor = client.run("echo before; vim -u NONE notes; echo after");
    assert_has(&editor, json!({"state": "waiting-for-input"}));
    assert_says(&editor, "This is its screen");
    let typed = client.call(
        "send",
        json!({"text": "ihello", "keys": ["Escape"], "until": "hello"}),
    );
    assert!(text(&typed["output"]).starts_with("hello\n~"), "{typed}");
    let saved = client.call(
        "send",
        json!({"text": ":wq\n", "until": "never", "wait_seconds": 60}),
    );
    assert_eq!(saved["output"], "before\nafter\n");
    assert_eq!(client.say("cat notes"), "hello\n");

    assert_has(
        &client.run("seq 500 | less"),
        json!({"state": "waiting-for-input"}),
    );
    client.call("send", json!({"keys": ["G"], "until": "END"}));
    assert_says(&client.call("screen", json!({})), "499\n500\n");
    assert_has(
        &client.call("stop", json!({})),
        json!({"state": "finished"}),
    );
    assert_eq!(client.say("echo free"), "free\n");
}

#[test]
fn a_server_in_the_foreground_holds_the_shell_until_it_is_stopped() {
    let mut client = Client::start(&[]);
    let server = client.call(
        "run",
        json!({"command": "echo up; sleep 600", "until": "up\n"}),
    );
    assert_has(&server, json!({"state": "running", "output": "up\n"}));
    assert_refused(
        &client.run("touch ran"),
        "Command 1 (\"echo up; sleep 600\") is still running",
    );
    assert_has(&client.call("jobs", json!({}))["jobs"][0], json!({"id": 1}));

    let read = client.begin("read", json!({"wait_seconds": 600}));
    let stopped = json!({"exitCode": 130, "interrupted": true});
    assert_has(&client.call("stop", json!({})), stopped.clone());
    assert_has(&client.answer(read), stopped);
    assert_eq!(client.say("ls"), "");
    assert_says(&client.call("stop", json!({})), "nothing was stopped");
}

#[test]
fn calls_made_together_run_in_their_order() {
    let mut client = Client::start(&[]);
    let calls = ["sleep 1.5; n=1", "n=$((n * 2))", "echo $((n + 1))"]
        .map(|command| client.begin("run", json!({"command": command})));
    let answers = calls.map(|id| client.answer(id));
    assert_has(&answers[2], json!({"id": 3, "output": "3\n"}));
}

#[test]
fn a_command_that_nothing_stops_costs_only_its_shell() {
    let mut client = Client::start(&[]);
    let stubborn =
        "trap '' INT TERM HUP; echo up; while :; do read -t 0.2 </dev/null || sleep 0.2; done";
    client.call("run", json!({"command": stubborn, "until": "up"}));
    assert_says(&client.call("stop", json!({})), "its shell was ended");
    assert_says(&client.run("true"), "had to restart");
}

#[test]
fn bad_calls_are_refused_with_their_cause() {
    let mut client = Client::start(&[]);
    for (tool, arguments, cause) in [
        ("read", json!({}), "no command has been run"),
        ("run", json!({}), "`command` is missing"),
        (
            "run",
            json!({"command": "true", "timeout": 5}),
            "no argument `timeout`; did you mean `wait_seconds`",
        ),
        (
            "run",
            json!({"command": "true", "wait_seconds": -1}),
            "`wait_seconds`",
        ),
        ("run", json!({"command": "true", "until": "("}), "`until`"),
        ("run", json!({"command": "a\0b"}), "NUL"),
        ("send", json!({"keys": "Enter"}), "`keys` must be an array"),
        ("send", json!({"text": null}), "give `text` or `keys`"),
        ("stop", json!({"id": 7}), "no command 7"),
    ] {
        assert_refused(&client.call(tool, arguments), cause);
    }
    let unknown = client.begin("bash", json!({}));
    assert!(text(&client.response(unknown)["error"]["message"]).contains("\"bash\""));

    client.run("read line");
    assert_refused(&client.call("send", json!({"keys": ["Banana"]})), "Banana");
    for (shell, cause) in [("/nope/sh", "/nope/sh"), ("sh -c 'exit 7'", "exit code 7")] {
        assert_refused(&Client::start(&["--shell", shell]).run("true"), cause);
    }
}

#[test]
fn stop_names_what_still_runs_and_ends_a_jobs_children() {
    let mut client = Client::start(&[]);
    let job = "sleep 600 >/dev/null 2>&1 & echo $! >pid; wait";
    client.call(
        "run",
        json!({"command": job, "background": true, "wait_seconds": 0}),
    );
    let child = client.line_in("pid");
    assert_says(&client.run("exit"), "The shell stays");
    assert_says(&client.call("stop", json!({})), "Job 1 (");
    client.call("stop", json!({"id": 1}));
    crate::built::assert_ends(&child);
}

#[test]
fn lines_that_are_typed_ahead_of_a_line_editor_stay_lines() {
    let mut client = Client::start(&[]);
    client.run("read -ep 'A: ' a; read b");
    let done = client.call("send", json!({"text": "x\ny\n", "wait_seconds": 60}));
    assert_has(&done, json!({"exitCode": 0}));
    assert_eq!(client.say("echo $a-$b"), "x-y\n");
}
