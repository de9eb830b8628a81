//! What `output` messages hold.

use serde_json::json;

use crate::client::{ALL, HELD, PIPES, Serve, TERMINALS};

#[test]
fn all_output_together_is_the_view_for_a_person() {
    for shell in TERMINALS {
        let mut serve = Serve::start(shell);
        serve.send(json!({"type": "input", "data": ""}));
        for command in ["echo 'one'; echo two >&2", "printf unfinished", "true"] {
            // A command waits only briefly for the prompt, which a slow shell would then not show.
            while !serve.text(|_| true).ends_with("ready> ") {
                serve.until(|_| true);
            }
            serve.run(command);
        }
        // bash switches bracketed paste on at its prompt, and off after it.
        let view = serve
            .text(|_| true)
            .replace("\x1b[?2004h", "")
            .replace("\x1b[?2004l", "");
        assert_eq!(
            view.trim_end_matches("ready> "),
            "ready> echo 'one'; echo two >&2\r\none\r\ntwo\r\n\
             ready> printf unfinished\r\nunfinished\
             ready> true\r\n"
        );
        assert_eq!(
            serve.text(|m| m.get("commandId").is_some()),
            "one\r\ntwo\r\nunfinished"
        );
        assert_eq!(serve.text(|m| m.get("stream").is_some()), "");
    }
}

#[test]
fn what_a_person_runs_belongs_to_no_command() {
    for shell in TERMINALS {
        let mut serve = Serve::start(shell);
        serve.send(json!({"type": "input", "data": "n=$((6 * 7)); echo typed$n\r"}));
        serve.await_text("typed42");
        assert_eq!(serve.run("echo $n"), "42\n");
        assert_eq!(serve.text(|m| m.get("commandId").is_some()), "42\r\n");
        let view = serve.text(|_| true);
        assert!(
            !view.contains("exitmark") && !view.contains("]7463"),
            "{view:?}"
        );
    }
}

#[test]
fn stderr_is_marked_on_pipes() {
    for shell in PIPES {
        let mut serve = Serve::start(shell);
        serve.command("c", "echo out; echo err >&2");
        assert_eq!(serve.exit_code("c"), 0);
        assert_eq!(
            serve.text(|m| m["commandId"] == "c" && m.get("stream").is_none()),
            "out\n"
        );
        assert_eq!(
            serve.text(|m| m["commandId"] == "c" && m["stream"] == "stderr"),
            "err\n"
        );
        assert_eq!(
            serve.text(|m| m.get("commandId").is_none()),
            "echo out; echo err >&2\n"
        );
    }
}

#[test]
fn a_character_that_comes_in_two_reads_stays_whole() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        serve.command(
            "c",
            &format!(r"printf 'a\360\237'; {HELD}; printf '\246\200b'"),
        );
        assert_eq!(serve.until(|m| m["commandId"] == "c")["data"], "a");
        serve.release();
        assert_eq!(serve.exit_code("c"), 0);
        assert_eq!(serve.output("c"), "a🦀b");
    }
}

#[test]
fn invalid_and_unfinished_characters_stay_with_their_command() {
    for shell in ALL {
        let mut serve = Serve::start(shell);
        assert_eq!(serve.run(r"printf 'a\377b\342\202'"), "a\u{fffd}b\u{fffd}");
        assert_eq!(serve.run(r"printf '\254c'"), "\u{fffd}c");
    }
}

#[test]
fn a_long_output_is_whole() {
    let text = "é€🦀\n".repeat(50_000);
    for shell in ALL {
        let mut serve = Serve::start(shell);
        std::fs::write(serve.path("text"), &text).unwrap();
        assert!(serve.run("cat text") == text);
    }
}
