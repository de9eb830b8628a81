//! What the tests of jobs and files share.

use std::path::Path;

use exitmark::{Command, Found, Job, Outcome, Regex, Shell};
use tempfile::TempDir;

use crate::shells::{PATIENCE, say};

/// The first group of the next match, or else all of it.
#[track_caller]
pub(crate) fn expect(job: &Job, pattern: &str) -> String {
    match job
        .wait_for(&Regex::new(pattern).unwrap(), PATIENCE)
        .unwrap()
    {
        Found::Match(found) => found.get(1).unwrap_or(found.text()).to_owned(),
        other => panic!("no {pattern:?}: {other:?} {:?}", job.take_output().text()),
    }
}

#[track_caller]
pub(crate) fn finish(shell: &Shell, command: impl Into<Command>) -> Outcome {
    let outcome = shell.background(command).unwrap().wait().unwrap();
    assert!(!outcome.still_running(), "{outcome:?}");
    outcome
}

/// Makes a new folder the shell's own, and the place for its temporary files.
pub(crate) fn settle(shell: &Shell) -> TempDir {
    let folder = TempDir::new().unwrap();
    let path = folder.path().display();
    say(shell, &format!("cd {path}; export TMPDIR={path}"));
    folder
}

pub(crate) fn names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

pub(crate) fn random(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(13).fill(&mut bytes);
    bytes
}

/// Waits in a job until the file `go` exists.
pub(crate) const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

/// Puts a shell script of this name first on the shell's `PATH`. `folder` is the shell's own.
pub(crate) fn replace_program(shell: &Shell, folder: &Path, name: &str, script: &str) {
    let bin = folder.join("bin");
    std::fs::create_dir_all(&bin).unwrap();
    // The shell writes it. A file that a thread of ours has open cannot be run.
    let write = format!("cat >bin/{name}; chmod +x bin/{name}; PATH=$PWD/bin:${{PATH#$PWD/bin:}}");
    let write = Command::new(write).stdin(format!("#!/bin/sh\n{script}\n"));
    assert!(shell.run(write).unwrap().success());
}
