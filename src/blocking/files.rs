//! Files through a blocking shell.

use std::io::{Read, Write};

use super::Shell;
use crate::adapter::io::Blocking;
use crate::{Result, Transfer, files};

impl Shell {
    /// Writes all of `source` to a file on the shell's machine, and gives its size. The old file stays
    /// whole until the new one has been verified, and passes on its mode.
    ///
    /// ```
    /// # #[cfg(all(unix, feature = "pty"))] {
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("any name");
    /// let shell = exitmark::Shell::spawn("sh")?;
    /// shell.upload(&b"any \0 bytes"[..], &path)?;
    /// let mut copy = Vec::new();
    /// shell.download(&path, &mut copy)?;
    /// assert_eq!(copy, b"any \0 bytes");
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Transfer`](crate::Error::Transfer) names what stands in the way on that machine. Also
    /// if reading fails, or the shell does.
    pub fn upload<'a>(&self, source: impl Read, file: impl Into<Transfer<'a>>) -> Result<u64> {
        self.block_on(files::upload(self.handle(), Blocking(source), file.into()))
    }

    /// Writes a file of the shell's machine to `sink`, and gives its size. Of a file that grows, that
    /// is the size at the start. What was written is verified only once this succeeds.
    ///
    /// # Errors
    ///
    /// As [`upload`](Self::upload).
    pub fn download<'a>(&self, file: impl Into<Transfer<'a>>, sink: impl Write) -> Result<u64> {
        self.block_on(files::download(self.handle(), file.into(), Blocking(sink)))
    }
}
