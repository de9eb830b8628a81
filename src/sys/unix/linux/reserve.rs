//! Keeps three descriptors open for all shells together. With them, a program that has run out of
//! descriptors can still read `/proc`, and so can still interrupt and close its shells.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustix::fs::Dir;
use rustix::io::Errno;

/// The descriptors, and the process that opened them. A child after `fork` opens its own, since it
/// would share its parent's place in `/proc`, and might find the lock held for ever.
static SHARED: Mutex<(u32, Weak<Mutex<Files>>)> = Mutex::new((0, Weak::new()));

pub(super) struct Files {
    /// `/proc`.
    pub(super) processes: Dir,
    /// `/proc/loadavg`, which is read before every command.
    pub(super) loadavg: File,
    /// This one is closed to make room whenever another file cannot be opened.
    spare: Option<File>,
}

/// A share in the descriptors. They are closed when the last share is dropped.
pub(crate) struct Reserve {
    _files: Option<Arc<Mutex<Files>>>,
}

impl Reserve {
    /// Takes a share. This fails only if no descriptor is left, because shells also work without
    /// `/proc`.
    pub(crate) fn hold() -> io::Result<Self> {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let pid = std::process::id();
        let own = shared.1.upgrade().filter(|_| shared.0 == pid);
        let files = match own.map_or_else(open, Ok) {
            Err(error) if is_shortage(&error) => return Err(error),
            files => (files.inspect(|files| *shared = (pid, Arc::downgrade(files)))).ok(),
        };
        Ok(Self { _files: files })
    }
}

fn open() -> io::Result<Arc<Mutex<Files>>> {
    let loadavg = File::open("/proc/loadavg")?;
    Ok(Arc::new(Mutex::new(Files {
        processes: Dir::new(File::open("/proc")?)?,
        spare: Some(loadavg.try_clone()?),
        loadavg,
    })))
}

pub(super) fn is_shortage(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::MFILE | Errno::NFILE)
    )
}

/// Calls `look` with the shared files, or returns `None` if nobody holds them open.
pub(super) fn with_files<T>(look: impl FnOnce(&mut Files) -> T) -> Option<T> {
    let files = SHARED.lock().ok()?.1.upgrade()?;
    files.lock().ok().map(|mut files| look(&mut files))
}

/// Calls `read`, which opens and closes one file, with the spare descriptor if there is no other.
pub(super) fn with_room<T>(read: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let again = |files: &mut Files| {
        files.spare = None;
        let result = read();
        files.spare = files.loadavg.try_clone().ok();
        result
    };
    match read() {
        Err(error) if is_shortage(&error) => with_files(again).unwrap_or(Err(error)),
        result => result,
    }
}
