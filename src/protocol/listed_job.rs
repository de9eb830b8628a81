//! The JSON form of one entry in the list of detached jobs.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{DetachedJob, JobState};

/// A [`DetachedJob`], as `job-list` and `exitmark jobs --json` give it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListedJob {
    /// Its token.
    pub job: String,
    /// `running`, `finished` or `lost`.
    pub state: String,
    /// Present if it has finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// When it was started, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<u64>,
    /// The names of the first few programs in its text.
    pub programs: Vec<String>,
    /// The folder in which it was started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
}

impl From<&DetachedJob> for ListedJob {
    fn from(job: &DetachedJob) -> Self {
        let (state, exit_code) = match job.state() {
            JobState::Running => ("running", None),
            JobState::Finished(status) => ("finished", status.code()),
            JobState::Lost => ("lost", None),
        };
        let since_1970 = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
        Self {
            job: job.token().to_string(),
            state: state.to_owned(),
            exit_code,
            started_at: job.started().and_then(since_1970).map(|it| it.as_secs()),
            programs: job.programs().to_vec(),
            cwd: job.cwd().map(|cwd| cwd.to_string_lossy().into_owned()),
        }
    }
}
