//! Files through a blocking shell.

use std::io::{self, Read, Write};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use super::Shell;
use crate::adapter::handle::Handle;
use crate::adapter::waits;
use crate::files::{self, Runner, Sink, Source};
use crate::{CommandId, Outcome, Result, Transfer};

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
        finish(files::upload(self, Blocking(source), file.into()))
    }

    /// Writes a file of the shell's machine to `sink`, and gives its size. Of a file that grows, that
    /// is the size at the start. What was written is verified only once this succeeds.
    ///
    /// # Errors
    ///
    /// As [`upload`](Self::upload).
    pub fn download<'a>(&self, file: impl Into<Transfer<'a>>, sink: impl Write) -> Result<u64> {
        finish(files::download(self, file.into(), Blocking(sink)))
    }
}

fn finish<T>(transfer: impl Future<Output = T>) -> T {
    match pin!(transfer).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("every wait in this file blocks"),
    }
}

struct Blocking<T>(T);

impl Runner for Shell {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    async fn outcome(&self, id: CommandId) -> Result<Outcome> {
        self.wait(waits::outcome(id))
    }
}

impl<T: Read> Source for Blocking<T> {
    async fn take(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.0).take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl<T: Write> Sink for Blocking<T> {
    async fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)?;
        self.0.flush()
    }
}
