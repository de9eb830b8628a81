//! A `tmux -C` process, and the server that it talks to.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use rustix::process::{self, Pid};

use super::folder::{Folder, check_length, kill_child};
use super::keeper::{Keeper, refuse_nul};
use super::{ExistingPane, NewPane};
use crate::sys::{self, Reserve};
use crate::{Error, Result};

/// The longest wait for a command that no longer has the control client to go through.
const LAST_COMMAND_WAIT: Duration = Duration::from_secs(1);

/// For `/bin/sh`, given a target and the words that reach the server. Without `-t` a client attaches
/// to any session and fires its hooks, and with a pane for `-t` it selects that pane for everyone.
/// `display-message` alone would take another pane in place of a missing one.
const ATTACH: &str = r#"target=$1; shift
id=$("$@" show-options -pq -t "$target" @exitmark \; display-message -p -t "$target" '#{session_id}') &&
exec "$@" -C attach-session -E -t "$id""#;

pub(super) struct Client {
    tmux: PathBuf,
    pub(super) socket: PathBuf,
    /// It leads a process group. `None` once it has been collected.
    child: Option<Pid>,
    stream: UnixStream,
    /// The same stream, for a pump to wait on.
    pub(super) fd: Arc<OwnedFd>,
    unsent: BytesMut,
    /// Nothing is written before, since it could overtake the command line.
    is_attached: bool,
    witness: Option<Witness>,
    /// Only a private server has one.
    folder: Option<Folder>,
    _reserve: Reserve,
}

/// A second connection, which says nothing. A control client is told the same when its session is
/// killed as when the server is, and a server without sessions exits. But it waits for its
/// connections first, and writes to this one only when it has been told to end.
struct Witness {
    stream: UnixStream,
    /// The socket file's device and inode.
    file: (u64, u64),
}

impl Witness {
    fn connect(socket: &Path) -> io::Result<Self> {
        let connect = || {
            let file = identify(socket)?;
            let stream = UnixStream::connect(socket)?;
            stream.set_nonblocking(true)?;
            Ok(Self { stream, file })
        };
        connect().map_err(|cause: io::Error| {
            let text = format!("no tmux server answers at {}: {cause}", socket.display());
            io::Error::new(cause.kind(), text)
        })
    }
}

impl Client {
    /// Starts a private server, with the keeper in its one pane.
    pub(super) fn create(
        pane: &NewPane,
        keeper: &Keeper,
        (cols, rows): (u16, u16),
        modes: &str,
    ) -> Result<Self> {
        let tmux = locate_tmux(&pane.tmux)?;
        refuse_nul(pane.name.as_deref().unwrap_or_default().as_bytes())?;
        let folder = Folder::create(&pane.parent.clone().unwrap_or_else(std::env::temp_dir))?;
        let cannot_start = |cause| pane.program.spawn_error(cause);
        let script = keeper
            .install(folder.path(), pane, modes)
            .map_err(cannot_start)?;

        // The pane inherits the client's folder and environment.
        let mut program = pane.program.clone();
        program.argv = Ok(vec![tmux.clone().into()]);
        let mut command = program.command().map_err(cannot_start)?;
        // With `exit-unattached`, not even a SIGKILL for this process leaves the server behind.
        let start = format!(
            "-C set-option -s exit-unattached on ; set-option -wg remain-on-exit on ; \
             set-option -g status off ; new-session -s exitmark -x {cols} -y {rows} /bin/sh"
        );
        let socket = folder.socket();
        address(&mut command, &socket)
            .args(start.split(' '))
            .arg(script);
        let mut client = Self::spawn(command, tmux, socket)?;
        client.folder = Some(folder);
        Ok(client)
    }

    /// Attaches to the pane's session on a running server.
    pub(super) fn attach(pane: &ExistingPane) -> Result<Self> {
        let tmux = locate_tmux(&pane.tmux)?;
        refuse_nul(pane.target.as_bytes())?;
        if pane.target.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "no pane is named").into());
        }
        let socket = std::path::absolute(&pane.socket)?;
        check_length(&socket)?;
        // First, since attaching would start a server where there is none.
        let witness = Witness::connect(&socket)?;
        // At the end of an argument, tmux takes a bare `;` for the end of a command.
        let target = pane
            .target
            .strip_suffix(';')
            .map(|rest| format!("{rest}\\;"));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ATTACH, "sh", target.as_ref().unwrap_or(&pane.target)]);
        address(command.arg(&tmux), &socket);
        let mut client = Self::spawn(command, tmux, socket)?;
        client.witness = Some(witness);
        Ok(client)
    }

    fn spawn(command: Command, tmux: PathBuf, socket: PathBuf) -> Result<Self> {
        let (stream, theirs) = UnixStream::pair()?;
        stream.set_nonblocking(true)?;
        let fd = Arc::new(stream.try_clone()?.into());
        let theirs = OwnedFd::from(theirs);
        let stdio = [theirs.try_clone()?, theirs.try_clone()?, theirs];
        Ok(Self {
            _reserve: Reserve::hold()?,
            child: Some(
                sys::spawn(command, stdio, false).map_err(|cause| cannot_run(&tmux, cause))?,
            ),
            tmux,
            socket,
            stream,
            fd,
            unsent: BytesMut::new(),
            is_attached: false,
            witness: None,
            folder: None,
        })
    }

    pub(super) fn on_attached(&mut self) {
        self.is_attached = true;
        self.flush();
    }

    /// The server has answered, so its socket is there.
    pub(super) fn on_answer(&mut self) -> io::Result<()> {
        if self.witness.is_none() {
            self.witness = Some(Witness::connect(&self.socket)?);
        }
        Ok(())
    }

    pub(super) fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }

    pub(super) fn send(&mut self, lines: &str) {
        self.unsent.extend_from_slice(lines.as_bytes());
        self.flush();
    }

    pub(super) fn flush(&mut self) {
        while self.has_unsent() {
            match self.stream.write(&self.unsent) {
                Ok(count) => self.unsent.advance(count),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Reading will tell that tmux has gone.
                Err(_) => self.unsent.clear(),
            }
        }
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.is_attached && !self.unsent.is_empty()
    }

    /// Whether the server runs, and has not been told to end.
    pub(super) fn is_server_up(&self) -> bool {
        let Some(witness) = &self.witness else {
            return false;
        };
        let seen = rustix::net::recv(&witness.stream, &mut [0], rustix::net::RecvFlags::PEEK);
        seen.is_err_and(|error| error == rustix::io::Errno::AGAIN)
    }

    /// Whether the socket has been deleted or replaced.
    pub(super) fn is_socket_gone(&self) -> bool {
        self.witness
            .as_ref()
            .is_some_and(|witness| match identify(&self.socket) {
                Ok(file) => file != witness.file,
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            })
    }

    /// Runs one command through a new client, and waits for it briefly.
    pub(super) fn run_alone(&self, words: &[String]) {
        if !self.is_server_up() || self.is_socket_gone() {
            return;
        }
        let mut command = Command::new(&self.tmux);
        address(&mut command, &self.socket).args(words);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let Ok(mut child) = command.spawn() else {
            return;
        };
        let deadline = Instant::now() + LAST_COMMAND_WAIT;
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = child.kill();
        let _ = child.wait();
    }

    /// Disconnects. A private `server` is ended, by a signal since its socket may be gone.
    pub(super) fn close(&mut self, server: Option<Pid>) {
        // While the witness is connected, the id is still the server's.
        if let Some(server) = server.filter(|_| self.folder.is_some() && self.is_server_up()) {
            let _ = process::kill_process(server, process::Signal::TERM);
            let _ = process::kill_process(server, process::Signal::CONT);
        }
        // The server holds the other end, and would wait for its output to be read.
        let _ = self.stream.shutdown(std::net::Shutdown::Both);
        if let Some(child) = self.child.take() {
            kill_child(child);
        }
        self.unsent.clear();
        self.witness = None;
        self.folder = None;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close(None);
    }
}

fn address<'a>(command: &'a mut Command, socket: &Path) -> &'a mut Command {
    // Without `-u`, the locale decides whether replies keep what is not ASCII.
    command.env_remove("TMUX").env_remove("TMUX_PANE");
    command.args(["-u", "-f", "/dev/null", "-S"]).arg(socket)
}

fn identify(socket: &Path) -> io::Result<(u64, u64)> {
    fs::metadata(socket).map(|file| (file.dev(), file.ino()))
}

fn cannot_run(tmux: &Path, cause: io::Error) -> Error {
    let program = format!("{tmux:?}");
    Error::Spawn { program, cause }
}

/// By our own `PATH` and folder, whatever the pane's program is given.
fn locate_tmux(tmux: &Path) -> Result<PathBuf> {
    sys::locate(tmux, std::env::var_os("PATH"), None).map_err(|cause| cannot_run(tmux, cause))
}
