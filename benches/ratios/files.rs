//! A file through a shell behind a real sshd on loopback, against `cat` over a new connection.

#[path = "../../tests/support/sshd.rs"]
mod sshd;

use std::fs::{self, File};
use std::process::Command;

use exitmark::Shell;

use self::sshd::Sshd;
use crate::{compare, report, time};

const SIZE: usize = 20_000_000;

pub(crate) fn run() {
    let (sshd, folder) = (Sshd::start(""), tempfile::tempdir().unwrap());
    let [original, copy] = ["original", "copy"].map(|name| folder.path().join(name));
    let mut bytes = vec![0; SIZE];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    fs::write(&original, &bytes).unwrap();
    let copying = |work: &dyn Fn()| {
        let seconds = time(work);
        assert!(fs::read(&copy).unwrap() == bytes);
        fs::remove_file(&copy).unwrap();
        seconds
    };
    let bare = |rest: &str| {
        let line = format!("{} {rest}", sshd.ssh("-T"));
        let mut sh = Command::new("sh");
        sh.args(["-c", &line, "sh"]).args([&original, &copy]);
        assert!(sh.status().unwrap().success());
    };
    // Each side logs in anew.
    let login = || Shell::spawn(sshd.ssh("-tt")).unwrap();
    let upload = || drop(login().upload(File::open(&original).unwrap(), &copy));
    let download = || drop(login().download(&original, File::create(&copy).unwrap()));
    let ways: [(&str, &dyn Fn(), &str); 2] = [
        ("upload/ssh", &upload, r#""cat >'$2'" <"$1""#),
        ("download/ssh", &download, r#""cat '$1'" >"$2""#),
    ];
    for (name, ours, theirs) in ways {
        let pair = compare(5, || copying(ours), || copying(&|| bare(theirs)));
        eprintln!("{name}: {:.2} s against {:.2} s", pair.ours, pair.theirs);
        report(name, pair.ratio);
    }
}
