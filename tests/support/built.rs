//! Runs the examples that `cargo test` has built, and watches processes.

use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// An example, as a [`program`].
pub(crate) fn example(name: &str, home: &Path) -> Command {
    let test = std::env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(
        path.is_file(),
        "{} is missing: run `cargo build --all-features --examples`, or test without a target filter",
        path.display()
    );
    program(path, home)
}

/// A program in `home`, with nothing of the developer's environment but `PATH`.
pub(crate) fn program(path: impl AsRef<std::ffi::OsStr>, home: &Path) -> Command {
    let mut command = Command::new(path);
    command
        .current_dir(home)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home)
        .env("LANG", "C.UTF-8")
        .stdout(Stdio::piped());
    command
}

#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Waits until a process is gone, or is a zombie that only its new parent can reap.
#[track_caller]
pub(crate) fn assert_ends(pid: &str) {
    let pid: u32 = pid.trim().parse().expect("a process id");
    eventually(&format!("process {pid} to end"), || {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        (stat.contains(") Z ") || !signal(pid, "0")).then_some(())
    });
}

fn signal(pid: u32, name: &str) -> bool {
    let kill = format!("kill -{name} {pid} 2>/dev/null");
    Command::new("sh")
        .args(["-c", &kill])
        .status()
        .unwrap()
        .success()
}

/// A child that does not outlive its test.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn wait(&mut self) -> ExitStatus {
        eventually("the program to exit", || self.0.try_wait().unwrap())
    }

    pub(crate) fn terminate(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            signal(self.0.id(), "TERM");
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Asked first, so that it ends its own children.
        self.terminate();
        let deadline = Instant::now() + Duration::from_secs(10);
        while matches!(self.0.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
