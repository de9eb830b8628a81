//! Sends bytes to a file on the shell's machine, which replaces the old file once they are verified.
//!
//! The bytes are the standard input of a request, and a trailer with their size and checksum ends
//! them. A small upload is that one request and nothing else. A large one first asks where the file
//! goes, so that a refusal comes before the bytes do.
//!
//! A request holds the shell. So when another command waits, the session ends the input with a
//! trailer that says `pause`, and a later request goes on where that one stopped. A checked link cannot
//! stream at all, so there every piece ends with a pause.

use std::ffi::OsStr;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;

use super::Transfer;
use super::checksum::Checksum;
use super::request::{Pending, Requests, Route};
use crate::adapter::handle::Handle;
use crate::adapter::io::Source;
use crate::marker::path_from_bytes;
use crate::{Command, InputStream, Outcome, Result, TransferErrorKind as Kind};

/// How many bytes are read from the source at once. An upload that is smaller is a single request.
pub(crate) const CHUNK: usize = 768 * 1024;
/// The length of a trailer, which `files.sh` relies on.
const TRAILER: usize = 128;
/// On a checked link, pieces start this small and grow while requests take less than `QUICK`.
const SMALLEST_PIECE: usize = 12 * 1024;
const QUICK: Duration = Duration::from_millis(500);
/// A serial line takes this long for the chunks that can be on their way at once.
const SLOWEST_LINK: Duration = Duration::from_secs(200);

/// The next bytes of an upload.
pub(crate) struct Chunk {
    pub(crate) bytes: Bytes,
    pub(crate) is_last: bool,
}

/// Where the bytes of an upload come from.
pub(crate) trait Chunks {
    async fn next(&mut self) -> Result<Chunk>;
}

/// The chunks of a caller's reader.
pub(crate) struct Reader<S>(pub(crate) S);

impl<S: Source> Chunks for Reader<S> {
    async fn next(&mut self) -> Result<Chunk> {
        let bytes = Bytes::from(self.0.take(CHUNK as u64).await?);
        let is_last = bytes.len() < CHUNK;
        Ok(Chunk { bytes, is_last })
    }
}

/// Uploads all of `source`. If the path is a folder and there is a `name`, it goes there by that name.
pub(super) async fn upload(
    shell: &Handle,
    mut source: impl Chunks,
    transfer: Transfer<'_>,
    name: Option<&OsStr>,
) -> Result<u64> {
    let mut upload = Upload {
        requests: Requests::new(shell, &transfer)?,
        transfer,
        name: name.unwrap_or_default().as_encoded_bytes().to_vec(),
        id: uuid::Uuid::new_v4().simple().to_string(),
        // Which of the two the other machine can compute is not known yet.
        checksums: vec![Checksum::cksum(), Checksum::md5()],
        sent: 0,
        reported: 0,
        partial: None,
        has_paused: false,
        current: None,
    };
    upload.report(0);
    let is_checked = shell.driver.with(|driver, _| driver.options.checked);
    let mut chunk = source.next().await?;
    if !chunk.is_last || (is_checked && chunk.bytes.len() > SMALLEST_PIECE) {
        upload.prepare().await?;
    }
    let mut piece = SMALLEST_PIECE;
    loop {
        match is_checked {
            true => upload.send_in_pieces(&mut chunk, &mut piece).await?,
            false => upload.stream(&chunk).await?,
        }
        if chunk.is_last {
            break;
        }
        chunk = source.next().await?;
    }
    upload.partial = None;
    Ok(upload.sent)
}

struct Upload<'a, 't> {
    requests: Requests<'a>,
    transfer: Transfer<'t>,
    name: Vec<u8>,
    /// Marks the trailers, so that the end of a cut-off file is not taken for one.
    id: String,
    checksums: Vec<Checksum>,
    sent: u64,
    /// How many bytes were last reported as progress.
    reported: u64,
    /// The file on the other machine that holds the bytes during a pause. Dropping the upload removes it.
    partial: Option<Vec<u8>>,
    has_paused: bool,
    /// The request that is taking the bytes, and its input.
    current: Option<(Pending, InputStream)>,
}

impl Upload<'_, '_> {
    fn report(&mut self, done: u64) {
        self.reported = self.reported.max(done);
        (self.transfer.on_progress)(self.reported, self.transfer.size);
    }

    fn kind(&self) -> &'static [u8] {
        match self.transfer.is_recursive {
            true => b"folder",
            false => b"file",
        }
    }

    /// Checks the target, and fixes its path for all later requests.
    async fn prepare(&mut self) -> Result<()> {
        let arguments = [&self.name, self.kind()];
        let prepare = (self.requests).command(Route::InReply, "files_prepare", &arguments);
        let outcome = self.requests.run(prepare).await?;
        let ([tool, path, folder], _) = self.requests.fields(&outcome)?;
        self.checksums = vec![Checksum::of_tool(tool)];
        (self.requests.path, self.name) = (path.to_vec(), Vec::new());
        self.partial = Some([folder, b"/.exitmark-", self.id.as_bytes()].concat());
        Ok(())
    }

    /// A request that takes the next bytes from its standard input.
    fn receive(&self) -> Command {
        let mode = (self.transfer.mode.unwrap_or(0o666) & 0o777).to_string();
        let kib = (self.transfer.size.unwrap_or(self.sent) / 1024).to_string();
        let arguments: [&[u8]; 7] = [
            &self.name,
            self.kind(),
            mode.as_bytes(),
            self.id.as_bytes(),
            self.partial.as_deref().unwrap_or_default(),
            if self.has_paused { b"later" } else { b"first" },
            kib.as_bytes(),
        ];
        let receive = (self.requests).command(Route::InReply, "files_receive", &arguments);
        receive.timeout(self.requests.time_for(self.sent))
    }

    /// Counts the next bytes, and gives the trailer that would follow them.
    fn count(&mut self, bytes: &[u8], is_last: bool) -> Result<Bytes> {
        self.sent += bytes.len() as u64;
        (self.checksums.iter_mut()).for_each(|checksum| checksum.update(bytes));
        match self.transfer.size {
            Some(size) if self.sent > size || (is_last && self.sent < size) => {
                let cause = format!("the source does not have the {size} bytes that it should");
                Err(self.requests.error(Kind::Changed, &cause))
            }
            _ => Ok(self.trailer(is_last)),
        }
    }

    fn trailer(&self, is_last: bool) -> Bytes {
        let verb = if is_last { "end" } else { "pause" };
        let checksums: Vec<_> = self.checksums.iter().map(Checksum::text).collect();
        let text = format!("{} {verb} {} {}", self.id, self.sent, checksums.join(" "));
        format!("{text:TRAILER$}").into()
    }

    /// Adds a chunk to the current request's input, or to a new request's, and waits until the link has
    /// taken it. After the last chunk, it waits for the result.
    async fn stream(&mut self, chunk: &Chunk) -> Result<()> {
        let trailer = self.count(&chunk.bytes, chunk.is_last)?;
        let add =
            |input: &InputStream| input.push_with_ending(chunk.bytes.clone(), trailer.clone());
        if !self.current.as_ref().is_some_and(|(_, input)| add(input)) {
            self.await_end(false).await?;
            let input = InputStream::new();
            add(&input);
            let request = self.requests.submit(self.receive().stdin_stream(&input))?;
            self.current = Some((request, input));
        }
        if let Some((_, input)) = self.current.as_ref().filter(|_| chunk.is_last) {
            input.end_early();
        }
        self.await_link(chunk.is_last).await?;
        match chunk.is_last {
            true => self.await_end(true).await?,
            // The time that the source takes is not the shell's.
            false => self.restart_timeout(Duration::MAX),
        }
        Ok(())
    }

    /// Reports progress until the link has taken all of the current input.
    async fn await_link(&mut self, is_last: bool) -> Result<()> {
        let mut unread = usize::MAX;
        while unread > 0 {
            self.restart_timeout(self.requests.time_for(0).saturating_add(SLOWEST_LINK));
            let Some((request, input)) = &self.current else {
                break;
            };
            let ending = {
                let mut outcome = pin!(request.0.outcome());
                poll_fn(|cx| match input.poll_unread(cx) {
                    less if less < unread => {
                        unread = less;
                        Poll::Ready(None)
                    }
                    _ => outcome.as_mut().poll(cx).map(Some),
                })
                .await
            };
            if let Some(outcome) = ending {
                self.current = None;
                self.on_ended(&outcome?, is_last)?;
                unread = 0;
            }
            if unread < CHUNK {
                self.report(self.sent - self.sent.min(unread as u64));
            }
        }
        Ok(())
    }

    /// Waits for the end of the current request, whose input is complete.
    async fn await_end(&mut self, is_last: bool) -> Result<()> {
        let time = self.requests.time_for(self.sent);
        self.restart_timeout(time.saturating_add(SLOWEST_LINK));
        let Some((request, _)) = self.current.take() else {
            return Ok(());
        };
        self.on_ended(&request.0.outcome().await?, is_last)
    }

    fn restart_timeout(&self, timeout: Duration) {
        if let Some((request, _)) = &self.current {
            self.requests.restart_timeout(request, timeout);
        }
    }

    /// Sends a chunk as the whole input of one request after another.
    async fn send_in_pieces(&mut self, chunk: &mut Chunk, piece: &mut usize) -> Result<()> {
        loop {
            let bytes = chunk.bytes.split_to(chunk.bytes.len().min(*piece));
            let is_last = chunk.is_last && chunk.bytes.is_empty();
            let trailer = self.count(&bytes, is_last)?;
            let receive = self.receive().stdin([bytes, trailer].concat());
            let outcome = self.requests.run(receive).await?;
            self.on_ended(&outcome, is_last)?;
            self.report(self.sent);
            if outcome.duration() < QUICK {
                *piece = CHUNK.min(*piece * 4);
            }
            if chunk.bytes.is_empty() {
                return Ok(());
            }
        }
    }

    fn on_ended(&mut self, outcome: &Outcome, is_last: bool) -> Result<()> {
        // A reply that the file is in place holds even if the link has ended since.
        match self.requests.parse(outcome.bytes()) {
            Ok(([b"end"], _)) if is_last => return Ok(()),
            Ok(([b"pause"], _)) if !is_last => self.has_paused = true,
            other => {
                self.requests.check_ended(outcome)?;
                return Err(other.err().unwrap_or_else(|| self.requests.damaged()));
            }
        }
        Ok(())
    }
}

impl Drop for Upload<'_, '_> {
    fn drop(&mut self) {
        // An input that ends without a trailer makes the helper drop what it has got.
        if let Some((_, input)) = self.current.take() {
            input.finish();
        }
        let Some(partial) = self.partial.take() else {
            return;
        };
        let shell = self.requests.shell;
        // The helper removes the file when the shell ends, but a local helper may be killed first.
        if shell.driver.with(|driver, _| driver.session.is_local()) {
            let _ = std::fs::remove_file(path_from_bytes(partial.clone()));
        }
        let discard = (self.requests).command_for(&partial, Route::InReply, "files_discard", &[]);
        // Whatever made the upload wait too long must not keep it from cleaning up.
        let _ = shell.submit(discard.queue_timeout(Duration::MAX), false);
    }
}
