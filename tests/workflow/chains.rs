//! A chain as a workflow does what a live shell does with the unsplit text.

#[path = "../support/chains.rs"]
mod generate;

use std::cell::Cell;

use exitmark::workflow::{Verdict, Workflow};
use exitmark::{Options, Program, Shell, Status, Transport};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::{SHELLS, names};

/// The last status, all stdout, the files, and the variables that the chains set.
fn effects(shell: &str, workflow: &Workflow) -> (Status, String, Vec<String>, Option<String>) {
    let folder = tempfile::tempdir().unwrap();
    // The chains print the last letter of their folder.
    let start = folder.path().join("start");
    std::fs::create_dir(&start).unwrap();
    let program = Program::from(shell).cwd(&start);
    let shell = Shell::open(Transport::pipes(program), Options::new()).unwrap();
    shell.run("(exit 7)").unwrap();
    let report = workflow.run(&shell);
    let ran = || (report.steps().iter()).filter(|step| step.verdict() != Verdict::Skipped);
    let stdout = ran().map(|step| step.outcome().unwrap().text()).collect();
    let variables = shell.run(r#"echo "${x-} ${y-}""#).ok().map(|o| o.text());
    (
        ran().next_back().unwrap().status(),
        stdout,
        names(&start),
        variables,
    )
}

#[test]
fn a_workflow_does_what_the_whole_text_does() {
    let config = Config {
        cases: std::env::var("EXITMARK_CASES").map_or(100, |cases| cases.parse().unwrap()),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let split = Cell::new(0);
    let result = TestRunner::new_with_rng(config, rng).run(&generate::chain(), |text| {
        if exitmark::check::split_chain(&text).len() > 1 {
            split.set(split.get() + 1);
            for shell in SHELLS {
                let whole = effects(shell, &Workflow::new().step("whole", &text));
                prop_assert_eq!(
                    effects(shell, &Workflow::from_chain(&text)),
                    whole,
                    "{}",
                    shell
                );
            }
        }
        Ok(())
    });
    result.unwrap();
    println!("split {}", split.get());
    assert!(split.get() > 30);
}
