//! Lets Python wait for one of the crate's futures, by blocking or from an event loop.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use exitmark::asynchronous::Running;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::owner::Owned;
use crate::wakeups::Wakeups;

/// How often a blocked thread lets Python run its signal handlers.
const SIGNAL_CHECK: Duration = Duration::from_millis(25);

/// Turns a future's output into a Python value. It runs later, once the thread has the GIL.
type Convert = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

struct Task {
    future: Pin<Box<dyn Future<Output = Convert> + Send>>,
    /// The command to interrupt if the future is given up.
    interrupts: Option<Running>,
    /// The shell whose event loop a blocked thread runs, so that a round trip crosses no thread.
    shell: Option<exitmark::Shell>,
}

/// A call that has not been waited for yet. It does nothing until it is.
#[pyclass(frozen, generic, module = "exitmark._native")]
pub(crate) struct Operation(Owned<Mutex<Option<Task>>>);

impl Operation {
    pub(crate) fn new<T: Send + 'static, R: for<'py> IntoPyObject<'py>>(
        shell: Option<exitmark::Shell>,
        future: impl Future<Output = T> + Send + 'static,
        convert: impl FnOnce(Python<'_>, T) -> PyResult<R> + Send + 'static,
    ) -> Self {
        let future = Box::pin(async move {
            let output = future.await;
            Box::new(|py: Python<'_>| convert(py, output)?.into_py_any(py)) as Convert
        });
        let interrupts = None;
        Self(Owned::new(Mutex::new(Some(Task {
            future,
            interrupts,
            shell,
        }))))
    }

    /// Has Ctrl-C or a cancellation interrupt this command.
    pub(crate) fn interrupting(self, command: Option<Running>) -> PyResult<Self> {
        self.with_task(|task| task.interrupts = command)?;
        Ok(self)
    }

    fn with_task<T>(&self, change: impl FnOnce(&mut Task) -> T) -> PyResult<T> {
        let mut task = self.0.get()?.lock().unwrap_or_else(PoisonError::into_inner);
        let ended = || PyRuntimeError::new_err("the operation has ended");
        task.as_mut().map(change).ok_or_else(ended)
    }

    fn take_task(&self) -> Option<Task> {
        let task = self.0.get().ok()?.lock();
        task.unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Runs `poll` without the GIL, and converts the output if there is one.
    fn step(
        &self,
        py: Python<'_>,
        poll: impl FnOnce(&mut Task) -> Option<Convert> + Send,
    ) -> PyResult<Option<Py<PyAny>>> {
        let output = py.detach(|| {
            let output = self.with_task(poll)?;
            PyResult::Ok(output.inspect(|_| drop(self.take_task())))
        })?;
        output.map(|convert| convert(py)).transpose()
    }
}

#[pymethods]
impl Operation {
    /// Blocks until the result is there. An exception from a signal handler cancels the operation.
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        loop {
            if let Some(result) = self.step(py, Task::block_briefly)? {
                return Ok(result);
            }
            py.check_signals().inspect_err(|_| self.cancel(py))?;
        }
    }

    /// Gives a tuple of the result, or else `None`. `wakeups` then reports `key` when to poll again.
    fn poll(
        &self,
        py: Python<'_>,
        wakeups: Option<&Wakeups>,
        key: u64,
    ) -> PyResult<Option<(Py<PyAny>,)>> {
        let waker = wakeups.map_or_else(|| Waker::noop().clone(), |it| it.waker(key));
        let result = self.step(py, |task| task.poll(&waker))?;
        Ok(result.map(|result| (result,)))
    }

    /// Gives up the operation, unless it has ended.
    fn cancel(&self, py: Python<'_>) {
        py.detach(|| {
            let task = self.take_task();
            (task.iter().flat_map(|task| &task.interrupts)).for_each(Running::interrupt);
        });
    }
}

impl Task {
    fn poll(&mut self, waker: &Waker) -> Option<Convert> {
        match self.future.as_mut().poll(&mut Context::from_waker(waker)) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    /// Waits for the future until it is time to look for signals.
    fn block_briefly(&mut self) -> Option<Convert> {
        if let Some(shell) = &self.shell {
            return shell.block_on_timeout(self.future.as_mut(), SIGNAL_CHECK);
        }
        let output = self.poll(&Arc::new(Unpark(thread::current())).into());
        if output.is_none() {
            thread::park_timeout(SIGNAL_CHECK);
        }
        output
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
