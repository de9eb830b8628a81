//! Wakes an asyncio event loop from the crate's threads, through a descriptor that the loop watches.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

use pyo3::prelude::*;

/// The keys of the operations that should be polled again. One event loop has one of these.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Wakeups(Arc<Shared>);

struct Shared {
    /// It holds at most one key for each wake-up that a pending operation has asked for.
    keys: Mutex<Vec<u64>>,
    /// It has one byte to read exactly while there are keys.
    reader: UnixStream,
    writer: UnixStream,
}

impl Wakeups {
    pub(crate) fn waker(&self, key: u64) -> Waker {
        Arc::new(KeyWaker(Arc::clone(&self.0), key)).into()
    }
}

#[pymethods]
impl Wakeups {
    #[new]
    fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let keys = Mutex::default();
        Ok(Self(Arc::new(Shared {
            keys,
            reader,
            writer,
        })))
    }

    /// The descriptor that is readable while there are keys.
    fn fileno(&self) -> RawFd {
        self.0.reader.as_raw_fd()
    }

    /// Takes the keys.
    fn take(&self) -> Vec<u64> {
        let mut keys = self.0.keys();
        // It fails only if there is nothing to read.
        let _ = (&self.0.reader).read(&mut [0]);
        std::mem::take(&mut keys)
    }
}

impl Shared {
    fn keys(&self) -> MutexGuard<'_, Vec<u64>> {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct KeyWaker(Arc<Shared>, u64);

impl Wake for KeyWaker {
    fn wake(self: Arc<Self>) {
        let mut keys = self.0.keys();
        if keys.is_empty() {
            // The socket is empty and its other end is open, so this cannot fail.
            let _ = (&self.0.writer).write_all(&[0]);
        }
        keys.push(self.1);
    }
}
