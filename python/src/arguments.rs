//! Turns Python's arguments into the crate's commands, programs and options.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Cursor;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use exitmark::{InputStream, Regex, Transport};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMapping, PyMemoryView, PyString};

use crate::{errors, streams};

/// `Command::stdin` takes at most this much. More is streamed.
const MAX_WHOLE_INPUT: usize = 64 << 20;

/// Bytes, or a string in the encoding of file names, which is UTF-8 on any modern system.
pub(crate) struct Data(pub(crate) Vec<u8>);

impl FromPyObject<'_, '_> for Data {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            Ok(Self(value.extract::<OsString>()?.into_vec()))
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Ok(Self(bytes.as_bytes().to_vec()))
        } else if value.is_instance_of::<PyByteArray>() || value.is_instance_of::<PyMemoryView>() {
            Ok(Self(PyByteArray::from(&value)?.to_vec()))
        } else {
            let name = value.get_type().name()?;
            Err(PyTypeError::new_err(format!(
                "expected str or bytes, not {name}"
            )))
        }
    }
}

/// A number of seconds. Infinity stands for no limit.
#[derive(Clone, Copy)]
pub(crate) struct Seconds(pub(crate) Duration);

impl FromPyObject<'_, '_> for Seconds {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let seconds: f64 = value.extract()?;
        if seconds >= 0.0 {
            let duration = Duration::try_from_secs_f64(seconds);
            Ok(Self(duration.unwrap_or(Duration::MAX)))
        } else {
            Err(errors::invalid(format!(
                "a time must be 0 or more seconds, not {seconds}"
            )))
        }
    }
}

pub(crate) fn pattern(text: &str) -> PyResult<Regex> {
    Regex::new(text).map_err(|error| errors::invalid(error.to_string()))
}

/// Applies a builder's method if its argument was given.
pub(crate) fn given<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

/// The text of a command as the caller gave it, which results repeat.
pub(crate) type Args = Option<Arc<Py<PyAny>>>;

/// A command's text, and how to run it.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Command {
    pub(crate) inner: exitmark::Command,
    pub(crate) args: Args,
    pub(crate) stream: Option<InputStream>,
}

#[pymethods]
impl Command {
    #[new]
    #[pyo3(signature = (
        text, *, timeout=None, input=None, stdin=None, cwd=None, env=None, separate_stderr=false,
        subshell=false, scoped_options=false, queue_timeout=None, interrupt_on_timeout=false,
        user=None, terminal=false,
    ))]
    #[expect(clippy::too_many_arguments)]
    fn new(
        text: Bound<'_, PyAny>,
        timeout: Option<Seconds>,
        mut input: Option<Data>,
        stdin: Option<Bound<'_, PyAny>>,
        cwd: Option<PathBuf>,
        env: Option<Bound<'_, PyMapping>>,
        separate_stderr: bool,
        subshell: bool,
        scoped_options: bool,
        queue_timeout: Option<Seconds>,
        interrupt_on_timeout: bool,
        user: Option<String>,
        terminal: bool,
    ) -> PyResult<Self> {
        if input.is_some() && stdin.is_some() {
            return Err(errors::invalid("give either input or stdin, not both"));
        }
        let stream = match (stdin, input.take_if(|it| it.0.len() > MAX_WHOLE_INPUT)) {
            (Some(file), _) => Some(InputStream::from_reader(streams::duplicate(&file)?)?),
            (_, Some(large)) => Some(InputStream::from_reader(Cursor::new(large.0))?),
            _ => None,
        };
        let mut inner = exitmark::Command::new(text.extract::<Data>()?.0)
            .separate_stderr(separate_stderr)
            .subshell(subshell)
            .terminal(terminal)
            .scoped_options(scoped_options)
            .interrupt_on_timeout(interrupt_on_timeout);
        inner = given(inner, timeout, |it, limit| it.timeout(limit.0));
        inner = given(inner, queue_timeout, |it, limit| it.queue_timeout(limit.0));
        inner = given(inner, cwd, exitmark::Command::cwd);
        inner = given(inner, user, exitmark::Command::user);
        inner = given(inner, input, |it, input| it.stdin(input.0));
        inner = given(inner, stream.as_ref(), exitmark::Command::stdin_stream);
        if let Some(env) = env {
            for (name, value) in env.items()?.extract::<Vec<(String, Data)>>()? {
                inner = inner.env(name, value.0);
            }
        }
        let args = Some(Arc::new(text.unbind()));
        Ok(Self {
            inner,
            args,
            stream,
        })
    }
}

/// A local program that gives a shell, and how to connect to it.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Program(pub(crate) Transport);

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (program, *, terminal, cwd=None, env=None, size=None))]
    fn new(
        program: Option<Bound<'_, PyAny>>,
        terminal: bool,
        cwd: Option<PathBuf>,
        env: Option<HashMap<OsString, Option<OsString>>>,
        size: Option<(u16, u16)>,
    ) -> PyResult<Self> {
        let mut program = match program {
            None => exitmark::Program::default_shell(),
            Some(line) if line.is_instance_of::<PyString>() => line.extract::<String>()?.into(),
            Some(path) if path.hasattr("__fspath__")? => {
                exitmark::Program::new(path.extract::<PathBuf>()?)
            }
            Some(words) => {
                let words = words.extract::<Vec<PathBuf>>()?.into_iter();
                Vec::from_iter(words.map(OsString::from)).into()
            }
        };
        program = given(program, cwd, exitmark::Program::cwd);
        for (name, value) in env.into_iter().flatten() {
            program = match value {
                Some(value) => program.env(name, value),
                None => program.env_remove(name),
            };
        }
        let transport = match terminal {
            true => Transport::pty(program),
            false => Transport::pipes(program),
        };
        let sized = given(transport, size, |it, (cols, rows)| it.size(cols, rows));
        Ok(Self(sized))
    }
}

/// The settings of a shell.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Options(pub(crate) exitmark::Options);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, timeout=None, handshake_timeout=None, interrupt_grace=None, silence=None,
        queue_timeout=None, capture_limit=None, prompt_ending=None, non_interactive=false,
        restart=false, checked=false,
    ))]
    #[expect(clippy::too_many_arguments)]
    fn new(
        timeout: Option<Seconds>,
        handshake_timeout: Option<Seconds>,
        interrupt_grace: Option<Seconds>,
        silence: Option<Seconds>,
        queue_timeout: Option<Seconds>,
        capture_limit: Option<usize>,
        prompt_ending: Option<String>,
        non_interactive: bool,
        restart: bool,
        checked: bool,
    ) -> Self {
        let mut all = exitmark::Options::new()
            .non_interactive(non_interactive)
            .restart(restart)
            .checked(checked);
        all = given(all, timeout, |it, time| it.timeout(time.0));
        all = given(all, handshake_timeout, |it, time| {
            it.handshake_timeout(time.0)
        });
        all = given(all, interrupt_grace, |it, time| it.interrupt_grace(time.0));
        all = given(all, silence, |it, time| it.silence(time.0));
        all = given(all, queue_timeout, |it, time| it.queue_timeout(time.0));
        all = given(all, capture_limit, exitmark::Options::capture_limit);
        Self(given(all, prompt_ending, exitmark::Options::prompt_ending))
    }
}
