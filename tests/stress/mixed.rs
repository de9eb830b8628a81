//! Jobs, input, files and interrupts in one shell, in a random order; and a noisy checked link.

use std::sync::atomic::Ordering;
use std::time::Duration;

use exitmark::{Command, Job, Shell};

use crate::board::{Line, board, far_shell};
use crate::shells::{both, eventually, options, portable_sh, say};
use crate::{count, random};

fn bytes(random: &mut fastrand::Rng, most: usize) -> Vec<u8> {
    let mut bytes = vec![0; random.usize(..most)];
    random.fill(&mut bytes);
    bytes
}

fn collect((job, input, code): (Job, Vec<u8>, i32)) {
    let outcome = job.wait().unwrap();
    assert_eq!(outcome.status().code(), Some(code), "{outcome:?}");
    assert!(outcome.bytes() == input);
}

fn mix(shell: Shell) {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), random());
    let path = folder.path().display();
    say(&shell, &format!("cd {path}; export TMPDIR={path}"));
    let mut jobs = Vec::new();
    for _ in 0..count(30, 2000) {
        let (input, code) = (bytes(&mut random, 20_000), random.i32(0..128));
        let copy = |pause: u8| {
            Command::new(format!("sleep 0.0{pause}; cat; (exit {code})")).stdin(input.clone())
        };
        match random.u8(..6) {
            0 | 1 => jobs.push((
                shell.background(copy(random.u8(..10))).unwrap(),
                input,
                code,
            )),
            2 => {
                let outcome = shell.run(copy(0)).unwrap();
                assert_eq!(outcome.status().code(), Some(code));
                assert!(outcome.bytes() == input);
            }
            3 => {
                let mut back = Vec::new();
                shell.upload(&input[..], "file").unwrap();
                shell.download("file", &mut back).unwrap();
                assert!(back == input);
            }
            4 => {
                let job = shell.background("sleep 50").unwrap();
                std::thread::sleep(Duration::from_millis(random.u64(..60)));
                job.interrupt();
                // It has no status if it had not started.
                assert!(
                    job.wait()
                        .ok()
                        .is_none_or(|it| it.status().code() == Some(143))
                );
            }
            _ => {
                let held = Command::new("sleep 50").stdin(b"echo ran >>stray\n".repeat(999));
                let running = shell.start(held).unwrap();
                std::thread::sleep(Duration::from_millis(random.u64(..30)));
                running.interrupt();
                assert!(
                    running
                        .wait()
                        .ok()
                        .is_none_or(|it| !it.success() && !it.still_running())
                );
            }
        }
        if jobs.len() > 8 {
            collect(jobs.swap_remove(random.usize(..jobs.len())));
        }
    }
    jobs.into_iter().for_each(collect);
    say(&shell, "rm -f file");
    drop(shell);
    eventually("no file is left", || {
        folder.path().read_dir().unwrap().count() == 0
    });
}

fn locally(name: &str) {
    both(name).into_iter().for_each(mix);
}
each_shell!(locally: bash zsh);

#[test]
fn over_a_connection() {
    let (master, mut child) = portable_sh();
    let (reader, writer) = (master.try_clone_reader(), master.take_writer());
    mix(Shell::connect(reader.unwrap(), writer.unwrap(), options()).unwrap());
    child.wait().unwrap();
}

fn commands_and_their_input_cross_noise_whole_and_once(name: &str) {
    let line = Line {
        bytes_per_fault: Some(3000),
        overflows: true,
    };
    let ((board, shell), mut random) = (board(far_shell(name), line), random());
    shell.ready().unwrap();
    board.is_noisy.store(true, Ordering::SeqCst);
    let mut meant = Vec::<u8>::new();
    for _ in 0..count(5, 500) {
        let (input, code) = (bytes(&mut random, 200), random.i32(0..128));
        meant.extend(&input);
        let outcome = shell.run(Command::new(format!("cat >>log; (exit {code})")).stdin(input));
        assert_eq!(outcome.unwrap().status().code(), Some(code));
    }
    assert!(std::fs::read(board.folder.path().join("log")).unwrap() == meant);
}
each_shell!(commands_and_their_input_cross_noise_whole_and_once: bash ash);
