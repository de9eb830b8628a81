//! Makes the private temporary folder that holds a tmux server's socket and the files that start
//! its pane, and makes sure that the folder is removed again.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{self, Pid, WaitOptions};

use crate::Signal;
use crate::sys::{self, MAX_SOCKET_PATH};

const SOCKET: &str = "socket";
/// Every file that we, the supervisor script and the server put in the folder.
const FILES: [&str; 6] = [
    SOCKET,
    "socket.lock",
    "supervisor",
    "program",
    "script",
    "stderr",
];

/// A script for `/bin/sh` that removes the folder `$1` once its standard input closes.
const CLEAN_UP: &str = r#"read -r line; command -p rm -rf -- "$1""#;

/// The folder is removed when this is dropped, or by a helper process if our process is killed.
/// It must not be left behind, since it holds the program's arguments and environment.
pub(super) struct Folder {
    path: PathBuf,
    /// The helper process, and our end of its standard input.
    cleaner: Option<(Pid, UnixStream)>,
}

impl Folder {
    pub(super) fn create(parent: &Path) -> io::Result<Self> {
        let (_, random) = uuid::Uuid::new_v4().as_u64_pair();
        let path = std::path::absolute(parent)?.join(format!("exitmark-{random:016x}"));
        check_length(&path.join(SOCKET))?;
        // This fails if the name is taken, so the folder cannot belong to someone else.
        DirBuilder::new()
            .mode(0o700)
            .create(&path)
            .map_err(|cause| {
                let text = format!("cannot make a folder in {}: {cause}", parent.display());
                io::Error::new(cause.kind(), text)
            })?;
        let mut folder = Self {
            path,
            cleaner: None,
        };
        folder.cleaner = Some(start_cleaner(&folder.path)?);
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.path.join(SOCKET)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Removing the files by name is tried first, because it needs no file descriptor.
        let by_name = || {
            FILES
                .iter()
                .for_each(|name| _ = fs::remove_file(self.path.join(name)));
            fs::remove_dir(&self.path)
        };
        // A server that is just starting may still be adding its lock and its socket.
        let _ = (0..4).any(|_| {
            by_name()
                .or_else(|_| fs::remove_dir_all(&self.path))
                .is_ok()
        });
        if let Some((cleaner, _)) = self.cleaner {
            kill_child(cleaner);
        }
    }
}

fn start_cleaner(folder: &Path) -> io::Result<(Pid, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let theirs = OwnedFd::from(theirs);
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", CLEAN_UP, "sh"])
        .arg(folder)
        .current_dir("/");
    let stdio = [theirs.try_clone()?, theirs.try_clone()?, theirs];
    Ok((sys::spawn(command, stdio, false)?, ours))
}

/// Kills a child of ours with its process group, and reaps it.
pub(super) fn kill_child(child: Pid) {
    sys::signal_group(child, Signal::KILL);
    let _ = rustix::io::retry_on_intr(|| process::waitpid(Some(child), WaitOptions::empty()));
}

pub(super) fn check_length(socket: &Path) -> io::Result<()> {
    let length = socket.as_os_str().len();
    if length <= MAX_SOCKET_PATH {
        return Ok(());
    }
    let text = format!(
        "the socket path {} is too long: {length} bytes, and the limit is {MAX_SOCKET_PATH}",
        socket.display()
    );
    Err(io::Error::new(io::ErrorKind::InvalidInput, text))
}
