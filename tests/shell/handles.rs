//! Handles that are shared between threads, and futures that are polled without a runtime.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use exitmark::{Found, Regex, Update};

use crate::shells::{PATIENCE, pty};

#[test]
fn one_thread_reads_while_another_interrupts() {
    let shell = pty("bash");
    let command = "echo up; sleep 600";
    for start in [exitmark::Shell::start, exitmark::Shell::background] {
        let running = start(&shell, command).unwrap();
        let (clone, (printed, has_printed)) = (running.clone(), mpsc::channel());
        let reader = thread::spawn(move || {
            loop {
                match clone.next_update().unwrap() {
                    Update::Output(..) => printed.send(()).unwrap(),
                    Update::Finished(outcome) => return outcome,
                    _ => {}
                }
            }
        });
        has_printed.recv_timeout(PATIENCE).unwrap();
        running.interrupt();
        let outcome = running.wait().unwrap();
        assert!(outcome.interrupted() && outcome.text().starts_with("up\n"));
        assert_eq!(reader.join().unwrap(), outcome);
    }
}

struct Notify(mpsc::Sender<()>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

/// Polls as another language's event loop would: only when it is woken, and with no timer of its own.
fn drive<F: Future>(future: F) -> F::Output {
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Notify(sender)));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            Poll::Pending => woken.recv_timeout(PATIENCE).expect("it is woken"),
        }
    }
}

#[test]
fn futures_and_their_time_limits_need_only_a_waker() {
    // The async handle alone keeps the shell alive.
    let shell = pty("bash").as_async().clone();
    assert_eq!(drive(shell.run("echo hi")).unwrap().text(), "hi\n");
    let running = shell.start("sleep 600").unwrap();
    let never = Regex::new("never").unwrap();
    let found = drive(running.wait_for(&never, Duration::from_millis(50)));
    assert_eq!(found.unwrap(), Found::TimedOut);
    drive(shell.close());
}

#[test]
fn a_blocking_wait_can_be_paused_and_resumed() {
    let shell = pty("bash");
    let running = shell.start("read line; echo got $line").unwrap();
    let mut wait = pin!(running.as_async().wait());
    let early = shell.block_on_timeout(wait.as_mut(), Duration::from_millis(20));
    assert!(early.is_none());
    running.send("it\r").unwrap();
    let outcome = shell.block_on_timeout(wait, PATIENCE).unwrap().unwrap();
    assert!(outcome.text().ends_with("got it\n"));
}

#[test]
fn a_thread_that_blocks_on_one_shell_is_woken_by_another() {
    let (first, second) = (pty("bash"), pty("bash"));
    let outcome = first.block_on(second.as_async().run("sleep 0.1; echo hi"));
    assert_eq!(outcome.unwrap().text(), "hi\n");
}
