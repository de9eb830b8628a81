//! Several commands in one message.

use serde_json::{Value, json};

use crate::client::{ALL, SH_PIPES, Serve};

fn batch(commands: &[&str], keep_going: bool) -> Value {
    let named = |(id, command)| json!({"commandId": format!("{id}"), "command": command});
    let commands: Vec<_> = commands.iter().enumerate().map(named).collect();
    json!({"type": "batch", "commandId": "all", "commands": commands, "keepGoing": keep_going})
}

#[test]
fn each_command_has_its_own_result_and_a_failure_stops_the_rest_unless_it_keeps_going() {
    for args in ALL.map(|args| [args, &["--unwatched"]].concat()) {
        let mut serve = Serve::start(&args);
        for keep_going in [false, true] {
            serve.send(batch(&["printf a", "(exit 3)", "printf b"], keep_going));
            assert_eq!([serve.exit_code("0"), serve.exit_code("1")], [0, 3]);
            match keep_going {
                true => assert_eq!(serve.exit_code("2"), 0),
                false => _ = serve.expect_error("cancelled", Some("2")),
            }
            assert_eq!(serve.expect("batch-complete")["commandId"], "all");
        }
        assert_eq!([serve.output("0"), serve.output("2")], ["aa", "b"]);
    }
}

#[test]
fn an_interrupt_of_the_batch_cancels_the_rest() {
    for args in ALL {
        let mut serve = Serve::start(args);
        serve.send(batch(
            &["sh -c 'echo >started; exec sleep 600'", "touch ran"],
            true,
        ));
        serve.read_file("started");
        serve.send(json!({"type": "interrupt", "commandId": "all"}));
        serve.until(|m| m["type"] == "batch-complete");
        assert!(
            serve
                .seen
                .iter()
                .any(|m| m["commandId"] == "0" && m["interrupted"] == true)
        );
        assert_eq!(serve.run("ls"), "started\n");
    }
}

#[test]
fn a_bad_batch_runs_nothing() {
    let mut serve = Serve::start(SH_PIPES);
    for (second, cause) in [
        (json!({"command": 7}), "`command` must be a string"),
        (json!({"command": "a\0"}), "NUL"),
        (json!({"command": "ls", "background": true}), "no job"),
        (json!({"command": "ls", "commandId": "0"}), "in use"),
        (json!({"type": "close"}), "only commands"),
        (json!("ls"), "a list of objects"),
    ] {
        let mut message = batch(&["touch ran", ""], false);
        message["commands"][1] = second;
        serve.send(message);
        let error = serve.expect_error("bad-message", Some("all"));
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(serve.run("ls"), "");
}
