//! Holds the new content of a local file until it is verified, and then puts it in place.
//!
//! The content waits in a file that has no name, so a kill during the transfer leaves nothing. On Linux
//! it replaces an old file by a rename if that loses nothing. Otherwise it is written into the old file,
//! which keeps that file's other names, owner, attributes and mounts.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::system::{self, Mode};
use super::{folder_of, io_error_at, transfer_error};
use crate::{Result, TransferErrorKind as Kind};

pub(super) struct NewFile {
    path: PathBuf,
    pub(super) content: File,
}

impl NewFile {
    /// `path` is a regular file or does not exist.
    pub(super) fn create(path: &Path) -> Result<Self> {
        let exists = path.exists();
        if exists {
            check_writable(path)?;
        }
        let content = match system::unnamed_file(folder_of(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(transfer_error(
                    path,
                    Kind::NotFound,
                    "its folder does not exist",
                ));
            }
            // A file can be writable in a folder that is not.
            Err(_) if exists => tempfile::tempfile(),
            other => other,
        };
        Ok(Self {
            path: path.to_owned(),
            content: content.map_err(io_error_at(path))?,
        })
    }

    pub(super) fn commit(mut self, mode: Mode) -> Result<()> {
        let result = match fs::metadata(&self.path) {
            Ok(old) if system::replace(&self.content, &self.path, &old).is_ok() => Ok(()),
            Ok(_) => self.overwrite(),
            Err(_) if system::link(&self.content, &self.path, mode).is_ok() => Ok(()),
            Err(_) => self.copy_and_rename(mode),
        };
        result.map_err(io_error_at(&self.path))
    }

    /// Creates the file where the system cannot give a name to a file that has none.
    fn copy_and_rename(&mut self, mode: Mode) -> io::Result<()> {
        let mut copy = system::named_file(folder_of(&self.path), mode)?;
        self.content.rewind()?;
        io::copy(&mut self.content, copy.as_file_mut())?;
        copy.persist(&self.path).map(drop).map_err(|it| it.error)
    }

    /// The old file grows first, so that a full disk leaves it as it was.
    fn overwrite(&mut self) -> io::Result<()> {
        let mut old = File::options().write(true).open(&self.path)?;
        let (old_size, size) = (old.seek(SeekFrom::End(0))?, self.content.metadata()?.len());
        self.content.seek(SeekFrom::Start(old_size))?;
        if let Err(error) = io::copy(&mut self.content, &mut old) {
            old.set_len(old_size)?;
            return Err(error);
        }
        self.content.rewind()?;
        old.rewind()?;
        io::copy(&mut (&self.content).take(old_size), &mut old)?;
        old.set_len(size)
    }
}

/// A running program counts as writable, since a rename can replace it.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    match File::options().write(true).open(path) {
        Err(error) if error.kind() != ErrorKind::ExecutableFileBusy => {
            Err(io_error_at(path)(error))
        }
        _ => Ok(()),
    }
}
