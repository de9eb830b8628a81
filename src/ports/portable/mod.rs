//! The ports to a child process on Windows. `portable-pty` starts the child, and its streams are then
//! used like any caller's connection.

#[cfg(test)]
mod tests;

use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use portable_pty::{Child, ChildKiller, MasterPty};

use super::Program;
use super::connection::threads::Connection;
use crate::Status;
use crate::adapter::port::Port;

/// A value that several threads use, until one of them takes it.
struct Shared<T>(Arc<Mutex<Option<T>>>);

impl<T> Shared<T> {
    fn new(value: Option<T>) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    fn with<R>(&self, change: impl FnOnce(&mut Option<T>) -> R) -> R {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Starts a child on a pseudo-console.
#[cfg(feature = "pty")]
pub(crate) fn pty(
    program: &Program,
    size: crate::sys::Size,
    _watched: bool,
) -> io::Result<Box<dyn Port>> {
    let console_size = |cols: u16, rows: u16| portable_pty::PtySize {
        cols,
        rows,
        ..Default::default()
    };
    let command = program.terminal_command()?;
    let mut builder = portable_pty::CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    // By default `portable-pty` would use the home folder, and the variables in the registry.
    builder.cwd(std::path::absolute(
        command.get_current_dir().unwrap_or(".".as_ref()),
    )?);
    builder.env_clear();
    std::env::vars_os().for_each(|(name, value)| builder.env(name, value));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => builder.env(name, value),
            None => builder.env_remove(name),
        }
    }
    let pair = portable_pty::native_pty_system().openpty(console_size(size.cols, size.rows));
    let portable_pty::PtyPair { master, slave } = pair.map_err(io::Error::other)?;
    let reader = master.try_clone_reader().map_err(io::Error::other)?;
    let writer = master.take_writer().map_err(io::Error::other)?;
    let child = slave.spawn_command(builder).map_err(io::Error::other)?;
    drop(slave);
    let console = Shared::new(Some(master));
    let resized = console.share();
    let resize = move |cols: u16, rows: u16| {
        resized.with(|console| {
            console
                .as_ref()
                .map(|it| it.resize(console_size(cols, rows)))
        });
    };
    let connection = Connection::new(reader, writer).terminal(true);
    adopt(connection.on_resize(resize), child, console)
}

/// Starts a child on plain pipes.
pub(crate) fn pipes(program: &Program) -> io::Result<Box<dyn Port>> {
    let mut command = program.piped_command()?;
    let (stdout, stderr) = (io::pipe()?, io::pipe()?);
    let mut child = (command
        .stdin(Stdio::piped())
        .stdout(stdout.1)
        .stderr(stderr.1))
    .spawn()?;
    let stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let connection = Connection::new(stdout.0, stdin).stderr(stderr.0);
    adopt(connection, Box::new(child), Shared::new(None))
}

/// Makes the connection report the exit of `child`, and end the child when it is closed.
fn adopt(
    connection: Connection,
    mut child: Box<dyn Child + Send + Sync>,
    console: Shared<Box<dyn MasterPty + Send>>,
) -> io::Result<Box<dyn Port>> {
    let process = child.process_id();
    let killer: Shared<Box<dyn ChildKiller + Send + Sync>> =
        Shared::new(Some(child.clone_killer()));
    let (hung_up, stale) = (console.share(), killer.share());
    let mut connection = connection
        // The first signal is the hang-up. Closing a console asks all its programs to end, and may
        // block.
        .on_signal(move |_| drop(hung_up.with(Option::take)))
        .exit_status(move || {
            let status = child.wait().ok().filter(|status| status.signal().is_none());
            drop(stale.with(Option::take));
            // A console's output does not end before it is closed.
            drop(console.with(Option::take));
            status.map_or(Status::Unknown, |it| {
                Status::Code(it.exit_code().cast_signed())
            })
        });
    // The child may be a relay such as ssh, which the session notices by its process id. Windows has no
    // SIGINT to send.
    connection.link = connection.link.tells_status(false).carries_signals(false);
    connection.link.process = process;
    connection.kill = Some(Box::new(move || {
        let _ = killer.with(Option::take).map(|mut killer| killer.kill());
    }));
    connection.open()
}
