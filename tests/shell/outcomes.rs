//! What an outcome says about a command that waited, stalled or was quick.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Command, Error, Shell};

use crate::interactive::expect;
use crate::shells::{eventually, options, pipes, portable_sh, pty, say};

#[test]
fn a_command_that_is_stuck_on_its_way_is_not_called_unstarted() {
    struct Gated(Arc<Mutex<()>>, Box<dyn Write + Send>);
    impl Write for Gated {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            drop(self.0.lock());
            self.1.write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            self.1.flush()
        }
    }
    let ((master, mut child), gate) = (portable_sh(), Arc::new(Mutex::new(())));
    let writer = Gated(Arc::clone(&gate), master.take_writer().unwrap());
    let shell = Shell::connect(master.try_clone_reader().unwrap(), writer, options()).unwrap();
    let ledger = tempfile::NamedTempFile::new().unwrap();
    let pay = Command::new(format!("echo paid >>{}", ledger.path().display()))
        .timeout(Duration::from_millis(300));
    say(&shell, "true");

    let stall = gate.lock().unwrap();
    // The first is on the link, and will run. The second times out in the queue, and so never runs.
    let [sent, queued] = [(); 2].map(|()| shell.start(pay.clone()).unwrap());
    let outcome = sent.wait().unwrap();
    assert!(outcome.timed_out() && outcome.started() && outcome.still_running());
    assert!(matches!(
        queued.wait(),
        Err(exitmark::Error::NoStatus {
            failure: exitmark::session::Failure::QueueTimedOut { .. },
            ..
        })
    ));
    let never = shell.run(pay).unwrap();
    assert!(never.timed_out() && !never.started());
    drop(stall);
    say(&shell, "true");
    assert_eq!(std::fs::read_to_string(ledger).unwrap(), "paid\n");
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_wait_behind_a_server_can_be_limited() {
    let shell = pty("bash");
    let mut server = shell
        .start(Command::new("echo up; sleep 600").timeout(Duration::MAX))
        .unwrap();
    expect(&mut server, "up\n");
    let error = shell
        .run(Command::new("v=ran").queue_timeout(Duration::from_millis(100)))
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains(r#"("echo up; sleep 600"), which holds the shell"#),
        "{error}"
    );
    let Error::NoStatus {
        failure: Failure::QueueTimedOut { behind, .. },
        partial,
        ..
    } = error
    else {
        panic!("{error}")
    };
    assert_eq!((behind, partial.started()), (Some(server.id()), false));
    server.interrupt();
    assert_eq!(say(&shell, "echo \"<$v>\""), "<>\n");
}

#[test]
fn a_duration_is_never_less_than_the_command_took() {
    for shell in [pty("bash"), pipes("bash")] {
        for _ in 0..200 {
            assert!(!shell.run("true").unwrap().duration().is_zero());
        }
        for _ in 0..20 {
            assert!(shell.run("sleep 0.01").unwrap().duration() >= Duration::from_millis(10));
        }
    }
}

#[test]
fn a_shell_that_is_entered_twice_lasts_until_both_handles_go() {
    let outer = pty("bash");
    let running = outer.start("v=inner sh").unwrap();
    let first = running.enter().unwrap();
    drop(running.enter().unwrap());
    assert_eq!(say(&first, "echo $v"), "inner\n");
    drop(first);
    eventually("the outer shell is back", || outer.run("true").is_ok());
}
