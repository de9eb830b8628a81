//! Which `error` a client gets for what.

use super::{ErrorCode, Fault};
use crate::session::{Failure, Refusal};
use crate::{Error, JobError, JobToken};

pub(super) fn refusal(error: Error) -> Fault {
    let code = match &error {
        Error::Refused(Refusal::NotRunning(_) | Refusal::NothingAsks) => ErrorCode::NotRunning,
        Error::Refused(Refusal::QueueFull(_) | Refusal::TooManyJobs(_)) => ErrorCode::QueueFull,
        Error::Refused(Refusal::TooLarge { .. }) => ErrorCode::TooLarge,
        Error::Refused(Refusal::NoTerminal | Refusal::JobHasNoTerminal) => ErrorCode::NoTerminal,
        Error::Refused(Refusal::Unsendable(_)) => ErrorCode::BadMessage,
        Error::Refused(Refusal::Closed) => ErrorCode::NotRun,
        Error::UnknownKey(_) => ErrorCode::BadMessage,
        Error::Handshake(_) => ErrorCode::StartFailed,
        Error::NoStatus { failure, .. } => code_of(failure, false),
        Error::Job(error) => code_of(&Failure::Job(error.clone()), false),
        _ => ErrorCode::Other,
    };
    (code, error.to_string())
}

/// `has_started` matters only for a job.
pub(super) fn code_of(failure: &Failure, has_started: bool) -> ErrorCode {
    match failure {
        Failure::Cancelled => ErrorCode::Cancelled,
        Failure::QueueTimedOut { .. } => ErrorCode::QueueTimeout,
        Failure::Job(JobError::NotAToken(_) | JobError::Newer(_) | JobError::Unknown) => {
            ErrorCode::UnknownJob
        }
        Failure::Job(JobError::Running) => ErrorCode::JobRunning,
        Failure::Job(JobError::Lost) => ErrorCode::JobLost,
        Failure::Job(JobError::LogFull { .. }) => ErrorCode::TooLarge,
        _ if has_started || failure.may_have_run() => ErrorCode::UnknownStatus,
        _ => ErrorCode::NotRun,
    }
}

pub(super) fn not_running(name: &str) -> Fault {
    let cause = format!("the command {name:?} is not running");
    (ErrorCode::NotRunning, cause)
}

pub(super) fn token(text: &str) -> Result<JobToken, Fault> {
    text.parse().map_err(|error| refusal(Error::Job(error)))
}
