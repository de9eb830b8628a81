//! Lets the crate read and write Python's files and descriptors.

use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll};

use pyo3::exceptions::{PyBlockingIOError, PyOSError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Gives the crate's threads a descriptor of their own for a file, a socket or a descriptor's number.
pub(crate) fn duplicate(file: &Bound<'_, PyAny>) -> PyResult<File> {
    let number: RawFd = match file.extract() {
        Ok(number) => number,
        Err(_) if file.hasattr("fileno")? => file.call_method0("fileno")?.extract()?,
        Err(_) => return Err(PyTypeError::new_err("expected a file or a descriptor")),
    };
    let copy = file.py().import("os")?.call_method1("dup", (number,))?;
    // SAFETY: `dup` has just opened this descriptor, and nothing else knows of it.
    Ok(unsafe { File::from_raw_fd(copy.extract()?) })
}

/// The sending end of a socket. Its reader sees the end when this is dropped, even if a child after
/// `fork` still has a copy of the descriptor.
pub(crate) struct Sender(UnixStream);

impl Sender {
    pub(crate) fn new(socket: File) -> Self {
        Self(OwnedFd::from(socket).into())
    }
}

impl Write for Sender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        // It fails only if the reader has gone already.
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

/// A binary file object. Its methods run when a future is polled, and so on the caller's own thread.
pub(crate) struct FileObject(pub(crate) Py<PyAny>);

impl AsyncRead for FileObject {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        call(|py| {
            let read = self
                .0
                .bind(py)
                .call_method1("read", (buffer.remaining(),))?;
            let bytes = read.cast::<PyBytes>().map_err(|_| {
                PyTypeError::new_err("read() did not return bytes; open the file in binary mode")
            })?;
            if bytes.as_bytes().len() > buffer.remaining() {
                return Err(PyOSError::new_err("read() returned too many bytes"));
            }
            buffer.put_slice(bytes.as_bytes());
            Ok(())
        })
    }
}

impl AsyncWrite for FileObject {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        call(|py| {
            let file = self.0.bind(py);
            let count = file.call_method1("write", (PyBytes::new(py, bytes),))?;
            match count.extract::<Option<usize>>()? {
                Some(count) => Ok(count.min(bytes.len())),
                // From a raw file, `None` means that nothing was written. Other writers return it always.
                None if file.is_instance(&py.import("io")?.getattr("RawIOBase")?)? => Err(
                    PyBlockingIOError::new_err("the file must be a blocking one"),
                ),
                None => Ok(bytes.len()),
            }
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        call(|py| match self.0.bind(py).getattr_opt("flush")? {
            Some(flush) => flush.call0().map(drop),
            None => Ok(()),
        })
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// An exception travels inside the I/O error, and is raised again as it was.
fn call<T>(method: impl FnOnce(Python<'_>) -> PyResult<T>) -> Poll<io::Result<T>> {
    Poll::Ready(Python::attach(method).map_err(io::Error::other))
}
