//! A remote shell without a terminal, whose commands are stopped through the link reader.

use std::time::Duration;

use exitmark::session::Failure;
use exitmark::{Command, Error, InputStream, Program, Shell, Transport};

use crate::interactive::expect;
use crate::shells::{eventually, is_running, open, options, say, stop};
use crate::sshd::Sshd;

fn stops_commands_and_keeps_its_state(shell: &Shell) {
    let server = say(shell, "v=kept; sleep 600 >/dev/null 2>&1 & echo $!");
    for ignored in ["USR1", "INT", "INT TERM"] {
        let text = format!("sh -c 'trap \"\" {ignored}; echo up; exec sleep 600'");
        let mut running = shell.start(text).unwrap();
        expect(&mut running, "up\n");
        let outcome = stop(&mut running);
        assert!(outcome.interrupted() && !outcome.success(), "{outcome:?}");
    }
    let busy = Command::new("while :; do :; done").timeout(Duration::from_millis(500));
    assert!(shell.run(busy).unwrap().timed_out());
    assert_eq!(say(shell, "echo $v"), "kept\n");
    say(shell, &format!("kill {server}"));
}

#[test]
#[ignore = "needs sshd"]
fn a_command_is_stopped_and_an_older_background_process_is_spared() {
    let sshd = Sshd::start("");
    for transport in [
        Transport::pipes(sshd.ssh("-T")),
        Transport::pipes(sshd.ssh("-T") + " sh"),
        // Our end is a terminal here, though the shell's is not.
        Transport::pty(sshd.ssh("-T")),
    ] {
        let quick = options().interrupt_grace(Duration::from_millis(500));
        stops_commands_and_keeps_its_state(&open(transport, quick));
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_cut_link_ends_the_command_and_leaves_the_rest_of_its_batch_unknown() {
    let sshd = Sshd::start("");
    let shell = open(Transport::pipes(sshd.ssh("-T")), options());
    let batch = ["true", "sh -c 'echo $$; exec sleep 600'", "true"];
    let mut commands = shell.start_batch(batch).unwrap();
    let process = expect(&mut commands[1], r"(\d+)\n");
    let process = process.get(1).unwrap().to_owned();
    sshd.cut_connections();
    assert!(commands[0].wait().unwrap().success());
    for command in &commands[1..] {
        let Err(Error::NoStatus { failure, .. }) = command.wait() else {
            panic!("a status")
        };
        assert_eq!(failure, Failure::Lost);
    }
    eventually("the command has ended", || !is_running(&process));
}

#[test]
fn input_arrives_whole_over_a_link_that_drops_some_byte_values() {
    let link = Program::new("sh").args(["-c", r"stdbuf -o0 tr -d '\000\021\023' | sh"]);
    let shell = open(Transport::pipes(link), options());
    let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(100_000).collect();
    let input = InputStream::from_reader(std::io::Cursor::new(bytes.clone())).unwrap();
    let copy = shell.run(Command::new("cat").stdin_stream(&input)).unwrap();
    assert!(copy.bytes() == bytes);
}
