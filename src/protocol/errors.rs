//! Decides which `error` message a client gets for each failure.

use super::{ErrorCode, Reply, ServerMessage};
use crate::session::{Failure, Refusal};
use crate::{Error, JobError, JobToken, TransferErrorKind};

/// Why a request was refused or has failed.
pub(super) struct Rejection {
    code: ErrorCode,
    kind: Option<TransferErrorKind>,
    /// The cause, for a person.
    cause: String,
}

impl Rejection {
    pub(super) fn new(code: ErrorCode, cause: impl ToString) -> Self {
        let (kind, cause) = (None, cause.to_string());
        Self { code, kind, cause }
    }

    pub(super) fn bad_message(cause: impl ToString) -> Self {
        Self::new(ErrorCode::BadMessage, cause)
    }

    pub(super) fn not_running(name: &str) -> Self {
        let cause = format!("the command {name:?} is not running");
        Self::new(ErrorCode::NotRunning, cause)
    }

    /// Every failed transfer has the same code, and a kind that tells more.
    pub(super) fn of_transfer(error: Error) -> Self {
        let kind = match error {
            Error::Transfer { kind, .. } => kind,
            _ => TransferErrorKind::Other,
        };
        Self {
            kind: Some(kind),
            ..Self::new(ErrorCode::TransferFailed, error)
        }
    }

    pub(super) fn reply(self, command_id: Option<String>) -> Reply {
        Reply::Error {
            error: self.cause,
            code: self.code,
            command_id,
            kind: self.kind,
        }
    }

    pub(super) fn message(self, session_id: &str, command_id: Option<String>) -> ServerMessage {
        ServerMessage::new(session_id, self.reply(command_id))
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Refused(Refusal::NotRunning(_) | Refusal::NothingAsks) => ErrorCode::NotRunning,
            Error::Refused(Refusal::QueueFull(_) | Refusal::TooManyJobs(_)) => ErrorCode::QueueFull,
            Error::Refused(Refusal::TooLarge { .. } | Refusal::BatchTooLong(_)) => {
                ErrorCode::TooLarge
            }
            Error::Refused(Refusal::NoTerminal | Refusal::JobHasNoTerminal) => {
                ErrorCode::NoTerminal
            }
            Error::Refused(Refusal::Unsendable(_)) => ErrorCode::BadMessage,
            Error::Refused(Refusal::Closed) => ErrorCode::NotRun,
            Error::UnknownKey(_) => ErrorCode::BadMessage,
            Error::Handshake(_) => ErrorCode::StartFailed,
            Error::NoStatus { failure, .. } => code_of(failure, false),
            Error::Job(error) => code_of(&Failure::Job(error.clone()), false),
            _ => ErrorCode::Other,
        };
        Self::new(code, error)
    }
}

/// The code for a command that will have no status. `has_started` matters only for a job.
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

pub(super) fn parse_token(text: &str) -> Result<JobToken, Rejection> {
    Ok(text.parse().map_err(Error::Job)?)
}
