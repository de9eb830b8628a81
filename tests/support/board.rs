//! A console behind a line that damages bytes, as a serial one does.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use exitmark::{Connection, Shell};
use portable_pty::{Child, CommandBuilder};
use tempfile::TempDir;

use crate::shells::options;

#[derive(Clone, Copy, Default)]
pub(crate) struct Line {
    /// One byte in so many is lost, changed, or follows a line of the kernel's, each way.
    pub(crate) bytes_per_fault: Option<u32>,
    /// The far end holds 256 bytes, takes them slowly, and drops what does not fit.
    pub(crate) overflows: bool,
}

pub(crate) struct Board {
    child: Box<dyn Child + Send + Sync>,
    pub(crate) folder: TempDir,
    pub(crate) is_noisy: Arc<AtomicBool>,
}

impl Drop for Board {
    fn drop(&mut self) {
        self.child.kill().unwrap();
    }
}

fn damage(bytes: &[u8], rate: Option<u32>, random: &mut fastrand::Rng, is_out: bool) -> Vec<u8> {
    let damaged = bytes
        .iter()
        .flat_map(|&byte| match rate.map(|rate| random.u32(..3 * rate)) {
            Some(0) => vec![],
            Some(1) => vec![byte ^ 1 << random.u8(..7)],
            Some(2) if is_out => [b"[ 81.2] usb 1-1: new device\r\n", &[byte][..]].concat(),
            _ => vec![byte],
        });
    damaged.collect()
}

/// Runs `script` on a console, whose first output nobody sees.
pub(crate) fn board(script: &str, line: Line) -> (Board, Shell) {
    let folder = TempDir::new().unwrap();
    let pair = portable_pty::native_pty_system().openpty(Default::default());
    let pair = pair.unwrap();
    let mut command = CommandBuilder::new("sh");
    command.args(["-c", script]);
    command.cwd(folder.path());
    command.env("HISTFILE", "/dev/null");
    let board = Board {
        child: pair.slave.spawn_command(command).unwrap(),
        folder,
        is_noisy: Arc::default(),
    };
    let mut far_reader = pair.master.try_clone_reader().unwrap();
    let mut far_writer = pair.master.take_writer().unwrap();
    assert!(far_reader.read(&mut [0; 999]).unwrap() > 0);
    let ((reader, mut to_reader), (mut from_writer, writer)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let is_noisy = Arc::clone(&board.is_noisy);
    let rate = move || {
        line.bytes_per_fault
            .filter(|_| is_noisy.load(Ordering::SeqCst))
    };
    let rate_in = rate.clone();
    std::thread::spawn(move || {
        let (mut random, mut chunk) = (fastrand::Rng::with_seed(1), [0; 256]);
        while let Ok(count @ 1..) = far_reader.read(&mut chunk) {
            let damaged = damage(&chunk[..count], rate(), &mut random, true);
            if to_reader.write_all(&damaged).is_err() {
                break;
            }
        }
    });
    std::thread::spawn(move || {
        let buffer = Arc::new(Mutex::new(VecDeque::new()));
        let waiting = Arc::downgrade(&buffer);
        std::thread::spawn(move || {
            while let Some(buffer) = waiting.upgrade() {
                let mut buffer = buffer.lock().unwrap();
                let most = if line.overflows { 64 } else { usize::MAX };
                let count = buffer.len().min(most);
                let bytes: Vec<u8> = buffer.drain(..count).collect();
                drop(buffer);
                let _ = far_writer.write_all(&bytes);
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        let (mut random, mut chunk) = (fastrand::Rng::with_seed(2), [0; 4096]);
        while let Ok(count @ 1..) = from_writer.read(&mut chunk) {
            let mut buffer = buffer.lock().unwrap();
            buffer.extend(damage(&chunk[..count], rate_in(), &mut random, false));
            if line.overflows {
                buffer.truncate(256);
            }
        }
    });
    let connection = Connection::new(reader, writer).terminal(true);
    let shell = Shell::over(connection, options().checked(true)).unwrap();
    (board, shell)
}

pub(crate) fn far_shell(name: &str) -> &str {
    match name {
        "bash" => "exec bash --norc",
        "ash" => "exec busybox ash",
        _ => "exec dash",
    }
}
