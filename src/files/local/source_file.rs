//! Reads a local file, and finds out whether it was changed meanwhile.
//!
//! A file that only grows, such as a log, does not count as changed. It is read up to the size that it
//! had when it was opened.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use super::{io_error_at, system, transfer_error};
use crate::files::checksum::Checksum;
use crate::{Result, TransferErrorKind as Kind};

pub(super) struct SourceFile {
    path: PathBuf,
    file: File,
    /// The file as it was when it was opened.
    pub(super) metadata: Metadata,
    limit: u64,
    /// How many bytes have been read, and their checksum.
    pub(super) count: u64,
    checksum: Checksum,
}

impl SourceFile {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(io_error_at(path))?;
        let metadata = file.metadata().map_err(io_error_at(path))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            // A pipe has no size, and a file in /proc claims to be empty.
            limit: match metadata.is_file() && metadata.len() > 0 {
                true => metadata.len(),
                false => u64::MAX,
            },
            metadata,
            count: 0,
            checksum: Checksum::cksum(),
        })
    }

    /// Fails unless the file still starts with the bytes that were read, and none are missing.
    pub(super) fn verify(mut self) -> Result<()> {
        let now = self.file.metadata().map_err(io_error_at(&self.path))?;
        if !now.is_file() || system::is_unchanged(&self.metadata, &now) {
            return Ok(());
        }
        let was_whole = self.count >= self.metadata.len();
        let first_reading = std::mem::replace(&mut self.checksum, Checksum::cksum());
        self.limit = std::mem::take(&mut self.count);
        let again = (self.file.rewind()).and_then(|()| io::copy(&mut self, &mut io::sink()));
        again.map_err(io_error_at(&self.path))?;
        match was_whole && first_reading.text() == self.checksum.text() {
            true => Ok(()),
            false => Err(changed(&self.path)),
        }
    }
}

pub(super) fn changed(path: &Path) -> crate::Error {
    transfer_error(path, Kind::Changed, "it has changed while it was read")
}

impl Read for SourceFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&self.file).take(self.limit - self.count).read(buffer)?;
        self.checksum.update(&buffer[..count]);
        self.count += count as u64;
        Ok(count)
    }
}
