//! Copies through a shell behind a real sshd on loopback, against plain `ssh` with `cat`. It also
//! counts the round trips that small copies take on a slow link.

#[path = "../../tests/support/sshd.rs"]
mod sshd;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use exitmark::{Options, Shell, Transfer, Transport};

use self::sshd::Sshd;
use crate::waiting::far_shell;
use crate::{compare, report, time};

const SIZE: usize = 100_000_000;

pub(crate) fn run() {
    let folder = tempfile::tempdir().unwrap();
    round_trips(folder.path());
    throughput(folder.path());
}

/// Reports how many round trips each upload takes beyond the one of a command.
fn round_trips(folder: &Path) {
    let (shell, _far) = far_shell();
    let [tree, copy] = ["tree", "copies"].map(|name| folder.join(name));
    fs::create_dir(&tree).unwrap();
    (0..200).for_each(|n| fs::write(tree.join(n.to_string()), [b'x'; 2000]).unwrap());
    for (name, from) in [
        ("cost/far-small-upload", tree.join("0")),
        ("cost/far-200-files", tree),
    ] {
        let put = || {
            let seconds = time(|| {
                shell
                    .put(&from, Transfer::new(&copy).recursive(true))
                    .unwrap()
            });
            (fs::remove_file(&copy).or_else(|_| fs::remove_dir_all(&copy))).unwrap();
            seconds
        };
        let pair = compare(7, put, || time(|| shell.run("true").unwrap()));
        eprintln!("{name}: {:.3} s against {:.3} s", pair.ours, pair.theirs);
        report(name, 1.0 / pair.ratio - 1.0);
    }
}

fn throughput(folder: &Path) {
    let sshd = Sshd::start("");
    let [original, copy] = ["original", "copy"].map(|name| folder.join(name));
    let mut bytes = vec![0; SIZE];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    fs::write(&original, &bytes).unwrap();
    let copying = |work: &dyn Fn()| {
        let seconds = time(work);
        assert!(fs::read(&copy).unwrap() == bytes);
        fs::remove_file(&copy).unwrap();
        seconds
    };
    for (link, flag, prepare) in [
        ("ssh", "-T", ""),
        ("ssh-terminal", "-tt", "stty raw -echo -iexten;"),
    ] {
        // Each side logs in anew.
        let login = || {
            let transport = match flag {
                "-T" => Transport::pipes(sshd.ssh(flag)),
                _ => Transport::pty(sshd.ssh(flag)),
            };
            Shell::open(transport, Options::new()).unwrap()
        };
        let plain = |script: String| {
            let mut ssh = Command::new("sh");
            let line = format!("exec {} -e none \"$1\"", sshd.ssh(flag));
            ssh.args(["-c", &line, "sh", &format!("{prepare} {script}")]);
            ssh
        };
        let put = || _ = login().put(&original, &copy).unwrap();
        let get = || _ = login().get(&original, &copy).unwrap();
        let plain_put = || {
            let mut ssh = plain(format!("echo; head -c {SIZE} >{copy:?}"));
            let mut ssh = (ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
            // The empty line says that the terminal is raw.
            let mut ready = BufReader::new(ssh.stdout.as_mut().unwrap());
            ready.skip_until(b'\n').unwrap();
            io::copy(&mut &bytes[..], ssh.stdin.as_mut().unwrap()).unwrap();
            assert!(ssh.wait().unwrap().success());
        };
        let plain_get = || {
            let mut ssh = plain(format!("cat {original:?}"));
            ssh.stdin(Stdio::null())
                .stdout(File::create(&copy).unwrap());
            assert!(ssh.status().unwrap().success());
        };
        type Work<'a> = &'a dyn Fn();
        let ways: [(&str, Work<'_>, Work<'_>); 2] =
            [("upload", &put, &plain_put), ("download", &get, &plain_get)];
        for (way, ours, theirs) in ways {
            let name = format!("{way}/{link}");
            let pair = compare(3, || copying(ours), || copying(theirs));
            eprintln!("{name}: {:.2} s against {:.2} s", pair.ours, pair.theirs);
            report(&name, pair.ratio);
        }
    }
}
