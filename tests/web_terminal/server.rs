//! Starts the example's server on a free port, with a temporary home folder.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::WebSocket;

use crate::built::{PATIENCE, Process, eventually, example};

pub(crate) type Socket = WebSocket<TcpStream>;

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) url: String,
    /// The host and port.
    pub(crate) address: String,
    pub(crate) token: String,
    pub(crate) home: TempDir,
}

impl Server {
    pub(crate) fn start(args: &[&str]) -> Self {
        Self::start_with(&[args, &["--port", "0"]].concat())
    }

    /// Starts it with exactly these arguments, so without `--port 0`.
    pub(crate) fn start_with(args: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        let mut command = example("web_terminal", home.path());
        command.args(args).env("TMPDIR", home.path());
        command.env("PS1", r"\[\e[1;32m\]demo\[\e[0m\] $ ");
        let mut process = Process(command.stderr(Stdio::null()).spawn().unwrap());
        let stdout = BufReader::new(process.0.stdout.take().unwrap());
        let url = stdout.lines().next().expect("an address").unwrap();
        let (address, token) = url["http://".len()..].split_once("/?token=").unwrap();
        let (address, token) = (address.to_owned(), token.to_owned());
        Self {
            process,
            url,
            address,
            token,
            home,
        }
    }

    pub(crate) fn stop(&mut self) {
        self.process.terminate();
        self.process.wait();
    }

    /// Starts a new server on the port of this one, which has been stopped.
    pub(crate) fn successor(&self) -> Self {
        Self::start_with(&["--port", &self.port().to_string()])
    }

    pub(crate) fn port(&self) -> u16 {
        self.address.split_once(':').unwrap().1.parse().unwrap()
    }

    /// Creates an empty file in the shell's folder, for a command that waits for it.
    pub(crate) fn create(&self, name: &str) {
        std::fs::write(self.home.path().join(name), "").unwrap();
    }

    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.home.path().join(name).exists()
    }

    /// Waits until a command has written its process id to the file `pid`, and removes the file.
    #[track_caller]
    pub(crate) fn take_pid(&self) -> String {
        let path = self.home.path().join("pid");
        let pid = eventually("the command to start", || {
            let text = std::fs::read_to_string(&path).ok()?;
            text.strip_suffix('\n').map(str::to_owned)
        });
        std::fs::remove_file(&path).unwrap();
        pid
    }
}

pub(crate) fn dial(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_write_timeout(Some(PATIENCE)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

#[track_caller]
pub(crate) fn read_json(socket: &mut Socket) -> Value {
    serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap()
}
