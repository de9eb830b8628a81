//! Passes on the output that arrives when no step runs, as `sh -c` would. It comes from a process in
//! the background, or from the `tee` of `exec > >(tee log)`.
//!
//! Such output belongs to no step, so a thread collects it from the shell's events. That thread can be
//! ahead of the steps' progress or behind it. To keep the order, each piece is stored with its
//! *position*, which is the number of bytes that the steps printed before it.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use exitmark::{Event, Events, Stream};

use super::display::{Display, write_output};

/// The most bytes that wait for their position. Past this, the oldest are printed at once.
const MAX_HELD: usize = 2 << 20;
const NO_PANIC: &str = "the thread that collects output does not panic";

pub(super) struct LateOutput {
    shared: Arc<(Mutex<Collected>, Condvar)>,
    thread: JoinHandle<()>,
    /// How many bytes of the steps' own output have been printed.
    printed: usize,
}

#[derive(Default)]
struct Collected {
    pieces: VecDeque<(usize, Stream, Vec<u8>)>,
    /// The total length of the pieces.
    held: usize,
    /// How many bytes of the steps' own output the thread has seen. It is `usize::MAX` once the
    /// events have ended.
    position: usize,
}

impl Collected {
    /// Takes the oldest piece, unless it belongs after `position`.
    fn pop_up_to(&mut self, position: usize) -> Option<(Stream, Vec<u8>)> {
        self.pieces.front().filter(|piece| piece.0 <= position)?;
        let (_, stream, bytes) = self.pieces.pop_front()?;
        self.held -= bytes.len();
        Some((stream, bytes))
    }
}

impl LateOutput {
    /// Starts to collect. The shell must not have been given a step yet.
    pub(super) fn collect(events: Events) -> Self {
        let shared = Arc::new((Mutex::new(Collected::default()), Condvar::new()));
        let own = Arc::clone(&shared);
        // What comes before the first step is the shell's banner and prompt.
        let events = events.skip_while(|event| !matches!(event, Event::Started { .. }));
        let thread = thread::spawn(move || collect(events, &own.0, &own.1));
        Self {
            shared,
            thread,
            printed: 0,
        }
    }

    /// Prints what came before the steps' next `length` bytes, which the caller then prints.
    pub(super) fn show_before(&mut self, length: usize, display: &mut Display) -> io::Result<()> {
        let (collected, has_advanced) = &*self.shared;
        let is_behind = |collected: &mut Collected| collected.position < self.printed + length;
        let mut collected = has_advanced
            .wait_while(lock(collected), is_behind)
            .expect(NO_PANIC);
        while let Some((stream, bytes)) = collected.pop_up_to(self.printed) {
            display.output(stream, &bytes)?;
        }
        self.printed += length;
        Ok(())
    }

    /// Prints the rest. The shell must have been closed.
    pub(super) fn finish(self, display: &mut Display) -> io::Result<()> {
        self.thread.join().expect(NO_PANIC);
        let mut collected = lock(&self.shared.0);
        while let Some((stream, bytes)) = collected.pop_up_to(usize::MAX) {
            display.output(stream, &bytes)?;
        }
        Ok(())
    }
}

fn lock(collected: &Mutex<Collected>) -> MutexGuard<'_, Collected> {
    collected.lock().expect(NO_PANIC)
}

fn collect(
    events: impl Iterator<Item = Event>,
    collected: &Mutex<Collected>,
    has_advanced: &Condvar,
) {
    for event in events {
        let mut collected = lock(collected);
        match event {
            Event::Output { bytes, .. } => {
                collected.position += bytes.len();
                has_advanced.notify_one();
            }
            Event::Between { stream, bytes, .. } => {
                let position = collected.position;
                collected.held += bytes.len();
                collected.pieces.push_back((position, stream, bytes.into()));
                while collected.held > MAX_HELD
                    && let Some((stream, bytes)) = collected.pop_up_to(usize::MAX)
                {
                    // If the reader has gone, the main thread's next write reports that.
                    let _ = write_output(stream, &bytes);
                }
            }
            _ => {}
        }
    }
    lock(collected).position = usize::MAX;
    has_advanced.notify_one();
}
