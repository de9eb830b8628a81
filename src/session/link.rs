//! Describes the byte stream between a session and its shell, as far as the adapter knows it.

/// What an adapter knows about the way to the shell. The default is a bare byte stream.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Link {
    pub(crate) process: Option<u32>,
    pub(crate) separate_stderr: bool,
    pub(crate) terminal: bool,
    /// The terminal does not drop pending output at Ctrl-C.
    pub(crate) keeps_output: bool,
    pub(crate) is_shared: bool,
    /// What the shell prints just before it ends may never arrive, even though it is local.
    pub(crate) loses_tail: bool,
    pub(crate) answers_queries: bool,
    pub(crate) tells_status: bool,
    pub(crate) carries_signals: bool,
    /// The adapter is known to run timers, so the first probe can wait for a prompt.
    pub(crate) is_timed: bool,
}

impl Link {
    /// A bare byte stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the adapter holds the terminal, and nobody else types into it.
    pub(crate) fn is_ours(&self) -> bool {
        self.terminal && self.process.is_some() && !self.is_shared
    }

    /// The stream leads to this local process, and the adapter carries out
    /// [`Action`](super::Action)s. The process may be a relay, such as `ssh`.
    pub fn process(mut self, pid: u32) -> Self {
        self.process = Some(pid);
        self
    }

    /// Standard error arrives as a stream of its own.
    pub fn separate_stderr(mut self, separate: bool) -> Self {
        self.separate_stderr = separate;
        self
    }

    /// The stream is known to be a terminal. The handshake finds out in any case.
    pub fn terminal(mut self, terminal: bool) -> Self {
        self.terminal = terminal;
        self
    }

    /// A person can type into the terminal by another way than this session, as in a tmux pane.
    pub fn shared(mut self, shared: bool) -> Self {
        self.is_shared = shared;
        self
    }

    /// Something on the way, such as tmux, answers the queries that a shell puts to its terminal.
    pub fn answers_queries(mut self, answers: bool) -> Self {
        self.answers_queries = answers;
        self
    }

    /// A known status for [`handle_exit`](super::Session::handle_exit) is the outermost shell's
    /// own, and never that of a relay.
    pub fn tells_status(mut self, tells: bool) -> Self {
        self.tells_status = tells;
        self
    }

    /// The adapter carries out [`Action::InterruptShell`](super::Action::InterruptShell) for the
    /// outermost shell, though that is on another machine.
    pub fn carries_signals(mut self, carries: bool) -> Self {
        self.carries_signals = carries;
        self
    }
}
