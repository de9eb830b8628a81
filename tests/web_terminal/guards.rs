//! Checks which requests get a shell, and that a shell ends with its connection.

use std::io::{Read, Write};

use serde_json::json;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, HandshakeError, Message, client};

use crate::built::{assert_ends, eventually};
use crate::server::{Server, Socket, dial, read_json};

/// Always dials the server itself, whatever `host` claims. A refusal is its HTTP status.
fn connect(server: &Server, query: &str, host: &str, origin: Option<&str>) -> Result<Socket, u16> {
    let mut request = format!("ws://{host}/ws{query}")
        .into_client_request()
        .unwrap();
    if let Some(origin) = origin {
        request
            .headers_mut()
            .insert("origin", origin.parse().unwrap());
    }
    match client(request, dial(&server.address)) {
        Ok((socket, _)) => Ok(socket),
        Err(HandshakeError::Failure(Error::Http(response))) => Err(response.status().as_u16()),
        Err(error) => panic!("{error}"),
    }
}

fn connect_as_page(server: &Server, query: &str) -> Result<Socket, u16> {
    let origin = format!("http://{}", server.address);
    connect(server, query, &server.address, Some(&origin))
}

pub(crate) fn admitted(server: &Server) -> Result<Socket, u16> {
    connect_as_page(server, &format!("?token={}", server.token))
}

fn get(server: &Server, path: &str) -> String {
    let mut stream = dial(&server.address);
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// Runs a command, and gives its output.
fn run(socket: &mut Socket, command: &str) -> String {
    let message =
        json!({"type": "command", "sessionId": "s", "commandId": "c", "command": command});
    socket.send(Message::text(message.to_string())).unwrap();
    let mut output = String::new();
    loop {
        let message = read_json(socket);
        if message["type"] != "output" {
            assert_eq!(message["type"], "command-complete", "{message}");
            return output;
        }
        if message["commandId"] == "c" {
            output.push_str(message["data"].as_str().unwrap());
        }
    }
}

#[test]
fn it_listens_on_loopback_with_a_new_token_each_time() {
    let (one, two) = (Server::start(&[]), Server::start(&[]));
    assert!(one.address.starts_with("127.0.0.1:"));
    assert_eq!(one.token.len(), 32);
    assert_ne!(one.token, two.token);
}

#[test]
fn without_a_port_it_passes_over_one_that_is_taken() {
    let (one, two) = (Server::start_with(&[]), Server::start_with(&[]));
    assert_ne!(one.port(), two.port());
    // A port that the system picks would be far higher, and would differ at each start.
    for server in [one, two] {
        assert!((7463..8463).contains(&server.port()), "{}", server.address);
    }
}

#[test]
fn the_page_and_the_socket_need_the_token() {
    let server = Server::start(&[]);
    let token = &server.token;
    for query in [
        String::new(),
        "?token=".to_owned(),
        format!("?token={}", "0".repeat(32)),
        format!("?token={}", &token[..31]),
        format!("?token={token}0"),
        format!("?other={token}"),
    ] {
        assert_eq!(connect_as_page(&server, &query).err(), Some(403), "{query}");
        assert!(get(&server, &format!("/{query}")).starts_with("HTTP/1.0 403"));
        assert!(get(&server, &format!("/seat{query}")).starts_with("HTTP/1.0 403"));
    }
    let page = get(&server, &format!("/?token={token}"));
    assert!(page.starts_with("HTTP/1.0 200") && page.contains("frame-ancestors 'none'"));
    assert_eq!(run(&mut admitted(&server).unwrap(), "echo in"), "in\r\n");
}

#[test]
fn only_its_own_origin_gets_a_socket() {
    let server = Server::start(&[]);
    let (own, query) = (&*server.address, format!("?token={}", server.token));
    for (host, origin) in [
        (own, None),
        (own, Some("null")),
        (own, Some("http://other.invalid")),
        (own, Some("http://127.0.0.1:1")),
        (own, Some(&*format!("http://{own}.other.invalid"))),
        ("other.invalid", Some("http://other.invalid")),
        ("localhost.invalid", Some("http://localhost.invalid")),
    ] {
        assert_eq!(
            connect(&server, &query, host, origin).err(),
            Some(403),
            "{origin:?}"
        );
    }
    let forwarded = connect(
        &server,
        &query,
        "localhost:8000",
        Some("http://localhost:8000"),
    );
    assert!(forwarded.is_ok());
}

#[test]
fn a_message_over_the_limit_ends_only_its_own_connection() {
    let server = Server::start(&[]);
    let (mut socket, mut other) = (admitted(&server).unwrap(), admitted(&server).unwrap());
    let ping = r#"{"type":"ping","sessionId":"s"}"#;
    let padded = |size: usize| Message::text(ping.to_owned() + &" ".repeat(size - ping.len()));
    socket.send(padded(1 << 20)).unwrap();
    assert_eq!(read_json(&mut socket)["type"], "pong");
    // The server hangs up on seeing the length, which may fail the write or reset the connection.
    let answer = socket
        .send(padded((1 << 20) + 1))
        .and_then(|()| socket.read());
    match answer {
        Ok(Message::Close(Some(frame))) => assert!(frame.reason.contains("1048576")),
        Err(Error::Io(error)) => assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock),
        other => panic!("{other:?}"),
    }
    assert_eq!(run(&mut other, "echo alive"), "alive\r\n");
}

#[test]
fn the_number_of_terminals_is_limited() {
    let server = Server::start(&[]);
    let mut sockets: Vec<_> = (0..16).map(|_| admitted(&server).unwrap()).collect();
    assert_eq!(admitted(&server).err(), Some(503));
    sockets.pop();
    eventually("room for another shell", || admitted(&server).ok());
}

#[test]
fn shells_and_their_jobs_end_with_their_socket_and_with_the_server() {
    let mut server = Server::start(&[]);
    let mut sockets = [admitted(&server).unwrap(), admitted(&server).unwrap()];
    let pids = sockets.each_mut().map(|socket| {
        run(socket, "sleep 600 >/dev/null 2>&1 &");
        run(socket, "echo $$ $!")
    });
    let [first, _second] = sockets;
    drop(first);
    pids[0].split(' ').for_each(assert_ends);
    server.process.terminate();
    assert!(server.process.wait().success());
    pids[1].split(' ').for_each(assert_ends);
}
