//! The container command line, and what a real podman makes of it.

#![cfg(unix)]

#[cfg(all(feature = "pty", feature = "check"))]
#[path = "container/example.rs"]
mod example;
#[path = "support/podman.rs"]
mod podman;
#[cfg(feature = "pty")]
#[path = "container/shells.rs"]
mod shells;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

use exitmark::container::{Container, ContainerError};
use podman::{Podman, stdout};

fn docker(image: &str) -> Container {
    Container::docker(image).user(1000, 100)
}

fn line(argv: &[OsString]) -> String {
    argv.join(OsStr::new(" ")).into_string().unwrap()
}

fn command(argv: &[OsString]) -> Command {
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]);
    command
}

fn start(container: &Container, script: &str) -> Child {
    let mut command = command(&container.argv().unwrap());
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "{script}").unwrap();
    child
}

fn run(container: &Container, script: &str) -> String {
    let output = start(container, script).wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_whole_command_line() {
    let container = docker("debian:12")
        .folder("/srv/a:b,\"c\"")
        .memory(64 << 20)
        .cpus(0.5)
        .terminal(true)
        .engine_args(["--context", "builds"])
        .run_args(["--read-only"]);
    let name = container.name();
    assert_eq!(
        line(&container.argv().unwrap()),
        format!(
            "docker --context builds run --rm --interactive --network=none --cap-drop=ALL \
             --security-opt=no-new-privileges --pids-limit=512 --entrypoint=sh --name={name} \
             --user=1000:100 --mount=type=bind,\"source=/srv/a:b,\"\"c\"\"\",target=/work \
             --workdir=/work --memory=67108864 --memory-swap=67108864 --cpus=0.500 --tty \
             --read-only debian:12"
        )
    );
    let remove = format!("docker --context builds rm --force --volumes {name}");
    assert_eq!(line(&container.remove_argv()), remove);
}

#[test]
fn limits_are_on_until_lifted() {
    let limited = line(&docker("x").argv().unwrap());
    assert!(limited.contains("--memory=1073741824") && limited.contains("--cpus=1.000"));
    let free = line(&docker("x").memory(None).cpus(None).argv().unwrap());
    assert!(!free.contains("--memory") && !free.contains("--cpus"));
}

#[test]
fn rootless_podman_keeps_the_id() {
    let keeps =
        |uid| line(&Container::podman("x").user(uid, 0).argv().unwrap()).contains("keep-id");
    assert!(keeps(1000) && !keeps(0));
}

#[test]
fn podman_gets_no_flag_that_an_older_one_refuses() {
    let rootless = || Container::podman("x").user(1000, 100);
    let start = line(&rootless().argv().unwrap());
    assert!(!start.contains("--cpus") && start.contains("--stop-timeout=0"));
    assert!(!line(&rootless().remove_argv()).contains("--time"));
    assert!(line(&rootless().cpus(2.0).argv().unwrap()).contains("--cpus=2.000"));
    assert!(line(&rootless().user(0, 0).argv().unwrap()).contains("--cpus=1.000"));
}

#[test]
#[ignore = "needs podman"]
fn the_network_can_be_turned_on_and_chosen() {
    assert!(!line(&docker("x").network(true).argv().unwrap()).contains("--network"));
    let podman = Podman::start();
    let own = fs::read_link("/proc/self/ns/net").unwrap();
    let shared = podman.container().network(true);
    let seen = run(
        &shared.run_args(["--network=host"]),
        "readlink /proc/self/ns/net",
    );
    assert_eq!(seen.trim_end(), own.as_os_str());
}

#[test]
fn names_are_unique() {
    assert_ne!(docker("x").name(), docker("x").name());
}

#[test]
fn the_user_is_the_caller_or_must_be_given() {
    let argv = Container::docker("x").argv();
    if cfg!(feature = "pipes") {
        let owner = tempfile::tempfile().unwrap().metadata().unwrap();
        assert!(line(&argv.unwrap()).contains(&format!("--user={}:", owner.uid())));
    } else {
        assert_eq!(argv, Err(ContainerError::NoUser));
    }
}

#[test]
fn bad_input_is_named() {
    for image in ["", "--privileged", "a b", "a\n", "a\0"] {
        assert_eq!(
            docker(image).argv(),
            Err(ContainerError::Image(image.into()))
        );
    }
    for folder in ["", "work", "./work"] {
        let error = ContainerError::RelativeFolder(folder.into());
        assert_eq!(docker("x").folder(folder).argv(), Err(error));
    }
    for folder in [&b"/a\nb"[..], b"/a\0", b"/\xff"].map(OsStr::from_bytes) {
        let error = ContainerError::FolderName(folder.into());
        assert_eq!(docker("x").folder(folder).argv(), Err(error));
    }
    assert_eq!(
        docker("x").memory(512).argv(),
        Err(ContainerError::Memory(512))
    );
    for cores in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(
            docker("x").cpus(cores).argv(),
            Err(ContainerError::Cpus(_))
        ));
    }
}

#[test]
#[ignore = "needs podman"]
fn steps_share_one_container_which_is_then_removed() {
    let podman = Podman::start();
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("a:b,ro=true \"é\" $x");
    fs::create_dir(&folder).unwrap();
    let container = podman.container().folder(&folder);

    let script = "echo kept >/tmp/outside\ncp /tmp/outside result\npwd";
    assert_eq!(run(&container, script), "/work\n");
    let result = folder.join("result");
    assert_eq!(fs::read_to_string(&result).unwrap(), "kept\n");
    assert_eq!(
        result.metadata().unwrap().uid(),
        folder.metadata().unwrap().uid()
    );
    assert!(podman.containers().is_empty());
    stdout(&mut command(&container.remove_argv()));
}

#[test]
#[ignore = "needs podman"]
fn the_container_is_confined() {
    let podman = Podman::start();
    let container = podman.container().memory(64 << 20).cpus(0.5);
    let script = "ls /sys/class/net
        grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status
        cd /sys/fs/cgroup
        cat memory.max || cat memory/memory.limit_in_bytes
        cut -d ' ' -f 1 cpu.max || cat cpu/cpu.cfs_quota_us
        cat pids.max || cat pids/pids.max";
    assert_eq!(
        run(&container, &format!("exec 2>/dev/null\n{script}")),
        "lo\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\n67108864\n50000\n512\n"
    );
}

#[test]
#[ignore = "needs podman"]
fn a_terminal_is_given_on_request() {
    let podman = Podman::start();
    let script = "test -t 0; echo tty=$?; exit";
    assert_eq!(run(&podman.container(), script), "tty=1\n");

    let mut client = start(&podman.container().terminal(true), script);
    // Closing the input early would hang up the terminal.
    let _input = client.stdin.take();
    let output = client.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("tty=0"),
        "{output:?}"
    );
}

#[test]
#[ignore = "needs podman"]
fn a_container_that_outlives_its_client_can_be_removed() {
    let podman = Podman::start();
    let container = podman.container();
    let mut client = start(&container, "echo up; sleep 600");
    let mut up = String::new();
    BufReader::new(client.stdout.as_mut().unwrap())
        .read_line(&mut up)
        .unwrap();
    assert_eq!(up, "up\n");
    client.kill().unwrap();
    client.wait().unwrap();
    assert_eq!(podman.containers(), [container.name()]);

    stdout(&mut command(&container.remove_argv()));
    assert!(podman.containers().is_empty());
}
