//! Keeps a downloaded archive in a file without a name, until it has been verified.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::unpack::unpack;
use super::worker::{in_background, to_the_end};
use super::{folder_of, io_error_at, transfer_error};
use crate::adapter::io::Sink;
use crate::{Result, TransferErrorKind as Kind};

/// How many bytes are read back at once.
const PIECE: u64 = 1 << 20;

pub(crate) struct Spool {
    /// The path that errors name.
    path: PathBuf,
    file: Arc<File>,
}

impl Spool {
    /// A file on the same disk as `path`, which is or will be a folder. If that disk cannot have one,
    /// it is in the temporary folder.
    pub(crate) async fn near(path: PathBuf) -> Result<Self> {
        in_background(move || {
            if !folder_of(&path).exists() {
                return Err(transfer_error(
                    &path,
                    Kind::NotFound,
                    "its folder does not exist",
                ));
            }
            let file = tempfile::tempfile_in(&path)
                .or_else(|_| tempfile::tempfile_in(folder_of(&path)))
                .or_else(|_| tempfile::tempfile());
            let file = Arc::new(file.map_err(io_error_at(&path))?);
            Ok(Self { path, file })
        })
        .await
    }

    pub(crate) async fn append(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.with_file(move |mut file| file.write_all(&bytes)).await
    }

    pub(crate) async fn clear(&mut self) -> Result<()> {
        (self.with_file(|mut file| file.set_len(0).and_then(|()| file.rewind()))).await
    }

    pub(crate) async fn copy_to(self, sink: &mut impl Sink) -> Result<()> {
        self.with_file(|mut file| file.rewind()).await?;
        loop {
            let piece = self.with_file(|file| {
                let mut piece = Vec::new();
                file.take(PIECE).read_to_end(&mut piece).map(|_| piece)
            });
            match piece.await? {
                piece if piece.is_empty() => return Ok(()),
                piece => sink.put(&piece).await?,
            }
        }
    }

    pub(crate) async fn unpack(self, folder: PathBuf) -> Result<()> {
        to_the_end(move || unpack(&self.file, &folder)).await
    }

    async fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (file, path) = (Arc::clone(&self.file), self.path.clone());
        in_background(move || work(&file).map_err(io_error_at(&path))).await
    }
}
