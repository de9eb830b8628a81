//! How a local program is started and connected.

use std::path::Path;

use super::port::Port;
use super::{Program, Result, local};
use crate::Options;
#[cfg(feature = "tmux")]
use crate::tmux::{ExistingPane, NewPane, PanePort};

/// A program, and how to connect to it. The blocking and the async shell both open one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transport {
    kind: Kind,
    size: (u16, u16),
}

#[derive(Clone, Debug)]
enum Kind {
    #[cfg(feature = "pty")]
    Pty(Program),
    Pipes(Program),
    #[cfg(feature = "tmux")]
    NewPane(NewPane),
    #[cfg(feature = "tmux")]
    ExistingPane(ExistingPane),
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

    /// In a pane of a private tmux server, which ends with the shell. Otherwise it behaves like
    /// [`pty`](Self::pty).
    #[cfg(feature = "tmux")]
    pub fn tmux(pane: impl Into<NewPane>) -> Self {
        Self::new(Kind::NewPane(pane.into()))
    }

    /// The shell that already runs in a tmux pane. Closing it leaves the pane running.
    ///
    /// The pane is a person's, so the shell is always [watched](Options::watched), never
    /// [restarted](Options::restart), and keeps its size.
    #[cfg(feature = "tmux")]
    pub fn tmux_pane(pane: ExistingPane) -> Self {
        Self::new(Kind::ExistingPane(pane))
    }

    fn new(kind: Kind) -> Self {
        Self {
            kind,
            size: (80, 24),
        }
    }

    /// The terminal's first size, which is at least 10 by 2. Default: 80 by 24.
    pub fn size(mut self, cols: u16, rows: u16) -> Self {
        self.set_size(cols, rows);
        self
    }

    /// The line editors of bash and zsh crash on a smaller terminal.
    pub(super) fn set_size(&mut self, cols: u16, rows: u16) -> (u16, u16) {
        self.size = (cols.max(10), rows.max(2));
        self.size
    }

    /// The options as this transport needs them.
    pub(super) fn amend(&self, options: Options) -> Options {
        match self.kind {
            // An unwatched shell gives up its prompt, line editor and history for good.
            #[cfg(feature = "tmux")]
            Kind::ExistingPane(_) => options.watched(true).restart(false),
            _ => options,
        }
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
            #[cfg(feature = "tmux")]
            Kind::NewPane(pane) => Box::new(PanePort::create(pane, self.size, options.watched)?),
            #[cfg(feature = "tmux")]
            Kind::ExistingPane(pane) => Box::new(PanePort::attach(pane)?),
        })
    }

    /// The same, but starting in `cwd`.
    pub(super) fn moved_to(&self, cwd: &Path) -> Self {
        let mut moved = self.clone();
        match &mut moved.kind {
            #[cfg(feature = "pty")]
            Kind::Pty(program) => program.cwd = Some(cwd.to_owned()),
            Kind::Pipes(program) => program.cwd = Some(cwd.to_owned()),
            #[cfg(feature = "tmux")]
            Kind::NewPane(pane) => pane.program.cwd = Some(cwd.to_owned()),
            #[cfg(feature = "tmux")]
            Kind::ExistingPane(_) => {}
        }
        moved
    }
}
