//! Builds the commands that make and remove a run's scratch folder, and reads their replies.
//!
//! The paths of the scratch folder and of the shell's earlier folder are found before anything is
//! made, and the later commands spell them out. So the removal can be queued at any moment, and it
//! works even after a step has replaced the shell.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::marker::path_from_bytes;
use crate::wrap::Dialect;
use crate::wrap::helper::Mode;
use crate::{Command, Outcome, Result};

/// The time-out of these commands. The shell's own may be too short, if it is meant for quick
/// steps.
const TIMEOUT: Duration = Duration::from_secs(120);

/// What went wrong with a [scratch folder](super::Workflow::scratch_folder).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScratchError {
    /// It could not be made, so every step was skipped.
    #[error("cannot make a scratch folder: {cause}")]
    #[non_exhaustive]
    NotMade {
        /// Why, in words for people.
        cause: String,
    },
    /// Nothing confirmed that it was removed.
    #[error("the scratch folder {folder:?} may still exist: {cause}")]
    #[non_exhaustive]
    NotRemoved {
        /// Its path on the shell's machine.
        folder: PathBuf,
        /// Why, in words for people.
        cause: String,
    },
    /// It was removed, but the shell could not go back to its earlier folder.
    #[error("the shell cannot return to {folder:?}")]
    #[non_exhaustive]
    NotReturned {
        /// The earlier folder.
        folder: PathBuf,
    },
}

pub(super) struct Scratch {
    /// The folder's name. It is random, so a folder of this name is ours on any machine.
    name: String,
    folder: PathBuf,
    earlier: PathBuf,
    /// The folder can be seen from this process too.
    is_local: bool,
}

impl Scratch {
    pub(super) fn new() -> Self {
        Self {
            name: format!("exitmark-{}", uuid::Uuid::new_v4().simple()),
            folder: PathBuf::new(),
            earlier: PathBuf::new(),
            is_local: false,
        }
    }

    pub(super) fn locate() -> Command {
        Command::request("scratch_locate", [""; 0]).timeout(TIMEOUT)
    }

    pub(super) fn make(&self) -> Command {
        self.call_and_change_folder("scratch_make", &self.folder)
    }

    pub(super) fn remove(&self) -> Command {
        self.call_and_change_folder("scratch_remove", &self.earlier)
    }

    /// Calls a function of the helper on the scratch folder, and then moves the shell `to` a folder.
    fn call_and_change_folder(&self, function: &'static str, to: &Path) -> Command {
        let bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
        let (arguments, to) = ([bytes(&self.folder)], bytes(to));
        let write = move |dialect: Dialect, _| {
            let call = dialect.request(Mode::Reply, function, &arguments);
            [call, dialect.change_folder(&to)].join(&b"; "[..])
        };
        let command = Command::quiet(Vec::new(), write).into_request();
        command.timeout(TIMEOUT).interrupt_on_timeout(false)
    }

    pub(super) fn on_located(&mut self, result: &Result<Outcome>) -> Result<(), ScratchError> {
        let earlier = result.as_ref().ok().and_then(Outcome::true_cwd);
        let parent = reply(result).map(|path| path_from_bytes(path.into()));
        let parent = parent.filter(|parent| parent.has_root());
        let (Some(parent), Some(earlier)) = (parent, earlier) else {
            let cause = cause(result);
            return Err(ScratchError::NotMade { cause });
        };
        // `Path::join` would use this machine's separator, and the shell may be on another.
        self.folder = parent;
        let folder = self.folder.as_mut_os_string();
        if !folder.as_encoded_bytes().ends_with(b"/") {
            folder.push("/");
        }
        folder.push(&self.name);
        self.earlier = earlier.to_owned();
        Ok(())
    }

    pub(super) fn on_made(&mut self, result: &Result<Outcome>) -> Result<(), ScratchError> {
        self.is_local = self.folder.is_dir();
        let cwd = result.as_ref().ok().and_then(Outcome::true_cwd);
        match cwd {
            Some(cwd) if cwd.ends_with(&self.name) => Ok(()),
            _ => Err(ScratchError::NotMade {
                cause: cause(result),
            }),
        }
    }

    pub(super) fn on_removed(&self, result: &Result<Outcome>) -> Result<(), ScratchError> {
        if reply(result).is_none() {
            return self.remove_without_shell(cause(result));
        }
        match result.as_ref().ok().and_then(Outcome::true_cwd) {
            Some(cwd) if cwd != self.earlier => {
                let folder = self.earlier.clone();
                Err(ScratchError::NotReturned { folder })
            }
            _ => Ok(()),
        }
    }

    /// Removes a local folder from this process when the shell cannot. The script's background
    /// process is no help there, because it ends with a local shell.
    pub(super) fn remove_without_shell(&self, cause: String) -> Result<(), ScratchError> {
        if self.is_local {
            // An error may only mean that the background process was quicker.
            let _ = std::fs::remove_dir_all(&self.folder);
            if !self.folder.exists() {
                return Ok(());
            }
        }
        let folder = self.folder.clone();
        Err(ScratchError::NotRemoved { folder, cause })
    }
}

/// Removes a local folder if the run was never finished, as when its async runtime shuts down.
impl Drop for Scratch {
    fn drop(&mut self) {
        if self.folder.ends_with(&self.name) {
            let _ = std::fs::remove_dir_all(&self.folder);
        }
    }
}

/// What follows the `ok` with which a function of the helper reports success.
fn reply(result: &Result<Outcome>) -> Option<&[u8]> {
    result.as_ref().ok()?.stdout().bytes().strip_prefix(b"ok")
}

/// Says why one of the commands has failed.
fn cause(result: &Result<Outcome>) -> String {
    match result {
        Err(error) => error.to_string(),
        Ok(outcome) if outcome.cwd().is_none() => "the shell did not report its folder".into(),
        Ok(outcome) => format!("the shell said {:?}", outcome.text().trim()),
    }
}
