//! A command's round trip through `exitmark serve`, as a client in Python measures it.

use std::process::Command;

use crate::{compare, report};

pub(crate) fn run() {
    for (name, flags) in [
        ("serve/spawn", &["--unwatched"][..]),
        ("serve-watched/spawn", &[]),
    ] {
        let mut client = Command::new("python3");
        client.args(["-c", include_str!("serve.py")]);
        client.args([env!("CARGO_BIN_EXE_exitmark"), "serve"]);
        let output = client.args(flags).output().expect("needs python3");
        assert!(output.status.success(), "{output:?}");
        let text = String::from_utf8(output.stdout).unwrap();
        let times = || text.split_whitespace().map(|it| it.parse::<f64>().unwrap());
        let (mut ours, mut theirs) = (times().step_by(2), times().skip(1).step_by(2));
        let turns = text.lines().count();
        let pair = compare(turns, || ours.next().unwrap(), || theirs.next().unwrap());
        let [ours, theirs] = [pair.ours * 1e3, pair.theirs * 1e3];
        eprintln!("{name}: {ours:.3} ms against {theirs:.3} ms");
        report(name, pair.ratio);
    }
}
