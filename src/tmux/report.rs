//! The public report on a `tmux::Job`: why it is over, its status, and its output.

use std::fmt;
use std::time::SystemTime;

use crate::Status;
use crate::output::Output;

/// Why a job is over, or that it is not. It displays in capitals, such as `COMMAND_COMPLETED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// It is still running.
    Active,
    /// The pane's process has ended.
    CommandCompleted,
    /// The pane was killed, alone or with its window or session.
    SessionTerminated,
    /// The socket was deleted, or the server has ended.
    SocketTerminated,
    /// The job was closed while it ran, or tmux detached our client.
    Detached,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Active => "ACTIVE",
            Self::CommandCompleted => "COMMAND_COMPLETED",
            Self::SessionTerminated => "SESSION_TERMINATED",
            Self::SocketTerminated => "SOCKET_TERMINATED",
            Self::Detached => "DETACHED",
        })
    }
}

/// The state of a job that still runs, or the result of one that is over. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) end: End,
    pub(super) output: Output,
    pub(super) is_whole: bool,
    pub(super) screen: Output,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct End {
    pub(super) reason: Reason,
    pub(super) status: Status,
    pub(super) time: Option<SystemTime>,
}

impl From<Reason> for End {
    fn from(reason: Reason) -> Self {
        Self {
            reason,
            status: Status::Unknown,
            time: None,
        }
    }
}

impl Report {
    /// Why it is over, or [`Reason::Active`].
    pub fn reason(&self) -> Reason {
        self.end.reason
    }

    /// How the process ended. It is [`Status::Unknown`] unless the command completed and tmux told
    /// how.
    pub fn status(&self) -> Status {
        self.end.status
    }

    /// When tmux saw the process end, to the second. tmux reports this from version 3.3 on.
    pub fn ended_at(&self) -> Option<SystemTime> {
        self.end.time
    }

    /// What the job has written, stdout and stderr together, with the terminal's CRLF turned back
    /// into LF. It holds every byte that `next_output` has not returned, up to 1 GiB. Of more
    /// than 4 MiB that has been read, it keeps the start and the end.
    pub fn output(&self) -> &Output {
        &self.output
    }

    /// Whether [`output`](Self::output) is known to have every byte. That holds for a job that was
    /// started here, ran to its end, and has lost nothing to those limits. Of any other job, tmux
    /// may have dropped the tail.
    pub fn is_whole(&self) -> bool {
        self.is_whole && self.output.dropped() == 0
    }

    /// For a pane that something else started: its history and screen as text, taken as the watch
    /// ended. It covers what was printed before the watch began. Empty if the pane was gone.
    pub fn screen(&self) -> &Output {
        &self.screen
    }
}
