//! The error type of every call on a shell.

use std::io;
use std::path::PathBuf;

use super::Outcome;
use crate::session::{Failure, HandshakeError, Refusal};
use crate::{JobError, Prompt};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with a shell. A command that merely fails is an [`Outcome`], until it is
/// [checked](Outcome::check).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program could not be started.
    #[error("cannot start {program}: {cause}")]
    #[non_exhaustive]
    Spawn {
        /// The program.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// No shell answered.
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
    /// The program asks something, such as a password, before it gives a shell. Answer, and wait
    /// again.
    #[error("the program asks for input before it gives a shell: {:?}{}", .0.text(), context(.0))]
    Question(Prompt),
    /// The request was refused, and nothing was sent.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The command will never have a status.
    #[error("{failure}")]
    #[non_exhaustive]
    NoStatus {
        /// Why.
        failure: Failure,
        /// What it printed until then.
        partial: Box<Outcome>,
    },
    /// The command printed more than a result can hold. It was not interrupted for that.
    #[error(
        "the command's output is over the limit of {limit} bytes; stream it, or set a capture limit"
    )]
    #[non_exhaustive]
    OutputTooLarge {
        /// The limit for each stream, which is [`Outcome::MAX_OUTPUT`].
        limit: usize,
        /// Its status, and the start and the end of its output.
        partial: Box<Outcome>,
    },
    /// From [`Outcome::check`]: the command did not succeed.
    #[error("{}", .0.complaint())]
    Unsuccessful(Box<Outcome>),
    /// A detached job cannot be started, found or removed.
    #[error(transparent)]
    Job(#[from] JobError),
    /// An upload or a download has failed.
    #[error("cannot transfer {path:?}: {cause}")]
    #[non_exhaustive]
    Transfer {
        /// The file, which for `put` and `get` may be the local one.
        path: PathBuf,
        /// Why, for programs.
        kind: TransferErrorKind,
        /// Why, in words for people.
        cause: String,
    },
    /// No key has this name.
    #[error("no key is named {0:?}")]
    UnknownKey(String),
    /// Writing a command's output to the caller's writer failed, or another call to the system did.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Why a [transfer](Error::Transfer) has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "protocol", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "protocol", serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum TransferErrorKind {
    /// The source does not exist, or the folder of the target does not.
    NotFound,
    /// A folder is where a file was expected.
    IsAFolder,
    /// Something else is where a folder was expected.
    NotAFolder,
    /// The file may not be read or written, or the [user](crate::Transfer::user) may not be used.
    PermissionDenied,
    /// The disk or a quota is full.
    NoSpace,
    /// The source was changed while it was read.
    Changed,
    /// What arrived differs from what was sent.
    Damaged,
    /// Any other cause. In JSON, a kind from a later version reads as this too.
    #[cfg_attr(feature = "protocol", serde(other))]
    Other,
}

/// The lines before a question, which may hold what it asks about, such as a host's fingerprint.
fn context(question: &Prompt) -> String {
    match question.context().trim() {
        "" => String::new(),
        lines => format!("\nBefore that it printed:\n{lines}"),
    }
}
