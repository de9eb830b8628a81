//! One named shell: requests in, events out as replies.

use std::collections::{HashMap, HashSet, VecDeque};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream as _;

use super::view::View;
use super::{ErrorCode, Reply, Request};
use crate::adapter::driver::Driver;
use crate::adapter::handle::Input;
use crate::adapter::port::Size;
use crate::output::utf8::Decoder;
use crate::screen::Display;
use crate::session::{Failure, Refusal};
use crate::tokio::{Events, Shell};
use crate::{Command, CommandId, Error, Event, Secret, Status, Stream};

/// Output that is waiting anyway is joined into messages of up to this size.
const JOINED: usize = 64 * 1024;

pub(super) struct Channel {
    pub(super) name: String,
    /// How many ended shells of the same name still have messages for the client.
    pub(super) elders: usize,
    shell: Shell,
    events: Events,
    /// The client's names for the commands that have not ended.
    names: HashMap<CommandId, String>,
    /// Those of them that have asked for `running`.
    followed: HashSet<CommandId>,
    /// Per stream: the start of a character, and the command that printed it.
    decoders: [(Decoder, Option<CommandId>); 2],
    replies: VecDeque<Reply>,
    cwd: String,
    view: View,
    size: Size,
    running: Option<CommandId>,
    /// How many commands have not ended, named or not.
    unfinished: usize,
    closes_when_idle: bool,
    is_closing: bool,
    has_ended: bool,
}

impl Channel {
    pub(super) fn new(name: &str, shell: Shell) -> Self {
        Self {
            name: name.to_owned(),
            elders: 0,
            events: shell.events(),
            size: shell.handle().hub.with(|driver, _| driver.wire.size()),
            shell,
            view: View::default(),
            running: None,
            names: HashMap::new(),
            followed: HashSet::new(),
            decoders: Default::default(),
            replies: VecDeque::new(),
            cwd: String::new(),
            unfinished: 0,
            closes_when_idle: false,
            is_closing: false,
            has_ended: false,
        }
    }

    /// A shell that died keeps its name until the client is told, so that a command meant for it
    /// is refused, and does not run in a new shell with none of its state.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.name == name && self.is_open()
    }

    pub(super) fn is_open(&self) -> bool {
        !self.is_closing
    }

    pub(super) fn is_done(&self) -> bool {
        self.has_ended && self.replies.is_empty()
    }

    pub(super) fn close(&mut self) {
        self.is_closing = true;
        self.shell.handle().hub.with(Driver::close);
    }

    pub(super) fn close_when_idle(&mut self) {
        self.closes_when_idle = true;
        if self.unfinished == 0 {
            self.close();
        }
    }

    pub(super) fn handle(&mut self, request: Request) -> Result<(), (ErrorCode, String)> {
        let result = match request {
            Request::Command {
                command,
                command_id,
                timeout_ms,
                queue_timeout_ms,
                report_running,
                cwd,
                env,
                stdin,
                scoped_options,
            } => {
                if let Some(name) = command_id
                    .as_ref()
                    .filter(|name| self.id_of(name).is_some())
                {
                    return Err((
                        ErrorCode::DuplicateCommandId,
                        format!("the commandId {name:?} is still in use"),
                    ));
                }
                let mut command = Command::new(command).scoped_options(scoped_options);
                command = cwd.into_iter().fold(command, Command::cwd);
                command = stdin.into_iter().fold(command, Command::stdin);
                for (name, value) in env.into_iter().flatten() {
                    command = command.env(name, value);
                }
                command.timeout = timeout_ms.map(Duration::from_millis);
                command.queue_timeout = queue_timeout_ms.map(Duration::from_millis);
                let ticket = self.shell.handle().submit(command, false);
                ticket.map(|ticket| {
                    self.unfinished += 1;
                    self.followed.extend(report_running.then_some(ticket.id));
                    self.names.extend(command_id.map(|name| (ticket.id, name)));
                })
            }
            Request::Input {
                data,
                secret,
                brief,
                paste,
                command_id,
            } => {
                let data = if paste && !secret {
                    self.with_display(|display, size| display.paste(size, &data))
                } else {
                    data
                };
                let input = match (secret, brief) {
                    (false, _) => Input::Keys(data.as_bytes()),
                    (true, false) => Input::Secret(Secret::from(&data)),
                    (true, true) => Input::Secret(Secret::brief(&data)),
                };
                return self.send(command_id, input);
            }
            Request::Keys { keys, command_id } => {
                let keys = self
                    .with_display(|display, size| display.keys(size, keys))
                    .map_err(refusal)?;
                let send =
                    |key: &String| self.send(command_id.clone(), Input::Keys(key.as_bytes()));
                return keys.iter().try_for_each(send);
            }
            Request::Screen {
                pattern,
                still_ms,
                timeout_ms,
            } => return self.view.ask(pattern, still_ms, timeout_ms),
            Request::Resize { cols, rows } => {
                let result = self.shell.resize(cols, rows);
                self.size = Size::new(cols, rows);
                self.view.display.resize(self.size);
                result
            }
            Request::Interrupt { command_id: None } => {
                self.shell.interrupt();
                Ok(())
            }
            Request::Interrupt {
                command_id: Some(name),
            } => {
                // Not finding it is no error: its end and this message have crossed.
                if let Some(id) = self.id_of(&name) {
                    let hub = &self.shell.handle().hub;
                    hub.with(|driver, now| driver.session.interrupt(now, id));
                }
                Ok(())
            }
            Request::Close => {
                self.close();
                Ok(())
            }
            Request::Ping => Ok(()),
        };
        result.map_err(refusal)
    }

    /// Whether a command is about to start, so that the screen and its modes are not its own yet.
    fn is_view_stale(&self) -> bool {
        self.unfinished > 0 && self.running.is_none()
    }

    fn with_display<T>(&mut self, ask: impl FnOnce(&mut Display, Size) -> T) -> T {
        match self.is_view_stale() {
            true => ask(&mut Display::default(), self.size),
            false => ask(&mut self.view.display, self.size),
        }
    }

    fn send(&self, name: Option<String>, input: Input<'_>) -> Result<(), (ErrorCode, String)> {
        let handle = self.shell.handle();
        let result = match name {
            None => handle.send(input),
            Some(name) => {
                let cause = format!("the command {name:?} is not running");
                let id = self.id_of(&name).ok_or((ErrorCode::NotRunning, cause))?;
                handle
                    .hub
                    .with(|driver, now| driver.send_to(now, id, input))
            }
        };
        result.map_err(refusal)
    }

    pub(super) fn poll_reply(&mut self, cx: &mut Context<'_>) -> Poll<Reply> {
        while !self.has_ended && self.may_join() {
            match Pin::new(&mut self.events).poll_next(cx) {
                Poll::Ready(Some(event)) => self.translate(event),
                Poll::Ready(None) => {
                    self.on_exit(self.shell.exit_status().unwrap_or(Status::Unknown))
                }
                Poll::Pending => break,
            }
        }
        let screens = self.view.poll(self.size, self.is_view_stale(), cx);
        self.replies.extend(screens);
        self.replies.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    fn may_join(&self) -> bool {
        match self.replies.front() {
            Some(Reply::Output { data, .. }) => self.replies.len() == 1 && data.len() < JOINED,
            other => other.is_none(),
        }
    }

    fn translate(&mut self, event: Event) {
        match event {
            Event::Screen { id, stream, bytes } => {
                if self.decoders[stream as usize].1 != id {
                    self.flush(stream);
                }
                let (decoder, owner) = &mut self.decoders[stream as usize];
                *owner = id;
                let text = decoder.decode(&bytes);
                self.output(id, stream, text);
                self.view.display.push(bytes);
            }
            Event::Started { id } => {
                (self.running, self.view.display) = (Some(id), Display::default());
                self.report_running(id);
            }
            Event::Resumed { id } => self.report_running(id),
            Event::Ready { cwd, .. } => self.moved_to(cwd),
            Event::Finished {
                id,
                status,
                duration,
                cwd,
                interruption,
                ended_shell,
            } => {
                self.moved_to(cwd);
                let Some(exit_code) = status.code() else {
                    return self.end(
                        id,
                        ErrorCode::UnknownStatus,
                        "the command ended without a status, as after `exec`",
                    );
                };
                let complete = self.retire(id).map(|command_id| Reply::CommandComplete {
                    command_id,
                    exit_code,
                    duration_ms: duration
                        .as_micros()
                        .div_ceil(1000)
                        .try_into()
                        .unwrap_or(u64::MAX),
                    cwd: self.cwd.clone(),
                    interrupted: interruption.is_some(),
                    rest_may_have_run: interruption.is_some_and(|it| it.rest_may_have_run),
                    output_may_be_missing: interruption.is_some_and(|it| it.output_may_be_missing),
                    ended_shell,
                });
                self.replies.extend(complete);
            }
            Event::Failed { id, failure } => {
                let code = match failure {
                    Failure::Cancelled => ErrorCode::Cancelled,
                    Failure::QueueTimedOut { .. } => ErrorCode::QueueTimeout,
                    Failure::Lost | Failure::Unfit { .. } | Failure::Job(_) => {
                        ErrorCode::UnknownStatus
                    }
                    Failure::ShellExited | Failure::NotDelivered | Failure::Unsendable(_) => {
                        ErrorCode::NotRun
                    }
                };
                self.end(id, code, failure);
            }
            Event::TimedOut { id } => self.warn(
                id,
                ErrorCode::Timeout,
                "the command timed out; it may still complete",
            ),
            Event::Unstoppable { id } => self.warn(
                id,
                ErrorCode::Unstoppable,
                "the command ignores every interrupt",
            ),
            Event::AwaitingInput { id, prompt }
                if id.is_none_or(|id| self.names.contains_key(&id)) =>
            {
                self.replies.push_back(Reply::AwaitingInput {
                    command_id: self.name_of(id),
                    prompt: prompt.text().to_owned(),
                    secret: prompt.is_secret(),
                    certain: prompt.is_certain(),
                });
            }
            // Closing a shell that is still starting is no failure to start.
            Event::HandshakeFailed { error, .. } if !self.is_closing => {
                self.error(None, ErrorCode::StartFailed, error)
            }
            Event::Exited { status } => self.on_exit(status),
            _ => {}
        }
    }

    fn report_running(&mut self, id: CommandId) {
        if let Some(command_id) = self.name_of(self.followed.get(&id).copied()) {
            self.replies.push_back(Reply::Running { command_id });
        }
    }

    fn moved_to(&mut self, cwd: Option<std::path::PathBuf>) {
        if let Some(cwd) = cwd {
            self.cwd = cwd.to_string_lossy().into_owned();
        }
    }

    fn on_exit(&mut self, status: Status) {
        self.flush_all();
        self.replies.extend(self.view.finish(self.size));
        self.has_ended = true;
        match status.code() {
            Some(exit_code) => self.replies.push_back(Reply::Exit {
                exit_code,
                signal: status.signal().map(|signal| signal.to_string()),
            }),
            None => self.error(
                None,
                ErrorCode::ShellLost,
                "the shell is gone, and its status is unknown",
            ),
        }
    }

    fn id_of(&self, name: &str) -> Option<CommandId> {
        self.names
            .iter()
            .find_map(|(id, used)| (used == name).then_some(*id))
    }

    fn name_of(&self, id: Option<CommandId>) -> Option<String> {
        self.names.get(&id?).cloned()
    }

    fn output(&mut self, id: Option<CommandId>, stream: Stream, text: String) {
        let (name, own_stream) = (
            self.name_of(id),
            (stream == Stream::Stderr).then_some(stream),
        );
        match self.replies.back_mut() {
            _ if text.is_empty() => {}
            Some(Reply::Output {
                data,
                command_id,
                stream,
            }) if *command_id == name && *stream == own_stream => {
                data.push_str(&text);
            }
            _ => self.replies.push_back(Reply::Output {
                data: text,
                command_id: name,
                stream: own_stream,
            }),
        }
    }

    /// Gives up on a character that its command left unfinished.
    fn flush(&mut self, stream: Stream) {
        let (decoder, owner) = &mut self.decoders[stream as usize];
        let (owner, rest) = (*owner, decoder.finish());
        self.output(owner, stream, rest);
    }

    fn flush_all(&mut self) {
        self.flush(Stream::Stdout);
        self.flush(Stream::Stderr);
    }

    /// Notes that a command has ended, and gives its name, which is free again.
    fn retire(&mut self, id: CommandId) -> Option<String> {
        for stream in [Stream::Stdout, Stream::Stderr] {
            if self.decoders[stream as usize].1 == Some(id) {
                self.flush(stream);
            }
        }
        if self.running.take_if(|running| *running == id).is_some() {
            self.replies.extend(self.view.finish(self.size));
        }
        self.unfinished = self.unfinished.saturating_sub(1);
        if self.closes_when_idle {
            self.close_when_idle();
        }
        self.followed.remove(&id);
        self.names.remove(&id)
    }

    fn end(&mut self, id: CommandId, code: ErrorCode, cause: impl ToString) {
        if let Some(name) = self.retire(id) {
            self.error(Some(name), code, cause);
        }
    }

    fn warn(&mut self, id: CommandId, code: ErrorCode, cause: &str) {
        if let Some(name) = self.name_of(Some(id)) {
            self.error(Some(name), code, cause);
        }
    }

    fn error(&mut self, command_id: Option<String>, code: ErrorCode, cause: impl ToString) {
        let error = cause.to_string();
        self.replies.push_back(Reply::Error {
            error,
            code,
            command_id,
        });
    }
}

fn refusal(error: Error) -> (ErrorCode, String) {
    let code = match error {
        Error::Refused(Refusal::NotRunning(_) | Refusal::NothingAsks) => ErrorCode::NotRunning,
        Error::Refused(Refusal::QueueFull(_)) => ErrorCode::QueueFull,
        Error::Refused(Refusal::TooLarge { .. }) => ErrorCode::TooLarge,
        Error::Refused(Refusal::NoTerminal) => ErrorCode::NoTerminal,
        Error::Refused(Refusal::Unsendable(_)) => ErrorCode::BadMessage,
        Error::Refused(Refusal::Closed) => ErrorCode::NotRun,
        Error::UnknownKey(_) => ErrorCode::BadMessage,
        Error::Handshake(_) => ErrorCode::StartFailed,
        _ => ErrorCode::Other,
    };
    (code, error.to_string())
}
