//! Waiting without counting on speed. The module that includes this sets `PATIENCE`.

use std::process::Command;
use std::time::{Duration, Instant};

use super::PATIENCE;

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A zombie does not count: it may have no parent that collects it.
pub(crate) fn is_running(pid: &str) -> bool {
    let pid: u32 = pid.trim().parse().unwrap();
    if cfg!(target_os = "linux") {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
        return stat.is_ok_and(|stat| !stat.contains(") Z "));
    }
    let probe = Command::new("kill").args(["-0", &pid.to_string()]).output();
    probe.unwrap().status.success()
}
