//! Runs the steps of `transfer.sh` on one file, and reads their answers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::adapter::handle::Handle;
use crate::marker::path_from_bytes;
use crate::output::tail::excerpt;
use crate::wrap::aside::escaped;
use crate::{Command, Error, Outcome, Result};

/// The sizes of a piece. It grows while steps are quick, so that a slow link still shows progress.
const PIECES: [u64; 2] = [12 * 1024, 3 << 20];
const QUICK: Duration = Duration::from_millis(500);
/// A disk reads at least this many bytes in a second.
const SLOWEST_DISK: u64 = 1 << 20;

pub(super) struct Steps<'a> {
    shell: &'a Handle,
    /// As the caller gave it.
    path: &'a Path,
    /// As the script takes it.
    argument: String,
    piece: u64,
}

/// What a step that went well has printed.
pub(super) struct Answer {
    outcome: Outcome,
    /// Where its `ok` is.
    end: usize,
    pub(super) value: String,
}

/// An upload's copy, which is removed when this is dropped.
pub(super) struct Unfinished<'a> {
    pub(super) shell: &'a Handle,
    /// It is queued, and not waited for. `None` once the copy has become the file.
    pub(super) discard: Option<Command>,
    /// Where the copy is, if that is on this machine.
    pub(super) near: Option<PathBuf>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(shell: &'a Handle, path: &'a Path) -> Result<Self> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let steps = Self {
            shell,
            path,
            argument: escaped(bytes),
            piece: PIECES[0],
        };
        match bytes.is_empty() || bytes.contains(&0) {
            true => Err(steps.error("a file's name is not empty, and holds no NUL")),
            false => Ok(steps),
        }
    }

    /// From now on, the file is known by this path, which is in base64.
    pub(super) fn resolve(&mut self, path: &str) -> Result<PathBuf> {
        let path = STANDARD.decode(path).map_err(|_| self.garbled())?;
        self.argument = escaped(&path);
        Ok(path_from_bytes(path))
    }

    pub(super) fn piece(&self) -> u64 {
        self.piece
    }

    pub(super) fn slow_down(&mut self) {
        self.piece = PIECES[0];
    }

    pub(super) fn command(&self, task: &str, rest: &[&str]) -> Command {
        let words = [task, &self.argument]
            .into_iter()
            .chain(rest.iter().copied());
        Command::aside(
            include_str!("transfer.sh"),
            words.map(str::to_owned).collect(),
        )
    }

    pub(super) async fn run(&mut self, command: Command) -> Result<Answer> {
        let outcome = self.shell.run(command).await?;
        if outcome.timed_out() {
            return Err(self.error("the shell took too long over it"));
        } else if outcome.interrupted() {
            return Err(self.error("it was interrupted"));
        } else if outcome.duration() < QUICK {
            self.piece = (self.piece * 4).min(PIECES[1]);
        }
        let printed = outcome.bytes();
        let mut starts = memchr::memmem::rfind_iter(printed, b"\nok");
        let end = starts.find(|&at| matches!(printed.get(at + 3), Some(b' ' | b'\n')));
        let end = end.ok_or_else(|| self.error(&excerpt(printed)))?;
        let line = printed[end + 3..].split(|&byte| byte == b'\n').next();
        Ok(Answer {
            value: String::from_utf8_lossy(line.unwrap_or_default().trim_ascii()).into_owned(),
            outcome,
            end,
        })
    }

    pub(super) fn error(&self, cause: &str) -> Error {
        let cause = match cause {
            "" => "that needs /bin/sh, which gave no answer",
            cause => cause,
        };
        Error::Transfer {
            path: self.path.to_owned(),
            cause: cause.to_owned(),
        }
    }

    pub(super) fn garbled(&self) -> Error {
        self.error("other output has mixed with the shell's answer")
    }
}

impl Answer {
    /// All between the lines `-data-` and `ok`, as one line. Under `set -v` the script comes before.
    pub(super) fn data(&self) -> Vec<u8> {
        let lines = self.outcome.bytes()[..self.end].split(|&byte| byte == b'\n');
        let lines = lines.skip_while(|line| *line != b"-data-").skip(1);
        lines.collect::<Vec<_>>().concat()
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        let Some(discard) = self.discard.take() else {
            return;
        };
        // If the shell goes first, the script's watcher does it; but a local one dies with its shell.
        let _ = self.near.take().map(std::fs::remove_file);
        // What made the transfer wait too long must not keep it from tidying up.
        let _ = self
            .shell
            .submit(discard.queue_timeout(Duration::MAX), false);
    }
}

/// Gives a step the time to read `size` bytes.
pub(super) fn reading(command: Command, size: u64) -> Command {
    command.timeout(Duration::from_secs(size / SLOWEST_DISK))
}
