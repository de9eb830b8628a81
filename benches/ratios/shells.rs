//! A real bash, against its peers.

use std::io::Read;
use std::process::Command;
use std::time::Instant;

use exitmark::{Options, Program, Shell, Transport};

use crate::{compare, report};

const BASH: [&str; 2] = ["--norc", "--noprofile"];

/// Seconds per call, over a batch.
fn batch(calls: u32, mut call: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| call());
    start.elapsed().as_secs_f64() / f64::from(calls)
}

fn ours(options: Options) -> Shell {
    let shell = Shell::open(
        Transport::pty(Program::new("bash").args(BASH).env("TERM", "dumb")),
        options,
    )
    .unwrap();
    shell.ready().unwrap();
    shell
}

pub(crate) fn round_trips() {
    let shell = ours(Options::new());
    let ours = || {
        batch(100, || {
            assert_eq!(shell.run("true").unwrap().status().code(), Some(0))
        })
    };

    let mut bash = Command::new("bash");
    bash.args(BASH)
        .env("TERM", "dumb")
        .env("PS1", "PROMPT>")
        .env("HISTFILE", "/dev/null");
    let mut peer = expectrl::Session::spawn(bash).unwrap();
    peer.expect("PROMPT>").unwrap();
    let mut ask = |line: &str| {
        peer.send_line(line).unwrap();
        peer.expect("PROMPT>").unwrap().before().to_vec()
    };
    let two_lines = compare(41, ours, || {
        batch(100, || {
            ask("true");
            assert!(ask("echo $?").ends_with(b"0\r\n"));
        })
    });
    let mut against_batch = |shell: &Shell| {
        let ours = || {
            batch(1, || {
                let results = shell.run_batch(["true"; 1000]).unwrap();
                assert!(results.into_iter().all(|it| it.unwrap().success()));
            }) / 1000.0
        };
        compare(11, ours, || {
            batch(1000, || {
                ask("true");
                assert!(ask("echo $?").ends_with(b"0\r\n"));
            })
        })
    };
    let on_pipes = Transport::pipes(Program::new("bash").args(BASH));
    let on_pipes = Shell::open(on_pipes, Options::new()).unwrap();
    let (terminal_batch, pipes_batch) = (against_batch(&shell), against_batch(&on_pipes));
    let one_line = compare(41, ours, || {
        batch(100, || assert!(ask("true; echo $?").ends_with(b"0\r\n")))
    });
    let spawn = compare(41, ours, || {
        batch(20, || {
            assert!(
                Command::new("bash")
                    .args(["-c", "true"])
                    .status()
                    .unwrap()
                    .success()
            )
        })
    });

    for (name, pair) in [
        ("roundtrip/expectrl", two_lines),
        ("roundtrip/expectrl-joined", one_line),
        ("roundtrip/spawn", spawn),
        ("batch/expectrl", terminal_batch),
        ("batch/expectrl-pipes", pipes_batch),
    ] {
        eprintln!(
            "{name}: {:.3} ms against {:.3} ms",
            pair.ours * 1e3,
            pair.theirs * 1e3
        );
        report(name, pair.ratio);
    }
}

pub(crate) fn bulk() {
    const LINES: usize = 5_000_000;
    const BYTES: usize = 38_888_896;
    let shell = ours(Options::new().capture_limit(BYTES));
    let ours = || {
        batch(1, || {
            assert_eq!(
                shell.run(format!("seq 1 {LINES}")).unwrap().bytes().len(),
                BYTES
            )
        })
    };
    let bare = || {
        let pair = portable_pty::native_pty_system()
            .openpty(Default::default())
            .unwrap();
        let mut seq = portable_pty::CommandBuilder::new("seq");
        seq.args(["1", &LINES.to_string()]);
        let mut reader = pair.master.try_clone_reader().unwrap();
        let mut child = pair.slave.spawn_command(seq).unwrap();
        drop(pair.slave);
        let (mut buffer, mut total) = (vec![0; 65536], 0);
        let seconds = batch(1, || {
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                total += count;
            }
        });
        assert!(child.wait().unwrap().success() && total == BYTES + LINES);
        seconds
    };
    let pair = compare(5, ours, bare);
    eprintln!(
        "bulk/pty: {:.0} MB/s against {:.0} MB/s",
        BYTES as f64 / pair.ours / 1e6,
        BYTES as f64 / pair.theirs / 1e6
    );
    report("bulk/pty", pair.ratio);
}
