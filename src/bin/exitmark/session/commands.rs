//! The host's side of `run --session` and `join`: it runs a client's commands in the shared shell, and
//! shows that shell to a person.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::Duration;

use exitmark::agent::{AsyncAgent, Shown};
use exitmark::asynchronous::{Running, Shell};
use exitmark::wrap::Dialect;
use exitmark::{Command, InputStream, Outcome, Update};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::sync::Notify;

use super::output::Output;
use super::shared_shell::SharedShell;
use super::wire::{Control, Frame, Input, Request, Run};
use crate::exit::{ExitResult, NO_STATUS, code_of};
use crate::run::{INTERRUPTED, may_go_on, report};
use crate::shell::Kind;

const CTRL_C: u8 = 3;
const RESTARTED: &str = "the session's shell had ended, and has been restarted without its variables, functions and jobs";
const WITHOUT_STREAMS: &str = "in a session of PowerShell, or on a checked link";
/// How long a file transfer waits for a shell that is busy.
const TRANSFER_WAIT: Duration = Duration::from_secs(300);

/// One client's connection.
struct Connection<'a> {
    shell: &'a SharedShell,
    agent: &'a AsyncAgent,
    writer: tokio::sync::Mutex<WriteHalf<'a>>,
    /// The client's stdin, and the piece of it that waits for room there.
    input: InputStream,
    piece: Cell<Vec<u8>>,
    has_piece: Notify,
    /// The client's command that has not ended.
    running: RefCell<Option<Running>>,
    interrupted: Cell<bool>,
    interrupt: Notify,
    has_resized: Cell<bool>,
}

/// Carries out a request, and gives the code that its client should exit with.
pub(super) async fn serve(
    shell: &SharedShell,
    request: Request,
    socket: &mut UnixStream,
) -> ExitResult {
    // With this, a person whose stdin has ended already is still shown the recent output.
    socket.writable().await?;
    let (reader, writer) = socket.split();
    let connection = Connection {
        shell,
        agent: shell.agent.as_async(),
        writer: writer.into(),
        input: InputStream::new(),
        piece: Cell::default(),
        has_piece: Notify::new(),
        running: RefCell::default(),
        interrupted: Cell::default(),
        interrupt: Notify::new(),
        has_resized: Cell::default(),
    };
    let is_join = matches!(request, Request::Join);
    let has_input = matches!(
        request,
        Request::Link
            | Request::Run(Run {
                input: Input::Stream,
                ..
            })
    );
    let work = async {
        match request {
            Request::Run(run) => connection.run_all(&run).await,
            Request::Link => connection.link().await,
            Request::Join => connection.show().await,
            _ => connection.check().await,
        }
    };
    tokio::select! {
        biased;
        ending = work => ending,
        ending = connection.fetch_input(), if has_input => ending,
        ending = connection.listen(reader, is_join) => ending,
    }
}

/// A client that has gone leaves no command running, and no changed size.
impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if let Some(running) = self.running.take() {
            running.interrupt();
        }
        if self.has_resized.get() {
            self.agent.resize(None);
        }
    }
}

impl Connection<'_> {
    async fn send(&self, frame: impl Into<Frame>) -> io::Result<()> {
        let mut writer = self.writer.lock().await;
        for frame in frame.into().split() {
            writer.write_all(&frame.encode()?).await?;
        }
        Ok(())
    }

    async fn warn(&self, text: impl std::fmt::Display) -> io::Result<()> {
        self.send(Frame::Stderr(format!("run: {text}\n").into()))
            .await
    }

    /// Acts on what the client sends, until it has gone.
    async fn listen(&self, mut reader: ReadHalf<'_>, is_join: bool) -> ExitResult {
        loop {
            match Frame::read_async(&mut reader).await? {
                Frame::Stdin(piece) => {
                    self.piece.set(piece);
                    self.has_piece.notify_one();
                }
                Frame::Keys(keys) if is_join => {
                    if let Err(error) = self.agent.type_keys(&keys) {
                        self.send(Frame::Stderr(format!("\n[{error}]\n").into()))
                            .await?;
                    }
                }
                Frame::Keys(keys) => {
                    // Keys are for this client's command, and never for one that it waits behind.
                    let takes_keys =
                        (self.running.borrow().as_ref()).is_some_and(|it| it.send(&keys).is_ok());
                    if !takes_keys && keys.contains(&CTRL_C) {
                        self.on_interrupt();
                    }
                }
                Frame::Control(Control::Interrupt) => self.on_interrupt(),
                Frame::Control(Control::InputFailed(cause)) => {
                    self.input.fail(io::Error::other(cause))
                }
                Frame::Control(Control::Resize(cols, rows)) => {
                    self.has_resized.set(true);
                    self.agent.resize(Some((cols, rows)));
                }
                _ => {}
            }
        }
    }

    fn on_interrupt(&self) {
        self.interrupted.set(true);
        self.interrupt.notify_one();
        self.running.borrow().iter().for_each(Running::interrupt);
    }

    /// Asks for the client's stdin, a piece at a time. It ends only if the client has gone.
    async fn fetch_input(&self) -> ExitResult {
        loop {
            self.send(Control::WantInput).await?;
            self.has_piece.notified().await;
            let piece = self.piece.take();
            if piece.is_empty() {
                self.input.finish();
                return std::future::pending().await;
            }
            self.input.write(piece).await;
        }
    }

    /// Sends what a person should see of the shell. It ends only if the person has gone.
    async fn show(&self) -> ExitResult {
        let mut offset = 0;
        loop {
            let bytes;
            (bytes, offset) = self.agent.watch(offset).await;
            self.send(Frame::Stdout(bytes)).await?;
        }
    }

    /// Waits until a file transfer could start.
    async fn check(&self) -> ExitResult {
        let (shell, has_restarted) = self.shell.ready().await?;
        if has_restarted {
            return Err(format!("{RESTARTED}. Nothing was copied").into());
        } else if !self.has_streams(&shell) {
            return Err(format!("files cannot be copied {WITHOUT_STREAMS}").into());
        }
        let command = Command::new("").queue_timeout(TRANSFER_WAIT);
        self.start(command, Shown::Nothing).await?.wait().await?;
        Ok(0)
    }

    async fn link(&self) -> ExitResult {
        let command = Command::new("command sh").stdin_stream(&self.input);
        let command = command.timeout(Duration::MAX).scoped_options(true);
        let running = self.start(command, Shown::Nothing).await?;
        let outcome = self.follow(&running, &mut Output::default()).await?;
        Ok(code_of(outcome.status(), false))
    }

    async fn start(&self, command: Command, shown: Shown<'_>) -> exitmark::Result<Running> {
        let running = self.agent.start(command, shown).await?;
        self.running.replace(Some(running.clone()));
        Ok(running)
    }

    /// Runs each command in turn, as `exitmark run` does.
    async fn run_all(&self, run: &Run) -> ExitResult {
        let mut first_failure = None;
        for text in &run.commands {
            let (shell, has_restarted) = tokio::select! {
                biased;
                () = self.interrupt.notified() => return Ok(first_failure.unwrap_or(INTERRUPTED)),
                ready = self.shell.ready() => ready?,
            };
            if has_restarted {
                self.warn(RESTARTED).await?;
            }
            let has_streams = self.has_streams(&shell);
            if run.input == Input::Stream && !has_streams {
                let advice = "leave it out with -n";
                return Err(
                    format!("stdin cannot be passed on {WITHOUT_STREAMS}; {advice}").into(),
                );
            }
            let shown = String::from_utf8_lossy(text);
            let (command, mut output) = self.prepare(run, text, has_streams);
            let running = self.start(command, Shown::As(&shown)).await?;
            let outcome = match self.follow(&running, &mut output).await {
                Ok(outcome) => outcome,
                Err(error) => {
                    if let exitmark::Error::NoStatus { partial, .. } = &error {
                        self.send(output.report(&shown, partial)).await?;
                    }
                    self.warn(format!("{}: {error}", report::on_one_line(&shown)))
                        .await?;
                    let code = if self.interrupted.get() {
                        INTERRUPTED
                    } else {
                        NO_STATUS
                    };
                    return Ok(first_failure.unwrap_or(code));
                }
            };
            self.send(output.report(&shown, &outcome)).await?;
            if let Some(error) = self.input.take_error() {
                return Err(format!("cannot read stdin: {error}").into());
            }
            if !outcome.success() {
                first_failure.get_or_insert(code_of(outcome.status(), outcome.timed_out()));
                if !may_go_on(&outcome, run.keep_going) {
                    break;
                }
            }
        }
        Ok(first_failure.unwrap_or(0))
    }

    fn has_streams(&self, shell: &Shell) -> bool {
        !self.shell.args.checked && shell.dialect() != Some(Dialect::PowerShell)
    }

    /// Connects a command to the client's streams.
    ///
    /// The shell has a terminal, so that a person can join it. Programs must not see that on stdout
    /// if the client's stdout is a file or a pipe, or they would write colours into it. A command can have one
    /// pipe beside its terminal, which is meant for stderr. In that case it is used for stdout.
    fn prepare(&self, run: &Run, text: &[u8], has_streams: bool) -> (Command, Output) {
        let may_split = has_streams && self.shell.args.transport == Kind::Auto;
        let is_swapped = may_split && !run.is_stdout_terminal;
        let command = match is_swapped {
            true => Command::new(text).pipe_stdout(run.is_joined),
            false => Command::new(text).separate_stderr(may_split && !run.is_joined),
        };
        let command = command
            .scoped_options(true)
            .timeout(run.timeout)
            .queue_timeout(run.timeout)
            .interrupt_on_timeout(true);
        let command = run.user.iter().fold(command, Command::user);
        let command = match run.input {
            Input::Stream => command.stdin_stream(&self.input),
            Input::Empty if has_streams => command.stdin(""),
            _ => command,
        };
        let output = Output {
            is_swapped,
            kept: run.json.then(Default::default),
            warns_of_questions: run.input != Input::Keys,
        };
        (command, output)
    }

    /// Passes on a command's output, until it ends or turns out to be unstoppable.
    async fn follow(&self, running: &Running, output: &mut Output) -> exitmark::Result<Outcome> {
        loop {
            match running.next_update().await? {
                Update::Output(stream, bytes) => {
                    if let Some(frame) = output.push(stream, &bytes)? {
                        self.send(frame).await?;
                    }
                }
                Update::AwaitingInput(prompt)
                    if output.warns_of_questions && (prompt.is_certain() || prompt.is_secret()) =>
                {
                    output.warns_of_questions = false;
                    self.warn("it waits for input, which `exitmark join` can type")
                        .await?;
                }
                Update::Unstoppable => return running.wait().await,
                Update::Finished(outcome) => {
                    self.running.take();
                    return Ok(outcome);
                }
                _ => {}
            }
        }
    }
}
