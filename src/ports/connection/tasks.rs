//! The async `Connection`. Each of its parts runs as a tokio task.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::Poll;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::ConnectionPort;
use super::mailbox::{Control, Role, Worker};
use crate::adapter::port::Port;
use crate::adapter::{READ_SIZE, opaque_debug};
use crate::session::Link;
use crate::{Signal, Status};

type Reader = Pin<Box<dyn AsyncRead + Send>>;
type Writer = Pin<Box<dyn AsyncWrite + Send>>;
type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type Resize = Box<dyn FnMut(u16, u16) -> Boxed<()> + Send>;

/// Your own async way to a shell, for [`Shell::over`](crate::tokio::Shell::over). See the
/// [blocking one](crate::Connection) for more on each method.
///
/// Each part is a task. When the shell is closed the writer is shut down, and all are dropped.
///
/// ```
/// # #[cfg(not(unix))] fn main() {}
/// # #[cfg(unix)]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> exitmark::Result<()> {
/// use std::process::Stdio;
///
/// use exitmark::tokio::{Connection, Shell};
/// use exitmark::{Options, Status};
///
/// let mut sh = tokio::process::Command::new("sh");
/// let mut sh = sh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
/// let connection = Connection::new(sh.stdout.take().unwrap(), sh.stdin.take().unwrap())
///     .exit_status(async move { sh.wait().await.map_or(Status::Unknown, Status::from) });
/// let shell = Shell::over(connection, Options::new())?;
/// assert_eq!(shell.run("exit 6").await?.status(), Status::Code(6));
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Connection {
    link: Link,
    reader: Reader,
    writer: Writer,
    stderr: Option<Reader>,
    resize: Option<Resize>,
    signal: Option<Box<dyn FnMut(Signal) -> Boxed<()> + Send>>,
    exit: Option<Boxed<Status>>,
}

impl Connection {
    /// What the shell prints, and what it reads. [`tokio::io::split`] gives the two from one stream.
    pub fn new(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> Self {
        Self {
            link: Link::new(),
            reader: Box::pin(reader),
            writer: Box::pin(writer),
            stderr: None,
            resize: None,
            signal: None,
            exit: None,
        }
    }

    /// Says that the shell is on a terminal. The handshake finds out in any case.
    pub fn terminal(mut self, terminal: bool) -> Self {
        self.link = self.link.terminal(terminal);
        self
    }

    /// The shell's standard error, which then stays apart in each outcome.
    pub fn stderr(mut self, reader: impl AsyncRead + Send + 'static) -> Self {
        self.link = self.link.separate_stderr(true);
        self.stderr = Some(Box::pin(reader));
        self
    }

    /// How to set the terminal's columns and rows. Nothing more is typed until that is done.
    pub fn on_resize<F: Future<Output = ()> + Send + 'static>(
        mut self,
        mut resize: impl FnMut(u16, u16) -> F + Send + 'static,
    ) -> Self {
        self.resize = Some(Box::new(move |cols, rows| Box::pin(resize(cols, rows))));
        self
    }

    /// How to signal the shell's process group. Nothing more is typed until that is done.
    pub fn on_signal<F: Future<Output = ()> + Send + 'static>(
        mut self,
        mut signal: impl FnMut(Signal) -> F + Send + 'static,
    ) -> Self {
        self.link = self.link.carries_signals(true);
        self.signal = Some(Box::new(move |which| Box::pin(signal(which))));
        self
    }

    /// The shell's own status, once it has ended; [`Status::Unknown`] if the link is cut.
    pub fn exit_status(mut self, wait: impl Future<Output = Status> + Send + 'static) -> Self {
        self.link = self.link.tells_status(true);
        self.exit = Some(Box::pin(wait));
        self
    }

    pub(crate) fn open(self) -> io::Result<Box<dyn Port>> {
        let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
        let mut port = ConnectionPort::new(self.link);
        let (mut resize, mut signal) = (self.resize, self.signal);
        if resize.is_some() || signal.is_some() {
            let worker = port.worker(Role::Control);
            // This task outlives the port, so that it can deliver the last signal.
            runtime.spawn(async move {
                while let Some(control) = poll_fn(|cx| worker.poll_control(cx)).await {
                    match (control, &mut resize, &mut signal) {
                        (Control::Resize(to), Some(resize), _) => resize(to.cols, to.rows).await,
                        (Control::Signal(which), _, Some(signal)) => signal(which).await,
                        _ => {}
                    }
                }
            });
        }
        if let Some(wait) = self.exit {
            let worker = port.worker(Role::Exit);
            runtime.spawn(async move {
                if let Some(status) = while_open(&worker, wait).await {
                    worker.report_status(status);
                }
            });
        }
        for (role, reader) in [
            (Role::Stdout, Some(self.reader)),
            (Role::Stderr, self.stderr),
        ] {
            if let Some(reader) = reader {
                let worker = port.worker(role);
                runtime.spawn(async move { while_open(&worker, read(&worker, reader)).await });
            }
        }
        let worker = port.worker(Role::Input);
        runtime.spawn(async move { while_open(&worker, write(&worker, self.writer)).await });
        Ok(Box::new(port))
    }
}

opaque_debug!(Connection);

/// Runs `work`, and abandons it the first time that it waits after the port has closed.
async fn while_open<T>(worker: &Worker, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    poll_fn(|cx| {
        // This is checked first, so that `work` sees the close before it is abandoned.
        let is_closed = worker.poll_closed(cx);
        match work.as_mut().poll(cx) {
            Poll::Ready(result) => Poll::Ready(Some(result)),
            Poll::Pending => is_closed.map(|()| None),
        }
    })
    .await
}

async fn read(worker: &Worker, mut reader: Reader) {
    let mut buffer = vec![0; READ_SIZE];
    while poll_fn(|cx| worker.poll_room(cx)).await
        && let Ok(count @ 1..) = reader.read(&mut buffer).await
    {
        worker.deliver(&buffer[..count]);
    }
}

async fn write(worker: &Worker, mut writer: Writer) -> io::Result<()> {
    while let Some(bytes) = poll_fn(|cx| worker.poll_input(cx)).await {
        writer.write_all(&bytes).await?;
        writer.flush().await?;
    }
    writer.shutdown().await
}
