//! Reads and writes the folder of a job on this machine directly, so that the shell need not be free.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use super::folder::{Chunk, Poll, Report, STREAM_NAMES, State};
use super::keyboard::Batch;
use crate::sys;

/// Whether this process may read the folder. After `su`, it is another user's.
pub(super) fn is_accessible(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok()
}

pub(super) fn poll(folder: &Path, poll: &Poll) -> io::Result<Report> {
    if let Some(message) = &poll.message {
        tell(folder, message);
    }
    let has_reader = if_found(sys::has_reader(&folder.join("control")))?;
    let mut state = State {
        is_supervised: has_reader == Some(true) && folder.join("keeper").try_exists()?,
        status: read_line(&folder.join("status"))?,
        ..State::default()
    };
    if state.status.is_some() {
        let seconds = read_line(&folder.join("duration"))?.and_then(|line| line.parse().ok());
        state.duration = seconds.map(Duration::from_secs);
    }
    let mut parts = [Vec::new(), Vec::new()];
    for entry in if_found(fs::read_dir(folder))?.into_iter().flatten() {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        state.note_file(&name);
        if let Some((stem, start)) = name.split_once('.')
            && let Some(stream) = STREAM_NAMES.iter().position(|known| *known == stem)
        {
            parts[stream].extend(start.parse::<u64>());
        }
    }
    let mut chunks = [None, None];
    for (stream, parts) in parts.iter_mut().enumerate() {
        parts.sort_unstable();
        chunks[stream] = read_stream(folder, stream, parts, poll)?;
    }
    Ok(Report { state, chunks })
}

/// `parts` holds the offset at which each file of the stream starts, in order.
fn read_stream(
    folder: &Path,
    stream: usize,
    parts: &[u64],
    poll: &Poll,
) -> io::Result<Option<Chunk>> {
    let path = |start: u64| folder.join(format!("{}.{start}", STREAM_NAMES[stream]));
    let end_of = |start: u64| fs::metadata(path(start)).map(|it| start.saturating_add(it.len()));
    let Some(&last) = parts.last() else {
        return Ok(None);
    };
    let asked = poll.offsets[stream];
    let mut index = (parts.partition_point(|&start| start <= asked)).saturating_sub(1);
    if parts[index] != last && end_of(parts[index])? <= asked {
        index += 1;
    }
    let (part, mut bytes) = (parts[index], Vec::new());
    let start = asked.max(part);
    let end = end_of(last)?;
    let count = end.saturating_sub(start).min(poll.max_bytes);
    if count > 0 {
        let mut file = File::open(path(part))?;
        file.seek(SeekFrom::Start(start - part))?;
        bytes.reserve_exact(count as usize);
        file.take(count).read_to_end(&mut bytes)?;
    }
    if poll.deletes_read_parts {
        parts[..index].iter().for_each(|&it| remove_file(&path(it)));
    }
    Ok(Some(Chunk {
        asked,
        start,
        bytes,
        end,
    }))
}

/// Types as much of `batch` as the job has room for, and says how many keys that is.
pub(super) fn type_keys(folder: &Path, batch: &Batch) -> usize {
    match sys::write_to_pipe(&folder.join("keys"), &batch.bytes) {
        Ok(count) if count < batch.bytes.len() => count,
        Ok(_) => {
            batch.message.into_iter().for_each(|it| tell(folder, it));
            batch.len
        }
        Err(_) => 0,
    }
}

/// Sends a line to the supervisor. If there is none, the next report shows that.
fn tell(folder: &Path, message: &str) {
    let _ = sys::write_to_pipe(&folder.join("control"), format!("{message}\n").as_bytes());
}

pub(super) fn remove(folder: &Path) {
    // The supervisor may add a last few files meanwhile.
    let _ = (0..5).any(|_| if_found(fs::remove_dir_all(folder)).is_ok());
}

pub(super) fn remove_file(path: &Path) {
    // It need not exist, and a part that stays is tried again by the next poll.
    let _ = fs::remove_file(path);
}

/// The content of a file that holds one line, once that line is complete.
fn read_line(path: &Path) -> io::Result<Option<String>> {
    let text = if_found(fs::read_to_string(path))?;
    Ok(text.and_then(|text| Some(text.strip_suffix('\n')?.to_owned())))
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
