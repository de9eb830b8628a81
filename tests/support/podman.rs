//! A podman with its own storage in a temporary folder, and one image made from the system's
//! busybox. It needs `podman`, `runc`, `busybox`, `ldd` and `tar`, and no registry.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use exitmark::container::Container;
use tempfile::TempDir;

pub(crate) const IMAGE: &str = "localhost/exitmark-test";

/// For `run`: the default limits are more than a nested sandbox may grant.
pub(crate) const RUN_ARGS: [&str; 3] = [
    "--pull=never",
    "--ulimit=nofile=1024:1024",
    "--ulimit=nproc=1024:1024",
];

pub(crate) struct Podman {
    home: TempDir,
}

impl Podman {
    pub(crate) fn start() -> Self {
        let podman = Self {
            home: tempfile::tempdir().unwrap(),
        };
        let (root, tar) = (
            podman.home.path().join("image"),
            podman.home.path().join("image.tar"),
        );
        busybox_root(&root);
        // The first podman since boot creates a shared lock table, and one that races it fails.
        // This call takes that risk, so its status does not matter.
        podman
            .command()
            .arg("images")
            .output()
            .expect("podman is not installed");
        stdout(
            Command::new("tar")
                .arg("-cf")
                .arg(&tar)
                .arg("-C")
                .arg(&root)
                .arg("."),
        );
        stdout(
            podman
                .command()
                .args(["import", "--change=ENV PATH=/bin"])
                .arg(&tar)
                .arg(IMAGE),
        );
        podman
    }

    /// The arguments that select this podman's storage.
    pub(crate) fn engine_args(&self) -> Vec<OsString> {
        let mut args: Vec<OsString> = Vec::new();
        for option in ["root", "runroot", "tmpdir"] {
            args.extend([
                format!("--{option}").into(),
                self.home.path().join(option).into(),
            ]);
        }
        let fixed = [
            "--storage-driver=vfs",
            "--cgroup-manager=cgroupfs",
            "--events-backend=none",
            "--runtime=runc",
        ];
        args.extend(fixed.map(OsString::from));
        args
    }

    /// A builder for the busybox image, as the user who runs the tests.
    pub(crate) fn container(&self) -> Container {
        let owner = self.home.path().metadata().unwrap();
        Container::podman(IMAGE)
            .user(owner.uid(), owner.gid())
            .engine_args(self.engine_args())
            .run_args(RUN_ARGS)
    }

    /// The names of all containers, running or not.
    pub(crate) fn containers(&self) -> Vec<String> {
        let names = stdout(self.command().args(["ps", "--all", "--format={{.Names}}"]));
        names.lines().map(str::to_owned).collect()
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new("podman");
        command.args(self.engine_args());
        command
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        // A failed test may have left a container in this storage.
        let _ = self
            .command()
            .args(["rm", "--all", "--force", "--time=0"])
            .output();
    }
}

/// Runs a command that must succeed.
pub(crate) fn stdout(command: &mut Command) -> String {
    let output = (command.output()).unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {stderr}");
    String::from_utf8(output.stdout).unwrap()
}

fn busybox_root(root: &Path) {
    let busybox = stdout(Command::new("sh").args(["-c", "command -v busybox"]));
    let busybox = busybox.trim_end();
    fs::create_dir_all(root.join("bin")).unwrap();
    fs::create_dir(root.join("tmp")).unwrap();
    fs::set_permissions(root.join("tmp"), fs::Permissions::from_mode(0o1777)).unwrap();
    fs::copy(busybox, root.join("bin/busybox")).unwrap();
    let applets = stdout(Command::new(busybox).arg("--list"));
    for applet in applets.lines().filter(|&applet| applet != "busybox") {
        symlink("busybox", root.join("bin").join(applet)).unwrap();
    }
    // For a static busybox `ldd` fails, and lists nothing.
    let ldd = Command::new("ldd").arg(busybox).output().unwrap();
    for word in String::from_utf8(ldd.stdout).unwrap().split_whitespace() {
        if let Some(relative) = word.strip_prefix('/') {
            let copy = root.join(relative);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(word, copy).unwrap();
        }
    }
}
