//! Requests to the helper, in real shells.

use crate::{Command, Event, Options, Program, Shell, Transport};

const SHELLS: [&str; 8] = [
    "bash --norc",
    "zsh -f",
    "dash",
    "busybox ash",
    "ksh",
    "mksh",
    "fish --no-config",
    "pwsh -NoProfile -NoLogo",
];

/// Each shell on a terminal and on pipes, both directly and behind a relay.
fn every_shell() -> impl Iterator<Item = (String, Shell)> {
    let programs = SHELLS.into_iter().flat_map(|shell| {
        [shell.to_owned(), format!("sh -c '{shell}; exit'")].map(|line| (shell, line))
    });
    programs.flat_map(|(shell, line)| {
        let program = Program::from(&line).env("HISTFILE", "");
        let takes_pipes = !shell.starts_with("fish") && !shell.starts_with("pwsh");
        let pipes = takes_pipes.then(|| Transport::pipes(program.clone()));
        let transports = pipes.into_iter().chain([Transport::pty(program)]);
        transports.map(move |it| (line.clone(), Shell::open(it, Options::new()).unwrap()))
    })
}

#[test]
#[ignore = "needs every shell"]
fn any_bytes_go_there_and_back_and_the_status_stays() {
    let bytes: Vec<u8> = (1..=255).chain(*b"\n\n").collect();
    for (name, shell) in every_shell() {
        shell.run("sh -c 'exit 1'").unwrap();
        let reply = shell.run(Command::request("printf", [b"%s", &bytes[..]]));
        assert_eq!(reply.unwrap().bytes(), bytes, "{name}");
        let (command, expected) = match name.contains("fish") {
            true => ("echo $status", "1"),
            false if name.contains("pwsh") => ("echo $?", "False"),
            false => ("echo $?", "1"),
        };
        assert_eq!(
            shell.run(command).unwrap().text().trim(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_neighbours_output_stays_out_of_the_reply_and_is_not_lost() {
    for transport in [Transport::pty, Transport::pipes] {
        let shell = Shell::open(transport("sh"), Options::new()).unwrap();
        shell.run("").unwrap();
        let events = shell.events();
        let neighbour = "seq 100000; echo noise >&3";
        let reply = shell.run(Command::request("eval", [neighbour])).unwrap();
        let expected: String = (1..=100_000).map(|n| format!("{n}\n")).collect();
        assert!(reply.bytes() == expected.as_bytes());
        let raw = Command::request("eval", ["echo tagged; echo raw >&3"]).with_raw_output();
        let raw = shell.run(raw).unwrap();
        assert_eq!(raw.bytes(), b"tagged\n");
        assert_eq!(raw.stderr().bytes(), b"raw\n");
        shell.close();
        let between = events.filter_map(|event| match event {
            Event::Between { bytes, .. } => Some(bytes),
            _ => None,
        });
        assert_eq!(between.flatten().collect::<Vec<_>>(), b"noise\n");
    }
}
