//! Uploads and downloads.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::client::{BASH, HELD, SH, SH_PIPES, Serve};

fn upload(serve: &mut Serve, path: &str, data: &str, more: bool) {
    serve.send(
        json!({"type": "upload", "commandId": "u", "path": path, "data": data, "more": more}),
    );
}

fn go_on(offset: usize, data: &str, more: bool) -> Value {
    json!({"type": "upload-data", "commandId": "u", "offset": offset, "data": data, "more": more})
}

fn ending(serve: &mut Serve) -> Value {
    serve.until(|m| m["type"] == "transfer-complete" || m["type"] == "error")
}

#[test]
fn a_file_goes_there_in_pieces_and_comes_back() {
    let mut bytes = vec![0; 200_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    for args in [BASH, SH_PIPES] {
        let mut serve = Serve::start(args);
        serve.send(json!({"type": "command", "command": "mkdir in; cd in"}));
        upload(&mut serve, "-a 'é'\n", &STANDARD.encode(&bytes[..7]), true);
        serve.until(|m| m["type"] == "progress" && m["bytes"] == 7);
        serve.command("u", "true");
        serve.expect_error("duplicate-command-id", Some("u"));
        serve.send(go_on(7, &(STANDARD.encode(&bytes[7..]) + "\n"), false));
        assert_eq!(ending(&mut serve)["size"], 200_000);
        assert!(std::fs::read(serve.path("in/-a 'é'\n")).unwrap() == bytes);

        serve.send(json!({"type": "download", "commandId": "d", "path": "-a 'é'\n"}));
        assert_eq!(serve.expect("progress")["size"], 200_000);
        assert_eq!(ending(&mut serve)["size"], 200_000);
        let parts = serve.seen.iter().filter(|m| m["type"] == "download-data");
        let copy = parts.flat_map(|m| STANDARD.decode(m["data"].as_str().unwrap()).unwrap());
        assert!(copy.eq(bytes.iter().copied()));
        assert!(!serve.text(|_| true).contains("exitmark"));
    }
}

#[test]
fn a_failed_upload_ends_once_and_leaves_the_old_file() {
    let mut serve = Serve::start(BASH);
    serve.run("mkdir in; cd in; echo old >file");
    for (message, code) in [
        (go_on(3, "eA==", false), "bad-message"),
        (go_on(2, "not base64!", false), "bad-message"),
        (json!({"type": "interrupt", "commandId": "u"}), "cancelled"),
    ] {
        upload(&mut serve, "file", "aGk=", true);
        serve.until(|m| m["type"] == "progress" && m["bytes"] == 2);
        serve.send(message);
        serve.expect_error(code, Some("u"));
        serve.send(go_on(2, "", false));
        serve.expect_error("not-running", None);
        assert_eq!(serve.run("ls -A; cat file"), "file\nold\n");
    }
    serve.send(json!({"type": "download", "commandId": "d", "path": "none"}));
    assert!(
        serve
            .expect_error("transfer-failed", Some("d"))
            .ends_with("it does not exist")
    );

    upload(&mut serve, "file", "aGk=", true);
    serve.until(|m| m["type"] == "progress" && m["bytes"] == 2);
    serve.send(json!({"type": "close"}));
    serve.expect_error("transfer-failed", Some("u"));
    serve.expect("exit");
    assert_eq!(std::fs::read_dir(serve.path("in")).unwrap().count(), 1);
}

#[test]
fn there_are_limits_to_what_waits() {
    let mut serve = Serve::start(SH);
    serve.command("held", HELD);
    let data = "A".repeat(15 << 20);
    upload(&mut serve, "file", &data, true);
    (1..3).for_each(|n| serve.send(go_on(n * data.len() / 4 * 3, &data, true)));
    assert_eq!(ending(&mut serve)["code"], "too-large");
    for n in 0..=64 {
        serve.send(json!({"type": "download", "commandId": n.to_string(), "path": "file"}));
    }
    let error = ending(&mut serve);
    assert!(error["code"] == "queue-full" && error["commandId"] == "64");
}

#[test]
fn the_end_of_stdin_waits_for_an_upload() {
    let mut serve = Serve::start(&[SH, &["--grace", "60"]].concat());
    upload(&mut serve, "file", "aGkK", false);
    serve.close_stdin();
    assert_eq!(ending(&mut serve)["size"], 3);
    serve.expect("exit");
    assert_eq!(serve.read_file("file"), "hi\n");
}

#[test]
fn a_failure_has_a_kind() {
    let mut serve = Serve::start(SH_PIPES);
    for (mut message, kind) in [
        (json!({"type": "download", "path": "none"}), "not-found"),
        (json!({"type": "download", "path": "."}), "is-a-folder"),
        (
            json!({"type": "download", "path": "/bin/sh", "user": "no one"}),
            "permission-denied",
        ),
        (
            json!({"type": "upload", "path": "/bin/sh/", "data": "", "recursive": true}),
            "not-a-folder",
        ),
        (
            json!({"type": "upload", "path": "file", "data": "eA==", "size": 2}),
            "changed",
        ),
    ] {
        message["commandId"] = json!("t");
        serve.send(message);
        let error = ending(&mut serve);
        assert!(
            error["code"] == "transfer-failed" && error["kind"] == kind,
            "{error}"
        );
    }
}

#[test]
fn a_folder_travels_as_a_tar_archive_and_a_new_file_gets_its_mode() {
    let mut serve = Serve::start(SH_PIPES);
    serve.run("mkdir tree");
    serve.send(json!({"type": "upload", "commandId": "u", "path": "tree/key", "data": "eA==", "mode": 0o600}));
    assert_eq!(ending(&mut serve)["size"], 1);
    serve.send(json!({"type": "download", "commandId": "d", "path": "tree", "recursive": true}));
    assert_eq!(ending(&mut serve)["type"], "transfer-complete");
    let parts = serve.seen.iter().filter(|m| m["type"] == "download-data");
    let archive = parts.flat_map(|m| STANDARD.decode(m["data"].as_str().unwrap()).unwrap());
    let data = STANDARD.encode(Vec::from_iter(archive));
    serve.send(json!({"type": "upload", "commandId": "u", "path": "copy", "data": data, "recursive": true}));
    assert_eq!(ending(&mut serve)["type"], "transfer-complete");
    assert_eq!(
        serve.run("cat copy/key; ls -l copy/key | cut -c 1-10"),
        "x-rw-------\n"
    );
}

#[test]
fn an_upload_that_waits_for_its_client_lets_commands_and_keys_through() {
    let mut serve = Serve::start(BASH);
    upload(&mut serve, "file", "aGk=", true);
    serve.until(|m| m["type"] == "progress" && m["bytes"] == 2);
    assert_eq!(serve.run("echo between"), "between\n");
    serve.send(go_on(2, "IQ==", true));
    serve.until(|m| m["type"] == "progress" && m["bytes"] == 3);
    serve.send(json!({"type": "input", "data": "echo typed >keys\r"}));
    assert_eq!(serve.read_file("keys"), "typed\n");
    serve.send(go_on(3, "Cg==", false));
    assert_eq!(ending(&mut serve)["size"], 4);
    assert_eq!(serve.read_file("file"), "hi!\n");
}
