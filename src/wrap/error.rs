//! The reasons for which a command cannot be written for a shell.

use super::Dialect;

/// Why a command cannot be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WrapError {
    /// No shell can hold a NUL in a command.
    #[error("the command holds a NUL byte at offset {0}")]
    Nul(usize),
    /// This shell reads commands one by one from a terminal only.
    #[error("{0} needs a terminal; it cannot run commands over pipes")]
    NeedsTerminal(Dialect),
    /// PowerShell's strings cannot hold arbitrary bytes.
    #[error("a PowerShell command must be valid UTF-8")]
    NotUtf8,
    /// No folder's name holds a NUL.
    #[error("the command's folder holds a NUL byte")]
    NulInFolder,
    /// No shell can export this variable.
    #[error(
        "the variable {0:?} cannot be set: a name is ASCII letters, digits and _, with no digit \
         first, and a value holds no NUL"
    )]
    Variable(String),
    /// The shell cannot give a command input of its own.
    #[error("the command cannot be given its input: {cause}")]
    #[non_exhaustive]
    NoInput {
        /// Why, in words for people.
        cause: String,
    },
    /// The shell's machine lacks something that the command needs.
    #[error("the shell's machine cannot do this: {cause}")]
    #[non_exhaustive]
    Unsupported {
        /// Why, in words for people.
        cause: String,
    },
    /// No user can have this name.
    #[error("{0:?} is not the name of a user")]
    User(String),
}

impl WrapError {
    #[cfg(feature = "blocking")]
    pub(crate) fn helper(cause: &str) -> Self {
        let cause = cause.to_owned();
        Self::Unsupported { cause }
    }

    pub(crate) fn no_input(cause: &str) -> Self {
        let cause = cause.to_owned();
        Self::NoInput { cause }
    }
}

pub(crate) fn reject_nul(command: &[u8]) -> Result<(), WrapError> {
    memchr::memchr(0, command).map_or(Ok(()), |at| Err(WrapError::Nul(at)))
}
