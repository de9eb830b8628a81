//! `put` and `get`.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::built::{Process, eventually};
use crate::sshd::Sshd;
use crate::{exitmark, fails, succeeds};

fn bytes(count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| random.u8(..)).collect()
}

#[test]
fn a_file_goes_there_and_back_under_any_kind_of_name() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let there = ["--shell", "sh -c 'cd there; exec sh'"];
    let (name, content) = ("it's $a\nfile", bytes(100_000));
    fs::create_dir_all(home.join("there/sub")).unwrap();
    fs::create_dir(home.join("there/bare")).unwrap();
    fs::create_dir(home.join("back")).unwrap();
    fs::write(home.join(name), &content).unwrap();
    for (args, copy) in [
        (&["put", name][..], format!("there/{name}")),
        (&["put", name, "sub/"], format!("there/sub/{name}")),
        (&["put", name, "bare"], format!("there/bare/{name}")),
        (&["put", name, "other"], "there/other".into()),
        (&["get", "other"], "other".into()),
        (&["get", name, "back"], format!("back/{name}")),
    ] {
        assert_eq!(succeeds(home, &[args, &there].concat()), b"");
        assert!(fs::read(home.join(&copy)).unwrap() == content, "{copy}");
    }

    let mut put = exitmark(home, &["put", "-", "piped"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    put.stdin.take().unwrap().write_all(&content).unwrap();
    assert!(put.wait().unwrap().success());
    assert!(succeeds(home, &["get", "piped", "-"]) == content);
}

#[test]
fn get_keeps_a_link_and_a_mode_and_a_failure_keeps_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    fs::write(home.join("new"), "new").unwrap();
    fs::write(home.join("old"), "old").unwrap();
    fs::set_permissions(home.join("old"), Permissions::from_mode(0o700)).unwrap();
    symlink("old", home.join("link")).unwrap();
    symlink("gone", home.join("dangling")).unwrap();
    for (args, cause) in [
        (&["get", "missing", "old"][..], "missing"),
        (
            &["get", "new", "nowhere/old"],
            "nowhere/old\": its folder does not exist",
        ),
        (&["get", "new", "dangling"], "leads nowhere"),
        (&["put", "missing", "old"], "missing"),
        (&["put", ".", "old"], "use -r"),
        (&["put", "-"], "give the copy a name"),
        (&["put", "new", "me@host:"], "--shell 'ssh me@host'"),
        (&["get", "host:file"], "--shell 'ssh host'"),
        (&["get", "new", "host:file"], "--shell 'ssh host'"),
        (&["put", "--user", "no one", "new", "old"], "no such user"),
    ] {
        fails(home, args, cause);
    }
    assert_eq!(fs::read(home.join("old")).unwrap(), b"old");

    succeeds(home, &["get", "new", "link"]);
    assert_eq!(fs::read(home.join("old")).unwrap(), b"new");
    assert_eq!(
        home.join("old").metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    assert_eq!(fs::read_dir(home).unwrap().count(), 4);
}

#[test]
#[ignore = "needs sshd"]
fn over_ssh_a_terminal_shows_the_progress() {
    let (folder, sshd) = (tempfile::tempdir().unwrap(), Sshd::start(""));
    let [file, there, back] = ["file", "there", "back"].map(|name| folder.path().join(name));
    fs::write(&file, bytes(1 << 20)).unwrap();
    let terminal = exitmark::Shell::spawn("sh").unwrap();
    for (verb, from, to) in [("put", &file, &there), ("get", &there, &back)] {
        let line = format!("TERM=xterm \"$program\" {verb} --shell \"$ssh\" {from:?} {to:?}");
        let command = exitmark::Command::new(line)
            .env("program", env!("CARGO_BIN_EXE_exitmark"))
            .env("ssh", sshd.ssh("-tt"));
        let outcome = terminal.run(command).unwrap();
        let drawn = String::from_utf8_lossy(outcome.bytes());
        assert!(
            outcome.success() && drawn.contains(" of 1.00 MiB, "),
            "{drawn}"
        );
        assert!(outcome.text().starts_with("1.00 MiB copied in "), "{drawn}");
    }
    assert!(fs::read(back).unwrap() == fs::read(file).unwrap());
}

#[test]
fn a_signal_or_a_reader_that_leaves_ends_a_transfer_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let count = || fs::read_dir(home).unwrap().count();
    let mut put = exitmark(home, &["put", "-", "new"]);
    let mut put = Process(put.stdin(Stdio::piped()).spawn().unwrap());
    // This returns only once most of it has been sent.
    let mut stdin = put.0.stdin.take().unwrap();
    stdin.write_all(&bytes(3 << 20)).unwrap();
    put.terminate();
    assert_eq!((put.wait().code(), count()), (Some(143), 0));

    fs::write(home.join("large"), bytes(1 << 20)).unwrap();
    let mut get = Process(exitmark(home, &["get", "large", "-"]).spawn().unwrap());
    drop(get.0.stdout.take());
    assert_eq!(get.wait().code(), Some(141));
}

#[test]
fn get_writes_to_an_open_file_and_does_not_replace_it() {
    let folder = tempfile::tempdir().unwrap();
    let [new, log] = ["new", "log"].map(|name| folder.path().join(name));
    fs::write(new, "new").unwrap();
    fs::write(&log, "old ").unwrap();
    let mut get = exitmark(folder.path(), &["get", "new", "/dev/stdout"]);
    get.stdout(fs::File::options().append(true).open(&log).unwrap());
    assert!(get.status().unwrap().success());
    assert_eq!(fs::read(log).unwrap(), b"old new");
}

#[test]
fn a_killed_get_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    fs::create_dir(home.join("in")).unwrap();
    fs::write(home.join("large"), bytes(1 << 20)).unwrap();
    // The link stalls in the middle of the file.
    let link = "sh -c 'sh | { dd bs=1 count=200000; touch stalled; cat >/dev/null; } 2>/dev/null'";
    let args = [
        "get",
        "--transport",
        "pipes",
        "--shell",
        link,
        "large",
        "in",
    ];
    let mut get = Process(exitmark(home, &args).spawn().unwrap());
    eventually("the stall", || home.join("stalled").exists().then_some(()));
    get.0.kill().unwrap();
    get.wait();
    assert_eq!(fs::read_dir(home.join("in")).unwrap().count(), 0);
}

#[test]
fn a_folder_goes_there_and_back_and_a_quoted_tilde_is_the_home_folder() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    fs::create_dir_all(home.join("in/tree")).unwrap();
    fs::write(home.join("in/tree/file"), "x").unwrap();
    succeeds(home, &["put", "-r", "in/tree", "~"]);
    succeeds(home, &["get", "-r", "~/tree", "back"]);
    succeeds(home, &["get", "back/file", "~"]);
    assert_eq!(fs::read(home.join("file")).unwrap(), b"x");
    assert!(!home.join("~").exists());

    fs::write(
        home.join("tar"),
        succeeds(home, &["get", "-r", "tree", "-"]),
    )
    .unwrap();
    let mut put = exitmark(home, &["put", "-r", "-", "unpacked"]);
    put.stdin(fs::File::open(home.join("tar")).unwrap());
    assert!(put.status().unwrap().success());
    assert_eq!(fs::read(home.join("unpacked/file")).unwrap(), b"x");
}
