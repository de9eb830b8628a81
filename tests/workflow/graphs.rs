//! Steps that name what they need, side by side, and across shells.

use std::time::Duration;

use exitmark::workflow::Verdict::{Cancelled, Failed, Skipped, Succeeded, TimedOut};
use exitmark::workflow::{Progress, StartError, Workflow};
use exitmark::{Command, Options, Shell, Status};

use crate::support::{
    Home, SHELLS, WAITS, is_running, meets, names, read_until_output, text, verdicts,
};

#[test]
fn independent_steps_overlap_and_share_the_shell() {
    let home = Home::new();
    let workflow = Workflow::new()
        .parallel(2)
        .scratch_folder(true)
        .step("join", "cat a b")
        .needs(["a", "b"])
        .step("set", "x=shared; greet() { echo $1 $x; }")
        .in_shell()
        .step("a", format!("{}; greet a | tee a", meets("1", "2")))
        .needs(["set"])
        .step("b", format!("{}; greet b | tee b", meets("2", "1")))
        .needs(["set"]);
    let mut remote = home.remote();
    for shell in home.shells().chain([remote.shell.clone()]) {
        let report = workflow.run(&shell);
        assert!(report.success(), "{report:?}");
        let texts = [0, 2, 3].map(|index| text(&report, index));
        assert_eq!(texts, ["a shared\nb shared\n", "a shared\n", "b shared\n"]);
        home.assert_restored(&shell);
    }
    remote.shell.close();
    remote.process.wait().unwrap();
}

#[test]
#[ignore = "needs zsh, ksh, mksh, busybox and fish"]
fn long_steps_overlap_in_every_shell() {
    // A job first checks after a second whether its shell is still there, so the steps last longer.
    let workflow = Workflow::new()
        .parallel(2)
        .scratch_folder(true)
        .step("a", "sleep 1.5; echo a >a")
        .step("b", "sleep 1.5; echo b >b")
        .step("join", "cat a b")
        .needs(["a", "b"]);
    std::thread::scope(|scope| {
        for shell in ["zsh -f", "ksh", "mksh", "busybox sh", "fish --no-config"] {
            let workflow = &workflow;
            scope.spawn(move || {
                let home = Home::new();
                let report = workflow.run(&home.open(shell, Options::new()));
                assert!(report.success(), "{shell}: {report:?}");
                assert_eq!(text(&report, 2), "a\nb\n");
            });
        }
    });
}

#[test]
fn no_more_steps_run_than_the_limit() {
    let workflow = (0..7).fold(Workflow::new().parallel(3), |all, _| {
        all.step("same", "true")
    });
    let mut running = 0;
    let counts = workflow
        .start(&Shell::spawn("sh").unwrap())
        .map(|progress| {
            running += match progress {
                Progress::Started(_) => 1,
                _ => -1,
            };
            running
        });
    assert_eq!(counts.max(), Some(3));
}

#[test]
fn a_failure_skips_only_what_depends_on_it() {
    let graph = Workflow::new()
        .step("fail", "(exit 3)")
        .step(
            "slow",
            Command::new("sleep 600").timeout(Duration::from_millis(200)),
        )
        .step("child", "true")
        .needs(["fail"])
        .step("grandchild", "true")
        .needs(["child", "other"])
        .step("other", "true")
        .step("undo", "true")
        .needs(["slow", "child"])
        .always()
        .step("tidy", "true")
        .always();
    for workflow in [graph.clone(), graph.parallel(4)] {
        let report = workflow.run(&Shell::spawn(SHELLS[0]).unwrap());
        let expected = [
            Failed, TimedOut, Skipped, Skipped, Succeeded, Succeeded, Succeeded,
        ];
        assert_eq!(verdicts(&report), expected);
        assert_eq!(report.steps()[0].status(), Status::Code(3));
    }
}

#[test]
fn a_job_has_the_shells_time_out() {
    let shell = Home::new().open("sh", Options::new().timeout(Duration::from_millis(300)));
    let report = Workflow::new()
        .parallel(2)
        .step("slow", "sleep 600")
        .run(&shell);
    assert_eq!(verdicts(&report), [TimedOut]);
}

#[test]
fn a_row_cleans_up_after_a_failure() {
    let workflow = Workflow::new()
        .step("fail", "false")
        .step("next", "true")
        .step("tidy", "true")
        .always()
        .step("last", "true");
    let ended =
        workflow
            .start(&Shell::spawn("sh").unwrap())
            .filter_map(|progress| match progress {
                Progress::Ended(ended) => Some(ended.verdict()),
                _ => None,
            });
    assert_eq!(
        ended.collect::<Vec<_>>(),
        [Failed, Skipped, Succeeded, Skipped]
    );
}

#[test]
fn a_step_is_retried() {
    let row = Workflow::new()
        .scratch_folder(true)
        .step(
            "third time",
            "echo >>tries; wc -l <tries; test $(wc -l <tries) = 3",
        )
        .retries(5)
        .step("never", "false")
        .retries(1);
    for workflow in [row.clone(), row.parallel(2)] {
        let mut run = workflow.start(&Shell::spawn("sh").unwrap());
        let retries = run
            .by_ref()
            .filter(|it| matches!(it, Progress::Retrying(_)));
        assert_eq!(retries.count(), 3);
        let report = run.wait();
        assert_eq!(verdicts(&report), [Succeeded, Failed]);
        assert_eq!([0, 1].map(|index| report.steps()[index].attempts()), [3, 2]);
        assert_eq!(text(&report, 0).trim(), "3");
    }
}

#[test]
fn a_cancel_stops_everything() {
    let home = Home::new();
    let waits = "sh -c 'sleep 600 & echo $$ $!; wait'";
    let workflow = Workflow::new()
        .parallel(2)
        .scratch_folder(true)
        .step("a", waits)
        .retries(3)
        .step("b", waits)
        .step("c", "true")
        .step("tidy", "true")
        .always();
    for shell in home.shells() {
        let mut run = workflow.start(&shell);
        read_until_output(&mut run);
        read_until_output(&mut run);
        run.cancel_handle().cancel();
        let report = run.wait();
        assert_eq!(verdicts(&report), [Cancelled, Cancelled, Skipped, Skipped]);
        assert!(report.cancelled());
        let processes = text(&report, 0) + &text(&report, 1);
        assert_eq!(
            processes
                .split_whitespace()
                .map(is_running)
                .collect::<Vec<_>>(),
            [false; 4]
        );
        home.assert_restored(&shell);
    }
}

#[test]
fn a_bad_graph_is_refused_before_anything_runs() {
    let home = Home::new();
    let shell = home.open("sh", Options::new());
    let start = || Workflow::new().step("first", ": >ran").step("a", "true");
    for (workflow, error) in [
        (
            start().needs(["b"]),
            r#"step "a" needs "b", and no step has that name"#,
        ),
        (start().needs(["a"]), r#"in a cycle: ["a"]"#),
        (
            start().needs(["b"]).step("b", "true").needs(["first", "a"]),
            r#"["a", "b"]"#,
        ),
        (
            start().needs(["b"]).step("b", "true").always(),
            r#"["a", "b"]"#,
        ),
        (
            start().step("a", "true").step("b", "true").needs(["a"]),
            "several steps",
        ),
        (
            Workflow::new().retries(1).step("first", ": >ran"),
            "`retries` applies",
        ),
    ] {
        let found = workflow.validate().unwrap_err();
        assert!(found.to_string().contains(error), "{found}");
        let report = workflow.scratch_folder(true).run(&shell);
        assert_eq!(
            (report.start_error(), report.success()),
            (Some(&found), false)
        );
        assert!(verdicts(&report).iter().all(|verdict| *verdict == Skipped));
    }
    let refusal = |report: exitmark::workflow::Report| report.start_error().cloned();
    assert_eq!(
        refusal(start().on_shell(1).run(&shell)),
        Some(StartError::NoShell(1))
    );
    assert_eq!(
        refusal(start().run_across([])),
        Some(StartError::NoShell(0))
    );
    assert!(names(&home.start).is_empty());
}

#[test]
fn a_long_graph_needs_no_deep_stack() {
    let chain = (0..100_000).fold(Workflow::new(), |all, n| {
        all.step(format!("{n}"), "true")
            .needs([format!("{}", n + 1)])
    });
    let looped = chain.clone().step("100000", "true").needs(["0"]);
    assert!(matches!(looped.validate(), Err(StartError::Cycle { .. })));
    let report = chain
        .step("100000", "false")
        .run(&Shell::spawn("sh").unwrap());
    assert_eq!(report.first_failure().unwrap().step().name(), "100000");
}

#[test]
fn steps_spread_over_several_shells() {
    let home = Home::new();
    let shells = SHELLS.map(|shell| home.open(shell, Options::new()));
    let graph = Workflow::new()
        .step("a", meets("1", "2"))
        .step("b", meets("2", "1"))
        .step("which", "echo ${BASH_VERSION-sh}")
        .needs(["a", "b"])
        .on_shell(1)
        .step("tidy", "rm 1 2")
        .always();
    for workflow in [graph.clone(), graph.parallel(2)] {
        let report = workflow.run_across(&shells);
        assert!(report.success(), "{report:?}");
        assert_eq!(
            [0, 1, 2].map(|at| report.steps()[at].shell()),
            [0, 1, 1].map(Some)
        );
        assert_eq!(text(&report, 2), "sh\n");
    }
}

#[test]
fn a_failure_does_the_same_across_one_shell_as_across_two() {
    let shells = ["sh", "sh"].map(|shell| Shell::spawn(shell).unwrap());
    let workflow = Workflow::new().step("a", "false").step("b", "true");
    for hosts in [&shells[..1], &shells[..]] {
        assert_eq!(verdicts(&workflow.run_across(hosts)), [Failed, Succeeded]);
    }
    assert_eq!(verdicts(&workflow.run(&shells[0])), [Failed, Skipped]);
}

#[test]
fn the_other_shells_go_on_when_one_ends() {
    let shells = ["sh", "sh"].map(|shell| Shell::spawn(shell).unwrap());
    let report = Workflow::new()
        .step("leave", "exit 0")
        .step("anywhere", "true")
        .needs(["leave"])
        .step("there", "true")
        .needs(["anywhere"])
        .on_shell(0)
        .run_across(&shells);
    assert_eq!(verdicts(&report), [Succeeded, Succeeded, Skipped]);
}

#[test]
fn a_scratch_folder_is_never_shared() {
    let home = Home::new();
    let shell = home.open("sh", Options::new());
    let workflow = |scratch| Workflow::new().scratch_folder(scratch);
    for (first, second) in [(true, true), (true, false), (false, true)] {
        let mut run = workflow(first).step("wait", WAITS).start(&shell);
        read_until_output(&mut run);
        let second = workflow(second).step("list", "ls");
        assert!(matches!(
            second.run(&shell).start_error(),
            Some(StartError::ShellInUse { shell: 0, .. })
        ));
        drop(run);
        assert!(second.run(&shell).success());
        home.assert_restored(&shell);
    }
}
