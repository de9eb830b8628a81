//! The russh recipe, against a real sshd.

#[path = "../../tests/support/sshd.rs"]
#[expect(dead_code, reason = "it has a part for the `ssh` program")]
mod sshd;

use std::process::Command;
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::tokio::{Running, Shell};
use exitmark::{Error, Found, Options, Regex, Signal, Status};
use exitmark_recipes::ssh;
use sshd::Sshd;

fn user() -> String {
    let name = Command::new("id").arg("-un").output().unwrap().stdout;
    String::from_utf8(name).unwrap().trim_end().into()
}

async fn open(sshd: &Sshd, terminal: bool) -> Shell {
    let (port, key, known_hosts) = sshd.login();
    let session = ssh::log_in(("127.0.0.1", port), &user(), &key, &known_hosts).await;
    let connection = ssh::shell(&session.unwrap(), terminal).await.unwrap();
    Shell::over(connection, Options::new()).unwrap()
}

async fn start_sleeping(shell: &Shell) -> Running {
    let running = shell.start("sh -c 'echo up; exec sleep 30'").unwrap();
    let up = Regex::new("up\n").unwrap();
    let up = running.wait_for(&up, Duration::from_secs(60)).await;
    assert!(matches!(up, Ok(Found::Match(_))), "{up:?}");
    running
}

#[tokio::test]
async fn a_terminal_is_resized() {
    let sshd = Sshd::start("");
    let shell = open(&sshd, true).await;
    assert_eq!(shell.run("stty size").await.unwrap().text(), "24 80\n");
    shell.resize(132, 50).unwrap();
    assert_eq!(shell.run("stty size").await.unwrap().text(), "50 132\n");
}

#[tokio::test]
async fn without_one_stderr_is_apart() {
    let sshd = Sshd::start("");
    let shell = open(&sshd, false).await;
    let outcome = shell
        .run("head -c 3000000 /dev/zero >&2; seq 200000")
        .await
        .unwrap();
    let numbers: String = (1..=200_000).map(|n| format!("{n}\n")).collect();
    assert!(
        outcome.bytes() == numbers.as_bytes() && outcome.stderr().bytes() == vec![0; 3_000_000]
    );
}

#[tokio::test]
async fn with_and_without_one_a_command_is_interrupted_and_the_shell_exits() {
    let sshd = Sshd::start("");
    for terminal in [true, false] {
        let shell = open(&sshd, terminal).await;
        let running = start_sleeping(&shell).await;
        running.interrupt();
        assert_eq!(running.wait().await.unwrap().status().code(), Some(130));
        let last = shell.run("printf bye; exit 6").await.unwrap();
        assert!(last.text().starts_with("bye"));
        assert_eq!([last.status(), shell.close().await], [Status::Code(6); 2]);

        let killed = open(&sshd, terminal).await.run("kill -9 $$").await.unwrap();
        assert_eq!(killed.status(), Status::Signal(Signal::KILL));
    }
}

#[tokio::test]
async fn closing_hangs_up_on_the_far_shell() {
    let sshd = Sshd::start("");
    for terminal in [true, false] {
        let shell = open(&sshd, terminal).await;
        let process = format!(
            "/proc/{}/stat",
            shell.run("printf $$").await.unwrap().text()
        );
        let _running = start_sleeping(&shell).await;
        assert!(!shell.close().await.success());
        let gone = async {
            // A zombie may have no parent that collects it.
            while std::fs::read_to_string(&process).is_ok_and(|stat| !stat.contains(") Z ")) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(20), gone)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn a_cut_connection_has_no_status() {
    let sshd = Sshd::start("");
    let shell = open(&sshd, true).await;
    let running = start_sleeping(&shell).await;
    sshd.cut_connections();
    let lost = running.wait().await;
    assert!(
        matches!(
            lost,
            Err(Error::NoStatus {
                failure: Failure::Lost,
                ..
            })
        ),
        "{lost:?}"
    );
}

#[test]
fn the_program_runs_commands_but_only_on_a_known_host() {
    let sshd = Sshd::start("");
    let (port, key, known_hosts) = sshd.login();
    let run = || {
        let mut program = Command::new(env!("CARGO_BIN_EXE_ssh"));
        program
            .args([&user(), "127.0.0.1", &port.to_string()])
            .args([&key, &known_hosts]);
        let output = program.args(["cd /usr", "pwd", "exit 6"]).output().unwrap();
        (
            String::from_utf8(output.stdout).unwrap(),
            output.status.code(),
        )
    };
    assert_eq!(run(), ("/usr\n".into(), Some(6)));
    std::fs::write(&known_hosts, "").unwrap();
    assert_eq!(run(), (String::new(), Some(125)));
}
