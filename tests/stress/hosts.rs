//! Host processes in unusual states. Each test runs alone in a new one.

use std::cell::RefCell;
use std::fs::File;
use std::time::Duration;

use exitmark::{Found, Regex, Running, Shell, State, Transport};
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::resources::{alone, alone_under};
use crate::shells::{PATIENCE, eventually, exists, is_running, open, options, program, pty, say};

/// Runs until it gets more than SIGINT.
const STUBBORN: &str = "sh -c 'trap \"\" INT; echo up; exec sleep 100'";

fn local(name: &str) -> [Shell; 2] {
    let quick = options().interrupt_grace(Duration::from_millis(500));
    [
        Transport::pty(program(name)),
        Transport::pipes(program(name)),
    ]
    .map(|transport| open(transport, quick.clone()))
}

fn start(shell: &Shell, command: &str) -> Running {
    let running = shell.start(command).unwrap();
    let up = running.wait_for(&Regex::new("up\n").unwrap(), PATIENCE);
    assert!(matches!(up, Ok(Found::Match(_))), "{up:?}");
    running
}

fn start_job(shell: &Shell) -> String {
    say(shell, "sleep 100 >/dev/null 2>&1 &");
    say(shell, "echo $!")
}

#[track_caller]
fn stop(mut running: Running) {
    let outcome = crate::shells::stop(&mut running);
    assert!(
        !outcome.still_running() && !outcome.success(),
        "{outcome:?}"
    );
}

/// While the result lives, every descriptor that this process may have is taken.
fn without_descriptors() -> impl Drop {
    struct Restore(rustix::process::Rlimit, Vec<File>);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.1.clear();
            setrlimit(Resource::Nofile, self.0).unwrap();
        }
    }
    let before = getrlimit(Resource::Nofile);
    let current = Some(128);
    setrlimit(
        Resource::Nofile,
        rustix::process::Rlimit { current, ..before },
    )
    .unwrap();
    Restore(
        before,
        std::iter::from_fn(|| File::open("/dev/null").ok()).collect(),
    )
}

#[test]
fn without_descriptors_jobs_are_still_spared_and_then_ended() {
    alone(|| {
        for shell in local("bash") {
            let job = start_job(&shell);
            // With `set +m` a terminal's jobs share the shell's group, as on pipes.
            say(&shell, "set +m");
            let shortage = without_descriptors();
            stop(start(&shell, STUBBORN));
            let running = start(&shell, STUBBORN);
            drop(shortage);
            stop(running);
            assert!(is_running(&job));

            let shortage = without_descriptors();
            drop(shell);
            drop(shortage);
            eventually("the job ends", || !is_running(&job));
        }
    });
}

#[test]
#[cfg(feature = "tmux")]
#[ignore = "needs tmux"]
fn without_descriptors_tmux_leaves_nothing() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let pane = exitmark::tmux::NewPane::new(program("bash")).socket_under(folder.path());
        let shell = open(Transport::tmux(pane), options());
        let job = start_job(&shell);
        let shortage = without_descriptors();
        drop(shell);
        drop(shortage);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        eventually("the job ends", || !is_running(&job));
    });
}

#[test]
fn a_shell_can_live_in_a_thread_local() {
    thread_local! {
        static SHELLS: RefCell<Vec<Shell>> = const { RefCell::new(Vec::new()) };
    }
    alone(|| {
        let work = || {
            // It is set up first, and so dropped after any that the shells set up.
            let pid = SHELLS.with_borrow_mut(|shells| {
                let (master, _) = crate::shells::portable_sh();
                let (reader, writer) = (master.try_clone_reader(), master.take_writer());
                shells.push(Shell::connect(reader.unwrap(), writer.unwrap(), options()).unwrap());
                shells.push(pty("bash"));
                say(&shells[0], "true");
                say(&shells[1], "echo $$")
            });
            // The keeper takes over.
            std::thread::sleep(Duration::from_millis(50));
            pid
        };
        assert!(!exists(&std::thread::spawn(work).join().unwrap()));
    });
}

#[test]
#[cfg(feature = "tracing")]
fn a_subscriber_that_panics_hangs_nothing() {
    alone(|| {
        let broken = || -> std::io::Sink { panic!("a fault in the subscriber") };
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        subscriber.with_writer(broken).init();
        let shell = pty("bash");
        let pid = say(&shell, "echo $$");
        // This time the keeper logs.
        let running = shell.start("(exit 3)").unwrap();
        std::thread::sleep(Duration::from_millis(200));
        assert_eq!(running.wait().unwrap().status().code(), Some(3));
        drop(shell);
        assert!(!exists(&pid));
    });
}

#[test]
fn starting_a_shell_does_not_copy_the_heap() {
    // After a fork every page is copy-on-write, so writing to it again is a fault.
    const PAGES: usize = 16_384;
    alone(|| {
        let faults = || -> usize {
            let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
            stat.rsplit_once(") ")
                .unwrap()
                .1
                .split(' ')
                .nth(7)
                .unwrap()
                .parse()
                .unwrap()
        };
        // SAFETY: it sets a flag of this process, and touches no memory.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64) };
        let mut heap = vec![1_u8; PAGES * 4096];
        let _shells = local("sh");
        let before = faults();
        std::hint::black_box(&mut heap).fill(2);
        std::hint::black_box(&heap);
        assert!(faults() - before < PAGES / 32, "{}", faults() - before);
    });
}

#[test]
fn a_host_that_may_not_read_its_own_auxv_runs_commands() {
    alone(|| {
        // As before Linux 6.4: PR_GET_AUXV is refused. Load the call's number, then its first argument.
        let step = |code: u32, jf: u8, k: u32| libc::sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        };
        let (load, equals) = (libc::BPF_LD | libc::BPF_ABS, libc::BPF_JMP | libc::BPF_JEQ);
        let mut steps = [
            step(load, 0, 0),
            step(equals, 3, libc::SYS_prctl as u32),
            step(load, 0, 16),
            step(equals, 1, 0x4155_5856),
            step(
                libc::BPF_RET,
                0,
                libc::SECCOMP_RET_ERRNO | libc::EINVAL as u32,
            ),
            step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let filter = libc::sock_fprog {
            len: 6,
            filter: steps.as_mut_ptr(),
        };
        // SAFETY: the filter outlives the call, and the others touch no memory.
        unsafe {
            assert_eq!(
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64),
                0
            );
            let mode = u64::from(libc::SECCOMP_MODE_FILTER);
            assert_eq!(
                libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter),
                0
            );
            assert!(libc::geteuid() != 0 || libc::setuid(65_534) == 0);
            libc::prctl(libc::PR_SET_DUMPABLE, 0_u64);
        }
        assert!(File::open("/proc/self/auxv").is_err());
        let shell = open(Transport::pty(program("/bin/sh").cwd("/")), options());
        assert_eq!(say(&shell, "echo on"), "on\n");
    });
}

#[test]
#[ignore = "needs runsc"]
fn under_gvisor_commands_are_stopped_and_silence_is_no_question() {
    let state = tempfile::tempdir().unwrap();
    let root = format!("--root={}", state.path().display());
    let runsc = [
        "runsc",
        &root,
        "--rootless",
        "--network=none",
        "--ignore-cgroups",
        "do",
    ];
    alone_under(&runsc, || {
        let version = std::fs::read_to_string("/proc/version").unwrap();
        assert!(version.starts_with("Linux version 4.4.0"), "{version}");
        for shell in local("bash") {
            let job = start_job(&shell);
            let running = start(&shell, STUBBORN);
            let state = running.wait_timeout(Duration::from_millis(700)).unwrap();
            assert!(matches!(state, State::Running), "{state:?}");
            stop(running);
            assert_eq!(say(&shell, "echo on"), "on\n");
            assert!(is_running(&job));
            drop(shell);
            eventually("the job ends", || !is_running(&job));
        }
    });
}
