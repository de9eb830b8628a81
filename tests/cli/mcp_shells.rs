//! `exitmark mcp` with several shells, with shells within shells, and with output that must stay whole.

use serde_json::json;

use crate::built::eventually;
use crate::client::{Client, assert_has, assert_refused, assert_says, text};
use crate::sshd::Sshd;

#[test]
fn each_name_is_a_shell_of_its_own() {
    let mut client = Client::start(&[]);
    client.call(
        "run",
        json!({"command": "v=first; sleep 600", "wait_seconds": 0}),
    );
    let other = client.call("run", json!({"command": "echo [$v]", "shell": "other"}));
    assert_has(&other, json!({"output": "[]\n", "shell": "other"}));
    client.call("stop", json!({"id": 1}));
    assert_eq!(client.say("echo $v"), "first\n");
}

fn assert_runs_inside(client: &mut Client, login: &str) {
    client.say("place=outside");
    assert_has(&client.run(login), json!({"state": "entered"}));
    let inside = client.run("echo [$place]; (exit 7)");
    assert_has(&inside, json!({"exitCode": 7, "output": "[]\n"}));
    assert!(
        text(&inside["inside"][0]).ends_with(login.rsplit(' ').next().unwrap()),
        "{inside}"
    );
    assert_says(&client.run("exit"), "Commands now run in the first shell");
    assert_eq!(client.say("echo $place"), "outside\n");
}

#[test]
fn commands_run_in_a_shell_that_the_model_has_started() {
    let mut client = Client::start(&[]);
    assert_runs_inside(&mut client, "sh");
    assert_runs_inside(&mut client, "bash --norc");
    assert_runs_inside(&mut client, "env 'PS1=box: ' bash --norc");

    // Nothing in this text says that it gives a shell, but the next command does.
    let waiting = client.run("s=sh; $s # unknown");
    assert_has(&waiting, json!({"state": "waiting-for-input"}));
    assert_has(&client.run("(exit 7)"), json!({"exitCode": 7}));
}

/// Every 32nd wait on a shell yields before it acts, and that must not lose a step of entering.
#[test]
fn a_shell_is_entered_every_time() {
    let mut client = Client::start(&[]);
    for round in 0..12 {
        (0..round % 3).for_each(|_| drop(client.say("true")));
        assert_runs_inside(&mut client, "sh");
    }
}

#[test]
#[ignore = "needs fish"]
fn the_probe_of_an_entered_shell_is_not_shown() {
    let entered = Client::start(&[]).run("fish --no-config");
    assert_has(&entered, json!({"state": "entered"}));
    assert!(!text(&entered["output"]).contains("printf"), "{entered}");
}

#[test]
#[ignore = "needs sshd"]
fn commands_run_on_a_machine_that_the_model_has_logged_in_to() {
    let sshd = Sshd::start("");
    assert_runs_inside(&mut Client::start(&[]), &sshd.ssh("-tt"));
}

#[test]
#[ignore = "needs sshd"]
fn a_command_for_a_machine_that_has_gone_does_not_run_here() {
    let sshd = Sshd::start("");
    let mut client = Client::start(&[]);
    client.run(&sshd.ssh("-tt"));
    client.say("true");
    sshd.cut_connections();
    let answer = client.run("touch ran");
    assert!(answer["exitCode"] != 0, "{answer}");
    assert!(!client.home.path().join("ran").exists());
}

#[test]
#[ignore = "needs sshd"]
fn the_allow_list_holds_over_ssh_and_lets_a_question_be_answered() {
    let sshd = Sshd::start("");
    let mut client = Client::start(&["--shell", &sshd.ssh("-tt"), "--allow", "rm"]);
    let (file, ran) = (client.home.path().join("f"), client.home.path().join("ran"));
    std::fs::write(&file, "").unwrap();
    client.run(&format!("rm -i {}", file.display()));
    let keys = format!("y\ntouch {}\n", ran.display());
    let answered = client.call("send", json!({"text": keys, "wait_seconds": 60}));
    assert_has(&answered, json!({"exitCode": 0}));
    assert_says(&answered, "did not read");
    client.say("rm -f nothing");
    assert!(!file.exists() && !ran.exists());
}

#[test]
fn a_prompt_that_looks_like_a_question_takes_no_keys_under_an_allow_list() {
    let mut client = Client::start(&["--shell", "env 'PS1=Box: ' bash --norc", "--allow", "echo"]);
    client.run("echo hi");
    assert_has(
        &client.call("send", json!({"text": "touch ran\n"})),
        json!({"isError": true}),
    );
    assert!(!client.home.path().join("ran").exists());
}

#[test]
fn keys_that_a_command_does_not_read_go_nowhere() {
    let mut client = Client::start(&[]);
    for secret in [false, true] {
        let waits = "echo up; until [ -e go ]; do sleep 0.05; done; rm go";
        client.call("run", json!({"command": waits, "until": "up"}));
        client.call(
            "send",
            json!({"text": "touch ran\n", "secret": secret, "wait_seconds": 0}),
        );
        std::fs::write(client.home.path().join("go"), "").unwrap();
        assert_says(&client.call("read", json!({})), "did not read");
        assert_eq!(client.say("ls"), "");
    }
}

#[test]
fn a_line_that_the_terminal_would_cut_is_refused() {
    let mut client = Client::start(&[]);
    client.run("head -n 1 | wc -c");
    assert_refused(
        &client.call("send", json!({"text": "x".repeat(6000) + "\n"})),
        "limit",
    );
    let whole = client.call(
        "send",
        json!({"text": "x".repeat(4000) + "\n", "until": r"\d\n"}),
    );
    assert!(text(&whole["output"]).ends_with("4001\n"));
}

#[test]
#[ignore = "needs git and ps"]
fn long_lines_of_ps_and_carriage_returns_in_a_diff_can_be_seen() {
    let mut client = Client::start(&[]);
    let long = "y".repeat(300);
    assert!(
        client
            .say(&format!("sh -c 'sleep 600; :' {long} & sleep 0.1; ps -f"))
            .contains(&long)
    );
    client.say(r"printf 'a\nb\n' >old; printf 'a\nb\r\n' >new");
    for diff in ["git diff --no-index old new", "diff -u old new"] {
        let answer = client.run(diff);
        assert!(text(&answer["output"]).ends_with("-b\n+b^M\n"), "{answer}");
    }
}

#[test]
fn stored_output_is_counted_paged_and_searched() {
    let mut client = Client::start(&[]);
    let first = client.say("seq 100000; echo error: disk full; seq 100000");
    let (head, rest) = first.split_once("[... ").unwrap();
    let left_out: usize = rest.split(' ').next().unwrap().parse().unwrap();
    let tail = rest.split_once('\n').unwrap().1;
    assert_eq!(head.len() + left_out + tail.len(), 2 * 588_895 + 17);
    let page = client.call("read", json!({"offset": 588_895}));
    assert!(text(&page["output"]).starts_with("error: disk full\n1\n"));
    let found = client.call("read", json!({"search": "^error"}));
    let lines = "99999-99999\n100000-100000\n100001:error: disk full\n100002-1\n100003-2\n";
    assert_eq!(found["output"], format!("[offset 588882]\n{lines}"));
}

#[test]
fn what_is_printed_between_commands_is_told() {
    let mut client = Client::start(&[]);
    client.say("(until [ -e go ]; do sleep 0.05; done; echo crashed >&2) &");
    std::fs::write(client.home.path().join("go"), "").unwrap();
    let told = eventually("the crash to be told", || {
        Some(client.call("jobs", json!({}))).filter(|it| it["betweenCommands"].is_string())
    });
    assert!(text(&told["betweenCommands"]).contains("crashed"), "{told}");
    assert_says(&told, "[Between commands: crashed]");
}
