//! Runs a `tmux -C` client process, and exchanges bytes with it. The client either starts a private
//! server, which ends with it, or attaches to a server that is already running.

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
use super::supervisor::{Supervisor, refuse_nul};
use super::{ExistingPane, NewPane};
use crate::sys::{self, Reserve};
use crate::{Error, Result};

/// How long to wait for a command that is sent after the control client has gone.
const LAST_COMMAND_WAIT: Duration = Duration::from_secs(1);

/// A script for `/bin/sh` that attaches to a pane's session. Its arguments are the target and the
/// tmux command line.
///
/// It looks up the session's id first. Without `-t` a client would attach to any session and fire
/// its hooks, and with a pane for `-t` it would select that pane for everyone. `show-options` is
/// there to fail on a missing pane, for which `display-message` would take another.
const ATTACH: &str = r#"target=$1; shift
id=$("$@" show-options -pq -t "$target" @exitmark \; display-message -p -t "$target" '#{session_id}') &&
exec "$@" -C attach-session -E -t "$id""#;

pub(super) struct Client {
    tmux: PathBuf,
    pub(super) socket: PathBuf,
    /// The client process, which leads a process group. It is `None` once it has been reaped.
    child: Option<Pid>,
    stream: UnixStream,
    /// A copy of the stream's descriptor, for an event loop to wait on.
    pub(super) fd: Arc<OwnedFd>,
    unsent: BytesMut,
    /// Nothing is written until the client has attached, because it could overtake the commands on
    /// the client's command line.
    is_attached: bool,
    idle_connection: Option<IdleConnection>,
    /// The folder of the socket, if the server is private.
    folder: Option<Folder>,
    _reserve: Reserve,
}

/// A second, silent connection to the server, which shows whether the server is still up.
///
/// A control client gets the same message when its session is killed as when the server is, and a
/// server without sessions exits. But the server first waits for its connections to close, and it
/// writes to this one only when it has been told to end.
struct IdleConnection {
    stream: UnixStream,
    /// The socket file's device and inode.
    file: (u64, u64),
}

impl IdleConnection {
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
    /// Starts a private server, with the supervisor script in its one pane.
    pub(super) fn create(
        pane: &NewPane,
        supervisor: &Supervisor,
        (cols, rows): (u16, u16),
        modes: &str,
    ) -> Result<Self> {
        let tmux = locate_tmux(&pane.tmux)?;
        refuse_nul(pane.name.as_deref().unwrap_or_default().as_bytes())?;
        let folder = Folder::create(&pane.parent.clone().unwrap_or_else(std::env::temp_dir))?;
        let cannot_start = |cause| pane.program.spawn_error(cause);
        let script = supervisor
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
        add_socket_options(&mut command, &socket)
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
        // This comes first, because attaching would start a server where there is none.
        let idle_connection = IdleConnection::connect(&socket)?;
        // At the end of an argument, tmux takes a bare `;` for the end of a command.
        let target = pane
            .target
            .strip_suffix(';')
            .map(|rest| format!("{rest}\\;"));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ATTACH, "sh", target.as_ref().unwrap_or(&pane.target)]);
        add_socket_options(command.arg(&tmux), &socket);
        let mut client = Self::spawn(command, tmux, socket)?;
        client.idle_connection = Some(idle_connection);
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
            idle_connection: None,
            folder: None,
        })
    }

    pub(super) fn on_attached(&mut self) {
        self.is_attached = true;
        self.flush();
    }

    /// The server has answered, so its socket is there.
    pub(super) fn on_answer(&mut self) -> io::Result<()> {
        if self.idle_connection.is_none() {
            self.idle_connection = Some(IdleConnection::connect(&self.socket)?);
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
                // tmux has gone, which the next read will report.
                Err(_) => self.unsent.clear(),
            }
        }
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.is_attached && !self.unsent.is_empty()
    }

    /// Whether the server runs, and has not been told to end.
    pub(super) fn is_server_up(&self) -> bool {
        let Some(idle_connection) = &self.idle_connection else {
            return false;
        };
        let seen = rustix::net::recv(
            &idle_connection.stream,
            &mut [0],
            rustix::net::RecvFlags::PEEK,
        );
        seen.is_err_and(|error| error == rustix::io::Errno::AGAIN)
    }

    /// Whether the socket has been deleted or replaced.
    pub(super) fn is_socket_gone(&self) -> bool {
        self.idle_connection
            .as_ref()
            .is_some_and(|idle_connection| match identify(&self.socket) {
                Ok(file) => file != idle_connection.file,
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            })
    }

    /// Runs one command through a new client, and waits for it briefly.
    pub(super) fn run_in_new_client(&self, words: &[String]) {
        if !self.is_server_up() || self.is_socket_gone() {
            return;
        }
        let mut command = Command::new(&self.tmux);
        add_socket_options(&mut command, &self.socket).args(words);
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

    /// Disconnects, and ends a private `server`. That takes a signal, because its socket may be
    /// gone.
    pub(super) fn close(&mut self, server: Option<Pid>) {
        // While the idle connection is open, the process id cannot have been reused.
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
        self.idle_connection = None;
        self.folder = None;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close(None);
    }
}

fn add_socket_options<'a>(command: &'a mut Command, socket: &Path) -> &'a mut Command {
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
