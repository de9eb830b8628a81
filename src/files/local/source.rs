//! Reads the source of a `put` on a thread, and hands it to the upload in chunks.

use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;

use super::pack::pack;
use super::source_file::SourceFile;
use super::worker::{Sender, Worker, in_background};
use super::{io_error_at, system, transfer_error};
use crate::files::upload::{CHUNK, Chunk, Chunks};
use crate::{Result, TransferErrorKind as Kind};

/// The bytes of a file, or a tar archive of a folder. The last chunk comes only if nothing was changed
/// while it was read.
pub(crate) struct Source {
    pub(crate) is_folder: bool,
    pub(crate) mode: Option<u32>,
    pub(crate) size: Option<u64>,
    worker: Worker<Chunk>,
}

impl Source {
    pub(crate) async fn open(path: &Path, may_be_folder: bool) -> Result<Self> {
        let path = path.to_owned();
        in_background(move || match path.is_dir() {
            true if may_be_folder => Self::of_folder(&path),
            true => Err(transfer_error(&path, Kind::IsAFolder, "it is a folder")),
            false => Self::of_file(&path),
        })
        .await
    }

    fn of_folder(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        let worker = Worker::start(move |sender| {
            let mut writer = ChunkWriter(Vec::new(), sender);
            let last = pack(&path, &mut writer).map(|()| chunk(writer.0, true));
            let _ = sender.send(last);
        })?;
        Ok(Self {
            is_folder: true,
            mode: None,
            size: None,
            worker,
        })
    }

    fn of_file(path: &Path) -> Result<Self> {
        let (file, path) = (SourceFile::open(path)?, path.to_owned());
        let metadata = file.metadata.clone();
        let worker =
            Worker::start(move |sender| drop(sender.send(send_file(file, &path, sender))))?;
        Ok(Self {
            is_folder: false,
            mode: Some(system::mode_of(&metadata)),
            // The files in /proc and /sys are small, and their sizes are wrong.
            size: Some(metadata.len()).filter(|&size| metadata.is_file() && size > 64 * 1024),
            worker,
        })
    }
}

impl Chunks for Source {
    async fn next(&mut self) -> Result<Chunk> {
        self.worker.next().await
    }
}

/// Sends all chunks of a file but the last, which it returns.
fn send_file(mut file: SourceFile, path: &Path, sender: &Sender<Chunk>) -> Result<Chunk> {
    loop {
        let mut bytes = Vec::with_capacity(CHUNK);
        let read = (&mut file).take(CHUNK as u64).read_to_end(&mut bytes);
        if read.map_err(io_error_at(path))? < CHUNK {
            return file.verify().map(|()| chunk(bytes, true));
        }
        sender.send(Ok(chunk(bytes, false)))?;
    }
}

fn chunk(bytes: Vec<u8>, is_last: bool) -> Chunk {
    let bytes = Bytes::from(bytes);
    Chunk { bytes, is_last }
}

/// Collects what is written to it, and sends each chunk that is full.
struct ChunkWriter<'a>(Vec<u8>, &'a Sender<Chunk>);

impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() == CHUNK {
            let full = std::mem::replace(&mut self.0, Vec::with_capacity(CHUNK));
            self.1.send(Ok(chunk(full, false)))?;
        }
        let count = bytes.len().min(CHUNK - self.0.len());
        self.0.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
