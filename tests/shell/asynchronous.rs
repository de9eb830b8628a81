//! The async shell, the decoder and the stripping reader.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use exitmark::parser::{Parser, Pattern};
use exitmark::session::Failure;
use exitmark::tokio::{Decoder, Frame, Shell, Strip};
use exitmark::{Command, Error, Event, Found, Regex, State, Transport, Update};
use futures_util::StreamExt;
use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};

use crate::shells::{PATIENCE, exists, options, program};

fn bash() -> Shell {
    Shell::open(Transport::pty(program("bash")), options()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_share_a_shell_on_each_transport() {
    let mut child = tokio::process::Command::new("sh")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let own = Shell::connect(
        child.stdout.take().unwrap(),
        child.stdin.take().unwrap(),
        options(),
    )
    .unwrap();
    for shell in [
        bash(),
        Shell::open(Transport::pipes("sh"), options()).unwrap(),
        own,
    ] {
        let tasks: Vec<_> = (0..50)
            .map(|n| {
                let shell = shell.clone();
                let padding = "#".repeat(n * 400);
                tokio::spawn(async move {
                    shell
                        .run(format!("printf {n}; (exit {n}) {padding}"))
                        .await
                        .unwrap()
                })
            })
            .collect();
        for (n, task) in (0..).zip(tasks) {
            let outcome = task.await.unwrap();
            assert_eq!(
                (outcome.text(), outcome.status().code()),
                (n.to_string(), Some(n))
            );
        }
    }
    assert!(
        timeout(PATIENCE, child.wait()).await.is_ok(),
        "dropping the shell closed its input"
    );
}

#[tokio::test]
async fn a_dropped_run_loses_nothing_and_confuses_nothing() {
    let shell = bash();
    shell.ready().await.unwrap();
    assert!(
        timeout(
            Duration::from_millis(200),
            shell.run("echo a; read; echo b; (exit 6)")
        )
        .await
        .is_err()
    );
    let dropped = shell.reclaim().unwrap();
    dropped.send("\r").unwrap();
    assert_eq!(shell.run("echo next").await.unwrap().text(), "next\n");
    let mut all = Vec::new();
    let outcome = dropped.copy_to(&mut all).await.unwrap();
    assert_eq!(
        (outcome.bytes(), outcome.status().code()),
        (&all[..], Some(6))
    );
    assert_eq!(outcome.text().replace('\n', ""), "ab");
    assert!(shell.reclaim().is_none());
}

#[tokio::test]
async fn a_command_can_be_interrupted_when_it_is_dropped() {
    let shell = bash();
    let command = |text| exitmark::Command::new(text).interrupt_on_drop(true);
    let holder = shell
        .start(command("sh -c 'echo up; exec sleep 600'"))
        .unwrap();
    let up = exitmark::Regex::new("up\n").unwrap();
    holder.wait_for(&up, Duration::MAX).await.unwrap();
    let so_far = holder.wait_at_most(Duration::ZERO).await.unwrap();
    assert_eq!(
        (so_far.still_running(), so_far.bytes()),
        (true, &b"up\n"[..])
    );
    let queued = tokio::time::timeout(Duration::from_millis(20), shell.run(command("ran=yes")));
    assert!(queued.await.is_err() && shell.reclaim().is_none());
    drop(holder);
    assert_eq!(shell.run("echo $? $ran").await.unwrap().text(), "130\n");
}

#[tokio::test]
async fn updates_survive_being_cancelled_at_every_turn() {
    let shell = bash();
    let (running, mut all) = (
        shell
            .start("for n in $(seq 300); do echo $n; done")
            .unwrap(),
        Vec::new(),
    );
    loop {
        tokio::select! {
            update = running.next_update() => match update.unwrap() {
                Update::Output(_, bytes) => all.extend_from_slice(&bytes),
                _ => break,
            },
            () = tokio::task::yield_now() => {}
        }
    }
    assert_eq!(
        String::from_utf8(all).unwrap(),
        (1..=300).map(|n| format!("{n}\n")).collect::<String>()
    );
}

#[tokio::test]
async fn a_reader_that_stops_holds_the_command_up_and_loses_nothing() {
    let (shell, folder) = (bash(), tempfile::tempdir().unwrap());
    let done = folder.path().join("done");
    let mut events = shell.events();
    drop(
        shell
            .start(format!(
                "head -c 20000000 /dev/zero; touch {}",
                done.display()
            ))
            .unwrap(),
    );
    sleep(Duration::from_secs(1)).await;
    assert!(!done.exists());
    let mut total = 0;
    loop {
        match events.next().await.unwrap() {
            Event::Output { bytes, .. } => total += bytes.len(),
            Event::Finished { .. } => break,
            _ => {}
        }
    }
    assert_eq!(total, 20_000_000);
}

#[tokio::test]
async fn interactive_work_reads_as_it_does_blocking() {
    let shell = Shell::open(Transport::pty(program("bash")), options().restart(true)).unwrap();
    // The job itself prints the line: a Ctrl-C that meets bash as it forks is lost, and SIGTERM follows.
    let asking = shell
        .start(r#"read -sp 'Key: ' v; sh -c 'echo "got $0"; exec sleep 100' "$v""#)
        .unwrap();
    assert!(
        matches!(asking.wait_timeout(PATIENCE).await.unwrap(), State::AwaitingInput(prompt) if prompt.is_secret())
    );
    asking.send_secret("hunter2").unwrap();
    let got = asking
        .wait_for(&Regex::new(r"got \[secret\]").unwrap(), PATIENCE)
        .await;
    assert!(matches!(got.unwrap(), Found::Match(_)));
    shell.interrupt();
    assert_eq!(asking.wait().await.unwrap().status().code(), Some(130));
    assert!(
        shell
            .run(Command::new("sleep 100").timeout(Duration::from_millis(200)))
            .await
            .unwrap()
            .timed_out()
    );

    let inner = shell.enter("depth=1 sh").await.unwrap();
    assert_eq!(inner.run("echo $depth; false").await.unwrap().text(), "1\n");
    assert_eq!(inner.leave().await.unwrap().status().code(), Some(1));
    assert!(shell.enter("false").await.is_err());

    shell.resize(100, 30).unwrap();
    shell.run("exit").await.unwrap();
    let again = shell.run("stty size").await.unwrap();
    assert_eq!(
        (again.text().as_str(), again.restarted()),
        ("30 100\n", true)
    );
}

#[tokio::test]
async fn dropping_the_shell_ends_it() {
    let shell = bash();
    let pid = shell.run("echo $$").await.unwrap().text();
    let events = shell.events();
    drop(shell);
    assert!(matches!(
        events.collect::<Vec<_>>().await.last(),
        Some(Event::Exited { .. })
    ));
    assert!(!exists(&pid));
}

#[test]
fn a_runtime_that_ends_takes_its_shells_along() {
    assert!(matches!(
        Shell::open(Transport::pty("sh"), options()),
        Err(Error::Io(_))
    ));
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (shell, pid) = runtime().block_on(async {
        let shell = bash();
        let pid = shell.run("echo $$").await.unwrap().text();
        (shell, pid)
    });
    assert!(!exists(&pid));
    assert!(runtime().block_on(shell.run("true")).is_err());
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_cut_ssh_connection_has_no_status() {
    let (sshd, partial_line) = (
        crate::sshd::Sshd::start(""),
        Regex::new("partial\n").unwrap(),
    );
    for transport in [
        Transport::pty(sshd.ssh("-t")),
        Transport::pipes(sshd.ssh("-T")),
    ] {
        let shell = Shell::open(transport, options()).unwrap();
        assert_eq!(
            shell.run("(exit 3)").await.unwrap().status().code(),
            Some(3)
        );
        let running = shell
            .start("echo partial; while sleep 1; do echo || exit; done")
            .unwrap();
        running.wait_for(&partial_line, PATIENCE).await.unwrap();
        sshd.cut_connections();
        let lost = running.wait().await;
        assert!(
            matches!(lost, Err(Error::NoStatus { failure: Failure::Lost, partial, .. }) if partial.text().starts_with("partial"))
        );
    }
}

#[tokio::test]
async fn the_decoder_and_the_stripper_release_an_unfinished_marker() {
    let parser = || Parser::foreign(Pattern::uuid_line("DONE").unwrap());
    let stream = || b"aDONEx:1".chain(&b"27\nbDONEy:1"[..]);
    let mut text = String::new();
    Strip::new(stream(), parser())
        .read_to_string(&mut text)
        .await
        .unwrap();
    assert_eq!(text, "a\nbDONEy:1");

    let frames = tokio_util::codec::FramedRead::new(stream(), Decoder::new(parser()));
    let described = frames.map(|frame| match frame.unwrap() {
        Frame::Text(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Frame::Foreign { status, .. } => format!("<{status}>"),
        other => panic!("{other:?}"),
    });
    assert_eq!(
        described.collect::<String>().await,
        "a<exit code 127>\nbDONEy:1"
    );
}

#[tokio::test]
async fn a_dropped_copy_leaves_the_rest_to_the_next_reader() {
    let shell = bash();
    let running = shell.start("printf abcdefgh").unwrap();
    let (writer, mut reader) = tokio::io::duplex(3);
    let mut seen = vec![0; 1];
    tokio::select! {
        biased;
        read = reader.read_exact(&mut seen) => assert_eq!(read.unwrap(), 1),
        _ = running.copy_to(writer) => panic!("the writer is full"),
    }
    reader.read_to_end(&mut seen).await.unwrap();
    while let Update::Output(_, bytes) = running.next_update().await.unwrap() {
        seen.extend(bytes);
    }
    assert_eq!(seen, b"abcdefgh");
}

/// Polls `future` once, drops it, and says whether anything still holds its waker.
fn leaves_its_waker(future: impl Future) -> bool {
    struct Task;
    impl std::task::Wake for Task {
        fn wake(self: Arc<Self>) {}
    }
    let task = Arc::new(Task);
    let waker = Arc::clone(&task).into();
    let poll = Box::pin(future)
        .as_mut()
        .poll(&mut std::task::Context::from_waker(&waker));
    assert!(poll.is_pending());
    drop(waker);
    Arc::strong_count(&task) > 1
}

#[tokio::test]
async fn a_dropped_wait_leaves_no_waker() {
    let shell = bash();
    let running = shell.start("sleep 100").unwrap();
    assert!(!leaves_its_waker(running.wait()));
    assert!(!leaves_its_waker(running.wait_timeout(PATIENCE)));
    assert!(!leaves_its_waker(shell.events().into_future()));
    assert!(!leaves_its_waker(shell.ready()));
}
