//! What a session asks of an adapter beyond moving bytes, such as sending a signal, and what the
//! adapter reports about a local terminal.

use std::path::PathBuf;

use crate::Signal;

/// Something that only an adapter on the shell's own machine can do. A session asks for these only if
/// its [`Link`](super::Link) names a process.
///
/// `shell` is the process id that the shell reported for itself. If that process is neither the link's
/// own nor a descendant of it, the shell is on another machine, and the adapter must do nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Find out who has the shell's terminal, and call
    /// [`handle_foreground`](super::Session::handle_foreground). Do not call it if the shell is on
    /// another machine.
    #[non_exhaustive]
    Inspect {
        /// The shell's process id.
        shell: u32,
    },
    /// A command is about to be typed. Note the processes that the shell has now, since they do not
    /// belong to that command. Do so before writing any more to the shell.
    #[non_exhaustive]
    NoteJobs {
        /// The shell's process id.
        shell: u32,
    },
    /// Signal the running command's processes, but neither the shell nor its background jobs.
    #[non_exhaustive]
    SignalJob {
        /// The shell's process id.
        shell: u32,
        /// The signal.
        signal: Signal,
        /// Whether a command is running. If so, it owns the processes that have joined the shell's own
        /// process group since [`NoteJobs`](Self::NoteJobs). If not, only another group may be
        /// signalled: the foreground group, or the one that was in the foreground at
        /// [`InterruptShell`](Self::InterruptShell), if its leader is still alive.
        has_command: bool,
    },
    /// Send SIGINT to the shell's process group.
    #[non_exhaustive]
    InterruptShell {
        /// The shell's process id.
        shell: u32,
    },
    /// Drop what has been typed into the shell's terminal and not read, as `tcflush` does.
    #[non_exhaustive]
    DiscardInput {
        /// The shell's process id.
        shell: u32,
        /// If this is false, drop the input only if the terminal turns Ctrl-C into a signal.
        always: bool,
    },
    /// The shell has no terminal, though the link is one, as with `ssh -T`. Make that terminal raw, so
    /// that it neither echoes nor changes what passes through.
    MakeRaw,
    /// Start the program again, then call [`handle_restart`](super::Session::handle_restart), or
    /// [`handle_eof`](super::Session::handle_eof) if that fails.
    #[non_exhaustive]
    Restart {
        /// The folder to start it in.
        cwd: Option<PathBuf>,
    },
}

/// What an adapter saw for an [`Action::Inspect`]. Start from the default, and set what is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Foreground {
    /// The terminal's foreground process group is the shell's own.
    pub is_shell: bool,
    /// Whether a process of that group is blocked reading the terminal.
    pub reading: Option<bool>,
    /// The terminal collects a line without echoing it.
    pub secret: bool,
    /// The terminal passes each key on at once, as it does for a full-screen program.
    pub single_keys: bool,
    /// The name of the program that the shell's process now runs.
    pub program: Option<String>,
    /// Any number that changes when the shell's process calls `exec`.
    pub image: Option<u64>,
}
