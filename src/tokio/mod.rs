//! The async shell, for tokio; and a [`Decoder`] and a [`Strip`] for those who own their loop.
//!
//! It reads like the [blocking shell](crate::Shell), and takes the same `Transport` and
//! [`Options`]. A local shell on Unix is one task, and no thread. Every future is `Send`, and can be
//! dropped at any point without confusing the shell.
//!
//! The feature `async` gives all of this but local shells, and `tokio` adds those.
//!
//! ```
//! # #[cfg(not(feature = "pty"))] fn main() {}
//! # #[cfg(feature = "pty")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> exitmark::Result<()> {
//! let shell = exitmark::tokio::Shell::spawn("sh").await?;
//! let (first, second) = tokio::join!(shell.run("n=2"), shell.run("echo $((n * 21))"));
//! first?.check()?;
//! assert_eq!(second?.text(), "42\n");
//! # Ok(())
//! # }
//! ```

mod codec;
mod files;
mod io;

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};

pub use self::codec::{Decoder, Frame, Strip};
use crate::adapter::driver::Driver;
use crate::adapter::event_loop::tokio::{Owner, spawn};
use crate::adapter::handle::Handle;
use crate::adapter::shared::SharedDriver;
pub use crate::asynchronous::{Events, Job, Running, Shell};
pub use crate::ports::connection::tasks::Connection;
use crate::{Options, Result};

impl Shell {
    /// Starts `program` on a pseudo-terminal with default [`Options`], and waits until its shell is
    /// [ready](Self::ready).
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or gives no shell.
    #[cfg(feature = "pty")]
    pub async fn spawn(program: impl Into<crate::Program>) -> Result<Self> {
        let shell = Self::open(crate::Transport::pty(program), Options::new())?;
        shell.ready().await?;
        Ok(shell)
    }

    /// Starts a local program. Commands can be queued at once; they run when its shell is ready.
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or there is no tokio runtime. The runtime must have I/O
    /// and time enabled.
    #[cfg(feature = "pipes")]
    pub fn open(transport: crate::Transport, options: Options) -> Result<Self> {
        Self::drive(transport.drive(options)?)
    }

    /// Uses the shell at the other end of a [`Connection`]. Commands can be queued at once.
    ///
    /// # Errors
    ///
    /// If there is no tokio runtime. The runtime must have time enabled.
    pub fn over(connection: Connection, options: Options) -> Result<Self> {
        Self::drive(Driver::new(connection.open()?, None, options))
    }

    /// As [`over`](Self::over), for a connection that is only a reader and a writer.
    ///
    /// # Errors
    ///
    /// If there is no tokio runtime. The runtime must have time enabled.
    pub fn connect(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
        options: Options,
    ) -> Result<Self> {
        Self::over(Connection::new(reader, writer), options)
    }

    pub(crate) fn drive(driver: Driver) -> Result<Self> {
        let driver = Arc::new(SharedDriver::new(driver));
        spawn(Arc::clone(&driver))?;
        let owner = Arc::new(Owner(Arc::clone(&driver)));
        Ok(Self::new(Handle::new(driver), Some(owner)))
    }
}
