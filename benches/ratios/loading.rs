//! Starting a shell and sending it much text, against a bare shell on a terminal doing the same.

use std::io::{Read, Write};
use std::path::Path;

use exitmark::{Options, Program, Shell, Transport};
use portable_pty::{Child, CommandBuilder};

use crate::{Pair, compare, report, time};

const BASH: &[&str] = &["bash", "--norc", "--noprofile"];
/// Where Debian puts them.
const PLUG_INS: &str = "source /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh || exit
source /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh || exit";

struct Bare {
    reader: Box<dyn Read + Send>,
    writer: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
}

impl Bare {
    fn start(words: &[&str], home: &Path) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(Default::default())
            .unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env("HOME", home);
        command.env("TERM", "xterm");
        let mut bare = Self {
            child: pair.slave.spawn_command(command).unwrap(),
            reader: pair.master.try_clone_reader().unwrap(),
            writer: pair.master.take_writer().unwrap(),
        };
        drop(pair.slave);
        bare.ask(b"echo $((6 * 7))up\n", "42up");
        bare
    }

    fn ask(&mut self, typed: &[u8], answer: &str) {
        self.writer.write_all(typed).unwrap();
        let (mut seen, mut buffer) = (Vec::new(), [0; 4096]);
        while memchr::memmem::find(&seen, answer.as_bytes()).is_none() {
            let count = self.reader.read(&mut buffer).unwrap();
            assert!(count > 0, "the shell has ended");
            seen.extend_from_slice(&buffer[..count]);
        }
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// A shell that has run one command, as the bare one has.
fn ours(words: &[&str], home: &Path, watched: bool) -> Shell {
    let program = Program::new(words[0]).args(&words[1..]);
    let transport = Transport::pty(program.env("HOME", home).env("TERM", "xterm"));
    let shell = Shell::open(transport, Options::new().watched(watched)).unwrap();
    assert_eq!(shell.run("echo $((6 * 7))up").unwrap().text(), "42up\n");
    shell
}

fn tell(name: &str, pair: Pair) {
    let (ours, theirs, times) = (pair.ours * 1e3, pair.theirs * 1e3, 1.0 / pair.ratio);
    eprintln!("{name}: {ours:.1} ms against {theirs:.1} ms, {times:.1} times as long");
    report(name, pair.ratio);
}

pub(crate) fn starts() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".zshrc"), PLUG_INS).unwrap();
    for (name, words) in [("start/bash", BASH), ("start/zsh-plug-ins", &["zsh"])] {
        let pair = compare(
            21,
            || time(|| ours(words, home.path(), false)),
            || time(|| Bare::start(words, home.path())),
        );
        tell(name, pair);
    }
}

/// A command that holds about `size` bytes of source code, and what it prints.
fn long_command(size: usize) -> (String, String) {
    let line = "    let total = items.iter().map(|item| item.price * 2).sum(); // it's \"net\"\n";
    let text = line.repeat(size / line.len());
    (format!("wc -c <<'END'\n{text}END"), text.len().to_string())
}

fn send(shell: &Shell, (command, answer): &(String, String)) -> f64 {
    time(|| assert_eq!(shell.run(command).unwrap().text().trim(), answer))
}

pub(crate) fn long_commands() {
    let home = tempfile::tempdir().unwrap();
    let (shell, mut bare) = (
        ours(BASH, home.path(), true),
        Bare::start(BASH, home.path()),
    );
    let megabyte = long_command(1_000_000);
    let (command, answer) = &megabyte;
    let size = command.len();
    let read = format!("stty -icanon -echo; echo $((6 * 7))go; eval \"$(head -c {size})\"\n");
    let pair = compare(
        11,
        || send(&shell, &megabyte),
        || {
            time(|| {
                bare.ask(read.as_bytes(), "42go");
                bare.ask(command.as_bytes(), answer);
            })
        },
    );
    tell("long/watched", pair);

    let (small, large) = (long_command(100_000), long_command(10_000_000));
    for words in [BASH, &["dash"], &["zsh", "-f"]] {
        let shell = ours(words, home.path(), false);
        let pair = compare(3, || send(&shell, &large), || send(&shell, &small) * 100.0);
        tell(&format!("long/linear-{}", words[0]), pair);
    }
}
