//! Stores all of a command's text, so that any part of it can be read later.
//!
//! The end of the text is in memory, and the rest is in a temporary file. That file has no name, so
//! no other user can open it, and it goes away however this process ends. If the file reaches its
//! limit or the disk is full, the middle of the text is dropped, and counted.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most that one command keeps on disk.
pub(super) const MAX_FILE: u64 = 1 << 30;
/// The most that all commands of an agent keep on disk together.
pub(super) const MAX_TOTAL: u64 = 2 * MAX_FILE;
/// At least this much of the end of the text stays in memory.
const IN_MEMORY: usize = 64 * 1024;

/// Counts the bytes that an agent's commands have on disk.
#[derive(Clone, Default)]
pub(super) struct DiskUsage(Arc<AtomicU64>);

impl DiskUsage {
    pub(super) fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A clone is a snapshot, which can be read while the original grows.
#[derive(Clone, Default)]
pub(super) struct Store {
    file: Option<Arc<TextFile>>,
    /// The offsets of the dropped bytes. The file has all before them, and `recent` all after them.
    dropped: Range<u64>,
    recent: Vec<u8>,
    usage: DiskUsage,
}

struct TextFile {
    file: Mutex<File>,
    size: AtomicU64,
    usage: DiskUsage,
}

impl Store {
    pub(super) fn new(usage: DiskUsage) -> Self {
        Self {
            usage,
            ..Self::default()
        }
    }

    /// The size of the whole text, dropped bytes included.
    pub(super) fn len(&self) -> u64 {
        self.dropped.end + self.recent.len() as u64
    }

    pub(super) fn dropped(&self) -> Range<u64> {
        self.dropped.clone()
    }

    pub(super) fn push(&mut self, text: &str) {
        self.recent.extend_from_slice(text.as_bytes());
        if self.recent.len() < 2 * IN_MEMORY {
            return;
        }
        let rest = self.recent.split_off(self.recent.len() - IN_MEMORY);
        let older = std::mem::replace(&mut self.recent, rest);
        let size = older.len() as u64;
        let has_room = self.dropped.is_empty()
            && self.dropped.start + size <= MAX_FILE
            && self.usage.bytes() + size <= MAX_TOTAL;
        if has_room && self.append(&older).is_ok() {
            self.dropped.start += size;
        }
        self.dropped.end += size;
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(TextFile {
                file: Mutex::new(tempfile::tempfile()?),
                size: AtomicU64::new(0),
                usage: self.usage.clone(),
            })),
        };
        file.at(self.dropped.start)?.write_all(bytes)?;
        file.size.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.usage
            .0
            .fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(())
    }

    /// At most `limit` bytes from `offset` on. They stop short where bytes have been dropped.
    pub(super) fn read(&self, offset: u64, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(file) = self.file.as_ref().filter(|_| offset < self.dropped.start) {
            let count = (self.dropped.start - offset).min(limit as u64);
            (&*file.at(offset)?).take(count).read_to_end(&mut bytes)?;
        }
        if let Some(index) = (offset + bytes.len() as u64).checked_sub(self.dropped.end) {
            let rest = self.recent.get(index as usize..).unwrap_or_default();
            bytes.extend_from_slice(&rest[..rest.len().min(limit - bytes.len())]);
        }
        Ok(bytes)
    }

    /// The first offset from `offset` on whose byte has not been dropped.
    pub(super) fn next_kept(&self, offset: u64) -> u64 {
        match self.dropped.contains(&offset) {
            true => self.dropped.end,
            false => offset,
        }
    }
}

impl TextFile {
    fn at(&self, offset: u64) -> io::Result<MutexGuard<'_, File>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        Ok(file)
    }
}

impl Drop for TextFile {
    fn drop(&mut self) {
        (self.usage.0).fetch_sub(*self.size.get_mut(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_the_middle_is_dropped_and_counted() {
        let (usage, piece) = (DiskUsage::default(), IN_MEMORY as u64);
        usage.0.store(MAX_TOTAL - piece, Ordering::Relaxed);
        let mut store = Store::new(usage.clone());
        for letter in ["a", "b", "c", "d"] {
            store.push(&letter.repeat(IN_MEMORY));
        }
        assert_eq!(
            (store.len(), store.dropped()),
            (4 * piece, piece..3 * piece)
        );
        assert_eq!(store.read(piece - 2, 9).unwrap(), b"aa");
        assert_eq!(store.read(piece, 9).unwrap(), b"");
        assert_eq!(store.read(store.next_kept(piece), 2).unwrap(), b"dd");
        drop(store);
        assert_eq!(usage.bytes(), MAX_TOTAL - piece);
    }
}
