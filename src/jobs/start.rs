//! Makes the request that starts a job or finds a detached one, and reads its reply.

use bytes::Bytes;

use super::programs::programs;
use super::{JobError, JobToken, remote};
use crate::wrap::job::{JobInput, Launch};
use crate::wrap::scope::Input;
use crate::wrap::{Dialect, WrapError, reject_nul};
use crate::{Command, Options};

/// How a session comes to follow a job.
pub(crate) enum Origin {
    /// It starts a job that ends with the shell.
    Background(Command),
    /// It starts a job that outlives the shell.
    Detach(Command, JobToken),
    /// It finds a detached job.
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

    /// The name of the job's folder, and the request that tells where that is. `size` is that of the
    /// shell's terminal.
    pub(super) fn into_request(
        self,
        options: &Options,
        reader: &str,
        size: (u16, u16),
    ) -> Result<(String, Command), WrapError> {
        let (name, mut job, is_detached) = match self {
            Self::Background(job) => {
                let name = format!("exitmark-background-{}", uuid::Uuid::new_v4().simple());
                (name, job, false)
            }
            Self::Detach(job, token) => (token.to_string(), job, true),
            Self::Attach(token) => {
                let name = token.to_string();
                let request = Command::request("job_find", [&name, reader, "0"]);
                return Ok((name, request));
            }
        };
        reject_nul(&job.text)?;
        job.scope.check()?;
        if job.stream.is_some() {
            let cause = "a job cannot read a stream; give it `stdin`, or a terminal to type into";
            return Err(WrapError::no_input(cause));
        }
        let input = std::mem::take(&mut job.scope.input);
        let launch = Launch {
            name: name.clone(),
            reader: reader.to_owned(),
            is_detached,
            input: match input {
                Input::Usual | Input::Terminal => JobInput::Usual,
                Input::Empty => JobInput::Empty,
                _ => JobInput::Stdin,
            },
            programs: match is_detached {
                true => programs(&job.text).join(" "),
                false => String::new(),
            },
            cwd: job.scope.cwd.clone(),
            grace: options.interrupt_grace,
            timeout: job.timeout,
            stops_on_timeout: job.interrupt_on_timeout,
            separates_stderr: job.separates_stderr,
            terminal: job.has_own_terminal.then_some(size),
        };
        let (passes_input, mut scope) = (launch.input == JobInput::Stdin, job.scope);
        // As a subshell, it has no options to put back.
        scope.is_subshell = true;
        let write = move |dialect: Dialect, text: Bytes| {
            launch.command(dialect, &scope.apply(dialect, &text))
        };
        let mut request = Command::quiet(job.text, write).into_request();
        request.queue_timeout = job.queue_timeout;
        if passes_input {
            request.scope.input = input;
        }
        Ok((name, request))
    }
}

/// How a job takes keys.
#[derive(PartialEq)]
pub(super) enum KeyInput {
    None,
    Pipe,
    Terminal,
}

/// The reply to a request that has started or found a job.
pub(super) struct Found<'a> {
    /// The process id of the job's parent, or 0 if the job was only found.
    pub(super) parent: u32,
    pub(super) key_input: KeyInput,
    pub(super) folder: &'a [u8],
}

pub(super) fn parse_reply(reply: &[u8]) -> Result<Found<'_>, JobError> {
    if let Some(found) = remote::lines_after(reply, "found ").find_map(parse_found) {
        return Ok(found);
    }
    Err(match remote::refusal(reply) {
        Some(error @ JobError::Unavailable { .. }) => error,
        // Once it had a folder, it may have started.
        _ if attempted_folders(reply).next().is_some() => JobError::Lost,
        error => error.unwrap_or_else(|| remote::unexpected(reply)),
    })
}

fn parse_found(line: &[u8]) -> Option<Found<'_>> {
    let mut words = line.splitn(3, |&byte| byte == b' ');
    Some(Found {
        parent: str::from_utf8(words.next()?).ok()?.parse().ok()?,
        key_input: match words.next()? {
            b"pipe" => KeyInput::Pipe,
            b"terminal" => KeyInput::Terminal,
            _ => KeyInput::None,
        },
        folder: words.next()?,
    })
}

/// The folders that a request to start a job may have made.
pub(super) fn attempted_folders(reply: &[u8]) -> impl Iterator<Item = &[u8]> {
    remote::lines_after(reply, "trying ")
}
