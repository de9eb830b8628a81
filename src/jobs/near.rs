//! Reaches a folder on this machine, without the shell.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use super::folder::{Report, Sight, Visit};
use crate::sys;

/// It may be another user's, as after `su`.
pub(super) fn is_open(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok()
}

pub(super) fn visit(folder: &Path, visit: &Visit) -> Report {
    // What fails here shows in the look, and is asked for again.
    if visit.stops {
        // Also for reading, so that this neither waits nor raises SIGPIPE.
        let control = (File::options().read(true).write(true)).open(folder.join("control"));
        let _ = control.and_then(|mut control| control.write_all(b"stop\n"));
    }
    for name in &visit.spent {
        let _ = fs::remove_file(folder.join(name));
    }
    let data = visit.reads.each_ref().map(|asked| {
        let (name, range) = asked.as_ref()?;
        read(&folder.join(name), range).ok()
    });
    Report {
        data: data.map(Option::unwrap_or_default),
        sight: look(folder).ok(),
    }
}

pub(super) fn remove(folder: &Path) {
    // The keeper may add a last few files meanwhile.
    let _ = (0..5).any(|_| if_there(fs::remove_dir_all(folder)).is_ok());
}

fn read(part: &Path, range: &Range<u64>) -> io::Result<Vec<u8>> {
    let (mut file, count) = (File::open(part)?, range.end - range.start);
    let mut bytes = Vec::with_capacity(count as usize);
    file.seek(SeekFrom::Start(range.start))?;
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn look(folder: &Path) -> io::Result<Sight> {
    let is_read = if_there(sys::has_reader(&folder.join("control")))?;
    let status = if_there(fs::read_to_string(folder.join("status")))?;
    let mut sight = Sight {
        is_kept: is_read == Some(true) && folder.join("keeper").try_exists()?,
        status: status.and_then(|line| Some(line.strip_suffix('\n')?.to_owned())),
        ..Sight::default()
    };
    for entry in if_there(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        // A detached job's oldest part may have just gone.
        sight.note(&entry.file_name().to_string_lossy(), || {
            Some(entry.metadata().ok()?.len())
        });
    }
    Ok(sight)
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
