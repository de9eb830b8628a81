//! Starts a local program on a pseudo-terminal, on pipes or in a tmux pane, and joins it to a new
//! session. It also starts the program again for a shell that is to be restarted.

use std::path::Path;

use crate::adapter::driver::Driver;
use crate::adapter::port::{Port, Reopen};
use crate::sys::Size;
#[cfg(all(unix, feature = "tmux"))]
use crate::tmux::{ExistingPane, NewPane, PanePort};
use crate::{Options, Program, Result, ports};

/// A program, and how to connect to it. The blocking and the async shell both open one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transport {
    kind: Kind,
    size: Size,
}

#[derive(Clone, Debug)]
enum Kind {
    #[cfg(feature = "pty")]
    Pty(Program),
    Pipes(Program),
    #[cfg(all(unix, feature = "tmux"))]
    NewPane(NewPane),
    #[cfg(all(unix, feature = "tmux"))]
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
    #[cfg(all(unix, feature = "tmux"))]
    pub fn tmux(pane: impl Into<NewPane>) -> Self {
        Self::new(Kind::NewPane(pane.into()))
    }

    /// The shell that already runs in a tmux pane. Closing it leaves the pane running.
    ///
    /// The pane is a person's, so the shell is always [watched](Options::watched), never
    /// [restarted](Options::restart), and keeps its size.
    #[cfg(all(unix, feature = "tmux"))]
    pub fn tmux_pane(pane: ExistingPane) -> Self {
        Self::new(Kind::ExistingPane(pane))
    }

    fn new(kind: Kind) -> Self {
        Self {
            kind,
            size: Size::new(80, 24),
        }
    }

    /// The terminal's first size, which is at least 10 by 2. Default: 80 by 24.
    pub fn size(mut self, cols: u16, rows: u16) -> Self {
        self.size = Size::new(cols, rows);
        self
    }

    /// Starts the program, and joins it to a new session.
    pub(crate) fn drive(self, options: Options) -> Result<Driver> {
        let options = match self.kind {
            // An unwatched shell gives up its prompt, line editor and history for good.
            #[cfg(all(unix, feature = "tmux"))]
            Kind::ExistingPane(_) => options.watched(true).restart(false),
            _ => options,
        };
        let port = self.open(options.watched)?;
        let size = self.size;
        let reopen = options.restart.then(|| self.reopener(options.watched));
        let mut driver = Driver::new(port, reopen.flatten(), options);
        driver.io.size = Some(size);
        Ok(driver)
    }

    fn open(&self, watched: bool) -> Result<Box<dyn Port>> {
        match &self.kind {
            #[cfg(feature = "pty")]
            Kind::Pty(program) => ports::pty(&program.sparing_history(watched), self.size, watched)
                .map_err(|cause| program.spawn_error(cause)),
            Kind::Pipes(program) => ports::pipes(&program.sparing_history(watched))
                .map_err(|cause| program.spawn_error(cause)),
            #[cfg(all(unix, feature = "tmux"))]
            Kind::NewPane(pane) => {
                let mut pane = pane.clone();
                pane.program = pane.program.sparing_history(watched);
                Ok(Box::new(PanePort::create(&pane, self.size, watched)?))
            }
            #[cfg(all(unix, feature = "tmux"))]
            Kind::ExistingPane(pane) => Ok(Box::new(PanePort::attach(pane)?)),
        }
    }

    fn reopener(mut self, watched: bool) -> Option<Reopen> {
        // In another folder, the same name could be another program.
        self.program()?.pin().ok()?;
        Some(Box::new(move |cwd: Option<&Path>, size: Option<Size>| {
            let mut again = self.clone();
            again.size = size.unwrap_or(self.size);
            if let (Some(program), Some(cwd)) = (again.program(), cwd) {
                program.cwd = Some(cwd.to_owned());
            }
            again.open(watched)
        }))
    }

    pub(crate) fn program(&mut self) -> Option<&mut Program> {
        match &mut self.kind {
            #[cfg(feature = "pty")]
            Kind::Pty(program) => Some(program),
            Kind::Pipes(program) => Some(program),
            #[cfg(all(unix, feature = "tmux"))]
            Kind::NewPane(pane) => Some(&mut pane.program),
            #[cfg(all(unix, feature = "tmux"))]
            Kind::ExistingPane(_) => None,
        }
    }
}
