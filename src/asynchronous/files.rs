//! The operations that copy files and folders from path to path.

use std::path::Path;

use super::Shell;
use crate::{Result, Transfer, files};

impl Shell {
    /// Copies a local file or folder to the shell's machine, and gives the number of bytes moved. If
    /// the future is dropped, the target is whole: the old one or, at the very end, the new.
    ///
    /// # Errors
    ///
    /// As the [blocking `put`](crate::Shell::put).
    pub async fn put<'a>(
        &self,
        from: impl AsRef<Path>,
        to: impl Into<Transfer<'a>>,
    ) -> Result<u64> {
        files::put(self.handle(), from.as_ref(), to.into()).await
    }

    /// Copies a file or folder from the shell's machine to a local path, and gives the number of bytes
    /// moved. If the future is dropped, the target is whole.
    ///
    /// # Errors
    ///
    /// As the [blocking `get`](crate::Shell::get).
    pub async fn get<'a>(
        &self,
        from: impl Into<Transfer<'a>>,
        to: impl AsRef<Path>,
    ) -> Result<u64> {
        files::get(self.handle(), from.into(), to.as_ref()).await
    }
}
