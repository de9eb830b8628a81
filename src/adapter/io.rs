//! The reader and the writer that an operation takes from its caller.
//!
//! An operation is written once, against [`Source`] and [`Sink`]. The blocking shell wraps the
//! standard library's readers and writers in [`Blocking`], and the `tokio` module wraps tokio's.

use std::io::{self, Read, Write};

use bytes::Bytes;

pub(crate) trait Source {
    /// Reads `count` bytes, or fewer if the input ends first.
    async fn take(&mut self, count: u64) -> io::Result<Vec<u8>>;
}

pub(crate) trait Sink {
    /// Writes some of `bytes`, and says how many. If the future is dropped, none were written.
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize>;

    async fn flush(&mut self) -> io::Result<()>;

    /// Writes at least one of `bytes`, and says how many.
    async fn write_some(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.write(bytes).await {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// Writes all of `bytes`, and flushes them.
    async fn put(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write_some(bytes).await?..];
        }
        self.flush().await
    }

    /// Does the same as [`put`](Self::put). A sink that hands its bytes to a thread saves a copy.
    async fn put_shared(&mut self, bytes: Bytes) -> io::Result<()> {
        self.put(&bytes).await
    }
}

/// A reader or a writer whose futures block the thread, and are ready when first polled.
pub(crate) struct Blocking<T>(pub(crate) T);

impl<T: Read> Source for Blocking<T> {
    async fn take(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.0).take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl<T: Write> Sink for Blocking<T> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
