//! `put` and `get`: copies from a path on one machine to a path on the other, as `scp` does.
//!
//! If the target is a folder that exists, the copy goes into it under the name of the source.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Transfer;
use super::download::download_file;
use super::download_folder::download_folder;
use super::local::{self, Destination, Source, Spool};
use super::upload::upload;
use crate::adapter::handle::Handle;
use crate::{Error, Result, TransferErrorKind as Kind};

pub(crate) async fn put(shell: &Handle, from: &Path, mut to: Transfer<'_>) -> Result<u64> {
    let source = Source::open(from, to.is_recursive).await?;
    to.is_recursive = source.is_folder;
    to.mode = to.mode.or(source.mode);
    to.size = source.size;
    // `..` has a name too, once it is resolved.
    let resolved = from.ends_with("..").then(|| from.canonicalize().ok());
    let name = name_of(resolved.as_ref().and_then(Option::as_deref).unwrap_or(from));
    upload(shell, source, to, name).await
}

pub(crate) async fn get(shell: &Handle, mut from: Transfer<'_>, to: &Path) -> Result<u64> {
    if from.is_recursive {
        let (folder, mut archive) = open_folder(&from.path, to).await?;
        match download_folder(shell, &mut from, &mut archive).await {
            Ok(size) => return archive.unpack(folder).await.map(|()| size),
            Err(Error::Transfer {
                kind: Kind::NotAFolder,
                ..
            }) => {}
            Err(error) => return Err(error),
        }
    }
    let (name, to) = (name_of(&from.path).map(PathBuf::from), to.to_owned());
    let mut destination = Destination::open(to, name).await?;
    let file = download_file(shell, &mut from, &mut destination).await;
    let file = file.map_err(|error| destination.explain(error))?;
    destination.commit(file.mode).await?;
    Ok(file.size)
}

/// Decides which local folder gets the content of the far folder `from`, and makes room for the archive.
async fn open_folder(from: &Path, to: &Path) -> Result<(PathBuf, Spool)> {
    let (name, to) = (name_of(from).map(PathBuf::from), to.to_owned());
    let is_content = last_part(from) == b".";
    let folder = local::in_background(move || match name {
        Some(name) if to.is_dir() => Ok(to.join(name)),
        None if to.is_dir() && !is_content => {
            let cause =
                "the source has no name of its own, so name a folder that does not exist yet";
            Err(local::transfer_error(&to, Kind::IsAFolder, cause))
        }
        _ => Ok(to),
    })
    .await?;
    let archive = Spool::near(folder.clone()).await?;
    Ok((folder, archive))
}

/// The name that a copy of `path` gets in a folder. As with `cp`, `folder/.` has none, and stands for
/// the folder's content.
fn name_of(path: &Path) -> Option<&OsStr> {
    let is_home = path == Path::new("~");
    (path.file_name()).filter(|_| last_part(path) != b"." && !is_home)
}

fn last_part(path: &Path) -> &[u8] {
    let mut parts = (path.as_os_str().as_encoded_bytes()).rsplit(|&byte| byte == b'/');
    parts.find(|part| !part.is_empty()).unwrap_or_default()
}
