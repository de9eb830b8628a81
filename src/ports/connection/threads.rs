//! The blocking `Connection`. None of its parts can be polled, so each runs on a thread of its own.

use std::io::{self, Read, Write};
use std::task::{Context, Poll};
use std::thread;

use super::mailbox::{Control, Role, Worker};
use super::{ConnectionPort, Kill};
use crate::adapter::port::Port;
use crate::adapter::{READ_SIZE, opaque_debug};
use crate::session::Link;
use crate::{Signal, Status, sys};

type Reader = Box<dyn Read + Send>;

/// Your own way to a shell, such as a socket, a serial line or a channel of an ssh library, for
/// [`Shell::over`](crate::Shell::over). Only the reader and the writer are needed.
///
/// Each part runs on a thread of its own, so it may block. When the shell is closed the writer is
/// dropped; a reader is dropped when its pending `read` returns.
///
/// ```
/// # #[cfg(unix)] {
/// use std::process::{Command, Stdio};
///
/// use exitmark::{Connection, Options, Shell, Status};
///
/// let piped = Stdio::piped;
/// let mut sh = Command::new("sh").stdin(piped()).stdout(piped()).stderr(piped()).spawn()?;
/// let connection = Connection::new(sh.stdout.take().unwrap(), sh.stdin.take().unwrap())
///     .stderr(sh.stderr.take().unwrap())
///     .exit_status(move || sh.wait().map_or(Status::Unknown, Status::from));
/// let shell = Shell::over(connection, Options::new())?;
/// assert_eq!(shell.run("echo oops >&2")?.stderr().text(), "oops\n");
/// assert_eq!(shell.run("exit 6")?.status(), Status::Code(6));
/// # }
/// # Ok::<(), exitmark::Error>(())
/// ```
#[must_use]
pub struct Connection {
    pub(in crate::ports) link: Link,
    pub(in crate::ports) kill: Option<Kill>,
    reader: Reader,
    writer: Box<dyn Write + Send>,
    stderr: Option<Reader>,
    resize: Option<Box<dyn FnMut(u16, u16) + Send>>,
    signal: Option<Box<dyn FnMut(Signal) + Send>>,
    exit: Option<Box<dyn FnOnce() -> Status + Send>>,
}

impl Connection {
    /// What the shell prints, and what it reads. An error from either ends the connection, so a
    /// reader with a time-out of its own must give [`Interrupted`](io::ErrorKind::Interrupted) for it.
    pub fn new(reader: impl Read + Send + 'static, writer: impl Write + Send + 'static) -> Self {
        Self {
            link: Link::new(),
            kill: None,
            reader: Box::new(reader),
            writer: Box::new(writer),
            stderr: None,
            resize: None,
            signal: None,
            exit: None,
        }
    }

    /// Says that the shell is on a terminal, which keeps the first lines typed cleaner. The
    /// handshake finds out in any case.
    pub fn terminal(mut self, terminal: bool) -> Self {
        self.link = self.link.terminal(terminal);
        self
    }

    /// The shell's standard error, which then stays apart in each outcome.
    pub fn stderr(mut self, reader: impl Read + Send + 'static) -> Self {
        self.link = self.link.separate_stderr(true);
        self.stderr = Some(Box::new(reader));
        self
    }

    /// How to set the terminal's columns and rows, for [`Shell::resize`](crate::Shell::resize).
    /// Nothing more is typed until it returns.
    pub fn on_resize(mut self, resize: impl FnMut(u16, u16) + Send + 'static) -> Self {
        self.resize = Some(Box::new(resize));
        self
    }

    /// How to signal the shell's process group. Nothing more is typed until it returns.
    ///
    /// It gets [`INT`](Signal::INT) to interrupt a command where there is no terminal, and
    /// [`HUP`](Signal::HUP) when the shell is closed. [`KILL`](Signal::KILL) follows if an
    /// [exit status](Self::exit_status) is awaited in vain.
    pub fn on_signal(mut self, signal: impl FnMut(Signal) + Send + 'static) -> Self {
        self.link = self.link.carries_signals(true);
        self.signal = Some(Box::new(signal));
        self
    }

    /// How to wait for the shell's end. A command that ends with the shell gets this status, so it
    /// must be the shell's own: give [`Status::Unknown`] if the link is cut, and leave this out if
    /// the far program is a relay such as `ssh`.
    pub fn exit_status(mut self, wait: impl FnOnce() -> Status + Send + 'static) -> Self {
        self.link = self.link.tells_status(true);
        self.exit = Some(Box::new(wait));
        self
    }

    pub(crate) fn open(self) -> io::Result<Box<dyn Port>> {
        let mut port = ConnectionPort::new(self.link);
        port.kill = self.kill;
        let mut start = |role: Role, work: Box<dyn FnOnce(Worker) + Send>| {
            let worker = port.worker(role);
            let thread = thread::Builder::new().name("exitmark-link".into());
            thread.spawn(move || work(worker)).map(drop)
        };
        // This thread starts first, so that the far end can still be killed if another thread fails to
        // start.
        let (mut resize, mut signal) = (self.resize, self.signal);
        if resize.is_some() || signal.is_some() {
            let apply = move |worker: Worker| {
                while let Some(control) = block(|cx| worker.poll_control(cx)) {
                    match (control, &mut resize, &mut signal) {
                        (Control::Resize(size), Some(resize), _) => resize(size.cols, size.rows),
                        (Control::Signal(which), _, Some(signal)) => signal(which),
                        _ => {}
                    }
                }
            };
            start(Role::Control, Box::new(apply))?;
        }
        if let Some(wait) = self.exit {
            start(Role::Exit, Box::new(|worker| worker.report_status(wait())))?;
        }
        for (role, reader) in [
            (Role::Stdout, Some(self.reader)),
            (Role::Stderr, self.stderr),
        ] {
            if let Some(reader) = reader {
                start(role, Box::new(|worker| read(&worker, reader)))?;
            }
        }
        start(Role::Input, Box::new(|worker| write(&worker, self.writer)))?;
        Ok(Box::new(port))
    }
}

opaque_debug!(Connection);

fn block<T>(poll: impl Fn(&Context<'_>) -> Poll<T>) -> T {
    let waker = sys::this_thread();
    loop {
        match poll(&Context::from_waker(&waker)) {
            Poll::Ready(answer) => return answer,
            Poll::Pending => thread::park(),
        }
    }
}

fn read(worker: &Worker, mut reader: impl Read) {
    let mut buffer = vec![0; READ_SIZE];
    while block(|cx| worker.poll_room(cx)) {
        match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(count) => worker.deliver(&buffer[..count]),
        }
    }
}

fn write(worker: &Worker, mut writer: impl Write) {
    while let Some(bytes) = block(|cx| worker.poll_input(cx))
        && writer.write_all(&bytes).is_ok()
        && writer.flush().is_ok()
    {}
}
