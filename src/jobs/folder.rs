//! A job's folder: what is asked of it, and what is seen there. `docs/jobs.md` gives its format.

use std::ops::Range;

use crate::Stream;

pub(super) const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];
const STEMS: [&str; 2] = ["stdout", "stderr"];

/// What to do in one folder, in this order. A look follows.
#[derive(Default)]
pub(super) struct Visit {
    pub(super) stops: bool,
    /// The names of parts that have been read.
    pub(super) spent: Vec<String>,
    /// For each stream, a part's name and a stretch of that part.
    pub(super) reads: [Option<(String, Range<u64>)>; 2],
}

/// What a [`Visit`] has brought. Any of it may be missing.
#[derive(Default)]
pub(super) struct Report {
    pub(super) data: [Vec<u8>; 2],
    pub(super) sight: Option<Sight>,
}

/// A folder at one time. Its parts are listed last, so without a keeper they are final.
#[derive(Default, PartialEq)]
pub(super) struct Sight {
    pub(super) is_kept: bool,
    /// The content of the file `status`.
    pub(super) status: Option<String>,
    pub(super) is_late: bool,
    pub(super) is_stopped: bool,
    pub(super) is_unstoppable: bool,
    /// For each stream, in order, the stretches of it that are stored.
    pub(super) parts: [Vec<Range<u64>>; 2],
}

impl Sight {
    /// Takes one file's name. `None` if it is a part whose `size` is not known.
    pub(super) fn note(&mut self, name: &str, size: impl FnOnce() -> Option<u64>) -> Option<()> {
        self.is_late |= name == "is-late";
        self.is_stopped |= name == "is-stopped";
        self.is_unstoppable |= name == "is-unstoppable";
        if let Some((stem, start)) = name.split_once('.')
            && let Some(stream) = STEMS.iter().position(|known| *known == stem)
            && let Ok(start) = start.parse::<u64>()
        {
            let parts = &mut self.parts[stream];
            let place = parts.partition_point(|part| part.start < start);
            parts.insert(place, start..start.checked_add(size()?)?);
        }
        Some(())
    }
}

pub(super) fn part_name(stream: Stream, start: u64) -> String {
    format!("{}.{start}", STEMS[stream as usize])
}
