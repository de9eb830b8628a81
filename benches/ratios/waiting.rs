//! What waiting costs: for a far shell in round trips, and for many quiet ones in processor time.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use exitmark::{Connection, Options, Program, Shell, Transport};
use portable_pty::{Child, CommandBuilder};

use crate::{compare, report, time};

const BASH: [&str; 3] = ["bash", "--norc", "--noprofile"];
/// Half of the round trip.
const DELAY: Duration = Duration::from_millis(25);

fn delay(mut from: impl Read + Send + 'static, mut to: impl Write + Send + 'static) {
    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        let mut buffer = vec![0; 65536];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && (sender.send((Instant::now() + DELAY, buffer[..count].to_vec()))).is_ok()
        {}
    });
    thread::spawn(move || {
        receiver.iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        })
    });
}

/// A program on a terminal, which ends with this.
pub(crate) struct Far(Box<dyn Child + Send + Sync>);

impl Far {
    fn start(words: &[&str]) -> (Self, PipeReader, PipeWriter) {
        let system = portable_pty::native_pty_system();
        let pair = system.openpty(Default::default()).unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env("TERM", "xterm");
        command.env("HISTFILE", "/dev/null");
        let child = pair.slave.spawn_command(command).unwrap();
        let ((reader, output), (input, writer)) = (io::pipe().unwrap(), io::pipe().unwrap());
        delay(pair.master.try_clone_reader().unwrap(), output);
        delay(input, pair.master.take_writer().unwrap());
        (Self(child), reader, writer)
    }
}

impl Drop for Far {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// A shell at the end of a slow link, after its first command.
pub(crate) fn far_shell() -> (Shell, Far) {
    let (far, reader, writer) = Far::start(&BASH);
    let connection = Connection::new(reader, writer).terminal(true);
    let shell = Shell::over(connection, Options::new()).unwrap();
    run(&shell);
    (shell, far)
}

fn run(shell: &Shell) {
    assert_eq!(shell.run("echo hi").unwrap().text(), "hi\n");
}

fn run_fifty(shell: &Shell) {
    for result in shell.run_batch(["echo hi"; 50]).unwrap() {
        assert_eq!(result.unwrap().text(), "hi\n");
    }
}

pub(crate) fn far() {
    // The terminal's echo of one key.
    let (_cat, mut reader, mut writer) = Far::start(&["cat"]);
    let mut bare = || {
        time(|| {
            writer.write_all(b"x").unwrap();
            reader.read_exact(&mut [0]).unwrap();
        })
    };
    let (shell, _far) = far_shell();
    for (name, pair) in [
        (
            "cost/far-command",
            compare(21, || time(|| run(&shell)), &mut bare),
        ),
        (
            "cost/far-batch",
            compare(11, || time(|| run_fifty(&shell)), &mut bare),
        ),
        (
            "cost/far-first-result",
            compare(11, || time(far_shell), &mut bare),
        ),
    ] {
        let (ours, theirs) = (pair.ours * 1e3, pair.theirs * 1e3);
        eprintln!("{name}: {ours:.1} ms against {theirs:.1} ms");
        report(name, 1.0 / pair.ratio);
    }
}

fn processor_time() -> f64 {
    let mut time = libc::timespec::default();
    // SAFETY: the pointer is to a value that outlives the call.
    let result = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    assert_eq!(result, 0);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Per cent of one core, from a second after the commands start.
pub(crate) fn sleeping() {
    const SPAN: Duration = Duration::from_secs(10);
    let open = |_: usize| {
        let transport = Transport::pty(Program::new(BASH[0]).args(&BASH[1..]));
        let shell = Shell::open(transport, Options::new()).unwrap();
        shell.ready().unwrap();
        shell
    };
    let shells: Vec<Shell> = (0..300).map(open).collect();
    let start = |shell: &Shell| shell.start("sleep 25").unwrap();
    let running: Vec<_> = shells.iter().map(start).collect();
    thread::sleep(Duration::from_secs(1));
    let before = processor_time();
    thread::sleep(SPAN);
    let share = (processor_time() - before) / SPAN.as_secs_f64();
    report("cost/300-sleeping-shells", share * 100.0);
    drop(running);
}
