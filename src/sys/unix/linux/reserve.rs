//! Three descriptors that all shells share, so that a process which has run out of them can still
//! tell a shell's processes apart and end them.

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
    /// It is closed to make room for one other file.
    spare: Option<File>,
}

/// Keeps the descriptors open. The last one closes them.
pub(crate) struct Reserve {
    _files: Option<Arc<Mutex<Files>>>,
}

impl Reserve {
    /// It fails only for want of descriptors: shells work without `/proc` too.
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

/// `None` while no [`Reserve`] has them.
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
