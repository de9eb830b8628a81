//! Commands and transfers as another user. The tests run as root, and use the account `nobody`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use exitmark::{Command, Error, Shell, Status, Transfer, TransferErrorKind as Kind, Transport};

use crate::files::{ODD_NAME, kind};
use crate::shells::{both, open, options, pipes, say};
use crate::support::{finish, names, random, settle};

fn a_command_runs_as_the_user_with_its_folder_input_and_variables(name: &str) {
    for shell in both(name) {
        let command = Command::new(r#"id -un; pwd; echo "$word"; cat; exit 3"#);
        let command = command
            .user("nobody")
            .cwd("/usr")
            .env("word", "it's $a")
            .stdin("in");
        for outcome in [shell.run(command.clone()).unwrap(), finish(&shell, command)] {
            let result = (outcome.text(), outcome.status());
            assert_eq!(
                result,
                ("nobody\n/usr\nit's $a\nin".into(), Status::Code(3))
            );
        }
        assert_eq!(say(&shell, "id -un"), "root\n");
    }
}

#[test]
#[ignore = "needs root, zsh and fish"]
fn a_command_runs_as_the_user() {
    ["bash", "sh", "zsh", "fish"]
        .into_iter()
        .for_each(a_command_runs_as_the_user_with_its_folder_input_and_variables);
}

#[test]
#[ignore = "needs root"]
fn a_transfer_has_the_users_rights_and_no_more() {
    for shell in both("bash") {
        let folder = settle(&shell);
        say(
            &shell,
            "chmod 755 .; mkdir -m 777 open; echo key >key; chmod 600 key; echo old >old; chmod 666 old",
        );
        let as_nobody = |path: &str| Transfer::new(path).user("nobody");
        let (bytes, mut copy) = (random(1_000_000), Vec::new());
        let odd = format!("open/{}", String::from_utf8_lossy(ODD_NAME));
        for path in [odd.as_str(), "old"] {
            shell.upload(&bytes[..], as_nobody(path)).unwrap();
            shell.download(as_nobody(path), &mut copy).unwrap();
        }
        assert!(copy == bytes.repeat(2));
        assert_eq!(say(&shell, "stat -c %U open/* old"), "nobody\nroot\n");
        shell
            .get(
                as_nobody("open").recursive(true),
                folder.path().join("back"),
            )
            .unwrap();
        assert_eq!(names(&folder.path().join("back")).len(), 1);

        assert_eq!(
            kind(shell.download(as_nobody("key"), &mut copy)),
            Kind::PermissionDenied
        );
        for path in ["key", "new"] {
            assert_eq!(
                kind(shell.upload(&b"x"[..], as_nobody(path))),
                Kind::PermissionDenied
            );
        }
        assert_eq!(names(folder.path()), ["back", "key", "old", "open"]);
    }
}

/// A shell of `nobody`, whose `sudo` is this script.
fn with_sudo(script: &str) -> (Shell, tempfile::TempDir) {
    let shell = open(
        Transport::pipes("/usr/sbin/runuser -u nobody -- sh"),
        options(),
    );
    let folder = tempfile::tempdir().unwrap();
    let sudo = folder.path().join("sudo");
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let path = folder.path().display();
    say(&shell, &format!("cd {path}; PATH={path}:$PATH; umask 077"));
    shell
        .upload(
            format!("#!/bin/sh\n{script}").as_bytes(),
            Transfer::new(sudo).mode(0o700),
        )
        .unwrap();
    (shell, folder)
}

#[test]
#[ignore = "needs root"]
fn sudo_is_told_to_ask_nothing_and_a_refusal_runs_nothing() {
    let (shell, _folder) =
        with_sudo(r#"until [ "$1" = -- ]; do printf '%s ' "$1"; shift; done; shift; exec "$@""#);
    let outcome = shell.run(Command::new("echo ran").user("daemon").env("a", "secret"));
    assert_eq!(
        outcome.unwrap().text(),
        "-n -H --preserve-env=a -u daemon ran\n"
    );

    let (shell, folder) = with_sudo("echo 'sudo: a password is required' >&2; exit 1");
    let outcome = shell.run(Command::new("touch ran").user("daemon")).unwrap();
    assert_eq!(outcome.status(), Status::Code(126));
    let refusal = "exitmark: cannot run as daemon: sudo: a password is required\n";
    assert_eq!(outcome.stderr().text(), refusal);
    let upload = shell.upload(&b"x"[..], Transfer::new("file").user("daemon"));
    assert_eq!(kind(upload), Kind::PermissionDenied);
    assert_eq!(names(folder.path()), ["sudo"]);
}

#[test]
fn a_name_that_is_no_users_runs_nothing() {
    let shell = pipes("sh");
    let folder = settle(&shell);
    let run = |user| shell.run(Command::new("touch ran").user(user));
    for user in ["", "-s", "#0", "a\0"] {
        assert!(matches!(run(user), Err(Error::Refused(_))), "{user}");
    }
    let outcome = run("$(touch ran) who").unwrap();
    assert!(outcome.stderr().text().ends_with("there is no such user\n"));
    assert!(outcome.status() == Status::Code(126) && names(folder.path()).is_empty());
}
