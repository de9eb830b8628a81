//! Chooses the exception of `exitmark._errors` for each of the crate's errors.

use std::io::{self, ErrorKind};
use std::path::Path;

use exitmark::session::{Failure, HandshakeError, Refusal};
use exitmark::{Error, JobError, Outcome, TransferErrorKind};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use crate::arguments::Args;
use crate::values;

/// Raises the crate's error as a Python exception.
pub(crate) trait OrRaise<T>: Sized {
    /// `args` is the text of the command that the error may be about.
    fn or_raise_for(self, py: Python<'_>, args: &Args) -> PyResult<T>;

    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.or_raise_for(py, &None)
    }
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise_for(self, py: Python<'_>, args: &Args) -> PyResult<T> {
        self.map_err(|error| convert(py, error.into(), args))
    }
}

fn convert(py: Python<'_>, error: Error, args: &Args) -> PyErr {
    let message = error.to_string();
    let class = class_of(&error);
    match error {
        Error::NoStatus { partial, .. }
        | Error::OutputTooLarge { partial, .. }
        | Error::Unsuccessful(partial) => with_result(py, class, &message, &partial, args),
        Error::Question(prompt) => match values::prompt(py, &prompt) {
            Ok(prompt) => exception(py, class, (message, prompt)),
            Err(error) => error,
        },
        Error::Spawn { cause, .. } => os_error(py, &message, &cause, None),
        Error::Transfer { path, kind, .. } => {
            let kind = match kind {
                TransferErrorKind::NotFound => ErrorKind::NotFound,
                TransferErrorKind::IsAFolder => ErrorKind::IsADirectory,
                TransferErrorKind::NotAFolder => ErrorKind::NotADirectory,
                TransferErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
                TransferErrorKind::NoSpace => ErrorKind::StorageFull,
                _ => ErrorKind::Other,
            };
            os_error(py, &message, &kind.into(), Some(&path))
        }
        Error::Io(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => raised,
            Err(cause) => os_error(py, &message, &cause, None),
        },
        _ => exception(py, class, (message,)),
    }
}

fn class_of(error: &Error) -> &'static str {
    match error {
        Error::Handshake(HandshakeError::TimedOut { .. }) => "TimeoutExpired",
        Error::Handshake(HandshakeError::Exited { .. }) | Error::Refused(Refusal::Closed) => {
            "ShellClosed"
        }
        Error::Question(_) => "QuestionAsked",
        Error::Refused(Refusal::Unsendable(_) | Refusal::TooLarge { .. })
        | Error::Job(JobError::NotAToken(_))
        | Error::UnknownKey(_) => "InvalidArgument",
        Error::NoStatus { failure, .. } => match failure {
            Failure::Lost | Failure::ShellExited => "ShellClosed",
            Failure::QueueTimedOut { .. } => "TimeoutExpired",
            Failure::Unsendable(_) => "InvalidArgument",
            Failure::Job(_) => "JobError",
            _ => "Error",
        },
        Error::OutputTooLarge { .. } => "OutputTooLarge",
        Error::Unsuccessful(outcome) if outcome.timed_out() => "TimeoutExpired",
        Error::Unsuccessful(_) => "CalledProcessError",
        Error::Job(_) => "JobError",
        _ => "Error",
    }
}

fn os_error(py: Python<'_>, message: &str, cause: &io::Error, path: Option<&Path>) -> PyErr {
    let (class, errno) = match cause.kind() {
        ErrorKind::NotFound => ("FileNotFound", Some(libc::ENOENT)),
        ErrorKind::PermissionDenied => ("PermissionDenied", Some(libc::EACCES)),
        ErrorKind::IsADirectory => ("IsADirectory", Some(libc::EISDIR)),
        ErrorKind::NotADirectory => ("NotADirectory", Some(libc::ENOTDIR)),
        ErrorKind::StorageFull => ("FileError", Some(libc::ENOSPC)),
        ErrorKind::InvalidInput => return invalid(message),
        _ => ("FileError", None),
    };
    let errno = cause.raw_os_error().or(errno);
    exception(py, class, (message, errno, path.map(Path::as_os_str)))
}

/// An exception that carries what a command has done so far.
pub(crate) fn with_result(
    py: Python<'_>,
    class: &str,
    message: &str,
    outcome: &Outcome,
    args: &Args,
) -> PyErr {
    match values::result(py, outcome, args) {
        Ok(result) => exception(py, class, (message, result)),
        Err(error) => error,
    }
}

pub(crate) fn invalid(message: impl AsRef<str>) -> PyErr {
    Python::attach(|py| exception(py, "InvalidArgument", (message.as_ref(),)))
}

pub(crate) fn forked() -> PyErr {
    let message = "this shell belongs to the process that opened it; open a new one after fork";
    Python::attach(|py| exception(py, "ShellClosed", (message,)))
}

fn exception<'py>(py: Python<'py>, class: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    let made = (py.import("exitmark._errors")).and_then(|it| it.getattr(class)?.call1(arguments));
    made.map_or_else(|error| error, PyErr::from_value)
}
