//! The async shell's calls that move a file from or to one of tokio's readers and writers.

use tokio::io::{AsyncRead, AsyncWrite};

use super::Shell;
use super::io::Async;
use crate::{Result, Transfer, files};

impl Shell {
    /// Writes all of `source` to a file on the shell's machine, and gives its size. If the future is
    /// dropped, the file is whole: the old one or, at the very end, the new.
    ///
    /// # Errors
    ///
    /// As the [blocking `upload`](crate::Shell::upload).
    pub async fn upload<'a>(
        &self,
        source: impl AsyncRead + Unpin,
        file: impl Into<Transfer<'a>>,
    ) -> Result<u64> {
        files::upload(self.handle(), files::Reader(Async(source)), file.into()).await
    }

    /// Writes a file of the shell's machine to `sink`, and gives its size.
    ///
    /// # Errors
    ///
    /// As the [blocking `download`](crate::Shell::download).
    pub async fn download<'a>(
        &self,
        file: impl Into<Transfer<'a>>,
        sink: impl AsyncWrite + Unpin,
    ) -> Result<u64> {
        files::download(self.handle(), file.into(), Async(sink)).await
    }
}
