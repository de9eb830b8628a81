//! The async shell and job.

use std::time::Duration;

use exitmark::tmux::tokio::Job;
use exitmark::tmux::{NewPane, Reason};
use exitmark::tokio::Shell;
use exitmark::{Options, Signal, Status, Transport};

use crate::support::{PATIENCE, Server, numbers};

#[tokio::test]
#[ignore = "needs tmux"]
async fn a_shell_runs_commands() {
    let shell = Shell::open(Transport::tmux("sh"), Options::new()).unwrap();
    let long = "y".repeat(100_000);
    let echoed = shell.run(format!("printf %s {long}")).await.unwrap();
    assert!(echoed.bytes() == long.as_bytes());
    let last = shell.run("seq 20000; exit 7").await.unwrap();
    assert_eq!(last.status(), Status::Code(7));
    assert!(last.bytes() == numbers(20_000).as_bytes());
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn jobs_stream_side_by_side_on_one_thread() {
    let job = |code| async move {
        let script = format!("seq 200000; exit {code}");
        let job = Job::start(NewPane::script(script)).await.unwrap();
        let mut all = Vec::new();
        while let Some(bytes) = job.next_output().await.unwrap() {
            all.extend(bytes);
        }
        assert!(all == numbers(200_000).as_bytes());
        job.wait().await.status()
    };
    let tasks: Vec<_> = (0..4).map(|code| tokio::spawn(job(code))).collect();
    for (code, task) in (0..).zip(tasks) {
        assert_eq!(task.await.unwrap(), Status::Code(code));
    }
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn a_job_is_waited_for_signalled_and_closed() {
    let job = Job::start("sleep 600").await.unwrap();
    assert_eq!(
        job.wait_timeout(Duration::from_millis(10)).await.reason(),
        Reason::Active
    );
    job.signal(Signal::TERM).unwrap();
    assert_eq!(
        job.wait_timeout(PATIENCE).await.status(),
        Status::Signal(Signal::TERM)
    );

    let job = Job::start("sleep 600").await.unwrap();
    assert_eq!(job.close().await.reason(), Reason::Detached);
    assert!(!job.socket().exists());
}

#[test]
#[ignore = "needs tmux"]
fn the_end_of_the_runtime_cleans_up() {
    let server = Server::start("exec sleep 600");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let own = runtime.block_on(Job::start("sleep 600")).unwrap();
    let other = runtime.block_on(Job::watch(server.pane("%0"))).unwrap();
    assert_eq!(server.option(), "on");
    drop(runtime);
    assert_eq!([own.reason(), other.reason()], [Reason::Detached; 2]);
    assert!(!own.socket().exists());
    assert_eq!(server.option(), "");
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn a_dropped_wait_leaves_no_waker() {
    struct Task;
    impl std::task::Wake for Task {
        fn wake(self: std::sync::Arc<Self>) {}
    }
    let job = Job::start(NewPane::script("exec sleep 600")).await.unwrap();
    let task = std::sync::Arc::new(Task);
    let waker = task.clone().into();
    let mut context = std::task::Context::from_waker(&waker);
    assert!(
        Box::pin(job.wait())
            .as_mut()
            .poll(&mut context)
            .is_pending()
    );
    drop(waker);
    assert_eq!(std::sync::Arc::strong_count(&task), 1);
}
