//! Shells of a family that exitmark does not speak, from which it starts `sh`.

use exitmark::wrap::Dialect;
use exitmark::{Shell, Transport};

use crate::shells::{as_set_up, open, options, program, pty, say};
use crate::sshd::Sshd;

fn is_sh(shell: &Shell) {
    assert_eq!(shell.dialect(), Some(Dialect::Posix));
    assert_eq!(say(shell, "echo $((6 * 7))"), "42\n");
    assert_eq!(shell.run("exit 3").unwrap().status().code(), Some(3));
}

#[test]
#[ignore = "needs tcsh"]
fn tcsh_gives_way_to_sh_and_keeps_its_environment_and_history() {
    let home = tempfile::tempdir().unwrap();
    let start_up = "setenv FROM tcsh\nset history = 100\nset savehist = 100\n";
    std::fs::write(home.path().join(".tcshrc"), start_up).unwrap();
    let tcsh = || as_set_up("tcsh").env("HOME", home.path());
    for transport in [Transport::pty(tcsh()), Transport::pipes(tcsh())] {
        let shell = open(transport, options());
        assert_eq!(say(&shell, "echo $FROM"), "tcsh\n");
        is_sh(&shell);
    }
    assert!(!home.path().join(".history").exists());
}

#[test]
#[ignore = "needs nushell"]
fn nushell_gives_way_to_sh() {
    let home = tempfile::tempdir().unwrap();
    let nu = as_set_up("nu").env("HOME", home.path());
    is_sh(&open(Transport::pty(nu), options()));
}

#[test]
#[ignore = "needs tcsh and sshd"]
fn a_remote_or_nested_tcsh_does_too() {
    let sshd = Sshd::start("");
    for transport in [
        Transport::pty(sshd.ssh("-tt") + " tcsh"),
        Transport::pipes(sshd.ssh("-tt") + " tcsh"),
        Transport::pipes(sshd.ssh("-T") + " tcsh"),
    ] {
        is_sh(&open(transport, options()));
    }
    let outer = pty("bash");
    is_sh(&outer.enter("tcsh -f").unwrap());
    assert_eq!(say(&outer, "echo back"), "back\n");
}

#[test]
fn a_slow_and_talkative_bash_is_not_replaced() {
    let script = "for n in 1 2 3 4 5 6; do echo starting; sleep 0.3; done; exec bash --norc";
    let slow = || program("sh").args(["-c", script]);
    for transport in [Transport::pty(slow()), Transport::pipes(slow())] {
        let shell = open(transport, options());
        assert_eq!(say(&shell, "echo ${BASH_VERSION:+bash}"), "bash\n");
    }
}
