//! Jobs and files in the async shell.

use std::time::Duration;

use exitmark::tokio::Shell;
use exitmark::{Error, Found, JobError, Regex, State, Status, Transfer, Transport, Update};
use tokio::io::AsyncReadExt;

use crate::detached::Kept;
use crate::shells::{PATIENCE, options, program};
use crate::sshd::Sshd;
use crate::support::{names, random};

async fn has_jobs_and_files(transport: Transport) {
    let shell = Shell::open(transport, options()).unwrap();
    let server = shell.background("echo up; sleep 600").unwrap();
    let found = server
        .wait_for(&Regex::new("up\n").unwrap(), PATIENCE)
        .await;
    assert!(matches!(found.unwrap(), Found::Match(_)));
    assert_eq!(server.take_output().text(), "up\n");
    assert!(matches!(
        server.next_update().await.unwrap(),
        Update::Output(..)
    ));
    assert_eq!(
        server.wait_timeout(Duration::ZERO).await.unwrap(),
        State::Running
    );

    let job = shell
        .detach("printf out; printf err >&2; exit 3")
        .await
        .unwrap();
    let kept = Kept(job.token().unwrap().clone());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let job = shell.attach(&kept.0).await.unwrap();
    let outcome = job.copy_apart(&mut stdout, &mut stderr).await.unwrap();
    assert_eq!(
        ([stdout, stderr], outcome.status()),
        ([b"out".to_vec(), b"err".to_vec()], Status::Code(3))
    );
    shell.remove_job(&kept.0).await.unwrap();
    assert!(matches!(
        shell.attach(&kept.0).await,
        Err(Error::Job(JobError::Unknown))
    ));

    let folder = tempfile::tempdir().unwrap();
    let (path, bytes, mut copy) = (folder.path().join("file"), random(1_000_000), Vec::new());
    shell.upload(&bytes[..], &path).await.unwrap();
    // This one is dropped half-way, since its source stalls.
    let (begun, mut has_begun) = tokio::sync::watch::channel(0);
    let (_open, stalled) = tokio::io::duplex(1);
    let file = Transfer::new(&path).on_progress(|done, _| _ = begun.send(done));
    tokio::select! {
        result = shell.upload((&bytes[1..]).chain(stalled), file) => panic!("{result:?}"),
        () = async { drop(has_begun.wait_for(|&done| done > 0).await) } => {}
    }
    shell.download(&path, &mut copy).await.unwrap();
    assert!(copy == bytes && names(folder.path()) == ["file"]);

    server.interrupt();
    assert_eq!(server.wait().await.unwrap().status(), Status::Code(143));
}

#[tokio::test]
async fn locally() {
    tokio::spawn(has_jobs_and_files(Transport::pipes(program("bash"))))
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn over_ssh() {
    let sshd = Sshd::start("");
    has_jobs_and_files(Transport::pipes(sshd.ssh("-T"))).await;
}
