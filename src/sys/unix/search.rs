//! Finds a program on `PATH`, and chooses the default shell.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use shlex::split as split_words;

/// Returns the program and arguments of the shell to use if the caller names none.
pub(crate) fn default_shell() -> &'static [&'static str] {
    match locate("bash".as_ref(), std::env::var_os("PATH"), None) {
        Ok(_) => &["bash", "--norc", "--noprofile"],
        Err(_) => &["sh"],
    }
}

/// Finds a program as a shell in `cwd` would, and gives its absolute path.
pub(crate) fn locate(
    name: &Path,
    path: Option<OsString>,
    cwd: Option<&Path>,
) -> io::Result<PathBuf> {
    let usable = |file: &Path| -> io::Result<PathBuf> {
        let file = match cwd {
            Some(cwd) => std::path::absolute(cwd.join(file))?,
            None => std::path::absolute(file)?,
        };
        rustix::fs::access(&file, rustix::fs::Access::EXEC_OK)?;
        if file.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Ok(file)
    };
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        return usable(name);
    }
    let path = path.unwrap_or_else(|| "/usr/bin:/bin".into());
    let found = std::env::split_paths(&path).find_map(|folder| usable(&folder.join(name)).ok());
    found.ok_or_else(|| {
        let cause = "it is not installed, or not on PATH";
        io::Error::new(io::ErrorKind::NotFound, cause)
    })
}
