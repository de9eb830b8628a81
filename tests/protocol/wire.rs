//! The wire format. Clients depend on every line in `golden/`: add files, and change none.

use exitmark::protocol::{ClientMessage, ErrorCode, Reply, Request, ServerMessage};

#[test]
fn client_messages_match_the_golden_file() {
    let id = || Some("1".to_owned());
    let requests = [
        Request::command("ls", None, None),
        Request::command("make test", id(), Some(60_000)),
        Request::input("y\r", false),
        Request::input("hunter2", true),
        Request::resize(120, 40),
        Request::Ping,
        Request::interrupt(None),
        Request::interrupt(id()),
        Request::Close,
    ];
    let lines: Vec<_> = include_str!("golden/client.jsonl").lines().collect();
    assert_eq!(lines.len(), requests.len());
    for (line, request) in lines.into_iter().zip(requests) {
        let message = ClientMessage::new("a", request);
        assert_eq!(serde_json::to_string(&message).unwrap(), line);
        assert_eq!(ClientMessage::parse(line.as_bytes()), Ok(Some(message)));
    }
}

#[test]
fn every_golden_line_is_read_and_written_unchanged() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/protocol/golden");
    let files: Vec<_> = folder.read_dir().unwrap().map(Result::unwrap).collect();
    assert!(files.len() >= 4);
    for file in files {
        for line in std::fs::read_to_string(file.path()).unwrap().lines() {
            let written = if file.file_name().to_string_lossy().starts_with("client") {
                serde_json::to_string(&ClientMessage::parse(line.as_bytes()).unwrap()).unwrap()
            } else {
                serde_json::from_str::<ServerMessage>(line)
                    .unwrap()
                    .to_json()
            };
            assert_eq!(written, line);
        }
    }
}

#[test]
fn an_error_code_from_a_later_version_can_be_read() {
    let line = r#"{"type":"error","error":"why","code":"new","sessionId":"a"}"#;
    let message: ServerMessage = serde_json::from_str(line).unwrap();
    assert!(matches!(
        message.reply,
        Reply::Error {
            code: ErrorCode::Other,
            ..
        }
    ));
}

#[test]
fn keys_are_in_no_debug_output_and_no_error() {
    let message = ClientMessage::new("a", Request::input("hunter2", false));
    assert!(!format!("{message:?}").contains("hunter2"));
    let error = ClientMessage::parse(br#"{"type":"input","sessionId":"a","data":123456}"#);
    assert!(!error.unwrap_err().to_json().contains("123456"));
}
