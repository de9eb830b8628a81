//! The calls on a shell. Each wraps the method of the same name in `exitmark::asynchronous::Shell`.

use std::fs::File;
use std::io::{self, Cursor};
use std::path::PathBuf;

use exitmark::session::Failure;
use exitmark::{
    Batch, Connection, Error, InputStream, JobToken, Secret, Status, Transfer, asynchronous,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Args, Command, Data, Options, Program, given};
use crate::errors::OrRaise;
use crate::files::{self, Local, Remote};
use crate::operation::Operation;
use crate::owner::Owned;
use crate::running::{Kind, Running};
use crate::streams::{Sender, duplicate};
use crate::values;

#[derive(Clone)]
struct Handles {
    /// The shell that the calls go to, which may be a nested one.
    inner: asynchronous::Shell,
    /// The outermost shell, which has the event loop.
    outermost: exitmark::Shell,
}

/// A live shell.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Shell(Owned<Handles>);

impl Shell {
    pub(crate) fn new(inner: asynchronous::Shell, outermost: exitmark::Shell) -> Self {
        Self(Owned::new(Handles { inner, outermost }))
    }

    fn outermost(shell: exitmark::Shell) -> Self {
        Self::new(shell.as_async().clone(), shell)
    }

    fn inner(&self) -> PyResult<&asynchronous::Shell> {
        Ok(&self.0.get()?.inner)
    }

    /// Makes an operation whose output needs no more conversion than PyO3 gives it.
    fn operation<T, F>(&self, start: impl FnOnce(Handles) -> F) -> PyResult<Operation>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
        F: Future<Output = exitmark::Result<T>> + Send + 'static,
    {
        self.converted(None, start, |_, output, _| Ok(output))
    }

    fn converted<T, R, F>(
        &self,
        args: Args,
        start: impl FnOnce(Handles) -> F,
        convert: fn(Python<'_>, T, &Args) -> PyResult<R>,
    ) -> PyResult<Operation>
    where
        T: Send + 'static,
        R: for<'py> IntoPyObject<'py> + 'static,
        F: Future<Output = exitmark::Result<T>> + Send + 'static,
    {
        let handles = self.0.get()?;
        let (shell, future) = (handles.outermost.clone(), start(handles.clone()));
        Ok(Operation::new(Some(shell), future, move |py, output| {
            convert(py, output.or_raise_for(py, &args)?, &args)
        }))
    }
}

#[pymethods]
impl Shell {
    #[staticmethod]
    fn open(py: Python<'_>, program: &Program, options: &Options) -> PyResult<Self> {
        // The GIL is held, so that no other thread changes the environment while it is read.
        let shell = exitmark::Shell::open(program.0.clone(), options.0.clone());
        shell.or_raise(py).map(Self::outermost)
    }

    /// Uses sockets, whose other ends Python joins to the caller's stream. `status` gives the shell's
    /// exit code in decimal digits, or ends without one.
    #[staticmethod]
    fn over(
        stdin: &Bound<'_, PyAny>,
        stdout: &Bound<'_, PyAny>,
        stderr: Option<&Bound<'_, PyAny>>,
        status: Option<&Bound<'_, PyAny>>,
        terminal: bool,
        options: &Options,
    ) -> PyResult<Self> {
        let mut connection =
            Connection::new(duplicate(stdout)?, Sender::new(duplicate(stdin)?)).terminal(terminal);
        if let Some(stderr) = stderr {
            connection = connection.stderr(duplicate(stderr)?);
        }
        if let Some(status) = status.map(duplicate).transpose()? {
            connection = connection.exit_status(|| read_status(status));
        }
        let shell = exitmark::Shell::over(connection, options.0.clone());
        shell.or_raise(stdin.py()).map(Self::outermost)
    }

    fn ready(&self) -> PyResult<Operation> {
        let start = |shell: Handles| async move { shell.inner.ready().await };
        self.converted(None, start, nothing)
    }

    fn run(&self, command: &Command) -> PyResult<Operation> {
        let (args, stream) = (command.args.clone(), command.stream.clone());
        let command = command.inner.clone().interrupt_on_drop(true);
        let start = |shell: Handles| async move {
            let outcome = shell.inner.run(command).await;
            input_error(stream.as_ref()).and(outcome)
        };
        self.converted(args, start, |py, it, args| values::result(py, &it, args))
    }

    /// Gives each command's result, or its exception. A cancelled command's result says that it has
    /// not started.
    fn run_batch(&self, commands: Vec<Py<Command>>, keep_going: bool) -> PyResult<Operation> {
        let each = commands.iter().map(|it| it.get().inner.clone());
        let batch = Batch::new(each.map(|it| it.interrupt_on_drop(true))).keep_going(keep_going);
        let start = |shell: Handles| async move {
            let results = shell.inner.run_batch(batch).await?;
            Ok(results.into_iter().zip(commands))
        };
        self.converted(None, start, |py, results, _| {
            let values = results.map(|(result, command)| {
                let Command { args, stream, .. } = command.get();
                let result = match input_error(stream.as_ref()).and(result) {
                    Err(Error::NoStatus {
                        failure: Failure::Cancelled,
                        partial,
                        ..
                    }) => Ok(*partial),
                    result => result,
                };
                match result.or_raise_for(py, args) {
                    Ok(outcome) => values::result(py, &outcome, args),
                    Err(error) => Ok(error.into_value(py).into_any()),
                }
            });
            values.collect::<PyResult<Vec<_>>>()
        })
    }

    fn start(&self, py: Python<'_>, command: &Command) -> PyResult<Running> {
        let Handles { inner, outermost } = self.0.get()?;
        let running = inner.start(command.inner.clone()).or_raise(py)?;
        Ok(Running::new(running, outermost.clone(), Kind::Command).of(command))
    }

    fn background(&self, py: Python<'_>, command: &Command) -> PyResult<Running> {
        let Handles { inner, outermost } = self.0.get()?;
        let job = inner.background(command.inner.clone()).or_raise(py)?;
        Ok(Running::new(job, outermost.clone(), Kind::Job).of(command))
    }

    fn detach(&self, command: Py<Command>) -> PyResult<Operation> {
        self.operation(|shell| async move {
            let job = shell.inner.detach(command.get().inner.clone()).await?;
            Ok(Running::new(job, shell.outermost, Kind::Job).of(command.get()))
        })
    }

    fn attach(&self, py: Python<'_>, token: &str) -> PyResult<Operation> {
        let token = token.parse::<JobToken>().or_raise(py)?;
        self.operation(|shell| async move {
            let job = shell.inner.attach(&token).await?;
            Ok(Running::new(job, shell.outermost, Kind::Job))
        })
    }

    fn remove_job(&self, py: Python<'_>, token: &str) -> PyResult<Operation> {
        let token = token.parse::<JobToken>().or_raise(py)?;
        let start = |shell: Handles| async move { shell.inner.remove_job(&token).await };
        self.converted(None, start, nothing)
    }

    fn jobs(&self) -> PyResult<Operation> {
        let start = |shell: Handles| async move { shell.inner.jobs().await };
        self.converted(None, start, |py, jobs, _| {
            let jobs = jobs.iter().map(|job| values::detached_job(py, job));
            jobs.collect::<PyResult<Vec<_>>>()
        })
    }

    fn enter(&self, command: &Command) -> PyResult<Operation> {
        let command = command.inner.clone();
        self.operation(|shell| async move {
            let nested = shell.inner.enter(command).await?;
            Ok(Self::new(nested, shell.outermost))
        })
    }

    fn leave(&self) -> PyResult<Operation> {
        let start = |shell: Handles| async move { shell.inner.leave().await };
        self.converted(None, start, |py, it, args| values::result(py, &it, args))
    }

    fn close(&self) -> PyResult<Operation> {
        self.operation(|shell| async move { Ok(shell.inner.close().await.code()) })
    }

    fn upload(
        &self,
        source: Bound<'_, PyAny>,
        path: PathBuf,
        user: Option<String>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Operation> {
        let (source, target) = (
            Local::new(source, "read")?,
            Remote {
                path,
                user,
                progress,
            },
        );
        self.operation(|shell| files::upload(shell.inner, source, target))
    }

    fn download(
        &self,
        path: PathBuf,
        target: Bound<'_, PyAny>,
        user: Option<String>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Operation> {
        let (source, target) = (
            Remote {
                path,
                user,
                progress,
            },
            Local::new(target, "write")?,
        );
        self.operation(|shell| files::download(shell.inner, source, target))
    }

    fn write_bytes(&self, path: PathBuf, data: Data, user: Option<String>) -> PyResult<Operation> {
        let target = given(Transfer::new(path), user, |it, user| it.user(user));
        let target = target.size(data.0.len() as u64);
        self.operation(|shell| async move { shell.inner.upload(Cursor::new(data.0), target).await })
    }

    fn read_bytes(&self, path: PathBuf, user: Option<String>) -> PyResult<Operation> {
        let source = given(Transfer::new(path), user, |it, user| it.user(user));
        let start = |shell: Handles| async move {
            let mut bytes = Vec::new();
            shell
                .inner
                .download(source, &mut bytes)
                .await
                .map(|_| bytes)
        };
        self.converted(None, start, |py, it, _| Ok(PyBytes::new(py, &it).unbind()))
    }

    fn send(&self, py: Python<'_>, keys: Data) -> PyResult<()> {
        self.inner()?.send(keys.0).or_raise(py)
    }

    fn send_secret(&self, py: Python<'_>, text: Data, brief: bool) -> PyResult<()> {
        self.inner()?.send_secret(secret(text, brief)).or_raise(py)
    }

    fn interrupt(&self) -> PyResult<()> {
        self.inner().map(asynchronous::Shell::interrupt)
    }

    fn resize(&self, py: Python<'_>, columns: u16, rows: u16) -> PyResult<()> {
        self.inner()?.resize(columns, rows).or_raise(py)
    }

    fn dialect(&self) -> PyResult<Option<String>> {
        Ok(self.inner()?.dialect().map(|dialect| dialect.to_string()))
    }

    /// Whether the shell has ended, and its exit code if that is known.
    fn exit_status(&self) -> PyResult<(bool, Option<i32>)> {
        let status = self.inner()?.exit_status();
        Ok((status.is_some(), status.and_then(Status::code)))
    }
}

/// PyO3 would turn `()` into an empty tuple.
fn nothing(py: Python<'_>, (): (), _: &Args) -> values::Value {
    Ok(py.None())
}

pub(crate) fn secret(text: Data, is_brief: bool) -> Secret {
    match is_brief {
        true => Secret::brief(text.0),
        false => text.0.into(),
    }
}

/// Fails if the file that a command was to read could not be read.
pub(crate) fn input_error(stream: Option<&InputStream>) -> exitmark::Result<()> {
    (stream.and_then(InputStream::take_error)).map_or(Ok(()), |error| Err(error.into()))
}

fn read_status(socket: File) -> Status {
    let code = io::read_to_string(socket).ok();
    (code.and_then(|code| code.parse().ok())).map_or(Status::Unknown, Status::Code)
}
