//! The work that `put` and `get` do on this machine's disk.
//!
//! All of it runs on threads of its own, so that a slow disk holds up no executor.

mod destination;
mod new_file;
mod pack;
mod source;
mod source_file;
mod spool;
mod system;
mod unpack;
mod worker;

use std::io::{self, ErrorKind};
use std::path::Path;

pub(super) use self::destination::Destination;
pub(super) use self::source::Source;
pub(super) use self::spool::Spool;
pub(super) use self::worker::in_background;
use crate::{Error, TransferErrorKind as Kind};

pub(super) fn transfer_error(path: &Path, kind: Kind, cause: &str) -> Error {
    Error::Transfer {
        path: path.to_owned(),
        kind,
        cause: cause.to_owned(),
    }
}

/// Turns the failure of a call on `path` into an error that has a kind, and names the path.
fn io_error_at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let kind = match error.kind() {
            // A caller wants to know this one as it is: the reader of a pipe has seen enough.
            ErrorKind::BrokenPipe => return Error::Io(error),
            ErrorKind::NotFound => Kind::NotFound,
            ErrorKind::IsADirectory => Kind::IsAFolder,
            ErrorKind::NotADirectory => Kind::NotAFolder,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Kind::PermissionDenied,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Kind::NoSpace
            }
            _ => Kind::Other,
        };
        transfer_error(path, kind, &error.to_string())
    }
}

/// The folder that holds `path`.
fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}
