//! The private folder that holds a server's socket.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::sys::MAX_SOCKET_PATH;

const SOCKET: &str = "socket";
/// All that we, the keeper and the server put there.
const FILES: [&str; 6] = [SOCKET, "socket.lock", "keeper", "program", "script", "said"];

/// It is removed when dropped.
pub(super) struct Folder(PathBuf);

impl Folder {
    pub(super) fn create(parent: &Path) -> io::Result<Self> {
        let (_, random) = uuid::Uuid::new_v4().as_u64_pair();
        let path = std::path::absolute(parent)?.join(format!("exitmark-{random:016x}"));
        check_length(&path.join(SOCKET))?;
        // This fails if the name is taken, so the folder cannot be another's.
        DirBuilder::new()
            .mode(0o700)
            .create(&path)
            .map_err(|cause| {
                let text = format!("cannot make a folder in {}: {cause}", parent.display());
                io::Error::new(cause.kind(), text)
            })?;
        Ok(Self(path))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.0.join(SOCKET)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // By name first, which takes no descriptor.
        let by_name = || {
            FILES
                .iter()
                .for_each(|name| _ = fs::remove_file(self.0.join(name)));
            fs::remove_dir(&self.0)
        };
        // A server that is just starting may still be adding its lock and its socket.
        let _ = (0..4).any(|_| by_name().or_else(|_| fs::remove_dir_all(&self.0)).is_ok());
    }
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
