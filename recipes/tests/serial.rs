//! The serial recipe, with `socat` for the cable: one pseudo-terminal is the port, and a shell has
//! the other for its console.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use exitmark::session::Failure;
use exitmark::{Error, Found, Options, Regex, Running, Shell, Status};
use exitmark_recipes::serial;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

struct Board {
    socat: Child,
    device: String,
    _folder: TempDir,
}

impl Board {
    fn start(shell: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let device = folder.path().join("tty").display().to_string();
        let socat = Command::new("socat")
            .arg(format!("PTY,link={device},rawer"))
            .arg(format!(
                "EXEC:env --default-signal {shell},pty,setsid,ctty,stderr"
            ))
            .env("HOME", folder.path())
            .spawn()
            .expect("needs socat");
        eventually(|| std::fs::metadata(&device).ok());
        Self {
            socat,
            device,
            _folder: folder,
        }
    }

    /// The last user of the device may not have let go of it yet.
    fn console(&self) -> Shell {
        eventually(|| serial::console(&self.device, 115_200, Options::new()).ok())
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.socat.kill().unwrap();
        self.socat.wait().unwrap();
    }
}

#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn start_sleeping(shell: &Shell) -> Running {
    let running = shell.start("sh -c 'echo up; exec sleep 100'").unwrap();
    let up = running.wait_for(&Regex::new("up\n").unwrap(), PATIENCE);
    assert!(matches!(up, Ok(Found::Match(_))), "{up:?}");
    running
}

#[test]
fn commands_run_and_are_interrupted_and_the_console_outlives_its_user() {
    for program in ["busybox ash", "bash --norc"] {
        let board = Board::start(program);
        let shell = board.console();
        // Silent for longer than the port's time-out.
        let outcome = shell
            .run(r"v=kept; sleep 0.5; printf 'a\nb\377'; (exit 3)")
            .unwrap();
        assert_eq!(
            (outcome.bytes(), outcome.status()),
            (&b"a\nb\xff"[..], Status::Code(3))
        );
        let running = start_sleeping(&shell);
        running.interrupt();
        assert_eq!(running.wait().unwrap().status().code(), Some(130));
        drop(shell);
        assert_eq!(board.console().run("echo $v").unwrap().text(), "kept\n");
    }
}

#[test]
fn an_unplugged_port_is_an_error_with_the_output_so_far() {
    let board = Board::start("busybox ash");
    let shell = board.console();
    let running = start_sleeping(&shell);
    drop(board);
    let Err(Error::NoStatus {
        failure: Failure::Lost,
        partial,
        ..
    }) = running.wait()
    else {
        panic!("a status")
    };
    assert_eq!(partial.text(), "up\n");
}

#[test]
fn the_program_prints_the_output_and_exits_with_the_status() {
    let board = Board::start("busybox ash");
    let output = Command::new(env!("CARGO_BIN_EXE_serial"))
        .args([
            &board.device,
            "115200",
            "cd /usr",
            "pwd",
            "(exit 4)",
            "echo never",
        ])
        .output()
        .unwrap();
    assert_eq!(
        (&output.stdout[..], output.status.code()),
        (&b"/usr\n"[..], Some(4))
    );
}
