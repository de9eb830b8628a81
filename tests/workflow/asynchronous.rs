//! The async runner, and what dropping it does.

use std::time::Duration;

use exitmark::Options;
use exitmark::tokio::Shell;
use exitmark::workflow::Verdict::{Cancelled, Failed, Skipped, Succeeded, TimedOut};
use exitmark::workflow::tokio::Run;
use exitmark::workflow::{Progress, Workflow};

use crate::support::{Home, WAITS, eventually, is_running, meets, names, text, verdicts};

fn shells(home: &Home) -> impl Iterator<Item = Shell> {
    let transports = home.transports();
    transports.map(|transport| Shell::open(transport, Options::new()).unwrap())
}

fn waiting() -> Workflow {
    let workflow = Workflow::new().scratch_folder(true).step("wait", WAITS);
    workflow.step("never", r#": >"$OLDPWD/never""#)
}

async fn read_until_output(run: &mut Run) {
    while !matches!(run.next().await.unwrap(), Progress::Output { .. }) {}
}

async fn assert_restored(home: &Home, shell: &Shell) {
    assert_eq!(shell.run("true").await.unwrap().cwd(), Some(&*home.start));
    assert_eq!(home.scratch_folders(), 0);
    assert!(names(&home.start).is_empty());
}

#[tokio::test]
async fn a_run_is_a_task_like_any_other() {
    let home = Home::new();
    for shell in shells(&home) {
        let workflow = Workflow::new()
            .scratch_folder(true)
            .step("write", "echo kept >f")
            .step("fail", "cat f; false")
            .step("never", "true");
        let own = shell.clone();
        let task = tokio::spawn(async move { workflow.run_async(&own).await });
        let report = task.await.unwrap();
        assert_eq!(verdicts(&report), [Succeeded, Failed, Skipped]);
        assert_eq!(text(&report, 1), "kept\n");
        assert_restored(&home, &shell).await;

        let hasty = waiting().timeout(Duration::from_millis(200));
        assert_eq!(
            verdicts(&hasty.run_async(&shell).await),
            [TimedOut, Skipped]
        );
        assert_restored(&home, &shell).await;
    }
}

#[tokio::test]
async fn cancel_interrupts_from_another_task() {
    let home = Home::new();
    for shell in shells(&home) {
        let mut run = waiting().start_async(&shell);
        read_until_output(&mut run).await;
        let handle = run.cancel_handle();
        tokio::spawn(async move { handle.cancel() });
        assert_eq!(verdicts(&run.wait().await), [Cancelled, Skipped]);
        assert_restored(&home, &shell).await;
    }
}

#[tokio::test]
async fn a_future_can_be_dropped_at_any_wait() {
    let home = Home::new();
    for shell in shells(&home) {
        // Locating, making, the step's start and its output take a wake-up each.
        for wakes in 0..4 {
            let workflow = waiting();
            let mut future = Box::pin(workflow.run_async(&shell));
            let mut left = wakes;
            let polls = std::future::poll_fn(|cx| {
                assert!(future.as_mut().poll(cx).is_pending());
                left -= 1;
                if left < 0 {
                    ().into()
                } else {
                    std::task::Poll::Pending
                }
            });
            // Wake-ups can merge, and then the last never comes.
            let _ = tokio::time::timeout(Duration::from_secs(2), polls).await;
            drop(future);
            assert_restored(&home, &shell).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_is_dropped_with_its_shell_cleans_up() {
    let home = Home::new();
    for shell in shells(&home) {
        let mut run = waiting().start_async(&shell);
        read_until_output(&mut run).await;
        assert_eq!(home.scratch_folders(), 1);
        drop((shell, run));
        eventually(|| home.scratch_folders() == 0);
    }
}

#[test]
fn a_run_that_is_dropped_with_its_runtime_cleans_up() {
    let home = Home::new();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let mut run = waiting().start_async(&shells(&home).next().unwrap());
        read_until_output(&mut run).await;
        assert_eq!(home.scratch_folders(), 1);
    });
    assert_eq!(home.scratch_folders(), 0);
}

#[tokio::test]
async fn a_graph_runs_side_by_side_and_across_shells() {
    let home = Home::new();
    let graph = Workflow::new()
        .step("a", meets("1", "2"))
        .step("b", meets("2", "1"))
        .step("tidy", "rm 1 2")
        .needs(["a", "b"]);
    let shells: Vec<Shell> = shells(&home).take(2).collect();
    assert!(graph.run_across_async(&shells).await.success());
    assert!(graph.parallel(2).run_async(&shells[0]).await.success());
}

#[tokio::test]
async fn dropping_a_graph_stops_its_jobs_and_frees_the_shell() {
    let home = Home::new();
    let shell = shells(&home).next().unwrap();
    let workflow = Workflow::new().parallel(2).scratch_folder(true);
    let waits = workflow
        .clone()
        .step("wait", "sh -c 'echo $$; exec sleep 600'");
    let mut run = waits.start_async(&shell);
    let process = loop {
        if let Progress::Output { bytes, .. } = run.next().await.unwrap() {
            break String::from_utf8(bytes.into()).unwrap();
        }
    };
    drop(run);
    assert!(
        workflow
            .step("next", "true")
            .run_async(&shell)
            .await
            .success()
    );
    assert_eq!(home.scratch_folders(), 0);
    // The job ends in its own time, and its folder goes after it.
    let is_gone = move || !is_running(process.trim()) && names(&home.tmp).is_empty();
    let gone = tokio::task::spawn_blocking(move || eventually(is_gone));
    gone.await.unwrap();
}

#[tokio::test]
#[cfg(feature = "check")]
async fn a_plan_is_checked_and_run() {
    let home = Home::new();
    let shell = shells(&home).next().unwrap();
    let plan = exitmark::check::Planner::new().plan("echo a >x; cat y; cat x");
    let missing = plan.missing_inputs_async(&shell).await.unwrap();
    assert_eq!((missing.len(), missing[0].index()), (1, 1));
    let report = Workflow::from_plan(&plan)
        .parallel(2)
        .run_async(&shell)
        .await;
    assert_eq!(verdicts(&report), [Succeeded, Failed, Succeeded]);
}
