//! The blocking shell's calls that move files and folders.

use std::io::{Read, Write};
#[cfg(feature = "files")]
use std::path::Path;

use super::Shell;
use crate::adapter::io::Blocking;
use crate::{Result, Transfer, files};

impl Shell {
    /// Writes all of `source` to a file on the shell's machine, and gives its size. The old file stays
    /// whole until the new one has been verified, and keeps its permissions, owner and links.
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
    /// [`Error::Transfer`](crate::Error::Transfer) says what stands in the way on that machine, and
    /// has a [kind](crate::TransferErrorKind). It also fails if reading does, or if the shell ends.
    pub fn upload<'a>(&self, source: impl Read, file: impl Into<Transfer<'a>>) -> Result<u64> {
        let source = files::Reader(Blocking(source));
        self.block_on(files::upload(self.handle(), source, file.into()))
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

    /// Copies a local file to the shell's machine as `scp` does, and gives the number of bytes moved.
    /// If `to` is a folder, the copy goes into it. A [recursive](Transfer::recursive) transfer copies
    /// a folder too.
    ///
    /// ```
    /// # #[cfg(all(unix, feature = "pty"))] {
    /// # let folder = tempfile::tempdir()?;
    /// # let [site, there, back] = ["site", "there", "back"].map(|name| folder.path().join(name));
    /// # std::fs::create_dir(&site)?;
    /// use exitmark::{Shell, Transfer};
    ///
    /// std::fs::write(site.join("index.html"), "hello")?;
    /// let shell = Shell::spawn("sh")?;
    /// shell.put(&site, Transfer::new(&there).recursive(true))?;
    /// shell.get(there.join("index.html"), &back)?;
    /// assert_eq!(std::fs::read(back)?, b"hello");
    /// # }
    /// # Ok::<(), exitmark::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Transfer`](crate::Error::Transfer) says what stands in the way on either machine, or
    /// that the source has changed meanwhile. It also fails if the shell ends.
    #[cfg(feature = "files")]
    pub fn put<'a>(&self, from: impl AsRef<Path>, to: impl Into<Transfer<'a>>) -> Result<u64> {
        self.block_on(self.inner.put(from, to))
    }

    /// Copies a file or a folder from the shell's machine, by the rules of [`put`](Self::put). The local
    /// target is not touched until all bytes have arrived and are verified.
    ///
    /// # Errors
    ///
    /// As `put`.
    #[cfg(feature = "files")]
    pub fn get<'a>(&self, from: impl Into<Transfer<'a>>, to: impl AsRef<Path>) -> Result<u64> {
        self.block_on(self.inner.get(from, to))
    }
}
