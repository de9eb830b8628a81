//! Exit statuses and signals. A status that nothing has reported is a value of its own, so it can never
//! be taken for a success.

use std::fmt;

/// How a command or a process ended.
///
/// Most shells report a command that died of signal *n* as the code 128+*n*, which cannot be told
/// from `exit 128+n`, so it stays a [`Code`](Self::Code). Compare through [`code`](Self::code) to
/// treat both alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It exited with this code.
    Code(i32),
    /// A signal ended it.
    Signal(Signal),
    /// Nothing reported a status. This is never a success.
    Unknown,
}

impl Status {
    /// What a POSIX shell's `$?` means. ksh93 gives a death by signal as 256 plus its number.
    pub(crate) fn of_wait(code: i32) -> Self {
        match code {
            257..384 => Self::Signal(Signal(code - 256)),
            _ => Self::Code(code),
        }
    }

    /// The exit code as `$?` would give it: 128+*n* for signal *n*, and `None` if unknown.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(signal) => Some(signal.0.saturating_add(128)),
            Self::Unknown => None,
        }
    }

    /// The signal, where one is known to have ended it.
    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Signal(signal) => Some(signal),
            _ => None,
        }
    }

    /// Whether it exited with code 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<std::process::ExitStatus> for Status {
    fn from(status: std::process::ExitStatus) -> Self {
        #[cfg(unix)]
        if let Some(number) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Self::Signal(Signal(number));
        }
        status.code().map_or(Self::Unknown, Self::Code)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
            Self::Unknown => f.write_str("an unknown status"),
        }
    }
}

/// A Unix signal. It displays as its name on this system, such as `SIGTERM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signal(i32);

/// The names of signals 1 to 31, in order.
const NAMES: &str = if cfg!(any(target_os = "linux", target_os = "android")) {
    "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
     TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
} else {
    "HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG STOP TSTP CONT CHLD \
     TTIN TTOU IO XCPU XFSZ VTALRM PROF WINCH INFO USR1 USR2"
};

impl Signal {
    /// `SIGHUP`
    pub const HUP: Self = Self(1);
    /// `SIGINT`
    pub const INT: Self = Self(2);
    /// `SIGQUIT`
    pub const QUIT: Self = Self(3);
    /// `SIGKILL`
    pub const KILL: Self = Self(9);
    /// `SIGTERM`
    pub const TERM: Self = Self(15);

    /// The signal with this number.
    pub const fn from_number(number: i32) -> Self {
        Self(number)
    }

    /// The signal with this name on this system, in any case and with or without `SIG`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        let name = name.strip_prefix("SIG").unwrap_or(&name);
        Self::named().find_map(|(signal, known)| (known == name).then_some(signal))
    }

    /// The signal's number.
    pub const fn number(self) -> i32 {
        self.0
    }

    fn named() -> impl Iterator<Item = (Self, &'static str)> {
        (1..).map(Self).zip(NAMES.split(' '))
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::named().find(|(signal, _)| signal == self) {
            Some((_, name)) => write!(f, "SIG{name}"),
            None => write!(f, "SIG{}", self.0),
        }
    }
}
