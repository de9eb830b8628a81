//! The token by which a detached job is found again, from any shell on its machine.

use std::fmt;
use std::str::FromStr;

use super::JobError;
use crate::output::tail::excerpt;

const PREFIX: &str = "exitmark-job-";
/// The version of the token, and of the format of the folder that it names.
const VERSION: &str = "1";

/// Names a detached job on its machine. As text it is `exitmark-job-1-` and 32 hexadecimal digits,
/// and every later release parses it. It is no secret: only the job's own user can attach.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JobToken(String);

impl JobToken {
    pub(crate) fn new() -> Self {
        Self(format!(
            "{PREFIX}{VERSION}-{}",
            uuid::Uuid::new_v4().simple()
        ))
    }
}

impl fmt::Display for JobToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for JobToken {
    type Err = JobError;

    /// White space around it is ignored.
    fn from_str(text: &str) -> Result<Self, JobError> {
        let text = text.trim();
        let is_random = |digits: &str| {
            digits.len() == 32
                && digits
                    .bytes()
                    .all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        };
        let parts = text.strip_prefix(PREFIX).and_then(|it| it.split_once('-'));
        match parts.map(|(version, digits)| (version, version.parse(), digits)) {
            Some((VERSION, _, digits)) if is_random(digits) => Ok(Self(text.to_owned())),
            Some((_, Ok(version @ 2..), _)) => Err(JobError::Newer(version)),
            _ => Err(JobError::NotAToken(excerpt(text.as_bytes()))),
        }
    }
}
