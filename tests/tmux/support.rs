//! Servers of the tests' own, and ways to wait without counting on speed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use exitmark::tmux::{ExistingPane, Job, NewPane, Report};
use tempfile::TempDir;

#[path = "../support/waiting.rs"]
mod waiting;

pub(crate) use waiting::{eventually, is_running};

/// Only a hang takes this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) fn tmux(socket: &Path, args: &[&str]) -> String {
    let mut command = Command::new("tmux");
    command
        .args(["-u", "-f", "/dev/null", "-S"])
        .arg(socket)
        .args(args);
    let output = command.env_remove("TMUX").output().unwrap();
    assert!(output.status.success(), "{args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

pub(crate) fn kill(signal: &str, pid: &str) {
    let mut command = Command::new("sh");
    command.args(["-c", r#"kill -s "$0" "$1""#, signal, pid.trim()]);
    assert!(command.status().unwrap().success());
}

pub(crate) fn numbers(last: u32) -> String {
    (1..=last).map(|number| format!("{number}\n")).collect()
}

pub(crate) fn run(script: &str) -> Report {
    Job::start(NewPane::script(script))
        .unwrap()
        .wait_timeout(PATIENCE)
}

pub(crate) fn first_line(job: &Job) -> String {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.extend(job.next_output().unwrap().expect("a line"));
    }
    String::from_utf8(line).unwrap()
}

/// A server that the library did not start, with one session, `work`.
pub(crate) struct Server {
    pub(crate) socket: PathBuf,
    pid: String,
    _folder: TempDir,
}

impl Server {
    pub(crate) fn start(command: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let socket = folder.path().join("socket");
        let start = [
            "new-session",
            "-dP",
            "-F",
            "#{pid}",
            "-s",
            "work",
            "-e",
            "HISTFILE=",
        ];
        let pid = tmux(&socket, &[&start[..], &["/bin/sh", "-c", command]].concat());
        Self {
            socket,
            pid,
            _folder: folder,
        }
    }

    /// Runs a command whose words hold no space.
    pub(crate) fn ask(&self, line: &str) -> String {
        tmux(&self.socket, &line.split(' ').collect::<Vec<_>>())
    }

    pub(crate) fn pane(&self, target: &str) -> ExistingPane {
        ExistingPane::new(&self.socket, target)
    }

    /// The first pane's own `remain-on-exit`.
    pub(crate) fn option(&self) -> String {
        self.ask("show-options -pv -t %0 remain-on-exit")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // By its id, since a test may have deleted the socket.
        let stop = ["-c", r#"kill "$0""#, &self.pid];
        let _ = is_running(&self.pid).then(|| Command::new("sh").args(stop).output());
    }
}
