//! Copies files and folders between Python's side and the shell's machine.

use std::future::poll_fn;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::mpsc;
use std::task::Poll;

use exitmark::Transfer;
use exitmark::asynchronous::Shell;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::given;
use crate::streams::FileObject;

/// This machine's end of a transfer.
pub(crate) enum Local {
    Path(PathBuf),
    File(FileObject),
}

impl Local {
    /// `method` is what a file object must have.
    pub(crate) fn new(value: Bound<'_, PyAny>, method: &str) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
            value.extract().map(Self::Path)
        } else if value.hasattr(method)? {
            Ok(Self::File(FileObject(value.unbind())))
        } else {
            let name = value.get_type().name()?;
            Err(PyTypeError::new_err(format!(
                "expected a path or a binary file, not {name}; for bytes, use {}_bytes",
                if method == "read" { "write" } else { "read" }
            )))
        }
    }
}

/// The shell's end of a transfer.
pub(crate) struct Remote {
    pub(crate) path: PathBuf,
    pub(crate) user: Option<String>,
    pub(crate) progress: Option<Py<PyAny>>,
}

impl Remote {
    /// Runs a transfer, and gives it up if the `progress` function raises an exception.
    pub(crate) async fn transfer<F: Future<Output = exitmark::Result<u64>>>(
        self,
        start: impl FnOnce(Transfer<'static>) -> F,
    ) -> exitmark::Result<u64> {
        let (raise, raised) = mpsc::sync_channel(1);
        let transfer = given(Transfer::new(self.path), self.user, |it, user| {
            it.user(user)
        });
        let transfer = given(transfer, self.progress, |it, report| {
            it.on_progress(move |done, total| {
                if let Err(error) = Python::attach(|py| report.call1(py, (done, total)).map(drop)) {
                    // Only the first exception is raised.
                    let _ = raise.try_send(error);
                }
            })
        });
        let mut future = pin!(start(transfer));
        poll_fn(move |cx| {
            let poll = future.as_mut().poll(cx);
            (raised.try_recv()).map_or(poll, |it| Poll::Ready(Err(io::Error::other(it).into())))
        })
        .await
    }
}

pub(crate) async fn upload(shell: Shell, source: Local, target: Remote) -> exitmark::Result<u64> {
    match source {
        Local::Path(path) => (target.transfer(|to| shell.put(path, to.recursive(true)))).await,
        Local::File(file) => target.transfer(|to| shell.upload(file, to)).await,
    }
}

pub(crate) async fn download(shell: Shell, source: Remote, target: Local) -> exitmark::Result<u64> {
    match target {
        Local::Path(path) => (source.transfer(|from| shell.get(from.recursive(true), path))).await,
        Local::File(file) => source.transfer(|from| shell.download(from, file)).await,
    }
}
