//! `detach`, `attach` and `remove`.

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
