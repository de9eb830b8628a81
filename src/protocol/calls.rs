//! Runs the requests that are calls of the async shell: uploads, downloads, and listing or removing
//! jobs. Each is a future, which the router polls whenever the client is ready for another message.

use std::io;
use std::pin::Pin;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Waker};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::errors::Rejection;
use super::upload_buffer::UploadBuffer;
use super::{ErrorCode, Reply};
use crate::adapter::io::Sink;
use crate::session::Refusal;
use crate::tokio::Shell;
use crate::{JobToken, Transfer, files};

const MAX_CALLS: usize = 64;
/// How many bytes of uploads may wait for one shell.
const MAX_WAITING: usize = 32 << 20;
/// How many bytes of a download go in one message.
const BYTES_PER_MESSAGE: usize = 45 * 1024;

/// The calls of one shell that have not ended.
pub(super) struct Calls {
    calls: Vec<Call>,
    /// The progress and the data that transfers report before they end.
    reports: (Sender<Reply>, Receiver<Reply>),
}

struct Call {
    name: String,
    /// It gives the last reply.
    future: Pin<Box<dyn Future<Output = Result<Reply, Rejection>> + Send>>,
    kind: Kind,
}

enum Kind {
    Upload(UploadBuffer),
    Download,
    /// A single step, which an interrupt leaves to finish.
    Step,
}

/// Sends the replies of one transfer.
#[derive(Clone)]
struct Reporter {
    name: String,
    replies: Sender<Reply>,
}

impl Calls {
    pub(super) fn new() -> Self {
        Self {
            calls: Vec::new(),
            reports: channel(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.calls.iter().any(|call| call.name == name)
    }

    pub(super) fn remove_job(
        &mut self,
        shell: &Shell,
        name: String,
        token: JobToken,
    ) -> Result<(), Rejection> {
        let (shell, command_id) = (shell.clone(), name.clone());
        self.add(name, Kind::Step, async move {
            shell.remove_job(&token).await?;
            Ok(Reply::JobRemoved { command_id })
        })
    }

    pub(super) fn list_jobs(&mut self, shell: &Shell, name: String) -> Result<(), Rejection> {
        let (shell, command_id) = (shell.clone(), name.clone());
        self.add(name, Kind::Step, async move {
            let jobs = shell.jobs().await?.iter().map(Into::into).collect();
            Ok(Reply::JobList { command_id, jobs })
        })
    }

    pub(super) fn upload(
        &mut self,
        shell: &Shell,
        name: String,
        file: Transfer<'static>,
        data: &str,
        more: bool,
    ) -> Result<(), Rejection> {
        let buffer = UploadBuffer::default();
        self.check_room(data)?;
        buffer.append(0, data, more)?;
        let (shell, reporter) = (shell.clone(), self.reporter(&name));
        self.add(name, Kind::Upload(buffer.clone()), async move {
            let result = files::upload(shell.handle(), buffer, reporter.follow(file)).await;
            reporter.last_reply(result)
        })
    }

    /// Adds to an upload. If the bytes cannot be taken, the upload fails.
    pub(super) fn continue_upload(
        &mut self,
        name: &str,
        offset: u64,
        data: &str,
        more: bool,
    ) -> Result<(), Rejection> {
        let room = self.check_room(data);
        let call = self.calls.iter_mut().find(|call| call.name == name);
        let call = call.ok_or_else(|| Rejection::not_running(name))?;
        let Some(buffer) = call.buffer().filter(|buffer| !buffer.is_ended()) else {
            let cause = format!("{name:?} is no upload that waits for more");
            return Err(Rejection::new(ErrorCode::NotRunning, cause));
        };
        if let Err(rejection) = room.and_then(|()| buffer.append(offset, data, more)) {
            call.fail(rejection);
        }
        Ok(())
    }

    pub(super) fn download(
        &mut self,
        shell: &Shell,
        name: String,
        file: Transfer<'static>,
    ) -> Result<(), Rejection> {
        let (shell, reporter) = (shell.clone(), self.reporter(&name));
        self.add(name, Kind::Download, async move {
            let file = reporter.follow(file);
            let result = files::download(shell.handle(), file, reporter.clone()).await;
            reporter.last_reply(result)
        })
    }

    /// Stops the transfer with this name, if there is one.
    pub(super) fn cancel(&mut self, name: &str) {
        let is_it = |call: &&mut Call| !matches!(call.kind, Kind::Step) && call.name == name;
        if let Some(call) = self.calls.iter_mut().find(is_it) {
            call.fail(Rejection::new(
                ErrorCode::Cancelled,
                "the transfer was interrupted",
            ));
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Vec<Reply> {
        let mut last_replies = Vec::new();
        self.calls.retain_mut(|call| {
            let Poll::Ready(result) = call.future.as_mut().poll(cx) else {
                return true;
            };
            last_replies.push(result.unwrap_or_else(|it| it.reply(Some(call.name.clone()))));
            false
        });
        self.reports.1.try_iter().chain(last_replies).collect()
    }

    /// Ends every call, since the shell has ended.
    pub(super) fn finish(&mut self) -> Vec<Reply> {
        let mut replies = self.poll(&mut Context::from_waker(Waker::noop()));
        replies.extend(self.calls.drain(..).map(|call| {
            let rejection = match call.kind {
                Kind::Step => Rejection::new(ErrorCode::UnknownStatus, "the shell has ended"),
                _ => Rejection::of_transfer(Refusal::Closed.into()),
            };
            rejection.reply(Some(call.name))
        }));
        replies
    }

    fn add(
        &mut self,
        name: String,
        kind: Kind,
        future: impl Future<Output = Result<Reply, Rejection>> + Send + 'static,
    ) -> Result<(), Rejection> {
        if self.calls.len() >= MAX_CALLS {
            let cause = format!("{MAX_CALLS} transfers and requests about jobs are under way");
            return Err(Rejection::new(ErrorCode::QueueFull, cause));
        }
        let future = Box::pin(future);
        let mut call = Call { name, future, kind };
        // The first poll queues the call's first command, so it keeps its place among the client's.
        let mut cx = Context::from_waker(Waker::noop());
        if let Poll::Ready(result) = call.future.as_mut().poll(&mut cx) {
            call.future = Box::pin(std::future::ready(result));
        }
        self.calls.push(call);
        Ok(())
    }

    fn check_room(&self, base64: &str) -> Result<(), Rejection> {
        let buffers = self.calls.iter().filter_map(Call::buffer);
        if buffers.map(UploadBuffer::waiting).sum::<usize>() + base64.len() / 4 * 3 > MAX_WAITING {
            let cause = format!(
                "over {MAX_WAITING} bytes of uploads would wait; send more only as `progress` grows"
            );
            return Err(Rejection::new(ErrorCode::TooLarge, cause));
        }
        Ok(())
    }

    fn reporter(&self, name: &str) -> Reporter {
        let (name, replies) = (name.to_owned(), self.reports.0.clone());
        Reporter { name, replies }
    }
}

impl Call {
    fn buffer(&self) -> Option<&UploadBuffer> {
        match &self.kind {
            Kind::Upload(buffer) => Some(buffer),
            _ => None,
        }
    }

    /// Drops the work. It then counts as a step, so that a later interrupt cannot hide this cause.
    fn fail(&mut self, rejection: Rejection) {
        (self.future, self.kind) = (Box::pin(std::future::ready(Err(rejection))), Kind::Step);
    }
}

impl Reporter {
    fn send(&self, reply: impl FnOnce(String) -> Reply) {
        // The receiver outlives every call.
        let _ = self.replies.send(reply(self.name.clone()));
    }

    /// Has a transfer report its progress to the client.
    fn follow(&self, file: Transfer<'static>) -> Transfer<'static> {
        let reporter = self.clone();
        file.on_progress(move |bytes, size| {
            reporter.send(|command_id| Reply::Progress {
                command_id,
                bytes,
                size,
            });
        })
    }

    fn last_reply(self, result: crate::Result<u64>) -> Result<Reply, Rejection> {
        let (command_id, size) = (self.name, result.map_err(Rejection::of_transfer)?);
        Ok(Reply::TransferComplete { command_id, size })
    }
}

impl Sink for Reporter {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for part in bytes.chunks(BYTES_PER_MESSAGE) {
            let data = STANDARD.encode(part);
            self.send(|command_id| Reply::DownloadData { command_id, data });
        }
        Ok(bytes.len())
    }

    /// Yields once. The future is not polled again until the client has read what was written.
    async fn flush(&mut self) -> io::Result<()> {
        let mut has_yielded = false;
        std::future::poll_fn(|cx| match std::mem::replace(&mut has_yielded, true) {
            true => Poll::Ready(Ok(())),
            false => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        })
        .await
    }
}
