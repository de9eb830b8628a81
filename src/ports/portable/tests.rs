//! Tests the ports that Windows uses, by running them on Unix terminals and pipes.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::adapter::driver::Driver;
use crate::session::Failure;
use crate::sys::Size;
use crate::{Error, Found, Options, Program, Regex, Shell, Status};

const PATIENCE: Duration = Duration::from_secs(60);

fn on_a_console(program: Program) -> Driver {
    let open = move |_: Option<&Path>, size: Option<Size>| {
        Ok(super::pty(
            &program,
            size.unwrap_or(Size::new(80, 24)),
            false,
        )?)
    };
    let options = Options::new().handshake_timeout(PATIENCE).restart(true);
    Driver::new(open(None, None).unwrap(), Some(Box::new(open)), options)
}

#[test]
#[ignore = "needs pwsh"]
fn powershell_runs_is_resized_is_interrupted_and_exits() {
    let program = Program::from("pwsh -NoProfile -NoLogo").env("TERM", "xterm");
    let shell = Shell::drive(on_a_console(program.env("MINE", "set").cwd("/usr"))).unwrap();
    let say = |command: &str| shell.run(command).unwrap().check().unwrap().text();
    assert_eq!(say(r#""$env:MINE $PWD""#), "set /usr\n");
    assert_eq!(
        shell.run("sh -c 'exit 3'").unwrap().status(),
        Status::Code(3)
    );
    shell.resize(100, 30).unwrap();
    assert_eq!(say("stty size"), "30 100\n");

    let running = shell.start("'up'; Start-Sleep 100").unwrap();
    let up = running.wait_for(&Regex::new("up\n").unwrap(), PATIENCE);
    assert!(matches!(up, Ok(Found::Match(_))));
    running.interrupt();
    assert_eq!(running.wait().unwrap().status().code(), Some(130));
    assert_eq!(shell.run("exit 6").unwrap().status(), Status::Code(6));
}

#[test]
fn a_shell_starts_here_and_is_restarted_and_ended() {
    let shell = Shell::drive(on_a_console("bash --norc".into())).unwrap();
    assert_eq!(shell.run("exit 4").unwrap().status(), Status::Code(4));
    let again = shell.run("printf %s $$").unwrap();
    assert!(again.restarted());
    assert_eq!(again.cwd(), std::env::current_dir().ok().as_deref());
    let _running = shell.start("while :; do :; done").unwrap();
    shell.close();
    let (process, start) = (Path::new("/proc").join(again.text()), Instant::now());
    while process.exists() {
        assert!(start.elapsed() < PATIENCE, "the shell is still there");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn on_pipes_stderr_is_apart_and_a_relay_is_not_believed() {
    let open = |program: &str| {
        let port = super::pipes(&program.into()).unwrap();
        Shell::drive(Driver::new(port, None, Options::new())).unwrap()
    };
    let outcome = open("sh").run("echo out; echo err >&2; exit 5").unwrap();
    assert_eq!(
        (outcome.bytes(), outcome.stderr().bytes(), outcome.status()),
        (&b"out\n"[..], &b"err\n"[..], Status::Code(5))
    );
    let cut = open("sh -c 'sh; exit 255'").run("kill -9 $$");
    assert!(matches!(
        cut,
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));
}

#[cfg(feature = "async")]
#[tokio::test]
async fn the_async_shell_drives_it_too() {
    let shell = crate::tokio::Shell::drive(on_a_console("sh".into())).unwrap();
    shell.resize(90, 20).unwrap();
    assert_eq!(shell.run("stty size").await.unwrap().text(), "20 90\n");
    assert_eq!(shell.run("exit 6").await.unwrap().status(), Status::Code(6));
}
