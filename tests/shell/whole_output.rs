//! Every byte of output is either read while the command runs, or is in its result.

use std::io::{self, Write};
use std::time::Instant;

use exitmark::{Error, Event, Outcome, Transport, Update};

use crate::interactive::expect;
use crate::shells::{PATIENCE, open, options, pipes, program, pty};

const MIB: usize = 1 << 20;

fn numbers(last: usize) -> Vec<u8> {
    let lines = (1..=last).map(|n| format!("{n}\n"));
    lines.collect::<String>().into_bytes()
}

#[test]
fn a_result_holds_all_output() {
    let (shell, all) = (pipes("bash"), numbers(2_000_000));
    let command = "seq 2000000; seq 2000000 >&2";
    for outcome in [
        shell.run(command),
        shell.start(command).unwrap().wait(),
        shell.background(command).unwrap().wait(),
    ] {
        let outcome = outcome.unwrap();
        assert!(outcome.bytes() == all && outcome.stderr().bytes() == all);
    }
}

#[test]
fn past_the_limit_the_error_names_it_and_has_the_status() {
    let shell = pipes("bash");
    let size = Outcome::MAX_OUTPUT + 1;
    let result = shell.run(format!("head -c {size} /dev/zero; (exit 3)"));
    let error = result.map(|outcome| outcome.bytes().len()).unwrap_err();
    assert!(error.to_string().contains("1073741824 bytes"), "{error}");
    let Error::OutputTooLarge { partial, .. } = error else {
        panic!("{error}");
    };
    assert_eq!(partial.status().code(), Some(3));
    assert_eq!(shell.run("echo on").unwrap().text(), "on\n");
}

#[test]
fn output_that_came_during_a_wait_can_still_be_read() {
    let shell = pty("bash");
    let mut running = shell.start("seq 1000000; echo ready").unwrap();
    expect(&mut running, "1000000\nready\n");
    let mut copy = Vec::new();
    running.copy_to(&mut copy).unwrap();
    assert!(copy == [numbers(1_000_000), b"ready\n".to_vec()].concat());
}

#[test]
fn a_streamed_result_keeps_its_ends_and_all_that_was_not_read() {
    let (shell, all) = (pipes("bash"), numbers(5_000_000));
    let running = shell.start("seq 5000000").unwrap();
    let mut read = 0;
    while read < 20 * MIB {
        if let Update::Output(_, bytes) = running.next_update().unwrap() {
            assert!(all[read..].starts_with(&bytes));
            read += bytes.len();
        }
    }
    let outcome = running.wait().unwrap();
    let output = outcome.stdout();
    assert!(output.head() == &all[..MIB] && all.ends_with(output.tail()));
    assert_eq!(output.bytes().len() + output.dropped() as usize, all.len());
    let unread = all.len() - read;
    assert!((unread..unread + 4 * MIB).contains(&output.tail().len()));
}

#[test]
fn polling_take_output_gives_everything_and_never_stalls() {
    let (shell, all) = (pipes("bash"), numbers(3_000_000));
    let command = "seq 3000000";
    for running in [shell.start(command), shell.background(command)] {
        let (running, mut taken, start) = (running.unwrap(), Vec::new(), Instant::now());
        while taken.len() < all.len() {
            assert!(start.elapsed() < 4 * PATIENCE, "stalled at {}", taken.len());
            let output = running.take_output();
            assert!(output.bytes().len() < 2 * MIB);
            taken.extend_from_slice(output.bytes());
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert!(taken == all);
        assert!(running.wait().unwrap().bytes().len() < 6 * MIB);
    }
}

/// Takes a few bytes at a time, and fails once its room is used up.
struct Cramped<'a>(&'a mut Vec<u8>, usize);

impl Write for Cramped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(self.1).min(1000);
        self.1 -= count;
        self.0.extend_from_slice(&bytes[..count]);
        match count {
            0 => Err(io::ErrorKind::StorageFull.into()),
            count => Ok(count),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_copy_goes_on_where_a_failed_write_stopped() {
    let shell = pipes("bash");
    let running = shell.start("seq 500000").unwrap();
    let (mut copy, mut failures) = (Vec::new(), 0);
    while let Err(error) = running.copy_to(Cramped(&mut copy, 77_777)) {
        assert!(matches!(error, Error::Io(_)), "{error}");
        failures += 1;
    }
    assert!(failures > 10 && copy == numbers(500_000));
}

#[test]
fn a_job_that_floods_a_slow_subscriber_starves_no_command() {
    let shell = open(Transport::pty(program("bash")), options());
    let events = shell.events();
    let flood = shell.background("seq 1000000000").unwrap().id();
    let (mut flooded, mut echo) = (0, None);
    for event in events {
        match event {
            Event::Output { id, bytes, .. } if id == flood => {
                flooded += bytes.len();
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            Event::Finished { id, .. } if Some(id) == echo => return,
            _ => {}
        }
        if flooded > 4 * MIB && echo.is_none() {
            echo = Some(shell.start("echo hi").unwrap().id());
        }
        assert!(flooded < 100 * MIB, "the command's end is not reported");
    }
    panic!("the shell has ended");
}
