//! Jobs on a private server.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use exitmark::tmux::{Job, NewPane, Reason};
use exitmark::{Program, Signal, Status};
use tempfile::TempDir;

use crate::support::{PATIENCE, eventually, first_line, is_running, kill, numbers, run, tmux};

/// Upsets a job that ignores SIGHUP, and checks that nothing is left of it.
fn assert_ends(reason: Reason, upset: impl FnOnce(&Job)) {
    let job = Job::start(NewPane::script("trap '' HUP; echo $$; exec sleep 600")).unwrap();
    let pid = first_line(&job);
    let server = tmux(job.socket(), &["display-message", "-p", "#{pid}"]);
    assert_eq!(job.reason(), Reason::Active);
    upset(&job);
    let report = job.wait_timeout(PATIENCE);
    assert_eq!(
        (report.reason(), report.status()),
        (reason, Status::Unknown)
    );
    assert_eq!(report.output().bytes(), pid.as_bytes());
    assert!(!report.is_whole());
    assert!(!job.socket().parent().unwrap().exists());
    eventually("both end", || !is_running(&pid) && !is_running(&server));
}

#[test]
#[ignore = "needs tmux"]
fn exit_codes_come_with_their_time_and_output() {
    for code in [0, 1, 130, 143, 255] {
        let before = SystemTime::now() - Duration::from_secs(1);
        let report = run(&format!("echo out; echo err >&2; exit {code}"));
        assert_eq!(report.reason(), Reason::CommandCompleted);
        assert_eq!(report.status(), Status::Code(code));
        assert_eq!(report.output().bytes(), b"out\nerr\n");
        assert!(report.is_whole());
        assert!((before..=SystemTime::now()).contains(&report.ended_at().unwrap()));
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_signal_that_we_send_is_reported_by_name() {
    let job = Job::start("sleep 600").unwrap();
    assert!(job.signal(Signal::from_number(999)).is_err());
    job.signal(Signal::TERM).unwrap();
    let report = job.wait_timeout(PATIENCE);
    assert_eq!(report.reason(), Reason::CommandCompleted);
    assert_eq!(report.status().signal().unwrap().to_string(), "SIGTERM");
    assert_eq!(report.output().bytes(), b"");
    assert!(job.signal(Signal::TERM).is_err());
}

#[test]
#[ignore = "needs tmux"]
fn a_job_may_catch_a_signal() {
    let script = "trap 'exit 5' TERM; echo ready; while :; do sleep 1; done 2>/dev/null";
    let job = Job::start(NewPane::script(script)).unwrap();
    first_line(&job);
    job.signal(Signal::TERM).unwrap();
    assert_eq!(job.wait_timeout(PATIENCE).status(), Status::Code(5));
}

#[test]
#[ignore = "needs tmux"]
fn output_is_whole_even_if_the_process_group_is_killed() {
    let report = run("seq 20000; kill -KILL 0");
    assert_eq!(report.status(), Status::Signal(Signal::KILL));
    assert!(report.output().bytes() == numbers(20_000).as_bytes());
}

#[test]
#[ignore = "needs tmux"]
fn a_job_that_stops_is_continued() {
    let report = run("kill -STOP $$; kill -STOP $$; echo on; exit 4");
    assert_eq!(report.status(), Status::Code(4));
    assert_eq!(report.output().bytes(), b"on\n");
}

#[test]
#[ignore = "needs tmux"]
fn a_hundred_quick_jobs_lose_nothing() {
    let wanted = numbers(20_000) + "END";
    for round in 0..100 {
        let report = run("seq 20000; printf END; exit 7");
        assert_eq!(report.status(), Status::Code(7), "round {round}");
        assert!(
            report.output().bytes() == wanted.as_bytes(),
            "round {round}"
        );
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_socket_is_deleted() {
    assert_ends(Reason::SocketTerminated, |job| {
        std::fs::remove_file(job.socket()).unwrap()
    });
}

#[test]
#[ignore = "needs tmux"]
fn the_session_is_killed() {
    assert_ends(Reason::SessionTerminated, |job| {
        drop(tmux(job.socket(), &["kill-session"]))
    });
}

#[test]
#[ignore = "needs tmux"]
fn the_server_is_killed() {
    let server = |job: &Job| tmux(job.socket(), &["display-message", "-p", "#{pid}"]);
    assert_ends(Reason::SocketTerminated, |job| kill("TERM", &server(job)));
    assert_ends(Reason::SocketTerminated, |job| kill("KILL", &server(job)));
    assert_ends(Reason::SocketTerminated, |job| {
        drop(tmux(job.socket(), &["kill-server"]))
    });
}

#[test]
#[ignore = "needs tmux"]
fn closing_ends_the_job_even_if_the_server_is_stuck() {
    assert_ends(Reason::Detached, |job| drop(job.close()));
    assert_ends(Reason::Detached, |job| {
        kill(
            "STOP",
            &tmux(job.socket(), &["display-message", "-p", "#{pid}"]),
        );
        job.close();
    });
}

#[test]
#[ignore = "needs tmux"]
fn dropping_cleans_up() {
    let job = Job::start(NewPane::script("trap '' HUP; sleep 600 & echo $!; wait")).unwrap();
    let (child, folder) = (first_line(&job), job.socket().parent().unwrap().to_owned());
    assert_eq!(
        folder.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    drop(job);
    assert!(!folder.exists());
    eventually("the child ends", || !is_running(&child));
}

#[test]
#[ignore = "needs tmux"]
fn a_wait_that_times_out_leaves_the_job_running() {
    let job = Job::start(NewPane::script("echo asking; read code; exit $code")).unwrap();
    first_line(&job);
    let report = job.wait_timeout(Duration::from_millis(250));
    assert_eq!(
        (report.reason(), report.status()),
        (Reason::Active, Status::Unknown)
    );
    assert_eq!(report.output().bytes(), b"asking\n");
    tmux(job.socket(), &["send-keys", "9", "Enter"]);
    assert_eq!(job.wait_timeout(PATIENCE).status(), Status::Code(9));
}

#[test]
#[ignore = "needs tmux"]
fn every_byte_arrives() {
    let escapes: String = (0..=255).map(|byte| format!("\\{byte:03o}")).collect();
    let report = run(&format!("stty -echo; printf '{escapes}\\r\\n\\r\\033'"));
    let wanted: Vec<u8> = (0..=255).chain(*b"\r\n\r\x1b").collect();
    assert_eq!(report.output().bytes(), wanted);
}

#[test]
#[ignore = "needs tmux"]
fn a_reader_gets_everything_and_the_report_then_keeps_less() {
    let job = Job::start("seq 1000000").unwrap();
    let mut all = Vec::new();
    while let Some(bytes) = job.next_output().unwrap() {
        all.extend(bytes);
    }
    assert!(all == numbers(1_000_000).as_bytes());
    let report = job.wait();
    assert!(report.output().dropped() > 0 && !report.is_whole());
    assert!(all.starts_with(report.output().head()) && all.ends_with(report.output().tail()));
}

#[test]
#[ignore = "needs tmux"]
fn a_wait_loses_no_output() {
    let job = Job::start("seq 700000").unwrap();
    let report = job.wait_timeout(PATIENCE);
    assert!(report.is_whole() && report.output().bytes() == numbers(700_000).as_bytes());
    let read: Vec<u8> = std::iter::from_fn(|| job.next_output().unwrap())
        .flatten()
        .collect();
    assert!(read == report.output().bytes());
}

#[test]
#[ignore = "needs tmux"]
fn words_variables_and_folders_stay_text() {
    let odd = "a; #{pane_id} #(echo x) ##[ 'q' \"d\" $HOME ~ \\ %0 é\nline;";
    let parent = TempDir::new().unwrap();
    let folder = parent.path().canonicalize().unwrap().join("#{pid} ';\n;");
    std::fs::create_dir(&folder).unwrap();
    let print = r#"printf '%s|' "$0" "$1" "$ODD" "$TERM" "$PWD""#;
    let program = Program::new("sh").args(["-c", print, odd, ";"]);
    let pane = NewPane::new(program).env("ODD", odd).env("TERM", "dumb");
    let job = Job::start(pane.cwd(&folder).socket_under(&folder)).unwrap();
    let wanted = format!("{odd}|;|{odd}|dumb|{}|", folder.display());
    assert_eq!(
        String::from_utf8_lossy(job.wait_timeout(PATIENCE).output().bytes()),
        wanted
    );
}

#[test]
#[ignore = "needs tmux"]
fn names_stay_text() {
    let plain = "-t; #{pid} #(echo x) ##[ 'q' \"d\" é;";
    for (name, shown) in [(plain, plain), ("a\nkill-server", "a\\nkill-server")] {
        let job = Job::start(NewPane::new("sleep 600").name(name)).unwrap();
        assert_eq!(
            tmux(job.socket(), &["list-sessions", "-F", "#{session_name}"]),
            shown
        );
    }
}

#[test]
#[ignore = "needs tmux"]
fn long_commands_run() {
    for length in [20_000, 300_000] {
        let text = "x".repeat(length);
        let report = run(&format!("printf %s {text}; exit 3"));
        assert_eq!(report.status(), Status::Code(3));
        assert!(report.output().bytes() == text.as_bytes());
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_query_adds_nothing_to_the_output() {
    // `dd` waits for the first byte of tmux's answer.
    let report = run(r"stty -icanon; printf '\033[c'; dd bs=1 count=1 >/dev/null 2>&1; echo x");
    assert_eq!(report.output().bytes(), b"\x1b[cx\n");
}

#[test]
#[ignore = "needs tmux"]
fn there_is_no_pager_but_the_callers_own() {
    let program = Program::new("sh").args(["-c", "echo $PAGER $GIT_PAGER"]);
    let job = Job::start(program.env("PAGER", "more")).unwrap();
    assert_eq!(job.wait_timeout(PATIENCE).output().bytes(), b"more cat\n");
}
