//! How a local program is started and connected.

use std::path::Path;

use super::port::Port;
use super::{Program, Result, local};
use crate::Options;

/// A program, and how to connect to it. The blocking and the async shell both open one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transport {
    kind: Kind,
    pub(super) size: (u16, u16),
}

#[derive(Clone, Debug)]
enum Kind {
    #[cfg(feature = "pty")]
    Pty(Program),
    Pipes(Program),
}

impl Transport {
    /// On a new pseudo-terminal. Commands can be typed into, and their stderr is part of their
    /// output. `TERM` is `xterm-256color` unless it is set.
    #[cfg(feature = "pty")]
    pub fn pty(program: impl Into<Program>) -> Self {
        Self::new(Kind::Pty(program.into()))
    }

    /// On plain pipes. Stderr stays apart from stdout, and commands find their input empty.
    /// fish and PowerShell need a terminal.
    pub fn pipes(program: impl Into<Program>) -> Self {
        Self::new(Kind::Pipes(program.into()))
    }

    fn new(kind: Kind) -> Self {
        Self {
            kind,
            size: (80, 24),
        }
    }

    /// The terminal's first size. Default: 80 by 24.
    pub fn size(mut self, cols: u16, rows: u16) -> Self {
        self.size = (cols, rows);
        self
    }

    #[cfg_attr(not(feature = "pty"), expect(unused_variables))]
    pub(super) fn open(&self, options: &Options) -> Result<Box<dyn Port>> {
        Ok(match &self.kind {
            #[cfg(feature = "pty")]
            Kind::Pty(program) => {
                let pty = local::Pty::spawn(program, self.size, options.watched);
                Box::new(pty.map_err(|cause| program.spawn_error(cause))?)
            }
            Kind::Pipes(program) => {
                Box::new(local::Pipes::spawn(program).map_err(|cause| program.spawn_error(cause))?)
            }
        })
    }

    /// The same, but starting in `cwd`.
    pub(super) fn moved_to(&self, cwd: &Path) -> Self {
        let mut moved = self.clone();
        match &mut moved.kind {
            #[cfg(feature = "pty")]
            Kind::Pty(program) => program.cwd = Some(cwd.to_owned()),
            Kind::Pipes(program) => program.cwd = Some(cwd.to_owned()),
        }
        moved
    }
}
