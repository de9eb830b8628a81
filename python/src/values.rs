//! Turns the crate's results into the plain classes of `exitmark._values`.

use std::time::UNIX_EPOCH;

use exitmark::output::{Output, PlainText};
use exitmark::screen::Screen;
use exitmark::{DetachedJob, JobState, Match, Outcome, Prompt, Regex, Signal, Stream};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::arguments::Args;

pub(crate) type Value = PyResult<Py<PyAny>>;

/// Makes an instance of a class from its fields, in their order.
pub(crate) fn make<'py>(py: Python<'py>, class: &str, fields: impl PyCallArgs<'py>) -> Value {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let module = MODULE.get_or_try_init(py, || py.import("exitmark._values").map(Bound::unbind))?;
    module.getattr(py, class)?.call1(py, fields)
}

/// The text that a terminal would show for these bytes.
#[pyfunction]
pub(crate) fn plain_text(py: Python<'_>, data: &[u8]) -> String {
    py.detach(|| PlainText::convert(data))
}

pub(crate) fn result(py: Python<'_>, outcome: &Outcome, args: &Args) -> Value {
    let (stdout, stderr) = (outcome.stdout(), outcome.stderr());
    // Python converts whole output when it is asked for. It does not know where a gap is.
    let text_with_gap = |output: &Output| (output.dropped() > 0).then(|| output.text());
    let flags = [
        outcome.success(),
        outcome.started(),
        outcome.still_running(),
        outcome.timed_out(),
        outcome.interrupted(),
        outcome.rest_may_have_run(),
        outcome.output_may_be_missing(),
        outcome.input_unread(),
        outcome.ended_shell(),
        outcome.restarted(),
    ];
    let values = (
        args.as_deref(),
        outcome.status().code(),
        PyBytes::new(py, stdout.bytes()),
        PyBytes::new(py, stderr.bytes()),
        outcome.status().signal().map(Signal::number),
        outcome.duration().as_secs_f64(),
        outcome.cwd().map(|cwd| cwd.as_os_str()),
        stdout.dropped() + stderr.dropped(),
        (text_with_gap(stdout), text_with_gap(stderr)),
    );
    let all = values.into_pyobject(py)?.add(PyTuple::new(py, flags)?)?;
    make(py, "Result", all.cast_into::<PyTuple>()?)
}

pub(crate) fn output(py: Python<'_>, stream: Stream, bytes: &[u8]) -> Value {
    let stream = match stream {
        Stream::Stdout => pyo3::intern!(py, "stdout"),
        Stream::Stderr => pyo3::intern!(py, "stderr"),
    };
    make(py, "Output", (PyBytes::new(py, bytes), stream))
}

pub(crate) fn prompt(py: Python<'_>, prompt: &Prompt) -> Value {
    let (text, context) = (prompt.text(), prompt.context());
    let fields = (text, context, prompt.is_secret(), prompt.is_certain());
    make(py, "Prompt", fields)
}

pub(crate) fn matched(py: Python<'_>, pattern: &Regex, found: &Match) -> Value {
    let groups = (1..pattern.captures_len()).map(|index| found.get(index));
    let named = PyDict::new(py);
    for name in pattern.capture_names().flatten() {
        named.set_item(name, found.name(name))?;
    }
    let fields = (found.text(), PyTuple::new(py, groups)?, named);
    make(py, "Match", fields)
}

pub(crate) fn screen(py: Python<'_>, screen: &Screen) -> Value {
    let highlighted = screen.highlighted().iter().map(|it| (it.row, &it.text));
    let fields = (
        screen.text(),
        PyTuple::new(py, screen.lines())?,
        (screen.cursor().row, screen.cursor().col),
        PyTuple::new(py, highlighted)?,
        screen.is_full_screen(),
    );
    make(py, "Screen", fields)
}

pub(crate) fn detached_job(py: Python<'_>, job: &DetachedJob) -> Value {
    let (state, code) = match job.state() {
        JobState::Running => ("running", None),
        JobState::Finished(status) => ("finished", status.code()),
        _ => ("lost", None),
    };
    let started = (job.started()).and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let fields = (
        job.token().to_string(),
        state,
        code,
        started.map(|time| time.as_secs_f64()),
        PyTuple::new(py, job.programs())?,
        job.cwd().map(|cwd| cwd.as_os_str()),
    );
    make(py, "DetachedJob", fields)
}
