//! `chain --image`, with a real podman.

#[path = "../support/chain_example.rs"]
mod program;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use exitmark::check::quote;
use tempfile::TempDir;

use self::program::{chain, interrupt_once_up};
use crate::podman::{IMAGE, Podman, RUN_ARGS, stdout};

/// A folder to run in, and a `podman` on `PATH` that adds the test's own arguments.
struct Setup {
    podman: Podman,
    bin: TempDir,
    folder: TempDir,
}

impl Setup {
    fn new() -> Self {
        let podman = Podman::start();
        let [bin, folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let real = stdout(Command::new("sh").args(["-c", "command -v podman"]));
        let script = format!(
            "#!/bin/sh\ncase $1 in run) shift; set -- run {} \"$@\" ;; esac\nexec {} {} \"$@\"\n",
            RUN_ARGS.join(" "),
            quote(real.trim_end()).unwrap(),
            crate::shells::engine_words(&podman),
        );
        let wrapper = bin.path().join("podman");
        fs::write(&wrapper, script).unwrap();
        fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        Self {
            podman,
            bin,
            folder,
        }
    }

    fn chain(&self, args: &[&str]) -> Command {
        let path = std::env::var("PATH").unwrap();
        let mut command = chain(self.folder.path(), args);
        command.env("PATH", format!("{}:{path}", self.bin.path().display()));
        command
    }
}

#[test]
#[ignore = "needs podman"]
fn step_2_reads_what_step_1_left_outside_the_mounted_folder() {
    let setup = Setup::new();
    let line = "echo kept >/tmp/outside && cp /tmp/outside result && cat - result && test -d /none";
    let args = ["--image", IMAGE, "--allow=echo,cp,cat,test", line];
    let output = setup.chain(&args).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(output.stdout, b"kept\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("[4/4] failed (exit code 1"));
    assert_eq!(
        fs::read(setup.folder.path().join("result")).unwrap(),
        b"kept\n"
    );
    assert!(setup.podman.containers().is_empty());
}

#[test]
#[ignore = "needs podman"]
fn the_container_goes_however_the_chain_ends() {
    let setup = Setup::new();
    let endings: [(&[&str], _); 3] = [
        (&["--image", IMAGE, "--timeout=1", "sleep 600"], 124),
        (&["--image", IMAGE, "true && exit 9"], 9),
        (&["--image", "localhost/missing", "true"], 125),
    ];
    for (args, code) in endings {
        let output = setup.chain(args).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert!(setup.podman.containers().is_empty());
    }

    let mut command = setup.chain(&["--image", IMAGE, "echo up && sleep 600"]);
    let mut child = command.spawn().unwrap();
    interrupt_once_up(&mut child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(setup.podman.containers().is_empty());
}

#[test]
#[ignore = "needs podman"]
fn parallel_steps_share_the_container() {
    let setup = Setup::new();
    let line = "{ sleep 0.3; echo a; } >/tmp/a\necho b >/tmp/b\ncat /tmp/a /tmp/b";
    let args = ["--image", IMAGE, "--parallel=2", "--check-inputs", line];
    let output = setup.chain(&args).output().unwrap();
    assert_eq!(output.stdout, b"a\nb\n", "{output:?}");
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        stderr.starts_with("[1/3] started")
            && stderr.lines().nth(1).unwrap().starts_with("[2/3] started")
    );
    let args = ["--image", IMAGE, "--check-inputs", "cat /tmp/a"];
    assert_eq!(
        setup.chain(&args).output().unwrap().status.code(),
        Some(126)
    );
}
