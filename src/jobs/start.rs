//! The commands that start, find and remove a job, and what their answers mean.

use bytes::Bytes;

use super::far::{self, Errand};
use super::{JobError, JobToken};
use crate::wrap::job::Launch;
use crate::wrap::scope::Input;
use crate::wrap::{Dialect, WrapError, reject_nul};
use crate::{Command, Options};

/// How a job comes to be followed.
pub(crate) enum Origin {
    /// It ends with its shell.
    Background(Command),
    Detach(Command, JobToken),
    Attach(JobToken),
}

impl Origin {
    pub(crate) fn command(&self) -> Option<&Command> {
        match self {
            Self::Background(command) | Self::Detach(command, _) => Some(command),
            Self::Attach(_) => None,
        }
    }

    /// `None` for a job that ends with its shell.
    pub(crate) fn token(&self) -> Option<&JobToken> {
        match self {
            Self::Background(_) => None,
            Self::Detach(_, token) | Self::Attach(token) => Some(token),
        }
    }

    /// The name of the job's folder, and the command that tells where that is.
    pub(super) fn opening(self, options: &Options) -> Result<(String, Command), WrapError> {
        let (name, mut job, is_detached) = match self {
            Self::Background(job) => {
                let name = format!("exitmark-tied-{}", uuid::Uuid::new_v4().simple());
                (name, job, false)
            }
            Self::Detach(job, token) => (token.to_string(), job, true),
            Self::Attach(token) => {
                let name = token.to_string();
                return Ok((name.clone(), Errand::single("find", name.as_bytes())));
            }
        };
        reject_nul(&job.text)?;
        job.scope.check()?;
        let input = std::mem::take(&mut job.scope.input);
        let launch = Launch {
            name: name.clone(),
            is_detached,
            has_input: matches!(input, Input::Unsent(_)),
            grace: options.interrupt_grace,
            timeout: job.timeout,
            stops_on_timeout: job.interrupt_on_timeout,
        };
        let (has_input, mut scope) = (launch.has_input, job.scope);
        // It has no options to put back.
        scope.is_subshell = true;
        let mut command = Command::quiet(job.text, move |dialect: Dialect, text: Bytes| {
            launch.command(dialect, &scope.apply(dialect, &text))
        });
        command.queue_timeout = job.queue_timeout;
        if has_input {
            command.scope.input = input;
        }
        Ok((name, command))
    }
}

/// Reads the answer of an opening command: the waiter's process id or 0, and the folder.
pub(super) fn found<'a>(name: &str, printed: &'a [u8]) -> Result<(u32, &'a [u8]), JobError> {
    let place = far::said(printed, "found ").find_map(|line| {
        let space = memchr::memchr(b' ', line)?;
        let waiter = str::from_utf8(&line[..space]).ok()?.parse().ok()?;
        Some((waiter, &line[space + 1..])).filter(|_| line.ends_with(name.as_bytes()))
    });
    // Once it has a folder, it may have started.
    let silence = || {
        tried(name, printed)
            .next()
            .map_or_else(|| far::nonsense(printed), |_| JobError::Lost)
    };
    far::refusal(printed).map_or_else(|| place.ok_or_else(silence), Err)
}

/// The folders that an opening command may have made.
pub(super) fn tried<'a>(name: &'a str, printed: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    far::said(printed, "trying ").filter(|path| path.ends_with(name.as_bytes()))
}

/// A command that removes a detached job which has ended.
pub(crate) fn removal(token: &JobToken) -> Command {
    Errand::single("forget", token.to_string().as_bytes())
}

/// Reads the answer of a [`removal`].
pub(crate) fn removed(printed: &[u8]) -> Result<(), JobError> {
    match far::said(printed, "removed").any(<[u8]>::is_empty) {
        true => Ok(()),
        false => Err(far::refusal(printed).unwrap_or_else(|| far::nonsense(printed))),
    }
}
