//! Takes a shell's output on its way to the state machine.
//!
//! On a checked link it is decoded first, and during a batch it is put in order. Then the filter for its
//! stream takes the markers out and labels the rest, and the machine gets each piece.

use std::time::Instant;

use bytes::Bytes;

use super::checked::Decoded;
use super::machine::{FilterChange, Phase};
use super::output_buffer::OutputBuffer;
use super::{Session, Stream, checked_link, filters};
use crate::filter::fragments::is_cut_off;
use crate::filter::{Filter, Piece};
use crate::marker::Kind;

impl Session {
    pub(super) fn feed_decoded(&mut self, now: Instant, decoded: Vec<Decoded>) {
        for piece in decoded {
            if let Some(checked) = &mut self.checked {
                let bytes = checked.accept(now, piece, &mut self.machine.writes);
                self.feed_output(now, Stream::Stdout, bytes);
            }
        }
        self.step(now, |_| ());
    }

    /// Takes all that is still held back, since the link has ended.
    pub(super) fn finish_output(&mut self, now: Instant) {
        if let Some(decoded) = self.checked.as_mut().map(|checked| checked.finish()) {
            self.feed_decoded(now, decoded);
        }
        self.feed_in_sequence(now, true);
        let machine = &mut self.machine;
        machine.now = now;
        for (filter, stream) in self
            .filters
            .iter_mut()
            .zip([Stream::Stdout, Stream::Stderr])
        {
            if !machine.phase().is_closed() {
                filter.finish(|piece| {
                    if !is_cut_off(&piece, &machine.format) {
                        machine.on_piece(stream, piece, &Bytes::new());
                    }
                });
            }
        }
    }

    /// Takes the output that has waited, as far as it is in order; with `all`, the rest too.
    pub(super) fn feed_in_sequence(&mut self, now: Instant, all: bool) {
        let opening = self.machine.format.opening();
        loop {
            let mut next =
                |stream| Some((stream, self.sequencer.next(stream, opening.as_bytes())?));
            let streams = [Stream::Stdout, Stream::Stderr].into_iter();
            let mut in_order = streams.clone().filter(|&it| !self.machine.is_ahead_on(it));
            let piece = in_order.find_map(&mut next);
            match piece.or_else(|| streams.filter(|_| all).find_map(next)) {
                Some((stream, piece)) => self.feed_output(now, stream, piece),
                None => return,
            }
        }
    }

    #[inline(always)]
    pub(super) fn feed_output(&mut self, now: Instant, stream: Stream, chunk: Bytes) {
        let (filter, machine) = (&mut self.filters[stream as usize], &mut self.machine);
        machine.now = now;
        if machine.phase().is_closed() {
            return self.step(now, |_| ());
        }
        let (mut output, mut is_only_output) = (OutputBuffer::default(), true);
        filter.feed(
            &chunk,
            #[inline(always)]
            |piece| match (piece, machine.phase()) {
                (Piece::Output { number, bytes }, Phase::Running(command))
                    if number == command.id.0 && !machine.has_shell_left() =>
                {
                    output.add(&chunk, bytes);
                }
                // This prompt marker did not end the command, so it is an old one.
                (Piece::Marker(marker), Phase::Running(_)) if marker.kind() == Kind::Prompt => {}
                (piece, _) => {
                    is_only_output = false;
                    machine.on_output(stream, output.take(chunk.clone()));
                    machine.on_piece(stream, piece, &chunk);
                }
            },
        );
        machine.on_output(stream, output.take(chunk));
        // Output alone makes no step possible, unless keys wait for a question.
        if !is_only_output || machine.held_keys.first().is_some() {
            self.step(now, |_| ());
        }
    }

    pub(super) fn instruct_filters(&mut self) {
        for change in std::mem::take(&mut self.machine.filter_changes) {
            let each = self.filters.iter_mut();
            match change {
                FilterChange::Expect(id, shown) => {
                    each.for_each(|filter| filter.expect(id.0, &shown))
                }
                FilterChange::Abandon => each.for_each(Filter::abandon),
                FilterChange::Nest => each.for_each(Filter::nest),
                FilterChange::Unnest(id) => each.for_each(|filter| filter.unnest(id.0)),
                FilterChange::Reset => {
                    self.filters = filters(&self.machine);
                    self.checked = checked_link(&self.machine);
                }
            }
        }
    }
}
