//! Much output through `serve`: it takes little memory, and keeps nothing else from being answered.

use serde_json::json;

use crate::client::{BASH, Serve};

/// Reads until a command ends, and keeps none of the messages. It gives the size of all output.
fn drain(serve: &mut Serve, id: &str, limit: usize) -> usize {
    let mut size = 0;
    loop {
        serve.seen.clear();
        let message = serve.until(|_| true);
        assert_ne!(message["type"], "error", "{message}");
        size += message["data"].as_str().map_or(0, str::len);
        if size > limit || message["type"] == "command-complete" && message["commandId"] == id {
            return size;
        }
    }
}

#[test]
fn a_job_without_end_starves_neither_a_command_nor_another_job() {
    const LIMIT: usize = 50_000_000;
    let mut serve = Serve::start(BASH);
    let flood = "seq 1000000000";
    serve.send(json!({"type": "command", "commandId": "f", "command": flood, "background": true}));
    drain(&mut serve, "f", 3_000_000);
    for background in [false, true] {
        serve.send(
            json!({"type": "command", "commandId": "c", "command": "echo hi", "background": background}),
        );
        assert!(drain(&mut serve, "c", LIMIT) < LIMIT, "its end is not told");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_output() {
    let mut serve = Serve::start(crate::client::BASH_PIPES);
    let peak = |serve: &mut Serve| -> usize {
        let line = serve.run("grep VmHWM /proc/$PPID/status");
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let before = peak(&mut serve);
    serve.command("c", r"head -c 40000000 /dev/zero | tr '\0' x");
    assert!(drain(&mut serve, "c", usize::MAX) >= 40_000_000);
    assert!(peak(&mut serve) < before + 15_000);
}
