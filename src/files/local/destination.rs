//! The local file that a `get` writes to.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::new_file::NewFile;
use super::system::Mode;
use super::worker::{in_background, to_the_end};
use super::{io_error_at, transfer_error};
use crate::adapter::io::Sink;
use crate::{Error, Result, TransferErrorKind as Kind};

pub(crate) struct Destination {
    path: PathBuf,
    file: Arc<File>,
    /// A device, a pipe or an open descriptor is written to at once, and has none.
    new_file: Option<NewFile>,
}

impl Destination {
    /// If `path` is a folder, the file goes into it as `name`.
    pub(crate) async fn open(path: PathBuf, name: Option<PathBuf>) -> Result<Self> {
        in_background(move || {
            let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let path = match name {
                Some(name) if is_folder => path.join(name),
                // A source without a name is a folder, and the download will say so.
                None if is_folder => path.join("unnamed"),
                _ => path,
            };
            let (file, new_file) = open(&path)?;
            Ok(Self {
                path,
                file: Arc::new(file),
                new_file,
            })
        })
        .await
    }

    /// Names the file in the error of a failed write.
    pub(crate) fn explain(&self, error: Error) -> Error {
        match error {
            Error::Io(error) => io_error_at(&self.path)(error),
            other => other,
        }
    }

    /// Puts the verified content in place. A new file gets `mode`, without the umask.
    pub(crate) async fn commit(self, mode: u32) -> Result<()> {
        match self.new_file {
            Some(file) => to_the_end(move || file.commit(Mode::WithoutUmask(mode))).await,
            None => Ok(()),
        }
    }
}

fn open(path: &Path) -> Result<(File, Option<NewFile>)> {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd"];
    let is_descriptor = descriptors.iter().any(|it| path.starts_with(it));
    if is_descriptor || path.metadata().is_ok_and(|old| !old.is_file()) {
        let file = File::options().append(true).open(path);
        return Ok((file.map_err(io_error_at(path))?, None));
    }
    // The file is written through a link, so that the link stays.
    let resolved = match path.canonicalize() {
        Err(_) if path.is_symlink() => {
            return Err(transfer_error(
                path,
                Kind::NotFound,
                "it is a link that leads nowhere",
            ));
        }
        other => other.or_else(|_| std::path::absolute(path)),
    };
    let new_file = NewFile::create(&resolved.map_err(io_error_at(path))?)?;
    let file = new_file.content.try_clone().map_err(io_error_at(path))?;
    Ok((file, Some(new_file)))
}

impl Sink for &mut Destination {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put_shared(Bytes::copy_from_slice(bytes)).await?;
        Ok(bytes.len())
    }

    async fn put_shared(&mut self, bytes: Bytes) -> io::Result<()> {
        let file = Arc::clone(&self.file);
        let written = in_background(move || Ok((&*file).write_all(&bytes))).await;
        written.map_err(io::Error::other)?
    }

    async fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
