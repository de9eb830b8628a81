//! Lets operations use tokio's readers and writers, and adds the calls that take them to a command.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::Running;
use crate::adapter::io::{Sink, Source};
use crate::{Outcome, Result};

impl Running {
    /// As [`wait`](Self::wait), while all unread output of any size goes to `writer`.
    ///
    /// # Errors
    ///
    /// As the [blocking `copy_to`](crate::Running::copy_to).
    pub async fn copy_to(&self, writer: impl AsyncWrite + Unpin) -> Result<Outcome> {
        self.copy(Async(writer), None::<Async<tokio::io::Sink>>)
            .await
    }

    /// As [`copy_to`](Self::copy_to), with each stream to its own writer.
    ///
    /// # Errors
    ///
    /// As `copy_to`.
    pub async fn copy_apart(
        &self,
        stdout: impl AsyncWrite + Unpin,
        stderr: impl AsyncWrite + Unpin,
    ) -> Result<Outcome> {
        self.copy(Async(stdout), Some(Async(stderr))).await
    }
}

pub(crate) struct Async<T>(pub(crate) T);

impl<T: AsyncRead + Unpin> Source for Async<T> {
    async fn take(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.0).take(count).read_to_end(&mut bytes).await?;
        Ok(bytes)
    }
}

impl<T: AsyncWrite + Unpin> Sink for Async<T> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).await
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.0.flush().await
    }
}
