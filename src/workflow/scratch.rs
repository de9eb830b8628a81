//! Builds the commands that make and remove a run's scratch folder, and reads their replies.
//!
//! The paths of the scratch folder and of the shell's earlier folder are found before anything is
//! made, and the later commands spell them out. So the removal can be queued at any moment, and it
//! works even after a step has replaced the shell.

use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::memmem;

use crate::marker::{hex_byte, path_from_bytes};
use crate::output::PlainText;
use crate::wrap::Dialect;
use crate::{Command, Outcome, Result};

const SCRIPT: &str = include_str!("scratch.sh");
/// The time-out of these commands. The shell's own may be too short, if it is meant for quick
/// steps.
const TIMEOUT: Duration = Duration::from_secs(120);
/// How much of a command's last output is searched for its answer.
const MAX_PRINTED: usize = 32 * 1024;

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
    printed: Vec<u8>,
}

impl Scratch {
    pub(super) fn new() -> Self {
        Self {
            name: format!("exitmark-{}", uuid::Uuid::new_v4().simple()),
            folder: PathBuf::new(),
            earlier: PathBuf::new(),
            is_local: false,
            printed: Vec::new(),
        }
    }

    /// This command is the same in every dialect, so it can be queued before the shell has
    /// answered.
    pub(super) fn locate(&self) -> Command {
        command(self.call("locate").into_bytes()).interrupt_on_timeout(true)
    }

    pub(super) fn make(&self, dialect: Dialect) -> Command {
        self.then_go("make", &self.folder, dialect)
    }

    pub(super) fn remove(&self, dialect: Dialect) -> Command {
        self.then_go("remove", &self.earlier, dialect)
    }

    fn call(&self, task: &str) -> String {
        let lines = SCRIPT.lines().map(str::trim);
        let code: Vec<_> = lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        format!("/bin/sh -c '{}' sh {task} {} ", code.join("\n"), self.name)
    }

    fn then_go(&self, task: &str, to: &Path, dialect: Dialect) -> Command {
        let mut text = self.call(task).into_bytes();
        text.extend(dialect.quote(self.folder.as_os_str().as_encoded_bytes()));
        text.extend(b"; ");
        text.extend(dialect.change_folder(to.as_os_str().as_encoded_bytes()));
        command(text)
    }

    pub(super) fn on_output(&mut self, bytes: &[u8]) {
        self.printed.extend_from_slice(bytes);
        let excess = self.printed.len().saturating_sub(MAX_PRINTED);
        self.printed.drain(..excess);
    }

    pub(super) fn on_located(&mut self, result: &Result<Outcome>) -> Result<(), ScratchError> {
        let earlier = result.as_ref().ok().and_then(Outcome::true_cwd);
        let parent = self.answer().map(|hex| path_from_bytes(from_hex(hex)));
        let parent = parent.filter(|parent| parent.has_root());
        let (Some(parent), Some(earlier)) = (parent, earlier) else {
            let cause = self.cause(result);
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
        self.printed.clear();
        Ok(())
    }

    pub(super) fn on_made(&mut self, result: &Result<Outcome>) -> Result<(), ScratchError> {
        self.is_local = self.folder.is_dir();
        let cwd = result.as_ref().ok().and_then(Outcome::true_cwd);
        let cause = self.cause(result);
        self.printed.clear();
        match cwd {
            Some(cwd) if cwd.ends_with(&self.name) => Ok(()),
            _ => Err(ScratchError::NotMade { cause }),
        }
    }

    pub(super) fn on_removed(&self, result: &Result<Outcome>) -> Result<(), ScratchError> {
        if self.answer().is_none() {
            return self.remove_without_shell(self.cause(result));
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

    fn answer(&self) -> Option<&[u8]> {
        let (open, close) = (format!("[{}[", self.name), format!("]{}]", self.name));
        let rest = &self.printed[memmem::find(&self.printed, open.as_bytes())? + open.len()..];
        Some(&rest[..memmem::find(rest, close.as_bytes())?])
    }

    fn cause(&self, result: &Result<Outcome>) -> String {
        match result {
            Err(error) => error.to_string(),
            Ok(outcome) if outcome.cwd().is_none() => "the shell did not tell its folder".into(),
            Ok(_) => {
                let mut text = PlainText::new();
                text.push(&self.printed);
                format!("the shell said {:?}", text.as_str().trim())
            }
        }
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

fn command(text: Vec<u8>) -> Command {
    Command::new(text).timeout(TIMEOUT)
}

/// Reads what `od` prints.
fn from_hex(digits: &[u8]) -> Vec<u8> {
    digits
        .split(u8::is_ascii_whitespace)
        .filter_map(hex_byte)
        .collect()
}
