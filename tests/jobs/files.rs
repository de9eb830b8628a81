//! Uploads from a reader and downloads to a writer. `copies.rs` tests `put` and `get`.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use exitmark::{Error, Shell, Transfer, TransferErrorKind as Kind, Transport};

use crate::shells::{Gate, both, eventually, open, options, portable_sh, program, pty, say};
use crate::support::{names, random, settle};

#[track_caller]
pub(crate) fn kind(result: exitmark::Result<u64>) -> Kind {
    match result {
        Err(Error::Transfer { kind, .. }) => kind,
        other => panic!("{other:?}"),
    }
}

/// Uploads and downloads a file in the shell's folder.
#[track_caller]
pub(crate) fn round_trip(shell: &Shell, name: &[u8], bytes: &[u8]) {
    let (name, mut copy) = (OsStr::from_bytes(name), Vec::new());
    assert_eq!(shell.upload(bytes, name).unwrap(), bytes.len() as u64);
    assert_eq!(shell.download(name, &mut copy).unwrap(), bytes.len() as u64);
    assert!(copy == bytes, "{name:?}");
}

pub(crate) const ODD_NAME: &[u8] = b"-a 'b' \"$(c)\" *\\n%s \xff\x03~\n";

fn any_bytes_and_any_name(name: &str) {
    for shell in both(name) {
        let folder = settle(&shell);
        shell.run("sh -c 'exit 7'").unwrap();
        for (name, bytes) in [(ODD_NAME, random(100_000)), (b"-", Vec::new())] {
            round_trip(&shell, name, &bytes);
            assert!(fs::read(folder.path().join(OsStr::from_bytes(name))).unwrap() == bytes);
        }
        let last = if name.starts_with("fish") {
            "echo $status"
        } else {
            "echo $?"
        };
        assert_eq!(
            (say(&shell, last), names(folder.path()).len()),
            ("7\n".into(), 2)
        );
    }
}
each_shell!(any_bytes_and_any_name: bash sh zsh ash ksh mksh fish fish4);

#[test]
#[ignore = "needs pwsh"]
fn powershell_downloads_and_refuses_to_upload() {
    let (shell, folder) = (pty("pwsh"), tempfile::tempdir().unwrap());
    let path = folder.path().join(OsStr::from_bytes(ODD_NAME));
    let error = shell.upload(&b"x"[..], &path).unwrap_err().to_string();
    assert!(error.contains("cannot be given its input"), "{error}");
    fs::write(&path, random(50_000)).unwrap();
    let mut copy = Vec::new();
    shell.download(&path, &mut copy).unwrap();
    assert!(copy == random(50_000) && names(folder.path()).len() == 1);
}

#[test]
fn progress_is_told_whatever_the_shells_limits_are() {
    let strict = options()
        .capture_limit(0)
        .timeout(std::time::Duration::from_nanos(1));
    let (shell, folder) = (
        open(Transport::pty(program("bash")), strict),
        tempfile::tempdir().unwrap(),
    );
    let (path, bytes) = (folder.path().join("file"), random(1_000_000));
    let (mut up, mut down) = (Vec::new(), Vec::new());
    let file = Transfer::new(&path).on_progress(|done, total| up.push((done, total)));
    shell.upload(&bytes[..], file).unwrap();
    let file = Transfer::new(&path).on_progress(|done, total| down.push((done, total)));
    shell.download(file, io::sink()).unwrap();
    for (told, total) in [(up, None), (down, Some(1_000_000))] {
        assert!(told.len() > 2 && told.is_sorted(), "{told:?}");
        assert_eq!(
            [told[0], told[told.len() - 1]],
            [(0, total), (1_000_000, total)]
        );
    }
}

#[test]
fn an_upload_keeps_the_mode_and_follows_a_link() {
    let shell = pty("bash");
    let folder = settle(&shell);
    say(
        &shell,
        "echo old >file; chmod 751 file; ln -s file link; umask 027",
    );
    // The shell may move meanwhile.
    let bytes = random(2_000_000);
    let link = Transfer::new("link").on_progress(midway(&shell, "cd /"));
    shell.upload(&bytes[..], link).unwrap();
    shell.upload(&b""[..], folder.path().join("fresh")).unwrap();
    let mode = |name| {
        folder
            .path()
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!((mode("file"), mode("fresh")), (0o751, 0o640));
    assert!(fs::read(folder.path().join("file")).unwrap() == bytes);
}

/// Runs a command once, when the first bytes of a transfer have been moved.
pub(crate) fn midway<'a>(
    shell: &'a Shell,
    command: &'a str,
) -> impl FnMut(u64, Option<u64>) + Send + 'a {
    let mut command = Some(command);
    move |done, _| {
        if let Some(command) = command.take_if(|_| done > 0) {
            say(shell, command);
        }
    }
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("the source broke"))
    }
}

#[test]
fn a_failed_upload_leaves_the_old_file_whole() {
    let shell = pty("bash");
    let folder = settle(&shell);
    let bytes = random(2_000_000);
    say(&shell, "echo old >file");
    let is_as_before = || {
        eventually("no copy", || names(folder.path()) == ["file"]);
        assert_eq!(fs::read(folder.path().join("file")).unwrap(), b"old\n");
    };
    let error = shell.upload(bytes.chain(Broken), "file").unwrap_err();
    assert!(matches!(error, Error::Io(cause) if cause.to_string() == "the source broke"));
    is_as_before();

    let damage = midway(&shell, "printf x >>.exitmark-*");
    let damaged = shell.upload(&bytes[..], Transfer::new("file").on_progress(damage));
    assert_eq!(kind(damaged), Kind::Damaged);
    is_as_before();

    let hasty = pty("bash");
    say(&hasty, &format!("cd {}", folder.path().display()));
    hasty.upload(bytes.chain(Broken), "file").unwrap_err();
    drop(hasty);
    is_as_before();

    // As a full disk does.
    say(&shell, "ulimit -f 280");
    assert_eq!(kind(shell.upload(&bytes[..], "file")), Kind::NoSpace);
    is_as_before();
}

#[test]
fn an_upload_that_waits_too_long_still_removes_its_copy() {
    let (limit, gate) = (Duration::from_secs(2), Gate::new());
    // Not seen to be local, so that only the shell can remove the copy.
    let (master, mut child) = portable_sh();
    let (reader, writer) = (master.try_clone_reader(), master.take_writer());
    let shell = Shell::connect(
        reader.unwrap(),
        writer.unwrap(),
        options().queue_timeout(limit),
    )
    .unwrap();
    shell.ready().unwrap();
    let folder = settle(&shell);
    let mut command = Some(gate.command());
    let hold = |done, _| {
        drop(
            command
                .take_if(|_| done > 0)
                .map(|it| shell.start(it).unwrap()),
        )
    };
    let waits_in_vain = |error: Error| assert!(error.to_string().contains("waited"), "{error:?}");
    let upload = shell.upload(
        &random(2_000_000)[..],
        Transfer::new("file").on_progress(hold),
    );
    waits_in_vain(upload.unwrap_err());
    // The removal was queued before this, and has waited as long.
    waits_in_vain(shell.run("true").unwrap_err());
    assert_eq!(names(folder.path()).len(), 1);
    gate.open();
    eventually("no copy", || names(folder.path()).is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn what_cannot_be_moved_is_refused_with_the_reason() {
    let shell = pty("sh");
    let folder = settle(&shell);
    say(&shell, "mkfifo pipe; mkdir folder");
    for (path, expected) in [
        ("pipe", Kind::Other),
        ("folder", Kind::IsAFolder),
        ("none/file", Kind::NotFound),
        ("none/", Kind::NotFound),
        ("", Kind::Other),
        ("a\0", Kind::Other),
    ] {
        for size in [1, 1_000_000] {
            assert_eq!(
                kind(shell.upload(&random(size)[..], path)),
                expected,
                "{path}"
            );
        }
        assert_eq!(kind(shell.download(path, io::sink())), expected, "{path}");
    }
    let short = shell.upload(&b"x"[..], Transfer::new("file").size(2));
    assert_eq!(kind(short), Kind::Changed);
    assert_eq!(names(folder.path()), ["folder", "pipe"]);
}

#[test]
fn a_download_notices_a_change_but_allows_growth() {
    let shell = pty("sh");
    let _folder = settle(&shell);
    let during = |change: &str| {
        say(&shell, "seq 50000 >file");
        let file = Transfer::new("file").on_progress(midway(&shell, change));
        shell.download(file, io::sink())
    };
    assert_eq!(during("echo more >>file").unwrap(), 288_894);
    assert_eq!(kind(during("printf x 1<>file")), Kind::Changed);
    assert_eq!(kind(during(": >file")), Kind::Changed);
}

fn the_users_options_change_nothing(name: &str) {
    for options in ["set -eu", "set -v", "set -x"] {
        for shell in crate::shells::both(name) {
            let _folder = settle(&shell);
            crate::shells::say(&shell, options);
            shell.upload(&b"hi"[..], "file").unwrap();
            let mut copy = Vec::new();
            shell.download("file", &mut copy).unwrap();
            assert_eq!(copy, b"hi", "{options}");
        }
    }
}
each_shell!(the_users_options_change_nothing: bash sh zsh ash ksh mksh);

#[test]
fn a_tilde_is_the_home_folder_and_nothing_else_is_expanded() {
    let shell = pty("sh");
    let folder = settle(&shell);
    say(&shell, "mkdir home; export HOME=$PWD/home");
    for name in ["~/a", "./~", "~$(echo)", "$HOME"] {
        round_trip(&shell, name.as_bytes(), b"x");
    }
    assert_eq!(kind(shell.upload(&b"x"[..], "~")), Kind::IsAFolder);
    assert_eq!(names(&folder.path().join("home")), ["a"]);
    assert_eq!(names(folder.path()), ["$HOME", "home", "~", "~$(echo)"]);
}

#[test]
fn a_process_that_keeps_printing_breaks_no_transfer() {
    for shell in both("bash") {
        let _folder = settle(&shell);
        say(
            &shell,
            "while :; do echo noise; echo more >&2; sleep 0.002; done &",
        );
        round_trip(&shell, b"small", &random(3000));
        round_trip(&shell, b"large", &random(1_500_000));
    }
}

#[test]
fn a_checked_link_carries_a_file_in_pieces() {
    let shell = open(Transport::pty(program("sh")), options().checked(true));
    let folder = settle(&shell);
    round_trip(&shell, ODD_NAME, &random(20_000));
    assert_eq!(names(folder.path()).len(), 1);
}
