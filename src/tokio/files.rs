//! Files through an async shell.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Shell;
use crate::adapter::handle::Handle;
use crate::adapter::waits;
use crate::files::{self, Runner, Sink, Source};
use crate::{CommandId, Outcome, Result, Transfer};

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
        files::upload(self, Async(source), file.into()).await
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
        files::download(self, file.into(), Async(sink)).await
    }
}

struct Async<T>(T);

impl Runner for Shell {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    async fn outcome(&self, id: CommandId) -> Result<Outcome> {
        self.wait(waits::outcome(id)).await
    }
}

impl<T: AsyncRead + Unpin> Source for Async<T> {
    async fn take(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.0).take(count).read_to_end(&mut bytes).await?;
        Ok(bytes)
    }
}

impl<T: AsyncWrite + Unpin> Sink for Async<T> {
    async fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await?;
        self.0.flush().await
    }
}
