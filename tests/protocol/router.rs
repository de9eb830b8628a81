//! The router as a library.

use std::process::Stdio;

use exitmark::protocol::{ClientMessage, ErrorCode, Reply, Request, Router};
use exitmark::tokio::Shell;
use exitmark::{Options, Transport};
use futures_util::FutureExt;
use tokio::time::timeout;

use crate::built::{PATIENCE, assert_ends};

fn router() -> Router {
    Router::new(Options::new(), |_, options| {
        Shell::open(Transport::pty("sh"), options)
    })
}

/// Gives the immediate answer's error code, if there is one.
fn submit(router: &mut Router, name: &str, command: &str) -> Option<ErrorCode> {
    let request = Request::command(command, Some(command.to_owned()), None);
    code(&router.handle(ClientMessage::new(name, request))?.reply)
}

fn code(reply: &Reply) -> Option<ErrorCode> {
    match reply {
        Reply::Error { code, .. } => Some(*code),
        _ => None,
    }
}

/// The commands' output up to the next message of another type, and that message.
async fn outcome(router: &mut Router) -> (String, Reply) {
    let mut output = String::new();
    loop {
        match timeout(PATIENCE, router.recv()).await.unwrap().reply {
            Reply::Output {
                data,
                command_id: Some(_),
                ..
            } => output.push_str(&data),
            Reply::Output { .. } => {}
            other => return (output, other),
        }
    }
}

#[tokio::test]
async fn closing_a_shell_makes_room_at_once_but_not_without_bound() {
    let mut router = router().max_shells(1);
    assert_eq!(submit(&mut router, "a", "true"), None);
    assert_eq!(
        submit(&mut router, "b", "true"),
        Some(ErrorCode::TooManyShells)
    );
    assert_eq!(router.handle(ClientMessage::new("a", Request::Close)), None);
    assert_eq!(submit(&mut router, "b", "true"), None);
    router.close_all();
    assert_eq!(
        submit(&mut router, "c", "true"),
        Some(ErrorCode::TooManyShells)
    );
    while !router.is_empty() {
        outcome(&mut router).await;
    }
    assert_eq!(submit(&mut router, "c", "true"), None);
}

#[tokio::test]
async fn a_dead_shell_keeps_its_name_until_the_client_is_told() {
    let mut router = router();
    submit(&mut router, "a", "exit 3");
    let (_, complete) = outcome(&mut router).await;
    assert!(matches!(
        complete,
        Reply::CommandComplete { exit_code: 3, .. }
    ));
    assert_eq!(submit(&mut router, "a", "true"), Some(ErrorCode::NotRun));
    assert!(matches!(
        outcome(&mut router).await.1,
        Reply::Exit { exit_code: 3, .. }
    ));
    assert!(router.is_empty());
}

#[tokio::test]
async fn dropping_recv_loses_nothing() {
    let mut router = router();
    submit(&mut router, "a", "seq 5000");
    let mut output = String::new();
    let read = async {
        loop {
            match router.recv().now_or_never().map(|message| message.reply) {
                Some(Reply::Output {
                    data,
                    command_id: Some(_),
                    ..
                }) => output.push_str(&data),
                Some(Reply::CommandComplete { .. }) => break,
                _ => tokio::time::sleep(std::time::Duration::from_millis(1)).await,
            }
        }
    };
    timeout(PATIENCE, read).await.unwrap();
    assert!(output == (1..=5000).map(|n| format!("{n}\r\n")).collect::<String>());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_router_is_send_and_dropping_it_ends_its_shells() {
    let task = tokio::spawn(async {
        let mut router = router();
        submit(&mut router, "a", "echo $$");
        outcome(&mut router).await.0
    });
    assert_ends(&task.await.unwrap());
}

#[tokio::test]
async fn a_lost_connection_is_an_error_and_never_a_status() {
    let mut children = Vec::new();
    let mut router = Router::new(Options::new(), move |_, options| {
        let mut sh = tokio::process::Command::new("sh");
        let mut child = sh
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let (reader, writer) = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        children.push(child);
        Shell::connect(reader, writer, options)
    });
    submit(&mut router, "a", "echo partial; kill -KILL $$");
    let (output, end) = outcome(&mut router).await;
    assert_eq!(
        (&*output, code(&end)),
        ("partial\n", Some(ErrorCode::UnknownStatus))
    );
    assert_eq!(
        code(&outcome(&mut router).await.1),
        Some(ErrorCode::ShellLost)
    );
    assert!(router.is_empty());
}
