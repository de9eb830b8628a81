//! Turns a shell's events into replies for the client.

use super::NamedShell;
use super::output::if_stderr;
use crate::protocol::errors::{self, Rejection};
use crate::protocol::{ErrorCode, Reply};
use crate::screen::Display;
use crate::{CommandId, Event, JobToken, Status, Stream};

impl NamedShell {
    pub(super) fn on_event(&mut self, event: Event) {
        match event {
            Event::Screen { id, stream, bytes } => {
                if self.is_watched {
                    self.print(id, stream, &bytes);
                }
                self.screen.display.push(bytes);
            }
            Event::Output { id, stream, bytes } => {
                if let Some(job) = self.jobs.get_mut(&id) {
                    let text = job.decoders[stream as usize].decode(&bytes);
                    job.screen.display.push(bytes);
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
                    stream: if_stderr(stream),
                });
                self.replies.extend(skipped);
            }
            Event::Started { id } => {
                self.on_start(id);
                self.report_running(id);
            }
            Event::Resumed { id } => self.report_running(id),
            Event::Ready { cwd, .. } => self.note_folder(cwd),
            Event::Finished {
                id,
                status,
                duration,
                cwd,
                interruption,
                ended_shell,
                input_unread,
            } => {
                self.note_folder(cwd);
                let Some(exit_code) = status.code() else {
                    return self.end(
                        id,
                        ErrorCode::UnknownStatus,
                        "the command ended without a status, as after `exec`",
                    );
                };
                let complete = self.forget(id).map(|command_id| Reply::CommandComplete {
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
                    input_unread,
                });
                self.replies.extend(complete);
                self.leave_batch(id);
            }
            Event::Failed { id, failure } => {
                let has_started = self.jobs.get(&id).is_some_and(|job| job.has_started);
                let code = errors::code_of(&failure, has_started);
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

    fn on_start(&mut self, id: CommandId) {
        let Some(job) = self.jobs.get_mut(&id) else {
            (self.running, self.screen.display) = (Some(id), Display::default());
            return;
        };
        job.has_started = true;
        let token = job.token.as_ref().map(JobToken::to_string);
        if let Some((job, command_id)) = token.zip(self.name_of(Some(id))) {
            (self.replies).push_back(Reply::JobStarted { command_id, job });
        }
    }

    fn report_running(&mut self, id: CommandId) {
        if let Some(command_id) = self.name_of(self.reports_running.get(&id).copied()) {
            self.replies.push_back(Reply::Running { command_id });
        }
    }

    fn note_folder(&mut self, cwd: Option<std::path::PathBuf>) {
        if let Some(cwd) = cwd {
            self.cwd = cwd.to_string_lossy().into_owned();
        }
    }

    pub(super) fn on_exit(&mut self, status: Status) {
        self.flush_all();
        self.replies.extend(self.calls.finish());
        self.replies.extend(self.screen.finish(self.size));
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

    /// Notes that a command has ended, and gives its name, which is free again.
    fn forget(&mut self, id: CommandId) -> Option<String> {
        self.flush_own(id, Stream::Stdout);
        self.flush_own(id, Stream::Stderr);
        if self.running.take_if(|running| *running == id).is_some() {
            self.replies.extend(self.screen.finish(self.size));
        }
        match self.jobs.remove(&id) {
            Some(mut job) => self.replies.extend(job.screen.finish(self.size)),
            None => self.unfinished = self.unfinished.saturating_sub(1),
        }
        if self.closes_when_idle {
            self.close_when_idle();
        }
        self.reports_running.remove(&id);
        self.names.remove(&id)
    }

    /// Reports the error with which a command ends.
    fn end(&mut self, id: CommandId, code: ErrorCode, cause: impl ToString) {
        if let Some(name) = self.forget(id) {
            self.error(Some(name), code, cause);
        }
        self.leave_batch(id);
    }

    /// Reports the end of a batch if this was the last of its commands.
    fn leave_batch(&mut self, ended: CommandId) {
        self.batches.retain_mut(|(name, ids)| {
            ids.retain(|&id| id != ended);
            if ids.is_empty() {
                let command_id = std::mem::take(name);
                self.replies.push_back(Reply::BatchComplete { command_id });
            }
            !ids.is_empty()
        });
    }

    /// Reports an error after which the command goes on.
    fn warn(&mut self, id: CommandId, code: ErrorCode, cause: &str) {
        if let Some(name) = self.name_of(Some(id)) {
            self.error(Some(name), code, cause);
        }
    }

    fn error(&mut self, command_id: Option<String>, code: ErrorCode, cause: impl ToString) {
        (self.replies).push_back(Rejection::new(code, cause).reply(command_id));
    }
}
