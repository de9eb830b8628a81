//! Fetches a folder from the shell's machine, as one tar archive with one checksum.
//!
//! The archive is kept in a local file until it is verified, so an attempt that fails can be repeated.

use super::Transfer;
use super::checksum::Checksum;
use super::download::{ATTEMPTS, has_passed_byte_test, opening_route};
use super::local::Spool;
use super::request::{Pending, Requests, Route};
use crate::adapter::handle::Handle;
use crate::adapter::io::Sink;
use crate::{Result, Stream, TransferErrorKind as Kind, Update};

/// How much of the end of a stream is searched for the reply.
const LONGEST_REPLY: usize = 64 * 1024;
/// Bytes are collected into writes that grow between these sizes. Each write is reported as progress.
const SMALLEST_WRITE: u64 = 64 * 1024;
const LARGEST_WRITE: u64 = 1 << 20;

/// Writes a tar archive of a folder's content to `sink`, once all of it is verified.
pub(super) async fn download_archive(
    shell: &Handle,
    transfer: &mut Transfer<'_>,
    mut sink: impl Sink,
) -> Result<u64> {
    let mut archive = Spool::near(std::env::temp_dir()).await?;
    let size = download_folder(shell, transfer, &mut archive).await?;
    archive.copy_to(&mut sink).await?;
    Ok(size)
}

/// Writes a verified tar archive of a folder's content to `archive`.
pub(super) async fn download_folder(
    shell: &Handle,
    transfer: &mut Transfer<'_>,
    archive: &mut Spool,
) -> Result<u64> {
    let mut requests = Requests::new(shell, transfer)?;
    let open = requests.command(opening_route(shell), "files_open_folder", &[]);
    let opened = requests.run(open).await?;
    let ([tool, path], _) = requests.fields(&opened)?;
    requests.path = path.to_vec();
    let separator = uuid::Uuid::new_v4().simple().to_string();
    for attempt in 0..ATTEMPTS {
        let route = match attempt == 0 && has_passed_byte_test(&opened) {
            true => Route::Raw,
            false => Route::BeforeReply(&separator),
        };
        let checksum = Checksum::of_tool(tool);
        if let Some(size) = fetch_archive(&requests, route, checksum, transfer, archive).await? {
            return Ok(size);
        }
        archive.clear().await?;
    }
    Err(requests.error(Kind::Damaged, "the link keeps damaging it"))
}

/// Fetches the archive once. It gives the size, or `None` if the archive has arrived damaged.
async fn fetch_archive(
    requests: &Requests<'_>,
    route: Route<'_>,
    mut checksum: Checksum,
    transfer: &mut Transfer<'_>,
    archive: &mut Spool,
) -> Result<Option<u64>> {
    let read = requests.command(route, "files_read_folder", &[]);
    let request = StopOnDrop(Pending(requests.shell.submit(read, true)?));
    let (mut size, mut unwritten, mut reply) = (0, Vec::new(), Vec::new());
    (transfer.on_progress)(0, None);
    loop {
        match request.0.0.next_update().await? {
            Update::Output(Stream::Stderr, bytes) => unwritten.extend_from_slice(&bytes),
            Update::Output(_, bytes) => reply.extend_from_slice(&bytes),
            Update::Finished(outcome) => break requests.check_ended(&outcome)?,
            Update::TimedOut => {
                return Err(requests.error(Kind::Other, "the shell took too long over it"));
            }
            _ => continue,
        }
        if reply.len() > 2 * LONGEST_REPLY {
            let older = reply.drain(..reply.len() - LONGEST_REPLY);
            unwritten.extend(older.filter(|_| route != Route::Raw));
        }
        if unwritten.len() as u64 >= (size / 4).clamp(SMALLEST_WRITE, LARGEST_WRITE) {
            size += unwritten.len() as u64;
            checksum.update(&unwritten);
            archive.append(std::mem::take(&mut unwritten)).await?;
            (transfer.on_progress)(size, None);
            requests.restart_timeout(&request.0, requests.time_for(size.min(200 << 20)));
        }
    }
    if let Route::BeforeReply(separator) = route
        && let Some(end) = memchr::memmem::rfind(&reply, separator.as_bytes())
    {
        unwritten.extend(reply.drain(..end));
        reply.drain(..separator.len());
    }
    let ([sum], _) = requests.parse(&reply)?;
    size += unwritten.len() as u64;
    checksum.update(&unwritten);
    archive.append(unwritten).await?;
    (transfer.on_progress)(size, None);
    Ok((checksum.text().as_bytes() == sum).then_some(size))
}

/// A request that only reads, and may take long, so it is interrupted when it is given up.
struct StopOnDrop(Pending);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.0.interrupt();
    }
}
