//! The settings of a session, such as its time-outs and whether a person watches.

use std::time::Duration;

use crate::marker::Format;

/// Settings for a [`Session`](super::Session), or for a shell built on one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) format: Option<Format>,
    pub(crate) prompt: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) handshake_timeout: Duration,
    pub(crate) interrupt_grace: Duration,
    pub(crate) silence: Duration,
    pub(crate) queue_limit: usize,
    pub(crate) queue_timeout: Option<Duration>,
    pub(crate) capture_limit: Option<usize>,
    pub(crate) watched: bool,
    pub(crate) shell_integration: bool,
    pub(crate) restart: bool,
    pub(crate) non_interactive: bool,
    pub(crate) checked: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            prompt: None,
            timeout: Duration::from_secs(300),
            handshake_timeout: Duration::from_secs(30),
            interrupt_grace: Duration::from_secs(2),
            silence: Duration::from_secs(10),
            queue_limit: 1024,
            queue_timeout: None,
            capture_limit: None,
            watched: false,
            shell_integration: false,
            restart: false,
            non_interactive: false,
            checked: false,
        }
    }
}

impl Options {
    /// The defaults, which each method names.
    pub fn new() -> Self {
        Self::default()
    }

    /// The markers' format. Default: [`Format::invisible`], with a new id for each session.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// The time-out of a command that sets none. Default: 5 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long a shell may take to start and answer. Default: 30 seconds.
    pub fn handshake_timeout(mut self, timeout: Duration) -> Self {
        self.handshake_timeout = timeout;
        self
    }

    /// How the shell's own prompt ends, without colours. Only a prompt that would otherwise be taken
    /// for a question needs this, such as `"Box: "`.
    pub fn prompt_ending(mut self, ending: impl Into<String>) -> Self {
        self.prompt = Some(ending.into());
        self
    }

    /// How long an interrupted command gets to end, before the next stronger signal is sent. Default: 2
    /// seconds.
    pub fn interrupt_grace(mut self, grace: Duration) -> Self {
        self.interrupt_grace = grace;
        self
    }

    /// How long a command must be silent before it is reported as perhaps waiting for input. This
    /// applies where the kernel cannot be asked, as over ssh. Default: 10 seconds. After what looks
    /// like a question, 0.7 seconds are enough.
    pub fn silence(mut self, silence: Duration) -> Self {
        self.silence = silence;
        self
    }

    /// How many commands may wait their turn. Default: 1,024.
    pub fn queue_limit(mut self, commands: usize) -> Self {
        self.queue_limit = commands;
        self
    }

    /// The [queue time-out](super::Command::queue_timeout) of a command that sets none, and of an
    /// upload or a download.
    pub fn queue_timeout(mut self, timeout: Duration) -> Self {
        self.queue_timeout = Some(timeout);
        self
    }

    /// Has a shell keep only this many bytes of each output stream in a command's result: half from
    /// the start and half from the end. By default it keeps everything, and gives an error past 1 GiB.
    pub fn capture_limit(mut self, bytes: usize) -> Self {
        self.capture_limit = Some(bytes);
        self
    }

    /// Whether a person watches. A watched shell keeps its prompt, line editor, history and pagers,
    /// and yields [`Event::Screen`](super::Event::Screen). Default: no, which is several times faster.
    pub fn watched(mut self, watched: bool) -> Self {
        self.watched = watched;
        self
    }

    /// Whether to keep programs from asking. Commands then get an empty standard input unless they
    /// bring their own, no editor opens, and git, apt and pip ask nothing. Default: no.
    ///
    /// A shell's `enter` keeps the terminal. With any other way of entering, end the command with
    /// `</dev/tty`.
    pub fn non_interactive(mut self, non_interactive: bool) -> Self {
        self.non_interactive = non_interactive;
        self
    }

    /// Whether the link may lose or change bytes, as a serial line does. A command then runs whole and
    /// once or not at all, its status is true or unknown, and typing waits for the far end. It needs
    /// bash or a POSIX shell on a terminal. Default: no, which assumes that every byte arrives.
    pub fn checked(mut self, checked: bool) -> Self {
        self.checked = checked;
        self
    }

    /// Whether to report OSC 133 and 633 as [`Event::Integration`](super::Event::Integration).
    /// Default: no.
    pub fn shell_integration(mut self, report: bool) -> Self {
        self.shell_integration = report;
        self
    }

    /// Whether a local shell that has died is started again, in its last folder, when the next
    /// command is submitted. Its variables, functions and jobs are gone. Default: no.
    pub fn restart(mut self, restart: bool) -> Self {
        self.restart = restart;
        self
    }
}
