//! Memory, descriptors, threads and CPU. These belong to the whole process, so each test runs alone
//! in a new one.

use std::time::Duration;

use exitmark::Transport;

use crate::shells::{options, pipes, program, pty, say};
use crate::{count, random};

pub(crate) fn alone(test: fn()) {
    alone_under(&["env"], test);
}

/// The new process is started by these words.
pub(crate) fn alone_under(words: &[&str], test: fn()) {
    if std::env::var_os("EXITMARK_ALONE").is_some() {
        return test();
    }
    let mut again = std::process::Command::new(words[0]);
    again
        .args(&words[1..])
        .arg(std::env::current_exe().unwrap());
    again.args([
        "--include-ignored",
        "--exact",
        "--nocapture",
        std::thread::current().name().unwrap(),
    ]);
    let output = again.env("EXITMARK_ALONE", "1").output().unwrap();
    let report =
        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    println!("{report}");
    assert!(output.status.success() && report.contains("1 passed"));
}

fn status_of(process: &str, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn descriptors(process: &str) -> usize {
    std::fs::read_dir(format!("/proc/{process}/fd"))
        .unwrap()
        .count()
}

#[test]
fn many_commands_in_one_shell() {
    alone(|| {
        let (shell, mut random) = (pty("bash"), random());
        let pid = say(&shell, "r() { return $1; }; echo $$");
        let mut run = |commands: usize| {
            for _ in 0..commands {
                let text: String = (0..random.usize(..200))
                    .map(|_| random.alphanumeric())
                    .collect();
                let code = random.i32(0..256);
                let outcome = shell.run(format!("printf %s {text}; r {code}")).unwrap();
                assert_eq!(
                    (outcome.bytes(), outcome.status().code()),
                    (text.as_bytes(), Some(code))
                );
            }
            ["self", pid.trim()]
                .map(|process| (status_of(process, "RssAnon"), descriptors(process)))
        };
        let (warm, last) = (run(1000), run(count(3000, 100_000)));
        println!("(KiB, descriptors) of the host and the shell: {warm:?}, then {last:?}");
        // The shell holds two more for a moment after each command.
        assert!(warm[0].1 == last[0].1 && last[1].1 <= warm[1].1 + 2);
        assert!(last[0].0 <= warm[0].0 + 256 && last[1].0 <= warm[1].0 + 256);
    });
}

#[test]
fn searching_a_flood_again_and_again_takes_little_memory() {
    alone(|| {
        let shell = crate::shells::open(
            exitmark::Transport::pty(crate::shells::program("bash")),
            crate::shells::options().capture_limit(4 << 20),
        );
        let running = shell.start("yes").unwrap();
        let line = exitmark::Regex::new("y\n").unwrap();
        for _ in 0..count(300, 3000) {
            let found = running.wait_for(&line, crate::shells::PATIENCE).unwrap();
            assert!(matches!(found, exitmark::Found::Match(_)));
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(status_of("self", "VmHWM") < 60_000);
    });
}

#[test]
fn much_output_takes_little_memory() {
    alone(|| {
        let size = count(100_000_000, 1_000_000_000);
        let shell = pty("bash");
        let running = shell.start(format!("head -c {size} /dev/zero")).unwrap();
        let outcome = running.copy_to(std::io::sink()).unwrap();
        assert_eq!(
            outcome.bytes().len() + outcome.stdout().dropped() as usize,
            size
        );
        let anonymous = status_of("self", "VmHWM") - status_of("self", "RssFile");
        println!(
            "peak: {} KiB, of which {anonymous} not mapped files",
            status_of("self", "VmHWM")
        );
        // It takes 9 to 11 MB, depending on how far the reader falls behind.
        assert!(anonymous < 13_000);
        drop(outcome);
        assert!(
            shell
                .start(format!("head -c {size} /dev/zero"))
                .unwrap()
                .copy_to(std::io::sink())
                .unwrap()
                .success()
        );
        println!("peak with a copy: {} KiB", status_of("self", "VmHWM"));
        assert!(status_of("self", "VmHWM") - status_of("self", "RssFile") < 24_000);
    });
}

#[test]
fn an_idle_shell_never_wakes_and_a_dropped_one_leaves_nothing() {
    alone(|| {
        let before = (descriptors("self"), status_of("self", "Threads"));
        let shells = [pty("bash"), pipes("bash")];
        shells
            .iter()
            .for_each(|shell| assert_eq!(say(shell, "echo a"), "a\n"));
        let wakes = || -> usize {
            let threads = std::fs::read_dir("/proc/self/task")
                .unwrap()
                .map(|entry| entry.unwrap().path());
            let ours =
                threads.filter(|path| std::fs::read(path.join("comm")).unwrap() == b"exitmark\n");
            ours.map(|path| {
                status_of(
                    path.file_name().unwrap().to_str().unwrap(),
                    "voluntary_ctxt_switches",
                )
            })
            .sum()
        };
        crate::shells::eventually("a second without a wake-up", || {
            let first = wakes();
            std::thread::sleep(Duration::from_secs(1));
            first > 0 && wakes() == first
        });
        drop(shells);
        assert_eq!(descriptors("self"), before.0);
        crate::shells::eventually("the threads end", || {
            status_of("self", "Threads") == before.1
        });
    });
}

#[test]
fn many_shells_on_one_thread() {
    alone(|| {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = limit.maximum;
        setrlimit(Resource::Nofile, limit).unwrap();
        let threads = status_of("self", "Threads");
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let open = |_| {
                exitmark::tokio::Shell::open(Transport::pty(program("bash")), options()).unwrap()
            };
            let shells: Vec<_> = (0..count(50, 1000)).map(open).collect();
            let work = shells.iter().enumerate().map(|(n, shell)| async move {
                shell.run(format!("n={n}")).await.unwrap();
                let outcome = shell.run("echo $n; (exit $((n % 256)))").await.unwrap();
                assert_eq!(
                    (outcome.text(), outcome.status().code()),
                    (format!("{n}\n"), Some(n as i32 % 256))
                );
            });
            futures_util::future::join_all(work).await;
            println!(
                "{} shells in {} KiB",
                shells.len(),
                status_of("self", "VmRSS")
            );
            assert_eq!(status_of("self", "Threads"), threads);
        });
    });
}
