//! Files through the shell: a layer made of quiet commands, each of which moves one piece.
//!
//! Each direction is written once, as a future that both shells wait for.

mod steps;

use std::fmt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use self::steps::{Steps, Unfinished};
use crate::Result;
use crate::adapter::handle::Handle;
use crate::adapter::io::{Sink, Source};

/// How often a piece is fetched before the download fails.
const ATTEMPTS: usize = 5;

type OnProgress<'a> = Box<dyn FnMut(u64, Option<u64>) + Send + 'a>;

/// The shell's end of an upload or a download. A path converts into one.
#[must_use]
pub struct Transfer<'a> {
    path: PathBuf,
    on_progress: OnProgress<'a>,
}

impl<'a> Transfer<'a> {
    /// A file on the shell's machine. A relative path counts from the shell's folder, and nothing in
    /// it is expanded, not even `~`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            on_progress: Box::new(|_, _| ()),
        }
    }

    /// Calls `report` at the start and after each piece, with the bytes that have arrived so far
    /// and, for a download, the file's size.
    pub fn on_progress(mut self, report: impl FnMut(u64, Option<u64>) + Send + 'a) -> Self {
        self.on_progress = Box::new(report);
        self
    }
}

impl<T: AsRef<Path>> From<T> for Transfer<'_> {
    fn from(path: T) -> Self {
        Self::new(path)
    }
}

impl fmt::Debug for Transfer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Transfer").field("path", &self.path)).finish_non_exhaustive()
    }
}

pub(crate) async fn upload(
    shell: &Handle,
    mut source: impl Source,
    mut file: Transfer<'_>,
) -> Result<u64> {
    let mut steps = Steps::new(shell, &file.path)?;
    let copy = format!(".exitmark-{}", uuid::Uuid::new_v4().simple());
    let mut unfinished = Unfinished {
        shell,
        discard: Some(steps.command("discard", &[&copy])),
        near: None,
    };
    let created = steps.run(steps.command("create", &[&copy])).await?;
    let path = steps.resolve(&created.value)?;
    let is_near = shell.driver.with(|driver, _| driver.session.is_local());
    unfinished.near = is_near.then(|| path.with_file_name(&copy));
    unfinished.discard = Some(steps.command("discard", &[&copy]));

    let (mut done, mut digest) = (0, md5::Context::new());
    loop {
        (file.on_progress)(done, None);
        let piece = source.take(steps.piece()).await?;
        if piece.is_empty() {
            break;
        }
        digest.consume(&piece);
        done += piece.len() as u64;
        let append = steps.command("append", &[&copy]);
        steps.run(append.stdin(STANDARD.encode(piece))).await?;
    }
    let digest = format!("{:x}", digest.finalize());
    let commit = steps.command("commit", &[&copy, &digest]);
    steps.run(steps::reading(commit, done)).await?;
    unfinished.discard = None;
    Ok(done)
}

pub(crate) async fn download(
    shell: &Handle,
    mut file: Transfer<'_>,
    mut sink: impl Sink,
) -> Result<u64> {
    let mut steps = Steps::new(shell, &file.path)?;
    let opened = steps.run(steps.command("open", &[])).await?;
    let (size, path) = opened.value.split_once(' ').unwrap_or_default();
    let size: u64 = size.parse().map_err(|_| steps.garbled())?;
    steps.resolve(path)?;

    let (mut done, mut digest, mut attempts) = (0, md5::Context::new(), 0);
    (file.on_progress)(0, Some(size));
    while done < size {
        let count = steps.piece().min(size - done);
        let read = steps.command("read", &[&(done + 1).to_string(), &count.to_string()]);
        let text: Vec<u8> = steps.run(read).await?.data();
        // The shell's own background jobs may have printed in between.
        let Some(piece) = (STANDARD.decode(text).ok()).filter(|it| it.len() as u64 == count) else {
            attempts += 1;
            if attempts == ATTEMPTS {
                return Err(steps.error("it has shrunk, or other output keeps mixing with it"));
            }
            steps.slow_down();
            continue;
        };
        sink.put(&piece).await?;
        digest.consume(piece);
        (done, attempts) = (done + count, 0);
        (file.on_progress)(done, Some(size));
    }
    let digest = format!("{:x}", digest.finalize());
    let check = steps.command("check", &[&size.to_string(), &digest]);
    steps.run(steps::reading(check, size)).await?;
    Ok(size)
}
