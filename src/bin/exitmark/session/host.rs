//! The background process that keeps a named session's shell, and serves each client on a thread.
//!
//! The client that starts it has made the socket already, and passes it as the host's stdin. So no client
//! has to wait for a socket to appear. The host ends when it is closed, at a signal, or when its socket
//! has been deleted, since nobody could reach it then.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use clap::{Parser, ValueEnum};
use exitmark::agent::Agent;
use exitmark::wrap::Dialect;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Notify, Semaphore};

use super::commands;
use super::shared_shell::SharedShell;
use super::socket::Folder;
use super::wire::{Control, Frame, Greeting, Request, VERSION};
use crate::connect::{asks_for_terminal, has_flag, is_named};
use crate::shell::{Kind, ShellArgs};
use crate::{mcp, runtime};

const MAX_CLIENTS: usize = 256;
/// A person may have to join the session to answer its login. sshd waits as long.
const LOGIN_TIME: Duration = Duration::from_secs(120);
/// How often the host looks whether its socket is still there.
const SOCKET_CHECK: Duration = Duration::from_secs(2);

#[derive(Parser)]
pub(super) struct Args {
    #[command(flatten)]
    shell: ShellArgs,
    #[arg(long)]
    cwd: Option<PathBuf>,
    socket: PathBuf,
}

struct Host {
    shell: SharedShell,
    socket: PathBuf,
    /// The socket's inode, until this host has removed the socket.
    inode: Mutex<Option<u64>>,
    closing: Notify,
}

/// Starts the host of a new session. It has this process's folder and environment.
pub(super) fn spawn(
    folder: &Folder,
    name: &str,
    shell: &ShellArgs,
    cwd: Option<&Path>,
) -> io::Result<()> {
    let mut command = process::Command::new(std::env::current_exe()?);
    command.arg("session-host").arg(folder.socket(name));
    let transport = shell.transport.to_possible_value();
    command.args(transport.map(|it| format!("--transport={}", it.get_name())));
    command.args(shell.shell.iter().map(|it| format!("--shell={it}")));
    command.args(shell.checked.then_some("--checked"));
    if let Some(cwd) = cwd {
        command.arg("--cwd").arg(cwd);
    }
    // SAFETY: `setsid` is one system call, which may be made between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command.stdin(OwnedFd::from(folder.listen(name)?));
    match command.stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        // A client that outlives the host must not keep it as a zombie.
        Ok(mut host) => thread::Builder::new().spawn(move || host.wait()).map(drop),
        Err(error) => fs::remove_file(folder.socket(name)).and(Err(error)),
    }
}

pub(super) fn main(args: Args) -> ExitCode {
    let started = take_listener().and_then(|listener| Ok((listener, Arc::new(Host::new(args)?))));
    let (listener, host) = match started {
        Ok(started) => started,
        Err(error) => return crate::exit::conclude("session-host", Err(error.into())),
    };
    // The listener stays open until the socket is removed, or a client would take this host for killed.
    let code = runtime::run("session-host", accept(&host, &listener));
    host.remove_socket();
    host.shell.agent.close();
    code
}

/// Takes the socket from stdin, and closes all else that was inherited. Whoever waits for the end of a
/// pipe that the first client had must not have to wait for the host.
fn take_listener() -> io::Result<UnixListener> {
    let names = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = Vec::from_iter(names.filter_map(|it| it.file_name().to_str()?.parse::<i32>().ok()));
    for descriptor in open.into_iter().filter(|it| *it > 2) {
        // SAFETY: Nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    // SAFETY: Both descriptors stay open. Stdin becomes /dev/null, so no child inherits the socket.
    unsafe { libc::dup2(libc::STDOUT_FILENO, libc::STDIN_FILENO) };
    listener.local_addr().map(|_| listener)
}

async fn accept(host: &Arc<Host>, listener: &UnixListener) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::UnixListener::from_std(listener.try_clone()?)?;
    let clients = Arc::new(Semaphore::new(MAX_CLIENTS));
    let mut checks = tokio::time::interval(SOCKET_CHECK);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted.and_then(|(socket, _)| socket.into_std()),
            () = host.closing.notified() => return Ok(()),
            _ = checks.tick() => match host.lock_inode().is_none_or(|it| inode(&host.socket).is_ok_and(|now| now == it)) {
                true => continue,
                false => return Ok(()),
            },
        };
        // A client that cannot be served sees its connection end, and says so. The session goes on.
        match (accepted, Arc::clone(&clients).try_acquire_owned()) {
            (Ok(socket), Ok(permit)) => {
                let host = Arc::clone(host);
                let serve = move || (runtime::block_on(host.serve(socket)), permit);
                let _ = thread::Builder::new().spawn(move || drop(serve()));
            }
            _ => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

impl Host {
    fn new(mut args: Args) -> io::Result<Self> {
        if args.shell.transport == Kind::Auto && gives_no_terminal(&args.shell) {
            args.shell.transport = Kind::Pipes;
        }
        let options = args.shell.options().handshake_timeout(LOGIN_TIME);
        let mut agent = Agent::open(args.shell.transport(), options);
        if let Some(folder) = args.cwd {
            agent = agent.cwd(folder);
        }
        Ok(Self {
            shell: SharedShell::new(agent, args.shell),
            inode: Mutex::new(Some(inode(&args.socket)?)),
            socket: args.socket,
            closing: Notify::new(),
        })
    }

    async fn serve(&self, socket: UnixStream) -> io::Result<()> {
        let mut socket = tokio::net::UnixStream::from_std(socket)?;
        let greeting = Control::Greeting(Greeting {
            version: VERSION,
            pid: process::id(),
            shell: self.shell.args.shell.clone(),
        });
        socket.write_all(&Frame::from(greeting).encode()?).await?;
        let Frame::Control(Control::Request(request)) = Frame::read_async(&mut socket).await?
        else {
            return Ok(());
        };
        match request {
            Request::Mcp(limits) => {
                let socket = socket.into_std()?;
                socket.set_nonblocking(false)?;
                let (input, output) = (socket.try_clone()?, socket.try_clone()?);
                let served = mcp::serve(self.shell.agent.clone(), limits, input, output).await;
                served.and(socket.shutdown(std::net::Shutdown::Both))
            }
            // The connection stays open until this process ends, which is what the client waits for.
            Request::Close => {
                self.closing.notify_one();
                std::future::pending().await
            }
            request => {
                let ending = commands::serve(&self.shell, request, &mut socket).await;
                // A session whose shell could not be started does not keep its name.
                let is_useless = self.shell.has_never_started();
                if is_useless {
                    self.remove_socket();
                }
                let exit = Control::Exit(ending.map_err(|error| error.to_string()));
                let sent = socket.write_all(&Frame::from(exit).encode()?).await;
                if is_useless {
                    self.closing.notify_one();
                }
                sent
            }
        }
    }

    /// Removes the socket, unless a later host has made it.
    fn remove_socket(&self) {
        let own = self.lock_inode().take();
        let is_own = || own.is_some() && inode(&self.socket).ok() == own;
        // If this fails, the next client finds the socket dead and removes it.
        if is_own()
            && let Ok(_lock) = Folder::lock()
            && is_own()
        {
            let _ = fs::remove_file(&self.socket);
        }
    }

    fn lock_inode(&self) -> std::sync::MutexGuard<'_, Option<u64>> {
        self.inode.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether the far shell will have no terminal, as with `ssh -T host` or `docker exec -i box sh`. Such a
/// shell can be sent input only if this side has no terminal either.
fn gives_no_terminal(args: &ShellArgs) -> bool {
    let words = (args.shell.as_deref().and_then(shlex::split)).unwrap_or_default();
    let Some((program, rest)) = words.split_first() else {
        return false;
    };
    let has = |test: fn(&str) -> bool| rest.iter().any(|word| test(word));
    let is_without = match is_named(program, "ssh") {
        true => has(|word| has_flag(word, 'T') || Dialect::of_program(word).is_some()),
        false => has(|word| matches!(word, "exec" | "run")) && has(|word| has_flag(word, 'i')),
    };
    is_without && !has(asks_for_terminal)
}

fn inode(path: &Path) -> io::Result<u64> {
    fs::symlink_metadata(path).map(|it| it.ino())
}
