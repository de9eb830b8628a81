//! Shells at the far end of ssh, and of a caller's own stream.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Error, Shell, Status, Transport};

use crate::interactive::{expect, prompt_of};
use crate::shells::{
    SLEEPER, eventually, is_running, open, options, program, pty, say, stop, time_out,
};
use crate::sshd::Sshd;

fn links(sshd: &Sshd) -> [Transport; 3] {
    [
        Transport::pty(sshd.ssh("-t")),
        Transport::pipes(sshd.ssh("-tt")),
        Transport::pipes(sshd.ssh("-T")),
    ]
}

#[test]
#[ignore = "needs sshd"]
fn ssh_with_and_without_a_terminal() {
    let sshd = Sshd::start("");
    for (transport, has_terminal) in links(&sshd).into_iter().zip([true, true, false]) {
        let shell = open(transport, options());
        assert_eq!(shell.run("test -t 1").unwrap().success(), has_terminal);
        let outcome = shell
            .run(r"cd /usr; printf 'a\nb\r\n'; printf e >&2; (exit 255)")
            .unwrap();
        let expected: [&[u8]; 2] = if has_terminal {
            [b"a\nb\r\ne", b""]
        } else {
            [b"a\nb\r\n", b"e"]
        };
        assert_eq!([outcome.bytes(), outcome.stderr().bytes()], expected);
        assert_eq!(
            (outcome.status(), outcome.cwd()),
            (Status::Code(255), Some("/usr".as_ref()))
        );
        assert_eq!(shell.run("exit 3").unwrap().status(), Status::Code(3));
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_cut_connection_is_an_error_with_the_partial_output() {
    let sshd = Sshd::start("");
    for transport in links(&sshd) {
        let shell = open(transport, options());
        let mut running = shell
            .start("echo partial; while sleep 1; do echo || exit; done")
            .unwrap();
        expect(&mut running, "partial\n");
        sshd.cut_connections();
        let Err(Error::NoStatus {
            failure: Failure::Lost,
            partial,
            ..
        }) = running.wait()
        else {
            panic!("a status")
        };
        assert!(partial.text().starts_with("partial\n") && partial.status() == Status::Unknown);
    }
}

#[test]
#[ignore = "needs sshd"]
fn remote_commands_are_stopped_by_keys_and_ssh_is_spared() {
    let sshd = Sshd::start("");
    let quick = options()
        .interrupt_grace(Duration::from_millis(400))
        .silence(Duration::from_millis(300));
    let shell = open(Transport::pty(sshd.ssh("-t")), quick);
    say(&shell, "ulimit -c 0");
    for (ignored, code) in [("USR1", 130), ("INT", 131), ("INT QUIT", 148)] {
        let mut running = shell
            .start(format!(
                "sh -c 'trap \"\" {ignored}; echo $$; echo up; exec sleep 100'"
            ))
            .unwrap();
        expect(&mut running, "up\n");
        let outcome = stop(&mut running);
        assert_eq!(outcome.status().code(), Some(code));
        // Bash can miss a death and go on listing the job as stopped, so the process itself is checked.
        say(&shell, "true");
        let pid = outcome.text().lines().next().unwrap().to_owned();
        eventually("the program's end", || !is_running(&pid));
    }

    let mut asking = shell.start("read -sp 'Password: ' v").unwrap();
    let mut hint = prompt_of(&mut asking);
    while hint.text().is_empty() {
        hint = prompt_of(&mut asking);
    }
    assert_eq!(
        (hint.text(), hint.is_secret(), hint.is_certain()),
        ("Password: ", true, false)
    );
    asking.send("\r").unwrap();

    say(&shell, "true");
    let mut replaced = shell.start("exec sh -c 'echo up; exec sh'").unwrap();
    expect(&mut replaced, "up\n");
    assert_eq!(stop(&mut replaced).status(), Status::Unknown);
    assert_eq!(say(&shell, "echo back"), "back\n");
}

#[test]
fn a_portable_pty_is_a_stream_like_any_other() {
    let (master, mut child) = crate::shells::portable_sh();
    let (reader, writer) = (
        master.try_clone_reader().unwrap(),
        master.take_writer().unwrap(),
    );
    let shell = Shell::connect(reader, writer, options()).unwrap();
    assert_eq!(
        shell.run(r"printf 'a\nb\r\n'").unwrap().bytes(),
        b"a\nb\r\n"
    );
    let slow = time_out(&shell, SLEEPER);
    assert_eq!(slow.status().code(), Some(130));
    assert_eq!(shell.run("exit 3").unwrap().status().code(), Some(3));
    assert_eq!(child.wait().unwrap().exit_code(), 3);
}

#[test]
#[ignore = "needs git, python3, python3-venv and sshd"]
fn a_day_of_real_work() {
    let (folder, sshd) = (tempfile::tempdir().unwrap(), Sshd::start("open sesame"));
    let home = folder.path();
    let shell = open(
        Transport::pty(program("bash").cwd(home).env("HOME", home)),
        options(),
    );

    say(
        &shell,
        "git init -q site && cd site && echo '<h1>Hello</h1>' >index.html && git add .",
    );
    say(
        &shell,
        "for n in $(seq 40); do\n git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m \"Step $n\"\ndone",
    );
    assert_eq!(
        say(&shell, "git log").matches("Step ").count(),
        40,
        "and no pager"
    );

    say(
        &shell,
        "/usr/bin/python3 -m venv --without-pip ../env && . ../env/bin/activate",
    );
    assert!(say(&shell, "python -c 'import sys; print(sys.prefix)'").ends_with("/env\n"));

    let mut server = shell
        .start("python3 -m http.server --bind 127.0.0.1 0")
        .unwrap();
    let port: u16 = expect(&mut server, r"port (\d+)")
        .get(1)
        .unwrap()
        .parse()
        .unwrap();
    let (mut socket, mut page) = (
        TcpStream::connect(("127.0.0.1", port)).unwrap(),
        String::new(),
    );
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut page).unwrap();
    assert!(page.ends_with("<h1>Hello</h1>\n"));
    server.interrupt();
    assert!(
        server
            .wait()
            .unwrap()
            .text()
            .contains("\"GET / HTTP/1.0\" 200")
    );

    let mut login = shell
        .start("python -c 'import getpass; print(len(getpass.getpass()))'")
        .unwrap();
    assert!(prompt_of(&mut login).is_secret());
    login.send_secret("hunter2").unwrap();
    assert_eq!(login.wait().unwrap().text(), "Password: \n7\n");

    let mut ssh = shell.start(sshd.ssh("")).unwrap();
    assert!(prompt_of(&mut ssh).is_secret());
    assert!(
        matches!(ssh.enter(), Err(Error::Question(_))),
        "no probe answers the question"
    );
    ssh.send_secret("open sesame").unwrap();
    let remote = ssh.enter().unwrap();
    assert!(say(&remote, "echo $SSH_CONNECTION").starts_with("127.0.0.1 "));
    assert_eq!(remote.run("(exit 9)").unwrap().status().code(), Some(9));
    assert_eq!(remote.leave().unwrap().status().code(), Some(9));
    assert!(say(&shell, "echo $VIRTUAL_ENV").ends_with("/env\n"));
}

#[test]
#[ignore = "needs sshd"]
fn a_nested_connection_that_is_cut_leaves_the_outer_shell() {
    let (sshd, shell) = (Sshd::start(""), pty("bash"));
    let remote = shell.enter(sshd.ssh("")).unwrap();
    let mut running = remote.start("echo partial; sleep 100").unwrap();
    expect(&mut running, "partial\n");
    sshd.cut_connections();
    assert!(matches!(
        running.wait(),
        Err(Error::NoStatus {
            failure: Failure::Lost,
            ..
        })
    ));
    assert_eq!(remote.leave().unwrap().status().code(), Some(255));
    assert_eq!(say(&shell, "echo on"), "on\n");
}

#[test]
#[ignore = "needs sshd and vim"]
fn a_remote_vim_is_stopped_and_its_shell_lives() {
    let sshd = Sshd::start("");
    let program = exitmark::Program::from(sshd.ssh("-t")).env("TERM", "xterm");
    let shell = open(
        Transport::pty(program),
        options().interrupt_grace(Duration::from_secs(1)),
    );
    let mut vim = shell.start("v=kept; vim -n -u NONE").unwrap();
    expect(&mut vim, "Vi IMproved");
    vim.interrupt();
    assert_eq!(vim.wait().unwrap().status().code(), Some(148));
    assert_eq!(say(&shell, "echo $v"), "kept\n");
}
