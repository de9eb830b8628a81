//! The requests that are calls of the async shell: uploads, downloads and removals of jobs.

use std::io;
use std::pin::Pin;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Waker};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::inbox::Inbox;
use super::{ErrorCode, Fault, Reply, faults};
use crate::adapter::io::Sink;
use crate::files;
use crate::tokio::Shell;
use crate::{JobToken, Transfer};

const MAX_CHORES: usize = 64;
/// How many bytes of uploads may wait for one shell.
const MAX_WAITING: usize = 32 << 20;
/// How many bytes of a download go in one message.
const MESSAGE: usize = 45 * 1024;

/// Gives the last reply of a chore.
type Call = Pin<Box<dyn Future<Output = Result<Reply, Fault>> + Send>>;

pub(super) struct Chores {
    chores: Vec<Chore>,
    /// What they tell on their way.
    outbox: (Sender<Reply>, Receiver<Reply>),
}

struct Chore {
    name: String,
    call: Call,
    /// Only an upload has one.
    inbox: Option<Inbox>,
    is_transfer: bool,
}

/// Where one transfer's replies go.
#[derive(Clone)]
struct Outbox(String, Sender<Reply>);

impl Chores {
    pub(super) fn new() -> Self {
        Self {
            chores: Vec::new(),
            outbox: channel(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.chores.is_empty()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.chores.iter().any(|chore| chore.name == name)
    }

    pub(super) fn remove_job(
        &mut self,
        shell: &Shell,
        name: String,
        token: JobToken,
    ) -> Result<(), Fault> {
        let (shell, command_id) = (shell.clone(), name.clone());
        let call = Box::pin(async move {
            shell.remove_job(&token).await.map_err(faults::refusal)?;
            Ok(Reply::JobRemoved { command_id })
        });
        self.add(Chore {
            name,
            call,
            inbox: None,
            is_transfer: false,
        })
    }

    pub(super) fn list_jobs(&mut self, shell: &Shell, name: String) -> Result<(), Fault> {
        let (shell, command_id) = (shell.clone(), name.clone());
        let call = Box::pin(async move {
            let jobs = shell.jobs().await.map_err(faults::refusal)?;
            let jobs = jobs.iter().map(Into::into).collect();
            Ok(Reply::JobList { command_id, jobs })
        });
        self.add(Chore {
            name,
            call,
            inbox: None,
            is_transfer: false,
        })
    }

    pub(super) fn upload(
        &mut self,
        shell: &Shell,
        name: String,
        path: String,
        data: &str,
        more: bool,
    ) -> Result<(), Fault> {
        let inbox = Inbox::default();
        self.check_room(data)?;
        inbox.put(0, data, more)?;
        let (shell, source, outbox) = (shell.clone(), inbox.clone(), self.outbox(&name));
        let call = Box::pin(async move {
            let result = files::upload(shell.handle(), source, outbox.transfer(path)).await;
            outbox.ending(result)
        });
        self.add(Chore {
            name,
            call,
            inbox: Some(inbox),
            is_transfer: true,
        })
    }

    /// Adds to an upload. If the bytes cannot be taken, the upload fails.
    pub(super) fn go_on(
        &mut self,
        name: &str,
        offset: u64,
        data: &str,
        more: bool,
    ) -> Result<(), Fault> {
        let room = self.check_room(data);
        let chore = self.chores.iter_mut().find(|chore| chore.name == name);
        let chore = chore.ok_or_else(|| faults::not_running(name))?;
        let inbox = chore.inbox.as_ref().filter(|inbox| !inbox.is_ended());
        let cause = format!("{name:?} is no upload that waits for more");
        let inbox = inbox.ok_or((ErrorCode::NotRunning, cause))?;
        if let Err(fault) = room.and_then(|()| inbox.put(offset, data, more)) {
            chore.fail(fault);
        }
        Ok(())
    }

    pub(super) fn download(
        &mut self,
        shell: &Shell,
        name: String,
        path: String,
    ) -> Result<(), Fault> {
        let (shell, outbox) = (shell.clone(), self.outbox(&name));
        let call = Box::pin(async move {
            let result =
                files::download(shell.handle(), outbox.transfer(path), outbox.clone()).await;
            outbox.ending(result)
        });
        self.add(Chore {
            name,
            call,
            inbox: None,
            is_transfer: true,
        })
    }

    /// Stops a transfer. A removal is one step, which is left to finish.
    pub(super) fn cancel(&mut self, name: &str) {
        let is_it = |chore: &&mut Chore| chore.is_transfer && chore.name == name;
        if let Some(chore) = self.chores.iter_mut().find(is_it) {
            chore.fail((ErrorCode::Cancelled, "the transfer was interrupted".into()));
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Vec<Reply> {
        let mut endings = Vec::new();
        self.chores.retain_mut(|chore| {
            let Poll::Ready(result) = chore.call.as_mut().poll(cx) else {
                return true;
            };
            let error = |fault| Reply::error(Some(chore.name.clone()), fault);
            endings.push(result.unwrap_or_else(error));
            false
        });
        self.outbox.1.try_iter().chain(endings).collect()
    }

    /// Ends them all, since the shell has.
    pub(super) fn finish(&mut self) -> Vec<Reply> {
        let mut replies = self.poll(&mut Context::from_waker(Waker::noop()));
        replies.extend(self.chores.drain(..).map(|chore| {
            let code = match chore.is_transfer {
                true => ErrorCode::TransferFailed,
                false => ErrorCode::UnknownStatus,
            };
            Reply::error(Some(chore.name), (code, "the shell has ended".into()))
        }));
        replies
    }

    fn add(&mut self, mut chore: Chore) -> Result<(), Fault> {
        if self.chores.len() >= MAX_CHORES {
            let cause = format!("{MAX_CHORES} transfers and removals are under way");
            return Err((ErrorCode::QueueFull, cause));
        }
        // This queues its first step, in its turn among the client's commands.
        let mut unheard = Context::from_waker(Waker::noop());
        if let Poll::Ready(result) = chore.call.as_mut().poll(&mut unheard) {
            chore.call = Box::pin(std::future::ready(result));
        }
        self.chores.push(chore);
        Ok(())
    }

    fn check_room(&self, base64: &str) -> Result<(), Fault> {
        let inboxes = self.chores.iter().filter_map(|chore| chore.inbox.as_ref());
        if inboxes.map(Inbox::waiting).sum::<usize>() + base64.len() / 4 * 3 > MAX_WAITING {
            let cause = format!("over {MAX_WAITING} bytes of uploads would wait; mind `progress`");
            return Err((ErrorCode::TooLarge, cause));
        }
        Ok(())
    }

    fn outbox(&self, name: &str) -> Outbox {
        Outbox(name.to_owned(), self.outbox.0.clone())
    }
}

impl Chore {
    fn fail(&mut self, fault: Fault) {
        (self.call, self.inbox) = (Box::pin(std::future::ready(Err(fault))), None);
        // A later interrupt must not hide this cause.
        self.is_transfer = false;
    }
}

impl Outbox {
    fn tell(&self, reply: impl FnOnce(String) -> Reply) {
        // The receiver outlives every call.
        let _ = self.1.send(reply(self.0.clone()));
    }

    fn transfer(&self, path: String) -> Transfer<'_> {
        Transfer::new(path).on_progress(|bytes, size| {
            self.tell(|command_id| Reply::Progress {
                command_id,
                bytes,
                size,
            });
        })
    }

    fn ending(self, result: crate::Result<u64>) -> Result<Reply, Fault> {
        let size = result.map_err(|error| (ErrorCode::TransferFailed, error.to_string()))?;
        let command_id = self.0;
        Ok(Reply::TransferComplete { command_id, size })
    }
}

impl Sink for Outbox {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for part in bytes.chunks(MESSAGE) {
            let data = STANDARD.encode(part);
            self.tell(|command_id| Reply::DownloadData { command_id, data });
        }
        Ok(bytes.len())
    }

    async fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
