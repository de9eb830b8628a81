//! Cuts a real ssh connection at seeded random points of each kind of transfer. The caller gets an error
//! or the whole copy, an old file is never damaged, and nothing is left behind.

use std::fs;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use exitmark::Shell;

use crate::copies::Way;
use crate::shells::{eventually, options};
use crate::sshd::Sshd;
use crate::support::{names, random, settle};

/// The `ssh` process, and how many more bytes may pass it in either direction before it is killed.
struct Link {
    ssh: Child,
    bytes_left: usize,
}

/// One direction of a [`Link`].
struct Counted<T>(T, Arc<Mutex<Link>>);

impl<T> Counted<T> {
    /// Says how many of these bytes get through.
    fn pass(&self, count: usize) -> usize {
        let mut link = self.1.lock().unwrap();
        if link.bytes_left == 0 {
            link.ssh.kill().unwrap();
        }
        let count = count.min(link.bytes_left);
        link.bytes_left -= count;
        count
    }
}

impl<T: Read> Read for Counted<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let passed = self.pass(count);
        // The rest would be missing from a link that goes on.
        self.pass(count - passed);
        Ok(passed)
    }
}

impl<T: Write> Write for Counted<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.pass(bytes.len());
        self.0.write_all(&bytes[..count]).map(|()| count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn connect(command: &str) -> (Shell, Arc<Mutex<Link>>) {
    let mut ssh = Command::new("sh");
    ssh.args(["-c", &format!("exec {command}")]);
    let mut ssh = (ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    let (reader, writer) = (ssh.stdout.take().unwrap(), ssh.stdin.take().unwrap());
    let bytes_left = usize::MAX;
    let link = Arc::new(Mutex::new(Link { ssh, bytes_left }));
    let (reader, writer) = (Counted(reader, link.clone()), Counted(writer, link.clone()));
    (Shell::connect(reader, writer, options()).unwrap(), link)
}

fn cut_at_random_points(flag: &str, seed: u64) {
    let (sshd, new) = (Sshd::start(""), random(900_000));
    let mut points = fastrand::Rng::with_seed(seed);
    for (way, from, to) in Way::BOTH
        .into_iter()
        .flat_map(|way| [(way, "from/file", "to/file"), (way, "from/.", "to")])
    {
        let mut total = usize::MAX;
        // The first round is not cut, and shows how many bytes the transfer takes.
        for round in 0..4 {
            let (shell, link) = connect(&sshd.ssh(flag));
            let folder = settle(&shell);
            let target = folder.path().join("to");
            for (name, content) in [("from", &new[..]), ("to", b"old")] {
                fs::create_dir(folder.path().join(name)).unwrap();
                fs::write(folder.path().join(name).join("file"), content).unwrap();
            }
            let point = match round {
                0 => usize::MAX,
                1 => points.usize(..3000),
                2 => points.usize(..total),
                _ => total - points.usize(..1000),
            };
            link.lock().unwrap().bytes_left = point;
            let result = way.copy(&shell, folder.path(), from, to);
            let case = format!("{way:?} {from}, cut after {point} of {total}: {result:?}");
            assert!(round > 0 || result.is_ok(), "{case}");
            let mut link = link.lock().unwrap();
            if round == 0 {
                total = point - link.bytes_left;
            }
            link.ssh.kill().unwrap();
            link.ssh.wait().unwrap();
            drop(link);
            // If only the answer was lost, the other side finishes by itself.
            eventually(&case, || {
                let content = fs::read(target.join("file")).unwrap();
                let is_whole = content == new || (result.is_err() && content == b"old");
                is_whole && names(&target) == ["file"] && names(folder.path()) == ["from", "to"]
            });
        }
    }
}

#[test]
#[ignore = "needs sshd"]
fn on_a_terminal() {
    cut_at_random_points("-tt", 1);
}

#[test]
#[ignore = "needs sshd"]
fn without_a_terminal() {
    cut_at_random_points("-T", 2);
}
