//! Copies files and folders to and from the shell's machine, through the shell itself.
//!
//! A transfer is made of requests to the helper, whose side of the work is in `wrap/helper/files.sh`.
//! Each operation is written once, as a future that every interface waits for:
//!
//! - `upload` and `download` move bytes between the caller and a file on the shell's machine.
//!   `download_folder` fetches a folder as a tar archive.
//! - `copy` builds `put` and `get` on those, which go from path to path as `scp` does.
//! - `local` has the work that `put` and `get` do on this machine's disk.

mod checksum;
#[cfg(feature = "files")]
mod copy;
mod download;
#[cfg(feature = "files")]
mod download_folder;
#[cfg(feature = "files")]
mod local;
mod request;
mod upload;

use std::fmt;
use std::path::{Path, PathBuf};

#[cfg(feature = "files")]
pub(crate) use self::copy::{get, put};
pub(crate) use self::upload::Chunks;
pub(crate) use self::upload::Reader;
#[cfg(feature = "protocol")]
pub(crate) use self::upload::{CHUNK, Chunk};
use crate::Result;
use crate::adapter::handle::Handle;
use crate::adapter::io::Sink;

type OnProgress<'a> = Box<dyn FnMut(u64, Option<u64>) + Send + 'a>;

/// The shell's end of an upload or a download. A path converts into one.
#[must_use]
pub struct Transfer<'a> {
    path: PathBuf,
    is_recursive: bool,
    user: Option<String>,
    mode: Option<u32>,
    size: Option<u64>,
    on_progress: OnProgress<'a>,
}

impl<'a> Transfer<'a> {
    /// A file on the shell's machine. A relative path counts from the shell's folder. A leading `~` or
    /// `~user` stands for a home folder, and nothing else is expanded.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            is_recursive: false,
            user: None,
            mode: None,
            size: None,
            on_progress: Box::new(|_, _| ()),
        }
    }

    /// Lets `put` and `get` copy a folder with all that is in it. For `upload` and `download`, the
    /// path is then a folder, and the bytes are a tar archive of its content.
    #[cfg(feature = "files")]
    pub fn recursive(mut self, recursive: bool) -> Self {
        self.is_recursive = recursive;
        self
    }

    /// Reads or writes as this user of the shell's machine, in the way of
    /// [`Command::user`](crate::Command::user). If that is not allowed, the transfer fails.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// The permissions of a file that an upload creates, from which the shell's umask is taken away.
    /// Default: those of the source for `put`, and `0o666` for `upload`.
    pub fn mode(mut self, mode: u32) -> Self {
        self.mode = Some(mode);
        self
    }

    /// How many bytes an `upload` will have. It fails if the source gives more or fewer. With the
    /// size known, progress has a total, and a file that fits on the disk only once can be uploaded.
    pub fn size(mut self, bytes: u64) -> Self {
        self.size = Some(bytes);
        self
    }

    /// Calls `report` at the start and after each piece, with the bytes that have been moved so far
    /// and the total, if that is known.
    pub fn on_progress(mut self, report: impl FnMut(u64, Option<u64>) + Send + 'a) -> Self {
        self.on_progress = Box::new(report);
        self
    }
}

impl<T: AsRef<Path>> From<T> for Transfer<'_> {
    fn from(path: T) -> Self {
        Self::new(path)
    }
}

impl fmt::Debug for Transfer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Transfer").field("path", &self.path)).finish_non_exhaustive()
    }
}

/// Writes all of `source` to the shell's machine, and gives its size.
pub(crate) async fn upload(shell: &Handle, source: impl Chunks, to: Transfer<'_>) -> Result<u64> {
    upload::upload(shell, source, to, None).await
}

/// Writes a file to `sink`, or a folder's archive if the transfer is recursive, and gives its size.
pub(crate) async fn download(
    shell: &Handle,
    mut from: Transfer<'_>,
    sink: impl Sink,
) -> Result<u64> {
    #[cfg(feature = "files")]
    if from.is_recursive {
        return download_folder::download_archive(shell, &mut from, sink).await;
    }
    Ok(download::download_file(shell, &mut from, sink).await?.size)
}
