//! Carries out a client's requests in its shell.

use std::collections::HashSet;
use std::time::Duration;

use super::{Job, NamedShell};
use crate::adapter::handle::Input;
use crate::jobs::Origin;
use crate::protocol::errors::{self, Rejection};
use crate::protocol::{ErrorCode, Request};
use crate::screen::Display;
use crate::sys::Size;
use crate::{Batch, Command, CommandId, Error, JobToken, Secret, Transfer};

impl NamedShell {
    pub(in crate::protocol) fn handle(&mut self, request: Request) -> Result<(), Rejection> {
        request
            .new_id()
            .map_or(Ok(()), |name| self.check_unused(name))?;
        match request {
            request @ Request::Command { .. } => self.start(NewCommand::of(request)?)?,
            Request::Batch {
                commands,
                keep_going,
                command_id,
            } => self.start_batch(command_id, commands, keep_going)?,
            Request::Attach { job, command_id } => {
                let id = self.open_job(Origin::Attach(errors::parse_token(&job)?))?;
                self.names.insert(id, command_id);
            }
            Request::ListJobs { command_id } => self.calls.list_jobs(&self.shell, command_id)?,
            Request::RemoveJob { job, command_id } => {
                (self.calls).remove_job(&self.shell, command_id, errors::parse_token(&job)?)?;
            }
            Request::Upload {
                path,
                data,
                more,
                command_id,
                recursive,
                user,
                mode,
                size,
            } => {
                let file = Transfer::new(path).recursive(recursive);
                let file = user.into_iter().fold(file, Transfer::user);
                let file = mode.into_iter().fold(file, Transfer::mode);
                let file = size.into_iter().fold(file, Transfer::size);
                (self.calls).upload(&self.shell, command_id, file, &data, more)?;
            }
            Request::UploadData {
                offset,
                data,
                more,
                command_id,
            } => {
                self.calls
                    .continue_upload(&command_id, offset, &data, more)?;
            }
            Request::Download {
                path,
                command_id,
                recursive,
                user,
            } => {
                let file = Transfer::new(path).recursive(recursive);
                let file = user.into_iter().fold(file, Transfer::user);
                self.calls.download(&self.shell, command_id, file)?;
            }
            Request::Input {
                data,
                secret,
                brief,
                paste,
                command_id,
            } => {
                let pasted: String;
                let input = match (secret, brief, paste) {
                    (false, true, _) => {
                        return Err(Rejection::bad_message("`brief` needs `secret`"));
                    }
                    (true, _, true) => {
                        return Err(Rejection::bad_message("a `secret` cannot be a `paste`"));
                    }
                    (true, false, false) => Input::Secret(Secret::from(&data)),
                    (true, true, false) => Input::Secret(Secret::brief(&data)),
                    (false, false, false) => Input::Keys(data.as_bytes()),
                    (false, false, true) => {
                        pasted = self.with_display(&command_id, |it, size| it.paste(size, &data));
                        Input::Keys(pasted.as_bytes())
                    }
                };
                self.send(command_id, input)?;
            }
            Request::Keys { keys, command_id } => {
                let keys = self.with_display(&command_id, |it, size| it.keys(size, keys));
                for key in keys.map_err(Error::UnknownKey)? {
                    self.send(command_id.clone(), Input::Keys(key.as_bytes()))?;
                }
            }
            Request::Screen {
                pattern,
                still_ms,
                timeout_ms,
                command_id,
            } => {
                if let Some(name) = command_id.as_ref().filter(|it| self.id_of(it).is_none()) {
                    return Err(Rejection::not_running(name));
                }
                let Some(job) = self.job_of(&command_id) else {
                    return self.screen.ask(pattern, still_ms, timeout_ms);
                };
                job.screen.job = command_id;
                job.screen.ask(pattern, still_ms, timeout_ms)?;
            }
            Request::Resize { cols, rows } => self.resize(cols, rows)?,
            Request::Interrupt { command_id: None } => self.shell.interrupt(),
            Request::Interrupt {
                command_id: Some(name),
            } => self.interrupt(&name),
            Request::Close => self.close(),
            Request::Ping => {}
        }
        Ok(())
    }

    fn check_unused(&self, name: &str) -> Result<(), Rejection> {
        if self.id_of(name).is_some() || self.calls.has(name) || self.batch_of(name).is_some() {
            let cause = format!("the commandId {name:?} is still in use");
            return Err(Rejection::new(ErrorCode::DuplicateCommandId, cause));
        }
        Ok(())
    }

    fn start(&mut self, new: NewCommand) -> Result<(), Rejection> {
        let id = match new.place {
            Place::Detached if new.name.is_none() => {
                let cause = "`detach` needs a `commandId`, to tell the job's token";
                return Err(Rejection::bad_message(cause));
            }
            Place::Detached => self.open_job(Origin::Detach(new.command, JobToken::new()))?,
            Place::Background => self.open_job(Origin::Background(new.command))?,
            Place::Foreground => {
                let id = self.shell.handle().submit(new.command, false)?.id;
                self.unfinished += 1;
                id
            }
        };
        self.remember(id, new.name, new.reports_running);
        Ok(())
    }

    fn start_batch(
        &mut self,
        name: String,
        commands: Vec<Request>,
        keep_going: bool,
    ) -> Result<(), Rejection> {
        let commands = commands.into_iter().map(NewCommand::of);
        let commands = commands.collect::<Result<Vec<_>, _>>()?;
        if commands.is_empty() || commands.iter().any(|new| new.place != Place::Foreground) {
            return Err(Rejection::bad_message(
                "a batch holds at least one command, and no job",
            ));
        }
        let mut names = HashSet::from([&name]);
        for own in commands.iter().filter_map(|new| new.name.as_ref()) {
            self.check_unused(own).map_err(|_| used_twice(own))?;
            names
                .insert(own)
                .then_some(())
                .ok_or_else(|| used_twice(own))?;
        }
        let (commands, reports): (Vec<_>, Vec<_>) = (commands.into_iter())
            .map(|new| (new.command, (new.name, new.reports_running)))
            .unzip();
        let batch = Batch::new(commands).keep_going(keep_going);
        let handles = self.shell.handle().submit_batch(batch, false)?;
        let ids: Vec<_> = handles.iter().map(|command| command.id).collect();
        for (&id, (name, reports_running)) in ids.iter().zip(reports) {
            self.remember(id, name, reports_running);
        }
        self.unfinished += ids.len();
        self.batches.push((name, ids));
        Ok(())
    }

    fn batch_of(&self, name: &str) -> Option<&[CommandId]> {
        let (_, ids) = self.batches.iter().find(|(used, _)| used == name)?;
        Some(ids)
    }

    fn remember(&mut self, id: CommandId, name: Option<String>, reports_running: bool) {
        self.reports_running.extend(reports_running.then_some(id));
        self.names.extend(name.map(|name| (id, name)));
    }

    fn open_job(&mut self, origin: Origin) -> crate::Result<CommandId> {
        let token = origin.token().cloned();
        let id = self.shell.handle().open_job_for_events(origin)?;
        self.jobs.entry(id).or_default().token = token;
        Ok(id)
    }

    fn resize(&mut self, cols: u16, rows: u16) -> crate::Result<()> {
        self.size = Size::new(cols, rows);
        self.screen.display.resize(self.size);
        for job in self.jobs.values_mut() {
            job.screen.display.resize(self.size);
        }
        self.shell.resize(cols, rows)
    }

    /// An unknown name is no error, since the command's end and this request may have crossed.
    fn interrupt(&mut self, name: &str) {
        // An interrupt of any command of a batch stops all of it.
        if let Some(id) = self
            .id_of(name)
            .or_else(|| self.batch_of(name)?.first().copied())
        {
            (self.shell.handle().driver).with(|driver, now| driver.interrupt(now, id));
        }
        self.calls.cancel(name);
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
            return ask(&mut job.screen.display, size);
        }
        match self.is_screen_stale() {
            true => ask(&mut Display::default(), self.size),
            false => ask(&mut self.screen.display, self.size),
        }
    }

    fn send(&self, name: Option<String>, input: Input<'_>) -> Result<(), Rejection> {
        let handle = self.shell.handle();
        let result = match name {
            None => handle.send(input),
            Some(name) => {
                let id = self.id_of(&name).ok_or(Rejection::not_running(&name))?;
                handle
                    .driver
                    .with(|driver, now| driver.send_to(now, id, input))
            }
        };
        result.map_err(Rejection::from)
    }
}

/// This ends the batch, so it cannot have the code `duplicate-command-id`, which ends nothing.
fn used_twice(name: &str) -> Rejection {
    Rejection::bad_message(format!(
        "the commandId {name:?} in the batch is in use already"
    ))
}

/// What a `command` message asks for.
struct NewCommand {
    command: Command,
    name: Option<String>,
    reports_running: bool,
    place: Place,
}

#[derive(PartialEq)]
enum Place {
    Foreground,
    Background,
    Detached,
}

impl NewCommand {
    fn of(request: Request) -> Result<Self, Rejection> {
        let Request::Command {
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
            separate_stderr,
            user,
        } = request
        else {
            return Err(Rejection::bad_message("a batch holds only commands"));
        };
        let mut command = Command::new(command)
            .scoped_options(scoped_options)
            .terminal(terminal);
        command = command.separate_stderr(separate_stderr);
        command = cwd.into_iter().fold(command, Command::cwd);
        command = stdin.into_iter().fold(command, Command::stdin);
        command = user.into_iter().fold(command, Command::user);
        for (name, value) in env.into_iter().flatten() {
            command = command.env(name, value);
        }
        command.timeout = timeout_ms.map(Duration::from_millis);
        command.queue_timeout = queue_timeout_ms.map(Duration::from_millis);
        Ok(Self {
            command,
            name: command_id,
            reports_running: report_running,
            place: match (detach, background) {
                (true, _) => Place::Detached,
                (false, true) => Place::Background,
                (false, false) => Place::Foreground,
            },
        })
    }
}
