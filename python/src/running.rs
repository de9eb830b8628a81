//! The calls on a command or a job that has been started. Each wraps a method of
//! `exitmark::asynchronous::Running`.

use std::time::Duration;

use exitmark::{Found, InputStream, Outcome, Regex, State, Update, asynchronous};
use pyo3::prelude::*;

use crate::arguments::{self, Args, Command, Data, Seconds};
use crate::errors::{self, OrRaise};
use crate::operation::Operation;
use crate::owner::Owned;
use crate::shell::{Shell, input_error, secret};
use crate::streams::FileObject;
use crate::values::{self, Value};

/// As at a terminal, Ctrl-C interrupts a command and spares a job.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Command,
    Job,
}

/// A command or a job that is queued or running.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Running {
    /// The command, and the outermost shell, which it keeps alive.
    handles: Owned<(asynchronous::Running, exitmark::Shell)>,
    kind: Kind,
    args: Args,
    stream: Option<InputStream>,
}

/// How a wait for a pattern or a still screen has ended.
enum Search {
    Found(Found),
    /// The time is over, and this is what the command has done so far.
    TimedOut(Outcome),
}

impl Running {
    pub(crate) fn new(inner: asynchronous::Running, shell: exitmark::Shell, kind: Kind) -> Self {
        Self {
            handles: Owned::new((inner, shell)),
            kind,
            args: None,
            stream: None,
        }
    }

    /// Notes the command that this was started from.
    pub(crate) fn of(mut self, command: &Command) -> Self {
        (self.args, self.stream) = (command.args.clone(), command.stream.clone());
        self
    }

    fn inner(&self) -> PyResult<&asynchronous::Running> {
        Ok(&self.handles.get()?.0)
    }

    fn operation<T: Send + 'static, F>(
        &self,
        start: impl FnOnce(asynchronous::Running) -> F,
        convert: impl FnOnce(Python<'_>, T, &Args) -> Value + Send + 'static,
    ) -> PyResult<Operation>
    where
        F: Future<Output = exitmark::Result<T>> + Send + 'static,
    {
        let (inner, shell) = self.handles.get()?;
        let (args, stream) = (self.args.clone(), self.stream.clone());
        let future = start(inner.clone());
        let operation = Operation::new(Some(shell.clone()), future, move |py, output| {
            let output = input_error(stream.as_ref()).and(output);
            convert(py, output.or_raise_for(py, &args)?, &args)
        });
        operation.interrupting((self.kind == Kind::Command).then(|| inner.clone()))
    }

    /// Gives the match of `pattern`. Without one, it gives `None` once the screen is still.
    fn search<F>(
        &self,
        pattern: Option<Regex>,
        start: impl FnOnce(asynchronous::Running) -> F,
    ) -> PyResult<Operation>
    where
        F: Future<Output = exitmark::Result<Found>> + Send + 'static,
    {
        let start = |running: asynchronous::Running| {
            let found = start(running.clone());
            async move {
                Ok(match found.await? {
                    Found::TimedOut => Search::TimedOut(so_far(&running).await?),
                    found => Search::Found(found),
                })
            }
        };
        self.operation(start, move |py, search, args| {
            let (class, message, outcome) = match (search, pattern) {
                (Search::Found(Found::Match(found)), Some(pattern)) => {
                    return values::matched(py, &pattern, &found);
                }
                (Search::Found(Found::Finished(outcome)), Some(pattern)) => {
                    let message = format!("the command ended without a match for '{pattern}'");
                    ("NoMatch", message, outcome)
                }
                (Search::Found(_), _) => return Ok(py.None()),
                (Search::TimedOut(outcome), Some(pattern)) => {
                    let message = format!("nothing matched '{pattern}' in time");
                    ("TimeoutExpired", message, outcome)
                }
                (Search::TimedOut(outcome), None) => {
                    let message = "the screen did not stop changing in time".to_owned();
                    ("TimeoutExpired", message, outcome)
                }
            };
            Err(errors::with_result(py, class, &message, &outcome, args))
        })
    }
}

#[pymethods]
impl Running {
    fn wait(&self, timeout: Option<Seconds>) -> PyResult<Operation> {
        let start = |running: asynchronous::Running| async move {
            match timeout {
                Some(limit) => running.wait_at_most(limit.0).await,
                None => running.wait().await,
            }
        };
        self.operation(start, result)
    }

    fn poll(&self, timeout: Seconds) -> PyResult<Operation> {
        self.operation(
            |running| async move { running.wait_timeout(timeout.0).await },
            |py, state, args| match state {
                State::Finished(outcome) => values::result(py, &outcome, args),
                State::AwaitingInput(prompt) => values::prompt(py, &prompt),
                _ => Ok(py.None()),
            },
        )
    }

    fn wait_for(&self, pattern: &str, timeout: Seconds) -> PyResult<Operation> {
        let pattern = arguments::pattern(pattern)?;
        self.search(Some(pattern.clone()), |running| async move {
            running.wait_for(&pattern, timeout.0).await
        })
    }

    fn wait_for_screen(&self, pattern: &str, timeout: Seconds) -> PyResult<Operation> {
        let pattern = arguments::pattern(pattern)?;
        self.search(Some(pattern.clone()), |running| async move {
            running.wait_for_screen(&pattern, timeout.0).await
        })
    }

    fn wait_for_still_screen(&self, quiet: Seconds, timeout: Seconds) -> PyResult<Operation> {
        self.search(None, |running| async move {
            running.wait_for_still_screen(quiet.0, timeout.0).await
        })
    }

    /// Gives `None` once the command has finished.
    fn next_update(&self) -> PyResult<Operation> {
        let start = |running: asynchronous::Running| async move {
            Ok(match running.next_update().await? {
                Update::TimedOut | Update::Unstoppable => Err(so_far(&running).await?),
                update => Ok(update),
            })
        };
        self.operation(start, |py, update, args| match update {
            Ok(Update::Output(stream, bytes)) => values::output(py, stream, &bytes),
            Ok(Update::Skipped(count)) => values::make(py, "Skipped", (count,)),
            Ok(Update::AwaitingInput(prompt)) => values::prompt(py, &prompt),
            Ok(_) => Ok(py.None()),
            Err(outcome) => {
                let (class, message) = ("TimeoutExpired", "the command did not end in time");
                Err(errors::with_result(py, class, message, &outcome, args))
            }
        })
    }

    fn copy_to(&self, stdout: Py<PyAny>, stderr: Option<Py<PyAny>>) -> PyResult<Operation> {
        let start = |running: asynchronous::Running| async move {
            match (FileObject(stdout), stderr.map(FileObject)) {
                (stdout, Some(stderr)) => running.copy_apart(stdout, stderr).await,
                (both, None) => running.copy_to(both).await,
            }
        };
        self.operation(start, result)
    }

    fn enter(&self) -> PyResult<Operation> {
        let outermost = self.handles.get()?.1.clone();
        self.operation(
            |running| async move { running.enter().await },
            |py, nested, _| Ok(Py::new(py, Shell::new(nested, outermost))?.into_any()),
        )
    }

    fn send(&self, py: Python<'_>, keys: Data) -> PyResult<()> {
        self.inner()?.send(keys.0).or_raise(py)
    }

    fn send_secret(&self, py: Python<'_>, text: Data, brief: bool) -> PyResult<()> {
        self.inner()?.send_secret(secret(text, brief)).or_raise(py)
    }

    fn press(&self, py: Python<'_>, keys: Vec<String>) -> PyResult<()> {
        self.inner()?.press(keys).or_raise(py)
    }

    fn paste(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        self.inner()?.paste(text).or_raise(py)
    }

    fn interrupt(&self) -> PyResult<()> {
        self.inner().map(asynchronous::Running::interrupt)
    }

    fn screen(&self, py: Python<'_>) -> Value {
        values::screen(py, &self.inner()?.screen())
    }

    fn token(&self) -> PyResult<Option<String>> {
        Ok(self.inner()?.token().map(ToString::to_string))
    }
}

fn result(py: Python<'_>, outcome: Outcome, args: &Args) -> Value {
    values::result(py, &outcome, args)
}

async fn so_far(running: &asynchronous::Running) -> exitmark::Result<Outcome> {
    running.wait_at_most(Duration::ZERO).await
}
