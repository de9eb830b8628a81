//! Jobs, beside a shell and beyond its life.

use serde_json::{Value, json};

use crate::built::eventually;
use crate::client::{ALL, BASH, BASH_PIPES, HELD, SH, Serve};

fn background(serve: &mut Serve, id: &str, command: &str) {
    serve.send(json!({"type": "command", "commandId": id, "command": command, "background": true}));
}

/// Removes a job's folder, and so ends the job, even if the test fails.
struct Detached(String);

impl Detached {
    fn start(serve: &mut Serve, id: &str, command: &str) -> Self {
        serve.send(json!({"type": "command", "commandId": id, "command": command, "detach": true}));
        let started = serve.expect("job-started");
        assert_eq!(started["commandId"], id);
        Self(started["job"].as_str().unwrap().to_owned())
    }

    fn message(&self, kind: &str, id: &str) -> Value {
        json!({"type": kind, "commandId": id, "job": self.0})
    }

    fn folder(&self) -> std::path::PathBuf {
        format!("/var/tmp/{}", self.0).into()
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.folder());
    }
}

#[test]
fn a_job_has_its_own_output_and_status() {
    for args in ALL {
        let mut serve = Serve::start(args);
        serve.send(json!({"type": "command", "command": "echo nameless", "background": true}));
        let halves = format!(r"printf 'up \303'; {HELD}; printf '\251\n\303'; exit 3");
        background(&mut serve, "job", &halves);
        background(&mut serve, "server", "sleep 600");
        serve.await_text("up ");
        assert_eq!(serve.run("printf ü"), "ü");
        serve.command("job", "true");
        serve.expect_error("duplicate-command-id", Some("job"));
        serve.send(json!({"type": "input", "commandId": "job", "data": "x"}));
        serve.expect_error("no-terminal", None);
        serve.send(json!({"type": "interrupt"}));
        serve.release();
        assert_eq!(serve.exit_code("job"), 3);
        assert_eq!(serve.output("job"), "up é\n\u{fffd}");
        assert_eq!(serve.text(|m| m["background"] == true), serve.output("job"));
        assert!(!serve.text(|_| true).contains("nameless"));

        serve.send(json!({"type": "interrupt", "commandId": "server"}));
        let end = serve.expect("command-complete");
        assert_eq!(
            [&end["exitCode"], &end["interrupted"]],
            [&json!(143), &json!(true)]
        );
    }
}

#[test]
fn a_job_times_out_and_ends_before_its_shell() {
    let mut serve = Serve::start(BASH);
    serve.send(
        json!({"type": "command", "commandId": "1", "command": "sleep 600",
        "background": true, "timeoutMs": 10, "reportRunning": true}),
    );
    serve.expect("running");
    serve.expect_error("timeout", Some("1"));
    serve.send(json!({"type": "close"}));
    serve.expect_error("unknown-status", Some("1"));
    serve.expect("exit");
}

#[test]
fn the_end_of_stdin_waits_for_a_job() {
    let mut serve = Serve::start(&[SH, &["--grace", "60"]].concat());
    background(&mut serve, "1", "sleep 0.2; echo done");
    serve.close_stdin();
    assert_eq!(
        (serve.exit_code("1"), serve.output("1")),
        (0, "done\n".into())
    );
    serve.expect("exit");
}

#[test]
fn another_server_attaches_after_this_one_is_killed() {
    let mut first = Serve::start(BASH_PIPES);
    let job = Detached::start(
        &mut first,
        "1",
        &format!("echo a; {HELD}; echo b >&2; exit 42"),
    );
    first.process.0.kill().unwrap();

    let mut second = Serve::start(SH);
    second.send(job.message("attach", "2"));
    assert_eq!(second.expect("job-started")["job"], job.0);
    second.send(job.message("remove-job", "3"));
    second.expect_error("job-running", Some("3"));
    first.release();
    assert_eq!(second.exit_code("2"), 42);
    let own = |stream: Value| second.text(|m| m["commandId"] == "2" && m["stream"] == stream);
    assert_eq!([own(Value::Null), own(json!("stderr"))], ["a\n", "b\n"]);

    second.send(job.message("remove-job", "3"));
    assert_eq!(second.expect("job-removed")["commandId"], "3");
    for token in [job.0.as_str(), "../$(x)"] {
        for kind in ["attach", "remove-job"] {
            second.send(json!({"type": kind, "commandId": "4", "job": token}));
            second.expect_error("unknown-job", Some("4"));
        }
    }
    second.send(json!({"type": "command", "command": "true", "detach": true}));
    assert!(
        second
            .expect_error("bad-message", None)
            .contains("commandId")
    );
}

#[test]
fn what_is_no_longer_stored_is_told() {
    let mut serve = Serve::start(BASH);
    let job = Detached::start(&mut serve, "1", "echo out");
    serve.exit_code("1");
    let file = |name| job.folder().join(name);
    eventually("its keeper's end", || {
        let keeper = std::fs::read_to_string(file("keeper")).unwrap();
        std::fs::read_link(format!("/proc/{}/cwd", keeper.trim())).err()
    });
    std::fs::rename(file("stdout.0"), file("stdout.70")).unwrap();
    std::fs::remove_file(file("status")).unwrap();
    serve.send(job.message("attach", "2"));
    serve.expect("job-started");
    assert_eq!(serve.expect("skipped")["bytes"], 70);
    serve.expect_error("job-lost", Some("2"));
    assert_eq!(serve.output("2"), "out\n");
}

#[test]
fn a_job_with_a_terminal_takes_keys_and_has_a_screen() {
    let mut serve = Serve::start(BASH_PIPES);
    let text = r"printf '\033[2;3Hname? '; read -r name; echo hello $name";
    serve.send(json!({"type": "command", "commandId": "1", "command": text,
        "background": true, "terminal": true}));
    serve.send(json!({"type": "screen", "commandId": "1", "pattern": r"name\?"}));
    let screen = serve.expect("screen");
    assert_eq!(
        [&screen["commandId"], &screen["lines"][1]],
        ["1", "  name?"]
    );
    serve.send(json!({"type": "input", "commandId": "1", "data": "you"}));
    serve.send(json!({"type": "keys", "commandId": "1", "keys": ["Enter"]}));
    assert_eq!(serve.exit_code("1"), 0);
    assert!(serve.output("1").ends_with("hello you\n"));
    serve.send(json!({"type": "screen", "commandId": "1"}));
    serve.expect_error("not-running", None);
}

#[test]
fn detached_jobs_are_listed() {
    let mut serve = Serve::start(BASH);
    let job = Detached::start(&mut serve, "1", "sh -c 'exit 3'");
    serve.exit_code("1");
    serve.send(json!({"type": "list-jobs", "commandId": "2"}));
    let list = serve.expect("job-list");
    let mut jobs = list["jobs"].as_array().unwrap().iter();
    let own = jobs.find(|listed| listed["job"] == job.0).unwrap();
    assert_eq!(
        [&own["state"], &own["exitCode"], &own["programs"]],
        [&json!("finished"), &json!(3), &json!(["sh"])]
    );
}
