//! `detach`, `attach`, `jobs` and `remove`.

use std::io::Read;
use std::path::Path;

use crate::built::Process;
use crate::sshd::Sshd;
use crate::{exitmark, fails, succeeds};

fn detach(home: &Path, shell: &str, command: &str) -> String {
    let token = succeeds(home, &["detach", "--shell", shell, command]);
    String::from_utf8(token).unwrap().trim_end().to_owned()
}

fn a_job_outlives_whoever_attaches(shell: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (home, go) = (folder.path(), folder.path().join("go"));
    // The folder's end is the job's too, should the test fail.
    let waits = format!(
        "echo up; while [ -d {home:?} -a ! -e {go:?} ]; do sleep 0.05; done; printf end; exit 3"
    );
    let token = detach(home, shell, &waits);
    let [attach, remove] = ["attach", "remove"].map(|verb| [verb, "--shell", shell, &token]);

    let mut first = Process(exitmark(home, &attach).spawn().unwrap());
    let mut up = [0; 3];
    first
        .0
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut up)
        .unwrap();
    assert_eq!(&up, b"up\n");
    first.terminate();
    assert_eq!(first.wait().code(), Some(143));
    fails(home, &remove, "running");

    std::fs::write(go, "").unwrap();
    let second = exitmark(home, &attach).output().unwrap();
    assert_eq!(
        (second.status.code(), &*second.stdout),
        (Some(3), &b"up\nend"[..])
    );
    succeeds(home, &remove);
    fails(home, &attach, "no ");
}

#[test]
fn a_local_job_outlives_whoever_attaches() {
    a_job_outlives_whoever_attaches("sh");
}

#[test]
#[ignore = "needs sshd"]
fn a_remote_job_outlives_whoever_attaches() {
    a_job_outlives_whoever_attaches(&Sshd::start("").ssh("-tt"));
}

#[test]
fn attach_can_stop_a_job() {
    let folder = tempfile::tempdir().unwrap();
    let token = detach(folder.path(), "sh", "sleep 120");
    let stopped = exitmark(folder.path(), &["attach", "--stop", &token])
        .status()
        .unwrap();
    assert_eq!(stopped.code(), Some(143));
    succeeds(folder.path(), &["remove", &token]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_token_that_cannot_be_printed_is_in_the_error() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = exitmark(home, &["detach", "echo ran"])
        .stdout(full)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(125));
    let stderr = String::from_utf8(output.stderr).unwrap();
    let token = stderr
        .split([' ', ':'])
        .find(|word| word.starts_with("exitmark-job-"))
        .unwrap();
    assert_eq!(succeeds(home, &["attach", token]), b"ran\n");
    succeeds(home, &["remove", token]);
}

#[test]
fn a_lost_token_is_found_in_the_list() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().join("a\x1b[31m\nb");
    std::fs::create_dir(&home).unwrap();
    let token = detach(&home, "sh", "KEY=tangerine sleep 120 | cat # tangerine");
    let line = |args: &[&str]| {
        let list = String::from_utf8(succeeds(&home, args)).unwrap();
        assert!(!list.contains("tangerine"), "{list}");
        let own = list.lines().find(|line| line.contains(&token));
        own.map(str::to_owned)
    };
    let running = line(&["jobs"]).unwrap();
    let place = format!("sleep, cat  in {}/a?[31m?b", folder.path().display());
    assert!(
        running.starts_with(&format!("{token}  running")),
        "{running}"
    );
    assert!(
        running.contains(" s ago ") && running.ends_with(&place),
        "{running}"
    );
    let stopped = exitmark(&home, &["attach", "--stop", &token]).status();
    assert_eq!(stopped.unwrap().code(), Some(143));
    let json = line(&["jobs", "--json"]).unwrap();
    assert!(
        json.contains(r#""state":"finished","exitCode":143"#),
        "{json}"
    );
    succeeds(&home, &["remove", &token]);
    assert_eq!(line(&["jobs"]), None);
}

#[test]
fn a_signal_while_the_job_starts_still_gives_its_token() {
    use std::io::BufRead;
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    // This holds the start up, once the job's folder has been made.
    let slow = "#!/bin/sh\n: >~/starting; until [ -e ~/go ]; do sleep 0.02; done\nPATH=${PATH#*:} exec mkfifo \"$@\"";
    std::fs::write(home.join("mkfifo"), slow).unwrap();
    std::fs::set_permissions(home.join("mkfifo"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", home.display(), std::env::var("PATH").unwrap());
    let mut command = exitmark(home, &["detach", "echo ran"]);
    command
        .env("PATH", path)
        .stderr(std::process::Stdio::piped());
    let mut detach = Process(command.spawn().unwrap());
    crate::built::eventually("the start", || home.join("starting").exists().then_some(()));
    detach.terminate();
    let mut notice = std::io::BufReader::new(detach.0.stderr.take().unwrap()).lines();
    assert!(notice.next().unwrap().unwrap().contains("token"));
    std::fs::write(home.join("go"), "").unwrap();
    let token = std::io::read_to_string(detach.0.stdout.take().unwrap()).unwrap();
    assert_eq!(detach.wait().code(), Some(143));
    assert_eq!(succeeds(home, &["attach", &token]), b"ran\n");
    succeeds(home, &["remove", &token]);
}
