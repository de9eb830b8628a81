//! Real shells as the judges, and seeded property tests.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::{Command, Stdio};

use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

pub(crate) const SHELLS: [&str; 2] = ["bash", "sh"];

/// All that a script did, apart from its error messages.
#[derive(Debug, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) files: BTreeMap<OsString, Option<Vec<u8>>>,
}

/// Runs `script` with `arguments` as `$1` and on, in a new empty folder.
pub(crate) fn run(shell: &str, script: &str, arguments: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(shell)
        .args(["-c", script, shell])
        .args(arguments)
        .current_dir(&folder)
        .env_remove("BASH_ENV")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let files = fs::read_dir(&folder).unwrap().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name(), fs::read(entry.path()).ok())
    });
    Outcome {
        status: output.status.code(),
        stdout: output.stdout,
        files: files.collect(),
    }
}

/// The same cases on every run. `EXITMARK_CASES` asks for more of them.
pub(crate) fn runner(cases: u32) -> TestRunner {
    let config = Config {
        cases: std::env::var("EXITMARK_CASES").map_or(cases, |cases| cases.parse().unwrap()),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}
