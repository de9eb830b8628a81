//! Lets operations use tokio's readers and writers, and adds the calls that take them to a command.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::Running;
use crate::adapter::input::fill;
use crate::adapter::io::{Sink, Source};
use crate::{InputStream, Outcome, Result};

impl InputStream {
    /// As [`from_reader`](Self::from_reader), with a tokio task in place of the thread.
    ///
    /// ```
    /// # #[cfg(not(feature = "pty"))] fn main() {}
    /// # #[cfg(feature = "pty")]
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> exitmark::Result<()> {
    /// use exitmark::{Command, InputStream, tokio::Shell};
    ///
    /// let shell = Shell::spawn("sh").await?;
    /// let endless = InputStream::from_async_reader(tokio::io::repeat(b'y'))?;
    /// let head = shell.run(Command::new("head -c 3").stdin_stream(&endless)).await?;
    /// assert_eq!(head.text(), "yyy");
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no tokio runtime.
    pub fn from_async_reader(reader: impl AsyncRead + Send + 'static) -> io::Result<Self> {
        let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
        let stream = Self::new();
        let mut reader = Box::pin(reader);
        runtime.spawn(fill(stream.downgrade(), move |cx, buffer| {
            let mut buffer = ReadBuf::new(buffer);
            let result = reader.as_mut().poll_read(cx, &mut buffer);
            result.map_ok(|()| buffer.filled().len())
        }));
        Ok(stream)
    }
}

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
