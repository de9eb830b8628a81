//! Lists and removes the detached jobs of a shell's user and machine.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{JobError, JobToken, remote};
use crate::marker::path_from_bytes;
use crate::{Command, Status};

/// One entry in the list of a machine's detached jobs.
///
/// It holds no arguments and no variables, which could be secrets. A job that an earlier release
/// started has only a token and a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DetachedJob {
    token: JobToken,
    state: JobState,
    started: Option<SystemTime>,
    programs: Vec<String>,
    cwd: Option<PathBuf>,
}

/// Whether a [`DetachedJob`] has ended, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobState {
    /// It has not ended.
    Running,
    /// It has ended with this status.
    Finished(Status),
    /// It went without leaving a status, as in a reboot.
    Lost,
}

impl DetachedJob {
    /// The token with which to attach to it, or to remove it.
    pub fn token(&self) -> &JobToken {
        &self.token
    }

    /// Its state when the list was made.
    pub fn state(&self) -> JobState {
        self.state
    }

    /// When it was started, to the second, by the clock of its machine.
    pub fn started(&self) -> Option<SystemTime> {
        self.started
    }

    /// The names of the first few programs in its text, such as `make` and `tee`.
    pub fn programs(&self) -> &[String] {
        &self.programs
    }

    /// The folder in which it was started.
    pub fn cwd(&self) -> Option<&Path> {
        self.cwd.as_deref()
    }

    /// `info` is the content of the file of that name. A token of a later version gives `None`.
    fn parse(token: &[u8], state: &[u8], info: &[u8]) -> Option<Self> {
        let text = |bytes| str::from_utf8(bytes).unwrap_or_default();
        let state = match text(state) {
            "running" => JobState::Running,
            code => (code.parse().map(Status::of_wait)).map_or(JobState::Lost, JobState::Finished),
        };
        let mut lines = info.splitn(3, |&byte| byte == b'\n');
        let mut next = || lines.next().unwrap_or_default();
        let (started, programs, cwd) = (text(next()), text(next()), next());
        let started = started.parse().ok().map(Duration::from_secs);
        Some(Self {
            token: text(token).parse().ok()?,
            state,
            started: started.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)),
            programs: programs.split_whitespace().map(str::to_owned).collect(),
            cwd: (cwd.strip_suffix(b"\n")).map(|cwd| path_from_bytes(cwd.to_vec())),
        })
    }
}

pub(crate) fn list_request() -> Command {
    Command::request("job_list", [""; 0])
}

/// Reads the reply to a [`list_request`]. The oldest job comes first.
pub(crate) fn parse_list(reply: &[u8]) -> Result<Vec<DetachedJob>, JobError> {
    let fields = (reply.strip_suffix(b"listed\n")).ok_or_else(|| remote::unexpected(reply))?;
    let fields: Vec<_> = fields.split(|&byte| byte == 0).collect();
    let mut jobs: Vec<_> = (fields.chunks_exact(3))
        .filter_map(|job| DetachedJob::parse(job[0], job[1], job[2]))
        .collect();
    jobs.sort_by_cached_key(|job| (job.started, job.token.to_string()));
    // TMPDIR is often one of the other folders that are searched.
    jobs.dedup_by(|a, b| a.token == b.token);
    Ok(jobs)
}

/// A request that removes a detached job, unless it is still running.
pub(crate) fn remove_request(token: &JobToken) -> Command {
    Command::request("job_remove", [token.to_string()])
}

/// Reads the reply to a [`remove_request`].
pub(crate) fn parse_removal(reply: &[u8]) -> Result<(), JobError> {
    match remote::has_line(reply, "removed") {
        true => Ok(()),
        false => Err(remote::refusal(reply).unwrap_or_else(|| remote::unexpected(reply))),
    }
}
