//! Reaches the named pipes in the folder of a job that runs on this machine.

use std::io;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// Whether any process has this named pipe open for reading.
pub(crate) fn has_reader(pipe: &Path) -> io::Result<bool> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::open(pipe, flags, Mode::empty()) {
        Ok(_) => Ok(true),
        Err(Errno::NXIO) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Writes as much to a named pipe as it has room for, without waiting.
pub(crate) fn write_to_pipe(pipe: &Path, bytes: &[u8]) -> io::Result<usize> {
    // It is opened for reading too, so that the write cannot raise SIGPIPE.
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe = rustix::fs::open(pipe, flags, Mode::empty())?;
    Ok(rustix::io::write(pipe, bytes)?)
}
