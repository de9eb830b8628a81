//! The phases of a session. Each holds the state that exists only while it lasts, so that, for example,
//! no command can be running without a shell. `transitions.rs` explains how they follow each other.

use crate::session::active_command::ActiveCommand;
use crate::session::barrier::Barrier;
use crate::session::escalation::Escalation;
use crate::session::handshake::Handshake;
use crate::session::sending::Sending;

pub(in crate::session) enum Phase {
    /// The first handshake is looking for a shell.
    Greeting(Box<Handshake>),
    /// The shell is at its prompt, as far as is known.
    Idle,
    /// The shell runs a line that belongs to no command, such as one that a person typed. If nobody
    /// watches, the session may be stopping it.
    Busy(Option<Escalation>),
    /// A barrier has been typed, to make sure that the shell has read everything so far.
    Syncing(Barrier),
    /// A command's last line waits until the shell has read its input, or its long text.
    Sending(ActiveCommand, Box<Sending>),
    /// A command has been typed, and its begin marker is awaited.
    Typed(ActiveCommand),
    Running(ActiveCommand),
    /// A running command starts a nested shell, and a handshake is looking for it.
    Entering(ActiveCommand, Box<Handshake>),
    /// The shell has been replaced or has lost the wrapper, and a handshake is looking for it again.
    Recovering(Option<ActiveCommand>, Box<Handshake>),
    Closed {
        may_restart: bool,
    },
    Restarting,
    /// A transition has taken the phase apart, and has not put the next in its place yet.
    Changing,
}

impl Phase {
    pub(in crate::session) fn name(&self) -> &'static str {
        match self {
            Self::Greeting(_) => "greeting",
            Self::Idle => "idle",
            Self::Busy(_) => "busy",
            Self::Syncing(_) => "syncing",
            Self::Sending(..) => "sending",
            Self::Typed(_) => "typed",
            Self::Running(_) => "running",
            Self::Entering(..) => "entering",
            Self::Recovering(..) => "recovering",
            Self::Closed { .. } => "closed",
            Self::Restarting => "restarting",
            Self::Changing => "changing",
        }
    }

    #[inline]
    pub(in crate::session) fn command(&self) -> Option<&ActiveCommand> {
        match self {
            Self::Sending(command, ..) | Self::Typed(command) | Self::Running(command) => {
                Some(command)
            }
            Self::Entering(command, _) | Self::Recovering(Some(command), _) => Some(command),
            _ => None,
        }
    }

    pub(super) fn command_mut(&mut self) -> Option<&mut ActiveCommand> {
        match self {
            Self::Sending(command, ..) | Self::Typed(command) | Self::Running(command) => {
                Some(command)
            }
            Self::Entering(command, _) | Self::Recovering(Some(command), _) => Some(command),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn handshake(&self) -> Option<&Handshake> {
        match self {
            Self::Greeting(it) | Self::Entering(_, it) | Self::Recovering(_, it) => Some(it),
            _ => None,
        }
    }

    pub(super) fn handshake_mut(&mut self) -> Option<&mut Handshake> {
        match self {
            Self::Greeting(it) | Self::Entering(_, it) | Self::Recovering(_, it) => Some(it),
            _ => None,
        }
    }

    pub(super) fn escalation(&self) -> Option<&Escalation> {
        match self {
            Self::Busy(escalation) => escalation.as_ref(),
            Self::Typed(command) | Self::Running(command) => command.escalation.as_ref(),
            _ => None,
        }
    }

    pub(super) fn escalation_mut(&mut self) -> Option<&mut Escalation> {
        match self {
            Self::Busy(escalation) => escalation.as_mut(),
            Self::Typed(command) | Self::Running(command) => command.escalation.as_mut(),
            _ => None,
        }
    }

    /// Whether no shell has been ready yet.
    pub(super) fn is_starting(&self) -> bool {
        matches!(self, Self::Greeting(_) | Self::Restarting)
    }

    pub(in crate::session) fn is_closed(&self) -> bool {
        matches!(self, Self::Closed { .. } | Self::Restarting)
    }

    /// Whether a `login:` prompt may come from something other than the end of our shell.
    pub(in crate::session) fn may_log_in(&self) -> bool {
        matches!(self, Self::Busy(_) | Self::Greeting(_) | Self::Entering(..))
    }

    /// Whether something other than a command keeps the shell from taking the next.
    pub(super) fn is_held_up(&self) -> bool {
        matches!(self, Self::Busy(_))
            || matches!(self, Self::Syncing(barrier) if barrier.is_overdue())
    }
}
