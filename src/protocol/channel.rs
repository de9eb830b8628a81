//! One named shell: requests in, events out as replies.

use std::collections::{HashMap, HashSet, VecDeque};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream as _;

use super::chores::Chores;
use super::faults::{self, refusal};
use super::view::View;
use super::{ErrorCode, Fault, Reply, Request};
use crate::adapter::driver::Driver;
use crate::adapter::event_source::EventSource;
use crate::adapter::handle::Input;
use crate::jobs::Origin;
use crate::output::utf8::Decoder;
use crate::screen::Display;
use crate::sys::Size;
use crate::tokio::{Events, Shell};
use crate::{Command, CommandId, Event, JobToken, Secret, Status, Stream};

/// Output that is waiting anyway is joined into messages of up to this size.
const JOINED: usize = 64 * 1024;

pub(super) struct Channel {
    pub(super) name: String,
    /// How many ended shells of the same name still have messages for the client.
    pub(super) elders: usize,
    shell: Shell,
    is_watched: bool,
    events: Events,
    /// The client's names for the commands that have not ended.
    names: HashMap<CommandId, String>,
    /// Those of them that have asked for `running`.
    followed: HashSet<CommandId>,
    /// Per stream: the start of a character, and the command that printed it.
    decoders: [(Decoder, Option<CommandId>); 2],
    jobs: HashMap<CommandId, Job>,
    chores: Chores,
    replies: VecDeque<Reply>,
    cwd: String,
    view: View,
    size: Size,
    running: Option<CommandId>,
    /// How many commands have not ended, named or not. Jobs do not count.
    unfinished: usize,
    closes_when_idle: bool,
    is_closing: bool,
    has_ended: bool,
}

/// A job that has not ended.
#[derive(Default)]
struct Job {
    token: Option<JobToken>,
    has_started: bool,
    decoders: [Decoder; 2],
    view: View,
}

impl Channel {
    pub(super) fn new(name: &str, shell: Shell, is_watched: bool) -> Self {
        Self {
            name: name.to_owned(),
            elders: 0,
            is_watched,
            events: shell.events().with_screen(),
            size: shell.handle().driver.with(|driver, _| driver.io.size()),
            shell,
            view: View::default(),
            running: None,
            names: HashMap::new(),
            followed: HashSet::new(),
            decoders: Default::default(),
            jobs: HashMap::new(),
            chores: Chores::new(),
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
        self.shell.handle().driver.with(Driver::close);
    }

    pub(super) fn close_when_idle(&mut self) {
        self.closes_when_idle = true;
        if self.unfinished == 0 && self.jobs.is_empty() && self.chores.is_empty() {
            self.close();
        }
    }

    pub(super) fn handle(&mut self, request: Request) -> Result<(), Fault> {
        let is_used = |name: &&String| self.id_of(name).is_some() || self.chores.has(name);
        if let Some(name) = request.new_id().filter(is_used) {
            let cause = format!("the commandId {name:?} is still in use");
            return Err((ErrorCode::DuplicateCommandId, cause));
        }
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
                background,
                detach,
                terminal,
            } => {
                let mut command = Command::new(command).scoped_options(scoped_options);
                command = command.terminal(terminal);
                command = cwd.into_iter().fold(command, Command::cwd);
                command = stdin.into_iter().fold(command, Command::stdin);
                for (name, value) in env.into_iter().flatten() {
                    command = command.env(name, value);
                }
                command.timeout = timeout_ms.map(Duration::from_millis);
                command.queue_timeout = queue_timeout_ms.map(Duration::from_millis);
                let id = match (detach, background) {
                    (true, _) if command_id.is_none() => {
                        let cause = "`detach` needs a `commandId`, to tell the job's token";
                        return Err((ErrorCode::BadMessage, cause.to_owned()));
                    }
                    (true, _) => self.open_job(Origin::Detach(command, JobToken::new())),
                    (false, true) => self.open_job(Origin::Background(command)),
                    (false, false) => self.submit(command),
                };
                id.map(|id| {
                    self.followed.extend(report_running.then_some(id));
                    self.names.extend(command_id.map(|name| (id, name)));
                })
            }
            Request::Attach { job, command_id } => {
                let id = self.open_job(Origin::Attach(faults::token(&job)?));
                id.map(|id| drop(self.names.insert(id, command_id)))
            }
            Request::ListJobs { command_id } => {
                return self.chores.list_jobs(&self.shell, command_id);
            }
            Request::RemoveJob { job, command_id } => {
                return (self.chores).remove_job(&self.shell, command_id, faults::token(&job)?);
            }
            Request::Upload {
                path,
                data,
                more,
                command_id,
            } => return (self.chores).upload(&self.shell, command_id, path, &data, more),
            Request::UploadData {
                offset,
                data,
                more,
                command_id,
            } => return self.chores.go_on(&command_id, offset, &data, more),
            Request::Download { path, command_id } => {
                return self.chores.download(&self.shell, command_id, path);
            }
            Request::Input {
                data,
                secret,
                brief,
                paste,
                command_id,
            } => {
                let refuse = |cause: &str| Err((ErrorCode::BadMessage, cause.to_owned()));
                let pasted: String;
                let input = match (secret, brief, paste) {
                    (false, true, _) => return refuse("`brief` needs `secret`"),
                    (true, _, true) => return refuse("a `secret` cannot be a `paste`"),
                    (true, false, false) => Input::Secret(Secret::from(&data)),
                    (true, true, false) => Input::Secret(Secret::brief(&data)),
                    (false, false, false) => Input::Keys(data.as_bytes()),
                    (false, false, true) => {
                        pasted = self
                            .with_display(&command_id, |display, size| display.paste(size, &data));
                        Input::Keys(pasted.as_bytes())
                    }
                };
                return self.send(command_id, input);
            }
            Request::Keys { keys, command_id } => {
                let keys = self
                    .with_display(&command_id, |display, size| display.keys(size, keys))
                    .map_err(|name| refusal(crate::Error::UnknownKey(name)))?;
                let send =
                    |key: &String| self.send(command_id.clone(), Input::Keys(key.as_bytes()));
                return keys.iter().try_for_each(send);
            }
            Request::Screen {
                pattern,
                still_ms,
                timeout_ms,
                command_id,
            } => {
                if let Some(name) = command_id.as_ref().filter(|it| self.id_of(it).is_none()) {
                    return Err(faults::not_running(name));
                }
                let Some(job) = self.job_of(&command_id) else {
                    return self.view.ask(pattern, still_ms, timeout_ms);
                };
                job.view.job = command_id;
                return job.view.ask(pattern, still_ms, timeout_ms);
            }
            Request::Resize { cols, rows } => {
                let result = self.shell.resize(cols, rows);
                self.size = Size::new(cols, rows);
                self.view.display.resize(self.size);
                for job in self.jobs.values_mut() {
                    job.view.display.resize(self.size);
                }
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
                    let hub = &self.shell.handle().driver;
                    hub.with(|driver, now| driver.interrupt(now, id));
                }
                self.chores.cancel(&name);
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

    fn submit(&mut self, command: Command) -> crate::Result<CommandId> {
        let ticket = self.shell.handle().submit(command, false)?;
        self.unfinished += 1;
        Ok(ticket.id)
    }

    fn open_job(&mut self, origin: Origin) -> crate::Result<CommandId> {
        let token = origin.token().cloned();
        let id = self.shell.handle().open_job_for_events(origin)?;
        self.jobs.entry(id).or_default().token = token;
        Ok(id)
    }

    /// Whether a command is about to start, so that the screen and its modes are not its own yet.
    fn is_view_stale(&self) -> bool {
        self.unfinished > 0 && self.running.is_none()
    }

    fn job_of(&mut self, name: &Option<String>) -> Option<&mut Job> {
        let id = self.id_of(name.as_ref()?)?;
        self.jobs.get_mut(&id)
    }

    /// Asks the screen of the job of this name, or else the shell's.
    fn with_display<T>(
        &mut self,
        name: &Option<String>,
        ask: impl FnOnce(&mut Display, Size) -> T,
    ) -> T {
        let size = self.size;
        if let Some(job) = self.job_of(name) {
            return ask(&mut job.view.display, size);
        }
        match self.is_view_stale() {
            true => ask(&mut Display::default(), self.size),
            false => ask(&mut self.view.display, self.size),
        }
    }

    fn send(&self, name: Option<String>, input: Input<'_>) -> Result<(), Fault> {
        let handle = self.shell.handle();
        let result = match name {
            None => handle.send(input),
            Some(name) => {
                let id = self.id_of(&name).ok_or(faults::not_running(&name))?;
                handle
                    .driver
                    .with(|driver, now| driver.send_to(now, id, input))
            }
        };
        result.map_err(refusal)
    }

    pub(super) fn poll_reply(&mut self, cx: &mut Context<'_>) -> Poll<Reply> {
        let is_drained = self.replies.is_empty();
        while !self.has_ended && self.may_join() {
            match Pin::new(&mut self.events).poll_next(cx) {
                Poll::Ready(Some(event)) => self.translate(event),
                Poll::Ready(None) => {
                    self.on_exit(self.shell.exit_status().unwrap_or(Status::Unknown))
                }
                Poll::Pending => break,
            }
        }
        // A download waits for the client, as output does.
        if is_drained && !self.chores.is_empty() {
            self.replies.extend(self.chores.poll(cx));
            if self.closes_when_idle {
                self.close_when_idle();
            }
        }
        let screens = self.view.poll(self.size, self.is_view_stale(), cx);
        self.replies.extend(screens);
        for job in self.jobs.values_mut() {
            (self.replies).extend(job.view.poll(self.size, !job.has_started, cx));
        }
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
                if self.is_watched {
                    self.print(id, stream, &bytes);
                }
                self.view.display.push(bytes);
            }
            Event::Output { id, stream, bytes } => {
                if let Some(job) = self.jobs.get_mut(&id) {
                    let text = job.decoders[stream as usize].decode(&bytes);
                    job.view.display.push(bytes);
                    self.output(Some(id), stream, text);
                } else if !self.is_watched {
                    self.print(Some(id), stream, &bytes);
                }
            }
            Event::Between { stream, bytes } if !self.is_watched => {
                self.print(None, stream, &bytes);
            }
            Event::Skipped { id, stream, count } => {
                self.flush_own(id, stream);
                let skipped = self.name_of(Some(id)).map(|command_id| Reply::Skipped {
                    command_id,
                    bytes: count,
                    stream: if_apart(stream),
                });
                self.replies.extend(skipped);
            }
            Event::Started { id } => {
                self.on_start(id);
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
                ..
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
                    cut_short: interruption.is_some_and(|it| it.cut_short),
                    rest_may_have_run: interruption.is_some_and(|it| it.rest_may_have_run),
                    output_may_be_missing: interruption.is_some_and(|it| it.output_may_be_missing),
                    ended_shell,
                });
                self.replies.extend(complete);
            }
            Event::Failed { id, failure } => {
                let has_started = self.jobs.get(&id).is_some_and(|job| job.has_started);
                let code = faults::code_of(&failure, has_started);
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

    /// Sends on bytes from the shell, up to their last whole character.
    fn print(&mut self, id: Option<CommandId>, stream: Stream, bytes: &[u8]) {
        if self.decoders[stream as usize].1 != id {
            self.flush(stream);
        }
        let (decoder, owner) = &mut self.decoders[stream as usize];
        *owner = id;
        let text = decoder.decode(bytes);
        self.output(id, stream, text);
    }

    fn on_start(&mut self, id: CommandId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            (self.running, self.view.display) = (Some(id), Display::default());
            return;
        };
        job.has_started = true;
        let token = job.token.as_ref().map(JobToken::to_string);
        if let Some((job, command_id)) = token.zip(self.name_of(Some(id))) {
            (self.replies).push_back(Reply::JobStarted { command_id, job });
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
        self.replies.extend(self.chores.finish());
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
        let (name, own_stream) = (self.name_of(id), if_apart(stream));
        let background = id.is_some_and(|id| self.jobs.contains_key(&id));
        match self.replies.back_mut() {
            _ if text.is_empty() || background && name.is_none() => {}
            Some(Reply::Output {
                data,
                command_id,
                stream,
                ..
            }) if *command_id == name && *stream == own_stream => {
                data.push_str(&text);
            }
            _ => self.replies.push_back(Reply::Output {
                data: text,
                command_id: name,
                stream: own_stream,
                background,
            }),
        }
    }

    /// Gives up on a character that its command left unfinished.
    fn flush(&mut self, stream: Stream) {
        let (decoder, owner) = &mut self.decoders[stream as usize];
        let (owner, rest) = (*owner, decoder.finish());
        self.output(owner, stream, rest);
    }

    /// The same, for one command or job.
    fn flush_own(&mut self, id: CommandId, stream: Stream) {
        if let Some(job) = self.jobs.get_mut(&id) {
            let rest = job.decoders[stream as usize].finish();
            self.output(Some(id), stream, rest);
        } else if self.decoders[stream as usize].1 == Some(id) {
            self.flush(stream);
        }
    }

    fn flush_all(&mut self) {
        self.flush(Stream::Stdout);
        self.flush(Stream::Stderr);
    }

    /// Notes that a command has ended, and gives its name, which is free again.
    fn retire(&mut self, id: CommandId) -> Option<String> {
        self.flush_own(id, Stream::Stdout);
        self.flush_own(id, Stream::Stderr);
        if self.running.take_if(|running| *running == id).is_some() {
            self.replies.extend(self.view.finish(self.size));
        }
        match self.jobs.remove(&id) {
            Some(mut job) => self.replies.extend(job.view.finish(self.size)),
            None => self.unfinished = self.unfinished.saturating_sub(1),
        }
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
        (self.replies).push_back(Reply::error(command_id, (code, cause.to_string())));
    }
}

/// A message names only stderr.
fn if_apart(stream: Stream) -> Option<Stream> {
    (stream == Stream::Stderr).then_some(stream)
}
