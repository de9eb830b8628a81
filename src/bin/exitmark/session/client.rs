//! Connects to a named session, starting its host if need be, and passes this process's streams,
//! keys and signals to it.

use std::error::Error;
use std::io::{self, IsTerminal, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use rustix::termios::{self, OptionalActions, OutputModes};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

use super::host;
use super::socket::{Folder, Found};
use super::wire::{Control, Frame, Greeting, Request, VERSION};
use crate::exit::ExitResult;
use crate::run::terminal::{self, Modes};
use crate::shell::ShellArgs;

/// What to say after the name of a session whose host did not end by itself.
pub(super) const KILLED: &str = "is gone, with its shell, because its host process was killed";
/// How long a host may take to greet a client.
const GREETING_TIME: Duration = Duration::from_secs(20);
/// Ctrl-], as in telnet.
const LEAVE_KEY: u8 = 0x1d;
const INPUT_PIECE: usize = 256 * 1024;
const ENTER_FULL_SCREEN: &[u8] = b"\x1b[?1049h";
const LEAVE_FULL_SCREEN: &[u8] = b"\x1b[?1049l";
/// Leaves the full screen but keeps the cursor, and turns off what an editor may have turned on.
const RESET_TERMINAL: &str =
    "\x1b[?1047l\x1b[m\x1b[?25h\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b>";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(super) struct Client {
    name: String,
    socket: UnixStream,
    pub(super) host: Greeting,
}

/// Where the keys on stdin go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyboard {
    Unused,
    /// To this client's own commands.
    Command,
    /// To whatever runs in the session, until the person leaves.
    Session,
}

pub(super) fn missing(name: &str) -> Box<dyn Error> {
    format!("there is no session named {name}; `exitmark sessions` lists them").into()
}

impl Client {
    /// Connects to a session, which is started if there is none of this name.
    pub(super) fn open(name: &str, shell: &ShellArgs, cwd: Option<&Path>) -> Result<Self> {
        let folder = Folder::lock()?;
        let mut found = folder.connect(name)?;
        if let Found::Missing = found {
            host::spawn(&folder, name, shell, cwd)?;
            found = folder.connect(name)?;
        }
        drop(folder);
        let client = Self::accept(name, found)?;
        // The command might be meant for another machine.
        if shell.shell.is_some() && shell.shell != client.host.shell {
            let advice = "Leave --shell out to use it, or choose another name";
            return Err(
                format!("the session {name} was started with another --shell. {advice}").into(),
            );
        }
        Ok(client)
    }

    /// Connects to a session that is running.
    pub(super) fn find(name: &str) -> Result<Self> {
        let found = Folder::lock()?.connect(name)?;
        Self::accept(name, found)
    }

    fn accept(name: &str, found: Found) -> Result<Self> {
        let cause = match found {
            Found::Running(socket) => match Self::greet(name, socket)? {
                client if client.host.version == VERSION => return Ok(client),
                _ => "belongs to another version of exitmark; close it, and start it again".into(),
            },
            // A new shell would be in another folder, and maybe on another machine.
            Found::Killed => format!("{KILLED}. Nothing has run. The next call starts a new one"),
            Found::Missing => return Err(missing(name)),
        };
        Err(format!("the session {name} {cause}").into())
    }

    pub(super) fn greet(name: &str, socket: UnixStream) -> Result<Self> {
        socket.set_read_timeout(Some(GREETING_TIME))?;
        let Ok(Frame::Control(Control::Greeting(host))) = Frame::read(&socket) else {
            let cause = "its host is ending, is stopped, or has too many clients";
            return Err(format!("the session {name} does not answer: {cause}").into());
        };
        socket.set_read_timeout(None)?;
        let name = name.to_owned();
        Ok(Self { name, socket, host })
    }

    fn request(&self, request: Request) -> io::Result<()> {
        (&self.socket).write_all(&Frame::from(Control::Request(request)).encode()?)
    }

    /// Ends the session, and waits until its host has gone.
    pub(super) fn close(self) -> io::Result<()> {
        self.request(Request::Close)?;
        io::copy(&mut &self.socket, &mut io::sink()).map(drop)
    }

    /// Makes a request that needs no stdin and prints no output.
    pub(super) fn wait_for(self, request: Request) -> ExitResult {
        self.request(request)?;
        self.print_replies(&mpsc::channel().0, false)
    }

    /// Makes a request, and then copies bytes both ways until stdin has ended and the host is done.
    pub(super) fn pass_through(self, request: Request) -> Result<()> {
        self.request(request)?;
        let mut socket = self.socket.try_clone()?;
        let (input_ends, has_input_ended) = mpsc::channel();
        thread::spawn(move || {
            // After an error the host sees the end of the input, as it should.
            let _ = copy_at_once(io::stdin(), &mut socket);
            let _ = input_ends.send(());
            socket.shutdown(Shutdown::Write)
        });
        copy_at_once(&self.socket, io::stdout())?;
        has_input_ended.try_recv().map_err(|_| self.ended())
    }

    /// Makes a request, and serves the host with this process's streams until it gives an exit code.
    pub(super) fn relay(self, request: Request, keyboard: Keyboard) -> ExitResult {
        let sender = Sender(Arc::new(Mutex::new(self.socket.try_clone()?)));
        let left_with = Arc::new(AtomicU8::new(u8::MAX));
        let leave = {
            let (socket, code) = (Arc::new(self.socket.try_clone()?), Arc::clone(&left_with));
            move |with: u8, how: Shutdown| {
                code.store(with, Ordering::SeqCst);
                // If this fails, the host has gone already.
                let _ = socket.shutdown(how);
            }
        };
        forward_signals(sender.clone(), keyboard, leave.clone())?;
        let is_raw = keyboard != Keyboard::Unused && io::stdin().is_terminal();
        let modes = is_raw.then(raw_mode).transpose()?;
        self.request(request)?;
        let (want_input, wanted) = mpsc::channel();
        match keyboard {
            Keyboard::Unused => drop(thread::spawn(move || forward_input(&sender, &wanted))),
            _ => drop(thread::spawn(move || {
                sender.send_size();
                forward_keys(&sender, keyboard);
                if keyboard == Keyboard::Session {
                    leave(0, Shutdown::Write);
                }
            })),
        }
        let ending = self.print_replies(&want_input, is_raw);
        drop(modes);
        if keyboard == Keyboard::Session && io::stdout().is_terminal() {
            writeln!(io::stdout(), "{RESET_TERMINAL}")?;
        }
        match left_with.load(Ordering::SeqCst) {
            u8::MAX => ending,
            code => Ok(code),
        }
    }

    fn print_replies(&self, want_input: &mpsc::Sender<()>, is_raw: bool) -> ExitResult {
        loop {
            match Frame::read(&self.socket).map_err(|_| self.ended())? {
                Frame::Stdout(bytes) if is_raw && io::stdout().is_terminal() => draw(&bytes)?,
                Frame::Stdout(bytes) => print(&bytes)?,
                Frame::Stderr(bytes) => io::stderr().write_all(&bytes)?,
                Frame::Control(Control::WantInput) => want_input.send(()).unwrap_or(()),
                Frame::Control(Control::Exit(ending)) => return Ok(ending?),
                _ => {}
            }
        }
    }

    fn ended(&self) -> Box<dyn Error> {
        let name = &self.name;
        format!("the session {name} was closed, or its host process was killed; a command that was running has no status").into()
    }
}

/// Lets several threads send frames.
#[derive(Clone)]
struct Sender(Arc<Mutex<UnixStream>>);

impl Sender {
    /// Says whether the frame was sent. If not, the host has gone, which the reading thread reports.
    fn send(&self, frame: impl Into<Frame>) -> bool {
        let mut socket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = frame.into().encode();
        bytes.and_then(|bytes| socket.write_all(&bytes)).is_ok()
    }

    fn send_size(&self) {
        if let Some((cols, rows)) = terminal::size() {
            self.send(Control::Resize(cols, rows));
        }
    }
}

/// SIGINT interrupts this client's command. Other signals end the connection, and the host then does so.
fn forward_signals(
    sender: Sender,
    keyboard: Keyboard,
    leave: impl Fn(u8, Shutdown) + Send + 'static,
) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGWINCH])?;
    thread::spawn(move || {
        for signal in signals.forever() {
            match (signal, keyboard) {
                (SIGWINCH, Keyboard::Unused) => {}
                (SIGWINCH, _) => sender.send_size(),
                (SIGINT, Keyboard::Unused | Keyboard::Command) => {
                    sender.send(Control::Interrupt);
                }
                _ => leave(128 + signal as u8, Shutdown::Both),
            }
        }
    });
    Ok(())
}

/// Sends one piece of stdin each time that the host asks for one.
fn forward_input(sender: &Sender, wanted: &mpsc::Receiver<()>) {
    let mut piece = vec![0; INPUT_PIECE];
    for () in wanted {
        match rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut piece)) {
            Ok(count) => sender.send(Frame::Stdin(piece[..count].to_vec())),
            Err(error) => sender.send(Control::InputFailed(error.to_string())),
        };
    }
}

/// Sends keys until stdin ends or the person leaves.
fn forward_keys(sender: &Sender, keyboard: Keyboard) {
    let mut buffer = [0; 1024];
    while let Ok(count @ 1..) =
        rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut buffer))
    {
        let stays = |key: &&u8| keyboard != Keyboard::Session || **key != LEAVE_KEY;
        let keys = Vec::from_iter(buffer[..count].iter().take_while(stays).copied());
        let is_leaving = keys.len() < count;
        if !sender.send(Frame::Keys(keys)) || is_leaving {
            return;
        }
    }
}

/// The session's terminal does not translate line ends, so ours goes on doing that.
fn raw_mode() -> io::Result<Modes> {
    Modes::change(io::stdin().as_fd(), |modes| {
        let output_modes = modes.output_modes;
        modes.make_raw();
        modes.output_modes = output_modes;
    })
}

/// Prints to our terminal. On a full screen a line feed may be meant to keep its column, so there it
/// is not translated.
fn draw(bytes: &[u8]) -> io::Result<()> {
    let last = |sequence| memchr::memmem::rfind(bytes, sequence);
    let (entered, left) = (last(ENTER_FULL_SCREEN), last(LEAVE_FULL_SCREEN));
    let Some(at) = entered.max(left) else {
        return print(bytes);
    };
    print(&bytes[..at])?;
    let mut modes = termios::tcgetattr(io::stdout())?;
    modes.output_modes.set(OutputModes::OPOST, left > entered);
    termios::tcsetattr(io::stdout(), OptionalActions::Now, &modes)?;
    print(&bytes[at..])
}

fn print(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// Copies each piece as it comes. `io::copy` may splice, which can hold a pipe's lock while it waits.
fn copy_at_once(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut piece = vec![0; 64 * 1024];
    loop {
        match from.read(&mut piece) {
            Ok(0) => return Ok(()),
            Ok(count) => to.write_all(&piece[..count]).and_then(|()| to.flush())?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
