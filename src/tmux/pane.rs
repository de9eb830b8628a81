//! The public settings that say which pane to use: a new one on a private server, or an existing
//! one.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::Program;

/// A program to start in a pane of a private tmux server. A [`Program`] converts into one, and so
/// does a string, which is split into words but not expanded.
///
/// The server reads no configuration file, and its socket is in a new folder that only this user
/// can enter.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewPane {
    pub(crate) program: Program,
    /// Code for `program` to run.
    pub(super) script: Option<OsString>,
    pub(super) tmux: PathBuf,
    pub(super) parent: Option<PathBuf>,
    pub(super) name: Option<String>,
}

impl NewPane {
    /// A pane for this program.
    pub fn new(program: impl Into<Program>) -> Self {
        Self {
            program: program.into(),
            script: None,
            tmux: "tmux".into(),
            parent: None,
            name: None,
        }
    }

    /// A pane in which `/bin/sh` runs this code, of any length and in any bytes but NUL.
    pub fn script(code: impl AsRef<OsStr>) -> Self {
        Self {
            script: Some(code.as_ref().to_owned()),
            ..Self::new(Program::new("/bin/sh"))
        }
    }

    /// Sets an environment variable for the program.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.program = self.program.env(name, value);
        self
    }

    /// Sets the folder that the program starts in.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.program = self.program.cwd(folder);
        self
    }

    /// The session's name, for a person who attaches. tmux replaces `.` and `:`, and escapes what
    /// is not printable. Default: `exitmark`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Where the socket's folder is made. Default: [`std::env::temp_dir`].
    pub fn socket_under(mut self, folder: impl Into<PathBuf>) -> Self {
        self.parent = Some(folder.into());
        self
    }

    /// The tmux to run. Default: `tmux`, from this process's `PATH`.
    pub fn tmux(mut self, program: impl Into<PathBuf>) -> Self {
        self.tmux = program.into();
        self
    }
}

impl<T: Into<Program>> From<T> for NewPane {
    fn from(program: T) -> Self {
        Self::new(program)
    }
}

/// A pane that something else has started.
///
/// Its `remain-on-exit` is on while it is in use, and is put back afterwards. Nothing else about
/// the pane, its session or its server is changed.
#[derive(Clone, Debug)]
#[must_use]
pub struct ExistingPane {
    pub(super) socket: PathBuf,
    pub(super) target: String,
    pub(super) tmux: PathBuf,
}

impl ExistingPane {
    /// The pane that `tmux -S socket` would find with `-t target`, such as `%3` or `work:1.0`.
    pub fn new(socket: impl Into<PathBuf>, target: impl Into<String>) -> Self {
        Self {
            socket: socket.into(),
            target: target.into(),
            tmux: "tmux".into(),
        }
    }

    /// The tmux to run, which should be the server's own version. Default: `tmux`, from this
    /// process's `PATH`.
    pub fn tmux(mut self, program: impl Into<PathBuf>) -> Self {
        self.tmux = program.into();
        self
    }
}
